//! All that a driver is given. It is sent to the driver's process, and says nothing of the file that it came from.

use serde::{Deserialize, Serialize};

use crate::program::{Api, Delivery, DeviceNeeds, Serializable};
use spirv_asm_core::grammar::ExecutionMode;

/// The buffers and pipelines of one run. The steps refer to them by their positions.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub api: Api,
    /// The user's choice: a number, or a part of a name.
    pub device: Option<String>,
    pub requirements: Vec<Requirement>,
    /// Whether a device will do that can compile the modules, but does not promise all that they ask for. One that does is preferred.
    pub accepts_caveats: bool,
    pub buffers: Vec<Buffer>,
    pub pipelines: Vec<Pipeline>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Buffer {
    /// The first contents, which may lack trailing zeros, so that an empty log or output costs nothing to pass.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub size: u64,
    /// Whether its address is going to be asked for.
    pub has_address: bool,
}

/// A module with its buffers.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    pub words: Vec<u32>,
    pub entry: Vec<u8>,
    pub needs: DeviceNeeds,
    /// The most workgroups that a dispatch of it has, in each dimension.
    pub most_groups: [u32; 3],
    pub local: [u32; 3],
    /// A kernel's `WorkDim`.
    pub dimensions: u32,
    pub subgroups: Subgroups,
    /// The buffers of one array follow each other.
    pub bindings: Vec<Binding>,
}

impl Pipeline {
    /// Whether one can stand for both, so that a driver compiles only once.
    pub fn differs_only_in_groups(&self, other: &Self) -> bool {
        (self.local, self.dimensions, self.subgroups) == (other.local, other.dimensions, other.subgroups)
            && (&self.entry, &self.bindings, &self.words) == (&other.entry, &other.bindings, &other.words)
    }

    /// The invocations of one workgroup.
    #[cfg_attr(not(feature = "drivers"), allow(dead_code))]
    pub fn workgroup_size(&self) -> u64 {
        self.local.map(u64::from).into_iter().fold(1, u64::saturating_mul)
    }
}

/// The part of a buffer that goes to a descriptor, the push constants or an argument.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub delivery: Delivery,
    pub buffer: usize,
    pub offset: u64,
    /// The further offset of a dynamic descriptor.
    pub dynamic_offset: Option<u32>,
    /// It lies within the buffer, except that push constants are padded with zeros to this size.
    pub size: u64,
}

/// What a test asks of a Vulkan device, beyond what its modules need.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Requirement {
    /// By its name in Vulkan's registry.
    Feature(String),
    /// Of the device or of the instance.
    Extension(String),
    /// The name and the bit of a `VkSubgroupFeatureFlagBits`.
    SubgroupOperation(String, u32),
    /// The name and the bit of a stage in which subgroup operations must work.
    SubgroupStage(String, u32),
    /// An execution mode for the floats of one width.
    FloatControl(Serializable<ExecutionMode>, u32),
}

/// How the invocations of a workgroup form subgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Subgroups {
    /// `None` leaves it to the device.
    pub size: Option<SubgroupSize>,
    /// Whether each subgroup must have all its invocations.
    pub are_full: bool,
    /// Whether the device may take another size than the one that it reports.
    pub may_vary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum SubgroupSize {
    Exactly(u32),
    Smallest,
    Largest,
}
