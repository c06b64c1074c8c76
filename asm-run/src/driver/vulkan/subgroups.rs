//! Gives a pipeline the subgroups that it asks for, where the device can.

use std::fmt;

use ash::vk::{self, PipelineShaderStageCreateFlags as StageFlags};

use super::adapter::Adapter;
use super::requirements::Enabled;
use crate::driver::{Pipeline, SubgroupSize};
use spirv_asm_core::grammar::Capability;

/// The sizes that a compute shader's subgroups can be given: the powers of two from `smallest` to `largest`.
#[derive(Clone, Copy)]
pub(super) struct SubgroupSizes {
    smallest: u32,
    largest: u32,
    /// The size that a shader gets without asking.
    usual: u32,
    /// The most subgroups in a workgroup, if a shader may ask for a size.
    most_if_chosen: Option<u32>,
    /// The largest size that the device may pick if it is free to.
    largest_if_varying: u32,
}

/// What a pipeline's stage is made with.
#[derive(Clone, Copy, Default)]
pub(super) struct StageOptions {
    pub flags: StageFlags,
    pub required_size: Option<u32>,
    /// The size that its subgroups are going to have, or at most have.
    pub subgroup_size: u32,
}

impl Adapter<'_> {
    /// The device must have Vulkan 1.1.
    pub fn subgroup_sizes(&self) -> SubgroupSizes {
        let usual = self.subgroup_properties().subgroup_size;
        let mut sizes = SubgroupSizes {
            smallest: usual,
            largest: usual,
            usual,
            most_if_chosen: None,
            largest_if_varying: usual,
        };
        if Enabled::default().take_feature(self, "subgroupSizeControl") {
            let control = self.more_properties::<vk::PhysicalDeviceSubgroupSizeControlProperties<'_>>();
            sizes.largest_if_varying = control.max_subgroup_size;
            if control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE) {
                sizes.smallest = control.min_subgroup_size;
                sizes.largest = control.max_subgroup_size;
                sizes.most_if_chosen = Some(control.max_compute_workgroup_subgroups);
            }
        }
        sizes
    }
}

impl fmt::Display for SubgroupSizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.smallest == self.largest {
            true => write!(f, "{}", self.usual),
            false => write!(f, "{} to {}, usually {}", self.smallest, self.largest, self.usual),
        }
    }
}

/// Turns on what the pipeline's subgroups need. The error completes a sentence that starts with the device's name.
pub(super) fn choose(
    adapter: &Adapter<'_>,
    enabled: &mut Enabled,
    pipeline: &Pipeline,
) -> Result<StageOptions, String> {
    let mut stage = adapter.subgroup_sizes().stage_for(pipeline)?;
    let controls_size =
        stage.required_size.is_some() || stage.flags.contains(StageFlags::ALLOW_VARYING_SUBGROUP_SIZE);
    if controls_size && !enabled.take_feature(adapter, "subgroupSizeControl") {
        return Err("lacks `subgroupSizeControl`".into());
    }
    let size = stage.subgroup_size;
    let width = pipeline.local[0];
    let can_be_full = width.checked_rem(size) == Some(0);
    // SPIR-V 1.6 has full subgroups without asking. Asking where the device can promise them gives a shader the same
    // subgroups in every version. Cooperative matrices need them.
    let needs = &pipeline.needs;
    let uses_subgroups = needs.has_capability(Capability::GroupNonUniform) || !needs.matrices.is_empty();
    let wants_full = pipeline.subgroups.are_full || uses_subgroups && needs.minor_version < 6;
    if wants_full && can_be_full && enabled.take_feature(adapter, "computeFullSubgroups") {
        stage.flags |= StageFlags::REQUIRE_FULL_SUBGROUPS;
    } else if pipeline.subgroups.are_full && can_be_full {
        return Err("lacks `computeFullSubgroups`".into());
    } else if pipeline.subgroups.are_full {
        enabled.caveats.insert(format!(
            "cannot fill subgroups of {size} from a workgroup of {width} invocations along x"
        ));
    }
    Ok(stage)
}

impl SubgroupSizes {
    fn stage_for(self, pipeline: &Pipeline) -> Result<StageOptions, String> {
        let mut stage = StageOptions { subgroup_size: self.usual, ..StageOptions::default() };
        let size = match pipeline.subgroups.size {
            Some(SubgroupSize::Exactly(size)) => size,
            Some(SubgroupSize::Smallest) => self.smallest,
            Some(SubgroupSize::Largest) => self.largest,
            None if pipeline.subgroups.may_vary => {
                let flags = StageFlags::ALLOW_VARYING_SUBGROUP_SIZE;
                return Ok(StageOptions { flags, subgroup_size: self.largest_if_varying, ..stage });
            }
            None => return Ok(stage),
        };
        if !size.is_power_of_two() || !(self.smallest..=self.largest).contains(&size) {
            return Err(format!("has subgroups of {self}, and cannot have subgroups of {size}"));
        }
        stage.subgroup_size = size;
        if let Some(most) = self.most_if_chosen {
            let count = pipeline.workgroup_size().div_ceil(size.into());
            if count > most.into() {
                return Err(format!("allows {most} subgroups of a chosen size in a workgroup, not {count}"));
            }
            stage.required_size = Some(size);
        }
        Ok(stage)
    }
}

/// Lavapipe has one size, so only this shows what a device with several is asked for.
#[test]
fn a_size_is_required_only_where_the_device_has_it() {
    use crate::driver::Subgroups;
    let several = SubgroupSizes {
        smallest: 8,
        largest: 32,
        usual: 16,
        most_if_chosen: Some(8),
        largest_if_varying: 32,
    };
    let required = |sizes: SubgroupSizes, size| {
        let subgroups = Subgroups { size: Some(size), ..Subgroups::default() };
        let pipeline = Pipeline { local: [128, 1, 1], subgroups, ..Pipeline::default() };
        sizes.stage_for(&pipeline).map(|stage| stage.required_size)
    };
    assert_eq!(required(several, SubgroupSize::Largest), Ok(Some(32)));
    assert_eq!(required(several, SubgroupSize::Exactly(16)), Ok(Some(16)));
    assert!(required(several, SubgroupSize::Smallest).unwrap_err().contains("allows 8 subgroups"));
    assert!(required(several, SubgroupSize::Exactly(64)).unwrap_err().contains("8 to 32, usually 16"));
    let fixed = SubgroupSizes { smallest: 16, largest: 16, most_if_chosen: None, ..several };
    assert_eq!(required(fixed, SubgroupSize::Exactly(16)), Ok(None));
    assert!(required(fixed, SubgroupSize::Exactly(32)).is_err());
}
