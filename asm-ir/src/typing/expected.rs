//! The types that may stand in one slot of one instruction.

use super::numbers::Widths;
use super::{Classes, NumberSet, Types};
use crate::analysis::Type::{Array, Matrix, Struct, Vector};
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
    pub const BOOL: Self = Self::Numbers(NumberSet::new(Classes::BOOL, (1, 1), Widths::Any));
    pub const INTEGER: Self = Self::Numbers(NumberSet::new(Classes::INTEGERS, (1, 1), Widths::Any));
    pub const INT32: Self = Self::ints(1);

    /// A scalar or a vector of `count` 32-bit integers of either sign.
    pub const fn ints(count: u8) -> Self {
        Self::Numbers(NumberSet::new(Classes::INTEGERS, (count, count), Widths::exactly(32)))
    }

    pub const fn unsigned(count: u8, width: u8) -> Self {
        Self::Numbers(NumberSet::new(Classes::UNSIGNED, (count, count), Widths::exactly(width)))
    }

    /// A scalar or a vector of `count` 32-bit floats.
    pub const fn floats(count: u8) -> Self {
        Self::Numbers(NumberSet::new(Classes::FLOAT, (count, count), Widths::exactly(32)))
    }

    /// Whether `type_id` is one of the expected types. An unknown type always is.
    pub fn admits(&self, type_id: Id, types: &Types<'_>) -> bool {
        let Some(known) = types.get(type_id) else { return true };
        match *self {
            Self::Any => true,
            Self::Type(id) => !types.differ(id, type_id),
            Self::Numbers(set) => known.numbers.is_some_and(|numbers| set.contains(numbers)),
            Self::Pair([first, second]) => {
                let mut members = types.module.type_parts(type_id);
                let mut next_is = |set| members.next().is_some_and(|id| Self::Numbers(set).admits(id, types));
                known.shape == Struct && next_is(first) && next_is(second) && members.next().is_none()
            }
            Self::Pointer(storage, wanted) => types.pointer(type_id).is_some_and(|(class, pointee)| {
                let has_class = match storage {
                    Storage::Any => true,
                    Storage::Only(only) => only == class,
                    Storage::OneOf(classes) => classes.contains(&class),
                };
                has_class && (wanted == Pointee::Any || Self::from(wanted).admits(pointee, types))
            }),
            Self::Composite => matches!(known.shape, Vector { .. } | Matrix { .. } | Array { .. } | Struct),
            Self::Declared(opcode) => known.opcode == opcode,
        }
    }
}
