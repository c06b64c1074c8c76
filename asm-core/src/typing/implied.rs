//! The rules read in both directions: the types that one slot may have, given all the others.

use super::derived::total_bits;
use super::expected::Widths;
use super::rule::{ComponentCount, INTEGER_CLASSES, NUMBER_CLASSES, Pattern, Width};
use super::{BadIndex, Class, Derived, Expected, NumberSet, Numbers, Pointee, Site, Slot, Storage, Want};
use crate::compiled_once::opaque;
use crate::id::Id;

/// No rule ties a slot to one beyond the first few, so a long list of operands is not searched for each of its items.
const TYING_OPERANDS: usize = 8;

/// A scalar, a vector or a matrix, whether or not the module declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberShape {
    pub class: Class,
    pub width: u8,
    pub count: u8,
    pub columns: u8,
}

impl NumberShape {
    pub const U32: Self = Self { class: Class::Unsigned, width: 32, count: 1, columns: 0 };
}

impl Site<'_> {
    /// As [`Self::expected`], less the types that would leave another slot wrong. Where the rules
    /// take either sign, that is the sign of the integers of the same width, if those agree.
    pub fn implied(&self, slot: Slot) -> Result<Expected, BadIndex> {
        let (mut implied, mut signs) = (self.expected(slot)?, 0);
        let shares_width = |slot, other| matches!(self.rule.want(slot), Want::Numbers(Pattern { width: Width::Of(it) | Width::HalfOf(it), .. }) if *it == other);
        for other in self.slots().filter(|&other| other != slot) {
            let Some(found) = self.type_in(other) else { continue };
            implied = implied.and(self.inverse(self.rule.want(other), found, slot));
            if shares_width(slot, other) || shares_width(other, slot) {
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

    /// Whether one of the two slots has a say in the type of the other.
    pub fn are_tied(&self, a: Slot, b: Slot) -> bool {
        self.rule.want(a).depends_on() == Some(b) || self.rule.want(b).depends_on() == Some(a)
    }

    fn slots(&self) -> impl Iterator<Item = Slot> {
        opaque!([Slot::Result].into_iter().chain(self.operands().take(TYING_OPERANDS).map(|(slot, _)| slot)))
    }

    /// What `slot` must be for `found` to meet `want`.
    fn inverse(&self, want: &Want, found: Id, slot: Slot) -> Expected {
        match (*want, self.types.pointer(found), self.types.numbers(found)) {
            (Want::Same(it), ..) if it == slot => Expected::Type(found),
            (Want::PointeeOf(it), ..) if it == slot => Expected::Pointer(Storage::Any, Pointee::Type(found)),
            (Want::Pointer(_, want), Some((_, pointee)), _) => self.inverse(want, pointee, slot),
            (Want::Numbers(pattern), _, Some(numbers)) => pattern.inverse(numbers, slot),
            (Want::Derived(Derived::SameBits), _, Some(numbers)) if slot == Slot::Result => {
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
                ComponentCount::Of(it) if it == slot => set.count = (number, number),
                ComponentCount::ColumnsOf(it) if it == slot => set.columns = (number, number),
                _ => {}
            }
        }
        let exactly = |width| Widths::Either(width, width);
        match self.width {
            _ if self.component == Some(slot) => {
                (set.classes, set.widths) = (found.class as u8, exactly(found.width))
            }
            Width::Of(it) if it == slot => set.widths = exactly(found.width),
            Width::HalfOf(it) if it == slot => set.widths = exactly(found.width * 2),
            Width::OtherThan(it) if it == slot => set.widths = Widths::Not(found.width),
            _ => {}
        }
        if set == NumberSet::ALL { Expected::Any } else { Expected::Numbers(set) }
    }
}

impl Expected {
    /// What both allow. Where they contradict each other the first wins, and the checks will report the second.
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
        let both = |a: (u8, u8), b: (u8, u8)| {
            Some((a.0.max(b.0), a.1.min(b.1))).filter(|it| it.0 <= it.1).unwrap_or(a)
        };
        Self {
            classes: Some(self.classes & other.classes).filter(|&it| it != 0).unwrap_or(self.classes),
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

    /// Whether it has scalars or vectors that are no Booleans.
    pub fn has_numbers(self) -> bool {
        self.classes & NUMBER_CLASSES != 0 && self.columns.0 == 0
    }

    pub fn has_one_width(self) -> bool {
        matches!(self.widths, Widths::Either(a, b) if a == b)
    }

    /// Like the next two, it leaves the set as it is where that has decided otherwise.
    pub fn with_class(self, class: Class) -> Self {
        self.and(Self { classes: class as u8, ..Self::ALL })
    }

    pub fn with_count(self, count: u8) -> Self {
        self.and(Self { count: (count, count), ..Self::ALL })
    }

    pub fn with_width(self, width: u8) -> Self {
        self.and(Self { widths: Widths::Either(width, width), ..Self::ALL })
    }

    /// Its one type.
    pub fn only(self) -> Option<NumberShape> {
        let class = CLASSES.into_iter().find(|&class| self.classes == class as u8)?;
        let width = match self.widths {
            _ if class == Class::Bool => 0,
            Widths::Either(width, other) if width == other && width > 0 => width,
            _ => return None,
        };
        let one = |(least, most)| (least == most).then_some(least);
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
