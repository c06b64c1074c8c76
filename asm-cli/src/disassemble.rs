//! `spvasm dis`.

use std::io::Write;
use std::path::Path;

use crate::args::{DisFlags, DisManyArgs, MessageFormat};
use crate::batch::{self, BINARY, Batch, TEXT};
use crate::files::{self, Content};
use crate::report::{Reported, Reporter, refuse_arguments};
use crate::write_behind::write_behind;
use spirv_asm_core::binary::{MAGIC, MAX_INPUT_BYTES};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::disassemble::{Binary, Destination, write_disassembly};
use spirv_asm_core::{Disassembler, Disassembly, NotSpirv};

const WORTH_A_THREAD: usize = 1 << 20;

enum Written {
    Whole,
    UntilThePipeClosed,
}

/// `spvasm dis`, which unlike `spirv-dis` takes many files, folders and `--out-dir`.
pub fn disassemble_many(DisManyArgs { files, out_dir, flags }: &DisManyArgs) -> Result<(), Reported> {
    match (out_dir, &files[..]) {
        (Some(out_dir), _) => Batch::into_folder(files, &[BINARY], out_dir, TEXT, MessageFormat::Human)?
            .run(|job, reporter| disassemble_file(&job.input, &job.output, "", flags, reporter).map(drop)),
        (None, [file]) if !batch::is_folder(file) => disassemble_one(file, flags),
        (None, _) if files::is_standard(&flags.output) => {
            print_each(&Batch::in_place(files, &[BINARY], MessageFormat::Human), flags)
        }
        (None, _) => {
            refuse_arguments("-o takes the text of one module; several files or a folder need --out-dir")
        }
    }
}

pub fn disassemble_one(input: &Path, flags: &DisFlags) -> Result<(), Reported> {
    let reporter = Reporter::default();
    files::protect_inputs(&[input], &flags.output, Content::Other, reporter);
    disassemble_file(input, &flags.output, "", flags, reporter).map(drop)
}

/// Prints the modules sequentially, so that no text has to be buffered.
fn print_each(batch: &Batch, flags: &DisFlags) -> Result<(), Reported> {
    let reporter = Reporter::default();
    files::protect_inputs(&Vec::from_iter(batch.inputs()), &flags.output, Content::Other, reporter);
    let mut outcome = batch.planning;
    for input in batch.inputs() {
        let title = format!("; ==> {} <==\n", printable(files::name(input).as_bytes()));
        match disassemble_file(input, &flags.output, &title, flags, reporter) {
            Ok(Written::Whole) => {}
            Ok(Written::UntilThePipeClosed) => break,
            Err(reported) => outcome = Err(reported),
        }
    }
    outcome
}

fn disassemble_file(
    input: &Path,
    output: &Path,
    title: &str,
    flags: &DisFlags,
    reporter: Reporter,
) -> Result<Written, Reported> {
    let name = files::name(input);
    // A hex dump may be UTF-16 like any text. A binary starts with no byte order mark, and passes as it is.
    let bytes = files::read(input, MAX_INPUT_BYTES).map_err(|error| reporter.error(error))?;
    let binary = binary_in(&bytes).map_err(|error| reporter.error(format_args!("{name}: {error}")))?;
    let is_large = bytes.len() >= WORTH_A_THREAD;

    let to_stdout = files::is_standard(output);
    let options = Disassembler::new()
        .lossless(flags.lossless)
        .raw_ids(flags.raw_id)
        .header(!flags.no_header)
        .indent(!flags.no_indent)
        .offsets(flags.offsets)
        .comments(flags.comment)
        .nested_indent(flags.nested_indent)
        .reorder_blocks(flags.reorder_blocks)
        .handle_unknown_opcodes(flags.handle_unknown_opcodes)
        .color(to_stdout && flags.colouring.enable());

    let mut disassembly = Disassembly::default();
    let written = files::write(output, |out, is_terminal| {
        let destination = if is_terminal { Destination::Terminal } else { Destination::File };
        out.write_all(title.as_bytes())?;
        let print = |out: &mut dyn Write| write_disassembly(&options, &binary, destination, out);
        disassembly = if is_large { write_behind(out, print)? } else { print(out)? };
        Ok(())
    });
    match written {
        Err(error) if error.is_closed_pipe() => return Ok(Written::UntilThePipeClosed),
        other => other.map_err(|error| reporter.error(error))?,
    }
    for warning in disassembly.warnings() {
        reporter.warning(format_args!("{name}: {warning}"));
    }
    reporter.diagnostics(&[], disassembly.omitted_warnings());
    Ok(Written::Whole)
}

/// Borrows the words if they are aligned and in native byte order, since copying them takes a tenth of the run time.
fn binary_in(bytes: &[u8]) -> Result<Binary<'_>, NotSpirv> {
    match bytemuck::try_cast_slice(bytes) {
        Ok(words @ [MAGIC, ..]) if cfg!(target_endian = "little") => Binary::from_words(words),
        _ => Binary::from_bytes(bytes),
    }
}
