//! What a module has of the things whose need for a capability the grammar leaves out, or states too loosely.

use foldhash::HashSet;

use crate::grammar::{WordKind, kind, op};
use crate::module::analysis::{Features, Type};
use crate::module::{Instruction, Module};

/// Whether a module has what a capability or an extension is for.
pub(super) enum SubjectPresence {
    Present,
    /// It has none of it beyond what the grammar says.
    Absent,
    /// It has none of it, though the grammar may list the capability for one of its instructions.
    RulesOut,
    Unknown,
}

#[derive(Default)]
pub(super) struct ModuleContents {
    integer_widths: HashSet<u32>,
    float_widths: HashSet<u32>,
    has_long_vector: bool,
    has_image: bool,
    has_atomic: bool,
    has_pointer_as_value: bool,
    may_have_shader_call_scope: bool,
    may_order_atomic_counters: bool,
    has_group_arithmetic: bool,
}

impl ModuleContents {
    pub fn of(module: &Module) -> Self {
        let has_group_arithmetic = Features::of(module).has_capability("GroupNonUniformArithmetic");
        let mut contents = Self { has_group_arithmetic, ..Self::default() };
        for instruction in module.instructions() {
            match instruction.result().and_then(|id| module.as_type(id)) {
                Some(Type::Int { width, .. }) => _ = contents.integer_widths.insert(width),
                Some(Type::Float { width }) => _ = contents.float_widths.insert(width),
                Some(Type::Vector { count, .. }) => contents.has_long_vector |= count > 4,
                _ => {}
            }
            contents.has_image |= matches!(instruction.opcode(), op::TypeImage | op::TypeSampler);
            contents.has_atomic |= instruction.name().starts_with("OpAtomic");
            contents.has_pointer_as_value |= may_use_pointer_as_value(module, instruction);
            for operand in instruction.operands() {
                let may_be = |test: &dyn Fn(u32) -> bool| {
                    operand.id().and_then(|id| module.fixed_bits(id)).is_none_or(|bits| test(bits as u32))
                };
                match operand.kind {
                    WordKind::Scope => {
                        contents.may_have_shader_call_scope |=
                            may_be(&|it| kind::Scope.is(it, "ShaderCallKHR"))
                    }
                    WordKind::Semantics => {
                        contents.may_order_atomic_counters |=
                            may_be(&|it| kind::MemorySemantics.has_bit(it, "AtomicCounterMemory"))
                    }
                    _ => {}
                }
            }
        }
        contents
    }

    pub fn has_subject_of(&self, feature: &[u8]) -> SubjectPresence {
        let (integer, float) =
            (|width| self.integer_widths.contains(&width), |width| self.float_widths.contains(&width));
        let is_present = match &*String::from_utf8_lossy(feature) {
            "Int8" => integer(8),
            "Int16" => integer(16),
            "Int64" => integer(64),
            "Int64Atomics" => integer(64) && self.has_atomic,
            "Int64ImageEXT" => integer(64) && self.has_image,
            "Float16" | "Float16Buffer" => float(16),
            "Float64" => float(64),
            "Vector16" => self.has_long_vector,
            "LongVectorEXT" if self.has_long_vector => true,
            "VariablePointers" | "VariablePointersStorageBuffer" => self.has_pointer_as_value,
            "RayTracingKHR" if self.may_have_shader_call_scope => true,
            "AtomicStorage" if self.may_order_atomic_counters => true,
            // Their own group operations ask for these two by name.
            "GroupNonUniformClustered" | "GroupNonUniformPartitionedEXT" if self.has_group_arithmetic => {
                return SubjectPresence::RulesOut;
            }
            name if [16, 32, 64]
                .iter()
                .any(|&it| name.starts_with(&format!("AtomicFloat{it}")) && !float(it)) =>
            {
                return SubjectPresence::RulesOut;
            }
            // AMD's extensions stand in for capabilities, and are also the names of instruction sets.
            name if name.starts_with("SPV_AMD_") => true,
            name if name.starts_with("SPV_") => return SubjectPresence::Unknown,
            name if name.contains("16Bit") || name.starts_with("Storage") && name.ends_with("16") => {
                integer(16) || float(16)
            }
            name if name.contains("8BitAccess") || name == "StoragePushConstant8" => integer(8) || float(8),
            name if ["Image", "Sampled", "StorageImage"].iter().any(|it| name.starts_with(it)) => {
                self.has_image
            }
            _ => return SubjectPresence::Unknown,
        };
        if is_present { SubjectPresence::Present } else { SubjectPresence::Absent }
    }
}

/// Whether it makes, holds or compares a pointer that a logical module may treat as a value.
fn may_use_pointer_as_value(module: &Module, instruction: Instruction<'_>) -> bool {
    let is_variable_pointer = |id| {
        matches!(module.as_type(id), Some(Type::Pointer { storage_class: "StorageBuffer" | "Workgroup", .. }))
    };
    match instruction.opcode() {
        op::Variable | op::UntypedVariableKHR | op::AccessChain | op::InBoundsAccessChain => false,
        op::PtrEqual | op::PtrNotEqual => true,
        _ => instruction.used_ids().any(|it| is_variable_pointer(it.id)),
    }
}
