//! What a physical device has.

use std::ffi::c_void;

use ash::{Entry, Instance, vk};

use super::extension_names;
use crate::driver::Pipeline;
use crate::program::Delivery;
use spirv_asm_core::grammar::ExecutionMode;

/// The most features in any of Vulkan's feature structs.
pub(super) const MOST_FEATURES: usize = 128;

/// The bindings of a set are numbered below this, since a driver may keep a table by binding.
const MOST_BINDINGS: u32 = 1 << 16;

/// Any of Vulkan's structs of features, which are all a header and Booleans. So a struct may be newer than `ash`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct FeatureStruct {
    pub structure_type: vk::StructureType,
    pub next: *mut c_void,
    pub features: [vk::Bool32; MOST_FEATURES],
}

impl FeatureStruct {
    pub fn new(structure_type: i32) -> Self {
        let structure_type = vk::StructureType::from_raw(structure_type);
        Self { structure_type, next: std::ptr::null_mut(), features: [0; MOST_FEATURES] }
    }
}

pub(super) struct Adapter<'i> {
    pub loader: &'i Entry,
    pub instance: &'i Instance,
    pub handle: vk::PhysicalDevice,
    /// The first queue family that computes.
    pub family: u32,
    properties: vk::PhysicalDeviceProperties,
    extensions: Vec<String>,
}

impl<'i> Adapter<'i> {
    pub fn new(loader: &'i Entry, instance: &'i Instance, handle: vk::PhysicalDevice) -> Option<Self> {
        // SAFETY, for the three calls: the handle is the instance's own.
        let properties = unsafe { instance.get_physical_device_properties(handle) };
        let families = unsafe { instance.get_physical_device_queue_family_properties(handle) };
        let extensions = unsafe { instance.enumerate_device_extension_properties(handle) }.ok()?;
        let family =
            families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))? as u32;
        Some(Self { loader, instance, handle, family, properties, extensions: extension_names(&extensions) })
    }

    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into()
    }

    pub fn describe(&self) -> String {
        match self.minor_version() {
            0 => self.name_with_version(),
            minor => format!("{} (Vulkan 1.{minor}, subgroups of {})", self.name(), self.subgroup_sizes()),
        }
    }

    pub fn name_with_version(&self) -> String {
        format!("{} (Vulkan 1.{})", self.name(), self.minor_version())
    }

    /// Vulkan 1.0 has no subgroups.
    pub fn default_subgroup_size(&self) -> Option<u32> {
        (self.minor_version() > 0).then(|| self.subgroup_properties().subgroup_size)
    }

    pub fn rank(&self) -> usize {
        use vk::PhysicalDeviceType as Type;
        let order = [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::CPU];
        order.iter().position(|&kind| kind == self.properties.device_type).unwrap_or(order.len())
    }

    pub fn minor_version(&self) -> u32 {
        vk::api_version_minor(self.properties.api_version.min(super::API_VERSION))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// The device must have Vulkan 1.1, and the version or the extension that brings the struct.
    pub fn has_feature(&self, structure_type: i32, index: usize) -> bool {
        let mut own = FeatureStruct::new(structure_type);
        let mut first = vk::PhysicalDeviceFeatures2::default();
        let head = if own.structure_type == first.s_type {
            (&raw mut own).cast()
        } else {
            first.p_next = (&raw mut own).cast();
            &raw mut first
        };
        // SAFETY: `own` has the header of the struct that it stands for, and room for all its features.
        unsafe { (self.instance.fp_v1_1().get_physical_device_features2)(self.handle, head) };
        own.features[index] != 0
    }

    pub fn subgroup_properties(&self) -> vk::PhysicalDeviceSubgroupProperties<'static> {
        self.more_properties()
    }

    /// Whether floats of these two widths may treat denormals differently, and whether they may round differently.
    /// The device must have float controls.
    pub fn float_control_independence(&self, widths: [u32; 2]) -> (bool, bool) {
        use vk::ShaderFloatControlsIndependence as Independence;
        let controls = self.more_properties::<vk::PhysicalDeviceFloatControlsProperties<'_>>();
        let allows = |independence| match independence {
            Independence::ALL => true,
            Independence::TYPE_32_ONLY => widths.contains(&32),
            _ => false,
        };
        (allows(controls.denorm_behavior_independence), allows(controls.rounding_mode_independence))
    }

    /// The device must have float controls.
    pub fn has_float_control(&self, mode: ExecutionMode, width: u32) -> bool {
        use ExecutionMode::*;
        let controls = self.more_properties::<vk::PhysicalDeviceFloatControlsProperties<'_>>();
        let is_supported = match (mode, width) {
            (DenormPreserve, 16) => controls.shader_denorm_preserve_float16,
            (DenormPreserve, 32) => controls.shader_denorm_preserve_float32,
            (DenormPreserve, 64) => controls.shader_denorm_preserve_float64,
            (DenormFlushToZero, 16) => controls.shader_denorm_flush_to_zero_float16,
            (DenormFlushToZero, 32) => controls.shader_denorm_flush_to_zero_float32,
            (DenormFlushToZero, 64) => controls.shader_denorm_flush_to_zero_float64,
            (RoundingModeRTE, 16) => controls.shader_rounding_mode_rte_float16,
            (RoundingModeRTE, 32) => controls.shader_rounding_mode_rte_float32,
            (RoundingModeRTE, 64) => controls.shader_rounding_mode_rte_float64,
            (RoundingModeRTZ, 16) => controls.shader_rounding_mode_rtz_float16,
            (RoundingModeRTZ, 32) => controls.shader_rounding_mode_rtz_float32,
            (RoundingModeRTZ, 64) => controls.shader_rounding_mode_rtz_float64,
            (SignedZeroInfNanPreserve, 16) => controls.shader_signed_zero_inf_nan_preserve_float16,
            (SignedZeroInfNanPreserve, 32) => controls.shader_signed_zero_inf_nan_preserve_float32,
            (SignedZeroInfNanPreserve, 64) => controls.shader_signed_zero_inf_nan_preserve_float64,
            _ => vk::FALSE,
        };
        is_supported == vk::TRUE
    }

    pub fn more_properties<P: Default + vk::ExtendsPhysicalDeviceProperties2>(&self) -> P {
        let mut properties = P::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: the device has Vulkan 1.1, and the chain is well formed.
        unsafe { self.instance.get_physical_device_properties2(self.handle, &mut all) };
        properties
    }

    /// Each buffer has an allocation of its own. The line completes a sentence that starts with the device's name.
    pub fn too_many_buffers(&self, count: usize) -> Option<String> {
        let most = self.properties.limits.max_memory_allocation_count;
        (count as u64 > most.into()).then(|| format!("allows {most} buffers, not {count}"))
    }

    /// The limits that a pipeline exceeds. Each line completes a sentence that starts with the device's name.
    pub fn exceeded_limits(&self, pipeline: &Pipeline) -> Vec<String> {
        let limits = &self.properties.limits;
        let mut lines = Vec::new();
        let mut check = |what: &str, amount: u64, limit: u32| {
            if amount > limit.into() {
                lines.push(format!("allows {limit} {what}, not {amount}"));
            }
        };
        check(
            "invocations in a workgroup",
            pipeline.workgroup_size(),
            limits.max_compute_work_group_invocations,
        );
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let most_groups = limits.max_compute_work_group_count[axis];
            let most_local = limits.max_compute_work_group_size[axis];
            check(&format!("workgroups along {name}"), pipeline.most_groups[axis].into(), most_groups);
            check(
                &format!("invocations of a workgroup along {name}"),
                pipeline.local[axis].into(),
                most_local,
            );
        }
        let most_shared = limits.max_compute_shared_memory_size;
        check("bytes of `Workgroup` memory", pipeline.needs.workgroup_bytes, most_shared);
        let mut counts = [0, 0];
        let mut dynamic_counts = [0, 0];
        let mut misaligned = Vec::new();
        for bound in &pipeline.bindings {
            let Delivery::Descriptor { set, binding, is_uniform, .. } = bound.delivery else {
                check("bytes of push constants", bound.size, limits.max_push_constants_size);
                continue;
            };
            let (range, alignment) = match is_uniform {
                true => (limits.max_uniform_buffer_range, limits.min_uniform_buffer_offset_alignment),
                false => (limits.max_storage_buffer_range, limits.min_storage_buffer_offset_alignment),
            };
            check(&format!("bytes in the buffer {set}.{binding}"), bound.size, range);
            check("descriptor sets", u64::from(set) + 1, limits.max_bound_descriptor_sets);
            check("bindings in a set", u64::from(binding) + 1, MOST_BINDINGS);
            counts[usize::from(is_uniform)] += 1;
            dynamic_counts[usize::from(is_uniform)] += u64::from(bound.dynamic_offset.is_some());
            let offsets = [bound.offset, bound.dynamic_offset.unwrap_or(0).into()];
            if let Some(offset) = offsets.into_iter().find(|offset| !offset.is_multiple_of(alignment)) {
                misaligned.push(format!(
                    "binds {set}.{binding} only at multiples of {alignment} bytes, not at {offset}"
                ));
            }
        }
        let [storage, uniform] = counts;
        let most_storage =
            limits.max_per_stage_descriptor_storage_buffers.min(limits.max_descriptor_set_storage_buffers);
        let most_uniform =
            limits.max_per_stage_descriptor_uniform_buffers.min(limits.max_descriptor_set_uniform_buffers);
        check("storage buffers", storage, most_storage);
        check("uniform buffers", uniform, most_uniform);
        check("buffers", storage + uniform, limits.max_per_stage_resources);
        check(
            "dynamic storage buffers",
            dynamic_counts[0],
            limits.max_descriptor_set_storage_buffers_dynamic,
        );
        check(
            "dynamic uniform buffers",
            dynamic_counts[1],
            limits.max_descriptor_set_uniform_buffers_dynamic,
        );
        lines.append(&mut misaligned);
        lines
    }
}
