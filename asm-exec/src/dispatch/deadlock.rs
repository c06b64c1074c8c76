//! Tells a standstill from a long wait. It is certain once every batch has come back to an earlier state with memory unchanged.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use crate::machine::Batch;

/// The rounds in a row whose states are compared. They start at each power of two, so a long wait costs little.
const COMPARED_ROUNDS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standstill {
    /// Some invocations wait at a subgroup operation for others that spin, and only the executor makes them do so.
    OfSubgroup,
    Deadlock,
    /// Some loop never ends, and waits for nothing.
    EndlessLoop,
}

#[derive(Default)]
pub struct DeadlockDetector {
    /// A batch goes by its first workgroup.
    states: HashSet<(u32, u64)>,
    /// Each with whether it reads shared memory.
    repeating: HashMap<u32, bool>,
}

impl DeadlockDetector {
    /// The last of `batches` has just yielded, and so many in a row have done that with memory unchanged.
    pub fn standstill(
        &mut self,
        batches: &mut VecDeque<Batch<'_>>,
        quiet_turns: usize,
    ) -> Option<Standstill> {
        let rounds = quiet_turns / batches.len();
        let is_compared = rounds >= 2 && rounds - (1 << rounds.ilog2()) < COMPARED_ROUNDS;
        let Some(batch) = batches.back_mut().filter(|_| is_compared) else {
            self.states.clear();
            self.repeating.clear();
            return None;
        };
        if let Some((state, has_read)) = batch.waiting_state()
            && !self.states.insert((batch.groups.start, state))
        {
            self.repeating.insert(batch.groups.start, has_read);
        }
        (self.repeating.len() == batches.len()).then(|| {
            match self.repeating.values().all(|&has_read| has_read) {
                _ if batches.iter().any(Batch::awaits_sleepers) => Standstill::OfSubgroup,
                true => Standstill::Deadlock,
                false => Standstill::EndlessLoop,
            }
        })
    }
}
