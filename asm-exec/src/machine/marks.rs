//! The words that one of several threads has touched, from which `dispatch` tells whether their order has mattered.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::World;
use crate::code::Atomic;

/// The words that are saved together.
pub const PAGE: usize = 1 << 13;

pub const READ: u8 = 1;
pub const WRITTEN: u8 = 2;
/// It is the highest, so any greater mark has it together with another.
pub const DEFERRED: u8 = 4;

/// What one of several threads has done to the buffers.
pub struct Marks<'m> {
    /// For each buffer, [`READ`], [`WRITTEN`] and [`DEFERRED`] for each word. It is empty for a buffer that is not expected to change.
    pub words: Vec<Box<[u8]>>,
    /// For each page of each buffer, its words before the first write of any thread.
    pub originals: &'m [Vec<OnceLock<Box<[u32]>>>],
    /// Those of the current batch, in order.
    pub deferred: Vec<Deferred<'m>>,
}

/// An atomic on a buffer whose result nothing uses. It can take effect after all threads have ended.
pub struct Deferred<'d> {
    atomic: &'d Atomic,
    words: &'d [AtomicU32],
    operand: u64,
}

impl Deferred<'_> {
    pub fn apply(&self) {
        let old = self.words.iter().rev().fold(0, |high, word| high << 32 | u64::from(word.load(Relaxed)));
        let new = self.atomic.new_value([old, self.operand, 0]).unwrap_or(old);
        for (word, shift) in self.words.iter().zip([0, 32]) {
            word.store((new >> shift) as u32, Relaxed);
        }
    }
}

impl<'w> World<'w> {
    /// Returns whether the atomic is left for later.
    pub(super) fn defer(&mut self, atomic: &'w Atomic, buffer: usize, address: u32, operand: u64) -> bool {
        let extent = atomic.access.extent;
        let can_wait = !atomic.is_result_used && (address | extent).is_multiple_of(4);
        let Some(marks) = self.marks.as_mut().filter(|_| can_wait) else { return false };
        let range = address as usize / 4..(address + extent) as usize / 4;
        let Some(own) = marks.words[buffer].get_mut(range.clone()) else { return false };
        for mark in own {
            *mark |= DEFERRED;
        }
        marks.deferred.push(Deferred { atomic, words: &self.buffers[buffer][range], operand });
        true
    }

    #[inline]
    pub(super) fn note_reads(&mut self, buffer: usize, addresses: &[u32]) {
        if let Some(marks) =
            self.marks.as_mut().map(|marks| &mut marks.words[buffer]).filter(|marks| !marks.is_empty())
        {
            for &address in addresses {
                marks[address as usize / 4] |= READ;
            }
        }
    }

    /// It must come before the writes.
    #[inline]
    pub(super) fn note_writes(&mut self, buffer: usize, addresses: &[u32]) {
        let Some(Marks { words, originals, .. }) = &mut self.marks else { return };
        let mut saved = None;
        for page in addresses.iter().map(|&address| address as usize / 4 / PAGE) {
            if saved.replace(page) != Some(page) {
                let words = self.buffers[buffer][page * PAGE..].iter().take(PAGE);
                originals[buffer][page].get_or_init(|| words.map(|word| word.load(Relaxed)).collect());
            }
        }
        let marks = &mut words[buffer];
        if marks.is_empty() {
            self.is_order_dependent = true;
            return;
        }
        for &address in addresses {
            marks[address as usize / 4] |= WRITTEN;
        }
    }
}
