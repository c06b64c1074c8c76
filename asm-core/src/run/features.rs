//! The features of a Vulkan device that a shader needs for what its instructions do.
//!
//! A capability such as `Int64Atomics` is satisfied by any one of several features, and some features have no
//! capability. The rules are those of "Runtime SPIR-V Validation" in Vulkan's specification. They hold for all
//! functions of the module, also those that the entry point does not call.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Program;
use crate::check::BlockLayout;
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::{Decorations, Features, Type};
use crate::module::{Instruction, Module, Section};

/// A feature that a Vulkan device must have.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    module: &'a Module,
    blocks: HashMap<Id, Block>,
    has_untyped_pointers: bool,
    /// For each type that holds 8-bit or 16-bit numbers, those widths added up as bits.
    narrow_widths: HashMap<Id, u32>,
    /// With the first cause of each.
    needed: BTreeMap<Vec<String>, String>,
}

impl Program<'_> {
    pub(super) fn vulkan_features(&self, decorations: &Decorations<'_>) -> Vec<NeededFeature> {
        let declared = Features::of(&self.module);
        let mut collector = Collector {
            module: &self.module,
            blocks: blocks(&self.module, decorations),
            has_untyped_pointers: declared.has_capability("UntypedPointersKHR"),
            narrow_widths: narrow_widths(&self.module),
            needed: BTreeMap::new(),
        };
        if self.target.has(BlockLayout::Scalar) {
            collector.need(&["scalarBlockLayout"], "the layout of a buffer");
        } else if self.target.has(BlockLayout::UniformBufferStandard) {
            collector.need(&["uniformBufferStandardLayout"], "the layout of a uniform buffer");
        }
        if self.target.has(BlockLayout::WorkgroupScalar)
            && declared.has_capability("WorkgroupMemoryExplicitLayoutKHR")
        {
            let feature = "workgroupMemoryExplicitLayoutScalarBlockLayout";
            collector.need(&[feature], "the layout of a `Workgroup` block");
        }
        for (mode, _) in self.modes() {
            let feature = match mode {
                "LocalSizeId" => "maintenance4",
                "MaximallyReconvergesKHR" => "shaderMaximalReconvergence",
                "SubgroupUniformControlFlowKHR" => "shaderSubgroupUniformControlFlow",
                _ => continue,
            };
            collector.need(&[feature], &format!("`{mode}`"));
        }
        for instruction in self.module.instructions() {
            collector.visit(instruction, self);
        }
        collector.needed.into_iter().map(|(any_of, cause)| NeededFeature { any_of, cause }).collect()
    }
}

impl Collector<'_> {
    fn need(&mut self, any_of: &[&str], cause: &str) {
        self.needed.entry(any_of.iter().map(|&name| name.into()).collect()).or_insert_with(|| cause.into());
    }

    /// `None` if the instruction lacks something that a rule asks about.
    fn visit(&mut self, instruction: Instruction<'_>, program: &Program<'_>) -> Option<()> {
        let name = instruction.name();
        match instruction.opcode() {
            op::Variable => self.variable(instruction)?,
            op::AccessChain | op::InBoundsAccessChain => self.index_of_buffers(instruction)?,
            op::ExtInstWithForwardRefsKHR => {
                self.need(&["shaderRelaxedExtendedInstruction"], &format!("`{name}`"));
            }
            op::ReadClockKHR => {
                let scope = program.constants.scalar(instruction.scopes().next()?.0.id)?;
                let scope = kind::Scope.by_value(scope as u32)?.name;
                if matches!(scope, "Device" | "Subgroup") {
                    self.need(
                        &[&format!("shader{scope}Clock")],
                        &format!("`{name}` with the scope `{scope}`"),
                    );
                }
            }
            op::FmaKHR => {
                let Type::Float { width } = self.scalar_type(instruction.result()?)? else { return None };
                self.need(&[&format!("shaderFmaFloat{width}")], &format!("`{name}` on {width}-bit floats"));
            }
            op::BitCount
            | op::BitReverse
            | op::BitFieldInsert
            | op::BitFieldSExtract
            | op::BitFieldUExtract => {
                let [base] = instruction.first_ids()?;
                if let Type::Int { width: width @ (8 | 16 | 64), .. } = self.scalar_type(base.id)? {
                    self.need(&["maintenance9"], &format!("`{name}` on {width}-bit integers"));
                }
            }
            _ if name.starts_with("OpAtomic") => self.atomic(instruction)?,
            _ if name.starts_with("OpGroup") => self.group_operation(instruction)?,
            _ => {}
        }
        Some(())
    }

    fn atomic(&mut self, atomic: Instruction<'_>) -> Option<()> {
        let module = self.module;
        let [pointer] = atomic.first_ids()?;
        let (memory, place) = match module.as_type(module.type_of(pointer.id)?)? {
            Type::Pointer { storage_class: "Workgroup", .. } => ("Shared", "`Workgroup` memory"),
            Type::Pointer {
                storage_class: "StorageBuffer" | "Uniform" | "PhysicalStorageBuffer", ..
            } => ("Buffer", "a buffer"),
            _ => return None,
        };
        let operation = match atomic.opcode() {
            op::AtomicFAddEXT => "AtomicAdd",
            op::AtomicFMinEXT | op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        // `OpAtomicStore` has no result, and its value comes last.
        let value = atomic.result().or(atomic.id_arguments().last().map(|operand| operand.id))?;
        let (feature, number) = match module.as_type(module.type_of(value)?)? {
            Type::Int { width: 64, .. } => (format!("shader{memory}Int64Atomics"), "a 64-bit integer".into()),
            Type::Float { width } => {
                (format!("shader{memory}Float{width}{operation}"), format!("a {width}-bit float"))
            }
            Type::Vector { .. } => ("shaderFloat16VectorAtomics".into(), "a vector".into()),
            _ => return None,
        };
        self.need(&[&feature], &format!("`{}` on {number} in {place}", atomic.name()));
        Some(())
    }

    fn group_operation(&mut self, operation: Instruction<'_>) -> Option<()> {
        let name = operation.name();
        let mut operands = operation.id_arguments().map(|operand| operand.id);
        let value = operands.next()?;
        let lane = operands.next();
        let cluster_size = operands.next();
        if let Type::Int { width: width @ (8 | 16 | 64), .. } | Type::Float { width: width @ 16 } =
            self.scalar_type(value)?
        {
            self.need(&["shaderSubgroupExtendedTypes"], &format!("`{name}` on {width}-bit numbers"));
        }
        match operation.opcode() {
            op::GroupNonUniformBroadcast | op::GroupNonUniformQuadBroadcast if !self.is_constant(lane?) => {
                self.need(
                    &["subgroupBroadcastDynamicId"],
                    &format!("`{name}` from a lane that is no constant"),
                );
            }
            op::GroupNonUniformRotateKHR if cluster_size.is_some() => {
                self.need(&["shaderSubgroupRotateClustered"], &format!("`{name}` with a cluster size"));
            }
            _ => {}
        }
        Some(())
    }

    fn variable(&mut self, variable: Instruction<'_>) -> Option<()> {
        if variable.storage_class()? == "Workgroup" && variable.initializer().is_some() {
            self.need(&["shaderZeroInitializeWorkgroupMemory"], "the initializer of a `Workgroup` variable");
        }
        let (memory, block) = self.block_of(variable)?;
        if memory == BlockMemory::Uniform && self.blocks[&block].ends_in_runtime_array {
            self.need(&["shaderUniformBufferUnsizedArray"], "a runtime array in a uniform buffer");
        }

        // Through an untyped pointer, narrow numbers may be reached in whole words, which needs no feature.
        let widths = *self.narrow_widths.get(&block).filter(|_| !self.has_untyped_pointers)?;
        let (for_bytes, for_halves) = memory.narrow_features();
        if widths & 8 != 0 {
            self.need(&[for_bytes], &format!("an 8-bit number in {}", memory.describe()));
        }
        if widths & 16 != 0 {
            self.need(&[for_halves, for_bytes], &format!("a 16-bit number in {}", memory.describe()));
        }
        Some(())
    }

    fn index_of_buffers(&mut self, chain: Instruction<'_>) -> Option<()> {
        let [base, index] = chain.first_ids()?;
        let variable = self.module.definition(base.id).filter(|base| base.opcode() == op::Variable)?;
        let (memory, block) = self.block_of(variable)?;
        let is_array = self.module.pointee_of(base.id) != Some(block);
        let feature = match memory {
            _ if !is_array || self.is_constant(index.id) => return None,
            BlockMemory::Storage => "shaderStorageBufferArrayDynamicIndexing",
            BlockMemory::Uniform => "shaderUniformBufferArrayDynamicIndexing",
            BlockMemory::PushConstant | BlockMemory::Workgroup => return None,
        };
        self.need(&[feature], "an index into an array of buffers that is no constant");
        Some(())
    }

    /// The block that a variable holds, alone or in an array.
    fn block_of(&self, variable: Instruction<'_>) -> Option<(BlockMemory, Id)> {
        let pointee = self.module.pointee_of(variable.result()?)?;
        let block = match self.module.as_type(pointee)? {
            Type::Array { element, .. } | Type::RuntimeArray { element } => element,
            _ => pointee,
        };
        let is_buffer_block = self.blocks.get(&block)?.is_buffer_block;
        let memory = match variable.storage_class()? {
            "StorageBuffer" => BlockMemory::Storage,
            "Uniform" if is_buffer_block => BlockMemory::Storage,
            "Uniform" => BlockMemory::Uniform,
            "PushConstant" => BlockMemory::PushConstant,
            "Workgroup" => BlockMemory::Workgroup,
            _ => return None,
        };
        Some((memory, block))
    }

    /// The type of a value, or of its components if it is a vector.
    fn scalar_type(&self, value: Id) -> Option<Type> {
        match self.module.as_type(self.module.type_of(value)?)? {
            Type::Vector { component, .. } => self.module.as_type(component),
            scalar => Some(scalar),
        }
    }

    fn is_constant(&self, value: Id) -> bool {
        self.module.definition(value).is_some_and(Instruction::is_constant)
    }
}

/// The kinds of memory that hold a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockMemory {
    Storage,
    Uniform,
    PushConstant,
    Workgroup,
}

impl BlockMemory {
    fn describe(self) -> &'static str {
        match self {
            Self::Storage => "a storage buffer",
            Self::Uniform => "a uniform buffer",
            Self::PushConstant => "push constants",
            Self::Workgroup => "a `Workgroup` block",
        }
    }

    /// The features for 8-bit and for 16-bit numbers. The first also allows 16-bit ones.
    fn narrow_features(self) -> (&'static str, &'static str) {
        match self {
            Self::Storage => ("storageBuffer8BitAccess", "storageBuffer16BitAccess"),
            Self::Uniform => ("uniformAndStorageBuffer8BitAccess", "uniformAndStorageBuffer16BitAccess"),
            Self::PushConstant => ("storagePushConstant8", "storagePushConstant16"),
            Self::Workgroup => {
                ("workgroupMemoryExplicitLayout8BitAccess", "workgroupMemoryExplicitLayout16BitAccess")
            }
        }
    }
}

fn blocks(module: &Module, decorations: &Decorations<'_>) -> HashMap<Id, Block> {
    let describe = |id| {
        let is_buffer_block = decorations.has(id, "BufferBlock");
        if !is_buffer_block && !decorations.has(id, "Block") {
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
    for id in module.outline().section(module, Section::Declarations).filter_map(Instruction::result) {
        let own = match module.as_type(id) {
            Some(Type::Int { width: width @ (8 | 16), .. } | Type::Float { width: width @ (8 | 16) }) => {
                width
            }
            Some(Type::Pointer { .. }) | None => 0,
            Some(_) => {
                module.type_parts(id).filter_map(|part| widths.get(&part)).fold(0, |all, own| all | own)
            }
        };
        if own != 0 {
            widths.insert(id, own);
        }
    }
    widths
}
