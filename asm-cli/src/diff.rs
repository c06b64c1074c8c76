//! `spvasm diff`.

use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};

use crate::args::DiffArgs;
use crate::files;
use crate::report::{Reported, Reporter};
use spirv_asm_core::binary::MAX_INPUT_BYTES;
use spirv_asm_diff::DiffLine;

pub fn diff(args: &DiffArgs) -> ExitCode {
    ExitCode::from(are_equal(args, Reporter::default()).map_or(2, |are_equal| u8::from(!are_equal)))
}

fn are_equal(args: &DiffArgs, reporter: Reporter) -> Result<bool, Reported> {
    let paths = [&args.old, &args.new];
    if paths.iter().all(|path| files::is_standard(path)) {
        return Err(reporter.error("only one module can come from standard input"));
    }
    let [old, new] =
        paths.map(|path| files::read(path, MAX_INPUT_BYTES).map_err(|error| reporter.error(error)));
    let [old_name, new_name] = paths.map(|path| files::name(path));
    let diff = spirv_asm_diff::diff([(&old_name, &old?), (&new_name, &new?)])
        .map_err(|errors| errors.iter().fold(Reported, |_, error| reporter.located_errors(error)))?;
    for warning in &diff.warnings {
        reporter.warning(warning);
    }
    let is_coloured = args.colouring.enable();
    files::print(reporter, |out| {
        for line in &diff.lines {
            let style = if is_coloured { style(line) } else { Style::new() };
            writeln!(out, "{style}{}{style:#}", line.text())?;
        }
        Ok(())
    })?;
    Ok(diff.lines.is_empty())
}

fn style(line: &DiffLine) -> Style {
    match line {
        DiffLine::File(_) => Style::new().bold(),
        DiffLine::Hunk(_) => AnsiColor::Cyan.on_default(),
        DiffLine::Context(_) => Style::new(),
        DiffLine::Removed(_) => AnsiColor::Red.on_default(),
        DiffLine::Added(_) => AnsiColor::Green.on_default(),
    }
}
