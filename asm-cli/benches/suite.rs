//! A suite on a driver in one call, beside one call for each of its files: `cargo bench -p spirv-asm-cli --bench suite`.
//! It needs a Vulkan driver, glslang, and `SPIRV_ASM_AMBER_SUITE`, a folder of Khronos's scripts with their `index.tsv`.

#[path = "support/process.rs"]
#[allow(dead_code, reason = "the driver's memory is not ours to measure")]
mod process;

use std::path::PathBuf;
use std::{env, fs};

use process::{median, time};

const RUNS: usize = 3;

fn main() {
    let suite = PathBuf::from(env::var_os("SPIRV_ASM_AMBER_SUITE").expect("SPIRV_ASM_AMBER_SUITE is set"));
    let index = fs::read_to_string(suite.join("index.tsv")).unwrap();
    let scripts = Vec::from_iter(index.lines().filter_map(|line| line.strip_suffix("\tbuffers\tpasses")));
    let all = scripts.join(" ");
    for (cache, is_off) in [("on", false), ("off", true)] {
        let seconds = |files: &str| {
            let command = format!(
                "env MESA_SHADER_CACHE_DISABLE={is_off} spvasm run --device driver --unchecked --no-skip {files}"
            );
            let (seconds, succeeded) = time(&suite, &command);
            assert!(succeeded, "`{command}` failed");
            seconds
        };
        let times =
            Vec::from_iter((0..RUNS).map(|_| [seconds(&all), scripts.iter().copied().map(seconds).sum()]));
        let [together, apart] = [0, 1].map(|mode| median(times.iter().map(|pair| pair[mode])));
        let count = scripts.len();
        println!(
            "{count} scripts, cache {cache:3}  {together:.2} s in one call, {apart:.2} s in one call each: {:.2} of the time",
            together / apart
        );
    }
}
