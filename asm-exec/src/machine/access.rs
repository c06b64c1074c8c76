//! Loads, stores and atomics.
//!
//! A chunk whose pointers are all aligned and inside one object is served as a whole. Any other goes to `lane_access`.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::lane_access::Location;
use super::{Batch, World};
use crate::code::{Access, Atomic, Pointer};
use crate::lanes::{CHUNK, Chunk, ChunkMask, Mask, Register, expanded, from_fn, lanes_of};
use crate::memory::{part_of, with_part};
use crate::objects::Space;

/// Some lanes of one chunk, whose pointers lead into one space.
#[derive(Clone, Copy)]
pub(super) struct Reached<'a> {
    pub space: Space,
    pub chunk: usize,
    pub lanes: ChunkMask,
    addresses: &'a Chunk,
}

impl Reached<'_> {
    /// `lane` counts within the chunk.
    #[inline(always)]
    pub fn location(self, lane: usize) -> Location {
        Location { space: self.space, address: self.addresses[lane], lane: self.chunk * CHUNK + lane }
    }

    #[inline(always)]
    pub fn locations(self) -> impl Iterator<Item = Location> {
        lanes_of(self.lanes).map(move |lane| self.location(lane))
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

impl<'c> Batch<'c> {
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

    /// Goes through the lanes of an access that reach memory, in order. The detectors look at an access with this.
    #[inline(always)]
    pub(super) fn for_each_reached(
        &mut self,
        access: &Access,
        mask: &Mask,
        mut visit: impl FnMut(&mut Self, Reached<'_>),
    ) {
        let mut addresses = [0; CHUNK];
        for (chunk, mut rest) in mask.chunks() {
            while let Some((space, lanes)) = self.next_lanes(access, chunk, &mut rest, &mut addresses) {
                visit(self, Reached { space, chunk, lanes, addresses: &addresses });
            }
        }
    }

    /// The lanes of a chunk whose pointers lead into the same space as that of the first, and then their `addresses`.
    /// It takes them out of `rest`, along with those that reach no memory.
    #[inline(always)]
    fn next_lanes(
        &self,
        access: &Access,
        chunk: usize,
        rest: &mut ChunkMask,
        addresses: &mut Chunk,
    ) -> Option<(Space, ChunkMask)> {
        if *rest != 0
            && let Some(space) = self.whole_chunk(access, chunk, *rest, addresses)
        {
            return Some((space, std::mem::take(rest)));
        }
        let mut found = None;
        for lane in lanes_of(*rest) {
            if let Some(location) = self.find(&access.pointer, chunk * CHUNK + lane, 0, access.extent.into())
            {
                let (space, lanes) = found.get_or_insert((location.space, 0));
                if *space != location.space {
                    break;
                }
                *lanes |= 1 << lane;
                addresses[lane] = location.address;
            }
            *rest &= !(1 << lane);
        }
        found
    }

    pub(super) fn load(&mut self, access: &Access, mask: &Mask, world: &mut World<'_>) {
        if !matches!(access.pointer.space, Some(Space::Private(_))) {
            self.spins.note_read();
        }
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
            let shared = match space {
                Space::Private(first) if is_uniform && part.bytes == 4 => {
                    let source = *self.registers.chunk(first.plus(addresses[0] / 4), chunk);
                    self.registers.write(part.register, chunk, active, source);
                    continue;
                }
                Space::Private(first) => {
                    self.registers.gather(first, chunk, &addresses, &mut values);
                    None
                }
                Space::Workgroup => Some(&*self.workgroup_memory),
                Space::Buffer(buffer) => {
                    world.note_reads(buffer, &addresses[..if is_uniform { 1 } else { CHUNK }]);
                    Some(world.buffers[buffer])
                }
            };
            match shared {
                Some(words) if part.bytes == 4 && is_uniform => {
                    let word = words[addresses[0] as usize / 4].load(Relaxed);
                    self.registers.write(part.register, chunk, active, [word; CHUNK]);
                    continue;
                }
                Some(words) if part.bytes == 4 && active == ChunkMask::MAX => {
                    gather(words, &addresses, self.registers.chunk_mut(part.register, chunk));
                    continue;
                }
                Some(words) => gather(words, &addresses, &mut values),
                None => {}
            }
            if part.bytes < 4 {
                values = from_fn(|lane| part_of(values[lane], addresses[lane], part.bytes));
            }
            self.registers.write(part.register, chunk, active, values);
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
    pub(super) fn atomic(&mut self, atomic: &'c Atomic, mask: &Mask, world: &mut World<'c>) {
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
        if atomic.is_result_used {
            self.spins.note_poll(is_of_buffer);
        }
    }
}
