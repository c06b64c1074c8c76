//! Runs a compute shader.

#![allow(unsafe_code, reason = "it calls the driver")]

mod adapter;
mod device;
mod loader;
mod matrices;
mod pipeline;
mod requirements;
mod subgroups;

use ash::{Entry, vk};

use super::Job;
use super::in_process::{LOST_DEVICE, candidates};
use crate::error::{Failure, FailureKind, failure};
use adapter::Adapter;
use device::VulkanDevice;
use loader::{loader, no_driver};
use requirements::Enabled;

/// The latest version that the table of requirements knows.
const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 0);

pub(super) struct Instance {
    loader: &'static Entry,
    calls: ash::Instance,
    /// The names of the instance extensions that the loader offers.
    extensions: Vec<String>,
}

impl Instance {
    pub fn list(&self) -> Result<Vec<String>, Failure> {
        Ok(self.adapters()?.iter().map(Adapter::describe).collect())
    }

    pub fn open(&self, job: Job) -> Result<VulkanDevice<'_>, Failure> {
        let mut able = Vec::new();
        let mut lacking = Vec::new();
        for adapter in candidates(self.adapters()?, Adapter::describe, job.device.as_deref())? {
            match Enabled::for_job(&adapter, &self.extensions, &job) {
                Ok(enabled) if enabled.caveats.is_empty() => {
                    return VulkanDevice::open(adapter, enabled, job);
                }
                Ok(enabled) => able.push((adapter, enabled)),
                Err(lacks) => lacking.extend(lacks.iter().map(|lack| format!("{} {lack}", adapter.name()))),
            }
        }
        if let Some((adapter, enabled)) = able.into_iter().next() {
            return VulkanDevice::open(adapter, enabled, job);
        }
        let failure = Failure::new("no Vulkan device can run this shader").notes(lacking);
        Err(failure.of_kind(FailureKind::Unsupported))
    }

    pub fn new() -> Result<Self, Failure> {
        let loader = loader()?;
        // SAFETY: the call takes no handle.
        let offered = unsafe { loader.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        // MoltenVK is listed only on request.
        let portability = ash::khr::portability_enumeration::NAME;
        let application = vk::ApplicationInfo::default().api_version(API_VERSION);
        let names = [portability.as_ptr()];
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(portability)) {
            info.flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
            info = info.enabled_extension_names(&names);
        }
        // SAFETY: all that `info` points to outlives the call.
        match unsafe { loader.create_instance(&info, None) } {
            Ok(calls) => Ok(Self { loader, calls, extensions: extension_names(&offered) }),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                Err(no_driver(loader, "the Vulkan loader is installed, but it found no driver that loads"))
            }
            Err(error) => Err(failed("start")(error)),
        }
    }

    /// The fastest kinds come first. There is at least one.
    fn adapters(&self) -> Result<Vec<Adapter<'_>>, Failure> {
        // SAFETY: the instance is alive.
        let handles = unsafe { self.calls.enumerate_physical_devices() }.unwrap_or_default();
        let adapter = |handle| Adapter::new(self.loader, &self.calls, handle);
        let mut adapters = Vec::from_iter(handles.into_iter().filter_map(adapter));
        adapters.sort_by_key(Adapter::rank);
        if adapters.is_empty() {
            return Err(no_driver(self.loader, "no Vulkan driver has a device that computes"));
        }
        Ok(adapters)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each device borrows the instance, so none is left.
        unsafe { self.calls.destroy_instance(None) }
    }
}

fn extension_names(extensions: &[vk::ExtensionProperties]) -> Vec<String> {
    let names = extensions.iter().filter_map(|extension| extension.extension_name_as_c_str().ok());
    names.map(|name| name.to_string_lossy().into()).collect()
}

fn failed(action: &str) -> impl Fn(vk::Result) -> Failure {
    move |error| {
        let hint = (error == vk::Result::ERROR_DEVICE_LOST).then(|| LOST_DEVICE.into());
        failure!("the Vulkan driver could not {action}: {error:?}").notes(hint)
    }
}

#[test]
fn only_a_lost_device_gets_the_hint_at_endless_loops_and_watchdogs() {
    let notes = |error| failed("run the shader")(error).notes.concat();
    let hint = notes(vk::Result::ERROR_DEVICE_LOST);
    assert!(hint.contains("endless") && hint.contains("watchdog"), "{hint}");
    assert_eq!(notes(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY), "");
}
