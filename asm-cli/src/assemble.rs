//! `spvasm as`, and the reading of texts that other commands share.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::args::{AsArgs, AsManyArgs, Emit, Reading, with_checking};
use crate::batch::{self, BINARY, Batch, TEXT};
use crate::report::{Reported, Reporter, refuse_arguments};
use crate::{files, validate};
use spirv_asm_compile::{Assembler, Assembly, write_text};
use spirv_asm_core::binary::MAX_INPUT_BYTES;
use spirv_asm_core::disassemble::Destination;
use spirv_asm_core::parse::too_large;

/// `spvasm as`, which unlike `spirv-as` takes folders and `--out-dir`.
pub fn assemble_many(AsManyArgs { out_dir, assembling: args }: &AsManyArgs) -> Result<(), Reported> {
    let format = args.reading.checking.message_format;
    let reporter = Reporter::new(format);
    let Some(out_dir) = out_dir else {
        let paths = files_of_one_module(args, reporter)?;
        args.writing.protect_inputs(&paths, reporter);
        let texts = read_inputs(&paths, reporter)?;
        return assemble_texts(&texts, args, Assembler::new(), &args.writing.output, reporter);
    };
    let extension = match args.writing.emit {
        Emit::Binary => BINARY,
        Emit::Text => TEXT,
        Emit::Hex => "hex",
    };
    let batch = Batch::into_folder(&args.files, &[TEXT], out_dir, extension, format)?;
    batch.run(|job, reporter| match batch.read_module(job, reporter)? {
        Some(text) => assemble_texts(&[text], args, Assembler::new(), &job.output, reporter),
        None => Ok(()),
    })
}

fn files_of_one_module(args: &AsArgs, reporter: Reporter) -> Result<Vec<PathBuf>, Reported> {
    const CHOICES: &str = "--out-dir for a module each, or --arrange or --infer to be one module";
    match &args.files[..] {
        paths if args.reading.joins_texts() => batch::texts_in(paths, reporter),
        [path] if batch::is_folder(path) => {
            reporter.bad_usage(format_args!("{} is a folder, whose files need {CHOICES}", path.display()))
        }
        [path] => Ok(vec![path.clone()]),
        _ => refuse_arguments(&format!("several input files need {CHOICES}")),
    }
}

pub fn assemble(args: &AsArgs, assembler: Assembler) -> Result<(), Reported> {
    let reporter = Reporter::new(args.reading.checking.message_format);
    assemble_texts(&read_module(args)?, args, assembler, &args.writing.output, reporter)
}

pub fn read_module(args: &AsArgs) -> Result<Vec<NamedContents>, Reported> {
    if args.files.len() > 1 && !args.reading.joins_texts() {
        refuse_arguments("several input files need --arrange or --infer, which make them one module");
    }
    let reporter = Reporter::new(args.reading.checking.message_format);
    args.writing.protect_inputs(&args.files, reporter);
    read_inputs(&args.files, reporter)
}

pub fn assemble_texts(
    texts: &[NamedContents],
    args: &AsArgs,
    mut assembler: Assembler,
    output: &Path,
    reporter: Reporter,
) -> Result<(), Reported> {
    if let Some(word) = args.generator {
        assembler = assembler.generator(word);
    }
    if args.debug_names {
        assembler = assembler.debug_names(true);
    }
    let assembler = assembler.source_map(args.writing.emit == Emit::Text);
    write(&build(texts, &args.reading, assembler, reporter)?, args.writing.emit, output, reporter)
}

pub fn write(assembly: &Assembly, emit: Emit, output: &Path, reporter: Reporter) -> Result<(), Reported> {
    files::protect_inputs(&Vec::from_iter(assembly.included()), output, files::Content::Other, reporter);
    let written = files::write(output, |out, is_terminal| match emit {
        Emit::Binary => assembly.write_to(out),
        Emit::Text => {
            write_text(assembly, if is_terminal { Destination::Terminal } else { Destination::File }, out)
        }
        Emit::Hex => write_hex(assembly.words(), out),
    });
    match written {
        Err(error) if error.is_closed_pipe() && emit == Emit::Text => Ok(()),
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
pub type NamedContents = (String, Vec<u8>);

/// Reads the inputs of one module, and stops at the first that takes them past their limit.
pub fn read_inputs(paths: &[PathBuf], reporter: Reporter) -> Result<Vec<NamedContents>, Reported> {
    let mut room = MAX_INPUT_BYTES;
    let read = |path: &PathBuf| match files::read(path, room) {
        Ok(contents) => {
            room -= contents.len();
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
    if let Some(is_on) = reading.preserve_numeric_ids {
        assembler = assembler.preserve_numeric_ids(is_on);
    }
    if let Some(is_on) = reading.infer {
        assembler = assembler.infer(is_on);
    }
    if reading.arrange {
        assembler = assembler.arrange(true);
    }
    if reading.checking.validate {
        assembler = assembler.source_map(true);
    }
    with_checking!(assembler, reading.checking, reading.target_env)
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
