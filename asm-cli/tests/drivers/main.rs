//! `spvasm run` and its drivers: what it asks of them, what it guards itself, and what it says when they are missing.

#[path = "../../../asm-run/tests/common/device.rs"]
mod device;
mod dimensions;
mod guards;
#[cfg(target_os = "linux")]
mod missing;
mod programs;
#[path = "../../../tests/support/mod.rs"]
mod support;
mod validation;

use std::path::{Path, PathBuf};
use std::process::Command;

use device::Device;

/// What the command has printed.
struct Ran {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

/// `spvasm run`, with time to compile beside other tests.
fn spvasm_run(device: Device) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spvasm"));
    command.args(["run", "--timeout", "300", "--device", device.name()]);
    command
}

fn finish(command: &mut Command) -> Ran {
    let output = support::run(command, b"");
    Ran {
        succeeded: output.status.success(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// One of the modules that `spirv-asm-run` keeps for its tests.
fn module(name: &str) -> PathBuf {
    support::root().join("asm-run/tests/modules").join(name)
}

/// Compiles GLSL into `directory`, and returns the binary's path.
fn compile(source: &Path, target: &str, directory: &Path) -> PathBuf {
    let binary = directory.join("shader.spv");
    let ran = finish(Command::new("glslang").args(["--target-env", target, "-o"]).arg(&binary).arg(source));
    assert!(ran.succeeded, "{}", ran.stdout);
    binary
}
