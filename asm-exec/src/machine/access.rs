//! Loads, stores and atomics.
//!
//! A chunk whose pointers are all aligned and inside one object is served as a whole. Any other is served lane by lane,
//! which is where a bad access is found.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Batch, WORK_BETWEEN_PAUSES, World};
use crate::code::{Access, Atomic, ByteCopy, Pointer};
use crate::lanes::{CHUNK, Chunk, ChunkMask, Mask, Register, expanded, from_fn, lanes_of};
use crate::memory::{part_of, with_part};
use crate::objects::Space;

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
    fn note_reads(&mut self, buffer: usize, addresses: &[u32]) {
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
    fn note_writes(&mut self, buffer: usize, addresses: &[u32]) {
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

/// A place in memory that is known to exist.
#[derive(Clone, Copy)]
pub(super) struct Location {
    space: Space,
    /// In bytes, within the space.
    address: u32,
    lane: usize,
}

impl Location {
    #[inline]
    pub fn plus(self, bytes: u32) -> Self {
        Self { address: self.address + bytes, ..self }
    }
}

/// It is not inlined, since the compiler would then move the addresses between vector and general registers one by one.
#[inline(never)]
fn gather(words: &[AtomicU32], addresses: &Chunk, values: &mut Chunk) {
    for (value, &address) in values.iter_mut().zip(addresses) {
        *value = words[address as usize / 4].load(Relaxed);
    }
}

#[inline(never)]
fn scatter(words: &[AtomicU32], addresses: &Chunk, bytes: u32, values: &Chunk, active: ChunkMask) {
    if bytes == 4 && active == ChunkMask::MAX {
        for (&address, &value) in addresses.iter().zip(values) {
            words[address as usize / 4].store(value, Relaxed);
        }
        return;
    }
    for lane in lanes_of(active) {
        let word = &words[addresses[lane] as usize / 4];
        word.store(with_part(word.load(Relaxed), addresses[lane], bytes, values[lane]), Relaxed);
    }
}

#[inline(always)]
fn are_equal(addresses: &Chunk) -> bool {
    addresses.iter().fold(0, |differences, address| differences | address ^ addresses[0]) == 0
}

impl Batch<'_> {
    /// The space of a chunk that can be served as a whole, and then its `addresses`. An inactive lane gets a valid one too.
    /// A single lane is served sooner by itself.
    #[inline(always)]
    fn whole_chunk(
        &self,
        access: &Access,
        chunk: usize,
        active: ChunkMask,
        addresses: &mut Chunk,
    ) -> Option<Space> {
        if active.is_power_of_two() {
            return None;
        }
        let Pointer { object, offset, blame, .. } = access.pointer;
        let objects = self.registers.chunk(object, chunk);
        let low = self.registers.chunk(offset.low, chunk);
        let high = self.registers.chunk(offset.high, chunk);
        let blames = self.registers.chunk(blame, chunk);
        let first = active.trailing_zeros() as usize % CHUNK;
        let object = self.code.objects.get(objects[first]);
        let last_offset = object.size.checked_sub(access.extent)?;
        let misalignment = access.alignment? - 1;
        let bases = if object.space == Space::Workgroup { Register::WORKGROUP_START } else { Register::ZERO };
        let bases = self.registers.chunk(bases, chunk);
        let is_active = expanded(active);
        let mut obstacles = 0;
        for lane in 0..CHUNK {
            let offset = low[lane] & is_active[lane] | low[first] & !is_active[lane];
            addresses[lane] = offset.wrapping_add(object.start).wrapping_add(bases[lane]);
            obstacles |= (objects[lane] ^ objects[first] | high[lane] | blames[lane]) & is_active[lane]
                | offset ^ offset.min(last_offset)
                | addresses[lane] & misalignment;
        }
        (obstacles == 0).then_some(object.space)
    }

    pub(super) fn load(&mut self, access: &Access, mask: &Mask, world: &mut World<'_>) {
        self.registers.processor.with_vectors(
            #[inline(always)]
            move || {
                for (chunk, active) in mask.chunks() {
                    self.load_chunk(access, chunk, active, world);
                }
            },
        );
    }

    #[inline(always)]
    fn load_chunk(&mut self, access: &Access, chunk: usize, active: ChunkMask, world: &mut World<'_>) {
        let starts = &mut [0; CHUNK];
        let Some(space) = self.whole_chunk(access, chunk, active, starts) else {
            for lane in lanes_of(active) {
                self.load_lane(access, chunk * CHUNK + lane, world);
            }
            return;
        };
        let is_uniform = are_equal(starts);
        for part in &access.parts {
            let addresses: Chunk = from_fn(|lane| starts[lane] + part.offset);
            let mut values = [0; CHUNK];
            match space {
                Space::Private(first) if is_uniform => {
                    values = *self.registers.chunk(first.plus(addresses[0] / 4), chunk)
                }
                Space::Private(first) => self.registers.gather(first, chunk, &addresses, &mut values),
                Space::Workgroup => gather(&self.workgroup_memory, &addresses, &mut values),
                Space::Buffer(buffer) if is_uniform => {
                    world.note_reads(buffer, &addresses[..1]);
                    values = [world.buffers[buffer][addresses[0] as usize / 4].load(Relaxed); CHUNK];
                }
                Space::Buffer(buffer) => {
                    world.note_reads(buffer, &addresses);
                    gather(world.buffers[buffer], &addresses, &mut values);
                }
            }
            if part.bytes < 4 {
                values = from_fn(|lane| part_of(values[lane], addresses[lane], part.bytes));
            }
            self.registers.write(part.register, chunk, active, values);
        }
    }

    #[inline(never)]
    fn load_lane(&mut self, access: &Access, lane: usize, world: &mut World<'_>) {
        let location = self.locate(&access.pointer, lane, 0, access.extent.into(), world);
        for part in &access.parts {
            let value =
                location.map_or(0, |location| self.read(location.plus(part.offset), part.bytes, world));
            self.registers.set(part.register, lane, value as u32);
        }
    }

    pub(super) fn store(&mut self, access: &Access, mask: &Mask, world: &mut World<'_>) {
        self.registers.processor.with_vectors(
            #[inline(always)]
            move || {
                for (chunk, active) in mask.chunks() {
                    self.store_chunk(access, chunk, active, world);
                }
            },
        );
    }

    #[inline(always)]
    fn store_chunk(&mut self, access: &Access, chunk: usize, active: ChunkMask, world: &mut World<'_>) {
        let starts = &mut [0; CHUNK];
        let Some(space) =
            self.whole_chunk(access, chunk, active, starts).filter(|_| world.watched_byte.is_none())
        else {
            for lane in lanes_of(active) {
                self.store_lane(access, chunk * CHUNK + lane, world);
            }
            return;
        };
        for part in &access.parts {
            let addresses: Chunk = from_fn(|lane| starts[lane] + part.offset);
            let values = *self.registers.chunk(part.register, chunk);
            match space {
                Space::Private(first) if part.bytes == 4 && are_equal(&addresses) => {
                    self.registers.write(first.plus(addresses[0] / 4), chunk, active, values);
                }
                Space::Private(first) => {
                    for lane in lanes_of(active) {
                        let word =
                            &mut self.registers.chunk_mut(first.plus(addresses[lane] / 4), chunk)[lane];
                        *word = with_part(*word, addresses[lane], part.bytes, values[lane]);
                    }
                }
                Space::Workgroup => {
                    self.spins.note_change();
                    scatter(&self.workgroup_memory, &addresses, part.bytes, &values, active);
                }
                Space::Buffer(buffer) => {
                    self.spins.note_change();
                    world.note_writes(buffer, &addresses);
                    scatter(world.buffers[buffer], &addresses, part.bytes, &values, active);
                }
            }
        }
    }

    #[inline(never)]
    fn store_lane(&mut self, access: &Access, lane: usize, world: &mut World<'_>) {
        let Some(location) = self.locate(&access.pointer, lane, 0, access.extent.into(), world) else {
            return;
        };
        for part in &access.parts {
            self.write(
                location.plus(part.offset),
                part.bytes,
                self.registers.get(part.register, lane).into(),
                world,
            );
        }
    }

    #[inline(never)]
    pub(super) fn atomic(&mut self, atomic: &Atomic, mask: &Mask, world: &mut World<'_>) {
        let mut is_of_buffer = false;
        for (chunk, active) in mask.chunks() {
            let addresses = &mut [0; CHUNK];
            let whole = self.whole_chunk(&atomic.access, chunk, active, addresses);
            let words = match whole.filter(|_| atomic.access.extent == 4 && world.watched_byte.is_none()) {
                Some(Space::Workgroup) => Some(&*self.workgroup_memory),
                Some(Space::Buffer(buffer)) if world.marks.is_none() => {
                    is_of_buffer = true;
                    Some(world.buffers[buffer])
                }
                _ => None,
            };
            let Some(words) = words else {
                for lane in lanes_of(active) {
                    is_of_buffer |= self.atomic_lane(atomic, chunk * CHUNK + lane, world);
                }
                continue;
            };
            let first = self.registers.chunk(atomic.operands[0].low, chunk);
            let second = self.registers.chunk(atomic.operands[1].low, chunk);
            let mut olds = [0; CHUNK];
            for lane in lanes_of(active) {
                let word = &words[addresses[lane] as usize / 4];
                olds[lane] = word.load(Relaxed);
                if let Some(new) =
                    atomic.new_value([olds[lane].into(), first[lane].into(), second[lane].into()])
                {
                    word.store(new as u32, Relaxed);
                    self.spins.note_change();
                }
            }
            self.registers.write(atomic.result.low, chunk, active, olds);
        }
        world.is_order_dependent |= is_of_buffer;
        self.spins.note_poll(is_of_buffer);
    }

    /// Returns whether it has reached a buffer.
    fn atomic_lane(&mut self, atomic: &Atomic, lane: usize, world: &mut World<'_>) -> bool {
        let Access { pointer, extent, .. } = &atomic.access;
        let Some(location) = self.locate(pointer, lane, 0, (*extent).into(), world) else {
            self.registers.set_wide(atomic.result, lane, 0);
            return false;
        };
        let old = self.read(location, *extent, world);
        let [first, second] = atomic.operands.map(|operand| self.registers.get_wide(operand, lane));
        if let Some(new) = atomic.new_value([old, first, second]) {
            self.write(location, *extent, new, world);
        }
        self.registers.set_wide(atomic.result, lane, old);
        matches!(location.space, Space::Buffer(_))
    }

    pub(super) fn copy_bytes(&mut self, copy: &ByteCopy, mask: &Mask, world: &mut World<'_>) {
        let mut copied = 0;
        for lane in mask.lanes() {
            let [size, count, target_stride, source_stride] =
                [copy.size, copy.count, copy.target_stride, copy.source_stride]
                    .map(|operand| self.registers.get_wide(operand, lane));
            for element in (0..count).take_while(|_| size > 0) {
                let source =
                    self.locate(&copy.source, lane, element.wrapping_mul(source_stride), size, world);
                let target =
                    self.locate(&copy.target, lane, element.wrapping_mul(target_stride), size, world);
                let Some(target) = target else { break };
                for offset in (0..size as u32).step_by(4) {
                    let bytes = (size as u32 - offset).min(4);
                    let value = source.map_or(0, |source| self.read(source.plus(offset), bytes, world));
                    self.write(target.plus(offset), bytes, value, world);
                }
                // One copy may take longer than the whole run is allowed to.
                copied += size;
                if copied > WORK_BETWEEN_PAUSES * CHUNK as u64 {
                    self.work += std::mem::take(&mut copied);
                    if world.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                        return;
                    }
                }
            }
        }
    }

    /// Where `count` bytes lie, from `distance` past a lane's pointer on.
    #[inline]
    pub(super) fn find(&self, pointer: &Pointer, lane: usize, distance: u64, count: u64) -> Option<Location> {
        let object = self.code.objects.get(self.registers.get(pointer.object, lane));
        let offset = self.registers.get_wide(pointer.offset, lane).wrapping_add(distance);
        if offset.checked_add(count)? > object.size.into() || self.registers.get(pointer.blame, lane) != 0 {
            return None;
        }
        let start = match object.space {
            Space::Workgroup => self.registers.get(Register::WORKGROUP_START, lane),
            _ => 0,
        };
        Some(Location { space: object.space, address: start + object.start + offset as u32, lane })
    }

    /// As [`Self::find`], and reports bytes that do not exist.
    #[inline]
    pub(super) fn locate(
        &mut self,
        pointer: &Pointer,
        lane: usize,
        distance: u64,
        count: u64,
        world: &mut World<'_>,
    ) -> Option<Location> {
        let location = self.find(pointer, lane, distance, count);
        if location.is_none() {
            self.report_access(pointer, lane, distance, count, world);
        }
        location
    }

    #[inline]
    fn word(&self, location: Location, world: &World<'_>) -> u32 {
        let position = location.address / 4;
        match location.space {
            Space::Private(first) => self.registers.get(first.plus(position), location.lane),
            Space::Workgroup => self.workgroup_memory[position as usize].load(Relaxed),
            Space::Buffer(buffer) => world.buffers[buffer][position as usize].load(Relaxed),
        }
    }

    /// Up to 8 bytes, at any alignment.
    #[inline]
    pub(super) fn read(&self, location: Location, bytes: u32, world: &mut World<'_>) -> u64 {
        let mut value = 0;
        for (offset, count) in pieces(location.address, bytes) {
            let piece = location.plus(offset);
            if let Space::Buffer(buffer) = piece.space {
                world.note_reads(buffer, &[piece.address]);
            }
            value |= u64::from(part_of(self.word(piece, world), piece.address, count)) << (8 * offset);
        }
        value
    }

    #[inline]
    fn write(&mut self, location: Location, bytes: u32, value: u64, world: &mut World<'_>) {
        for (offset, count) in pieces(location.address, bytes) {
            let piece @ Location { address, lane, .. } = location.plus(offset);
            let word = with_part(self.word(piece, world), address, count, (value >> (8 * offset)) as u32);
            match piece.space {
                Space::Private(first) => self.registers.set(first.plus(address / 4), lane, word),
                Space::Workgroup => {
                    self.spins.note_change();
                    self.workgroup_memory[address as usize / 4].store(word, Relaxed);
                }
                Space::Buffer(buffer) => {
                    self.spins.note_change();
                    world.note_writes(buffer, &[address]);
                    world.buffers[buffer][address as usize / 4].store(word, Relaxed);
                    if world
                        .watched_byte
                        .is_some_and(|(own, byte)| own == buffer && byte.wrapping_sub(address) < count)
                    {
                        world.log.report.last_writer = Some(self.global_id(lane));
                    }
                }
            }
        }
    }
}

/// Cuts some bytes where words end. Each piece has its offset and its size.
#[inline]
fn pieces(address: u32, bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let count = (bytes - offset).min(4 - (address + offset) % 4);
        offset += count;
        (count > 0).then_some((offset - count, count))
    })
}
