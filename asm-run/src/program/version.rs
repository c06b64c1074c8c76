//! Decides whether a shader that states no version can run in an earlier one than the latest in which it is valid.
//!
//! An earlier version runs on more devices: SPIR-V 1.6 needs Vulkan 1.3, and 1.3 only Vulkan 1.1.

use super::value_type;
use spirv_asm_compile::CheckedModule;
use spirv_asm_core::grammar::{Capability, MemoryAccess, op};
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Instruction, Module, Section, Type};

/// Extensions that a compute shader may use, each with the earliest minor version that a run gives such a shader.
const EXTENSIONS: [(&str, u8); 21] = [
    // Their specifications require this version, which the grammar does not say.
    ("SPV_AMDX_shader_enqueue", 4),
    ("SPV_ARM_cooperative_matrix_layouts", 6),
    ("SPV_EXT_long_vector", 3),
    ("SPV_EXT_shader_subgroup_partitioned", 3),
    ("SPV_KHR_cooperative_matrix", 3),
    ("SPV_KHR_float_controls2", 2),
    ("SPV_KHR_physical_storage_buffer", 3),
    ("SPV_KHR_quad_control", 3),
    ("SPV_KHR_subgroup_rotate", 3),
    ("SPV_KHR_subgroup_uniform_control_flow", 3),
    ("SPV_KHR_vulkan_memory_model", 3),
    ("SPV_KHR_workgroup_memory_explicit_layout", 4),
    ("SPV_NV_cooperative_matrix", 3),
    ("SPV_NV_cooperative_matrix2", 6),
    ("SPV_NV_cooperative_vector", 6),
    ("SPV_NV_shader_sm_builtins", 3),
    ("SPV_NV_tensor_addressing", 6),
    // Inference adds these before this version, and no version of Vulkan promises them.
    ("SPV_EXT_physical_storage_buffer", 5),
    ("SPV_GOOGLE_decorate_string", 4),
    ("SPV_GOOGLE_hlsl_functionality1", 4),
    ("SPV_KHR_no_integer_wrap_decoration", 4),
];

/// The earliest version that a module can have, by the rules that the checks do not enforce.
pub(super) fn earliest_unchecked(module: &CheckedModule) -> Version {
    let features = module.features();
    let extensions = EXTENSIONS.iter().filter(|(name, _)| features.has_extension(name));
    let of_extensions = extensions.map(|&(_, minor)| minor);
    let of_instructions = module.instructions().map(|instruction| minor_version_of(module, instruction));
    Version::v1(of_extensions.chain(of_instructions).max().unwrap_or(0))
}

fn minor_version_of(module: &Module, instruction: Instruction<'_>) -> u8 {
    match instruction.opcode() {
        // Nothing is known of what it needs.
        _ if !instruction.is_readable() => 6,
        op::SpecConstantOp if instruction.operation() == Some(op::UConvert) => 4,
        op::CopyMemory | op::CopyMemorySized => {
            let kind = instruction.mask_operand::<MemoryAccess>().map(|first| first.kind);
            let masks = instruction.operands().filter(|operand| Some(operand.kind) == kind);
            if masks.count() > 1 { 4 } else { 0 }
        }
        op::Bitcast => {
            let types =
                Vec::from_iter(instruction.ids().skip(1).filter_map(|value| value_type(module, value.id)));
            let has_pointer = types.iter().any(|value| matches!(value, Type::Pointer { .. }));
            let has_vector = types.iter().any(|value| matches!(value, Type::Vector { .. }));
            if has_pointer && has_vector { 5 } else { 0 }
        }
        _ => 0,
    }
}

/// Whether two readings of one text declare the same capabilities. In an earlier version, inference may choose a
/// capability that other devices have, such as `SubgroupBallotKHR` for `GroupNonUniform`.
pub(super) fn has_same_capabilities(first: &Module, second: &Module) -> bool {
    let capabilities = |module: &Module| {
        let declarations = module.section(Section::Capabilities);
        foldhash::HashSet::from_iter(declarations.filter_map(Instruction::enumerant::<Capability>))
    };
    capabilities(first) == capabilities(second)
}
