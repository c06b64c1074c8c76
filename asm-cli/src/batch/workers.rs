//! Does jobs on all cores, and prints their reports and outputs in the jobs' order.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::{mem, thread};

use super::progress::{self, Progress};
use crate::args::MessageFormat;
use crate::files::{self, FileError};
use crate::report::{self, Reported, Reporter};

/// The limit on the running jobs' inputs plus the reports and outputs that wait to be printed. A larger input runs alone.
const MAX_LOAD_BYTES: u64 = 128 << 20;
/// Each thread has files open, and macOS allows a process 256.
const MAX_THREADS: usize = 64;
const UNPOISONED: &str = "no job runs under the lock";

/// What the workers must know of a job.
pub trait Task: Sync {
    /// What the progress line calls several, such as `files`.
    const PLURAL: &'static str;

    fn name(&self) -> String;

    /// The bytes that it reads, or 0 if that is not known.
    fn size(&self) -> u64;

    fn reads_standard_input(&self) -> bool;
}

/// It adds to the bytes for standard output, which are printed even if it fails.
type Work<'w, T> = dyn Fn(&T, Reporter, &mut Vec<u8>) -> Result<(), Reported> + Sync + 'w;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Returns how many jobs have failed. It is an error only if standard output cannot be written.
pub fn run<T: Task>(
    jobs: &[T],
    threads: usize,
    format: MessageFormat,
    work: &Work<'_, T>,
) -> Result<usize, Reported> {
    let queue = Queue { jobs, state: Mutex::default(), has_room: Condvar::new(), has_ended: Condvar::new() };
    thread::scope(|scope| {
        // If no thread can be spawned, this one does all the work.
        for _ in 1..threads.min(MAX_THREADS).min(jobs.len()) {
            let _ = thread::Builder::new().spawn_scoped(scope, || queue.work(format, work));
        }
        // The progress line would mix with what the user types, or with what `fmt -` prints.
        if io::stderr().is_terminal() && !jobs.iter().any(T::reads_standard_input) {
            let _ = thread::Builder::new().spawn_scoped(scope, || queue.show_progress());
        }
        queue.work(format, work);
    });
    let State { failed, write_error, .. } = queue.state.into_inner().expect(UNPOISONED);
    match write_error.filter(|error| !error.is_closed_pipe()) {
        Some(error) => Err(Reporter::new(format).error(error)),
        None => Ok(failed),
    }
}

struct Queue<'j, T> {
    jobs: &'j [T],
    state: Mutex<State>,
    has_room: Condvar,
    has_ended: Condvar,
}

#[derive(Default)]
struct State {
    started: usize,
    printed: usize,
    failed: usize,
    /// The finished jobs that come after an unfinished one, by position.
    waiting: BTreeMap<usize, Finished>,
    /// Once standard output has failed, no further job starts.
    write_error: Option<FileError>,
    load_bytes: u64,
    /// Whether a thread waits on `has_room`. Notifying costs a system call even if none does.
    is_room_awaited: bool,
    progress: Progress,
}

/// What a job has for standard error and for standard output.
struct Finished {
    report: String,
    output: Vec<u8>,
}

impl Finished {
    fn size(&self) -> u64 {
        (self.report.len() + self.output.len()) as u64
    }
}

impl State {
    fn print(&mut self, Finished { report, output }: Finished) {
        if !output.is_empty() && self.write_error.is_none() {
            self.progress.erase();
            self.write_error = files::write("-".as_ref(), |out, _| out.write_all(&output)).err();
        }
        if !report.is_empty() {
            self.progress.erase();
            report::print(&report);
        }
    }

    /// Whether all that will ever start of that many jobs has been printed.
    fn has_ended(&self, jobs: usize) -> bool {
        self.printed == if self.write_error.is_some() { self.started } else { jobs }
    }

    /// There is always room while no job runs, so the queue cannot stall.
    fn has_room_for(&self, job: &impl Task) -> bool {
        self.started == self.printed || self.load_bytes.saturating_add(job.size()) <= MAX_LOAD_BYTES
    }
}

impl<T: Task> Queue<'_, T> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(UNPOISONED)
    }

    fn work(&self, format: MessageFormat, work: &Work<'_, T>) {
        while let Some((position, job)) = self.start_next() {
            let mut output = Vec::new();
            let (outcome, report) = Reporter::buffered(format, |reporter| {
                // After a panic, the other threads would wait for this job's report for ever.
                catch_unwind(AssertUnwindSafe(|| work(job, reporter, &mut output)))
                    .unwrap_or_else(|_| Err(reporter.error(format_args!("{}: internal error", job.name()))))
            });
            self.finish(position, outcome, Finished { report, output });
        }
    }

    fn start_next(&self) -> Option<(usize, &T)> {
        let must_wait = |state: &mut State| {
            let is_full = self.jobs.get(state.started).is_some_and(|job| !state.has_room_for(job));
            state.is_room_awaited |= is_full;
            is_full
        };
        let mut state = self.has_room.wait_while(self.lock(), must_wait).expect(UNPOISONED);
        let position = state.started;
        let job = self.jobs.get(state.started).filter(|_| state.write_error.is_none())?;
        state.started += 1;
        state.load_bytes += job.size();
        Some((position, job))
    }

    fn finish(&self, position: usize, outcome: Result<(), Reported>, finished: Finished) {
        let state = &mut *self.lock();
        state.failed += usize::from(outcome.is_err());
        state.load_bytes = state.load_bytes - self.jobs[position].size() + finished.size();
        state.waiting.insert(position, finished);
        while let Some(finished) = state.waiting.remove(&state.printed) {
            state.printed += 1;
            state.load_bytes -= finished.size();
            state.print(finished);
        }
        if mem::take(&mut state.is_room_awaited) {
            self.has_room.notify_all();
        }
        if state.has_ended(self.jobs.len()) {
            self.has_ended.notify_all();
        }
    }

    fn show_progress(&self) {
        let is_running = |state: &mut State| !state.has_ended(self.jobs.len());
        let mut pause = progress::DELAY;
        loop {
            let (mut state, wait) =
                self.has_ended.wait_timeout_while(self.lock(), pause, is_running).expect(UNPOISONED);
            if !wait.timed_out() {
                return state.progress.erase();
            }
            let done = state.printed + state.waiting.len();
            state.progress.show(done, self.jobs.len(), T::PLURAL);
            pause = progress::INTERVAL;
        }
    }
}
