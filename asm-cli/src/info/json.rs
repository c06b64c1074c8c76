//! A module's interface as one line of JSON.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::calls::CallTree;
use super::json_layout::{Contents, Each, Layout};
use super::output::Output;
use super::values::{default_of, passing_name};
use spirv_asm_compile::{Details, Reflection};
use spirv_asm_ir::reflect::{self, Shape};
use spirv_asm_run::command::{Number, json_serializer};

pub fn write(reflection: &Reflection, details: &Details, file: &str, output: &mut Output) -> io::Result<()> {
    let totals = CallTree::of(reflection, details.functions()).totals;
    let functions = details.functions().iter().zip(totals);
    let module = Module {
        file,
        entry_points: EntryPoints(reflection, details),
        bindings: Each(reflection.bindings(), Binding::of),
        push_constants: Each(reflection.push_constants(), PushConstants::of),
        spec_constants: Each(reflection.spec_constants(), SpecConstant::of),
        shader_records: Each(reflection.shader_records(), Block::of),
        pointees: Each(reflection.pointees(), Pointee::of),
        capabilities: details.capabilities(),
        extensions: details.extensions(),
        functions: functions.map(|(function, total)| Function::of(function, total)).collect(),
    };
    module.serialize(&mut json_serializer(&mut *output))?;
    writeln!(output)
}

#[derive(Serialize)]
struct Module<'r> {
    file: &'r str,
    entry_points: EntryPoints<'r>,
    bindings: Each<'r, reflect::Binding, Binding<'r>>,
    push_constants: Each<'r, reflect::Block, PushConstants<'r>>,
    spec_constants: Each<'r, reflect::SpecConstant, SpecConstant<'r>>,
    shader_records: Each<'r, reflect::Block, Block<'r>>,
    pointees: Each<'r, reflect::Pointee, Pointee<'r>>,
    capabilities: &'r [&'static str],
    extensions: &'r [String],
    functions: Vec<Function<'r>>,
}

struct EntryPoints<'r>(&'r Reflection, &'r Details);

impl Serialize for EntryPoints<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.entry_points().iter().map(|entry| EntryPoint::of(entry, self.1)))
    }
}

#[derive(Serialize)]
struct EntryPoint<'r> {
    name: &'r str,
    stage: &'static str,
    local_size: Option<[u32; 3]>,
    local_size_ids: [Option<u32>; 3],
    bindings: &'r [usize],
    push_constants: Option<usize>,
    arguments: Each<'r, reflect::Argument, Argument<'r>>,
    inputs: Each<'r, reflect::StageVariable, StageVariable<'r>>,
    outputs: Each<'r, reflect::StageVariable, StageVariable<'r>>,
    workgroup_variables: Each<'r, reflect::Block, WorkgroupVariable<'r>>,
    workgroup_bytes: u64,
    device_features: Vec<DeviceFeature>,
    function: usize,
}

impl<'r> EntryPoint<'r> {
    fn of(entry: &'r reflect::EntryPoint, details: &'r Details) -> Self {
        let features = details.device_features(entry).into_iter();
        Self {
            name: &entry.name,
            stage: entry.stage.name(),
            local_size: entry.local_size,
            local_size_ids: entry.local_size_ids,
            bindings: &entry.bindings,
            push_constants: entry.push_constants,
            arguments: Each(&entry.arguments, Argument::of),
            inputs: Each(details.inputs(entry), StageVariable::of),
            outputs: Each(details.outputs(entry), StageVariable::of),
            workgroup_variables: Each(&entry.workgroup_variables, WorkgroupVariable::of),
            workgroup_bytes: entry.workgroup_bytes,
            device_features: features
                .map(|need| DeviceFeature { any_of: need.any_of, cause: need.cause })
                .collect(),
            function: entry.function,
        }
    }
}

#[derive(Serialize)]
struct DeviceFeature {
    any_of: Vec<String>,
    cause: String,
}

#[derive(Serialize)]
struct Binding<'r> {
    name: Option<&'r str>,
    set: u32,
    binding: u32,
    kind: &'static str,
    count: Option<u32>,
    used: bool,
    writable: bool,
    image: Option<Image>,
    #[serde(flatten)]
    contents: Contents<'r>,
}

impl<'r> Binding<'r> {
    fn of(binding: &'r reflect::Binding) -> Self {
        Self {
            name: binding.name.as_deref(),
            set: binding.set,
            binding: binding.binding,
            kind: binding.kind.name(),
            count: binding.count,
            used: binding.is_used,
            writable: binding.is_writable,
            image: binding.image.map(|image| Image {
                dimension: image.dimension,
                format: image.format,
                component: image.component.map(|scalar| scalar.short_name()),
                arrayed: image.is_arrayed,
                multisampled: image.is_multisampled,
                attachment_index: image.attachment_index,
            }),
            contents: Contents::of(binding.shape.as_deref()),
        }
    }
}

#[derive(Serialize)]
struct Image {
    dimension: &'static str,
    format: &'static str,
    component: Option<String>,
    arrayed: bool,
    multisampled: bool,
    attachment_index: Option<u32>,
}

#[derive(Serialize)]
struct Block<'r> {
    name: Option<&'r str>,
    used: bool,
    #[serde(flatten)]
    contents: Contents<'r>,
}

impl<'r> Block<'r> {
    fn of(block: &'r reflect::Block) -> Self {
        Self {
            name: block.name.as_deref(),
            used: block.is_used,
            contents: Contents::of(block.shape.as_deref()),
        }
    }
}

#[derive(Serialize)]
struct PushConstants<'r> {
    #[serde(flatten)]
    block: Block<'r>,
    range: Option<Range>,
}

/// As in `VkPushConstantRange`.
#[derive(Serialize)]
struct Range {
    offset: u64,
    size: u64,
}

impl<'r> PushConstants<'r> {
    fn of(block: &'r reflect::Block) -> Self {
        let range = block.range().map(|range| Range { offset: range.start, size: range.end - range.start });
        Self { block: Block::of(block), range }
    }
}

#[derive(Serialize)]
struct Pointee<'r> {
    stride: Option<u32>,
    #[serde(flatten)]
    contents: Contents<'r>,
}

impl<'r> Pointee<'r> {
    fn of(pointee: &'r reflect::Pointee) -> Self {
        Self { stride: pointee.stride, contents: Contents::of(Some(&pointee.shape)) }
    }
}

#[derive(Serialize)]
struct SpecConstant<'r> {
    name: Option<&'r str>,
    id: Option<u32>,
    r#type: String,
    default: Number,
}

impl<'r> SpecConstant<'r> {
    fn of(constant: &'r reflect::SpecConstant) -> Self {
        Self {
            name: constant.name.as_deref(),
            id: constant.id,
            r#type: constant.scalar.short_name(),
            default: default_of(constant),
        }
    }
}

#[derive(Serialize)]
struct Argument<'r> {
    name: Option<&'r str>,
    passing: &'static str,
    writable: bool,
    #[serde(flatten)]
    layout: Layout<'r>,
}

impl<'r> Argument<'r> {
    fn of(argument: &'r reflect::Argument) -> Self {
        Self {
            name: argument.name.as_deref(),
            passing: passing_name(argument.passing),
            writable: argument.is_writable,
            layout: Layout::of(argument.shape.as_deref()),
        }
    }
}

#[derive(Serialize)]
struct StageVariable<'r> {
    name: Option<&'r str>,
    location: Option<u32>,
    component: u32,
    built_in: Option<&'static str>,
    r#type: Option<String>,
    used: bool,
}

impl<'r> StageVariable<'r> {
    fn of(variable: &'r reflect::StageVariable) -> Self {
        Self {
            name: variable.name.as_deref(),
            location: variable.location,
            component: variable.component,
            built_in: variable.built_in,
            r#type: variable.shape.as_deref().map(Shape::to_string),
            used: variable.is_used,
        }
    }
}

#[derive(Serialize)]
struct WorkgroupVariable<'r> {
    name: Option<&'r str>,
    r#type: Option<String>,
    size: Option<u64>,
}

impl<'r> WorkgroupVariable<'r> {
    fn of(variable: &'r reflect::Block) -> Self {
        let shape = variable.shape.as_deref();
        Self {
            name: variable.name.as_deref(),
            r#type: shape.map(Shape::to_string),
            size: shape.map(Shape::end_of_data),
        }
    }
}

#[derive(Serialize)]
struct Function<'r> {
    name: Option<&'r str>,
    id: u32,
    instructions: usize,
    words: usize,
    total_instructions: Option<usize>,
    callees: &'r [usize],
    imported: bool,
}

impl<'r> Function<'r> {
    fn of(function: &'r reflect::Function, total_instructions: Option<usize>) -> Self {
        Self {
            name: function.name.as_deref(),
            id: function.id,
            instructions: function.instructions,
            words: function.words,
            total_instructions,
            callees: &function.callees,
            imported: function.is_imported,
        }
    }
}
