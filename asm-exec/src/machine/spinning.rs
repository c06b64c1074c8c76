//! Notices a loop that waits for other invocations, so that they get their turn.
//!
//! A loop that keeps polling may be waiting, and sleeping is then harmless, unless it parts a subgroup whose operations would
//! show that. Such a subgroup is parted only by a loop that is certain to be endless: one that comes back to the very same state.
//! The rest of the subgroup then waits at its next subgroup operation, until it is certain that nothing else in the dispatch can go on.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::schedule::Strand;
use crate::code::{Code, Grid, GroupScope};
use crate::lanes::{Mask, Registers};

/// A loop gives way after this many polls in a row that find shared memory unchanged, and after this many in any case.
const IDLE_POLLS: u32 = 8;
const POLLS: u32 = 1024;
/// The trips after which a loop that does not poll is first examined. It doubles each time, so the cost stays small.
const FIRST_EXAMINATION: u64 = 4096;
/// The trips in a row whose states are compared.
const COMPARED_TRIPS: usize = 4;
/// A batch also yields once all its lanes have slept this often with memory unchanged, so that a deadlock within it is noticed.
const QUIET_SLEEPS: u32 = 256;

pub struct SpinDetector {
    /// How often shared memory may have changed.
    changes: u64,
    /// The polls since a loop last gave way, and those of them since shared memory last changed.
    polls: u32,
    idle_polls: u32,
    polls_at_last_trip: u32,
    /// The back edges that were taken.
    trips: u64,
    next_examination: u64,
    /// The hashes of the states at the last trips, during an examination.
    states: Vec<u64>,
    /// `changes` when the batch last yielded.
    changes_at_yield: u64,
    /// Whether a loop has polled a buffer, or was found endless, since the batch last yielded.
    may_wait_on_buffer: bool,
    /// How often all lanes have slept or waited since shared memory last changed.
    quiet_sleeps: u32,
    has_read: bool,
}

impl SpinDetector {
    pub fn new(code: &Code) -> Self {
        let next_examination = FIRST_EXAMINATION.max(code.register_count.into());
        Self {
            changes: 0,
            polls: 0,
            idle_polls: 0,
            polls_at_last_trip: 0,
            trips: 0,
            next_examination,
            states: Vec::new(),
            changes_at_yield: 0,
            may_wait_on_buffer: false,
            quiet_sleeps: 0,
            has_read: false,
        }
    }

    #[inline]
    pub fn note_change(&mut self) {
        self.changes += 1;
        self.idle_polls = 0;
        self.quiet_sleeps = 0;
    }

    /// For a load of memory that may be shared.
    #[inline]
    pub fn note_read(&mut self) {
        self.has_read = true;
    }

    /// Whether shared memory may have been read since the last call.
    pub fn take_reads(&mut self) -> bool {
        std::mem::take(&mut self.has_read)
    }

    #[inline]
    pub fn note_poll(&mut self, is_of_buffer: bool) {
        self.may_wait_on_buffer |= is_of_buffer;
        self.has_read = true;
        self.polls = self.polls.saturating_add(1);
        self.idle_polls = self.idle_polls.saturating_add(1);
    }

    /// It is asked when all lanes sleep or wait.
    pub fn should_yield(&mut self) -> bool {
        self.quiet_sleeps = self.quiet_sleeps.saturating_add(1);
        std::mem::take(&mut self.may_wait_on_buffer) || self.quiet_sleeps > QUIET_SLEEPS
    }

    /// Whether shared memory may have changed since the last call.
    pub fn take_changes(&mut self) -> bool {
        std::mem::replace(&mut self.changes_at_yield, self.changes) != self.changes
    }

    /// The lanes that should give way, now that a strand has taken a back edge.
    #[inline]
    pub fn sleepers(&mut self, code: &Code, strand: &Strand, registers: &Registers) -> Option<Mask> {
        self.trips += 1;
        let is_polling = self.idle_polls >= IDLE_POLLS || self.polls >= POLLS;
        if !is_polling && self.trips < self.next_examination {
            return None;
        }
        // Of the trips of an inner loop that does not poll, only the first is looked at.
        if is_polling && std::mem::replace(&mut self.polls_at_last_trip, self.polls) == self.polls {
            return None;
        }
        let sleepers = if is_polling && !code.observes_convergence {
            strand.lanes.clone()
        } else {
            self.examine(code, strand, registers, is_polling)?
        };
        self.polls = 0;
        self.idle_polls = 0;
        self.polls_at_last_trip = 0;
        Some(sleepers)
    }

    #[cold]
    fn examine(
        &mut self,
        code: &Code,
        strand: &Strand,
        registers: &Registers,
        is_polling: bool,
    ) -> Option<Mask> {
        let state = (registers.words(), self.changes, &strand.calls, strand.next, strand.lanes.words());
        let state = FixedState::default().hash_one(state);
        if self.states.contains(&state) {
            self.states.clear();
            self.may_wait_on_buffer = true;
            self.trips = 0;
            self.next_examination = COMPARED_TRIPS as u64;
            return Some(strand.lanes.clone());
        }
        self.states.push(state);
        if self.states.len() <= COMPARED_TRIPS {
            return None;
        }
        self.states.clear();
        self.next_examination = self.next_examination.max(2 * self.trips);
        if !is_polling {
            return None;
        }
        Some(whole_subgroups(&strand.lanes, code.grid))
    }
}

/// These lanes, and the others of their subgroups.
pub fn whole_subgroups(lanes: &Mask, grid: Grid) -> Mask {
    let mut whole = lanes.clone();
    for subgroup in grid.groups_of(GroupScope::Subgroup) {
        whole.set_range(subgroup.clone(), lanes.has_any_of(subgroup));
    }
    whole
}
