//! Lets undefined bits follow the values that operations move and compute, and reports those that decide a branch.

use smallvec::SmallVec;

use super::log::Cause;
use super::schedule::Strand;
use super::{Batch, World};
use crate::code::Operation;
use crate::detect::undefined::{Undefined, UndefinedNumber};
use crate::finding::{Effect, Problem, UndefinedValue};
use crate::lanes::{Mask, Pair, Register};
use crate::math::Function;
use spirv_asm_core::number::low_bits;
use spirv_asm_ir::Place;

impl Batch<'_> {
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
                self.undefined.define_wide(result, mask);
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

    pub(super) fn input(&self, operand: Pair, lane: usize) -> (u64, UndefinedNumber) {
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
    pub(super) fn report_undefined(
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
pub(super) fn result_of(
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
