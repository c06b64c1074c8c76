//! Tells a deadlock from a long wait. It is certain once every batch has come back to an earlier state with memory unchanged.

use std::collections::VecDeque;

use foldhash::HashSet;

use crate::machine::Batch;

/// The rounds in a row whose states are compared. They start at each power of two, so a long wait costs little.
const COMPARED_ROUNDS: usize = 16;

#[derive(Default)]
pub struct DeadlockDetector {
    /// A batch goes by its first workgroup.
    states: HashSet<(u32, u64)>,
    repeating: HashSet<u32>,
}

impl DeadlockDetector {
    /// The last of `batches` has just yielded, and so many in a row have done that with memory unchanged.
    pub fn is_certain(&mut self, batches: &mut VecDeque<Batch<'_>>, quiet_turns: usize) -> bool {
        let rounds = quiet_turns / batches.len();
        let is_compared = rounds >= 2 && rounds - (1 << rounds.ilog2()) < COMPARED_ROUNDS;
        let Some(batch) = batches.back_mut().filter(|_| is_compared) else {
            self.states.clear();
            self.repeating.clear();
            return false;
        };
        if let Some(state) = batch.waiting_state()
            && !self.states.insert((batch.groups.start, state))
        {
            self.repeating.insert(batch.groups.start);
        }
        self.repeating.len() == batches.len()
    }
}
