//! `--validate`: runs the real `spirv-val`.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Command, Output};

use crate::args::Reading;
use crate::assemble::NamedContents;
use crate::report::{Reported, Reporter};
use crate::validator_finding::{validator_finding, validator_finding_in_binary};
use spirv_asm_compile::{Assembly, assembly_target, included_files};
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::{Error, TargetEnv};
use spirv_asm_ir::BlockLayout;

const HOW_TO_GET_IT: &str = "--validate needs spirv-val, which is not on PATH. It comes with the Vulkan SDK, \
    and with the package `spirv-tools` of conda-forge, Debian, Ubuntu, Fedora and Homebrew";

type Target = (Option<TargetEnv>, Vec<BlockLayout>);

pub fn assembly(assembly: &Assembly, texts: &[NamedContents], reporter: Reporter) -> Result<(), Reported> {
    let included = included_files(assembly).iter().map(|file| (&file.name, &file.text));
    let files = texts.iter().map(|(name, text)| (name, text)).chain(included);
    let files = Vec::from_iter(files.map(|(name, text)| (name.as_str(), text.as_slice())));
    let locate = |printed: &str| Some(validator_finding(printed, &files, assembly.source_map()?));
    validate(|file| assembly.write_to(file), locate, assembly_target(assembly), reporter)
}

pub fn binary(name: &str, bytes: &[u8], reading: &Reading, reporter: Reporter) -> Result<(), Reported> {
    let binary =
        Binary::from_bytes(bytes).map_err(|error| reporter.error(format_args!("{name}: {error}")))?;
    let locate = |printed: &str| Some(validator_finding_in_binary(printed, name, &binary));
    let target = (reading.target_env, reading.checking.layout.chosen().collect());
    validate(|file| binary.write_to(file), locate, target, reporter)
}

/// `locate` turns what the validator printed into a diagnostic on the input.
fn validate(
    write_module: impl FnOnce(&mut File) -> io::Result<()>,
    locate: impl FnOnce(&str) -> Option<Error>,
    target: Target,
    reporter: Reporter,
) -> Result<(), Reported> {
    let mut module = tempfile::tempfile()
        .map_err(|error| reporter.error(format_args!("cannot make a file for spirv-val: {error}")))?;
    let written = write_module(&mut module).and_then(|()| module.rewind());
    let output = written.and_then(|()| run(module, target)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => reporter.error(HOW_TO_GET_IT),
        _ => reporter.error(format_args!("cannot run spirv-val: {error}")),
    })?;
    if output.status.success() {
        return Ok(());
    }
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    // A finding has a line, which is 0 for the whole module. Any other error is about the run, such as an unknown flag.
    Err(match printed.contains("error: line ").then(|| locate(&printed)).flatten() {
        Some(finding) => reporter.located_errors(&finding),
        None => reporter.error(format_args!("spirv-val ended with {}: {}", output.status, printed.trim())),
    })
}

fn run(module: File, (env, layouts): Target) -> io::Result<Output> {
    let env = env.into_iter().flat_map(|env| ["--target-env", env.name()]);
    let layouts = layouts.into_iter().map(|layout| format!("--{layout}"));
    Command::new("spirv-val").args(env).args(layouts).arg("-").stdin(module).output()
}
