//! What the test crates share: the cases, snapshots and the outside tools.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs, thread};

pub struct Case {
    pub name: String,
    pub text: Vec<u8>,
}

pub fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().find(|folder| folder.join("tests/cases").is_dir()).unwrap()
}

/// The `.spvasm` files in and below a folder, by name.
pub fn files_in(folder: &Path) -> Vec<Case> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        if path.is_dir() {
            cases.extend(files_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "spvasm") {
            cases.push(Case {
                name: path.file_stem().unwrap().to_str().unwrap().into(),
                text: fs::read(&path).unwrap(),
            });
        }
    }
    cases
}

pub fn cases(folder: &str) -> Vec<Case> {
    let cases = files_in(&root().join("tests/cases").join(folder));
    assert!(!cases.is_empty());
    cases
}

/// For instance `reports/infinity-keyword`.
pub fn case(name: &str) -> Vec<u8> {
    fs::read(root().join(format!("tests/cases/{name}.spvasm"))).unwrap()
}

/// The files `a` and `b` of a folder of cases, with those names.
pub fn pair_of_files(folder: &str) -> [(&'static str, Vec<u8>); 2] {
    ["a", "b"].map(|name| (name, case(&format!("{folder}/{name}"))))
}

/// The name and the text of each shader in `legalize`, with the words that its eight invocations write.
pub fn legalize_cases() -> [(&'static str, Vec<u8>, [u32; 8]); 6] {
    let listed = [
        ("barrier-in-loop-latch", [0, 1, 3, 6, 10, 15, 21, 28]),
        ("cycle-with-two-entries", [21, 22, 26, 21, 22, 26, 30, 34]),
        ("initialized-variable-and-one-that-escapes", [5, 8, 11, 14, 17, 20, 23, 26]),
        ("loop-with-two-back-edges", [0, 1, 7, 2, 5, 8, 16, 3]),
        ("pointer-made-in-loop-used-after-it", [2, 2, 20, 2, 2, 2, 2, 2]),
        ("switch-falls-through-out-of-order", [30, 2, 8, 12, 5, 0, 24, 28]),
    ];
    listed.map(|(name, words)| (name, case(&format!("legalize/{name}")), words))
}

/// `SPIRV_ASM_SEEDS` gives another count.
pub fn seeds(usual: u64) -> impl Iterator<Item = (u64, fastrand::Rng)> {
    let count = env::var("SPIRV_ASM_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, fastrand::Rng::with_seed(seed)))
}

pub const SUM: &str = include_str!("../../examples/sum.spvasm");

/// Real files, from the folder that `SPIRV_ASM_CORPUS` names.
pub fn corpus() -> Vec<Case> {
    let folder = env::var_os("SPIRV_ASM_CORPUS").expect("SPIRV_ASM_CORPUS names a folder of .spvasm files");
    let cases = files_in(folder.as_ref());
    assert!(!cases.is_empty(), "the corpus has no .spvasm file");
    cases
}

/// A kernel, and the library that `SPIRV_ASM_LIBCLC` names.
pub fn erfc_and_libclc() -> [(&'static str, Vec<u8>); 2] {
    let libclc =
        env::var_os("SPIRV_ASM_LIBCLC").expect("SPIRV_ASM_LIBCLC names libclc's spirv64-mesa3d-.spv");
    [("erfc", include_bytes!("../../examples/erfc.spvasm").into()), ("libclc", fs::read(libclc).unwrap())]
}

/// Compares with a saved file, or rewrites that if `SPIRV_ASM_BLESS` is set.
#[track_caller]
pub fn assert_saved(path: &str, actual: &str) {
    let path = root().join(path);
    if env::var_os("SPIRV_ASM_BLESS").is_some() {
        fs::write(&path, actual).unwrap();
    }
    let saved = fs::read_to_string(&path).unwrap();
    let difference =
        saved.lines().zip(actual.lines()).enumerate().find(|(_, (saved, actual))| saved != actual);
    assert!(
        saved == actual,
        "{} differs, first at {difference:#?}; SPIRV_ASM_BLESS=1 rewrites it",
        path.display()
    );
}

/// Compares with a listing of what users rely on, one item on each line. Nothing rewrites that.
#[track_caller]
pub fn assert_listed(path: &str, items: impl IntoIterator<Item = String>) {
    let listed: BTreeSet<_> =
        fs::read_to_string(root().join(path)).unwrap().lines().map(String::from).collect();
    let items = BTreeSet::from_iter(items);
    assert_eq!(listed.difference(&items).next(), None, "this is promised in {path}, and must stay");
    assert_eq!(items.difference(&listed).next(), None, "add this to {path}");
}

/// Fails if the program cannot be started.
pub fn run(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// A tool's standard output, or its standard error if it fails.
pub fn tool(name: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let output = run(Command::new(name).args(arguments), input);
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

/// The words of `spirv-as`, with the generator word cleared.
pub fn spirv_as(text: &[u8], flags: &[&str]) -> Result<Vec<u32>, String> {
    let mut words = words_of(&tool("spirv-as", &[&["-", "-o", "-"], flags].concat(), text)?);
    words[2] = 0;
    Ok(words)
}

pub fn spirv_val(words: &[u32], flags: &[&str]) -> Result<(), String> {
    tool("spirv-val", &[flags, &["-"]].concat(), &bytes_of(words)).map(drop)
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}
