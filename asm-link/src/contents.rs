//! Finds the uses of capabilities and extensions that the grammar leaves out, or states too loosely.

use foldhash::HashSet;

use super::features::Feature;
use spirv_asm_core::grammar::{
    Capability, Enumerant, Mask, MemorySemantics, Scope, StorageClass, WordKind, op,
};
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Features, Instruction, Module, Type};

/// Whether a module uses a capability or an extension.
pub(super) enum Usage {
    Used,
    /// It is unused, unless the grammar lists it for one of the module's instructions or operands.
    OnlyByGrammar,
    /// It is unused, even if the grammar lists it.
    Unused,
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
        let has_group_arithmetic = Features::of(module).has_capability(Capability::GroupNonUniformArithmetic);
        let mut contents = Self { has_group_arithmetic, ..Self::default() };
        for instruction in module.instructions() {
            match instruction.result().and_then(|id| module.as_type(id)) {
                Some(Type::Scalar(Scalar::Int { width, .. })) => _ = contents.integer_widths.insert(width),
                Some(Type::Scalar(float)) if float.is_float() => {
                    _ = contents.float_widths.insert(float.width())
                }
                Some(Type::Vector { count, .. }) => contents.has_long_vector |= count > 4,
                _ => {}
            }
            contents.has_image |= matches!(instruction.opcode(), op::TypeImage | op::TypeSampler);
            contents.has_atomic |= instruction.opcode().is_atomic();
            contents.has_pointer_as_value |= may_use_pointer_as_value(module, instruction);
            for operand in instruction.operands() {
                // A value that is not a fixed constant may be anything.
                let bits = || operand.id().and_then(|id| module.fixed_bits(id)).map(|bits| bits as u32);
                match operand.kind {
                    WordKind::Scope => {
                        let is_shader_call = |bits| bits == Scope::ShaderCallKHR.word();
                        contents.may_have_shader_call_scope |= bits().is_none_or(is_shader_call);
                    }
                    WordKind::Semantics => {
                        let orders_counters =
                            |bits| MemorySemantics(bits).has(MemorySemantics::AtomicCounterMemory);
                        contents.may_order_atomic_counters |= bits().is_none_or(orders_counters);
                    }
                    _ => {}
                }
            }
        }
        contents
    }

    pub fn usage_of(&self, feature: &Feature) -> Usage {
        use Capability::*;
        let capability = match feature {
            Feature::Capability(capability) => *capability,
            // AMD's extensions stand in for capabilities, and are also the names of instruction sets.
            Feature::Extension(name) if name.starts_with(b"SPV_AMD_") => return Usage::Used,
            Feature::Extension(_) => return Usage::Unknown,
        };
        let name = capability.name();
        let integer = |width| self.integer_widths.contains(&width);
        let float = |width| self.float_widths.contains(&width);
        let lacks_atomic_type = |width| name.starts_with(&format!("AtomicFloat{width}")) && !float(width);
        let is_used = match capability {
            Int8 => integer(8),
            Int16 => integer(16),
            Int64 => integer(64),
            Int64Atomics => integer(64) && self.has_atomic,
            Int64ImageEXT => integer(64) && self.has_image,
            Float16 | Float16Buffer => float(16),
            Float64 => float(64),
            Vector16 => self.has_long_vector,
            LongVectorEXT if self.has_long_vector => true,
            VariablePointers | VariablePointersStorageBuffer => self.has_pointer_as_value,
            RayTracingKHR if self.may_have_shader_call_scope => true,
            AtomicStorage if self.may_order_atomic_counters => true,
            // Arithmetic instructions list these two as alternatives. Where one is needed, a group operation lists it alone.
            GroupNonUniformClustered | GroupNonUniformPartitionedEXT if self.has_group_arithmetic => {
                return Usage::Unused;
            }
            _ if lacks_atomic_type(16) || lacks_atomic_type(32) || lacks_atomic_type(64) => {
                return Usage::Unused;
            }
            _ if name.contains("16Bit") || name.starts_with("Storage") && name.ends_with("16") => {
                integer(16) || float(16)
            }
            _ if name.contains("8BitAccess") || capability == StoragePushConstant8 => integer(8) || float(8),
            _ if ["Image", "Sampled", "StorageImage"].iter().any(|prefix| name.starts_with(prefix)) => {
                self.has_image
            }
            _ => return Usage::Unknown,
        };
        if is_used { Usage::Used } else { Usage::OnlyByGrammar }
    }
}

/// Whether it makes, holds or compares a pointer that a logical module may treat as a value.
fn may_use_pointer_as_value(module: &Module, instruction: Instruction<'_>) -> bool {
    use StorageClass::{StorageBuffer, Workgroup};
    let is_variable_pointer = |id| {
        matches!(module.as_type(id), Some(Type::Pointer { storage_class: StorageBuffer | Workgroup, .. }))
    };
    match instruction.opcode() {
        op::Variable | op::UntypedVariableKHR | op::AccessChain | op::InBoundsAccessChain => false,
        op::PtrEqual | op::PtrNotEqual => true,
        _ => instruction.used_ids().any(|used| is_variable_pointer(used.id)),
    }
}
