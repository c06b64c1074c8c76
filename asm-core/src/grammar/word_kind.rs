//! What one word of an instruction is, in two bytes.

use super::{ENUMERATIONS, Kind, Table};

/// The kind of the operand that starts at a word. The parser and the decoder record one for each
/// word, so that later stages find ids and literals without walking the grammar again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    /// No operand starts here: the word holds the opcode, or continues a string or a wide number.
    NoOperand,
    ResultType,
    Result,
    Id,
    Scope,
    Semantics,
    /// A `%name` among raw words.
    RawId,
    /// A word that the grammar says nothing about. It may be the number of an id.
    Raw,
    Integer,
    Float,
    /// A number of the result's type, or of the type of an `OpSwitch` selector.
    TypedNumber,
    String,
    Enum(Enumeration),
    Mask(Enumeration),
    /// The number of an extended instruction.
    Extended,
    /// The opcode inside `OpSpecConstantOp`.
    Operation,
    /// A stand-in for words that are not known yet.
    Hole,
}

/// An operand kind that has enumerants, by its position among those kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Enumeration(pub(super) u8);

impl Enumeration {
    pub fn table(self) -> &'static Table {
        ENUMERATIONS[usize::from(self.0)]
    }
}

impl WordKind {
    #[inline(always)]
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::ResultType => Self::ResultType,
            Kind::Result => Self::Result,
            Kind::Id => Self::Id,
            Kind::Scope => Self::Scope,
            Kind::Semantics => Self::Semantics,
            Kind::Integer => Self::Integer,
            Kind::Float => Self::Float,
            Kind::String => Self::String,
            Kind::Number | Kind::Case => Self::TypedNumber,
            Kind::Extended => Self::Extended,
            Kind::Operation => Self::Operation,
            Kind::Enum(table) => Self::Enum(table.enumeration),
            Kind::Mask(table) => Self::Mask(table.enumeration),
            Kind::Raw => Self::Raw,
        }
    }

    #[inline(always)]
    pub fn is_id(self) -> bool {
        use WordKind::*;
        matches!(self, ResultType | Result | Id | Scope | Semantics | RawId)
    }

    pub fn is_raw(self) -> bool {
        matches!(self, Self::Raw | Self::RawId)
    }
}
