//! Random shaders, whose results are fully defined, give the same bytes on the executor as on a driver, and have no finding.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::tempdir;

use crate::device::Device;
use crate::support::{root, seeds, words_of};
use crate::{compile, finish, spvasm_run};

/// The bindings that the generator's shaders write.
const WRITABLE: [&str; 2] = ["0.1", "0.2"];

/// `SPIRV_ASM_PROGRAMS` prints a GLSL compute shader for a seed. Its path is absolute, or starts at the workspace's root.
fn generate(seed: u64, directory: &Path) -> PathBuf {
    let generator =
        env::var_os("SPIRV_ASM_PROGRAMS").expect("SPIRV_ASM_PROGRAMS names a generator of shaders");
    let ran = finish(Command::new(root().join(generator)).arg(seed.to_string()));
    assert!(ran.succeeded, "seed {seed}: {}", ran.stderr);
    let source = directory.join("shader.comp");
    fs::write(&source, ran.stdout).unwrap();
    source
}

#[test]
#[ignore = "needs a Vulkan driver with subgroups of 8, glslang, and a generator of shaders"]
fn random_shaders_give_the_bytes_of_a_driver() {
    for (seed, mut random) in seeds(40) {
        let directory = tempdir().unwrap();
        let binary = compile(&generate(seed, directory.path()), "vulkan1.2", directory.path());
        let inputs = format!(
            "--groups 2 --set 0.0=random:{}:{seed} --set push={} --set spec0={} --set spec1={}",
            random.u32(1..=64),
            random.u32(..),
            random.u32(..8),
            random.bool()
        );
        let run_on = |device: Device, flags: &[&str]| {
            let saved = tempdir().unwrap();
            let mut command = spvasm_run(device);
            command.current_dir(saved.path()).arg(&binary).args(inputs.split(' ')).args(flags);
            for binding in WRITABLE {
                command.arg("--save").arg(format!("{binding}={binding}.bin"));
            }
            let ran = finish(&mut command);
            assert!(ran.succeeded, "seed {seed}, with {inputs} on {device:?}: {}", ran.stderr);
            assert!(!ran.stderr.contains("warning["), "seed {seed}, with {inputs}: {}", ran.stderr);
            WRITABLE.map(|binding| words_of(&fs::read(saved.path().join(format!("{binding}.bin"))).unwrap()))
        };
        let built_in = run_on(Device::BuiltIn, &["--subgroup-size", "8"]);
        assert_eq!(built_in, run_on(Device::Driver, &[]), "seed {seed}, with {inputs}");
    }
}
