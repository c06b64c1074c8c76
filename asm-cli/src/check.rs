//! `spvasm check`.

use crate::args::{CheckArgs, Reading, with_checking};
use crate::assemble::{NamedContents, build, read_inputs};
use crate::batch::{self, BINARY, Batch, TEXT};
use crate::report::{Reported, Reporter};
use crate::validate;
use spirv_asm_compile::{Assembler, Checker};
use spirv_asm_core::TargetEnv;
use spirv_asm_core::foreign::holds_binary;

pub fn check(CheckArgs { files, reading }: &CheckArgs) -> Result<(), Reported> {
    let format = reading.checking.message_format;
    if reading.arrange {
        let reporter = Reporter::new(format);
        let texts = read_inputs(&batch::texts_in(files, reporter)?, reporter)?;
        return check_contents(&texts, reading, None, reporter);
    }
    let batch = Batch::in_place(files, &[TEXT, BINARY], format);
    batch.run(|job, reporter| match batch.read_module(job, reporter)? {
        Some(module) => check_contents(&[module], reading, None, reporter),
        None => Ok(()),
    })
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
        [(name, bytes)] if holds_binary(bytes) && !reading.arrange => {
            let checker = with_checking!(Checker::new(), reading.checking, reading.target_env);
            let checked = checker.check_file(name, bytes).map_err(|error| reporter.located_errors(&error))?;
            reporter.diagnostics(checked.warnings(), checked.omitted_warnings());
            if reading.checking.validate { validate::binary(name, bytes, reading, reporter) } else { Ok(()) }
        }
        texts => {
            let assembler = Assembler::new().check(true);
            let assembler = if let Some(env) = version { assembler.target_env(env) } else { assembler };
            build(texts, reading, assembler, reporter).map(drop)
        }
    }
}
