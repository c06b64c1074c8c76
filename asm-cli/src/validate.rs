//! `--validate`: runs the real `spirv-val`.

use std::io::{self, Seek};
use std::process::{Command, Output};

use spirv_asm_core::internal::validator_finding;
use spirv_asm_core::{Assembly, TargetEnv};

use crate::files::Contents;
use crate::report::{Failed, Reporter};

const HOW_TO_GET_IT: &str = "--validate needs spirv-val, which is not on PATH. It comes with the Vulkan SDK, \
    and with the package `spirv-tools` of conda-forge, Debian, Ubuntu, Fedora and Homebrew";

pub fn validate(
    assembly: &Assembly,
    texts: &[(String, Contents)],
    env: Option<TargetEnv>,
    reporter: Reporter,
) -> Result<(), Failed> {
    let mut module = tempfile::tempfile()
        .map_err(|error| reporter.failure(format_args!("cannot make a file for spirv-val: {error}")))?;
    let written = assembly.write_to(&mut module).and_then(|()| module.rewind());
    let output = written.and_then(|()| run(module, env)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => reporter.failure(HOW_TO_GET_IT),
        _ => reporter.failure(format_args!("cannot run spirv-val: {error}")),
    })?;
    if output.status.success() {
        return Ok(());
    }
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let files: Vec<_> = texts.iter().map(|(name, text)| (name.as_str(), text.as_ref())).collect();
    Err(match assembly.source_map().filter(|_| printed.contains("error: ")) {
        Some(map) => reporter.errors(&validator_finding(&printed, &files, map)),
        None => reporter.failure(format_args!("spirv-val ended with {}: {}", output.status, printed.trim())),
    })
}

fn run(module: std::fs::File, env: Option<TargetEnv>) -> io::Result<Output> {
    let env = env.into_iter().flat_map(|env| ["--target-env", env.name()]);
    Command::new("spirv-val").args(env).arg("-").stdin(module).output()
}
