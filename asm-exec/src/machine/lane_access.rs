//! Reaches memory for one lane, at any alignment. This is where a bad access is found.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Batch, WORK_BETWEEN_PAUSES, World};
use crate::code::{Access, Atomic, ByteCopy, Pointer};
use crate::detect::undefined::Undefined;
use crate::lanes::{CHUNK, Mask, Register};
use crate::memory::{part_of, with_part};
use crate::objects::Space;

/// A place in memory that is known to exist.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub space: Space,
    /// In bytes, within the space.
    pub address: u32,
    pub lane: usize,
}

impl Location {
    #[inline]
    pub fn plus(self, bytes: u32) -> Self {
        Self { address: self.address + bytes, ..self }
    }
}

impl<'c> Batch<'c> {
    #[inline(never)]
    pub(super) fn load_lane(&mut self, access: &Access, lane: usize, world: &mut World<'_>) {
        let location = self.locate(&access.pointer, lane, 0, access.extent.into(), world);
        for part in &access.parts {
            let value =
                location.map_or(0, |location| self.read(location.plus(part.offset), part.bytes, world));
            self.registers.set(part.register, lane, value as u32);
        }
    }

    #[inline(never)]
    pub(super) fn store_lane(&mut self, access: &Access, lane: usize, world: &mut World<'_>) {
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

    /// Returns whether it has taken effect on a buffer.
    pub(super) fn atomic_lane(&mut self, atomic: &'c Atomic, lane: usize, world: &mut World<'c>) -> bool {
        let Access { pointer, extent, .. } = &atomic.access;
        let Some(location) = self.locate(pointer, lane, 0, (*extent).into(), world) else {
            self.registers.set_wide(atomic.result, lane, 0);
            return false;
        };
        let [first, second] = atomic.operands.map(|operand| self.registers.get_wide(operand, lane));
        if let Space::Buffer(buffer) = location.space
            && world.defer(atomic, buffer, location.address, first)
        {
            return false;
        }
        let old = self.read(location, *extent, world);
        if let Some(new) = atomic.new_value([old, first, second]) {
            self.write(location, *extent, new, world);
        }
        self.registers.set_wide(atomic.result, lane, old);
        matches!(location.space, Space::Buffer(_))
    }

    pub(super) fn copy_bytes(&mut self, copy: &ByteCopy, position: u32, mask: &Mask, world: &mut World<'_>) {
        self.check_addresses(&copy.source, mask, world);
        self.check_addresses(&copy.target, mask, world);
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
                    let mut undefined = Undefined::NONE;
                    if let Some(source) = source.map(|source| source.plus(offset)) {
                        self.note_piece(copy.source_site, &copy.source, source, (bytes, 0), world);
                        undefined = self.undefined_at(source, bytes).used_at(position);
                    }
                    let target = target.plus(offset);
                    self.note_piece(copy.target_site, &copy.target, target, (bytes, value as u32), world);
                    self.store_undefined(&copy.target, target, bytes, undefined, world);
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
pub(super) fn pieces(address: u32, bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let count = (bytes - offset).min(4 - (address + offset) % 4);
        offset += count;
        (count > 0).then_some((offset - count, count))
    })
}
