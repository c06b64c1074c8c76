//! `spvasm as`, and the reading of texts that other commands share.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::error::ErrorKind;
use spirv_asm_core::internal::cli::{Destination, MAX_INPUT_BYTES, too_large, write_text};
use spirv_asm_core::{Assembler, Assembly};

use crate::args::{AsArgs, Emit, Reading, Writing};
use crate::files::{self, Contents};
use crate::report::{Reported, Reporter};
use crate::validate;

pub fn assemble(args: &AsArgs, assembler: Assembler) -> Result<(), Reported> {
    assemble_texts(&read_module(args)?, args, assembler)
}

pub fn read_module(args: &AsArgs) -> Result<Vec<NamedContents>, Reported> {
    if args.files.len() > 1 && !args.reading.arrange && args.reading.infer != Some(true) {
        clap::Error::raw(
            ErrorKind::TooManyValues,
            "several input files need --arrange or --infer, which make them one module\n",
        )
        .exit();
    }
    read_inputs(&args.files, Reporter::new(args.reading.checking.message_format))
}

pub fn assemble_texts(
    texts: &[NamedContents],
    args: &AsArgs,
    mut assembler: Assembler,
) -> Result<(), Reported> {
    if let Some(word) = args.generator {
        assembler = assembler.generator(word);
    }
    let reporter = Reporter::new(args.reading.checking.message_format);
    if args.debug_names {
        assembler = assembler.debug_names(true);
    }
    let assembler = assembler.source_map(args.writing.emit == Emit::Text);
    write(&build(texts, &args.reading, assembler, reporter)?, &args.writing, reporter)
}

pub fn write(assembly: &Assembly, args: &Writing, reporter: Reporter) -> Result<(), Reported> {
    let written = files::write(&args.output, |out, is_terminal| match args.emit {
        Emit::Binary => assembly.write_to(out),
        Emit::Text => {
            write_text(assembly, if is_terminal { Destination::Terminal } else { Destination::File }, out)
        }
        Emit::Hex => write_hex(assembly.words(), out),
    });
    match written {
        Err(error) if error.is_closed_pipe() && args.emit == Emit::Text => Ok(()),
        other => other.map_err(|error| reporter.error(error)),
    }
}

fn write_hex(words: &[u32], out: impl Write) -> io::Result<()> {
    const WORDS_IN_A_LINE: usize = 8;
    let mut out = BufWriter::new(out);
    for line in words.chunks(WORDS_IN_A_LINE) {
        writeln!(out, "{}", Vec::from_iter(line.iter().map(|word| format!("{word:#010x},"))).join(" "))?;
    }
    out.flush()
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

pub fn configured(mut assembler: Assembler, reading: &Reading) -> Assembler {
    // A flag that is not given is left to the text's `; spvasm:` line.
    assembler = reading.preserve_numeric_ids.into_iter().fold(assembler, Assembler::preserve_numeric_ids);
    assembler = reading.infer.into_iter().fold(assembler, Assembler::infer);
    if reading.arrange {
        assembler = assembler.arrange(true);
    }
    if reading.checking.validate {
        assembler = assembler.source_map(true);
    }
    assembler = reading.checking.allow.iter().copied().fold(assembler, Assembler::allow);
    assembler = reading.checking.layout.chosen().fold(assembler, Assembler::block_layout);
    if let Some(env) = reading.target_env {
        assembler = assembler.target_env(env);
    }
    assembler
}

pub fn build(
    texts: &[NamedContents],
    reading: &Reading,
    assembler: Assembler,
    reporter: Reporter,
) -> Result<Assembly, Reported> {
    let assembly = configured(assembler, reading)
        .assemble_files(texts)
        .map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(assembly.warnings(), assembly.omitted_warnings());
    if reading.checking.validate {
        validate::assembly(&assembly, texts, reporter)?;
    }
    Ok(assembly)
}
