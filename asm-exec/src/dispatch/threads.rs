//! Runs batches on several threads, and undoes that unless one thread would have given the same result.
//!
//! Each thread takes its batches in rising order, and marks the words that it reads and writes. If no thread has written a
//! word that another has touched, their order made no difference. An atomic on a buffer is deferred, and takes effect at
//! the end in the order of the batches. One whose result is used ends the attempt, and so do prints and findings.
//!
//! Each thread looks for races among its own batches. Any other race would make the marks meet, since the batches that ran
//! before the attempt count as one more thread.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{iter, thread};

use super::{Control, MAX_HISTORY_BYTES};
use crate::code::Code;
use crate::launch::MAX_STATE_BYTES;
use crate::machine::{Batch, DEFERRED, Deferred, Marks, PAGE, READ, Status, WRITTEN, World};
use crate::memory::zeroed;
use crate::report::Position;

/// About what it costs to start threads, and to keep and compare the marks of one word.
const COST_OF_THREADS: Duration = Duration::from_micros(400);
const COST_OF_A_WORD: Duration = Duration::from_nanos(4);
/// With so few batches, timing the first alone would lose much. So they go to threads at once, unless the buffers are large.
const FEW_BATCHES: u32 = 32;
/// A thread takes up to this many batches in a row, so that threads seldom write to one cache line.
const MOST_TAKEN: u32 = 8;
/// Threads do not pay for a batch that defers more atomics than this for each of its operations.
const DEFERRED_PER_OPERATION: u64 = 4;
/// It bounds the memory of the deferred atomics of all threads.
const MOST_DEFERRED: u64 = 1 << 22;
/// How often the calling thread reports progress while it waits for the others.
const REPORT_INTERVAL: Duration = Duration::from_millis(20);

pub enum Attempt {
    Finished,
    Stopped {
        positions: Vec<Position>,
        finished_groups: u64,
    },
    /// The buffers are as they were before.
    Undone,
}

fn writable_words(code: &Code, buffers: &[&[AtomicU32]]) -> usize {
    code.writable.iter().map(|&buffer| buffers[buffer].len()).sum()
}

/// Whether threads would save time on the rest, when the first `done` batches have taken `elapsed`.
pub fn would_pay(code: &Code, buffers: &[&[AtomicU32]], done: u32, elapsed: Duration) -> bool {
    let left = code.grid.batch_count() - done;
    let cost_of_marks =
        COST_OF_A_WORD.saturating_mul(writable_words(code, buffers).try_into().unwrap_or(u32::MAX));
    match done {
        _ if left < 2 => false,
        0 => left <= FEW_BATCHES && cost_of_marks < COST_OF_THREADS,
        _ => (elapsed / done).saturating_mul(left) / 2 > COST_OF_THREADS + cost_of_marks,
    }
}

/// What the threads share.
struct Team<'t> {
    code: &'t Code,
    buffers: &'t [&'t [AtomicU32]],
    originals: Vec<Vec<OnceLock<Box<[u32]>>>>,
    next_batch: AtomicU32,
    taken_at_once: u32,
    finished_groups: AtomicU64,
    deferred_count: AtomicU64,
    has_failed: AtomicBool,
    deadline: Option<Instant>,
    /// For each thread.
    history_bytes: u64,
}

/// What one thread leaves.
struct Share<'s> {
    marks: Vec<Box<[u8]>>,
    /// The atomics of each batch that has some, with its number.
    deferred: Vec<(u32, Vec<Deferred<'s>>)>,
    /// Where its invocations were, if the deadline stopped it.
    positions: Vec<Position>,
}

/// Runs the batches from `first` on.
pub fn attempt(code: &Code, world: &World<'_>, first: u32, control: Control<'_>) -> Attempt {
    let buffers = world.buffers;
    let left = code.grid.batch_count() - first;
    let affordable = MAX_STATE_BYTES / (Batch::bytes(code) + writable_words(code, buffers) as u64);
    let cores = control.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let count = affordable.min(cores as u64).min(left.into()) as u32;
    if count < 2 {
        return Attempt::Undone;
    }
    let team = Team {
        code,
        buffers,
        originals: buffers.iter().map(|words| vec![OnceLock::new(); words.len().div_ceil(PAGE)]).collect(),
        next_batch: first.into(),
        taken_at_once: (left / count / 32).clamp(1, MOST_TAKEN),
        finished_groups: u64::from(first * code.grid.groups_per_batch).into(),
        deferred_count: 0.into(),
        has_failed: false.into(),
        deadline: control.deadline,
        history_bytes: MAX_HISTORY_BYTES / u64::from(count),
    };
    let shares: Option<Vec<Share<'_>>> = thread::scope(|scope| {
        let (alive, all_started) = mpsc::channel::<()>();
        let (working, all_finished) = mpsc::channel::<()>();
        let team = &team;
        let senders = iter::repeat_n((alive, working), count as usize - 1);
        // The others do the work of a thread that cannot be started.
        let helpers = Vec::from_iter(senders.filter_map(|(alive, working)| {
            let work = move || {
                drop(alive);
                let share = team.work(None);
                drop(working);
                share
            };
            thread::Builder::new().spawn_scoped(scope, work).ok()
        }));
        // Linux may leave a new thread on this core for milliseconds, but it wakes a sleeping one on an idle core.
        let _ = all_started.recv();
        let own = team.work(control.progress);
        while all_finished.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            team.report(control.progress);
        }
        let joined = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).collect()
    });
    let finished_groups = team.finished_groups.load(Relaxed);
    match shares {
        Some(shares) if finished_groups < code.grid.group_count().into() => Attempt::Stopped {
            positions: shares.into_iter().flat_map(|share| share.positions).collect(),
            finished_groups,
        },
        Some(shares) if are_independent(&shares, &code.writable) && !meet_history(&shares, world) => {
            let mut batches = Vec::from_iter(shares.into_iter().flat_map(|share| share.deferred));
            batches.sort_by_key(|&(number, _)| number);
            for deferred in batches.iter().flat_map(|(_, deferred)| deferred) {
                deferred.apply();
            }
            Attempt::Finished
        }
        _ => {
            let pages = buffers.iter().flat_map(|words| words.chunks(PAGE));
            for (words, original) in pages.zip(team.originals.iter().flatten()) {
                for (word, &value) in words.iter().zip(original.get().into_iter().flatten()) {
                    word.store(value, Relaxed);
                }
            }
            Attempt::Undone
        }
    }
}

/// Whether no word was written by one thread and touched by another, and none with a deferred atomic was touched in another way.
fn are_independent(shares: &[Share<'_>], writable: &[usize]) -> bool {
    /// The marks that are compared at a time.
    const RUN: usize = 4096;
    let mut has_conflict = false;
    for &buffer in writable {
        for start in (0..shares[0].marks[buffer].len()).step_by(RUN) {
            let mut of_earlier = [0u8; RUN];
            for share in shares {
                for (earlier, &own) in of_earlier.iter_mut().zip(&share.marks[buffer][start..]) {
                    let both = *earlier | own;
                    has_conflict |= (*earlier != 0) & (own != 0) & (both & WRITTEN != 0) | (both > DEFERRED);
                    *earlier = both;
                }
            }
        }
    }
    !has_conflict
}

/// Whether a thread has written a word that the earlier batches have touched, or has touched one that they have written.
fn meet_history(shares: &[Share<'_>], earlier: &World<'_>) -> bool {
    earlier.histories.iter().enumerate().any(|(buffer, history)| {
        history.touched_words().any(|(word, is_written)| {
            let harmless = if is_written { 0 } else { READ };
            shares.iter().any(|share| share.marks[buffer].get(word).is_some_and(|mark| mark & !harmless != 0))
        })
    })
}

impl Team<'_> {
    fn report(&self, progress: Option<&dyn Fn(u64, u64)>) {
        if let Some(progress) = progress {
            progress(self.finished_groups.load(Relaxed), self.code.grid.group_count().into());
        }
    }

    /// `None` if the attempt has failed.
    fn work(&self, progress: Option<&dyn Fn(u64, u64)>) -> Option<Share<'_>> {
        let share = self.take_batches(progress);
        self.has_failed.fetch_or(share.is_none(), Relaxed);
        share
    }

    fn take_batches(&self, progress: Option<&dyn Fn(u64, u64)>) -> Option<Share<'_>> {
        let grid = self.code.grid;
        let mut words = vec![Box::default(); self.buffers.len()];
        for &buffer in &self.code.writable {
            words[buffer] = zeroed(self.buffers[buffer].len()).ok()?;
        }
        let mut world = World {
            marks: Some(Marks { words, originals: &self.originals, deferred: Vec::new() }),
            ..World::new(self.buffers, self.deadline, self.history_bytes)
        };
        let mut batch = Batch::new(self.code).ok()?;
        let mut deferred = Vec::new();
        let starts = iter::repeat_with(|| self.next_batch.fetch_add(self.taken_at_once, Relaxed));
        let numbers = starts.flat_map(|start| start..start + self.taken_at_once);
        'batches: for number in numbers.take_while(|&number| number < grid.batch_count()) {
            batch.start(number, &mut world);
            let mut status = Status::Paused;
            let mut own = Vec::new();
            while status == Status::Paused {
                if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    break 'batches;
                }
                self.report(progress);
                status = batch.run(&mut world);
                let fresh = &mut world.marks.as_mut()?.deferred;
                let has_too_many = !fresh.is_empty()
                    && (self.deferred_count.fetch_add(fresh.len() as u64, Relaxed) > MOST_DEFERRED
                        || (own.len() + fresh.len()) as u64 > DEFERRED_PER_OPERATION * batch.work);
                own.append(fresh);
                if matches!(status, Status::Yielded { .. })
                    || has_too_many
                    || world.is_order_dependent
                    || world.room.has_run_out
                    || self.has_failed.load(Relaxed)
                {
                    return None;
                }
            }
            deferred.extend((!own.is_empty()).then_some((number, own)));
            self.finished_groups.fetch_add(batch.groups.len() as u64, Relaxed);
        }
        Some(Share { marks: world.marks?.words, deferred, positions: batch.positions().collect() })
    }
}
