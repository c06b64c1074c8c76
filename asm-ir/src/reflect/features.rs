//! The features of a Vulkan device that a shader needs for what its instructions do.
//!
//! A capability such as `Int64Atomics` is satisfied by any one of several features, and some features have no
//! capability. The rules are those of "Runtime SPIR-V Validation" in Vulkan's specification. They hold for all
//! functions of the module, also those that the entry point does not call.

use foldhash::HashMap;

use super::{Binding, DeviceFeature, EntryPoint, Facts};
use crate::analysis::{Decorations, Features, Image, Type};
use crate::module::{Instruction, Module, Section};
use crate::target::{BlockLayout, Target};
use spirv_asm_core::compiled_once::{collect_vec, sort_by};
use spirv_asm_core::grammar::{
    Capability, Decoration, Dim, Enumerant, ExecutionMode, Scope, StorageClass, op,
};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_typed::Stage;

/// A struct that is decorated as a block.
#[derive(Clone, Copy)]
struct Block {
    is_buffer_block: bool,
    ends_in_runtime_array: bool,
}

struct Collector<'a> {
    facts: &'a Facts<'a>,
    module: &'a Module,
    blocks: HashMap<Id, Block>,
    has_untyped_pointers: bool,
    /// For each type that holds 8-bit or 16-bit numbers, the bitwise or of those widths.
    narrow_widths: HashMap<Id, u32>,
    needed: Vec<DeviceFeature>,
}

/// What every entry point of a module needs. `target` has the block layouts that the module is valid with.
pub fn module_features(facts: &Facts<'_>, declared: &Features, target: Target) -> Vec<DeviceFeature> {
    let module = facts.module;
    let mut collector = Collector {
        facts,
        module,
        blocks: blocks(module, &facts.decorations),
        has_untyped_pointers: declared.has_capability(Capability::UntypedPointersKHR),
        narrow_widths: narrow_widths(module),
        needed: Vec::new(),
    };
    if target.has(BlockLayout::Scalar) {
        collector.need(&["scalarBlockLayout"], "the layout of a buffer");
    } else if target.has(BlockLayout::UniformBufferStandard) {
        collector.need(&["uniformBufferStandardLayout"], "the layout of a uniform buffer");
    }
    if target.has(BlockLayout::WorkgroupScalar)
        && declared.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)
    {
        let feature = "workgroupMemoryExplicitLayoutScalarBlockLayout";
        collector.need(&[feature], "the layout of a `Workgroup` block");
    }
    for instruction in module.instructions() {
        collector.visit(instruction);
    }
    sort_by(&mut collector.needed, |a, b| a.any_of.cmp(&b.any_of));
    collector.needed
}

/// What one entry point needs beyond [`module_features`]. `bindings` are those of its module.
pub fn entry_point_features(entry: &EntryPoint, bindings: &[Binding]) -> Vec<DeviceFeature> {
    let mut needed = Vec::new();
    for mode in &entry.modes {
        let feature = match mode {
            ExecutionMode::LocalSizeId => "maintenance4",
            ExecutionMode::MaximallyReconvergesKHR => "shaderMaximalReconvergence",
            ExecutionMode::SubgroupUniformControlFlowKHR => "shaderSubgroupUniformControlFlow",
            _ => continue,
        };
        add_need(&mut needed, &[feature], &format!("`{mode}`"));
    }
    let for_stores = match entry.stage {
        Stage::Fragment => "fragmentStoresAndAtomics",
        Stage::Vertex | Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Geometry => {
            "vertexPipelineStoresAndAtomics"
        }
        Stage::Task | Stage::Mesh => {
            add_need(
                &mut needed,
                &[&format!("{}Shader", entry.stage)],
                &format!("the {} stage", entry.stage),
            );
            return needed;
        }
        _ => return needed,
    };
    if entry
        .bindings
        .iter()
        .any(|&position| bindings.get(position).is_some_and(|binding| binding.is_writable))
    {
        add_need(
            &mut needed,
            &[for_stores],
            &format!("storage that is not `NonWritable` in the {} stage", entry.stage),
        );
    }
    needed
}

/// What a module of SPIR-V 1.0 needs if its offsets break the rules of Vulkan 1.0 only.
pub fn relaxed_layout_feature() -> DeviceFeature {
    DeviceFeature {
        any_of: vec!["Vulkan 1.1".into(), "VK_KHR_relaxed_block_layout".into()],
        cause: "the offset of a vector in a buffer".into(),
    }
}

/// Keeps the first cause of each need. There are only some dozens of needs, so searching them is cheap.
fn add_need(needed: &mut Vec<DeviceFeature>, any_of: &[&str], cause: &str) {
    if needed.iter().all(|earlier| earlier.any_of != any_of) {
        needed.push(DeviceFeature {
            any_of: collect_vec(any_of.iter().map(|&name| name.into())),
            cause: cause.into(),
        });
    }
}

impl Collector<'_> {
    fn need(&mut self, any_of: &[&str], cause: &str) {
        add_need(&mut self.needed, any_of, cause);
    }

    fn visit(&mut self, instruction: Instruction<'_>) {
        let name = instruction.name();
        if instruction.opcode() == op::Variable {
            self.variable(instruction);
        } else if name.starts_with("OpGroup")
            && let Some(scalar) = instruction.first_ids().and_then(|[value]| self.scalar_type(value.id))
            && let (width @ (8 | 64), false) | (width @ 16, _) = (scalar.width(), scalar.is_float())
        {
            self.need(&["shaderSubgroupExtendedTypes"], &format!("`{name}` on {width}-bit numbers"));
        }
        if let Some((feature, cause)) = self.operation_feature(instruction) {
            self.need(&[&feature], &cause);
        }
    }

    /// The feature that an instruction's operation needs, if any, and the cause.
    fn operation_feature(&self, instruction: Instruction<'_>) -> Option<(String, String)> {
        let name = instruction.name();
        let operand = |position| Some(instruction.id_arguments().nth(position)?.id);
        Some(match instruction.opcode() {
            op::AccessChain | op::InBoundsAccessChain => {
                let (descriptor, plural) = self.dynamically_indexed(operand(0)?, operand(1)?)?;
                let cause = format!("an index into an array of {plural} that is no constant");
                (format!("shader{descriptor}ArrayDynamicIndexing"), cause)
            }
            op::ExtInstWithForwardRefsKHR => ("shaderRelaxedExtendedInstruction".into(), format!("`{name}`")),
            op::ReadClockKHR => {
                let scope = self.facts.number(instruction.scopes().next()?.0.id)?;
                let scope @ (Scope::Device | Scope::Subgroup) = Scope::from_word(scope as u32)? else {
                    return None;
                };
                (format!("shader{scope}Clock"), format!("`{name}` with the scope `{scope}`"))
            }
            op::FmaKHR => {
                let scalar = self.scalar_type(instruction.result()?)?;
                let Scalar::Float(format) = scalar else { return None };
                let width = format.width();
                (format!("shaderFmaFloat{width}"), format!("`{name}` on {width}-bit floats"))
            }
            op::BitCount
            | op::BitReverse
            | op::BitFieldInsert
            | op::BitFieldSExtract
            | op::BitFieldUExtract => {
                let scalar = self.scalar_type(operand(0)?)?;
                let Scalar::Int { width: width @ (8 | 16 | 64), .. } = scalar else { return None };
                ("maintenance9".into(), format!("`{name}` on {width}-bit integers"))
            }
            op::GroupNonUniformBroadcast | op::GroupNonUniformQuadBroadcast
                if !self.is_constant(operand(1)?) =>
            {
                ("subgroupBroadcastDynamicId".into(), format!("`{name}` from a lane that is no constant"))
            }
            op::GroupNonUniformRotateKHR if operand(2).is_some() => {
                ("shaderSubgroupRotateClustered".into(), format!("`{name}` with a cluster size"))
            }
            _ if instruction.opcode().is_atomic() => self.atomic_feature(instruction)?,
            _ => return None,
        })
    }

    fn atomic_feature(&self, atomic: Instruction<'_>) -> Option<(String, String)> {
        use StorageClass::{PhysicalStorageBuffer, StorageBuffer, Uniform, Workgroup};
        let [pointer] = atomic.first_ids()?;
        let (storage_class, _) = self.module.as_pointer(self.module.type_of(pointer.id)?)?;
        let (memory, place) = match storage_class {
            Workgroup => ("Shared", "`Workgroup` memory"),
            StorageBuffer | Uniform | PhysicalStorageBuffer => ("Buffer", "a buffer"),
            StorageClass::Image => ("Image", "an image"),
            _ => return None,
        };
        let operation = match atomic.opcode() {
            op::AtomicFAddEXT => "AtomicAdd",
            op::AtomicFMinEXT | op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        // `OpAtomicStore` has no result, and its value comes last.
        let value = atomic.result().or(atomic.id_arguments().last().map(|operand| operand.id))?;
        let (feature, number) = match self.module.as_type(self.module.type_of(value)?)? {
            Type::Scalar(Scalar::Int { width: 64, .. }) => {
                (format!("shader{memory}Int64Atomics"), "a 64-bit integer".into())
            }
            Type::Scalar(Scalar::Float(format)) => {
                let width = format.width();
                (format!("shader{memory}Float{width}{operation}"), format!("a {width}-bit float"))
            }
            Type::Vector { .. } => ("shaderFloat16VectorAtomics".into(), "a vector".into()),
            _ => return None,
        };
        Some((feature, format!("`{}` on {number} in {place}", atomic.name())))
    }

    fn variable(&mut self, variable: Instruction<'_>) {
        if variable.storage_class() == Some(StorageClass::Workgroup) && variable.initializer().is_some() {
            self.need(&["shaderZeroInitializeWorkgroupMemory"], "the initializer of a `Workgroup` variable");
        }
        let Some((class, block)) = self.block_of(variable) else { return };
        if class == StorageClass::Uniform && self.blocks[&block].ends_in_runtime_array {
            self.need(&["shaderUniformBufferUnsizedArray"], "a runtime array in a uniform buffer");
        }

        // Through an untyped pointer, narrow numbers may be reached in whole words, which needs no feature.
        let Some(&widths) = self.narrow_widths.get(&block).filter(|_| !self.has_untyped_pointers) else {
            return;
        };
        let (memory, prefix, suffix) = match class {
            StorageClass::StorageBuffer => ("a storage buffer", "storageBuffer", "BitAccess"),
            StorageClass::Uniform => ("a uniform buffer", "uniformAndStorageBuffer", "BitAccess"),
            StorageClass::PushConstant => ("push constants", "storagePushConstant", ""),
            StorageClass::Workgroup => ("a `Workgroup` block", "workgroupMemoryExplicitLayout", "BitAccess"),
            _ => return,
        };
        let [for_bytes, for_halves] = [8, 16].map(|width| format!("{prefix}{width}{suffix}"));
        if widths & 8 != 0 {
            self.need(&[&for_bytes], &format!("an 8-bit number in {memory}"));
        }
        // The feature for 8-bit numbers also allows 16-bit ones.
        if widths & 16 != 0 {
            self.need(&[&for_halves, &for_bytes], &format!("a 16-bit number in {memory}"));
        }
    }

    /// If `base` is an array of descriptors and `index` is no constant: their kind in the feature's name, and in words.
    fn dynamically_indexed(&self, base: Id, index: Id) -> Option<(&'static str, &'static str)> {
        let variable = self
            .module
            .definition(base)
            .filter(|base| base.opcode() == op::Variable && !self.is_constant(index))?;
        let (Type::Array { element, .. } | Type::RuntimeArray { element }) =
            self.module.as_type(self.module.pointee_of(base)?)?
        else {
            return None;
        };
        match (self.block_of(variable), self.module.image_type(element)) {
            (Some((StorageClass::StorageBuffer, _)), _) => Some(("StorageBuffer", "buffers")),
            (Some((StorageClass::Uniform, _)), _) => Some(("UniformBuffer", "buffers")),
            // These need a capability, which names its feature.
            (_, Some(Image { dim: Dim::Buffer | Dim::SubpassData, .. })) => None,
            (_, Some(Image { sampled: Image::STORAGE, .. })) => Some(("StorageImage", "images")),
            (_, Some(_)) => Some(("SampledImage", "images")),
            _ => (self.module.as_type(element)? == Type::Sampler).then_some(("SampledImage", "samplers")),
        }
    }

    /// The block that a variable holds, alone or in an array. A `BufferBlock` counts as `StorageBuffer`.
    fn block_of(&self, variable: Instruction<'_>) -> Option<(StorageClass, Id)> {
        let pointee = self.module.pointee_of(variable.result()?)?;
        let block = match self.module.as_type(pointee)? {
            Type::Array { element, .. } | Type::RuntimeArray { element } => element,
            _ => pointee,
        };
        let is_buffer_block = self.blocks.get(&block)?.is_buffer_block;
        match variable.storage_class()? {
            StorageClass::Uniform if is_buffer_block => Some((StorageClass::StorageBuffer, block)),
            class => Some((class, block)),
        }
    }

    /// The type of a value, or of its components if it is a vector.
    fn scalar_type(&self, value: Id) -> Option<Scalar> {
        self.module.component_type(self.module.type_of(value)?)
    }

    fn is_constant(&self, value: Id) -> bool {
        self.module.definition(value).is_some_and(Instruction::is_constant)
    }
}

fn blocks(module: &Module, decorations: &Decorations<'_>) -> HashMap<Id, Block> {
    let describe = |id| {
        let is_buffer_block = decorations.has(id, Decoration::BufferBlock);
        if !is_buffer_block && !decorations.has(id, Decoration::Block) {
            return None;
        }
        let last_member = module.type_parts(id).last().and_then(|member| module.as_type(member));
        let ends_in_runtime_array = matches!(last_member, Some(Type::RuntimeArray { .. }));
        Some((id, Block { is_buffer_block, ends_in_runtime_array }))
    };
    let mut blocks = HashMap::default();
    for (id, block) in module.ids().filter_map(describe) {
        blocks.insert(id, block);
    }
    blocks
}

fn narrow_widths(module: &Module) -> HashMap<Id, u32> {
    let mut widths = HashMap::default();
    for id in module.section(Section::Declarations).filter_map(Instruction::result) {
        let found = match module.as_type(id) {
            Some(Type::Scalar(scalar)) if matches!(scalar.width(), 8 | 16) => scalar.width(),
            Some(Type::Pointer { .. }) | None => 0,
            Some(_) => module.type_parts(id).fold(0, |all, part| all | widths.get(&part).unwrap_or(&0)),
        };
        if found != 0 {
            widths.insert(id, found);
        }
    }
    widths
}
