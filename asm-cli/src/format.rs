//! `spvasm fmt`.

use std::path::Path;

use crate::args::{FmtArgs, MessageFormat};
use crate::batch::{Batch, TEXT};
use crate::files::{self, Sink};
use crate::report::{Reported, Reporter};
use spirv_asm_core::binary::MAX_INPUT_BYTES;
use spirv_asm_core::diagnostic::{line_ends, printable_lines};

pub fn format(args: &FmtArgs) -> Result<(), Reported> {
    Batch::in_place(&args.files, &[TEXT], MessageFormat::Human)
        .without_hard_links()
        .run(|job, reporter| format_file(&job.input, args, reporter))
}

fn format_file(path: &Path, args: &FmtArgs, reporter: Reporter) -> Result<(), Reported> {
    let name = files::name(path);
    let (contents, encoding) =
        files::read_with_encoding(path, MAX_INPUT_BYTES).map_err(|error| reporter.error(error))?;
    let formatted =
        spirv_asm_core::format::format(&name, &contents).map_err(|error| reporter.located_errors(&error))?;
    if let Some(line) = formatted.first_unparsed_line {
        reporter.warning(format_args!(
            "{name}:{line}: what does not parse is left as it is; `spvasm check` says what is wrong"
        ));
    }
    let old = &contents;
    let new = &formatted.text;
    if args.check && old != new {
        let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let line = 1 + line_ends(old).take_while(|&end| end < same).count();
        return Err(reporter.error(format_args!("{name}:{line}: the text is not formatted")));
    }
    // A file that is formatted already keeps its time stamp, so that no build runs again.
    if args.check || old == new && !files::is_standard(path) {
        return Ok(());
    }
    if !files::is_standard(path) && !matches!(Sink::of(path), Sink::File(_)) {
        return Err(reporter.error(format_args!(
            "{name} is a stream, which cannot be formatted in place; `spvasm fmt -` writes to standard output"
        )));
    }
    let written = files::write(path, |out, is_terminal| match is_terminal {
        true => out.write_all(printable_lines(new).as_bytes()),
        false => out.write_all(&encoding.encode(new)),
    });
    match written {
        Err(error) if error.is_closed_pipe() => Ok(()),
        other => other.map_err(|error| reporter.error(error)),
    }
}
