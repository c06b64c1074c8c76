//! A rule applied to one instruction.

use super::numbers::{NumberSet, Widths};
use super::rule::ComponentCount::{Between, ColumnsOf, Literal, Of};
use super::rule::{ComponentCount, Pattern, Width};
use super::{BadIndex, Constraint, Expected, Numbers, Pointee, Rule, Slot, Storage, Types};
use crate::module::{IdOperand, Instruction};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::{AddressingModel, op};
use spirv_asm_core::id::Id;

/// An instruction under a rule. The rule and result type may differ from its own, so that a fix can be tried.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub types: &'a Types<'a>,
    pub instruction: Instruction<'a>,
    pub rule: &'static Rule,
    pub result_type: Option<Id>,
}

impl<'a> Site<'a> {
    #[inline]
    pub fn new(types: &'a Types<'a>, instruction: Instruction<'a>, rule: &'static Rule) -> Self {
        Self { types, instruction, rule, result_type: instruction.result_type().map(|operand| operand.id) }
    }

    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = (Slot, IdOperand)> + use<'a> {
        let is_phi = self.instruction.opcode() == op::Phi;
        let values = self.instruction.id_arguments().filter(move |id| !is_phi || id.place.word % 2 == 1);
        opaque!(values.enumerate().map(|(index, operand)| (Slot::Operand(index as u16), operand)))
    }

    /// The operand in a slot. For [`Slot::Result`], that is the result type.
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
    pub fn numbers_in(&self, slot: Slot) -> Option<Numbers> {
        self.types.numbers(self.type_in(slot)?)
    }

    #[inline]
    pub(super) fn pointee_in(&self, slot: Slot) -> Option<Id> {
        Some(self.types.pointer(self.type_in(slot)?)?.1)
    }

    /// The types that a slot may have. A constraint that depends on a slot of unknown type is dropped.
    pub fn expected(&self, slot: Slot) -> Result<Expected, BadIndex> {
        match self.rule.want(slot) {
            Constraint::Derived(derived) => Ok(self.derive(*derived, slot)?.unwrap_or(Expected::Any)),
            want => Ok(self.resolve(want).unwrap_or(Expected::Any)),
        }
    }

    #[inline(always)]
    pub fn admits(&self, slot: Slot, found: Id) -> bool {
        // Fast path: the commonest cases need no `Expected`.
        let is_plainly_met = match *self.rule.want(slot) {
            Constraint::Any => true,
            Constraint::Same(other) => self.type_in(other) == Some(found),
            Constraint::PointeeOf(other) => self.pointee_in(other) == Some(found),
            Constraint::Pointer(Storage::Any, Constraint::Any) => self.types.pointer(found).is_some(),
            _ => false,
        };
        is_plainly_met || self.expected(slot).is_ok_and(|expected| expected.admits(found, self.types))
    }

    /// Whether every slot has a type that it may have.
    pub fn fits(&self) -> bool {
        let fits = |slot, found: Option<Id>| found.is_none_or(|found| self.admits(slot, found));
        fits(Slot::Result, self.result_type)
            && self.operands().all(|(slot, operand)| fits(slot, self.types.of_value(operand.id)))
    }

    fn resolve(&self, want: &Constraint) -> Option<Expected> {
        Some(match *want {
            Constraint::Unchecked | Constraint::Any | Constraint::Derived(_) => Expected::Any,
            Constraint::Same(slot) => Expected::Type(self.type_in(slot)?),
            Constraint::PointeeOf(slot) => Expected::Type(self.pointee_in(slot)?),
            Constraint::Numbers(pattern) => Expected::Numbers(self.number_set(pattern)),
            Constraint::Pair(&[Constraint::Numbers(first), Constraint::Numbers(second)]) => {
                Expected::Pair([self.number_set(first), self.number_set(second)])
            }
            Constraint::Pair(_) => Expected::Declared(op::TypeStruct),
            Constraint::Pointer(storage, Constraint::Any) => Expected::Pointer(storage, Pointee::Any),
            Constraint::Pointer(storage, pointee) => match self.resolve(pointee) {
                Some(Expected::Type(id)) => Expected::Pointer(storage, Pointee::Type(id)),
                Some(Expected::Numbers(set)) => Expected::Pointer(storage, Pointee::Numbers(set)),
                Some(Expected::Declared(opcode)) => Expected::Pointer(storage, Pointee::Declared(opcode)),
                _ => Expected::Pointer(storage, Pointee::Any),
            },
            Constraint::Composite => Expected::Composite,
            Constraint::Declared(opcode) => Expected::Declared(opcode),
        })
    }

    fn number_set(&self, pattern: Pattern) -> NumberSet {
        let range = |count: ComponentCount, fallback_min: u8| {
            let known = match count {
                Between(min, max) => return (min, max),
                Of(slot) => self.numbers_in(slot).map(|numbers| numbers.count),
                ColumnsOf(slot) => {
                    self.numbers_in(slot).map(|numbers| numbers.columns).filter(|&columns| columns > 0)
                }
                Literal => self.instruction.integers().next().map(|literal| literal.word().min(255) as u8),
            };
            known.map_or((fallback_min, u8::MAX), |count| (count, count))
        };
        let width_in = |slot| self.numbers_in(slot).map(|numbers| numbers.width());
        let widths = match pattern.width {
            Width::Fixed(widths) => Some(widths),
            Width::Of(slot) => width_in(slot).map(Widths::exactly),
            Width::HalfOf(slot) => width_in(slot).map(|width| Widths::exactly(width / 2)),
            Width::OtherThan(slot) => width_in(slot).map(Widths::Not),
            Width::Address => match self.types.module.addressing_model() {
                Some(AddressingModel::Physical32) => Some(Widths::exactly(32)),
                Some(AddressingModel::Physical64) => Some(Widths::exactly(64)),
                _ => None,
            },
        };
        let widths = widths.unwrap_or(Widths::Any);
        let count = range(pattern.count, 1);
        let columns = range(pattern.columns, 2);
        let component = pattern.component.and_then(|slot| self.numbers_in(slot));
        match component.filter(|numbers| pattern.classes.contains(numbers.scalar)) {
            Some(numbers) => NumberSet { columns, ..NumberSet::with_components_of(numbers, count) },
            None => NumberSet { columns, ..NumberSet::new(pattern.classes, count, widths) },
        }
    }
}
