//! `spvasm dis`.

use std::io::{self, IsTerminal};

use anstream::{AutoStream, ColorChoice};
use spirv_asm_core::internal::{Binary, Destination, write_disassembly};
use spirv_asm_core::{Disassembler, Disassembly};

use crate::args::DisArgs;
use crate::files;
use crate::report::{Failed, Reporter};

pub fn disassemble(args: &DisArgs) -> Result<(), Failed> {
    let reporter = Reporter::default();
    let name = files::name(&args.file);
    // A hex dump may be UTF-16 like any text. A binary starts with no byte order mark, and passes as it is.
    let bytes = files::read(&args.file).map_err(|error| reporter.failure(error))?;
    let binary = Binary::from_bytes(bytes.as_ref())
        .map_err(|error| reporter.failure(format_args!("{name}: {error}")))?;
    drop(bytes);

    let to_stdout = files::is_standard(&args.output);
    let wants_color = args.color || AutoStream::choice(&io::stdout()) != ColorChoice::Never;
    let options = Disassembler::new()
        .lossless(args.lossless)
        .raw_ids(args.raw_id)
        .header(!args.no_header)
        .indent(!args.no_indent)
        .offsets(args.offsets)
        .comments(args.comment)
        .nested_indent(args.nested_indent)
        .reorder_blocks(args.reorder_blocks)
        .handle_unknown_opcodes(args.handle_unknown_opcodes)
        .color(to_stdout && wants_color && !args.no_color);
    let destination =
        if to_stdout && io::stdout().is_terminal() { Destination::Terminal } else { Destination::File };

    let mut damage = Disassembly::default();
    let written = files::write(&args.output, |out| {
        write_disassembly(&options, &binary, destination, out).map(|found| damage = found)
    });
    match written {
        Err(error) if error.is_closed_pipe() => return Ok(()),
        other => other.map_err(|error| reporter.failure(error))?,
    }
    for warning in damage.warnings() {
        reporter.warning(format_args!("{name}: {warning}"));
    }
    reporter.diagnostics(&[], damage.omitted_warnings());
    Ok(())
}
