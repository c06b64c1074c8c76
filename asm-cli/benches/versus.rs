//! Whole-process time and memory beside SPIRV-Tools, which must be on `PATH`:
//! `cargo bench -p spirv-asm-cli --bench versus [-- PATH]`. Without a path it generates a text of 50 MB.
//! A binary, which must be libclc's, is checked beside `spirv-val`, promoted beside `spirv-opt`, linked beside `spirv-link`,
//! and compared with a renumbered copy that has one other instruction.
//! A folder's texts are assembled in one call, beside one call of `spirv-as` for each.
//!
//! As in real use, each run replaces an output that has reached the disk.

#[path = "../../benches/support/generate.rs"]
mod generate;
#[path = "support/process.rs"]
mod process;

use std::path::{Path, PathBuf};
use std::{env, fs};

use process::{median, memory, time};

/// How often to run, our command and the peer's.
type Pair = (usize, &'static str, &'static str);

const FOR_A_TEXT: &[Pair] = &[
    (15, "spvasm as large.spvasm -o ours", "spirv-as large.spvasm -o peers"),
    (15, "taskset -c 0 spvasm as large.spvasm -o ours", "taskset -c 0 spirv-as large.spvasm -o peers"),
    (
        5,
        "spvasm as --preserve-numeric-ids large.spvasm -o ours",
        "spirv-as --preserve-numeric-ids large.spvasm -o peers",
    ),
    (15, "spvasm dis --raw-id large.spv -o ours", "spirv-dis --raw-id large.spv -o peers"),
    // With names, `spirv-dis` takes minutes if they repeat, which would flatter us.
    (15, "spvasm dis --raw-id large.spv -o ours", "spvasm dis large.spv -o peers"),
    (201, "spvasm as small.spvasm -o ours", "spirv-as small.spvasm -o peers"),
];

const FOR_A_BINARY: &[Pair] = &[
    (21, "spvasm check valid.spv", "spirv-val valid.spv"),
    (21, "spvasm check valid.spvasm", "spirv-val valid.spv"),
    (15, "spvasm legalize --promote valid.spv -o ours", "spirv-opt --ssa-rewrite valid.spv -o peers"),
    (
        9,
        "spvasm link --allow-partial-linkage valid.spv -o ours",
        "spirv-link --allow-partial-linkage valid.spv -o peers",
    ),
    (
        9,
        "spvasm link --allow-partial-linkage erfc.spv valid.spv -o ours",
        "spirv-link --allow-partial-linkage erfc.spv valid.spv -o peers",
    ),
    (21, "spvasm diff valid.spv changed.spv", "spvasm dis valid.spv"),
];

fn main() {
    // The system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    match env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(path) if Path::new(&path).is_dir() => compare_on_folder(folder, path.as_ref()),
        Some(path) if path.ends_with(".spv") => compare_on_binary(folder, &fs::read(path).unwrap()),
        Some(path) => compare_on_text(folder, &fs::read(path).unwrap()),
        None => compare_on_text(folder, generate::module(50_000_000).as_bytes()),
    }
}

fn compare_on_text(folder: &Path, text: &[u8]) {
    fs::write(folder.join("large.spvasm"), text).unwrap();
    fs::write(folder.join("small.spvasm"), generate::module(1500)).unwrap();
    seconds(folder, "spirv-as large.spvasm -o large.spv");
    FOR_A_TEXT.iter().for_each(|&pair| compare(folder, pair));
}

fn compare_on_binary(folder: &Path, binary: &[u8]) {
    fs::write(folder.join("valid.spv"), binary).unwrap();
    seconds(folder, "spirv-dis valid.spv -o valid.spvasm");
    let mut text = fs::read_to_string(folder.join("valid.spvasm")).unwrap();
    let middle = text.len() / 2 + text[text.len() / 2..].find("OpFAdd").unwrap();
    text.replace_range(middle..middle + "OpFAdd".len(), "OpFSub");
    fs::write(folder.join("changed.spvasm"), text).unwrap();
    seconds(folder, "spvasm as changed.spvasm -o changed.spv");
    fs::write(folder.join("erfc.spvasm"), include_str!("../../examples/erfc.spvasm")).unwrap();
    seconds(folder, "spvasm as erfc.spvasm -o erfc.spv");
    FOR_A_BINARY.iter().for_each(|&pair| compare(folder, pair));
}

fn compare_on_folder(folder: &Path, texts: &Path) {
    const RUNS: usize = 5;
    let outputs = ["ours", "peers"].map(|name| folder.join(name));
    let make_outputs = || outputs.iter().for_each(|output| fs::create_dir(output).unwrap());
    make_outputs();
    fs::create_dir(folder.join("texts")).unwrap();
    let mut calls = Vec::new();
    let is_text = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "spvasm");
    for (index, text) in files_in(texts).filter(is_text).enumerate() {
        let copy = format!("texts/{index}.spvasm");
        fs::copy(text, folder.join(&copy)).unwrap();
        let call = format!("spirv-as {copy} -o peers/{index}.spv");
        if time(folder, &call).1 { calls.push(call) } else { fs::remove_file(folder.join(copy)).unwrap() }
    }
    let ours = || seconds(folder, "spvasm as texts --out-dir ours");
    let peer = || calls.iter().map(|call| seconds(folder, call)).sum();
    let peers_name = format!("{} calls of spirv-as", calls.len());
    report(in_turns(folder, RUNS, ours, peer), "one call that replaces the outputs", &peers_name);
    let anew = || {
        outputs.iter().for_each(|output| fs::remove_dir_all(output).unwrap());
        make_outputs();
        settle(folder);
        ours()
    };
    report(in_turns(folder, RUNS, anew, peer), "one call into an empty folder", &peers_name);
}

fn compare(folder: &Path, (runs, ours, peer): Pair) {
    report(in_turns(folder, runs, || seconds(folder, ours), || seconds(folder, peer)), ours, peer);
    println!("{:13}{:.0} MiB against {:.0} MiB", "", memory(folder, ours), memory(folder, peer));
}

/// The median times. Taking turns spreads the machine's moods over both, and the first turn only makes the outputs.
fn in_turns(folder: &Path, runs: usize, ours: impl Fn() -> f64, peer: impl Fn() -> f64) -> (f64, f64) {
    let settled = |run: &dyn Fn() -> f64| {
        settle(folder);
        run()
    };
    let times = Vec::from_iter((0..=runs).map(|_| (settled(&ours), settled(&peer))));
    (median(times[1..].iter().map(|it| it.0)), median(times[1..].iter().map(|it| it.1)))
}

fn report((our_time, peer_time): (f64, f64), ours: &str, peer: &str) {
    println!(
        "{:5.1} times  {our_time:.4} s `{ours}`  against  {peer_time:.4} s `{peer}`",
        peer_time / our_time
    );
}

/// Waits until what was written is on the disk.
fn settle(folder: &Path) {
    files_in(folder).for_each(|path| fs::File::open(path).and_then(|file| file.sync_all()).unwrap());
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn seconds(folder: &Path, command: &str) -> f64 {
    let (seconds, succeeded) = time(folder, command);
    assert!(succeeded != command.starts_with("spvasm diff"), "`{command}` failed");
    seconds
}
