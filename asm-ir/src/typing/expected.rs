//! The types that may stand in one slot of one instruction.

use super::rule::INTEGER_CLASSES;
use super::{Class, NumberShape, Numbers, Types};
use crate::analysis::Type;
use spirv_asm_core::grammar::{Opcode, StorageClass};
use spirv_asm_core::id::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expected {
    Any,
    Type(Id),
    Numbers(NumberSet),
    /// A struct of two members.
    Pair([NumberSet; 2]),
    Pointer(Storage, Pointee),
    Composite,
    /// Any type that this opcode declares.
    Declared(Opcode),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    Any,
    Type(Id),
    Numbers(NumberSet),
    Declared(Opcode),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Any,
    Only(StorageClass),
    OneOf(&'static [StorageClass]),
}

/// A set of scalar, vector or matrix types. `count` and `columns` are inclusive ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberSet {
    /// A set of [`Class`] bits.
    pub(super) classes: u8,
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
    pub(super) const fn new(classes: u8, count: (u8, u8), widths: Widths) -> Self {
        Self { classes, count, columns: (0, 0), widths }
    }

    /// The scalars and vectors that have the components of `numbers`.
    pub(super) fn with_components_of(numbers: Numbers, count: (u8, u8)) -> Self {
        Self::new(numbers.class as u8, count, Widths::exactly(numbers.width))
    }

    #[inline]
    pub fn holds_shape(self, numbers: NumberShape) -> bool {
        self.classes & numbers.class as u8 != 0
            && (self.count.0..=self.count.1).contains(&numbers.count)
            && (self.columns.0..=self.columns.1).contains(&numbers.columns)
            && match self.widths {
                Widths::Any => true,
                Widths::Either(narrow, wide) => numbers.width == narrow || numbers.width == wide,
                Widths::Not(width) => numbers.width != width,
                Widths::Total(bits) => u16::from(numbers.width) * u16::from(numbers.count) == bits,
            }
    }
}

impl Storage {
    #[inline]
    fn holds(self, class: StorageClass) -> bool {
        match self {
            Self::Any => true,
            Self::Only(only) => only == class,
            Self::OneOf(classes) => classes.contains(&class),
        }
    }
}

impl From<Pointee> for Expected {
    #[inline]
    fn from(pointee: Pointee) -> Self {
        match pointee {
            Pointee::Any => Self::Any,
            Pointee::Type(id) => Self::Type(id),
            Pointee::Numbers(set) => Self::Numbers(set),
            Pointee::Declared(opcode) => Self::Declared(opcode),
        }
    }
}

impl Expected {
    pub const BOOL: Self = Self::Numbers(NumberSet::new(Class::Bool as u8, (1, 1), Widths::Any));
    pub const INTEGER: Self = Self::Numbers(NumberSet::new(INTEGER_CLASSES, (1, 1), Widths::Any));
    pub const INT32: Self = Self::ints(1);

    /// A scalar or a vector of `count` 32-bit integers of either sign.
    pub const fn ints(count: u8) -> Self {
        Self::Numbers(NumberSet::new(INTEGER_CLASSES, (count, count), Widths::exactly(32)))
    }

    pub const fn unsigned(count: u8, width: u8) -> Self {
        Self::Numbers(NumberSet::new(Class::Unsigned as u8, (count, count), Widths::exactly(width)))
    }

    /// A scalar or a vector of `count` 32-bit floats.
    pub const fn floats(count: u8) -> Self {
        Self::Numbers(NumberSet::new(Class::Float as u8, (count, count), Widths::exactly(32)))
    }

    /// Whether `type_id` is one of the expected types. An unknown type always is.
    pub fn admits(&self, type_id: Id, types: &Types<'_>) -> bool {
        let Some(known) = types.get(type_id) else { return true };
        match *self {
            Self::Any => true,
            Self::Type(id) => !types.differ(id, type_id),
            Self::Numbers(set) => known.numbers.is_some_and(|numbers| set.holds_shape(numbers.shape())),
            Self::Pair(sets) => {
                let members = Vec::from_iter(types.module.type_parts(type_id).take(3));
                known.shape == Type::Struct
                    && members.len() == 2
                    && members.iter().zip(sets).all(|(&member, set)| Self::Numbers(set).admits(member, types))
            }
            Self::Pointer(storage, wanted) => types.pointer(type_id).is_some_and(|(class, pointee)| {
                storage.holds(class) && (wanted == Pointee::Any || Self::from(wanted).admits(pointee, types))
            }),
            Self::Composite => matches!(
                known.shape,
                Type::Vector { .. } | Type::Matrix { .. } | Type::Array { .. } | Type::Struct
            ),
            Self::Declared(opcode) => known.opcode == opcode,
        }
    }
}
