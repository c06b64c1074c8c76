//! `spvasm info`.

mod calls;
mod json;
mod json_layout;
mod output;
mod text;
mod values;

use std::path::Path;

use crate::args::InfoArgs;
use crate::assemble::configured;
use crate::batch::{BINARY, Batch, TEXT, is_folder};
use crate::check::check_contents;
use crate::files::{self, Content};
use crate::report::{Reported, Reporter};
use output::Output;
use spirv_asm_compile::{Assembler, reflect_with};
use spirv_asm_core::binary::MAX_INPUT_BYTES;

pub fn info(args: &InfoArgs) -> Result<(), Reported> {
    let format = args.reading.checking.message_format;
    let batch = Batch::in_place(&args.files, &[TEXT, BINARY], format);
    let inputs = Vec::from_iter(batch.inputs());
    files::protect_inputs(&inputs, "-".as_ref(), Content::Other, Reporter::new(format));
    let has_titles = !matches!(&args.files[..], [file] if !is_folder(file));
    batch.run_and_print(|job, reporter| describe(&job.input, has_titles, args, reporter))
}

/// All that is printed for one file. A file that fails prints nothing.
fn describe(path: &Path, has_title: bool, args: &InfoArgs, reporter: Reporter) -> Result<Vec<u8>, Reported> {
    let contents = files::read(path, MAX_INPUT_BYTES).map_err(|error| reporter.error(error))?;
    let module = [(files::name(path), contents)];
    if args.reading.checking.validate {
        check_contents(&module, &args.reading, None, reporter)?;
    }
    let [(name, contents)] = &module;
    let reflection = reflect_with(&configured(Assembler::new(), &args.reading), name, contents)
        .map_err(|error| reporter.located_errors(&error))?;
    let details = reflection.details().map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(reflection.warnings(), 0);

    let mut output = Output::for_input(contents.len());
    let written = match args.json {
        true => json::write(&reflection, details, name, &mut output),
        false => text::write(&reflection, details, has_title.then_some(name.as_str()), &mut output),
    };
    written.map_err(|error| reporter.error(format_args!("{name}: {error}")))?;
    Ok(output.into_bytes())
}
