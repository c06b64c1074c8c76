//! Opens a device for a job, in this process or in a child.

mod child;
#[cfg_attr(not(feature = "drivers"), path = "left_out.rs")]
mod in_process;
mod isolated;
mod job;
#[cfg(feature = "drivers")]
mod opencl;
#[cfg(feature = "drivers")]
mod vulkan;

pub use child::{DRIVER_PROCESS_FLAG, serve_parent};
pub(crate) use in_process::Drivers;
pub use isolated::Isolation;
pub(crate) use job::{Binding, Buffer, Job, Pipeline, Requirement, SubgroupSize, Subgroups};

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::Failure;

/// What an open device says of itself. None of it changes during a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Description {
    /// Its line in `--list-devices`, without the number and the subgroup sizes.
    pub name: String,
    /// The first size that a pipeline of the job has chosen, or else the device's default. Only a Vulkan driver tells it.
    pub subgroup_size: Option<u32>,
    /// A line for each thing that the job asks for and the device does not promise. See [`Job::accepts_caveats`].
    pub caveats: Vec<String>,
}

impl Description {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// A device that holds the buffers and pipelines of a [`Job`]. Each call has ended, and its effects are visible, when it returns.
pub(crate) trait Device {
    fn description(&self) -> Description;

    /// The buffer must have [`Buffer::has_address`].
    fn address(&mut self, buffer: usize) -> Result<u64, Failure>;

    /// The bytes must lie within the buffer.
    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure>;

    /// The range must lie within the buffer. The result may lack trailing zeros.
    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure>;

    fn dispatch(&mut self, pipeline: usize, groups: [u32; 3]) -> Result<(), Failure>;

    /// Ends a run that has not failed.
    fn close(self: Box<Self>) -> Result<DriverOutput, Failure> {
        Ok(DriverOutput::default())
    }
}

/// The lines that a driver has printed in a process of its own.
#[derive(Default)]
pub(crate) struct DriverOutput {
    pub output: Vec<String>,
    pub errors: Vec<String>,
}

/// The bytes without the whole pages of zeros in which they end.
pub(crate) fn without_trailing_zeros(contents: &[u8]) -> &[u8] {
    const PAGE: usize = 4096;
    let blank_pages = contents.rchunks(PAGE).take_while(|page| **page == [0; PAGE][..page.len()]).count();
    &contents[..contents.len().saturating_sub(blank_pages * PAGE)]
}
