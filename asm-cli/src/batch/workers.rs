//! Does jobs on all cores, and prints their reports and outputs in the jobs' order.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::{mem, thread};

use super::Job;
use super::progress::{self, Progress};
use crate::args::MessageFormat;
use crate::files::{self, FileError};
use crate::report::{self, Reported, Reporter};

/// The limit on the running jobs' inputs plus the reports and outputs that wait to be printed. A larger input runs alone.
const MAX_LOAD_BYTES: u64 = 128 << 20;
/// Replacing a small file is mostly waiting for the disk, and meanwhile another thread can have the core.
const THREADS_PER_CORE: usize = 4;
/// Each thread has files open, and macOS allows a process 256.
const MAX_THREADS: usize = 64;
const UNPOISONED: &str = "no job runs under the lock";

type Work<'w> = dyn Fn(&Job, Reporter) -> Result<Vec<u8>, Reported> + Sync + 'w;

pub fn run(jobs: &[Job], format: MessageFormat, work: &Work<'_>) -> Result<(), Reported> {
    let queue = Queue { jobs, state: Mutex::default(), has_room: Condvar::new(), has_ended: Condvar::new() };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let is_terminal = io::stderr().is_terminal();
    thread::scope(|scope| {
        // If no thread can be spawned, this one does all the work.
        for _ in 1..(cores * THREADS_PER_CORE).min(MAX_THREADS).min(jobs.len()) {
            let _ = thread::Builder::new().spawn_scoped(scope, || queue.work(format, work));
        }
        // The progress line would mix with what the user types, or with what `fmt -` prints.
        if is_terminal && !jobs.iter().any(|job| files::is_standard(&job.input)) {
            let _ = thread::Builder::new().spawn_scoped(scope, || queue.show_progress());
        }
        queue.work(format, work);
    });
    let State { failed, write_error, .. } = queue.state.into_inner().expect(UNPOISONED);
    if let Some(error) = write_error.filter(|error| !error.is_closed_pipe()) {
        return Err(Reporter::new(format).error(error));
    }
    if failed > 0 && is_terminal {
        Reporter::new(format).note(format_args!("{failed} of {} files have failed", jobs.len()));
    }
    if failed > 0 { Err(Reported) } else { Ok(()) }
}

struct Queue<'j> {
    jobs: &'j [Job],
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
        if !report.is_empty() {
            self.progress.erase();
            report::print(&report);
        }
        if !output.is_empty() && self.write_error.is_none() {
            self.progress.erase();
            self.write_error = files::write("-".as_ref(), |out, _| out.write_all(&output)).err();
        }
    }

    /// Whether all that will ever start of that many jobs has been printed.
    fn has_ended(&self, jobs: usize) -> bool {
        self.printed == if self.write_error.is_some() { self.started } else { jobs }
    }

    /// There is always room while no job runs, so the queue cannot stall.
    fn has_room_for(&self, job: &Job) -> bool {
        self.started == self.printed || self.load_bytes.saturating_add(job.size) <= MAX_LOAD_BYTES
    }
}

impl Queue<'_> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(UNPOISONED)
    }

    fn work(&self, format: MessageFormat, work: &Work<'_>) {
        while let Some((position, job)) = self.start_next() {
            let (outcome, report) = Reporter::buffered(format, |reporter| {
                // After a panic, the other threads would wait for this job's report for ever.
                catch_unwind(AssertUnwindSafe(|| work(job, reporter))).unwrap_or_else(|_| {
                    Err(reporter.error(format_args!("{}: internal error", files::name(&job.input))))
                })
            });
            self.finish(position, outcome, report);
        }
    }

    fn start_next(&self) -> Option<(usize, &Job)> {
        let must_wait = |state: &mut State| {
            let is_full = self.jobs.get(state.started).is_some_and(|job| !state.has_room_for(job));
            state.is_room_awaited |= is_full;
            is_full
        };
        let mut state = self.has_room.wait_while(self.lock(), must_wait).expect(UNPOISONED);
        let position = state.started;
        let job = self.jobs.get(state.started).filter(|_| state.write_error.is_none())?;
        state.started += 1;
        state.load_bytes += job.size;
        Some((position, job))
    }

    fn finish(&self, position: usize, outcome: Result<Vec<u8>, Reported>, report: String) {
        let state = &mut *self.lock();
        state.failed += usize::from(outcome.is_err());
        let finished = Finished { report, output: outcome.unwrap_or_default() };
        state.load_bytes = state.load_bytes - self.jobs[position].size + finished.size();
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
            state.progress.show(done, self.jobs.len());
            pause = progress::INTERVAL;
        }
    }
}
