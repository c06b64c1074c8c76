//! What a script may require of the built-in executor, in Vulkan's names.

use crate::driver::Requirement;

/// `VK_SHADER_STAGE_COMPUTE_BIT`
const COMPUTE_STAGE: u32 = 0x20;

const FEATURES: &str = "\
    bufferDeviceAddress computeFullSubgroups cooperativeMatrix longVector maintenance4 robustBufferAccess robustBufferAccess2 \
    runtimeDescriptorArray scalarBlockLayout shaderBFloat16CooperativeMatrix shaderBFloat16DotProduct shaderBFloat16Type \
    shaderDeviceClock shaderExpectAssume shaderFloat16 shaderFloat64 shaderFloat8 shaderFloat8CooperativeMatrix \
    shaderFloatControls2 shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64 shaderInt16 shaderInt64 shaderInt8 \
    shaderIntegerDotProduct shaderMaximalReconvergence shaderQuadControl shaderRelaxedExtendedInstruction \
    shaderReplicatedComposites shaderStorageBufferArrayDynamicIndexing shaderStorageBufferArrayNonUniformIndexing \
    shaderSubgroupClock shaderSubgroupExtendedTypes shaderSubgroupPartitioned shaderSubgroupRotate \
    shaderSubgroupRotateClustered shaderSubgroupUniformControlFlow shaderUniformBufferArrayDynamicIndexing \
    shaderUniformBufferArrayNonUniformIndexing shaderUntypedPointers shaderZeroInitializeWorkgroupMemory \
    storageBuffer16BitAccess storageBuffer8BitAccess storagePushConstant16 storagePushConstant8 subgroupBroadcastDynamicId \
    subgroupSizeControl uniformAndStorageBuffer16BitAccess uniformAndStorageBuffer8BitAccess uniformBufferStandardLayout \
    shaderUniformBufferUnsizedArray variablePointers variablePointersStorageBuffer";

/// Every feature whose name starts so.
const FEATURE_FAMILIES: &str = "shaderBufferFloat shaderBufferInt64 shaderSharedFloat shaderSharedInt64 vulkanMemoryModel workgroupMemoryExplicitLayout";

/// Without `VK_KHR_` or `VK_EXT_`.
const EXTENSIONS: &str = "\
    16bit_storage 8bit_storage buffer_device_address cooperative_matrix descriptor_indexing get_physical_device_properties2 \
    maintenance1 maintenance2 maintenance3 maintenance4 maintenance8 maintenance9 relaxed_block_layout robustness2 \
    scalar_block_layout shader_atomic_float shader_atomic_float2 shader_atomic_int64 shader_bfloat16 shader_clock \
    shader_expect_assume shader_float16_int8 shader_float8 shader_float_controls shader_float_controls2 shader_fma \
    shader_integer_dot_product shader_long_vector shader_maximal_reconvergence shader_non_semantic_info shader_quad_control \
    shader_relaxed_extended_instruction shader_replicated_composites shader_subgroup_ballot shader_subgroup_extended_types \
    shader_subgroup_partitioned shader_subgroup_rotate shader_subgroup_uniform_control_flow shader_subgroup_vote \
    shader_uniform_buffer_unsized_array shader_untyped_pointers spirv_1_4 storage_buffer_storage_class subgroup_size_control \
    uniform_buffer_standard_layout variable_pointers vulkan_memory_model workgroup_memory_explicit_layout \
    zero_initialize_workgroup_memory";

pub(super) fn is_maintenance8(requirement: &Requirement) -> bool {
    matches!(requirement, Requirement::Feature(name) | Requirement::Extension(name) if name.ends_with("maintenance8"))
}

/// The name of a requirement, if the executor does not meet it.
pub(super) fn unmet(requirement: &Requirement) -> Option<&str> {
    let is_among = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    let (name, is_met) = match requirement {
        Requirement::Feature(name) => (
            name,
            is_among(FEATURES, name) || FEATURE_FAMILIES.split(' ').any(|family| name.starts_with(family)),
        ),
        Requirement::Extension(name) => {
            let own = name.strip_prefix("VK_KHR_").or(name.strip_prefix("VK_EXT_"));
            (name, own.is_some_and(|own| is_among(EXTENSIONS, own)))
        }
        Requirement::SubgroupStage(name, stage) => (name, *stage == COMPUTE_STAGE),
        Requirement::SubgroupOperation(..) | Requirement::FloatControl(..) => return None,
    };
    (!is_met).then_some(name)
}

#[test]
fn each_feature_is_one_that_a_script_can_name() {
    let known = spirv_asm_ir::reflect::requirements::feature_names();
    let unknown = Vec::from_iter(FEATURES.split(' ').filter(|feature| !known.contains(feature)));
    assert_eq!(unknown, [""; 0]);
}
