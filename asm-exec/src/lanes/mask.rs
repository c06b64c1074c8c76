//! Sets of lanes.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{CHUNK, ChunkMask, Register, Registers, lanes_of};

/// The lanes in one word of a mask.
const WORD: usize = u64::BITS as usize;
/// The words that a mask has at least. Most have no more, and then need no allocation.
const INLINE_WORDS: usize = 4;

/// A set of lanes. The masks of one batch have the same length.
#[derive(Debug, Eq)]
pub struct Mask(SmallVec<[u64; INLINE_WORDS]>);

// Those of `SmallVec` call the C library, which takes longer than the work.
impl Clone for Mask {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(self.0[..].try_into().map_or_else(|_| self.0.clone(), SmallVec::from_buf))
    }
}

impl PartialEq for Mask {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own == other)
    }
}

impl Mask {
    pub fn none(lanes: usize) -> Self {
        Self(smallvec![0; lanes.div_ceil(WORD).max(INLINE_WORDS)])
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// The chunks that have an active lane.
    #[inline(always)]
    pub fn chunks(&self) -> Chunks<'_> {
        Chunks { words: &self.0, next_word: 0, rest: 0 }
    }

    #[inline(always)]
    pub fn lanes(&self) -> impl Iterator<Item = usize> {
        self.chunks().flat_map(|(chunk, active)| lanes_of(active).map(move |lane| chunk * CHUNK + lane))
    }

    #[inline(always)]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / WORD] >> (lane % WORD) & 1 != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, lane: usize) {
        self.0[lane / WORD] |= 1 << (lane % WORD);
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= other;
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own &= !other;
        }
    }

    #[inline(always)]
    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.remove(other);
        rest
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn has_any_of(&self, lanes: Range<usize>) -> bool {
        words_of(lanes).any(|(word, part)| self.0[word] & part != 0)
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn count_in(&self, lanes: Range<usize>) -> usize {
        words_of(lanes).map(|(word, part)| (self.0[word] & part).count_ones() as usize).sum()
    }

    /// Its runs of neighbouring lanes within a range.
    pub fn ranges_in(&self, lanes: Range<usize>) -> SmallVec<[Range<usize>; 2]> {
        if self.count_in(lanes.clone()) == lanes.len() {
            return smallvec![lanes];
        }
        let mut ranges = SmallVec::<[Range<usize>; 2]>::new();
        for lane in lanes.filter(|&lane| self.contains(lane)) {
            match ranges.last_mut() {
                Some(last) if last.end == lane => last.end += 1,
                _ => ranges.push(lane..lane + 1),
            }
        }
        ranges
    }

    pub fn set_range(&mut self, lanes: Range<usize>, is_active: bool) {
        for (word, part) in words_of(lanes) {
            self.0[word] = if is_active { self.0[word] | part } else { self.0[word] & !part };
        }
    }
}

/// Gives the position of each chunk, and its active lanes.
pub struct Chunks<'m> {
    words: &'m [u64],
    next_word: usize,
    /// What is left of the word before that.
    rest: u64,
}

impl Iterator for Chunks<'_> {
    type Item = (usize, ChunkMask);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.rest == 0 {
            self.rest = *self.words.get(self.next_word)?;
            self.next_word += 1;
        }
        let first = self.rest.trailing_zeros() as usize / CHUNK * CHUNK;
        let active = (self.rest >> first) as ChunkMask;
        self.rest ^= u64::from(active) << first;
        Some((((self.next_word - 1) * WORD + first) / CHUNK, active))
    }
}

/// Each word of a mask that a range reaches, with the range's lanes in it.
fn words_of(lanes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (lanes.start / WORD..lanes.end.div_ceil(WORD)).map(move |word| {
        let from = |lane: usize| u64::MAX.unbounded_shl(lane.saturating_sub(word * WORD) as u32);
        (word, from(lanes.start) & !from(lanes.end))
    })
}

/// The lanes that run an operation. If they are few and far apart, it is cheaper to take them one by one.
pub struct Active {
    pub mask: Mask,
    /// Empty unless they are few.
    lanes: Vec<u32>,
}

impl Active {
    /// The most active lanes in a chunk, on average, that count as few.
    const FEW: u32 = 3;

    pub fn none(lanes: usize) -> Self {
        Self { mask: Mask::none(lanes), lanes: Vec::new() }
    }

    #[inline(always)]
    pub fn set(&mut self, mask: &Mask) {
        if self.mask == *mask {
            return;
        }
        let mut lanes = 0;
        let mut chunks = 0;
        for (own, &word) in self.mask.0.iter_mut().zip(&mask.0) {
            *own = word;
            lanes += word.count_ones();
            for first in (0..WORD).step_by(CHUNK) {
                chunks += u32::from((word >> first) as ChunkMask != 0);
            }
        }
        self.lanes.clear();
        if lanes <= Self::FEW * chunks {
            for (position, &word) in mask.0.iter().enumerate() {
                let mut rest = word;
                while rest != 0 {
                    self.lanes.push((position * WORD) as u32 + rest.trailing_zeros());
                    rest &= rest - 1;
                }
            }
        }
    }

    #[inline(always)]
    pub fn few(&self) -> Option<&[u32]> {
        (!self.lanes.is_empty()).then_some(&self.lanes)
    }

    /// The active lanes in which a Boolean is true.
    #[inline(always)]
    pub fn where_true(&self, registers: &Registers, condition: Register) -> Mask {
        let mut chosen = self.mask.clone();
        let words = &mut chosen.0[..];
        if let Some(lanes) = self.few() {
            for &lane in lanes {
                let lane = lane as usize;
                words[lane / WORD] &= !(u64::from(registers.get(condition, lane) == 0) << (lane % WORD));
            }
            return chosen;
        }
        for (chunk, _) in self.mask.chunks() {
            let mut are_true = 0;
            for (lane, value) in registers.chunk(condition, chunk).iter().enumerate() {
                are_true |= value.wrapping_neg() & 1 << lane;
            }
            words[chunk * CHUNK / WORD] &= !(u64::from(!are_true as ChunkMask) << (chunk * CHUNK % WORD));
        }
        chosen
    }
}
