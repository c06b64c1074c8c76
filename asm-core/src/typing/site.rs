//! A rule applied to one instruction.

use super::expected::{NumberSet, Widths};
use super::rule::{ComponentCount, Pattern, Width};
use super::{BadIndex, Expected, Numbers, Pointee, Rule, Slot, Storage, Types, Want};
use crate::compiled_once::opaque;
use crate::grammar::op;
use crate::id::Id;
use crate::module::{IdOperand, Instruction};

/// The rule and the result type need not be the instruction's own, so that others can be tried.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub types: &'a Types<'a>,
    pub instruction: Instruction<'a>,
    pub rule: &'static Rule,
    pub result_type: Option<Id>,
}

impl<'a> Site<'a> {
    #[inline]
    pub fn new(types: &'a Types<'a>, instruction: Instruction<'a>, rule: &'static Rule) -> Self {
        Self { types, instruction, rule, result_type: instruction.result_type().map(|it| it.id) }
    }

    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = (Slot, IdOperand)> + use<'a> {
        let is_phi = self.instruction.opcode() == op::Phi;
        let values = self.instruction.id_arguments().filter(move |it| !is_phi || it.place.word % 2 == 1);
        opaque!(values.enumerate().map(|(index, operand)| (Slot::Operand(index as u16), operand)))
    }

    /// For the result, that is the result type.
    #[inline(always)]
    pub fn operand(&self, slot: Slot) -> Option<IdOperand> {
        match slot {
            Slot::Result => self.instruction.result_type(),
            Slot::Operand(index) => self.operands().nth(index.into()).map(|(_, operand)| operand),
        }
    }

    #[inline]
    pub fn type_in(&self, slot: Slot) -> Option<Id> {
        match slot {
            Slot::Result => self.result_type,
            Slot::Operand(_) => self.types.of_value(self.operand(slot)?.id),
        }
    }

    #[inline]
    pub(super) fn numbers_in(&self, slot: Slot) -> Option<Numbers> {
        self.types.numbers(self.type_in(slot)?)
    }

    /// Where another slot would decide it and cannot, less is expected.
    pub fn expected(&self, slot: Slot) -> Result<Expected, BadIndex> {
        match self.rule.want(slot) {
            Want::Derived(derived) => Ok(self.derive(*derived, slot)?.unwrap_or(Expected::Any)),
            want => Ok(self.resolve(want).unwrap_or(Expected::Any)),
        }
    }

    #[inline(always)]
    pub fn admits(&self, slot: Slot, found: Id) -> bool {
        // The commonest wants are settled without working out all that is expected.
        let is_plainly_met = match *self.rule.want(slot) {
            Want::Any => true,
            Want::Same(other) => self.type_in(other) == Some(found),
            Want::PointeeOf(other) => {
                self.type_in(other).and_then(|it| self.types.pointer(it)).is_some_and(|it| it.1 == found)
            }
            Want::Pointer(Storage::Any, Want::Any) => self.types.pointer(found).is_some(),
            _ => false,
        };
        is_plainly_met || self.expected(slot).is_ok_and(|expected| expected.admits(found, self.types))
    }

    /// Whether every slot has a type that it may have.
    pub fn fits(&self) -> bool {
        let operands = self.operands().map(|(slot, operand)| (slot, self.types.of_value(operand.id)));
        let mut slots = [(Slot::Result, self.result_type)].into_iter().chain(operands);
        slots.all(|(slot, found)| found.is_none_or(|found| self.admits(slot, found)))
    }

    fn resolve(&self, want: &Want) -> Option<Expected> {
        Some(match *want {
            Want::Unchecked | Want::Any | Want::Derived(_) => Expected::Any,
            Want::Same(slot) => Expected::Type(self.type_in(slot)?),
            Want::PointeeOf(slot) => Expected::Type(self.types.pointer(self.type_in(slot)?)?.1),
            Want::Numbers(pattern) => Expected::Numbers(self.number_set(pattern)),
            Want::Pair(&[Want::Numbers(first), Want::Numbers(second)]) => {
                Expected::Pair([self.number_set(first), self.number_set(second)])
            }
            Want::Pair(_) => Expected::Declared(op::TypeStruct),
            Want::Pointer(storage, Want::Any) => Expected::Pointer(storage, Pointee::Any),
            Want::Pointer(storage, pointee) => Expected::Pointer(
                storage,
                match self.resolve(pointee) {
                    Some(Expected::Type(id)) => Pointee::Type(id),
                    Some(Expected::Numbers(set)) => Pointee::Numbers(set),
                    Some(Expected::Declared(opcode)) => Pointee::Declared(opcode),
                    _ => Pointee::Any,
                },
            ),
            Want::Composite => Expected::Composite,
            Want::Declared(opcode) => Expected::Declared(opcode),
        })
    }

    fn number_set(&self, pattern: Pattern) -> NumberSet {
        let range = |count: ComponentCount, least: u8| {
            let exactly = match count {
                ComponentCount::Between(least, most) => return (least, most),
                ComponentCount::Of(slot) => self.numbers_in(slot).map(|numbers| numbers.count),
                ComponentCount::ColumnsOf(slot) => {
                    self.numbers_in(slot).map(|it| it.columns).filter(|&it| it > 0)
                }
                ComponentCount::Literal => {
                    self.instruction.integers().next().map(|it| it.word().min(255) as u8)
                }
            };
            exactly.map_or((least, u8::MAX), |count| (count, count))
        };
        let exactly = |width: u8| Widths::Either(width, width);
        let width_in = |slot| self.numbers_in(slot).map(|numbers| numbers.width);
        let widths = match pattern.width {
            Width::Fixed(widths) => Some(widths),
            Width::Of(slot) => width_in(slot).map(exactly),
            Width::HalfOf(slot) => width_in(slot).map(|width| exactly(width / 2)),
            Width::OtherThan(slot) => width_in(slot).map(Widths::Not),
            Width::Address => match self.types.module.addressing_model() {
                Some("Physical32") => Some(exactly(32)),
                Some("Physical64") => Some(exactly(64)),
                _ => None,
            },
        };
        let (count, columns) = (range(pattern.count, 1), range(pattern.columns, 2));
        let component = pattern.component.and_then(|slot| self.numbers_in(slot));
        match component.filter(|numbers| pattern.classes & numbers.class as u8 != 0) {
            Some(numbers) => NumberSet { columns, ..NumberSet::with_components_of(numbers, count) },
            None => {
                NumberSet { classes: pattern.classes, count, columns, widths: widths.unwrap_or(Widths::Any) }
            }
        }
    }
}
