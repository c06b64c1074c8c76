//! Runs the batches of a dispatch.
//!
//! The result is always that of one thread, which takes the batches in order and leaves one only when it yields.
//! `threads` tries to get that same result sooner.

mod deadlock;
mod threads;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::time::Instant;

use foldhash::HashMap;

use crate::code::Code;
use crate::detect::causes;
use crate::launch::Launch;
use crate::lower::{Lack, lower};
use crate::machine::{Batch, Log, Status, World};
use crate::memory::{Memory, OutOfMemory};
use crate::report::{Position, RaceLimit, Report, Stopped, rank};
use deadlock::{DeadlockDetector, Standstill};
use threads::Attempt;

/// The memory of the batches that have yielded. Past it, no further one starts until one of them ends.
const MAX_RESIDENT_BYTES: u64 = 256 << 20;
/// The memory in which the race detector remembers accesses.
pub const MAX_HISTORY_BYTES: u64 = 2 << 30;

/// An entry point that is ready to run.
pub struct Executable {
    code: Code,
}

/// How one run is held in check.
#[derive(Clone, Copy, Default)]
pub struct Control<'a> {
    pub deadline: Option<Instant>,
    /// `None` for one on each core. It never changes the result.
    pub threads: Option<NonZeroUsize>,
    /// It is called often, with the workgroups that have finished and with all.
    pub progress: Option<&'a dyn Fn(u64, u64)>,
    /// The bytes for the values of probes, and for prints.
    pub room_for_values: usize,
    pub room_for_prints: usize,
    /// A buffer and one of its bytes, for [`Report::last_writer`].
    pub watched_byte: Option<(usize, u32)>,
}

impl Executable {
    /// All that the executor lacks is found here, and nothing large is allocated yet.
    pub fn new(launch: Launch<'_>) -> Result<Self, Lack> {
        Ok(Self { code: lower(launch)? })
    }

    /// The address of the buffer at this position of [`Launch::addressed`].
    pub fn address(&self, position: usize) -> u64 {
        self.code.objects.address(position as u32 + 1, 0)
    }

    pub fn subgroup_size(&self) -> u32 {
        self.code.grid.subgroup_size
    }

    pub fn run(&self, memory: &mut Memory, control: Control<'_>) -> Result<Report, OutOfMemory> {
        let code = &self.code;
        memory.declare(&code.program_variables)?;
        let buffers = memory.all();
        let mut world = World {
            log: Log::new(control.room_for_values, control.room_for_prints),
            watched_byte: control
                .watched_byte
                .map(|(buffer, byte)| (code.program_variables.len() + buffer, byte)),
            ..World::new(&buffers, control.deadline, MAX_HISTORY_BYTES)
        };
        let mut run =
            Run { code, control, resident: VecDeque::new(), idle: None, started: 0, finished_groups: 0 };
        let stopped = run.finish(&mut world)?;
        let report = world.log.report;
        let race_limit = report.race_limit.or(world.room.has_run_out.then_some(RaceLimit::Memory));
        let findings = causes::join(report.findings);
        Ok(Report { stopped, findings, race_limit, ..report })
    }
}

struct Run<'r> {
    code: &'r Code,
    control: Control<'r>,
    /// The batches that have started and not ended. The first runs next.
    resident: VecDeque<Batch<'r>>,
    /// One that has ended, whose memory serves the next.
    idle: Option<Batch<'r>>,
    /// How many batches have started.
    started: u32,
    finished_groups: u64,
}

impl<'r> Run<'r> {
    /// Returns `Some` if the deadline or a deadlock comes first.
    fn finish(&mut self, world: &mut World<'r>) -> Result<Option<Stopped>, OutOfMemory> {
        let grid = self.code.grid;
        let most_resident = (MAX_RESIDENT_BYTES / Batch::bytes(self.code)).max(2);
        let mut may_use_threads = !self.code.needs_one_thread && world.watched_byte.is_none();
        let began = Instant::now();
        // How many batches in a row have yielded with memory unchanged.
        let mut quiet_turns = 0;
        let mut deadlock = DeadlockDetector::default();
        loop {
            if self.resident.is_empty() {
                if self.started == grid.batch_count() {
                    return Ok(None);
                }
                may_use_threads &= !world.is_order_dependent;
                if may_use_threads
                    && threads::would_pay(self.code, world.buffers, self.started, began.elapsed())
                {
                    may_use_threads = false;
                    match threads::attempt(self.code, world, self.started, self.control) {
                        Attempt::Finished => return Ok(None),
                        Attempt::Stopped { positions, finished_groups } => {
                            return Ok(Some(self.stopped(positions, finished_groups)));
                        }
                        Attempt::Undone => {}
                    }
                }
                self.start_batch(world)?;
            }
            match self.resident[0].run(world) {
                Status::Paused => {}
                Status::Finished => {
                    quiet_turns = 0;
                    self.finished_groups += self.resident[0].groups.len() as u64;
                    self.idle = self.resident.pop_front();
                }
                Status::Yielded { has_changed_memory } => {
                    quiet_turns = if has_changed_memory { 0 } else { quiet_turns + 1 };
                    self.resident.rotate_left(1);
                    if self.started < grid.batch_count() && (self.resident.len() as u64) < most_resident {
                        quiet_turns = 0;
                        self.start_batch(world)?;
                    }
                    match deadlock.standstill(&mut self.resident, quiet_turns) {
                        Some(Standstill::OfSubgroup) => {
                            world.is_stalled = true;
                            quiet_turns = 0;
                        }
                        // Workgroups that have not started might yet let the others go on.
                        Some(Standstill::Deadlock)
                            if self.code.detectors.deadlocks && self.started == grid.batch_count() =>
                        {
                            return Ok(Some(Stopped { is_deadlock: true, ..self.stopped_now() }));
                        }
                        _ => {}
                    }
                }
            }
            let has_ended = self.finished_groups == u64::from(grid.group_count());
            if !has_ended && self.control.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(Some(self.stopped_now()));
            }
            if let Some(progress) = self.control.progress {
                progress(self.finished_groups, grid.group_count().into());
            }
        }
    }

    fn start_batch(&mut self, world: &mut World<'r>) -> Result<(), OutOfMemory> {
        let mut batch = self.idle.take().map_or_else(|| Batch::new(self.code), Ok)?;
        batch.start(self.started, world);
        self.started += 1;
        self.resident.push_front(batch);
        Ok(())
    }

    fn stopped_now(&self) -> Stopped {
        let in_batches: u64 = self.resident.iter().map(Batch::finished_groups).sum();
        self.stopped(
            self.resident.iter().flat_map(Batch::positions).collect(),
            self.finished_groups + in_batches,
        )
    }

    /// `of_invocations` has a position for each invocation.
    fn stopped(&self, mut of_invocations: Vec<Position>, finished_groups: u64) -> Stopped {
        of_invocations.sort_by_key(|position| rank(position.invocation));
        let mut by_place = HashMap::default();
        for position in of_invocations {
            let place = (position.instruction, position.is_waiting);
            by_place.entry(place).or_insert(Position { invocations: 0, ..position }).invocations += 1;
        }
        let mut positions = Vec::from_iter(by_place.into_values());
        positions.sort_by_key(|position| {
            (position.is_waiting, u64::MAX - position.invocations, rank(position.invocation))
        });
        Stopped {
            is_deadlock: false,
            positions,
            finished_groups,
            groups: self.code.grid.group_count().into(),
        }
    }
}
