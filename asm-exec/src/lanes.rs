//! The registers of the invocations that run in lockstep, and the masks that choose among them.
//!
//! Each invocation has a lane. Lanes come in chunks of a fixed size, so that the compiler turns a loop over a chunk into
//! vector instructions, and so that a chunk without an active lane costs nothing.

use std::cell::Cell;
use std::ops::Range;

use pulp::Arch;
use smallvec::{SmallVec, smallvec};

use crate::memory::{OutOfMemory, zeroed};

/// The lanes of a chunk.
pub const CHUNK: usize = 16;

pub type Chunk = [u32; CHUNK];
/// A bit for each lane of a chunk.
pub type ChunkMask = u16;

/// It holds 32 bits for each lane. A narrower number has zeros beyond its width, and a Boolean is 0 or 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Register(pub u32);

impl Register {
    /// Always zero.
    pub const ZERO: Self = Self(0);
    /// It takes the high word of a result that has none. Nothing reads it.
    pub const UNUSED: Self = Self(1);
    pub const LOCAL_INDEX: Self = Self(2);
    pub const LOCAL_ID: [Self; 3] = [Self(3), Self(4), Self(5)];
    pub const WORKGROUP_ID: [Self; 3] = [Self(6), Self(7), Self(8)];
    /// The first byte of the lane's own workgroup, in the batch's workgroup memory.
    pub const WORKGROUP_START: Self = Self(9);
    pub const FIRST_FREE: Self = Self(10);

    #[inline(always)]
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

/// The low and the high word of a number.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    pub low: Register,
    pub high: Register,
}

/// As [`std::array::from_fn`], which is not always inlined, and then not vectorized.
#[inline(always)]
pub fn from_fn<T: Copy + Default, const N: usize>(mut value: impl FnMut(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (position, slot) in values.iter_mut().enumerate() {
        *slot = value(position);
    }
    values
}

/// All ones in each active lane, and zero in the others.
#[inline(always)]
pub fn expanded(active: ChunkMask) -> Chunk {
    from_fn(|lane| u32::from(u32::from(active) & 1 << lane != 0).wrapping_neg())
}

/// The active lanes of a chunk, in order.
#[inline(always)]
pub fn lanes_of(mut active: ChunkMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (active != 0).then(|| active.trailing_zeros() as usize % CHUNK);
        active &= active.wrapping_sub(1);
        lane
    })
}

#[derive(Clone, Copy)]
pub struct Processor(Arch);

impl Processor {
    /// Runs `work` as compiled for the widest vectors that this processor has. The results are the same with any.
    /// It reaches only code that is inlined, the closure included.
    #[inline(always)]
    pub fn with_vectors<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.dispatch(work)
    }
}

pub struct Registers {
    /// Register after register.
    chunks: Box<[Chunk]>,
    chunk_count: usize,
    pub processor: Processor,
}

impl Registers {
    pub fn new(registers: u32, lanes: usize) -> Result<Self, OutOfMemory> {
        let chunk_count = lanes.div_ceil(CHUNK);
        Ok(Self {
            chunks: zeroed(registers as usize * chunk_count)?,
            chunk_count,
            processor: Processor(Arch::new()),
        })
    }

    pub fn words(&self) -> &[u32] {
        self.chunks.as_flattened()
    }

    #[inline(always)]
    pub fn chunk(&self, register: Register, chunk: usize) -> &Chunk {
        &self.chunks[register.0 as usize * self.chunk_count + chunk]
    }

    #[inline(always)]
    pub fn chunk_mut(&mut self, register: Register, chunk: usize) -> &mut Chunk {
        &mut self.chunks[register.0 as usize * self.chunk_count + chunk]
    }

    /// Changes only the active lanes.
    #[inline(always)]
    pub fn write(&mut self, register: Register, chunk: usize, active: ChunkMask, values: Chunk) {
        let target = self.chunk_mut(register, chunk);
        if active == ChunkMask::MAX {
            *target = values;
        } else {
            let active = expanded(active);
            *target = from_fn(|lane| values[lane] & active[lane] | target[lane] & !active[lane]);
        }
    }

    #[inline(always)]
    pub fn wide_chunk(&self, pair: Pair, chunk: usize) -> [u64; CHUNK] {
        let low = self.chunk(pair.low, chunk);
        let high = self.chunk(pair.high, chunk);
        from_fn(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
    }

    #[inline(always)]
    pub fn write_wide(&mut self, pair: Pair, chunk: usize, active: ChunkMask, values: [u64; CHUNK]) {
        self.write(pair.low, chunk, active, from_fn(|lane| values[lane] as u32));
        self.write(pair.high, chunk, active, from_fn(|lane| (values[lane] >> 32) as u32));
    }

    #[inline(always)]
    pub fn copy(&mut self, from: Register, to: Register, active: &Active) {
        if let Some(lanes) = active.few() {
            let cells = self.cells();
            let [from, to] = [cells.of(from), cells.of(to)];
            for &lane in lanes {
                to[lane as usize].set(from[lane as usize].get());
            }
            return;
        }
        for (chunk, active) in active.mask.chunks() {
            self.write(to, chunk, active, *self.chunk(from, chunk));
        }
    }

    #[inline(always)]
    pub fn cells(&mut self) -> Cells<'_> {
        let words = Cell::from_mut(self.chunks.as_flattened_mut()).as_slice_of_cells();
        Cells { words, lanes: self.chunk_count * CHUNK }
    }

    /// Each lane's word at its own byte address, in the registers from `first` on.
    #[inline(never)]
    pub fn gather(&self, first: Register, chunk: usize, addresses: &Chunk, values: &mut Chunk) {
        for (lane, value) in values.iter_mut().enumerate() {
            *value = self.chunk(first.plus(addresses[lane] / 4), chunk)[lane];
        }
    }

    /// Every lane of a register.
    pub fn all_mut(&mut self, register: Register) -> &mut [u32] {
        let start = register.0 as usize * self.chunk_count;
        self.chunks[start..start + self.chunk_count].as_flattened_mut()
    }

    #[inline(always)]
    pub fn get(&self, register: Register, lane: usize) -> u32 {
        self.chunk(register, lane / CHUNK)[lane % CHUNK]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, lane: usize, value: u32) {
        self.chunk_mut(register, lane / CHUNK)[lane % CHUNK] = value;
    }

    #[inline(always)]
    pub fn get_wide(&self, pair: Pair, lane: usize) -> u64 {
        u64::from(self.get(pair.high, lane)) << 32 | u64::from(self.get(pair.low, lane))
    }

    #[inline(always)]
    pub fn set_wide(&mut self, pair: Pair, lane: usize, value: u64) {
        self.set(pair.low, lane, value as u32);
        self.set(pair.high, lane, (value >> 32) as u32);
    }

    /// The active lanes in which a Boolean is true.
    #[inline(always)]
    pub fn where_true(&self, condition: Register, active: &Active) -> Mask {
        let mut chosen = active.mask.clone();
        let words = &mut chosen.0[..];
        if let Some(lanes) = active.few() {
            for &lane in lanes {
                let lane = lane as usize;
                words[lane / WORD] &= !(u64::from(self.get(condition, lane) == 0) << (lane % WORD));
            }
            return chosen;
        }
        for (chunk, _) in active.mask.chunks() {
            let mut are_true = 0;
            for (lane, value) in self.chunk(condition, chunk).iter().enumerate() {
                are_true |= value.wrapping_neg() & 1 << lane;
            }
            words[chunk * CHUNK / WORD] &= !(u64::from(!are_true as ChunkMask) << (chunk * CHUNK % WORD));
        }
        chosen
    }
}

/// The registers, for a loop that reads some and writes another, lane by lane.
#[derive(Clone, Copy)]
pub struct Cells<'r> {
    words: &'r [Cell<u32>],
    lanes: usize,
}

impl<'r> Cells<'r> {
    #[inline(always)]
    pub fn of(self, register: Register) -> &'r [Cell<u32>] {
        &self.words[register.0 as usize * self.lanes..][..self.lanes]
    }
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
}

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
