//! Runs a compute shader.

#![allow(unsafe_code, reason = "it calls the driver")]

mod adapter;
mod dispatch;
mod requirements;

use std::sync::LazyLock;

use ash::{Entry, vk};

use super::{Buffer, Job, candidates};
use crate::error::Failure;
use adapter::Adapter;
use requirements::Enabled;

/// The latest version that the table of requirements knows.
const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 0);

/// The loader is never unloaded, since a driver's threads may outlive its instance.
// SAFETY: the library is the system's Vulkan loader.
static LOADER: LazyLock<Option<Entry>> = LazyLock::new(|| unsafe { Entry::load() }.ok());

pub(super) fn list() -> Result<Vec<String>, Failure> {
    Ok(Instance::new()?.adapters()?.iter().map(Adapter::describe).collect())
}

pub(super) fn run(mut job: Job) -> Result<Vec<Buffer>, Failure> {
    let instance = Instance::new()?;
    let mut lacking = Vec::new();
    for adapter in candidates(instance.adapters()?, Adapter::describe, job.device.as_deref())? {
        let (enabled, mut lacks) = Enabled::for_needs(&adapter, &job.needs);
        lacks.extend(adapter.limits_passed_by(&job));
        if lacks.is_empty() {
            dispatch::run(&adapter, &enabled, &mut job)?;
            return Ok(job.buffers);
        }
        lacking.extend(lacks.iter().map(|lack| format!("{} {lack}", adapter.name())));
    }
    Err(Failure::new("no Vulkan device can run this shader").notes(lacking))
}

struct Instance(ash::Instance);

impl Instance {
    fn new() -> Result<Self, Failure> {
        let loader = LOADER.as_ref().ok_or_else(|| no_driver("no Vulkan loader is installed"))?;
        // SAFETY: the call takes no handle.
        let offered = unsafe { loader.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        // MoltenVK is listed only on request.
        let portability = ash::khr::portability_enumeration::NAME;
        let (application, names) =
            (vk::ApplicationInfo::default().api_version(API_VERSION), [portability.as_ptr()]);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if offered.iter().any(|it| it.extension_name_as_c_str() == Ok(portability)) {
            info = info
                .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR)
                .enabled_extension_names(&names);
        }
        // SAFETY: all that `info` points to outlives the call.
        match unsafe { loader.create_instance(&info, None) } {
            Ok(instance) => Ok(Self(instance)),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(no_driver("no Vulkan driver is installed")),
            Err(error) => Err(failed("start")(error)),
        }
    }

    /// The fastest kinds come first. There is at least one.
    fn adapters(&self) -> Result<Vec<Adapter<'_>>, Failure> {
        // SAFETY: the instance is alive.
        let handles = unsafe { self.0.enumerate_physical_devices() }.unwrap_or_default();
        let mut adapters = Vec::from_iter(handles.into_iter().filter_map(|it| Adapter::new(&self.0, it)));
        adapters.sort_by_key(Adapter::rank);
        if adapters.is_empty() {
            Err(no_driver("no Vulkan driver has a device that computes"))
        } else {
            Ok(adapters)
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device is destroyed within the call that lends its adapter, which borrows the instance.
        unsafe { self.0.destroy_instance(None) }
    }
}

fn no_driver(message: &str) -> Failure {
    Failure::new(message)
        .note("install the loader (Debian's `libvulkan1`), and the Vulkan driver of your GPU")
        .note("lavapipe runs on any processor: it is in Debian's `mesa-vulkan-drivers` and conda-forge's `mesa-lavapipe`")
}

fn failed(action: &str) -> impl Fn(vk::Result) -> Failure {
    move |error| Failure::new(format!("the Vulkan driver could not {action}: {error:?}"))
}
