//! Whole-process time and memory beside SPIRV-Tools, which must be on `PATH`:
//! `cargo bench -p spirv-asm-cli --bench versus [-- FILE]`. Without a file it generates 50 MB.
//! A binary, which must be libclc's, is checked beside `spirv-val`, promoted beside `spirv-opt`, linked beside `spirv-link`,
//! and compared with a renumbered copy that has one other instruction.

#[path = "../../benches/support/generate.rs"]
mod generate;
#[path = "support/process.rs"]
mod process;

use std::path::Path;
use std::{env, fs};

use process::{median, memory, time};

/// How often to run, our command and the peer's.
type Pair = (usize, &'static str, &'static str);

const FOR_A_TEXT: &[Pair] = &[
    (21, "spvasm as large.spvasm -o result", "spirv-as large.spvasm -o result"),
    (
        5,
        "spvasm as --preserve-numeric-ids large.spvasm -o result",
        "spirv-as --preserve-numeric-ids large.spvasm -o result",
    ),
    (21, "spvasm dis --raw-id large.spv -o result", "spirv-dis --raw-id large.spv -o result"),
    (201, "spvasm as small.spvasm -o result", "spirv-as small.spvasm -o result"),
    (21, "spvasm dis --raw-id large.spv -o result", "spvasm dis large.spv -o result"),
];

const FOR_A_BINARY: &[Pair] = &[
    (41, "spvasm check valid.spv", "spirv-val valid.spv"),
    (41, "spvasm check valid.spvasm", "spirv-val valid.spv"),
    (21, "spvasm legalize --promote valid.spv -o result", "spirv-opt --ssa-rewrite valid.spv -o result"),
    (
        11,
        "spvasm link --allow-partial-linkage valid.spv -o result",
        "spirv-link --allow-partial-linkage valid.spv -o result",
    ),
    (
        11,
        "spvasm link --allow-partial-linkage erfc.spv valid.spv -o result",
        "spirv-link --allow-partial-linkage erfc.spv valid.spv -o result",
    ),
    (41, "spvasm diff valid.spv changed.spv", "spvasm dis valid.spv"),
];

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let path = env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let large =
        path.as_ref().map_or_else(|| generate::module(50_000_000).into(), |path| fs::read(path).unwrap());
    let pairs = if path.is_some_and(|path| path.ends_with(".spv")) {
        fs::write(folder.join("valid.spv"), large).unwrap();
        seconds(folder, "spirv-dis valid.spv -o valid.spvasm");
        let mut text = fs::read_to_string(folder.join("valid.spvasm")).unwrap();
        let middle = text.len() / 2 + text[text.len() / 2..].find("OpFAdd").unwrap();
        text.replace_range(middle..middle + "OpFAdd".len(), "OpFSub");
        fs::write(folder.join("changed.spvasm"), text).unwrap();
        seconds(folder, "spvasm as changed.spvasm -o changed.spv");
        fs::write(folder.join("erfc.spvasm"), include_str!("../../examples/erfc.spvasm")).unwrap();
        seconds(folder, "spvasm as erfc.spvasm -o erfc.spv");
        FOR_A_BINARY
    } else {
        fs::write(folder.join("large.spvasm"), large).unwrap();
        fs::write(folder.join("small.spvasm"), generate::module(1500)).unwrap();
        seconds(folder, "spirv-as large.spvasm -o large.spv");
        FOR_A_TEXT
    };
    for &(runs, ours, peer) in pairs {
        // Taking turns spreads the machine's moods over both.
        let times: Vec<_> = (0..runs).map(|_| (seconds(folder, ours), seconds(folder, peer))).collect();
        let (our_time, peer_time) =
            (median(times.iter().map(|it| it.0)), median(times.iter().map(|it| it.1)));
        println!(
            "{:5.1} times  {our_time:.4} s `{ours}`  against  {peer_time:.4} s `{peer}`",
            peer_time / our_time
        );
        println!("{:13}{:.0} MiB against {:.0} MiB", "", memory(folder, ours), memory(folder, peer));
    }
}

fn seconds(folder: &Path, command: &str) -> f64 {
    let (seconds, succeeded) = time(folder, command);
    assert!(succeeded != command.starts_with("spvasm diff"), "`{command}` failed");
    seconds
}
