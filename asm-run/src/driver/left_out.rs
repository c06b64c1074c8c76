//! Takes the place of `in_process` without the feature `drivers`.

use super::{Device, Job};
use crate::error::{Failure, FailureKind, failure};
use crate::program::Api;

/// Has no driver.
#[derive(Default)]
pub(crate) struct Drivers {}

impl Drivers {
    pub fn open(&self, job: Job) -> Result<Box<dyn Device + '_>, Failure> {
        Err(feature_is_off(job.api))
    }

    pub(super) fn list(&self, api: Api) -> Result<Vec<String>, Failure> {
        Err(feature_is_off(api))
    }
}

pub(super) fn flush_driver_output() {}

fn feature_is_off(api: Api) -> Failure {
    let api = match api {
        Api::Vulkan => "Vulkan",
        Api::OpenCl => "OpenCL",
    };
    failure!("no {api} driver can be loaded, since `spirv-asm-run` was built without its feature `drivers`")
        .note("turn the feature on, or let `spvasm` load the driver, with `Runner::isolate`")
        .of_kind(FailureKind::NoDriver)
}

#[test]
fn the_missing_feature_counts_as_no_driver() {
    assert_eq!(Drivers::default().list(Api::OpenCl).unwrap_err().kind, FailureKind::NoDriver);
}
