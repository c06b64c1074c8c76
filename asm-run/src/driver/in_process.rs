//! The drivers that this process loads, and what their bindings share.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::ptr;

use super::{Device, Job, opencl, vulkan};
use crate::error::{Failure, failure};
use crate::program::Api;

/// The note on a run that a device has given up.
pub(super) const LOST_DEVICE: &str = "a loop may be endless, or the run may take longer than the GPU's watchdog allows, which is often a few seconds; a bad memory access can also cause this";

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
    pub(super) fn list(&self, api: Api) -> Result<Vec<String>, Failure> {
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

/// The devices that `wanted` allows, by number or by a part of the name. There is at least one.
pub(super) fn candidates<D>(
    all: Vec<D>,
    describe: fn(&D) -> String,
    wanted: Option<&str>,
) -> Result<Vec<D>, Failure> {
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

/// What a driver prints through C's buffered streams would otherwise arrive only as the process exits.
#[allow(unsafe_code, reason = "it calls the C library that the driver prints through")]
pub(super) fn flush_driver_output() {
    unsafe extern "C" {
        fn fflush(stream: *mut c_void) -> c_int;
    }
    // SAFETY: a null stream stands for all that are open.
    unsafe { fflush(ptr::null_mut()) };
}
