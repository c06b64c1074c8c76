//! Writes the sizes of a dispatch into the push constants that a module from clspv has for them.

use super::{Planner, Scope};
use crate::plan::{BufferId, Pointer, Step};
use crate::program::Delivery;
use crate::value::Encoded;

impl Planner<'_> {
    /// Records which bytes of the push constants a setting gives. Its encoder must have noted the writes.
    pub(super) fn note_given_push_bytes(&mut self, at: Pointer, encoded: &Encoded) {
        let start = at.offset as usize;
        let given = self.given_push_bytes.entry(at.buffer.group).or_default();
        given.resize(given.len().max(start + encoded.bytes.len()), false);
        for (index, is_given) in given[start..][..encoded.bytes.len()].iter_mut().enumerate() {
            *is_given |= encoded.written.as_ref().is_none_or(|written| written[index]);
        }
    }

    /// Writes bytes at offsets, except where a setting so far has given a value or the push constants have ended.
    pub(super) fn write_push_sizes(&mut self, scope: &Scope, sizes: Vec<(u64, Vec<u8>)>) {
        let mut used = scope.with_memory().filter(|(variable, _)| variable.is_used);
        let Some((_, group)) = used.find(|(variable, _)| variable.delivery == Delivery::PushConstant) else {
            return;
        };
        let buffer = BufferId { group, index: 0 };
        let given = self.given_push_bytes.get(&group).map_or(&[][..], Vec::as_slice);
        for (offset, mut bytes) in sizes {
            let Some(room) = (self.plan.memory[buffer].len() as u64).checked_sub(offset) else { continue };
            bytes.truncate(room as usize);
            let is_unset = |index| given.get(offset as usize + index) != Some(&true);
            let mask = Vec::from_iter((0..bytes.len()).map(is_unset));
            if mask.contains(&true) {
                self.plan.steps.push(Step::Write { at: Pointer { buffer, offset }, bytes, mask: Some(mask) });
            }
        }
    }
}
