//! The registers of the invocations that run in lockstep, and the masks that choose among them.
//!
//! Each invocation has a lane. Lanes come in chunks of a fixed size, so that the compiler turns a loop over a chunk into
//! vector instructions, and so that a chunk without an active lane costs nothing.

use std::array::from_fn;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::memory::{OutOfMemory, zeroed};

/// The lanes of a chunk.
pub const CHUNK: usize = 16;

pub type Chunk = [u32; CHUNK];
/// A bit for each lane of a chunk.
pub type ChunkMask = u16;

/// It holds 32 bits for each lane. A narrower number has zeros beyond its width, and a Boolean is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    #[inline]
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

/// The low and the high word of a number.
#[derive(Clone, Copy)]
pub struct Pair {
    pub low: Register,
    pub high: Register,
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
        let lane = (active != 0).then(|| active.trailing_zeros() as usize);
        active &= active.wrapping_sub(1);
        lane
    })
}

pub struct Registers {
    /// Register after register.
    chunks: Box<[Chunk]>,
    chunk_count: usize,
}

impl Registers {
    pub fn new(registers: u32, lanes: usize) -> Result<Self, OutOfMemory> {
        let chunk_count = lanes.div_ceil(CHUNK);
        Ok(Self { chunks: zeroed(registers as usize * chunk_count)?, chunk_count })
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

    pub fn copy(&mut self, from: Register, to: Register, mask: &Mask) {
        for (chunk, active) in mask.chunks() {
            self.write(to, chunk, active, *self.chunk(from, chunk));
        }
    }

    /// Every lane of a register.
    pub fn all_mut(&mut self, register: Register) -> &mut [u32] {
        let start = register.0 as usize * self.chunk_count;
        self.chunks[start..start + self.chunk_count].as_flattened_mut()
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> u32 {
        self.chunk(register, lane / CHUNK)[lane % CHUNK]
    }

    #[inline]
    pub fn set(&mut self, register: Register, lane: usize, value: u32) {
        self.chunk_mut(register, lane / CHUNK)[lane % CHUNK] = value;
    }

    #[inline]
    pub fn get_wide(&self, pair: Pair, lane: usize) -> u64 {
        u64::from(self.get(pair.high, lane)) << 32 | u64::from(self.get(pair.low, lane))
    }

    #[inline]
    pub fn set_wide(&mut self, pair: Pair, lane: usize, value: u64) {
        self.set(pair.low, lane, value as u32);
        self.set(pair.high, lane, (value >> 32) as u32);
    }

    /// The lanes of `mask` in which a Boolean is true.
    pub fn where_true(&self, condition: Register, mask: &Mask) -> Mask {
        let mut chosen = mask.clone();
        for (chunk, active) in chosen.0.iter_mut().enumerate().filter(|(_, active)| **active != 0) {
            let values = self.chunk(condition, chunk);
            let bits: Chunk = from_fn(|lane| values[lane].wrapping_neg() & 1 << lane);
            *active &= bits.iter().fold(0, |all, bit| all | bit) as ChunkMask;
        }
        chosen
    }
}

/// A set of lanes. The masks of one batch have the same length.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Mask(SmallVec<[ChunkMask; 16]>);

impl Clone for Mask {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Mask {
    pub fn none(lanes: usize) -> Self {
        Self(smallvec![0; lanes.div_ceil(CHUNK)])
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, active| all | active) == 0
    }

    /// The chunks that have an active lane.
    #[inline(always)]
    pub fn chunks(&self) -> impl Iterator<Item = (usize, ChunkMask)> {
        self.0.iter().copied().enumerate().filter(|&(_, active)| active != 0)
    }

    #[inline]
    pub fn lanes(&self) -> impl Iterator<Item = usize> {
        self.chunks().flat_map(|(chunk, active)| lanes_of(active).map(move |lane| chunk * CHUNK + lane))
    }

    #[inline]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / CHUNK] >> (lane % CHUNK) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, lane: usize) {
        self.0[lane / CHUNK] |= 1 << (lane % CHUNK);
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= other;
        }
    }

    #[inline]
    pub fn remove(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own &= !other;
        }
    }

    #[inline]
    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.remove(other);
        rest
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn has_any_of(&self, lanes: Range<usize>) -> bool {
        chunks_of(lanes).any(|(chunk, part)| self.0[chunk] & part != 0)
    }

    pub fn set_range(&mut self, lanes: Range<usize>, is_active: bool) {
        for (chunk, part) in chunks_of(lanes) {
            self.0[chunk] = if is_active { self.0[chunk] | part } else { self.0[chunk] & !part };
        }
    }
}

/// Each chunk that a range reaches, with the range's lanes in it.
fn chunks_of(lanes: Range<usize>) -> impl Iterator<Item = (usize, ChunkMask)> {
    (lanes.start / CHUNK..lanes.end.div_ceil(CHUNK)).map(move |chunk| {
        let below = |lane: usize| ((1u32 << lane.saturating_sub(chunk * CHUNK).min(CHUNK)) - 1) as ChunkMask;
        (chunk, below(lanes.end) & !below(lanes.start))
    })
}
