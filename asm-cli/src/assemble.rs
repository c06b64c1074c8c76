//! `spvasm as` and `spvasm check`.

use std::path::PathBuf;

use clap::error::ErrorKind;
use spirv_asm_core::{Assembler, Assembly};

use crate::args::{AsArgs, CheckArgs, Reading};
use crate::report::{Failed, Reporter};
use crate::{files, validate};

pub fn assemble(args: &AsArgs, mut assembler: Assembler) -> Result<(), Failed> {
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
    let assembly = build(&args.files, &args.reading, assembler.debug_names(args.debug_names), reporter)?;
    files::write(&args.output, |out| assembly.write_to(out)).map_err(|error| reporter.failure(error))
}

pub fn check(args: &CheckArgs) -> Result<(), Failed> {
    let reporter = Reporter::new(args.reading.message_format);
    let files_per_module = if args.reading.arrange { args.files.len() } else { 1 };
    let outcomes = args
        .files
        .chunks(files_per_module)
        .map(|files| build(files, &args.reading, Assembler::new().check(true), reporter).map(drop));
    outcomes.fold(Ok(()), Result::and)
}

fn build(
    paths: &[PathBuf],
    reading: &Reading,
    assembler: Assembler,
    reporter: Reporter,
) -> Result<Assembly, Failed> {
    let mut assembler = assembler
        .preserve_numeric_ids(reading.preserve_numeric_ids)
        .arrange(reading.arrange)
        .source_map(reading.validate);
    assembler = reading.allow.iter().copied().fold(assembler, Assembler::allow);
    if let Some(env) = reading.target_env {
        assembler = assembler.target_env(env);
    }
    let read = |path: &PathBuf| Ok((files::name(path), files::read(path)?));
    let texts = paths
        .iter()
        .map(read)
        .collect::<Result<Vec<_>, files::FileError>>()
        .map_err(|error| reporter.failure(error))?;

    let assembly = assembler.assemble_files(&texts).map_err(|error| reporter.errors(&error))?;
    reporter.diagnostics(assembly.warnings(), assembly.omitted_warnings());
    if reading.validate {
        validate::validate(&assembly, &texts, reading.target_env, reporter)?;
    }
    Ok(assembly)
}
