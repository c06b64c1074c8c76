//! Follows undefined bits through loads, stores and atomics, and reports those that decide an address or reach a buffer.

use super::lane_access::{Location, pieces};
use super::undefined::result_of;
use super::{Batch, World};
use crate::code::{Access, Atomic, Pointer};
use crate::detect::undefined::{Undefined, UndefinedNumber};
use crate::finding::Effect;
use crate::lanes::Mask;
use crate::memory::{part_of, with_part};
use crate::objects::Space;
use spirv_asm_ir::Place;

impl Batch<'_> {
    /// Whether the memory behind a pointer may have undefined bits.
    fn may_hold_undefined(&self, pointer: &Pointer, mask: &Mask) -> bool {
        match pointer.space {
            Some(Space::Buffer(_)) => false,
            Some(Space::Workgroup) => !self.undefined_words.are_all_defined(),
            Some(Space::Private(first)) => {
                let lane = mask.lanes().next().unwrap_or(0);
                let size = self.code.objects.get(self.registers.get(pointer.object, lane)).size;
                self.undefined.may_be_marked(first, size.div_ceil(4))
            }
            None => true,
        }
    }

    /// What follows from an undefined address would only repeat its finding.
    #[inline(always)]
    pub(super) fn with_defined_address(&self, pointer: &Pointer, mask: &Mask) -> Mask {
        self.undefined.defined_lanes(pointer.registers(), mask)
    }

    pub(super) fn load_undefined(
        &mut self,
        access: &Access,
        position: u32,
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        self.check_addresses(&access.pointer, mask, world);
        for part in &access.parts {
            self.undefined.define(part.register, mask);
        }
        if !self.may_hold_undefined(&access.pointer, mask) {
            return;
        }
        let mask = &self.with_defined_address(&access.pointer, mask);
        self.for_each_reached(access, mask, |this, reached| {
            if let Space::Buffer(_) = reached.space {
                return;
            }
            for part in &access.parts {
                for start in reached.locations() {
                    let undefined = this.undefined_at(start.plus(part.offset), part.bytes);
                    if undefined.is_some() {
                        this.undefined.set(part.register, start.lane, undefined.used_at(position));
                    }
                }
            }
        });
    }

    pub(super) fn store_undefined_parts(
        &mut self,
        access: &Access,
        position: u32,
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        self.check_addresses(&access.pointer, mask, world);
        let has_undefined = access.parts.iter().any(|part| self.undefined.is_marked(part.register));
        if !has_undefined && !self.may_hold_undefined(&access.pointer, mask) {
            return;
        }
        self.for_each_reached(access, mask, |this, reached| {
            if !has_undefined && matches!(reached.space, Space::Buffer(_)) {
                return;
            }
            for start in reached.locations() {
                for part in &access.parts {
                    let undefined = this.undefined.get(part.register, start.lane).used_at(position);
                    // A value counts once, however many of its parts are undefined.
                    if this.store_undefined(
                        &access.pointer,
                        start.plus(part.offset),
                        part.bytes,
                        undefined,
                        world,
                    ) {
                        break;
                    }
                }
            }
        });
    }

    pub(super) fn spread_through_atomic(
        &mut self,
        atomic: &Atomic,
        position: u32,
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        let Access { ref pointer, extent, .. } = atomic.access;
        self.check_addresses(pointer, mask, world);
        self.undefined.define_wide(atomic.result, mask);
        let operands = atomic.operands.into_iter().flat_map(|operand| [operand.low, operand.high]);
        if self.undefined.lanes_among(operands, mask).is_none() && !self.may_hold_undefined(pointer, mask) {
            return;
        }
        for lane in mask.lanes() {
            let Some(location) = self.find(pointer, lane, 0, extent.into()) else { continue };
            let high = if extent == 8 { self.undefined_at(location.plus(4), 4) } else { Undefined::NONE };
            let old = UndefinedNumber::of(
                self.undefined_at(location, extent.min(4)).used_at(position),
                high.used_at(position),
            );
            self.undefined.set_wide(atomic.result, lane, old);
            let Some(update) = &atomic.update else { continue };
            let [first, second] = atomic.operands.map(|operand| self.input(operand, lane));
            let inputs = [(self.registers.get_wide(atomic.result, lane), old), first, second];
            let new = result_of(update, inputs.into_iter().take(update.arity), position);
            for (offset, word) in (0..extent).step_by(4).zip(new.words()) {
                if self.store_undefined(pointer, location.plus(offset), extent.min(4), word, world) {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn undefined_word(&self, Location { space, address, lane }: Location) -> Undefined {
        match space {
            Space::Private(first) => self.undefined.get(first.plus(address / 4), lane),
            Space::Workgroup => self.undefined_words.get(address as usize / 4),
            Space::Buffer(_) => Undefined::NONE,
        }
    }

    /// That of up to 4 bytes, at any alignment.
    #[inline(always)]
    pub(super) fn undefined_at(&self, location: Location, bytes: u32) -> Undefined {
        if bytes == 4 && location.address.is_multiple_of(4) {
            return self.undefined_word(location);
        }
        pieces(location.address, bytes).fold(Undefined::NONE, |found, (offset, count)| {
            let word = self.undefined_word(location.plus(offset));
            let bits = part_of(word.bits, location.address + offset, count) << (8 * offset);
            found.or(word).with_bits(found.bits | bits)
        })
    }

    /// For up to 4 bytes that have been written through a pointer. Returns whether that is a finding.
    #[inline(always)]
    pub(super) fn store_undefined(
        &mut self,
        pointer: &Pointer,
        location: Location,
        bytes: u32,
        value: Undefined,
        world: &mut World<'_>,
    ) -> bool {
        let value = value.with_bits(part_of(value.bits, 0, bytes));
        if let Space::Buffer(_) = location.space {
            return value.is_some() && self.report_stored(pointer, location, bytes, value, world);
        }
        for (offset, count) in pieces(location.address, bytes) {
            let piece @ Location { address, lane, .. } = location.plus(offset);
            let old = self.undefined_word(piece);
            if old.is_some() || value.is_some() {
                let new =
                    value.or(old).with_bits(with_part(old.bits, address, count, value.bits >> (8 * offset)));
                match piece.space {
                    Space::Private(first) => self.undefined.set(first.plus(address / 4), lane, new),
                    _ => self.undefined_words.set(address as usize / 4, new),
                }
            }
        }
        false
    }

    /// Returns whether it is a finding. Padding may take anything, and C may copy a struct or a union that is filled only in part.
    #[cold]
    fn report_stored(
        &self,
        pointer: &Pointer,
        location: Location,
        bytes: u32,
        value: Undefined,
        world: &mut World<'_>,
    ) -> bool {
        let element = self.element_at(pointer, location, bytes);
        let pattern =
            self.code.tables.buffer_data_bits.get(&self.registers.get(pointer.object, location.lane));
        let data_bits = pattern.map_or(u32::MAX, |bits| {
            bits[element.offset as usize / 4 % bits.len()] >> (element.offset % 4 * 8)
        });
        let is_later_byte =
            pointer.copies_bytes && element.offset != self.registers.get_wide(pointer.offset, location.lane);
        let matters = value.bits & data_bits != 0 && !is_later_byte;
        if matters {
            self.report_undefined(
                value,
                location.lane,
                Place { word: 0, ..pointer.place },
                Effect::Stored(element),
                world,
            );
        }
        matters
    }

    #[inline(always)]
    pub(super) fn check_addresses(&self, pointer: &Pointer, mask: &Mask, world: &mut World<'_>) {
        let Some(lanes) =
            self.undefined.lanes_among(pointer.registers(), mask).filter(|_| pointer.is_checked)
        else {
            return;
        };
        for lane in lanes.lanes().filter(|&lane| self.registers.get(pointer.blame, lane) != Pointer::SKIPPED)
        {
            let undefined = self.undefined.first_among(&pointer.registers(), lane);
            self.report_undefined(undefined, lane, pointer.place, Effect::Address, world);
        }
    }
}
