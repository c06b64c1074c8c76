//! `spvasm info`.

mod calls;
mod json;
mod json_layout;
mod output;
mod text;
mod values;

use crate::args::InfoArgs;
use crate::assemble::{NamedContents, configured};
use crate::batch::{BINARY, Batch, TEXT, is_folder};
use crate::check::check_contents;
use crate::files::{self, Content};
use crate::report::{Reported, Reporter};
use output::Output;
use spirv_asm_compile::{Assembler, reflect_with};

pub fn info(args: &InfoArgs) -> Result<(), Reported> {
    let format = args.reading.checking.message_format;
    let batch = Batch::in_place(&args.files, &[TEXT, BINARY], format);
    let inputs = Vec::from_iter(batch.inputs());
    files::protect_inputs(&inputs, "-".as_ref(), Content::Other, Reporter::new(format));
    let has_titles = !matches!(&args.files[..], [file] if !is_folder(file));
    batch.run_and_print(|job, reporter| match batch.read_module(job, reporter)? {
        Some(module) => describe(module, has_titles, args, reporter),
        None => Ok(Vec::new()),
    })
}

/// All that is printed for one file. A file that fails prints nothing.
fn describe(
    module: NamedContents,
    has_title: bool,
    args: &InfoArgs,
    reporter: Reporter,
) -> Result<Vec<u8>, Reported> {
    let module = [module];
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
