//! What looking inside costs on a driver, beside a run without added code: `cargo bench -p spirv-asm-cli --bench running`.
//! It needs a Vulkan and an OpenCL driver. The caches of lavapipe and PoCL are off, so each run compiles.

#[path = "support/process.rs"]
#[allow(dead_code, reason = "the driver's memory is not ours to measure")]
mod process;

use std::fs;

use process::{median, time};

const RUNS: usize = 7;
const HALVINGS: &str = include_str!("../../examples/halvings.spvasm");

/// The example with its loop so many times over, each of which reads the buffer at an index that must be checked.
fn with_loops(count: usize) -> String {
    let one = |k| {
        format!(
            "%test{k} = OpLabel  %more = OpUGreaterThan _ %n {k}  OpBranchConditional %more %body{k} %done{k}
            %body{k} = OpLabel  %n = OpShiftRightLogical _ %n 1  OpBranch %test{k}
            %done{k} = OpLabel  %at = OpBitwiseAnd _ %n 3  %cell{k} = OpAccessChain _ %data 0 %at
            %part = OpLoad _ %cell{k}  %n = OpIAdd _ %n %part\n"
        )
    };
    HALVINGS.replace("%test = OpLabel", &format!("{}%test = OpLabel", String::from_iter((1..count).map(one))))
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = include_str!("../../examples/kernel.spvasm");
    for (name, text) in [("shader", HALVINGS), ("50-loops", &with_loops(50)), ("kernel", kernel)] {
        fs::write(folder.path().join(name), text).unwrap();
        let seconds = |flags: &str| {
            let run = format!("spvasm run {name} --device driver --no-expect --timeout 100{flags}");
            let (seconds, succeeded) =
                time(folder.path(), &format!("env MESA_SHADER_CACHE_DISABLE=true POCL_KERNEL_CACHE=0 {run}"));
            assert!(succeeded, "`{run}` failed");
            seconds
        };
        // Taking turns spreads the machine's moods over all three.
        let times = Vec::from_iter((0..RUNS).map(|_| [" --unchecked", "", " --trace"].map(seconds)));
        let [plain, checked, traced] = [0, 1, 2].map(|mode| median(times.iter().map(|it| it[mode])));
        println!(
            "{name:8}  {plain:.3} s unchecked, {:.2} times that checked, {:.2} times traced",
            checked / plain,
            traced / plain
        );
    }
}
