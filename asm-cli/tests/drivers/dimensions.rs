//! The number of dimensions with which a kernel is run.

use crate::device::{Device, on_each_device};
use crate::{finish, module, spvasm_run};

on_each_device!(a_kernel_has_as_many_dimensions_as_sizes_are_written, driver: "needs an OpenCL driver");
fn a_kernel_has_as_many_dimensions_as_sizes_are_written(device: Device) {
    for (flags, dimensions) in [
        ("", 1),
        ("--groups 2", 1),
        ("--groups 2,1", 2),
        ("--groups 2,1,1", 3),
        ("--groups 2 --local 1,1", 2),
    ] {
        let expected = format!("out=[{dimensions}]");
        let mut command = spvasm_run(device);
        command.arg(module("work-dimensions.spvasm")).args(["--set", "out=[0]", "--expect", &expected]);
        let ran = finish(command.args(flags.split_whitespace()));
        assert!(ran.succeeded, "{flags}\n{}", ran.stderr);
    }
}
