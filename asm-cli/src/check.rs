//! `spvasm check`.

use std::path::PathBuf;

use spirv_asm_core::internal::cli::holds_binary;
use spirv_asm_core::{Assembler, Checker, TargetEnv};

use crate::args::{CheckArgs, Reading};
use crate::assemble::{NamedContents, build, read_inputs};
use crate::report::{Reported, Reporter};
use crate::validate;

pub fn check(args: &CheckArgs) -> Result<(), Reported> {
    let files_per_module = if args.reading.arrange { args.files.len() } else { 1 };
    let outcomes = args.files.chunks(files_per_module).map(|paths| check_module(paths, &args.reading));
    outcomes.fold(Ok(()), Result::and)
}

fn check_module(paths: &[PathBuf], reading: &Reading) -> Result<(), Reported> {
    let reporter = Reporter::new(reading.checking.message_format);
    check_contents(&read_inputs(paths, reporter)?, reading, None, reporter)
}

/// `version` is for a text that states none.
pub fn check_contents(
    files: &[NamedContents],
    reading: &Reading,
    version: Option<TargetEnv>,
    reporter: Reporter,
) -> Result<(), Reported> {
    match files {
        // Only text can be arranged, and the assembler says so of a binary.
        [(name, bytes)] if holds_binary(bytes.as_ref()) && !reading.arrange => {
            check_binary(name, bytes.as_ref(), reading, reporter)
        }
        texts => {
            let assembler = version.into_iter().fold(Assembler::new().check(true), Assembler::target_env);
            build(texts, reading, assembler, reporter).map(drop)
        }
    }
}

fn check_binary(name: &str, bytes: &[u8], reading: &Reading, reporter: Reporter) -> Result<(), Reported> {
    let checker = reading.checking.allow.iter().copied().fold(Checker::new(), Checker::allow);
    let checker = reading.target_env.into_iter().fold(checker, Checker::target_env);
    let checker = reading.checking.layout.chosen().fold(checker, Checker::block_layout);
    let checked = checker.check_file(name, bytes).map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(checked.warnings(), checked.omitted_warnings());
    if reading.checking.validate {
        validate::binary(name, bytes, reading, reporter)?;
    }
    Ok(())
}
