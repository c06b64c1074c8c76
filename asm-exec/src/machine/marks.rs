//! The words that one of several threads has touched, from which `dispatch` tells whether their order has mattered.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::World;

pub const READ: u8 = 1;
pub const WRITTEN: u8 = 2;

/// What one of several threads has done to the buffers.
pub struct Marks<'m> {
    /// For each buffer, [`READ`] and [`WRITTEN`] for each word. It is empty for a buffer that is not expected to change.
    pub words: Vec<Box<[u8]>>,
    /// For each buffer, its words before the first write of any thread.
    pub originals: &'m [OnceLock<Vec<u32>>],
}

impl World<'_> {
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
        let Some(Marks { words, originals }) = &mut self.marks else { return };
        originals[buffer]
            .get_or_init(|| self.buffers[buffer].iter().map(|word| word.load(Relaxed)).collect());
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
