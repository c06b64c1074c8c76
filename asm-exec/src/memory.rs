//! The buffers, which last from one dispatch to the next.
//!
//! Memory is words of 32 bits. They are atomic so that threads can share them, and all accesses are relaxed.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;

use crate::code::ProgramVariable;

/// The system has refused this many bytes.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory(pub usize);

/// The system supplies the pages only as they are touched.
pub(crate) fn zeroed<T: Zeroable>(count: usize) -> Result<Box<[T]>, OutOfMemory> {
    bytemuck::allocation::try_zeroed_slice_box(count)
        .map_err(|()| OutOfMemory(count.saturating_mul(size_of::<T>())))
}

pub(crate) type Words = Box<[AtomicU32]>;

#[derive(Default)]
pub struct Memory {
    buffers: Vec<Words>,
    /// A kernel's program-scope variables, and the declarations that they were made from.
    variables: Vec<Words>,
    declared: Arc<[ProgramVariable]>,
}

impl Memory {
    /// Adds a buffer that starts with `bytes` and goes on with zeros. Buffers are numbered from 0.
    pub fn add(&mut self, size: usize, bytes: &[u8]) -> Result<(), OutOfMemory> {
        self.buffers.push(filled(size, bytes)?);
        Ok(())
    }

    /// The bytes must lie within the buffer.
    pub fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) {
        write_bytes(&mut self.buffers[buffer], offset, bytes);
    }

    /// The range must lie within the buffer. The result takes the memory of `spare`, whose pages may be mapped already.
    pub fn read(&self, buffer: usize, range: Range<usize>, spare: Vec<u8>) -> Vec<u8> {
        let words = &self.buffers[buffer][range.start / 4..range.end.div_ceil(4)];
        let mut bytes = spare;
        bytes.resize(4 * words.len(), 0);
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        bytes.drain(..range.start % 4);
        bytes.truncate(range.len());
        bytes
    }

    /// Gives the program-scope variables their first values, unless an earlier dispatch had the same variables.
    pub(crate) fn declare(&mut self, variables: &Arc<[ProgramVariable]>) -> Result<(), OutOfMemory> {
        if self.declared != *variables {
            let made = variables.iter().map(|variable| filled(variable.size, &variable.initial));
            self.variables = made.collect::<Result<_, _>>()?;
            self.declared = variables.clone();
        }
        Ok(())
    }

    /// The program-scope variables, and then the buffers.
    pub(crate) fn all(&self) -> Vec<&[AtomicU32]> {
        self.variables.iter().chain(&self.buffers).map(|words| &**words).collect()
    }
}

fn filled(size: usize, bytes: &[u8]) -> Result<Words, OutOfMemory> {
    let mut words = zeroed(size.max(bytes.len()).div_ceil(4))?;
    write_bytes(&mut words, 0, bytes);
    Ok(words)
}

fn write_bytes(words: &mut [AtomicU32], offset: usize, bytes: &[u8]) {
    let (leading, aligned) = bytes.split_at(bytes.len().min(offset.wrapping_neg() % 4));
    let (whole, trailing) = aligned.as_chunks::<4>();
    for (word, &bytes) in words[offset.div_ceil(4)..].iter_mut().zip(whole) {
        *word.get_mut() = u32::from_le_bytes(bytes);
    }
    let trailing_offset = offset + bytes.len() - trailing.len();
    for (at, &byte) in (offset..).zip(leading).chain((trailing_offset..).zip(trailing)) {
        let word = words[at / 4].get_mut();
        *word = with_part(*word, at as u32, 1, byte.into());
    }
}

/// The 1, 2 or 4 bytes at `address`, from the word that holds them.
#[inline]
pub(crate) fn part_of(word: u32, address: u32, bytes: u32) -> u32 {
    word >> (address % 4 * 8) & u32::MAX >> (32 - 8 * bytes)
}

/// The word with those bytes replaced.
#[inline]
pub(crate) fn with_part(word: u32, address: u32, bytes: u32, part: u32) -> u32 {
    let shift = address % 4 * 8;
    let mask = u32::MAX >> (32 - 8 * bytes) << shift;
    word & !mask | part << shift & mask
}

#[test]
fn any_range_reads_back_what_was_written() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut memory = Memory::default();
    let mut expected = [0; 23];
    memory.add(expected.len(), &[]).unwrap();
    for _ in 0..1000 {
        let start = random.usize(..=expected.len());
        let range = start..random.usize(start..=expected.len());
        assert_eq!(memory.read(0, range.clone(), vec![7; 9]), expected[range.clone()]);
        random.fill(&mut expected[range.clone()]);
        memory.write(0, start, &expected[range]);
    }
}
