//! The structs of typed modules agree with shaders on random GLSL blocks.
//!
//! No expected value depends on a layout. Each scalar gets its own number, which Rust and the shader both reach by its path.

mod block;
mod types;

use std::fs;
use std::process::Command;

use crate::compiled::compile;
use crate::crates::{cargo, new_crate, printed};
use crate::device::Device;
use crate::support::{run, seeds};
use block::{Block, Storage};

/// The blocks in one crate, which bounds rustc's memory when there are many seeds.
const BLOCKS_PER_BUILD: usize = 90;

struct Case {
    seed: u64,
    block: Block,
    binary: Vec<u8>,
    /// The numbers that Rust writes and the shader reads.
    before: Vec<u64>,
    /// The numbers that the block holds after the run, and Rust reads.
    after: Vec<u64>,
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn shaders_read_what_to_bytes_writes_and_from_bytes_reads_what_they_write() {
    let cases = Vec::from_iter(seeds(54).map(|(seed, mut random)| {
        let block = Block::any(seed, &mut random);
        let binary = compile(&block.glsl(), ["vulkan1.1", "vulkan1.2", "vulkan1.3"][random.usize(..3)]);
        let before = block.numbers(&mut random);
        let after =
            if block.storage == Storage::Buffer { block.numbers(&mut random) } else { before.clone() };
        Case { seed, block, binary, before, after }
    }));
    cases.chunks(BLOCKS_PER_BUILD).for_each(build_and_run);
}

fn build_and_run(cases: &[Case]) {
    let modules = String::from_iter(cases.iter().map(|case| case.block.rust(case.seed)));
    let calls = String::from_iter(cases.iter().map(|case| format!("case{}();", case.seed)));
    let main = format!("{}{modules}fn main() {{ {calls} }}", include_str!("host.rs"));
    let manifest = "[dependencies]\nspirv-asm = { path = ROOT }";
    let folder = new_crate("blocks", manifest, &[("src/main.rs", &main)]);
    let file = |case: &Case, extension| folder.join(format!("{}.{extension}", case.seed));
    for case in cases {
        fs::write(file(case, "spv"), &case.binary).unwrap();
        fs::write(file(case, "before"), as_bytes(&case.before)).unwrap();
        fs::write(file(case, "after"), as_bytes(&case.after)).unwrap();
    }
    printed(cargo(&folder, &["build"]));
    let program = folder.with_file_name("target").join("debug/blocks");
    let host = |step| printed(run(Command::new(&program).current_dir(&folder).arg(step), b""));
    for device in [Device::BuiltIn, Device::Driver] {
        host("encode");
        for case in cases {
            let bytes = file(case, "bytes");
            fs::write(&bytes, run_shader(device, case, fs::read(&bytes).unwrap())).unwrap();
        }
        host("decode");
    }
}

/// Checks what the shader has read from the block's bytes, and returns those that it leaves.
fn run_shader(device: Device, case: &Case, bytes: Vec<u8>) -> Vec<u8> {
    let context = format!("seed {}, on {device:?}:\n{}", case.seed, case.block.glsl());
    let runner = device
        .runner()
        .set("N", case.block.lengths.specialized)
        .set_bytes("data", bytes.clone())
        .set("Seen", format!("zeros:{}", case.before.len()))
        .set_bytes("Given", as_bytes(&case.after));
    let outcome =
        runner.run_file("block.spv", &case.binary).unwrap_or_else(|error| panic!("{context}{error}"));
    assert_eq!(outcome.value("Seen").unwrap(), serde_json::json!(case.before), "{context}");
    assert_eq!(outcome.warnings(), [""; 0], "{context}");
    if case.block.storage == Storage::Buffer { outcome.bytes("data").unwrap() } else { bytes }
}

fn as_bytes(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}
