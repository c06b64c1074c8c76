//! Runs tests on all cores, with a line for each and a summary.

use std::sync::{OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use clap::builder::styling::AnsiColor;

use super::find::Test;
use super::junit;
use super::one_test::{self, Shared, Verdict};
use crate::batch::workers::{self, Task};
use crate::files;
use crate::report::{Reported, Reporter};

/// How one test went.
#[derive(Clone)]
pub struct Record {
    pub verdict: Verdict,
    pub time: Duration,
    /// Its errors and warnings. They are kept only for a JUnit report.
    pub report: String,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub not_compared: usize,
}

impl Counts {
    pub fn of<'v>(verdicts: impl IntoIterator<Item = &'v Verdict>) -> Self {
        let mut counts = Self::default();
        for verdict in verdicts {
            *match verdict {
                Verdict::Passed => &mut counts.passed,
                Verdict::Failed | Verdict::TimedOut => &mut counts.failed,
                Verdict::Skipped(_) => &mut counts.skipped,
                Verdict::NothingCompared => &mut counts.not_compared,
            } += 1;
        }
        counts
    }

    pub fn report(self, reporter: Reporter) {
        let Self { passed, failed, skipped, not_compared } = self;
        let rest = if not_compared > 0 {
            format!(", {not_compared} ran with nothing compared")
        } else {
            String::new()
        };
        reporter.note(format_args!("{passed} passed, {failed} failed, {skipped} skipped{rest}"));
    }
}

pub fn report_status(test: &Test, verdict: &Verdict, reporter: Reporter) {
    let (status, color, reason) = match verdict {
        Verdict::Passed => ("passed", AnsiColor::BrightGreen, None),
        Verdict::Failed | Verdict::TimedOut => ("failed", AnsiColor::BrightRed, None),
        Verdict::Skipped(reason) => ("skipped", AnsiColor::Yellow, Some(reason.as_str())),
        Verdict::NothingCompared => ("ran", AnsiColor::Yellow, Some("nothing is compared")),
    };
    reporter.test_status(status, color, &test.name(), reason);
}

/// Goes on after a failure.
pub fn run(tests: &[Test], shared: &Shared<'_>, reporter: Reporter) -> Result<(), Reported> {
    let flags = &shared.args.suite;
    let threads = flags.jobs.map_or_else(workers::cores, usize::from).min(tests.len());
    let exclusion = (threads > 1).then(RwLock::default);
    let records = Vec::from_iter(tests.iter().map(|_| OnceLock::new()));
    let started = Instant::now();
    workers::run(tests, threads, shared.args.reading.checking.message_format, &|test, reporter, output| {
        let mut record = run_with_retry(test, shared, exclusion.as_ref(), output);
        reporter.forward(&record.report);
        report_status(test, &record.verdict, reporter);
        if flags.junit.is_none() {
            record.report = String::new();
        }
        let _ = records[test.position].set(record);
        Ok(())
    })?;

    // A test has no record after an internal error, or if a closed standard output has stopped the others.
    let unfinished = Record {
        verdict: Verdict::Failed,
        time: Duration::ZERO,
        report: "the test has not come to its end".into(),
    };
    let records = Vec::from_iter(
        records.into_iter().map(|record| record.into_inner().unwrap_or_else(|| unfinished.clone())),
    );
    let mut result = Ok(());
    if let Some(path) = &flags.junit {
        result = files::write(path, |out, _| junit::write(tests, &records, started.elapsed(), out))
            .map_err(|error| reporter.error(error));
    }
    let counts = Counts::of(records.iter().map(|record| &record.verdict));
    if counts.failed > 0 {
        result = Err(Reported);
    }
    if counts.failed > 0 && tests.len() > 1 {
        let failed = tests
            .iter()
            .zip(&records)
            .filter(|(_, record)| matches!(record.verdict, Verdict::Failed | Verdict::TimedOut));
        let names = Vec::from_iter(failed.map(|(test, _)| test.name()));
        reporter.error_with_notes(
            format_args!("{} of {} tests have failed:", counts.failed, tests.len()),
            &names,
        );
    }
    shared.report_devices(reporter);
    counts.report(reporter);
    result
}

/// Tests that run side by side share the cores and the GPU. So one that times out among others gets a second try
/// alone, for which it takes `exclusion` as its writer.
fn run_with_retry(
    test: &Test,
    shared: &Shared<'_>,
    exclusion: Option<&RwLock<()>>,
    output: &mut Vec<u8>,
) -> Record {
    let format = shared.args.reading.checking.message_format;
    let mut attempt = |is_second: bool| {
        let started = Instant::now();
        output.clear();
        let (verdict, report) = Reporter::buffered(format, |reporter| {
            let verdict = one_test::run(test, shared, reporter, &mut |write| {
                write(output).map_err(|error| reporter.error(error))
            });
            if is_second && verdict != Verdict::TimedOut {
                reporter.warning(format_args!(
                    "{}: it timed out beside other tests, and was run again alone",
                    test.name()
                ));
            }
            verdict
        });
        Record { verdict, time: started.elapsed(), report }
    };
    let Some(exclusion) = exclusion else { return attempt(false) };
    let first = {
        let _beside_others = exclusion.read().unwrap_or_else(PoisonError::into_inner);
        attempt(false)
    };
    if first.verdict != Verdict::TimedOut {
        return first;
    }
    let _alone = exclusion.write().unwrap_or_else(PoisonError::into_inner);
    attempt(true)
}
