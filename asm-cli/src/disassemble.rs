//! `spvasm dis`.

use spirv_asm_core::internal::cli::{Binary, Destination, MAX_INPUT_BYTES, write_disassembly};
use spirv_asm_core::{Disassembler, Disassembly};

use crate::args::DisArgs;
use crate::files;
use crate::report::{Reported, Reporter};

pub fn disassemble(args: &DisArgs) -> Result<(), Reported> {
    let reporter = Reporter::default();
    let name = files::name(&args.file);
    // A hex dump may be UTF-16 like any text. A binary starts with no byte order mark, and passes as it is.
    let bytes = files::read(&args.file, MAX_INPUT_BYTES).map_err(|error| reporter.error(error))?;
    let binary = Binary::from_bytes(bytes.as_ref())
        .map_err(|error| reporter.error(format_args!("{name}: {error}")))?;
    drop(bytes);

    let to_stdout = files::is_standard(&args.output);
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
        .color(to_stdout && args.colouring.is_wanted());

    let mut disassembly = Disassembly::default();
    let written = files::write(&args.output, |out, is_terminal| {
        let destination = if is_terminal { Destination::Terminal } else { Destination::File };
        write_disassembly(&options, &binary, destination, out).map(|found| disassembly = found)
    });
    match written {
        Err(error) if error.is_closed_pipe() => return Ok(()),
        other => other.map_err(|error| reporter.error(error))?,
    }
    for warning in disassembly.warnings() {
        reporter.warning(format_args!("{name}: {warning}"));
    }
    reporter.diagnostics(&[], disassembly.omitted_warnings());
    Ok(())
}
