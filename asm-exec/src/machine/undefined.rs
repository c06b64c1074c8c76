//! Lets undefined bits follow the values that operations move and compute, and reports those that come to matter.

use smallvec::SmallVec;

use super::lane_access::{Location, pieces};
use super::log::Cause;
use super::schedule::Strand;
use super::{Batch, World};
use crate::checks::Uninitialized;
use crate::code::{Access, Atomic, Collective, Group, Operation, Pointer};
use crate::detect::undefined::{Undefined, UndefinedNumber};
use crate::finding::{Effect, Problem, UndefinedValue};
use crate::lanes::{CHUNK, Mask, Pair, Register, lanes_of};
use crate::math::{Function, extremes};
use crate::memory::{part_of, with_part};
use crate::objects::Space;
use spirv_asm_core::number::low_bits;
use spirv_asm_ir::Place;

impl Batch<'_> {
    pub(super) fn undefine(
        &mut self,
        when: Register,
        registers: &[(Register, u32)],
        source: u32,
        mask: &Mask,
    ) {
        let Some(mut lanes) = self.where_true(when, mask) else { return };
        // Their results are undefined already, for an earlier cause.
        if let Some(undefined) = self.undefined.lanes_among([when], mask) {
            lanes.remove(&undefined);
        }
        for &(register, bits) in registers {
            self.undefined.fill(register, &lanes, Undefined::new(bits, source));
        }
    }

    pub(super) fn uninitialize(&mut self, first: Register, variable: &Uninitialized, mask: &Mask) {
        for (word, bits) in (0..).zip(variable.words()) {
            self.undefined.fill(first.plus(word), mask, Undefined::new(bits, variable.source));
        }
    }

    /// For the operation at `position`, which has just run.
    #[inline(never)]
    pub(super) fn spread_undefined(
        &mut self,
        operation: &Operation,
        position: u32,
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        match *operation {
            Operation::Compute { ref function, ref operands, result } => {
                self.undefined.define(result.low, mask);
                self.undefined.define(result.high, mask);
                let registers = operands.iter().flat_map(|operand| [operand.low, operand.high]);
                if let Some(lanes) = self.undefined.lanes_among(registers, mask) {
                    self.spread_through_function(function, operands, result, position, &lanes);
                }
            }
            Operation::Copy(ref moves) => {
                for copy in moves {
                    self.undefined.copy(copy.from, copy.to, mask, Some(position));
                }
            }
            Operation::Clear { first, count } => {
                for word in 0..count {
                    self.undefined.define(first.plus(word), mask);
                }
            }
            Operation::Index(ref index) => {
                let [offset, position_in_list] = [index.offset, index.index];
                let operands =
                    [position_in_list.low, position_in_list.high, offset.low, offset.high, index.blame];
                self.spread_whole(&operands, &[index.new_offset.low, index.new_blame], position, mask);
            }
            Operation::Describe { object, result, .. } => {
                self.spread_whole(&[object], &[result], position, mask)
            }
            Operation::ToAddress { object, offset, address } => {
                self.spread_whole(
                    &[object, offset.low, offset.high],
                    &[address.low, address.high],
                    position,
                    mask,
                );
            }
            Operation::FromAddress { address, object, offset } => {
                self.spread_whole(&[address.low, address.high], &[object, offset.low], position, mask);
            }
            Operation::Load(ref access) => self.load_undefined(access, position, mask, world),
            Operation::Store(ref access) => self.store_undefined_parts(access, position, mask, world),
            Operation::Atomic(ref atomic) => self.spread_through_atomic(atomic, position, mask, world),
            _ => {}
        }
    }

    #[inline(never)]
    fn spread_through_function(
        &mut self,
        function: &Function,
        operands: &[Pair],
        result: Pair,
        position: u32,
        lanes: &Mask,
    ) {
        for lane in lanes.lanes() {
            let mut undefined = operands.iter().map(|&operand| self.undefined.get_wide(operand, lane));
            if let Some(whole) = undefined.find(|operand| function.is_spoiled_by(operand.bits)) {
                let origin = whole.origin.used_at(position);
                self.undefined.set_wide(
                    result,
                    lane,
                    UndefinedNumber { bits: low_bits(u64::MAX, function.width), origin },
                );
                continue;
            }
            let inputs = operands.iter().map(|&operand| self.input(operand, lane));
            self.undefined.set_wide(result, lane, result_of(function, inputs, position));
        }
    }

    fn input(&self, operand: Pair, lane: usize) -> (u64, UndefinedNumber) {
        (self.registers.get_wide(operand, lane), self.undefined.get_wide(operand, lane))
    }

    /// Any undefined bit of the operands makes all of the results undefined.
    #[inline(always)]
    fn spread_whole(&mut self, operands: &[Register], results: &[Register], position: u32, mask: &Mask) {
        for &result in results {
            self.undefined.define(result, mask);
        }
        let Some(lanes) = self.undefined.lanes_among(operands.iter().copied(), mask) else { return };
        for lane in lanes.lanes() {
            let undefined = self.undefined.first_among(operands, lane).with_bits(u32::MAX).used_at(position);
            for &result in results {
                self.undefined.set(result, lane, undefined);
            }
        }
    }

    /// `group` has run, and its lanes start at `first`. A bit of a result is undefined if other values of the undefined bits change it.
    pub(super) fn spread_through_group(
        &mut self,
        collective: &Collective,
        group: &Group,
        first: usize,
        position: u32,
    ) {
        let mut inputs = Vec::new();
        for (number, &operand) in collective.operands.iter().enumerate() {
            let of_lanes = group
                .active
                .iter()
                .map(|&own| (number * group.size + own, self.undefined.get_wide(operand, first + own)));
            inputs.extend(of_lanes.filter(|(_, undefined)| undefined.bits != 0));
        }
        let Some(origin) = inputs.first().map(|(_, undefined)| undefined.origin.used_at(position)) else {
            return;
        };
        let mut varying = vec![0; group.results.len()];
        let mut trial = group.clone();
        // The last two trials are a large float of each sign, and so a new minimum or maximum.
        for choice in 0..6 {
            for &(index, UndefinedNumber { bits, .. }) in &inputs {
                let [.., sign, magnitude] = extremes(bits);
                let large = magnitude & !(sign >> 4);
                let chosen = extremes(bits).into_iter().chain([large, large | sign]).nth(choice).unwrap_or(0);
                trial.operands[index] = group.operands[index] & !bits | chosen;
            }
            trial.results.fill(0);
            (collective.function)(&mut trial);
            for (varying, (tried, actual)) in varying.iter_mut().zip(trial.results.iter().zip(&group.results))
            {
                *varying |= tried ^ actual;
            }
        }
        for (varying, &result) in varying.chunks(group.size).zip(&collective.results) {
            for &own in &group.active {
                self.undefined.set_wide(result, first + own, UndefinedNumber { bits: varying[own], origin });
            }
        }
    }

    /// As [`Self::spread_through_group`], where each invocation has taken its results from one other.
    pub(super) fn spread_through_shuffle(
        &mut self,
        collective: &Collective,
        group: &Group,
        first: usize,
        position: u32,
    ) {
        let (parameters, values) =
            collective.operands.split_at(collective.operands.len() - collective.results.len());
        let parameters =
            SmallVec::<[Register; 4]>::from_iter(parameters.iter().map(|parameter| parameter.low));
        for (&own, &source) in
            group.active.iter().zip(&group.sources).filter(|&(_, &source)| group.is_active(source))
        {
            let choice = self.undefined.first_among(&parameters, first + own);
            for (&value, &result) in values.iter().zip(&collective.results) {
                let mut taken = self.undefined.get_wide(value, first + source);
                if let Some(whole) = collective.undefined.filter(|_| choice.is_some()) {
                    taken = UndefinedNumber { origin: choice, ..whole };
                }
                self.undefined.set_wide(
                    result,
                    first + own,
                    UndefinedNumber { origin: taken.origin.used_at(position), ..taken },
                );
            }
        }
    }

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
        let lost = self.undefined.lanes_among(pointer.registers(), mask);
        lost.map_or_else(|| mask.clone(), |lost| mask.without(&lost))
    }

    fn load_undefined(&mut self, access: &Access, position: u32, mask: &Mask, world: &mut World<'_>) {
        self.check_addresses(&access.pointer, mask, world);
        for part in &access.parts {
            self.undefined.define(part.register, mask);
        }
        if !self.may_hold_undefined(&access.pointer, mask) {
            return;
        }
        let mask = &self.with_defined_address(&access.pointer, mask);
        let addresses = &mut [0; CHUNK];
        for (chunk, mut rest) in mask.chunks() {
            while let Some((space, lanes)) = self.next_lanes(access, chunk, &mut rest, addresses) {
                for part in access.parts.iter().filter(|_| !matches!(space, Space::Buffer(_))) {
                    for lane in lanes_of(lanes) {
                        let location = Location {
                            space,
                            address: addresses[lane] + part.offset,
                            lane: chunk * CHUNK + lane,
                        };
                        let undefined = self.undefined_at(location, part.bytes);
                        if undefined.is_some() {
                            self.undefined.set(part.register, location.lane, undefined.used_at(position));
                        }
                    }
                }
            }
        }
    }

    fn store_undefined_parts(&mut self, access: &Access, position: u32, mask: &Mask, world: &mut World<'_>) {
        self.check_addresses(&access.pointer, mask, world);
        let has_undefined = access.parts.iter().any(|part| self.undefined.is_marked(part.register));
        if !has_undefined && !self.may_hold_undefined(&access.pointer, mask) {
            return;
        }
        let addresses = &mut [0; CHUNK];
        for (chunk, mut rest) in mask.chunks() {
            while let Some((space, lanes)) = self.next_lanes(access, chunk, &mut rest, addresses) {
                for lane in
                    lanes_of(if has_undefined || !matches!(space, Space::Buffer(_)) { lanes } else { 0 })
                {
                    let start = Location { space, address: addresses[lane], lane: chunk * CHUNK + lane };
                    for part in &access.parts {
                        let undefined = self.undefined.get(part.register, start.lane).used_at(position);
                        // A value counts once, however many of its parts are undefined.
                        if self.store_undefined(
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
            }
        }
    }

    fn spread_through_atomic(&mut self, atomic: &Atomic, position: u32, mask: &Mask, world: &mut World<'_>) {
        let Access { ref pointer, extent, .. } = atomic.access;
        self.check_addresses(pointer, mask, world);
        self.undefined.define(atomic.result.low, mask);
        self.undefined.define(atomic.result.high, mask);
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

    /// For the condition or the selector of the branch that a strand has just come to.
    #[inline(always)]
    pub(super) fn check_decision<const N: usize>(
        &self,
        registers: [Register; N],
        strand: &Strand,
        world: &mut World<'_>,
    ) {
        let Some(lanes) = self.undefined.lanes_among(registers, &strand.lanes) else { return };
        let position = strand.next - 1;
        let place = Place { instruction: self.code.origins[position as usize], word: 1 };
        for lane in lanes.lanes() {
            let undefined = self.undefined.first_among(&registers, lane).used_at(position);
            self.report_undefined(undefined, lane, place, Effect::Branch, world);
        }
    }

    #[cold]
    fn report_undefined(
        &self,
        undefined: Undefined,
        lane: usize,
        place: Place,
        effect: Effect,
        world: &mut World<'_>,
    ) {
        let source = self.code.tables.sources[undefined.source as usize];
        let first_use =
            undefined.first_use.checked_sub(1).map(|position| self.code.origins[position as usize]);
        world.find(Cause::UndefinedValue(undefined.source, first_use), 1, || {
            self.finding(lane, place, Problem::UndefinedValue(UndefinedValue { source, first_use, effect }))
        });
    }
}

/// From the value of each operand and its undefined part.
fn result_of(
    function: &Function,
    inputs: impl Iterator<Item = (u64, UndefinedNumber)>,
    position: u32,
) -> UndefinedNumber {
    let (values, inputs): (SmallVec<[u64; 4]>, SmallVec<[UndefinedNumber; 4]>) = inputs.unzip();
    let undefined = SmallVec::<[u64; 4]>::from_iter(inputs.iter().map(|input| input.bits));
    let bits = function.undefined_bits(&values, &undefined);
    let mut suspects = (0..inputs.len()).filter(|&operand| undefined[operand] != 0);
    // A selection between two undefined values comes from only one of them.
    let matters_alone = |&operand: &usize| {
        let alone = (0..inputs.len()).map(|other| if other == operand { undefined[other] } else { 0 });
        function.undefined_bits(&values, &SmallVec::<[u64; 4]>::from_iter(alone)) != 0
    };
    let has_choice = suspects.clone().count() > 1 && inputs.len() <= 3;
    let culprit = suspects.clone().filter(|_| has_choice).find(matters_alone).or_else(|| suspects.next());
    UndefinedNumber {
        bits,
        origin: culprit.map_or(Undefined::NONE, |operand| inputs[operand].origin.used_at(position)),
    }
}
