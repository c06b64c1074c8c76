//! Scalar, vector and matrix types, whether or not the module declares them, and sets of such types.
//!
//! A rule gives a [`NumberSet`]. The checks ask whether it [contains](NumberSet::contains) a type's [`Numbers`].
//! Inference narrows it until it has [only](NumberSet::only) one member, and declares that.

use spirv_asm_core::number::Scalar;

/// A scalar, a vector or a matrix. Its scalar has at most 128 bits and no `FPEncoding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    pub scalar: Scalar,
    /// The components of a vector or of a matrix's column, and 1 for a scalar.
    pub count: u8,
    /// 0 unless it is a matrix.
    pub columns: u8,
}

impl Numbers {
    /// A vector, or a scalar if `count` is 1.
    pub const fn new(scalar: Scalar, count: u8) -> Self {
        Self { scalar, count, columns: 0 }
    }

    /// The bits of one component. A Boolean has none.
    #[inline]
    pub fn width(self) -> u8 {
        if self.scalar == Scalar::Bool { 0 } else { self.scalar.width() as u8 }
    }

    /// The bits of all components of a scalar or a vector.
    #[inline]
    pub(super) fn total_bits(self) -> u16 {
        u16::from(self.width()) * u16::from(self.count)
    }

    /// The name that `spirv-dis` gives a scalar or a vector, without its `%`.
    pub fn friendly_name(self) -> Option<String> {
        let scalar = self.scalar.friendly_name()?;
        Some(if self.count > 1 { format!("v{}{scalar}", self.count) } else { scalar.into() })
    }
}

/// A set of the four classes of scalar: Booleans, unsigned integers, signed integers and floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Classes(u8);

impl Classes {
    pub const BOOL: Self = Self(1);
    pub const UNSIGNED: Self = Self(2);
    pub const SIGNED: Self = Self(4);
    pub const FLOAT: Self = Self(8);
    pub(super) const NONE: Self = Self(0);
    pub const INTEGERS: Self = Self::UNSIGNED.or(Self::SIGNED);
    pub(super) const NUMBERS: Self = Self::INTEGERS.or(Self::FLOAT);
    pub(super) const ALL: Self = Self::NUMBERS.or(Self::BOOL);

    #[inline]
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::BOOL,
            Scalar::Int { signed: false, .. } => Self::UNSIGNED,
            Scalar::Int { signed: true, .. } => Self::SIGNED,
            Scalar::Float(_) | Scalar::UnknownFloat { .. } => Self::FLOAT,
        }
    }

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The intersection, unless it is empty.
    #[inline]
    pub(super) fn common(self, other: Self) -> Option<Self> {
        let both = self.0 & other.0;
        if both == 0 { None } else { Some(Self(both)) }
    }

    #[inline]
    pub(super) fn contains(self, scalar: Scalar) -> bool {
        self.common(Self::of(scalar)).is_some()
    }
}

/// A set of scalar, vector or matrix types. `count` and `columns` are inclusive ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberSet {
    pub(super) classes: Classes,
    pub(super) count: (u8, u8),
    pub(super) columns: (u8, u8),
    pub(super) widths: Widths,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Widths {
    Any,
    Either(u8, u8),
    Not(u8),
    /// The bits of all components together.
    Total(u16),
}

impl Widths {
    pub(super) const fn exactly(width: u8) -> Self {
        Self::Either(width, width)
    }
}

impl NumberSet {
    pub(super) const ALL: Self =
        Self { classes: Classes::ALL, count: (1, u8::MAX), columns: (0, u8::MAX), widths: Widths::Any };

    pub(super) const fn new(classes: Classes, count: (u8, u8), widths: Widths) -> Self {
        Self { classes, count, columns: (0, 0), widths }
    }

    /// The scalars and vectors that have the components of `numbers`.
    pub(super) fn with_components_of(numbers: Numbers, count: (u8, u8)) -> Self {
        Self::new(Classes::of(numbers.scalar), count, Widths::exactly(numbers.width()))
    }

    #[inline]
    pub fn contains(self, numbers: Numbers) -> bool {
        self.classes.contains(numbers.scalar)
            && (self.count.0..=self.count.1).contains(&numbers.count)
            && (self.columns.0..=self.columns.1).contains(&numbers.columns)
            && match self.widths {
                Widths::Any => true,
                Widths::Either(narrow, wide) => numbers.width() == narrow || numbers.width() == wide,
                Widths::Not(width) => numbers.width() != width,
                Widths::Total(bits) => numbers.total_bits() == bits,
            }
    }

    /// The intersection. In any respect in which the two contradict each other, `self` wins.
    pub(super) fn and(self, other: Self) -> Self {
        let both = |ours: (u8, u8), theirs: (u8, u8)| {
            let overlap = (ours.0.max(theirs.0), ours.1.min(theirs.1));
            if overlap.0 <= overlap.1 { overlap } else { ours }
        };
        Self {
            classes: self.classes.common(other.classes).unwrap_or(self.classes),
            count: both(self.count, other.count),
            columns: both(self.columns, other.columns),
            widths: match (self.widths, other.widths) {
                (Widths::Either(a, b), _) if a == b => self.widths,
                (Widths::Any, _) | (_, Widths::Either(..)) => other.widths,
                _ => self.widths,
            },
        }
    }

    pub fn has_any(self, classes: Classes) -> bool {
        self.classes.common(classes).is_some()
    }

    /// Whether it includes scalars or vectors of integers or floats.
    pub fn has_numbers(self) -> bool {
        self.has_any(Classes::NUMBERS) && self.columns.0 == 0
    }

    pub fn has_one_width(self) -> bool {
        matches!(self.widths, Widths::Either(a, b) if a == b)
    }

    /// Narrows the set to one class. Like the next two methods, it keeps a choice that the set has already made.
    pub fn with_class(self, class: Classes) -> Self {
        self.and(Self { classes: class, ..Self::ALL })
    }

    pub fn with_count(self, count: u8) -> Self {
        self.and(Self { count: (count, count), ..Self::ALL })
    }

    pub fn with_width(self, width: u8) -> Self {
        self.and(Self { widths: Widths::exactly(width), ..Self::ALL })
    }

    /// The component type, if all of the set's types have the same.
    pub(super) fn scalar(self) -> Option<Scalar> {
        let width = match self.widths {
            _ if self.classes == Classes::BOOL => return Some(Scalar::Bool),
            Widths::Either(width, other) if width == other => width.into(),
            _ => return None,
        };
        match self.classes {
            Classes::UNSIGNED => Some(Scalar::Int { width, signed: false }),
            Classes::SIGNED => Some(Scalar::Int { width, signed: true }),
            Classes::FLOAT => Some(Scalar::ieee_float(width)),
            _ => None,
        }
    }

    /// The set's type, if it has exactly one.
    pub fn only(self) -> Option<Numbers> {
        let one = |(min, max)| (min == max).then_some(min);
        let scalar = self.scalar().filter(|scalar| scalar.width() > 0)?;
        Some(Numbers { scalar, count: one(self.count)?, columns: one(self.columns)? })
    }

    /// Its scalars and vectors of the usual sizes, the commonest first.
    pub fn usual(self) -> Vec<Numbers> {
        let mut usual = Vec::new();
        for &width in &[32, 64, 16, 8] {
            let unsigned = Scalar::Int { width, signed: false };
            let signed = Scalar::Int { width, signed: true };
            let scalars: &[Scalar] = match width {
                32 => &[Scalar::F32, unsigned, signed, Scalar::Bool],
                8 => &[unsigned, signed],
                _ => &[Scalar::ieee_float(width), unsigned, signed],
            };
            for count in 1..=4 {
                for &scalar in scalars {
                    if self.contains(Numbers::new(scalar, count)) {
                        usual.push(Numbers::new(scalar, count));
                    }
                }
            }
        }
        usual
    }
}
