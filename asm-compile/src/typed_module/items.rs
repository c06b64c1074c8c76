//! Writes the constants of a typed module: its bindings, specialization constants and entry points.

use std::fmt::Write as _;

use foldhash::HashSet;

use super::names::{Wanted, distinct};
use super::numbers::{Numbers, Root, TOP, as_u32};
use super::structs::Structs;
use super::types::{described, scalar_type};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::Decoration;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{FloatFormat, Scalar, sign_extended};
use spirv_asm_ir::Type;
use spirv_asm_ir::reflect::{
    Binding, Block, EntryPoint, Interface, Problem, SpecConstant, StageVariable, StageVariables,
    size_operands,
};
use spirv_asm_typed::Stage;

/// The names that generated code uses beside those of structs, entry points and generic parameters.
#[rustfmt::skip]
pub const RESERVED: &[&str] = &[
    "bindings", "constants", "inputs", "arguments", "__typed", "__Supplied", "WORDS",
    "bool", "str", "usize", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64",
];

struct Writer<'w> {
    interface: &'w Interface,
    structs: &'w Structs<'w>,
    binding_names: Vec<String>,
    text: &'w mut String,
}

pub fn write<'w>(
    interface: &'w Interface,
    variables: &[StageVariables],
    structs: &'w Structs<'w>,
    text: &'w mut String,
) -> Result<(), Problem> {
    let name_of = |binding| binding_name(binding, structs.numbers).in_capitals();
    let wanted = collect_vec(interface.bindings.iter().map(name_of));
    let mut writer = Writer { interface, structs, binding_names: distinct(&wanted, &[]), text };
    writer.bindings()?;
    writer.binding_list(TOP, &Vec::from_iter(0..wanted.len()), "Every binding that the module declares");
    writer.spec_constants()?;
    let mut pushed = interface.push_constants.first().filter(|_| interface.push_constants.len() == 1);
    if let [only] = &interface.entry_points[..] {
        pushed = only.push_constants.map(|position| &interface.push_constants[position]).or(pushed);
        writer.entry_point(TOP, only, &variables[0])?;
    } else {
        for (position, entry) in interface.entry_points.iter().enumerate() {
            let name = structs.entry_point_name(position);
            _ = writeln!(
                writer.text,
                "/// An entry point of the {} stage.\npub mod {name} {{",
                entry.stage.name().replace('_', " ")
            );
            writer.entry_point(Root(1), entry, &variables[position])?;
            writer.binding_list(Root(1), &entry.bindings, "The bindings that the entry point uses");
            writer.push_constants(
                Root(1),
                entry.push_constants.map(|position| &interface.push_constants[position]),
            )?;
            writer.text.push_str("}\n");
        }
    }
    writer.push_constants(TOP, pushed)
}

/// A binding without a name is called after its numbers, unless Rust supplies them.
pub fn binding_name(binding: &Binding, numbers: &Numbers<'_>) -> Wanted {
    let is_supplied = |kind| numbers.decoration(TOP, binding.id, None, kind).is_some();
    Wanted::named(binding.name.as_deref(), &|| {
        if is_supplied(Decoration::DescriptorSet) || is_supplied(Decoration::Binding) {
            "binding".into()
        } else {
            format!("set_{}_binding_{}", binding.set, binding.binding)
        }
    })
}

impl Writer<'_> {
    fn constant(&mut self, doc: &str, name: &str, rust_type: &str, value: &str) {
        _ = writeln!(self.text, "/// {doc}.\npub const {name}: {rust_type} = {value};");
    }

    fn open_module(&mut self, doc: &str, name: &str) {
        _ = writeln!(self.text, "/// {doc}.\npub mod {name} {{");
    }

    /// A decoration's number as a `u32`.
    fn decoration(&self, root: Root, id: Id, member: Option<u32>, kind: Decoration, known: u32) -> String {
        as_u32(self.structs.numbers.decoration(root, id, member, kind), known)
    }

    fn bindings(&mut self) -> Result<(), Problem> {
        let root = Root(1);
        self.open_module("The descriptors that the module declares", "bindings");
        for (position, binding) in self.interface.bindings.iter().enumerate() {
            let data = self.structs.data_type(root, binding.id, binding.shape.as_deref())?;
            let value = format!(
                "{root}__typed::Binding::new({}, {}, {root}__typed::DescriptorKind::{:?}, {})",
                self.decoration(root, binding.id, None, Decoration::DescriptorSet, binding.set),
                self.decoration(root, binding.id, None, Decoration::Binding, binding.binding),
                binding.kind,
                self.count(root, binding),
            );
            let doc = format!(
                "A descriptor of the kind `{}`{}",
                binding.kind,
                if binding.is_used { "" } else { ", which no entry point uses" }
            );
            self.constant(
                &doc,
                &self.binding_names[position].clone(),
                &format!("{root}__typed::Binding<{data}>"),
                &value,
            );
        }
        self.text.push_str("}\n");
        Ok(())
    }

    fn count(&self, root: Root, binding: &Binding) -> String {
        let Some(known) = binding.count else { return "::core::option::Option::None".into() };
        // A length that Rust supplies has counted as 1.
        let mut product = known.to_string();
        let module = self.structs.numbers.facts.module;
        let mut outer =
            module.definition(binding.id).and_then(|variable| self.structs.numbers.facts.data_type(variable));
        while let Some(Type::Array { element, length }) = outer.and_then(|id| module.as_type(id)) {
            if let Some(supplied) = self.structs.numbers.constant(root, length) {
                _ = write!(product, " * {}", as_u32(Some(supplied), 1));
            }
            outer = Some(element);
        }
        format!("::core::option::Option::Some({product})")
    }

    fn binding_list(&mut self, root: Root, positions: &[usize], doc: &str) {
        let mut list = String::new();
        for &position in positions {
            _ = write!(list, "{root}bindings::{}.cast(), ", self.binding_names[position]);
        }
        let value = format!("const {{ {root}__typed::BindingList::of([{list}]) }}.as_slice()");
        self.constant(doc, "BINDINGS", &format!("&[{root}__typed::Binding]"), &value);
    }

    fn push_constants(&mut self, root: Root, block: Option<&Block>) -> Result<(), Problem> {
        let Some(Block { id, shape: Some(shape), .. }) = block else { return Ok(()) };
        let data = self.structs.data_type(root, *id, Some(shape))?;
        let first = self.structs.first_offset(root, shape);
        let name = self.structs.name_for(root, *id, shape);
        let value = format!("{root}__typed::PushConstants::covering::<{name}>({first})");
        self.constant(
            "The range of the push constants",
            "PUSH_CONSTANTS",
            &format!("{root}__typed::PushConstants<{data}>"),
            &value,
        );
        Ok(())
    }

    fn spec_constants(&mut self) -> Result<(), Problem> {
        let root = Root(1);
        let mut constants = Vec::new();
        let mut wanted = Vec::new();
        let mut ids = HashSet::default();
        let is_supplied = |constant: &SpecConstant| {
            self.structs.numbers.decoration(TOP, constant.constant, None, Decoration::SpecId).is_some()
        };
        // An id that Rust supplies has a stand-in, so it can neither name a constant nor show that two are one.
        let knows_ids = !self.interface.spec_constants.iter().any(is_supplied);
        let size_ids = match &self.interface.entry_points[..] {
            [only] if knows_ids => only.local_size_ids,
            _ => [None; 3],
        };
        for constant in &self.interface.spec_constants {
            let Some(id) = constant.id else { continue };
            // glslang declares the constants of a workgroup's size twice, without names.
            if is_supplied(constant) || ids.insert(id) || constant.name.is_some() {
                let fallback = || match size_ids.iter().position(|&size_id| size_id == Some(id)) {
                    Some(axis) => format!("local_size_{}", ["x", "y", "z"][axis]),
                    None if is_supplied(constant) => "constant".into(),
                    None => format!("constant_{id}"),
                };
                wanted.push(Wanted::named(constant.name.as_deref(), &fallback).in_capitals());
                constants.push((constant, id));
            }
        }
        self.open_module("The specialization constants", "constants");
        for ((constant, id), name) in constants.into_iter().zip(distinct(&wanted, &[])) {
            let (rust_type, format) = scalar_type(constant.scalar, constant.constant, self.structs.numbers)?;
            let id = self.decoration(root, constant.constant, None, Decoration::SpecId, id);
            let value = format!(
                "{root}__typed::SpecConstant::new({id}, {})",
                self.default(root, constant, &rust_type)?
            );
            let rust_type =
                format!("{root}__typed::SpecConstant<{rust_type}, {root}__typed::layout::{format}>");
            self.constant(
                &format!("A specialization constant of the type `{}`", constant.scalar.short_name()),
                &name,
                &rust_type,
                &value,
            );
        }
        self.text.push_str("}\n");
        Ok(())
    }

    fn default(&self, root: Root, constant: &SpecConstant, rust_type: &str) -> Result<String, Problem> {
        let bits = constant.default_bits;
        Ok(match (constant.scalar, self.structs.numbers.constant(root, constant.constant)) {
            (Scalar::Float(FloatFormat::F32 | FloatFormat::F64), supplied) => {
                format!("{rust_type}::from_bits({})", supplied.unwrap_or(format!("{bits:#x}")))
            }
            (Scalar::Float(format), None) => {
                format!("f32::from_bits({:#x})", (format.value(bits) as f32).to_bits())
            }
            (Scalar::Float(_), Some(_)) => {
                let predicate =
                    "is a float of under 32 bits, so a typed module needs its default in the text";
                return Err(self.structs.numbers.facts.problem(constant.constant, predicate));
            }
            (Scalar::Bool, Some(supplied)) => format!("{supplied} != 0"),
            (_, Some(supplied)) => format!("{supplied} as {rust_type}"),
            (Scalar::Bool, None) => (bits != 0).to_string(),
            (Scalar::Int { width, signed: true }, None) => sign_extended(bits, width).to_string(),
            (_, None) => bits.to_string(),
        })
    }

    fn entry_point(
        &mut self,
        root: Root,
        entry: &EntryPoint,
        variables: &StageVariables,
    ) -> Result<(), Problem> {
        self.constant("The name of the entry point", "ENTRY", "&str", &format!("{:?}", entry.name));
        let c_name = format!("{root}__typed::c_name({:?})", entry.name.clone() + "\0");
        self.constant("`ENTRY` for C", "ENTRY_C", "&::core::ffi::CStr", &c_name);
        self.constant(
            "Its stage",
            "STAGE",
            &format!("{root}__typed::Stage"),
            &format!("{root}__typed::Stage::{:?}", entry.stage),
        );
        if let Some((known, statement)) = entry.local_size.zip(entry.size_statement) {
            let numbers = self.structs.numbers;
            let operands = size_operands(numbers.facts.module.get(statement));
            let size = |axis: usize| {
                as_u32(operands.and_then(|operands| numbers.operand(root, operands[axis])), known[axis])
            };
            let doc = "The size of a workgroup, with the defaults of specialization constants";
            self.constant(doc, "LOCAL_SIZE", "[u32; 3]", &format!("[{}, {}, {}]", size(0), size(1), size(2)));
        }
        match entry.stage {
            Stage::Vertex => self.vertex_inputs(Root(root.0 + 1), &variables.inputs),
            Stage::Kernel => self.arguments(Root(root.0 + 1), entry)?,
            _ => {}
        }
        Ok(())
    }

    fn vertex_inputs(&mut self, root: Root, inputs: &[StageVariable]) {
        let inputs = collect_vec(inputs.iter().filter_map(|input| Some((input, input.location?))));
        let wanted = collect_vec(inputs.iter().map(|(input, location)| {
            let supplied = self.structs.numbers.decoration(TOP, input.id, input.member, Decoration::Location);
            let fallback =
                || if supplied.is_some() { "input".into() } else { format!("location_{location}") };
            Wanted::named(input.name.as_deref(), &fallback).in_capitals()
        }));
        self.open_module("The inputs that come from vertex buffers", "inputs");
        for ((input, location), name) in inputs.into_iter().zip(distinct(&wanted, &[])) {
            let location = self.decoration(root, input.id, input.member, Decoration::Location, location);
            let component =
                self.decoration(root, input.id, input.member, Decoration::Component, input.component);
            let doc = input
                .shape
                .as_deref()
                .map_or("An input".into(), |shape| format!("The shader's `{}`", described(shape)));
            let rust_type = format!("{root}__typed::VertexInput");
            self.constant(&doc, &name, &rust_type, &format!("{rust_type}::new({location}, {component})"));
        }
        self.text.push_str("}\n");
    }

    fn arguments(&mut self, root: Root, entry: &EntryPoint) -> Result<(), Problem> {
        let wanted = collect_vec(entry.arguments.iter().enumerate().map(|(position, argument)| {
            Wanted::named(argument.name.as_deref(), &|| format!("argument_{position}")).in_capitals()
        }));
        self.open_module("The arguments of the kernel", "arguments");
        for (position, name) in distinct(&wanted, &[]).iter().enumerate() {
            let argument = &entry.arguments[position];
            let data = self.structs.data_type(root, argument.id, argument.shape.as_deref())?;
            let value = format!("{root}__typed::Argument::new({position})");
            self.constant(
                &format!("Argument {position}"),
                name,
                &format!("{root}__typed::Argument<{data}>"),
                &value,
            );
        }
        self.text.push_str("}\n");
        Ok(())
    }
}
