//! An instruction's operands, typed by the grammar.

use std::fmt;
use std::iter::FusedIterator;

use super::{Enumerant, Enumeration, LiteralString, Mask, Number, Opcode};
use crate::decode::{Decoded, FieldReader, Known};
use crate::grammar::{self, Kind, Quantifier, kind};

/// What an operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
// With a tag of four bytes, an id shares no eight bytes with a larger variant. Such sharing stalls a loop over operands.
#[repr(u32)]
pub enum Value<'a> {
    /// An id, also that of a scope or of memory semantics.
    Id(u32),
    /// A literal that is always one unsigned word, such as an index, a width or a binding.
    Integer(u32),
    /// A constant's value, a case of a switch, or a literal that is always a 32-bit float.
    Number(Number),
    /// A string.
    String(LiteralString<'a>),
    /// One value of an operand kind, such as a storage class.
    Enumerant(Enumerant),
    /// Bits of an operand kind, such as `Volatile|Aligned`.
    Mask(Mask),
    /// The instruction that an `OpExtInst` names, if its set has a grammar.
    Extended(Enumerant),
    /// The operation of an `OpSpecConstantOp`.
    Operation(Opcode),
    /// A word of which the grammar says nothing. In a [`Draft`](super::Draft) it is written as it is.
    Raw(u32),
}

impl Value<'_> {
    /// The id, if it is an [`Id`](Self::Id).
    #[inline]
    pub fn id(self) -> Option<u32> {
        if let Self::Id(id) = self { Some(id) } else { None }
    }

    /// The integer, if it is an [`Integer`](Self::Integer).
    #[inline]
    pub fn integer(self) -> Option<u32> {
        if let Self::Integer(integer) = self { Some(integer) } else { None }
    }

    /// The main name of an enumerant, an extended instruction or an operation.
    #[inline]
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Enumerant(enumerant) | Self::Extended(enumerant) => enumerant.name(),
            Self::Operation(opcode) => opcode.name(),
            _ => None,
        }
    }
}

macro_rules! value_from {
    ($($type:ty => $convert:expr;)*) => {$(
        impl<'a> From<$type> for Value<'a> {
            #[inline]
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from! {
    u32 => Self::Integer;
    Number => Self::Number;
    &'a str => |text: &'a str| Self::String(text.into());
    Mask => Self::Mask;
    Enumerant => |enumerant: Enumerant| match enumerant.enumeration().is_instruction_set() {
        true => Self::Extended(enumerant),
        false => Self::Enumerant(enumerant),
    };
}

/// An operand of an instruction: its value, and what the grammar says of its place.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    value: Value<'a>,
    grammar: &'static grammar::Operand,
    word: usize,
}

impl<'a> Operand<'a> {
    /// What it holds.
    #[inline]
    pub fn value(&self) -> Value<'a> {
        self.value
    }

    /// The grammar's name for it, such as `Pointer`, or else the name of its [`enumeration`](Self::enumeration).
    /// It is empty where the grammar has neither. A later grammar may change it.
    #[inline]
    pub fn name(&self) -> &'static str {
        match self.enumeration() {
            Some(enumeration) if self.grammar.name.is_empty() => enumeration.name(),
            _ => self.grammar.name,
        }
    }

    /// The operand kind of an enumerant or a mask. For the id of a scope or of memory semantics, that of the id's value.
    #[inline]
    pub fn enumeration(&self) -> Option<Enumeration> {
        match self.grammar.kind {
            Kind::Enum(table) | Kind::Mask(table) => Some(Enumeration(table)),
            Kind::Scope => Some(Enumeration(&kind::Scope)),
            Kind::Semantics => Some(Enumeration(&kind::MemorySemantics)),
            _ => None,
        }
    }

    /// Whether it forms a pair with the next operand, as a value of an `OpPhi` does with its block. The pair's name is the first's.
    #[inline]
    pub fn starts_pair(&self) -> bool {
        self.grammar.quantifier == Quantifier::Pairs
    }

    /// The position of its first word among its instruction's words.
    #[inline]
    pub fn word_index(&self) -> usize {
        self.word
    }
}

impl fmt::Debug for Operand<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operand").field("name", &self.name()).field("value", &self.value).finish()
    }
}

/// The iterator of [`Instruction::operands`](super::Instruction::operands).
#[derive(Clone)]
pub struct Operands<'a>(pub(super) FieldReader<'a>);

impl<'a> Operands<'a> {
    #[inline(never)]
    fn rarer_value(&mut self, grammar: &'static grammar::Operand) -> Value<'a> {
        let reader = &mut self.0;
        let start = reader.at;
        let word = reader.words.at(start);
        let Ok(field) = reader.read(grammar, None) else {
            // The grammar lacks the value, so nothing is known of the words after it.
            reader.at += 1;
            reader.walk.start(&[]);
            return match (grammar.kind, u16::try_from(word)) {
                (Kind::Operation, Ok(opcode)) => Value::Operation(Opcode(opcode)),
                (Kind::Extended, _) => self.extended(word),
                _ => Value::Raw(word),
            };
        };
        match field.value {
            Decoded::Number(scalar, bits) if !matches!(grammar.kind, Kind::Raw) => {
                Value::Number(Number { scalar, bits })
            }
            Decoded::String(length) => Value::String(LiteralString::of(reader.words.part(start, length))),
            Decoded::Extended(Some(_), number) => self.extended(number),
            Decoded::Extended(None, number) => self.extended_by_number(number),
            Decoded::Operation(entry) => Value::Operation(entry.opcode()),
            _ => Value::Raw(word),
        }
    }

    fn extended(&self, number: u32) -> Value<'a> {
        let table = if let Known::Set(set) = self.0.context { set.table() } else { None };
        table.map_or(Value::Raw(number), |table| Value::Extended(Enumeration(table).enumerant(number)))
    }

    /// The decoder gives some instructions that have a grammar only by number, as `spirv-dis` does. This names their operands.
    fn extended_by_number(&mut self, number: u32) -> Value<'a> {
        let value = self.extended(number);
        if let Value::Extended(instruction) = value
            && let Some(entry) = instruction.entry()
        {
            self.0.walk.insert(entry.operands);
        }
        value
    }
}

impl<'a> Iterator for Operands<'a> {
    type Item = Operand<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Operand<'a>> {
        let reader = &mut self.0;
        if reader.is_at_end() {
            return None;
        }
        let word = reader.at;
        let grammar = reader.next_operand().unwrap_or(grammar::Operand::RAW);
        // After an enumerant or a bit that the grammar lacks, no operand is expected, and so the other words are raw.
        let value = match grammar.kind {
            Kind::Id | Kind::Scope | Kind::Semantics => Value::Id(reader.take_word()),
            Kind::Integer => Value::Integer(reader.take_word()),
            Kind::Enum(table) => {
                let number = reader.take_word();
                if reader.enumerant(table, number).is_err() {
                    reader.walk.start(&[]);
                }
                Value::Enumerant(Enumeration(table).enumerant(number))
            }
            Kind::Mask(table) => {
                let bits = reader.take_word();
                if reader.mask(table, bits).is_err() {
                    reader.walk.start(&[]);
                }
                Value::Mask(Enumeration(table).mask(bits))
            }
            _ => self.rarer_value(grammar),
        };
        Some(Operand { value, grammar, word })
    }
}

impl FusedIterator for Operands<'_> {}

impl fmt::Debug for Operands<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
