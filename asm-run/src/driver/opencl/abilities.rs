//! What a device says that it has, and whether that is enough for a kernel.

use opencl3::device::Device;

use crate::driver::Pipeline;
use crate::program::ArgumentPassing;
use spirv_asm_core::grammar::Capability;

/// `CL_DEVICE_ATOMIC_SCOPE_DEVICE`.
const ATOMIC_SCOPE_DEVICE: u64 = 1 << 5;

/// Capabilities, and the OpenCL extensions that promise them.
const CAPABILITIES: [(Capability, &str); 15] = [
    (Capability::BitInstructions, "cl_khr_extended_bit_ops"),
    (Capability::DotProduct, "cl_khr_integer_dot_product"),
    (Capability::ExpectAssumeKHR, "cl_khr_expect_assume"),
    (Capability::Float16, "cl_khr_fp16"),
    (Capability::Float64, "cl_khr_fp64"),
    (Capability::GroupNonUniformArithmetic, "cl_khr_subgroup_non_uniform_arithmetic"),
    (Capability::GroupNonUniformBallot, "cl_khr_subgroup_ballot"),
    (Capability::GroupNonUniformClustered, "cl_khr_subgroup_clustered_reduce"),
    (Capability::GroupNonUniformRotateKHR, "cl_khr_subgroup_rotate"),
    (Capability::GroupNonUniformShuffle, "cl_khr_subgroup_shuffle"),
    (Capability::GroupNonUniformShuffleRelative, "cl_khr_subgroup_shuffle_relative"),
    (Capability::GroupNonUniformVote, "cl_khr_subgroup_non_uniform_vote"),
    (Capability::GroupUniformArithmeticKHR, "cl_khr_work_group_uniform_arithmetic"),
    (Capability::Int64Atomics, "cl_khr_int64_base_atomics"),
    (Capability::ShaderClockKHR, "cl_khr_kernel_clock"),
];

/// The answers of one device. A limit that it does not give counts as no limit.
#[derive(Clone)]
pub(super) struct Abilities {
    /// The major and the minor version of OpenCL.
    version: (u32, u32),
    /// Such as `SPIR-V_1.0 SPIR-V_1.1`.
    languages: String,
    extensions: String,
    is_available: bool,
    address_bits: u32,
    most_items: u64,
    most_items_along: Vec<usize>,
    buffer_bytes: u64,
    local_bytes: u64,
    /// Only OpenCL 3.0 has these two queries.
    atomic_capabilities: Option<u64>,
    has_generic_pointers: Option<bool>,
}

impl Abilities {
    pub fn of(device: &Device) -> Self {
        let version = device.version().ok().and_then(|text| parse_version(&text)).unwrap_or((1, 0));
        Self {
            version,
            // `cl_khr_il_program` answers the same query.
            languages: device.il_version().unwrap_or_default(),
            extensions: device.extensions().unwrap_or_default(),
            is_available: device.available().unwrap_or(true) && device.compiler_available().unwrap_or(true),
            address_bits: device.address_bits().unwrap_or(0),
            most_items: device.max_work_group_size().map_or(u64::MAX, |size| size as u64),
            most_items_along: device.max_work_item_sizes().unwrap_or_default(),
            buffer_bytes: device.max_mem_alloc_size().unwrap_or(u64::MAX),
            local_bytes: device.local_mem_size().unwrap_or(u64::MAX),
            atomic_capabilities: device.atomic_memory_capabilities().ok().filter(|_| version >= (3, 0)),
            has_generic_pointers: device.generic_address_space_support().ok().filter(|_| version >= (3, 0)),
        }
    }

    /// Before OpenCL 2.1, only the function of `cl_khr_il_program` takes SPIR-V.
    pub fn takes_spirv_by_extension(&self) -> bool {
        self.version < (2, 1)
    }

    /// OpenCL 3.0 made the scope `Device` optional for atomic instructions, and promises only `Workgroup`.
    pub fn has_device_scope(&self) -> bool {
        self.atomic_capabilities.is_none_or(|capabilities| capabilities & ATOMIC_SCOPE_DEVICE != 0)
    }

    /// Why the device cannot take the kernel at all.
    pub fn obstacle(&self, kernel: &Pipeline) -> Option<String> {
        let Self { address_bits, most_items, buffer_bytes, local_bytes, .. } = *self;
        let needed_bits = kernel.needs.address_bits.unwrap_or(64);
        let items = kernel.workgroup_size();
        let sizes = |passing| {
            let bindings =
                kernel.bindings.iter().filter(move |bound| bound.delivery.passing() == Some(passing));
            bindings.map(|bound| bound.size)
        };
        let largest_buffer = sizes(ArgumentPassing::Buffer).max().unwrap_or(0);
        let local = sizes(ArgumentPassing::Local).fold(kernel.needs.workgroup_bytes, u64::saturating_add);
        let mut axes = ["x", "y", "z"].into_iter().zip(kernel.local).zip(&self.most_items_along);
        let spare_room = "without `--unchecked`, each pointer argument takes a little more than its size";
        Some(if !self.languages.contains("SPIR-V") {
            "it takes no SPIR-V".into()
        } else if !self.is_available {
            "it is not available, or has no compiler".into()
        } else if kernel.subgroups.size.is_some() {
            "OpenCL has no way to choose the size of a subgroup".into()
        } else if address_bits != needed_bits {
            format!("it has {address_bits}-bit addresses, and the module is `Physical{needed_bits}`")
        } else if items > most_items {
            format!("its workgroups have at most {most_items} work-items, not {items}")
        } else if let Some(((axis, size), most)) = axes.find(|&((_, size), &most)| size as usize > most) {
            format!("its workgroups have at most {most} work-items along {axis}, not {size}")
        } else if largest_buffer > buffer_bytes {
            format!("it allows {buffer_bytes} bytes for a buffer, not {largest_buffer}; {spare_room}")
        } else if local > local_bytes {
            format!("it allows {local_bytes} bytes for local memory, not {local}; {spare_room}")
        } else {
            return None;
        })
    }

    /// What the kernel needs and the device does not promise. Drivers often accept such a module anyway.
    pub fn unpromised(&self, kernel: &Pipeline) -> Vec<String> {
        let mut lacks = Vec::new();
        let version = format!("1.{}", kernel.needs.minor_version);
        if !self.languages.contains(&version) {
            lacks.push(format!("the module is SPIR-V {version}, and the device takes {}", self.languages));
        }
        let extensions = Vec::from_iter(self.extensions.split(' '));
        for (capability, extension) in CAPABILITIES {
            if kernel.needs.has_capability(capability) && !extensions.contains(&extension) {
                lacks.push(format!("the device lacks `{extension}`, which `{capability}` needs"));
            }
        }
        if kernel.needs.has_capability(Capability::GenericPointer)
            && !self.has_generic_pointers.unwrap_or(self.version >= (2, 0))
        {
            lacks.push("the device lacks the generic address space, which `GenericPointer` needs".into());
        }
        lacks
    }
}

/// The positions of the devices that can take all these kernels, in the order in which to try them. Those that promise
/// all that the kernels need come first.
pub(super) fn in_order_of_trial(devices: &[Abilities], kernels: &[Pipeline]) -> Vec<usize> {
    let mut fit = Vec::from_iter(0..devices.len());
    fit.retain(|&position| kernels.iter().all(|kernel| devices[position].obstacle(kernel).is_none()));
    fit.sort_by_key(|&position| {
        kernels.iter().any(|kernel| !devices[position].unpromised(kernel).is_empty())
    });
    fit
}

/// From `OpenCL MAJOR.MINOR ...`.
fn parse_version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::{DeviceNeeds, Serializable};

    fn device(version: &str) -> Abilities {
        Abilities {
            version: parse_version(version).unwrap(),
            languages: "SPIR-V_1.0 SPIR-V_1.2".into(),
            extensions: "cl_khr_il_program cl_khr_fp64".into(),
            is_available: true,
            address_bits: 64,
            most_items: 256,
            most_items_along: vec![256; 3],
            buffer_bytes: 1 << 20,
            local_bytes: 1 << 15,
            atomic_capabilities: None,
            has_generic_pointers: None,
        }
    }

    #[test]
    fn the_first_device_that_promises_all_is_tried_first() {
        let capabilities = vec![Serializable(Capability::Float64), Serializable(Capability::GenericPointer)];
        let needs =
            DeviceNeeds { minor_version: 2, address_bits: Some(64), capabilities, ..DeviceNeeds::default() };
        let kernel = Pipeline { needs, local: [1, 1, 128], ..Pipeline::default() };
        let able = device("OpenCL 2.1 vendor");
        let devices = [
            Abilities { extensions: "cl_khr_fp16".into(), ..able.clone() },
            Abilities { languages: "SPIR-V_1.0".into(), ..able.clone() },
            Abilities { has_generic_pointers: Some(false), ..device("OpenCL 3.0") },
            Abilities { languages: String::new(), ..able.clone() },
            Abilities { most_items_along: vec![256, 256, 64], ..able.clone() },
            Abilities { is_available: false, ..able.clone() },
            able.clone(),
            able,
        ];
        assert_eq!(in_order_of_trial(&devices, &[kernel]), [6, 7, 0, 1, 2]);
    }

    #[test]
    fn the_call_and_the_scope_are_those_that_the_device_has() {
        let versions = ["OpenCL 1.2 x", "OpenCL 2.0 x", "OpenCL 2.1 x", "OpenCL 3.0 x"];
        assert_eq!(
            versions.map(|version| device(version).takes_spirv_by_extension()),
            [true, true, false, false]
        );
        // The least that OpenCL 3.0 promises: relaxed order (1) and the scope of a workgroup (16).
        let has_scope = |atomic_capabilities| {
            Abilities { atomic_capabilities, ..device("OpenCL 3.0") }.has_device_scope()
        };
        assert_eq!([None, Some(1 | 16), Some(1 | 16 | 32)].map(has_scope), [true, false, true]);
    }
}
