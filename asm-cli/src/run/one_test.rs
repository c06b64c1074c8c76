//! Runs one test, shows what it has left, and judges it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::{Mutex, PoisonError};

use super::args::{RunArgs, RunFlags, SubgroupSize};
use super::find::{Content, ModuleFile, Test};
use super::folder::beside;
use super::options::{ExpectedFinding, Layers, file_of, options};
use super::progress;
use crate::assemble::read_inputs;
use crate::batch::workers::Task;
use crate::files::{self, Sink};
use crate::report::{Reported, Reporter};
use crate::{check, validate};
use spirv_asm_compile::included_paths;
use spirv_asm_core::binary::MAX_INPUT_BYTES;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::{Check, Diagnostic, Severity};
use spirv_asm_run::command::{
    self as engine, Cause, Ending, FileKind, Finished, Isolation, LOG_BYTES, MAX_BYTES, MAX_PRINTED_BYTES,
    Script, Tools, cause, dispatch_position, has_timed_out, write_buffers, write_json, write_logged,
};
use spirv_asm_run::{Error, Outcome};

/// How a test has ended.
#[derive(Clone, PartialEq, Eq)]
pub enum Verdict {
    /// It has met at least one expectation.
    Passed,
    NothingCompared,
    /// It holds the reason for skipping.
    Skipped(String),
    Failed,
    TimedOut,
}

/// What all tests of a call share.
pub struct Shared<'a> {
    pub args: &'a RunArgs,
    pub isolation: Isolation,
    pub tools: Tools,
    /// Whether there is a line for each test and a summary. If not, this is one plain run.
    pub is_suite: bool,
    /// Whether the outputs and errors of a test must say which one it is.
    pub has_several: bool,
    /// What the tests have run on so far, each with their number.
    pub devices: Mutex<BTreeMap<String, usize>>,
}

impl Shared<'_> {
    /// Says what the tests have run on.
    pub fn report_devices(&self, reporter: Reporter) {
        let devices = self.devices.lock().unwrap_or_else(PoisonError::into_inner);
        for (device, count) in devices.iter() {
            match devices.len() {
                1 => reporter.note(format_args!("ran on {device}")),
                _ => reporter.note(format_args!("{count} ran on {device}")),
            }
        }
    }
}

/// Writes to standard output, now or in the test's turn.
pub type Print<'p> = dyn FnMut(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<(), Reported> + 'p;

pub fn run(test: &Test, shared: &Shared<'_>, reporter: Reporter, print: &mut Print<'_>) -> Verdict {
    let title = shared.has_several.then(|| test.name());
    let mut run = TestRun { test, shared, title, expected_findings: Vec::new(), reporter, print };
    let verdict = match &test.content {
        Content::Module(file, case) => run.module(file, *case),
        Content::Script(contents) => run.script(contents.as_deref()),
        Content::Unreadable(report) => {
            reporter.forward(report);
            Err(Reported)
        }
    };
    verdict.unwrap_or(Verdict::Failed)
}

struct TestRun<'r, 'p> {
    test: &'r Test,
    shared: &'r Shared<'r>,
    title: Option<String>,
    expected_findings: Vec<ExpectedFinding>,
    reporter: Reporter<'r>,
    print: &'r mut Print<'p>,
}

impl TestRun<'_, '_> {
    fn module(&mut self, file: &ModuleFile, case: Option<usize>) -> Result<Verdict, Reported> {
        let &Shared { args, is_suite, .. } = self.shared;
        let reporter = self.reporter;
        let layers = Layers::new(&file.comments, case, args);
        let flags = layers.joined();
        self.expected_findings = layers.expected_findings();
        let name = files::name(&self.test.path);
        let mut all = vec![(name.as_str(), file.contents.as_slice())];
        // The report is written even if a library cannot be read.
        let libraries =
            read_inputs(&flags.link, reporter).inspect_err(|_| self.protect_inputs(&flags, &all))?;
        all.extend(libraries.iter().map(|(name, contents)| (name.as_str(), contents.as_slice())));
        self.protect_inputs(&flags, &all);
        let may_skip = !args.suite.no_skip && flags.save.is_empty();
        if let Some(check) = expected_of_runs(&flags).find(|_| flags.unchecked && may_skip) {
            return Ok(Verdict::Skipped(format!("it expects `{check}`, which `--unchecked` turns off")));
        }
        let dispatches = layers.dispatches(reporter)?;
        let options = options(&flags, self.shared);
        // A text that states no version is validated in the one that it runs in. If it has none, the run says why.
        if args.reading.checking.validate
            && let Ok(chosen) = engine::chosen_version(&all, dispatches[0].entry.as_deref(), &options)
        {
            check::check_contents(&[(name.clone(), file.contents.clone())], &args.reading, chosen, reporter)?;
        }
        let result = engine::run(&all, &dispatches, &options);
        progress::erase();
        match result {
            Ok(finished) => self.judge_finished(&finished, &flags),
            Err(error) => {
                // Whoever runs a single module wants its result, unless it is a test that is only on the wrong device.
                let is_lack_of_device = error.diagnostics().is_empty();
                Ok(self.judge_error(
                    &error,
                    &flags,
                    is_suite || is_lack_of_device && layers.has_own_expectation(),
                ))
            }
        }
    }

    fn script(&mut self, contents: Option<&[u8]>) -> Result<Verdict, Reported> {
        let Shared { args, isolation, tools, .. } = self.shared;
        let flags = &args.flags;
        let path = &self.test.path;
        self.expected_findings = ExpectedFinding::all_of(flags, 0..usize::MAX);
        if let Some(flag) = flag_for_modules(flags) {
            let message =
                format!("`--{flag}` is for a module, and a script has its own inputs and expectations");
            return Err(self.reporter.error(self.titled(&message)));
        }
        let read_now =
            if contents.is_none() { read_inputs(slice::from_ref(path), self.reporter)? } else { Vec::new() };
        let contents = contents.unwrap_or_else(|| &read_now[0].1);
        self.protect_inputs(flags, &[]);
        let (shared, reporter) = (self.shared, self.reporter);
        let read_file = |written: &str, kind| {
            let found = beside(path, written.as_ref())?;
            protect(slice::from_ref(&found), flags, shared, reporter);
            let contents = match kind {
                FileKind::Text => files::read(&found, MAX_INPUT_BYTES),
                FileKind::Binary => files::read_raw(&found, MAX_BYTES),
            };
            Ok((files::name(&found), contents.map_err(|error| error.cause.to_string())?))
        };
        let mut script = match Script::read(&files::name(path), contents, &read_file) {
            Ok(script) => script,
            Err(error) => return Ok(self.judge_error(&error, flags, true)),
        };
        if args.no_expect {
            script.drop_expectations();
        }
        // Our timeout also covers the driver's compiling, which Amber's does not. So a script may only raise it.
        let timeout = flags.timeout.or(script.timeout().map(|own| own.max(isolation.timeout)));
        let options = options(&RunFlags { timeout, ..flags.clone() }, self.shared);
        if args.reading.checking.validate {
            for (name, binary) in script.modules(&options, tools).unwrap_or_default() {
                validate::binary(&name, bytemuck::cast_slice(&binary), &args.reading, reporter)?;
            }
        }
        match script.run(&options, tools) {
            Ok(finished) => self.judge_finished(&finished, flags),
            Err(error) => Ok(self.judge_error(&error, flags, true)),
        }
    }

    /// Exits with bad usage if an output would replace the test, a module, an expected value or a file that one of `texts` includes.
    /// A `--save` may replace the file of a `--set`, which carries a buffer from one run to the next.
    fn protect_inputs(&self, flags: &RunFlags, texts: &[(&str, &[u8])]) {
        if flags.save.is_empty() && self.shared.args.suite.junit.is_none() {
            return;
        }
        let mut inputs = [slice::from_ref(&self.test.path), &flags.link].concat();
        inputs.extend(texts.iter().flat_map(|(name, contents)| included_paths(name, contents)));
        inputs.extend(flags.expect.iter().filter_map(|(_, value)| file_of(value)).map(Path::to_owned));
        protect(&inputs, flags, self.shared, self.reporter);
        if let Some(report) = &self.shared.args.suite.junit {
            let set_from = Vec::from_iter(flags.set.iter().filter_map(|(_, value)| file_of(value)));
            files::protect_inputs(&set_from, report, files::Content::Other, self.reporter);
        }
    }

    /// Judges a run that has not come to its end. It passes if that is only for the findings that it expects.
    fn judge_error(&self, error: &Error, flags: &RunFlags, may_skip: bool) -> Verdict {
        let errors =
            Vec::from_iter(error.diagnostics().iter().filter(|found| found.severity() == Severity::Error));
        if !errors.is_empty()
            && errors.iter().all(|found| self.is_expected(found, None))
            && flags.save.is_empty()
        {
            if !flags.expect.is_empty() {
                self.report(error);
                self.reporter
                    .note("the finding is expected, but it stops the run, so no `--expect` can be compared");
                return Verdict::Failed;
            }
            return if self
                .has_all_findings(&Vec::from_iter(error.diagnostics().iter().map(|found| (found, None))))
            {
                Verdict::Passed
            } else {
                Verdict::Failed
            };
        }
        if error.is_unsupported() && may_skip && flags.save.is_empty() && !self.shared.args.suite.no_skip {
            return Verdict::Skipped(match cause(error) {
                Cause::Plain(failure) if failure.notes.is_empty() => failure.message.clone(),
                Cause::Plain(failure) => format!("{}: {}", failure.message, failure.notes.join("; ")),
                Cause::Located(_) => {
                    format!("{} (line {})", errors[0].message(), errors[0].location().line())
                }
            });
        }
        self.report(error);
        if has_timed_out(error) { Verdict::TimedOut } else { Verdict::Failed }
    }

    fn judge_finished(&mut self, finished: &Finished, flags: &RunFlags) -> Result<Verdict, Reported> {
        let Finished { outcome, unmet, .. } = finished;
        let reporter = self.reporter;
        let args = self.shared.args;
        if !args.reading.checking.validate {
            let unexpected = outcome.diagnostics().iter().filter(|found| !self.is_expected(found, None));
            reporter.diagnostics(&Vec::from_iter(unexpected.cloned()), 0);
        }
        for warning in outcome.warnings() {
            reporter.warning(self.titled(warning));
        }
        let device = match &finished.compared_with {
            Some(driver) => format!("{} and on {driver}", outcome.device()),
            None => outcome.device().into(),
        };
        *self.shared.devices.lock().unwrap_or_else(PoisonError::into_inner).entry(device).or_default() += 1;
        let ending = match finished.stopped {
            Some(_) => Ending::TimedOut,
            None if finished.has_ended() => Ending::Finished,
            None => Ending::Deadlocked,
        };
        self.show(outcome, flags, ending)?;
        let of_run =
            outcome.findings().iter().map(|found| (found.diagnostic(), Some(dispatch_position(found))));
        let unexpected = of_run.clone().filter(|&(found, dispatch)| !self.is_expected(found, dispatch));
        let unexpected = Vec::from_iter(unexpected.map(|(found, _)| found.clone()));
        let made = Vec::from_iter(outcome.diagnostics().iter().map(|found| (found, None)).chain(of_run));
        reporter.diagnostics(&unexpected, if unexpected.is_empty() { 0 } else { outcome.omitted_findings() });
        for error in unmet {
            self.report(error);
        }
        for note in &finished.notes {
            reporter.note(self.titled(note));
        }
        if let Some(timeout) = &finished.stopped {
            self.report(timeout);
            return Ok(Verdict::TimedOut);
        }
        if finished.has_missed_default && (!args.flags.set.is_empty() || args.flags.groups.is_some()) {
            reporter.note("the file's own `--expect` is for its own inputs; `--no-expect` turns it off");
        }
        let has_faults = unexpected.iter().any(|found| found.severity() == Severity::Error);
        // A driver finds only indexes out of bounds.
        if let Some(check) =
            expected_of_runs(flags).find(|&check| check != Check::OutOfBounds && !finished.is_built_in)
            && !args.suite.no_skip
            && flags.save.is_empty()
            && !has_faults
            && unmet.is_empty()
        {
            return Ok(Verdict::Skipped(format!(
                "it expects `{check}`, which only the built-in executor finds"
            )));
        }
        let has_all_findings = self.has_all_findings(&made);
        if has_faults {
            if !flags.save.is_empty() {
                reporter
                    .note("nothing is saved after a finding, unless `--allow` or `--unchecked` turns it off");
            }
            return Err(Reported);
        }
        if ending == Ending::Deadlocked && (finished.expectations > 0 || !flags.save.is_empty()) {
            return Err(reporter.error(
                self.titled("the deadlock is expected, but it leaves no buffer to compare or to save"),
            ));
        }
        for (name, path) in &flags.save {
            let bytes = outcome.bytes(name).unwrap_or_default();
            files::write(path.as_ref(), |out, _| out.write_all(&bytes))
                .map_err(|error| reporter.error(error))?;
        }
        if !unmet.is_empty() || !has_all_findings {
            return Err(Reported);
        }
        Ok(if finished.expectations + flags.expect_finding.len() == 0 {
            Verdict::NothingCompared
        } else {
            Verdict::Passed
        })
    }

    fn is_expected(&self, found: &Diagnostic, dispatch: Option<usize>) -> bool {
        self.expected_findings.iter().any(|expected| expected.covers(found, dispatch))
    }

    /// Reports each expected finding that is not among those that were made, each of which comes with its dispatch.
    fn has_all_findings(&self, made: &[(&Diagnostic, Option<usize>)]) -> bool {
        let is_missing = |expected: &&ExpectedFinding| {
            !made.iter().any(|&(found, dispatch)| expected.covers(found, dispatch))
        };
        let missing = Vec::from_iter(self.expected_findings.iter().filter(is_missing));
        for ExpectedFinding { code, .. } in &missing {
            self.reporter.error(self.titled(&format!("the finding `{code}` is expected, and there is none")));
        }
        missing.is_empty()
    }

    /// A test that was found in a folder does not show its buffers, unless it is as JSON. Neither does one that has not ended.
    fn show(&mut self, outcome: &Outcome, flags: &RunFlags, ending: Ending) -> Result<(), Reported> {
        let file = files::name(&self.test.path);
        let mut labels = Vec::from_iter(self.title.is_some().then_some(("file", file.as_str())));
        labels.extend(self.test.case().map(|case| ("case", case)));
        let shows_buffers = self.test.is_given && ending == Ending::Finished;
        let has_text = shows_buffers || outcome.watched().next().is_some() || !outcome.printed().is_empty();
        let title = self.title.as_deref().filter(|_| has_text);
        // Raw bytes on standard output must stand alone.
        if !flags.save.iter().any(|(_, path)| matches!(Sink::of(path.as_ref()), Sink::StandardOutput)) {
            (self.print)(&|out| {
                if flags.json {
                    return write_json(outcome, &labels, ending, out);
                }
                if let Some(title) = title {
                    writeln!(out, "==> {} <==", printable(title.as_bytes()))?;
                }
                write_logged(outcome, out)?;
                if shows_buffers { write_buffers(outcome, out) } else { Ok(()) }
            })?;
        }
        if outcome.has_overflowed() {
            self.reporter.warning(format_args!(
                "the log has overflowed its {} MiB of values or {} MiB of text, so later ones are missing; `--invocation` narrows it",
                LOG_BYTES >> 20,
                MAX_PRINTED_BYTES >> 20
            ));
        }
        Ok(())
    }

    fn report(&self, error: &Error) {
        match cause(error) {
            Cause::Located(error) => self.reporter.located_errors(error),
            Cause::Plain(failure) => {
                self.reporter.error_with_notes(self.titled(&failure.message), &failure.notes)
            }
        };
    }

    fn titled(&self, message: &str) -> String {
        self.title.as_ref().map_or(message.into(), |title| format!("{title}: {message}"))
    }
}

/// Exits with bad usage if a `--save` or the `--junit` report would replace one of `inputs`.
fn protect(inputs: &[PathBuf], flags: &RunFlags, shared: &Shared<'_>, reporter: Reporter) {
    for output in flags.save.iter().map(|(_, path)| Path::new(path)).chain(shared.args.suite.junit.as_deref())
    {
        files::protect_inputs(inputs, output, files::Content::Other, reporter);
    }
}

/// The expected findings that only a run can have.
fn expected_of_runs(flags: &RunFlags) -> impl Iterator<Item = Check> {
    flags
        .expect_finding
        .iter()
        .filter_map(|code| code.parse().ok())
        .filter(|check: &Check| check.is_of_runs())
}

/// The first flag that is given and that a script has no use for.
fn flag_for_modules(flags: &RunFlags) -> Option<&'static str> {
    let given = [
        ("set", !flags.set.is_empty()),
        ("buffer", !flags.buffer.is_empty()),
        ("expect", !flags.expect.is_empty()),
        ("link", !flags.link.is_empty()),
        ("entry", flags.entry.is_some()),
        ("groups", flags.groups.is_some()),
        ("local", flags.local.is_some()),
        (
            "tolerance",
            flags.tolerance.is_some() && !flags.compare && flags.subgroup_size != Some(SubgroupSize::All),
        ),
    ];
    given.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
}
