//! `spvasm run`.
//!
//! `find` lists the tests, with the cases that `comments` reads. `one_test` runs each with its `options`, and `suite` does
//! that for many, with a summary and a `junit` report.

pub mod args;
mod comments;
mod find;
mod folder;
mod junit;
mod one_test;
mod options;
mod progress;
mod suite;

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use crate::batch::is_folder;
use crate::files::{self, print};
use crate::report::{Reported, Reporter, refuse_arguments};
use args::RunArgs;
use find::{Content, Found, Test};
use one_test::{Shared, Verdict};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_run::command::{Api, Isolation, Tools, built_in_device};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub fn run(args: &RunArgs) -> Result<(), Reported> {
    let reporter = Reporter::new(args.reading.checking.message_format);
    let program = std::env::current_exe().map_err(|error| {
        reporter.error(format_args!("cannot find this program to start the driver with: {error}"))
    })?;
    let isolation = Isolation::new(program, args.flags.timeout.unwrap_or(DEFAULT_TIMEOUT));
    if args.list_devices {
        return list_devices(&isolation, reporter);
    }
    let Found { tests, files, searched } = find::find(args);
    let are_all_read = tests.iter().all(|test| !matches!(test.content, Content::Unreadable(_)));
    if let Some(name) = find::unmatched_name(&tests, &args.suite).filter(|_| are_all_read) {
        return Err(reporter.error(format_args!("`{name}` matches no test")));
    }
    if tests.is_empty() {
        searched?;
        return Err(reporter.error("none of these files is a test"));
    }
    if tests.len() > 1 && !args.flags.save.is_empty() {
        refuse_arguments(
            "--save takes the buffer of one run, and there are several; give one file, or choose with --case",
        );
    }
    let saved = args.flags.save.iter().map(|(_, path)| Path::new(path));
    files::keep_outputs_apart(&Vec::from_iter(saved.chain(args.suite.junit.as_deref())), reporter);
    if let Some(report) = &args.suite.junit {
        files::protect_inputs(&files, report, files::Content::Other, reporter);
    }

    let has_several = tests.len() > 1 || files.len() > 1 || args.files.iter().any(|path| is_folder(path));
    let is_suite = has_several
        || args.suite.junit.is_some()
        || matches!(tests[0].content, Content::Script(_) | Content::Module(_, Some(_)));
    let shared =
        Shared { args, isolation, tools: Tools::default(), is_suite, has_several, devices: Mutex::default() };
    let result = if is_suite {
        suite::run(&tests, &shared, reporter)
    } else {
        run_plainly(&tests[0], &shared, reporter)
    };
    result.and(searched)
}

/// A single module prints as it goes, and has a summary only if it is skipped.
fn run_plainly(test: &Test, shared: &Shared<'_>, reporter: Reporter) -> Result<(), Reported> {
    let verdict = one_test::run(test, shared, reporter, &mut |write| print(reporter, |out| write(out)));
    shared.report_devices(reporter);
    match verdict {
        Verdict::Passed | Verdict::NothingCompared => Ok(()),
        Verdict::Failed | Verdict::TimedOut => Err(Reported),
        skipped @ Verdict::Skipped(_) => {
            suite::report_status(test, &skipped, reporter);
            suite::Counts::of([&skipped]).report(reporter);
            Ok(())
        }
    }
}

/// A kind of driver that has no device gets a warning.
fn list_devices(isolation: &Isolation, reporter: Reporter) -> Result<(), Reported> {
    let mut lines = vec![built_in_device()];
    let mut failures = Vec::new();
    for (api, title) in [(Api::Vulkan, "Vulkan"), (Api::OpenCl, "OpenCL")] {
        match isolation.list_devices(api) {
            Ok(devices) => {
                lines.extend((0..).zip(devices).map(|(number, name)| format!("{title} {number}: {name}")))
            }
            Err(failure) => failures.push(failure),
        }
    }
    for failure in &failures {
        reporter.warning(&failure.message);
        for note in &failure.notes {
            reporter.note(note);
        }
    }
    print(reporter, |out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line.as_bytes()))))
}
