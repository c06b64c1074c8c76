//! Number literals of every SPIR-V type: text to bits, and back.

mod float;
mod integer;
mod print;
mod value;

use std::fmt;

pub use float::{FloatFormat, NarrowFloat};
pub use integer::integer_from_value;
pub use integer::{integer_range, parse_integer_text, parse_u32};
pub use print::push_decimal;

use crate::grammar::{Enumerant, FPEncoding, Opcode, op};

/// A type that has literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    /// An integer type.
    Integer {
        /// From 1 to 64 bits.
        width: u8,
        /// Whether literals are sign-extended.
        signed: bool,
    },
    /// A float type.
    Float(FloatFormat),
}

/// Why a word is not a literal of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    Malformed,
    OutOfRange,
}

impl NumberType {
    /// The type of a plain integer operand.
    pub const U32: Self = Self::Integer { width: 32, signed: false };
    pub const I32: Self = Self::Integer { width: 32, signed: true };
    pub const F32: Self = Self::Float(FloatFormat::F32);

    /// The type that an instruction declares, from its words after the result id.
    pub fn declared_by(opcode: Opcode, operands: &[u32]) -> Option<Self> {
        let format = match (opcode, operands) {
            (op::TypeInt, &[width @ 1..=64, signedness]) => {
                return Some(Self::Integer { width: width as u8, signed: signedness != 0 });
            }
            (op::TypeFloat, [16]) => FloatFormat::F16,
            (op::TypeFloat, [32]) => FloatFormat::F32,
            (op::TypeFloat, [64]) => FloatFormat::F64,
            (op::TypeFloat, &[width, encoding]) => {
                FloatFormat::encoded_as(encoding).filter(|format| format.width() == width)?
            }
            _ => return None,
        };
        Some(Self::Float(format))
    }

    /// The width in bits.
    pub fn width(self) -> u32 {
        match self {
            Self::Integer { width, .. } => width.into(),
            Self::Float(format) => format.width(),
        }
    }

    pub fn word_count(self) -> usize {
        self.width().div_ceil(32) as usize
    }

    /// The bits of a literal, sign-extended if the type is a signed integer.
    #[inline]
    pub fn parse(self, text: &[u8]) -> Result<u64, NumberError> {
        match self {
            Self::Integer { width, signed } => integer::parse(text, width, signed),
            Self::Float(format) => format.parse(text),
        }
    }

    #[inline]
    pub fn push(self, bits: u64, words: &mut Vec<u32>) {
        words.push(bits as u32);
        if self.width() > 32 {
            words.push((bits >> 32) as u32);
        }
    }

    /// Joins a literal's words, low one first.
    pub fn bits(words: &[u32]) -> u64 {
        words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
    }

    /// Whether the bits beyond the type's width are as a literal would leave them.
    pub fn is_canonical(self, bits: u64) -> bool {
        let spare = u64::BITS - self.width();
        let extended = match self {
            Self::Integer { signed: true, .. } => ((bits << spare) as i64 >> spare) as u64,
            _ => bits << spare >> spare,
        };
        bits == if self.width() > 32 { extended } else { extended & 0xffff_ffff }
    }
}

impl FloatFormat {
    /// The format that the word of an `FPEncoding` operand names. `None` for an unknown value.
    pub fn encoded_as(encoding: u32) -> Option<Self> {
        Some(match FPEncoding::from_word(encoding)? {
            FPEncoding::BFloat16KHR => Self::BFloat16,
            FPEncoding::Float8E4M3EXT => Self::E4M3,
            FPEncoding::Float8E5M2EXT => Self::E5M2,
        })
    }
}

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer { width, signed: true } => write!(f, "a signed {width}-bit integer"),
            Self::Integer { width, signed: false } => write!(f, "an unsigned {width}-bit integer"),
            Self::Float(FloatFormat::BFloat16) => f.write_str("a bfloat16"),
            Self::Float(FloatFormat::E4M3) => f.write_str("an E4M3 8-bit float"),
            Self::Float(FloatFormat::E5M2) => f.write_str("an E5M2 8-bit float"),
            Self::Float(format) => write!(f, "a {}-bit float", format.width()),
        }
    }
}
