//! The registers of the invocations that run in lockstep, and the masks that choose among them.
//!
//! Each invocation has a lane. Lanes come in chunks of a fixed size, so that the compiler turns a loop over a chunk into
//! vector instructions, and so that a chunk without an active lane costs nothing.

mod mask;

pub use mask::{Active, Mask};

use std::cell::Cell;

use pulp::Arch;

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

    /// Whether a register has one of these bits in a lane of `mask`.
    pub fn has_bits(&self, register: Register, bits: u32, mask: &Mask) -> bool {
        self.differences(register, 0, mask) & bits != 0
    }

    /// The value that a register has in all lanes of `mask`, if they agree.
    pub fn common_value(&self, register: Register, mask: &Mask) -> Option<u32> {
        let first = self.get(register, mask.lanes().next()?);
        (self.differences(register, first, mask) == 0).then_some(first)
    }

    /// The bits in which some lane of `mask` differs from a value.
    fn differences(&self, register: Register, value: u32, mask: &Mask) -> u32 {
        self.processor.with_vectors(
            #[inline(always)]
            move || {
                let mut found = [0; CHUNK];
                for (chunk, active) in mask.chunks() {
                    let values = self.chunk(register, chunk);
                    let active = expanded(active);
                    found = from_fn(|lane| found[lane] | (values[lane] ^ value) & active[lane]);
                }
                found.iter().fold(0, |all, lane| all | lane)
            },
        )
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
