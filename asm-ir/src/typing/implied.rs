//! The rules read in both directions: the types that one slot may have, given all the others.

use super::derived::total_bits;
use super::expected::Widths;
use super::rule::{ComponentCount, INTEGER_CLASSES, NUMBER_CLASSES, Pattern, Width};
use super::{
    BadIndex, Class, Constraint, Derived, Expected, NumberSet, Numbers, Pointee, Site, Slot, Storage,
};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::id::Id;

/// Rules relate only the first few operands, so no more are searched. That keeps long operand lists linear.
const MAX_RELATED_OPERANDS: usize = 8;

/// A scalar, a vector or a matrix, whether or not the module declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberShape {
    pub class: Class,
    pub width: u8,
    pub count: u8,
    pub columns: u8,
}

impl NumberShape {
    pub const U32: Self = Self { class: Class::Unsigned, width: 32, count: 1, columns: 0 };
}

impl Site<'_> {
    /// Like [`Self::expected`], without the types that would make another slot wrong. If the rule allows either sign,
    /// the slots that share this one's width decide it, provided that they agree.
    pub fn implied(&self, slot: Slot) -> Result<Expected, BadIndex> {
        let mut implied = self.expected(slot)?;
        let mut signs = 0;
        let takes_width_from = |slot, other| match self.rule.want(slot) {
            Constraint::Numbers(pattern) => {
                matches!(pattern.width, Width::Of(from) | Width::HalfOf(from) if from == other)
            }
            _ => false,
        };
        let operands = self.operands().take(MAX_RELATED_OPERANDS).map(|(slot, _)| slot);
        for other in [Slot::Result].into_iter().chain(operands).filter(|&other| other != slot) {
            let Some(found) = self.type_in(other) else { continue };
            implied = implied.and(self.inverse(self.rule.want(other), found, slot));
            if takes_width_from(slot, other) || takes_width_from(other, slot) {
                signs |= self.types.numbers(found).map_or(0, |numbers| numbers.class as u8);
            }
        }
        Ok(match implied {
            Expected::Numbers(set) if set.classes == INTEGER_CLASSES && signs & INTEGER_CLASSES != 0 => {
                Expected::Numbers(NumberSet { classes: signs & INTEGER_CLASSES, ..set })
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
            (Constraint::Same(from), ..) if from == slot => Expected::Type(found),
            (Constraint::PointeeOf(from), ..) if from == slot => {
                Expected::Pointer(Storage::Any, Pointee::Type(found))
            }
            (Constraint::Pointer(_, want), Some((_, pointee)), _) => self.inverse(want, pointee, slot),
            (Constraint::Numbers(pattern), _, Some(numbers)) => pattern.inverse(numbers, slot),
            (Constraint::Derived(Derived::SameBits), _, Some(numbers)) if slot == Slot::Result => {
                Expected::Numbers(NumberSet::new(NUMBER_CLASSES, (1, u8::MAX), total_bits(numbers)))
            }
            _ => Expected::Any,
        }
    }
}

impl Pattern {
    fn inverse(self, found: Numbers, slot: Slot) -> Expected {
        let mut set = NumberSet::ALL;
        for (count, number) in [(self.count, found.count), (self.columns, found.columns)] {
            match count {
                ComponentCount::Of(from) if from == slot => set.count = (number, number),
                ComponentCount::ColumnsOf(from) if from == slot => set.columns = (number, number),
                _ => {}
            }
        }
        match self.width {
            _ if self.component == Some(slot) => {
                set.classes = found.class as u8;
                set.widths = Widths::exactly(found.width);
            }
            Width::Of(from) if from == slot => set.widths = Widths::exactly(found.width),
            Width::HalfOf(from) if from == slot => set.widths = Widths::exactly(found.width * 2),
            Width::OtherThan(from) if from == slot => set.widths = Widths::Not(found.width),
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
            (Self::Pointer(storage, Pointee::Any), Self::Pointer(_, pointee)) => {
                Self::Pointer(storage, pointee)
            }
            _ => self,
        }
    }
}

impl NumberSet {
    const ALL: Self =
        Self { classes: u8::MAX, count: (1, u8::MAX), columns: (0, u8::MAX), widths: Widths::Any };

    fn and(self, other: Self) -> Self {
        let both = |ours: (u8, u8), theirs: (u8, u8)| {
            let overlap = (ours.0.max(theirs.0), ours.1.min(theirs.1));
            if overlap.0 <= overlap.1 { overlap } else { ours }
        };
        let classes = self.classes & other.classes;
        Self {
            classes: if classes == 0 { self.classes } else { classes },
            count: both(self.count, other.count),
            columns: both(self.columns, other.columns),
            widths: match (self.widths, other.widths) {
                (Widths::Either(a, b), _) if a == b => self.widths,
                (Widths::Any, _) | (_, Widths::Either(..)) => other.widths,
                _ => self.widths,
            },
        }
    }

    pub fn has_class(self, class: Class) -> bool {
        self.classes & class as u8 != 0
    }

    /// Whether it includes scalars or vectors of integers or floats.
    pub fn has_numbers(self) -> bool {
        self.classes & NUMBER_CLASSES != 0 && self.columns.0 == 0
    }

    pub fn has_one_width(self) -> bool {
        matches!(self.widths, Widths::Either(a, b) if a == b)
    }

    /// Narrows the set to one class. Like the next two methods, it keeps a choice that the set has already made.
    pub fn with_class(self, class: Class) -> Self {
        self.and(Self { classes: class as u8, ..Self::ALL })
    }

    pub fn with_count(self, count: u8) -> Self {
        self.and(Self { count: (count, count), ..Self::ALL })
    }

    pub fn with_width(self, width: u8) -> Self {
        self.and(Self { widths: Widths::exactly(width), ..Self::ALL })
    }

    /// The set's type, if it has exactly one.
    pub fn only(self) -> Option<NumberShape> {
        let class = CLASSES.into_iter().find(|&class| self.classes == class as u8)?;
        let width = match self.widths {
            _ if class == Class::Bool => 0,
            Widths::Either(width, other) if width == other && width > 0 => width,
            _ => return None,
        };
        let one = |(min, max)| (min == max).then_some(min);
        Some(NumberShape { class, width, count: one(self.count)?, columns: one(self.columns)? })
    }

    /// Its scalars and vectors of the usual sizes, the commonest first.
    pub fn usual(self) -> impl Iterator<Item = NumberShape> {
        let shapes = [32, 64, 16, 8].into_iter().flat_map(|width| {
            (1..=4)
                .flat_map(move |count| CLASSES.map(|class| NumberShape { class, width, count, columns: 0 }))
        });
        opaque!(shapes.filter(move |&shape| match shape.class {
            Class::Bool => shape.width == 32 && self.holds_shape(NumberShape { width: 0, ..shape }),
            Class::Float if shape.width == 8 => false,
            _ => self.holds_shape(shape),
        }))
    }
}

const CLASSES: [Class; 4] = [Class::Float, Class::Unsigned, Class::Signed, Class::Bool];

impl Numbers {
    pub fn shape(self) -> NumberShape {
        NumberShape { class: self.class, width: self.width, count: self.count, columns: self.columns }
    }
}
