//! The type of one Boolean, integer or float.
//!
//! [`Scalar`] describes whatever `OpTypeBool`, `OpTypeInt` or `OpTypeFloat` declares, valid or not. A value of such a
//! type is a `u64` of bits. Ask [`Scalar::has_literals`] before you read or write one as a number.

use std::fmt;

use super::{FloatFormat, NumberError, integer, low_bits, sign_extended};
use crate::grammar::{Opcode, op};

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    /// An integer of any width, even 0 or more than 64 bits.
    Int {
        width: u32,
        signed: bool,
    },
    Float(FloatFormat),
    /// A float whose width and encoding name no format. Only an invalid module declares one.
    UnknownFloat {
        width: u32,
        has_encoding: bool,
    },
}

impl Scalar {
    /// The type of a plain integer operand.
    pub const U32: Self = Self::Int { width: 32, signed: false };
    pub const I32: Self = Self::Int { width: 32, signed: true };
    pub const F32: Self = Self::Float(FloatFormat::F32);

    /// The type that an instruction declares, from its words after the result id.
    pub fn declared_by(opcode: Opcode, operands: &[u32]) -> Option<Self> {
        Some(match (opcode, operands) {
            (op::TypeBool, _) => Self::Bool,
            (op::TypeInt, &[width, signedness]) => Self::Int { width, signed: signedness != 0 },
            (op::TypeFloat, &[width]) => Self::ieee_float(width),
            (op::TypeFloat, &[width, encoding]) => match FloatFormat::encoded_as(encoding) {
                Some(format) if format.width() == width => Self::Float(format),
                _ => Self::UnknownFloat { width, has_encoding: true },
            },
            _ => return None,
        })
    }

    /// The type that `OpTypeFloat` declares without an encoding.
    pub fn ieee_float(width: u32) -> Self {
        match width {
            16 => Self::Float(FloatFormat::F16),
            32 => Self::Float(FloatFormat::F32),
            64 => Self::Float(FloatFormat::F64),
            _ => Self::UnknownFloat { width, has_encoding: false },
        }
    }

    /// The width in bits. A Boolean counts as one bit.
    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int { width, .. } | Self::UnknownFloat { width, .. } => width,
            Self::Float(format) => format.width(),
        }
    }

    pub fn word_count(self) -> usize {
        self.width().div_ceil(32) as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::UnknownFloat { .. })
    }

    /// Whether it is a float that is declared with an `FPEncoding`, and so is not IEEE 754.
    pub fn has_encoding(self) -> bool {
        use FloatFormat::{BFloat16, E4M3, E5M2};
        matches!(self, Self::Float(BFloat16 | E4M3 | E5M2) | Self::UnknownFloat { has_encoding: true, .. })
    }

    /// Whether its values can be written as numbers.
    pub fn has_literals(self) -> bool {
        matches!(self, Self::Int { width: 1..=64, .. } | Self::Float(_))
    }

    /// The bits of a literal, sign-extended if the type is a signed integer.
    #[inline]
    pub fn parse(self, text: &[u8]) -> Result<u64, NumberError> {
        match self {
            Self::Int { width: width @ 1..=64, signed } => integer::parse(text, width, signed),
            Self::Float(format) => format.parse(text),
            _ => Err(NumberError::Malformed),
        }
    }

    /// Appends the words of a literal.
    #[inline]
    pub fn push(self, bits: u64, words: &mut Vec<u32>) {
        words.push(bits as u32);
        if self.width() > 32 {
            words.push((bits >> 32) as u32);
        }
    }

    /// Replaces the bits beyond the type's width: with the sign in a signed integer, and otherwise with zeros.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        match self {
            Self::Int { width, signed: true } => sign_extended(bits, width) as u64,
            _ => low_bits(bits, self.width()),
        }
    }

    /// Whether the bits beyond the type's width are as a literal would leave them.
    pub fn is_canonical(self, bits: u64) -> bool {
        bits == low_bits(self.extend(bits), if self.width() > 32 { 64 } else { 32 })
    }

    /// The name that `spirv-dis` gives a type of a usual width, without its `%`.
    #[rustfmt::skip]
    pub fn friendly_name(self) -> Option<&'static str> {
        Some(match self {
            Self::Bool => "bool",
            Self::Int { width: 8, signed } => if signed { "char" } else { "uchar" },
            Self::Int { width: 16, signed } => if signed { "short" } else { "ushort" },
            Self::Int { width: 32, signed } => if signed { "int" } else { "uint" },
            Self::Int { width: 64, signed } => if signed { "long" } else { "ulong" },
            Self::Float(FloatFormat::E4M3) => "fp8e4m3",
            Self::Float(FloatFormat::E5M2) => "fp8e5m2",
            Self::Float(FloatFormat::BFloat16) => "bfloat16",
            Self::Float(FloatFormat::F16) => "half",
            Self::Float(FloatFormat::F32) => "float",
            Self::Float(FloatFormat::F64) => "double",
            Self::UnknownFloat { width: 8, .. } => "fp8",
            _ => return None,
        })
    }

    /// The name that messages use, such as `u32` or `bf16`.
    pub fn short_name(self) -> String {
        match self {
            Self::Bool => "bool".into(),
            Self::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
            Self::Float(FloatFormat::BFloat16) => "bf16".into(),
            Self::Float(FloatFormat::E4M3) => "e4m3".into(),
            Self::Float(FloatFormat::E5M2) => "e5m2".into(),
            Self::Float(_) | Self::UnknownFloat { .. } => format!("f{}", self.width()),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool => f.write_str("a Boolean"),
            Self::Int { width, signed: true } => write!(f, "a signed {width}-bit integer"),
            Self::Int { width, signed: false } => write!(f, "an unsigned {width}-bit integer"),
            Self::Float(FloatFormat::BFloat16) => f.write_str("a bfloat16"),
            Self::Float(FloatFormat::E4M3) => f.write_str("an E4M3 8-bit float"),
            Self::Float(FloatFormat::E5M2) => f.write_str("an E5M2 8-bit float"),
            Self::Float(_) | Self::UnknownFloat { .. } => write!(f, "a {}-bit float", self.width()),
        }
    }
}

#[test]
fn only_numbers_of_known_formats_and_widths_have_literals() {
    // The values of `FPEncoding` in the specification.
    const BFLOAT16: u32 = 0;
    const E4M3: u32 = 4214;
    let cases: [(Opcode, &[u32], Scalar, bool); 7] = [
        (op::TypeBool, &[], Scalar::Bool, false),
        (op::TypeInt, &[48, 1], Scalar::Int { width: 48, signed: true }, true),
        (op::TypeInt, &[128, 0], Scalar::Int { width: 128, signed: false }, false),
        (op::TypeFloat, &[16], Scalar::Float(FloatFormat::F16), true),
        (op::TypeFloat, &[16, BFLOAT16], Scalar::Float(FloatFormat::BFloat16), true),
        (op::TypeFloat, &[16, E4M3], Scalar::UnknownFloat { width: 16, has_encoding: true }, false),
        (op::TypeFloat, &[24], Scalar::UnknownFloat { width: 24, has_encoding: false }, false),
    ];
    for (opcode, operands, scalar, has_literals) in cases {
        assert_eq!(Scalar::declared_by(opcode, operands), Some(scalar));
        assert_eq!((scalar.has_literals(), scalar.parse(b"1").is_ok()), (has_literals, has_literals));
    }
}
