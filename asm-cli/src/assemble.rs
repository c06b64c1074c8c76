//! `spvasm as`, and the reading of texts that `spvasm check` shares.

use std::path::PathBuf;

use clap::error::ErrorKind;
use spirv_asm_core::internal::cli::{MAX_INPUT_BYTES, too_large};
use spirv_asm_core::{Assembler, Assembly};

use crate::args::{AsArgs, Reading};
use crate::files::{self, Contents};
use crate::report::{Reported, Reporter};
use crate::validate;

pub fn assemble(args: &AsArgs, mut assembler: Assembler) -> Result<(), Reported> {
    if args.files.len() > 1 && !args.reading.arrange {
        clap::Error::raw(
            ErrorKind::TooManyValues,
            "several input files need --arrange, which makes them one module\n",
        )
        .exit();
    }
    if let Some(word) = args.generator {
        assembler = assembler.generator(word);
    }
    let reporter = Reporter::new(args.reading.message_format);
    let assembler = assembler.debug_names(args.debug_names);
    let assembly = build(&read_inputs(&args.files, reporter)?, &args.reading, assembler, reporter)?;
    files::write(&args.output, |out, _| assembly.write_to(out)).map_err(|error| reporter.error(error))
}

/// An input's name in diagnostics, and its bytes.
pub type NamedContents = (String, Contents);

/// Reads the inputs of one module, and stops at the first that takes them past their limit.
pub fn read_inputs(paths: &[PathBuf], reporter: Reporter) -> Result<Vec<NamedContents>, Reported> {
    let mut room = MAX_INPUT_BYTES;
    let read = |path: &PathBuf| match files::read(path, room) {
        Ok(contents) => {
            room -= contents.as_ref().len();
            Ok((files::name(path), contents))
        }
        Err(error) if error.is_too_large() && room < MAX_INPUT_BYTES => {
            Err(reporter.located_errors(&too_large(&files::name(path))))
        }
        Err(error) => Err(reporter.error(error)),
    };
    paths.iter().map(read).collect()
}

pub fn build(
    texts: &[NamedContents],
    reading: &Reading,
    assembler: Assembler,
    reporter: Reporter,
) -> Result<Assembly, Reported> {
    let mut assembler = assembler
        .preserve_numeric_ids(reading.preserve_numeric_ids)
        .arrange(reading.arrange)
        .source_map(reading.validate);
    assembler = reading.allow.iter().copied().fold(assembler, Assembler::allow);
    if let Some(env) = reading.target_env {
        assembler = assembler.target_env(env);
    }
    let assembly = assembler.assemble_files(texts).map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(assembly.warnings(), assembly.omitted_warnings());
    if reading.validate {
        validate::assembly(&assembly, texts, reading.target_env, reporter)?;
    }
    Ok(assembly)
}
