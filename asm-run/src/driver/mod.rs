//! Opens a device for a job, in this process or in a child.

mod child;
mod isolated;
mod job;
mod opencl;
mod vulkan;

pub use child::{DRIVER_PROCESS_FLAG, serve_parent};
pub use isolated::Isolation;
pub(crate) use job::{Binding, Buffer, Job, Pipeline, Requirement, SubgroupSize, Subgroups};

use std::cell::OnceCell;
use std::ops::Range;

use crate::error::{Failure, failure};
use crate::program::Api;

/// The note on a run that a device has given up.
const LOST_DEVICE: &str = "a loop may be endless, or the run may take longer than the GPU's watchdog allows, which is often a few seconds; a bad memory access can also cause this";

/// A device that holds the buffers and pipelines of a [`Job`]. Each call has ended, and its effects are visible, when it returns.
pub(crate) trait Device {
    /// A line for each thing that the job asks for and the device does not promise. See [`Job::accepts_caveats`].
    fn caveats(&self) -> Vec<String> {
        Vec::new()
    }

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

/// The drivers in this process. Starting Vulkan takes longer than most runs, so the instance is kept for the next job.
#[derive(Default)]
pub(crate) struct Drivers {
    vulkan: OnceCell<vulkan::Instance>,
}

impl Drivers {
    /// Takes the first device that can run the job.
    pub fn open(&self, job: Job) -> Result<Box<dyn Device + '_>, Failure> {
        Ok(match job.api {
            Api::Vulkan => Box::new(self.vulkan()?.open(job)?),
            Api::OpenCl => Box::new(opencl::open(job)?),
        })
    }

    /// A line for each device, in the order of their numbers.
    fn list(&self, api: Api) -> Result<Vec<String>, Failure> {
        match api {
            Api::Vulkan => self.vulkan()?.list(),
            Api::OpenCl => opencl::list(),
        }
    }

    fn vulkan(&self) -> Result<&vulkan::Instance, Failure> {
        if let Some(instance) = self.vulkan.get() {
            return Ok(instance);
        }
        let instance = vulkan::Instance::new()?;
        Ok(self.vulkan.get_or_init(|| instance))
    }
}

/// The bytes without the whole pages of zeros in which they end.
pub(crate) fn without_trailing_zeros(contents: &[u8]) -> &[u8] {
    const PAGE: usize = 4096;
    let blank_pages = contents.rchunks(PAGE).take_while(|page| **page == [0; PAGE][..page.len()]).count();
    &contents[..contents.len().saturating_sub(blank_pages * PAGE)]
}

/// The devices that `wanted` allows, by number or by a part of the name. There is at least one.
fn candidates<D>(all: Vec<D>, describe: fn(&D) -> String, wanted: Option<&str>) -> Result<Vec<D>, Failure> {
    let Some(wanted) = wanted else { return Ok(all) };
    let lines = Vec::from_iter(all.iter().map(describe));
    let fits = |number: usize| match wanted.parse::<usize>() {
        Ok(wanted) if wanted < lines.len().max(10) => wanted == number,
        _ => lines[number].to_lowercase().contains(&wanted.to_lowercase()),
    };
    let fitting =
        Vec::from_iter((0..).zip(all).filter_map(|(number, device)| fits(number).then_some(device)));
    if fitting.is_empty() {
        let listed = lines.iter().enumerate().map(|(number, line)| format!("{number}: {line}"));
        return Err(failure!("no device is `{wanted}`; those for this module are:").notes(listed));
    }
    Ok(fitting)
}
