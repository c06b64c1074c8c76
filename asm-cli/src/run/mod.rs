//! `spvasm run`.

pub mod args;
mod comments;

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::assemble::{configured, read_inputs};
use crate::check;
use crate::files::{self, Content, Sink, print};
use crate::report::{Reported, Reporter, refuse_arguments};
use args::{RunArgs, RunFlags};
use spirv_asm_compile::{Assembler, included_paths};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_run::Outcome;
use spirv_asm_run::command::{
    self as engine, Api, Cause, Expectation, Input, Isolation, LOG_BYTES, MAX_BYTES, MAX_PRINTED_BYTES,
    Options, Setting, cause, write_json, write_text,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// How the run of a file has ended, if it has not failed.
enum Success {
    /// It has met at least one expectation.
    Passed,
    NothingCompared,
}

pub fn run(args: &RunArgs) -> Result<(), Reported> {
    let reporter = Reporter::new(args.reading.checking.message_format);
    match &args.files[..] {
        [] => list_devices(&args.flags, reporter),
        [path] => run_file(path, args, reporter).map(drop),
        _ if !args.flags.save.is_empty() => {
            refuse_arguments("--save takes the buffer of one run, and several files are given")
        }
        paths => run_files(paths, args, reporter),
    }
}

/// Goes on after a failure, and ends with a summary.
fn run_files(paths: &[PathBuf], args: &RunArgs, reporter: Reporter) -> Result<(), Reported> {
    let mut failed = Vec::new();
    let mut not_compared = Vec::new();
    for path in paths {
        match run_file(path, args, reporter) {
            Ok(Success::Passed) => {}
            Ok(Success::NothingCompared) => not_compared.push(files::name(path)),
            Err(Reported) => failed.push(files::name(path)),
        }
    }
    let total = paths.len();
    match total - failed.len() - not_compared.len() {
        passed if passed == total => reporter.note(format_args!("all {total} files have passed")),
        passed @ 1.. if failed.is_empty() => {
            reporter.note(format_args!("{passed} of {total} files have passed"))
        }
        _ => {}
    }
    if !not_compared.is_empty() {
        let message = format!("{} of {total} files have run with nothing compared:", not_compared.len());
        reporter.note_with_list(message, &not_compared);
    }
    if failed.is_empty() {
        return Ok(());
    }
    Err(reporter.error_with_notes(format_args!("{} of {total} files have failed:", failed.len()), &failed))
}

fn run_file(path: &PathBuf, args: &RunArgs, reporter: Reporter) -> Result<Success, Reported> {
    let modules = read_inputs(std::slice::from_ref(path), reporter)?;
    let (name, text) = &modules[0];
    let mut defaults = comments::read(path, name, text).map_err(|error| reporter.located_errors(&error))?;
    if args.no_expect {
        defaults.expect.clear();
    }
    let flags = args.flags.clone().or(defaults);
    refuse_harmful_saves(path, &flags, reporter);
    // With several files, each one's output and errors are labelled with its name.
    let title = (args.files.len() > 1).then_some(name.as_str());
    if let Some(title) = title.filter(|_| !flags.json) {
        print(reporter, |out| writeln!(out, "==> {} <==", printable(title.as_bytes())))?;
    }
    let libraries = read_inputs(&flags.link, reporter)?;
    let options = options(&flags, args, reporter)?;
    let all = modules.iter().chain(&libraries);
    let all = Vec::from_iter(all.map(|(name, contents)| (name.as_str(), contents.as_slice())));
    for (_, output) in &flags.save {
        let included =
            Vec::from_iter(all.iter().flat_map(|&(name, contents)| included_paths(name, contents)));
        files::protect_inputs(&included, output.as_ref(), Content::Other, reporter);
    }
    let fail = |error| report(&error, title, reporter);
    if args.reading.checking.validate {
        // A text that states no version is validated in the one that it runs in.
        let chosen = engine::chosen_version(&all, &options).map_err(fail)?;
        check::check_contents(&modules, &args.reading, chosen, reporter)?;
    }
    let finished = engine::run(&all, &options).map_err(fail)?;
    if !args.reading.checking.validate {
        reporter.diagnostics(finished.outcome.diagnostics(), 0);
    }
    for warning in finished.outcome.warnings() {
        reporter.warning(titled(title, warning));
    }
    show(&finished.outcome, &flags, title, reporter)?;
    for error in finished.out_of_bounds.iter().chain(&finished.unmet) {
        report(error, title, reporter);
    }
    if finished.has_missed_default && (!args.flags.set.is_empty() || args.flags.groups.is_some()) {
        reporter.note("the file's own `--expect` is for its own inputs; `--no-expect` turns it off");
    }
    if finished.out_of_bounds.is_some() {
        if !flags.save.is_empty() {
            reporter.note("nothing is saved after an index out of bounds, unless `--unchecked` is given");
        }
        return Err(Reported);
    }
    save(&finished.outcome, &flags, reporter)?;
    if !finished.unmet.is_empty() {
        return Err(Reported);
    }
    Ok(if flags.expect.is_empty() { Success::NothingCompared } else { Success::Passed })
}

/// Exits with bad usage if a `--save` would replace a module, an expected value or another saved buffer.
/// It may replace the file of a `--set`, which carries a buffer from one run to the next.
fn refuse_harmful_saves(module: &Path, flags: &RunFlags, reporter: Reporter) {
    let mut inputs = vec![module];
    inputs.extend(flags.link.iter().map(PathBuf::as_path));
    inputs.extend(flags.expect.iter().filter_map(|(_, value)| file_of(value)));
    let outputs = Vec::from_iter(flags.save.iter().map(|(_, path)| Path::new(path)));
    for output in &outputs {
        files::protect_inputs(&inputs, output, Content::Other, reporter);
    }
    files::keep_outputs_apart(&outputs, reporter);
}

/// The path in a value of the form `@FILE`.
fn file_of(value: &str) -> Option<&Path> {
    value.strip_prefix('@').map(Path::new)
}

fn save(outcome: &Outcome, flags: &RunFlags, reporter: Reporter) -> Result<(), Reported> {
    for (name, path) in &flags.save {
        let bytes = outcome.bytes(name).unwrap_or_default();
        files::write(path.as_ref(), |out, _| out.write_all(&bytes)).map_err(|error| reporter.error(error))?;
    }
    Ok(())
}

/// The lists of `flags` start with the values from comments, which those of `args` override.
fn options(flags: &RunFlags, args: &RunArgs, reporter: Reporter) -> Result<Options, Reported> {
    let default_sets = flags.set.len() - args.flags.set.len();
    let default_expectations = flags.expect.len() - args.flags.expect.len();
    let mut sets = Vec::new();
    for (position, (name, value)) in load(&flags.set, reporter)?.into_iter().enumerate() {
        sets.push(Setting { name, value, precedence: usize::from(position >= default_sets) });
    }
    let mut expectations = Vec::new();
    for (position, (name, value)) in load(&flags.expect, reporter)?.into_iter().enumerate() {
        expectations.push(Expectation { name, value, is_default: position < default_expectations });
    }
    Ok(Options {
        assembler: configured(Assembler::new(), &args.reading),
        entry: flags.entry.clone(),
        sets,
        expectations,
        tolerance: flags.tolerance,
        saved: flags.save.iter().map(|(name, _)| name.clone()).collect(),
        groups: flags.groups.map(|sizes| sizes.xyz),
        local: flags.local.map(|sizes| sizes.xyz),
        dimensions: [flags.groups, flags.local].into_iter().flatten().map(|sizes| sizes.dimensions).max(),
        device: flags.device.clone(),
        watch: flags.watch.clone(),
        trace: flags.trace,
        invocation: flags.invocation,
        unchecked: flags.unchecked,
        isolation: Some(isolation(flags, reporter)?),
    })
}

/// Reads the values of the form `@FILE`, which share one size limit.
fn load(pairs: &[(String, String)], reporter: Reporter) -> Result<Vec<(String, Input)>, Reported> {
    let mut room = MAX_BYTES;
    let input = |(name, value): &(String, String)| {
        let Some(path) = file_of(value) else { return Ok((name.clone(), Input::Text(value.clone()))) };
        let bytes = files::read_raw(path, room).map_err(|error| reporter.error(error))?;
        room -= bytes.len() as u64;
        Ok((name.clone(), Input::Bytes(bytes)))
    };
    pairs.iter().map(input).collect()
}

fn isolation(flags: &RunFlags, reporter: Reporter) -> Result<Isolation, Reported> {
    let program = std::env::current_exe().map_err(|error| {
        reporter.error(format_args!("cannot find this program to start the driver with: {error}"))
    })?;
    Ok(Isolation { program, timeout: flags.timeout.unwrap_or(DEFAULT_TIMEOUT) })
}

fn show(outcome: &Outcome, flags: &RunFlags, file: Option<&str>, reporter: Reporter) -> Result<(), Reported> {
    // Raw bytes on standard output must stand alone.
    if !flags.save.iter().any(|(_, path)| matches!(Sink::of(path.as_ref()), Sink::StandardOutput)) {
        print(reporter, |out| match flags.json {
            true => write_json(outcome, file, out),
            false => write_text(outcome, out),
        })?;
    }
    if outcome.has_overflowed() {
        reporter.warning(format_args!(
            "the log has overflowed its {} MiB of values or {} MiB of text, so later ones are missing; `--invocation` narrows it",
            LOG_BYTES >> 20,
            MAX_PRINTED_BYTES >> 20
        ));
    }
    Ok(())
}

fn report(error: &spirv_asm_run::Error, title: Option<&str>, reporter: Reporter) -> Reported {
    match cause(error) {
        Cause::Located(error) => reporter.located_errors(error),
        Cause::Plain(failure) => reporter.error_with_notes(titled(title, &failure.message), &failure.notes),
    }
}

fn titled(title: Option<&str>, message: &str) -> String {
    title.map_or(message.into(), |title| format!("{title}: {message}"))
}

/// Fails only if neither Vulkan nor OpenCL has a device.
fn list_devices(flags: &RunFlags, reporter: Reporter) -> Result<(), Reported> {
    let isolation = isolation(flags, reporter)?;
    let mut lines = Vec::new();
    let mut errors = Vec::new();
    for (api, title) in [(Api::Vulkan, "Vulkan"), (Api::OpenCl, "OpenCL")] {
        match engine::list_devices(api, &isolation) {
            Ok(devices) => {
                lines.extend((0..).zip(devices).map(|(number, name)| format!("{title} {number}: {name}")))
            }
            Err(error) => errors.push(error),
        }
    }
    if lines.is_empty() {
        for error in &errors {
            report(error, None, reporter);
        }
        return Err(Reported);
    }
    for error in &errors {
        if let Cause::Plain(failure) = cause(error) {
            reporter.warning(&failure.message);
            for note in &failure.notes {
                reporter.note(note);
            }
        }
    }
    print(reporter, |out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line.as_bytes()))))
}
