//! The rules read in both directions: the types that one slot may have, given all the others.

use super::Constraint::{PointeeOf, Pointer, Same};
use super::numbers::Widths;
use super::rule::{ComponentCount, Pattern, Width};
use super::{
    BadIndex, Classes, Constraint, Derived, Expected, NumberSet, Numbers, Pointee, Site, Slot, Storage,
};
use spirv_asm_core::id::Id;

/// Rules relate only the first few operands, so no more are searched. That keeps long operand lists linear.
const MAX_RELATED_OPERANDS: usize = 8;

impl Site<'_> {
    /// Like [`Self::expected`], without the types that would make another slot wrong. If the rule allows either sign,
    /// the slots that share this one's width decide it, provided that they agree.
    pub fn implied(&self, slot: Slot) -> Result<Expected, BadIndex> {
        let mut implied = self.expected(slot)?;
        let mut signs = Classes::NONE;
        let takes_width_from = |slot, other| match self.rule.want(slot) {
            Constraint::Numbers(pattern) => {
                matches!(pattern.width, Width::Of(from) | Width::HalfOf(from) if from == other)
            }
            _ => false,
        };
        let operands = self.operands().take(MAX_RELATED_OPERANDS).map(|(slot, _)| slot);
        for other in std::iter::once(Slot::Result).chain(operands) {
            let Some(found) = self.type_in(other).filter(|_| other != slot) else { continue };
            implied = implied.and(self.inverse(self.rule.want(other), found, slot));
            if (takes_width_from(slot, other) || takes_width_from(other, slot))
                && let Some(numbers) = self.types.numbers(found)
            {
                signs = signs.or(Classes::of(numbers.scalar));
            }
        }
        Ok(match implied {
            Expected::Numbers(set) if set.classes == Classes::INTEGERS => {
                Expected::Numbers(set.with_class(signs))
            }
            _ => implied,
        })
    }

    /// Whether the type of either slot depends on that of the other.
    pub fn are_related(&self, a: Slot, b: Slot) -> bool {
        self.rule.want(a).depends_on() == Some(b) || self.rule.want(b).depends_on() == Some(a)
    }

    /// What `slot` must be for `found` to meet `want`.
    fn inverse(&self, want: &Constraint, found: Id, slot: Slot) -> Expected {
        match (*want, self.types.pointer(found), self.types.numbers(found)) {
            (Same(from), ..) if from == slot => Expected::Type(found),
            (PointeeOf(from), ..) if from == slot => Expected::Pointer(Storage::Any, Pointee::Type(found)),
            (Pointer(_, want), Some((_, pointee)), _) => self.inverse(want, pointee, slot),
            (Constraint::Numbers(pattern), _, Some(numbers)) => pattern.inverse(numbers, slot),
            (Constraint::Derived(Derived::SameBits), _, Some(numbers)) if slot == Slot::Result => {
                let widths = Widths::Total(numbers.total_bits());
                Expected::Numbers(NumberSet::new(Classes::NUMBERS, (1, u8::MAX), widths))
            }
            _ => Expected::Any,
        }
    }
}

impl Pattern {
    fn inverse(self, found: Numbers, slot: Slot) -> Expected {
        let mut set = NumberSet::ALL;
        for &(count, number) in &[(self.count, found.count), (self.columns, found.columns)] {
            match count {
                ComponentCount::Of(from) if from == slot => set.count = (number, number),
                ComponentCount::ColumnsOf(from) if from == slot => set.columns = (number, number),
                _ => {}
            }
        }
        match self.width {
            _ if self.component == Some(slot) => {
                set.classes = Classes::of(found.scalar);
                set.widths = Widths::exactly(found.width());
            }
            Width::Of(from) if from == slot => set.widths = Widths::exactly(found.width()),
            Width::HalfOf(from) if from == slot => set.widths = Widths::exactly(found.width() * 2),
            Width::OtherThan(from) if from == slot => set.widths = Widths::Not(found.width()),
            _ => {}
        }
        if set == NumberSet::ALL { Expected::Any } else { Expected::Numbers(set) }
    }
}

impl Expected {
    /// The intersection. If the two contradict each other, `self` wins and the checks report the other.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Numbers(a), Self::Numbers(b)) => Self::Numbers(a.and(b)),
            (Self::Any, _) | (Self::Numbers(_) | Self::Composite | Self::Declared(_), Self::Type(_)) => other,
            (Self::Pointer(class, Pointee::Any), Self::Pointer(_, pointee)) => Self::Pointer(class, pointee),
            _ => self,
        }
    }
}
