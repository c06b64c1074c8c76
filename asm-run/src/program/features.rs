//! The features of a Vulkan device that a shader needs for what its instructions do.
//!
//! A capability such as `Int64Atomics` is satisfied by any one of several features, and some features have no
//! capability. The rules are those of "Runtime SPIR-V Validation" in Vulkan's specification. They hold for all
//! functions of the module, also those that the entry point does not call.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Program, value_type};
use spirv_asm_core::grammar::{Capability, Decoration, Enumerant, ExecutionMode, Scope, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{BlockLayout, Decorations, Instruction, Module, Section, Type};

/// A feature that a Vulkan device must have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NeededFeature {
    /// The names of the features, of which any one will do.
    pub any_of: Vec<String>,
    /// What calls for it, such as "`OpAtomicFAddEXT` on a 32-bit float in a buffer".
    pub cause: String,
}

/// A struct that is decorated as a block.
#[derive(Clone, Copy)]
struct Block {
    is_buffer_block: bool,
    ends_in_runtime_array: bool,
}

struct Collector<'a> {
    program: &'a Program,
    module: &'a Module,
    blocks: HashMap<Id, Block>,
    has_untyped_pointers: bool,
    /// For each type that holds 8-bit or 16-bit numbers, the bitwise or of those widths.
    narrow_widths: HashMap<Id, u32>,
    /// Each list of alternative features, with its first cause.
    needed: BTreeMap<Vec<String>, String>,
}

impl Program {
    pub(super) fn vulkan_features(&self) -> Vec<NeededFeature> {
        let declared = self.module.features();
        let mut collector = Collector {
            program: self,
            module: &self.module,
            blocks: blocks(&self.module, &self.module.decorations()),
            has_untyped_pointers: declared.has_capability(Capability::UntypedPointersKHR),
            narrow_widths: narrow_widths(&self.module),
            needed: BTreeMap::new(),
        };
        if self.module.checks.target.has(BlockLayout::Scalar) {
            collector.need(&["scalarBlockLayout"], "the layout of a buffer");
        } else if self.module.checks.target.has(BlockLayout::UniformBufferStandard) {
            collector.need(&["uniformBufferStandardLayout"], "the layout of a uniform buffer");
        }
        if self.module.checks.target.has(BlockLayout::WorkgroupScalar)
            && declared.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)
        {
            let feature = "workgroupMemoryExplicitLayoutScalarBlockLayout";
            collector.need(&[feature], "the layout of a `Workgroup` block");
        }
        for (mode, _) in self.modes() {
            let feature = match mode {
                ExecutionMode::LocalSizeId => "maintenance4",
                ExecutionMode::MaximallyReconvergesKHR => "shaderMaximalReconvergence",
                ExecutionMode::SubgroupUniformControlFlowKHR => "shaderSubgroupUniformControlFlow",
                _ => continue,
            };
            collector.need(&[feature], &format!("`{mode}`"));
        }
        for instruction in self.module.instructions() {
            collector.visit(instruction);
        }
        collector.needed.into_iter().map(|(any_of, cause)| NeededFeature { any_of, cause }).collect()
    }
}

impl Collector<'_> {
    fn need(&mut self, any_of: &[&str], cause: &str) {
        self.needed.entry(any_of.iter().map(|&name| name.into()).collect()).or_insert_with(|| cause.into());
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
                let feature = self.dynamic_indexing_feature(operand(0)?, operand(1)?)?;
                (feature.into(), "an index into an array of buffers that is no constant".into())
            }
            op::ExtInstWithForwardRefsKHR => ("shaderRelaxedExtendedInstruction".into(), format!("`{name}`")),
            op::ReadClockKHR => {
                let scope = self.program.constants.scalar(instruction.scopes().next()?.0.id)?;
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
        use StorageClass::*;
        let [pointer] = atomic.first_ids()?;
        let Type::Pointer { storage_class, .. } = value_type(self.module, pointer.id)? else { return None };
        let (memory, place) = match storage_class {
            Workgroup => ("Shared", "`Workgroup` memory"),
            StorageBuffer | Uniform | PhysicalStorageBuffer => ("Buffer", "a buffer"),
            _ => return None,
        };
        let operation = match atomic.opcode() {
            op::AtomicFAddEXT => "AtomicAdd",
            op::AtomicFMinEXT | op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        // `OpAtomicStore` has no result, and its value comes last.
        let value = atomic.result().or(atomic.id_arguments().last().map(|operand| operand.id))?;
        let (feature, number) = match value_type(self.module, value)? {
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

    fn dynamic_indexing_feature(&self, base: Id, index: Id) -> Option<&'static str> {
        let variable = self.module.definition(base).filter(|base| base.opcode() == op::Variable)?;
        let (class, block) = self.block_of(variable)?;
        let is_array = self.module.pointee_of(base) != Some(block);
        match class {
            _ if !is_array || self.is_constant(index) => None,
            StorageClass::StorageBuffer => Some("shaderStorageBufferArrayDynamicIndexing"),
            StorageClass::Uniform => Some("shaderUniformBufferArrayDynamicIndexing"),
            _ => None,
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
    module.ids().filter_map(describe).collect()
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
