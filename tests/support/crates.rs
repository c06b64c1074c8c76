//! Whole crates of a user's, built with cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::support::{root, run};

/// `ROOT` in the dependencies stands for the path of `spirv-asm`.
pub fn new_crate(name: &str, dependencies: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let dependencies = dependencies.replace("ROOT", &format!("{:?}", root()));
    let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n{dependencies}");
    let lock = fs::read_to_string(root().join("Cargo.lock")).unwrap();
    for (path, contents) in [("Cargo.toml", &*manifest), ("Cargo.lock", &lock)].iter().chain(files) {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), contents).unwrap();
    }
    folder
}

/// Crates share one target folder, so that the dependencies are built once.
pub fn cargo(folder: &Path, arguments: &[&str]) -> Output {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", folder.with_file_name("target"))
        .env("CARGO_TERM_COLOR", "never");
    run(cargo.args(arguments).arg("--offline"), b"")
}

#[track_caller]
pub fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
