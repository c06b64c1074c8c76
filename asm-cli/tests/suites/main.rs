//! `spvasm run` as a test runner: cases, several dispatches, addresses, folders and Amber scripts.

mod addresses;
mod cases;
#[path = "../../../asm-run/tests/common/device.rs"]
mod device;
mod findings;
#[path = "../common/folder.rs"]
mod folder;
mod folders;
mod scripts;
#[path = "../../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use device::Device;

const SPVASM: &str = env!("CARGO_BIN_EXE_spvasm");
const REDUCE: &str = include_str!("../../../examples/tests/reduce.spvasm");

/// What the command has printed.
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    /// Its exit code, and a text in its standard error.
    #[track_caller]
    fn assert(&self, code: i32, message: &str) -> &Self {
        assert!(
            self.code == code && self.stderr.contains(message),
            "{message}: {}\n{}",
            self.code,
            self.stderr
        );
        self
    }
}

fn folder_with(texts: &[(&str, &str)]) -> TempDir {
    folder::folder_with(&Vec::from_iter(texts.iter().map(|&(name, text)| (name, text.as_bytes()))))
}

/// `spvasm run`. Unless `arguments` have a timeout, there is time to compile beside other tests.
fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(SPVASM);
    command.current_dir(folder).env_remove("CLICOLOR_FORCE").env_remove("SPVASM_DEVICE");
    command.arg("run").args(arguments.split_whitespace());
    if !arguments.contains("--timeout") {
        command.args(["--timeout", "300"]);
    }
    command
}

fn finish(command: &mut Command) -> Ran {
    let output = support::run(command, b"");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

/// Runs one file, which is called `in`.
fn run(text: &str, flags: &str) -> Ran {
    finish(&mut command(folder_with(&[("in", text)]).path(), &format!("in {flags}")))
}

impl Device {
    fn command(self, folder: &Path, arguments: &str) -> Command {
        command(folder, &format!("{arguments} --device {}", self.name()))
    }

    fn run(self, text: &str, flags: &str) -> Ran {
        run(text, &format!("{flags} --device {}", self.name()))
    }
}

/// A module with these comments in the place of its own run comments.
fn with_comments(module: &str, comments: &str) -> String {
    let kept = Vec::from_iter(module.lines().filter(|line| !line.starts_with("; spvasm ")));
    let comments = comments.lines().map(|line| format!("; spvasm {}\n", line.trim()));
    format!("{}\n{}", kept.join("\n"), String::from_iter(comments))
}
