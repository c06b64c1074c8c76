//! Numbers with their types, and strings that stay in their words.

use std::fmt;

use super::{Enumerant, Enumeration};
use crate::decode::Words;
use crate::grammar::kind;
use crate::number::{FloatFormat, Scalar, low_bits, sign_extended};

/// An integer of up to 64 bits or a float, with its type. Two are equal if their types and their words are.
///
/// It displays as in a disassembly. `From` makes one of 32 or 64 bits; write a narrower float as a [`Value::Raw`](super::Value::Raw).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub(super) scalar: Scalar,
    /// Its words as they stand, the first in the lower half.
    pub(super) bits: u64,
}

impl Number {
    /// The width of its type in bits.
    #[inline]
    pub fn width(self) -> u32 {
        self.scalar.width()
    }

    /// Whether its type is an integer type that is declared as signed.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self.scalar, Scalar::Int { signed: true, .. })
    }

    /// The `FPEncoding` of a float that is not IEEE 754, such as `BFloat16KHR`.
    #[inline]
    pub fn encoding(self) -> Option<Enumerant> {
        let is_ours = |encoding: &Enumerant| {
            FloatFormat::encoded_as(encoding.number()).map(Scalar::Float) == Some(self.scalar)
        };
        Enumeration(&kind::FPEncoding).enumerants().find(is_ours)
    }

    /// Its [`width`](Self::width) bits, with zeros above them.
    #[inline]
    pub fn bits(self) -> u64 {
        low_bits(self.bits, self.width())
    }

    /// The value of an integer, signed or not.
    #[inline]
    pub fn integer(self) -> Option<i128> {
        match self.scalar {
            Scalar::Int { width, signed: true } => Some(sign_extended(self.bits, width).into()),
            Scalar::Int { .. } => Some(self.bits().into()),
            _ => None,
        }
    }

    /// The value of a float. It is exact for every format, but for the payload of a NaN.
    #[inline]
    pub fn float(self) -> Option<f64> {
        if let Scalar::Float(format) = self.scalar { Some(format.value(self.bits())) } else { None }
    }
}

macro_rules! number_from {
    ($($value:ident: $type:ty => $scalar:expr, $bits:expr;)*) => {$(
        impl From<$type> for Number {
            #[inline]
            fn from($value: $type) -> Self {
                Self { scalar: $scalar, bits: $bits }
            }
        }
    )*};
}

number_from! {
    value: u32 => Scalar::U32, value.into();
    value: i32 => Scalar::I32, value.cast_unsigned().into();
    value: u64 => Scalar::Int { width: 64, signed: false }, value;
    value: i64 => Scalar::Int { width: 64, signed: true }, value.cast_unsigned();
    value: f32 => Scalar::F32, value.to_bits().into();
    value: f64 => Scalar::Float(FloatFormat::F64), value.to_bits();
}

impl fmt::Display for Number {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.scalar.print(self.scalar.extend(self.bits), &mut text);
        f.pad(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Number {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}_{}", self.scalar.short_name())
    }
}

/// A string operand, which is not copied out of its words. It compares with `str`.
///
/// It displays without quotes or escapes, and with U+FFFD for bytes that are not UTF-8.
#[derive(Clone, Copy)]
pub struct LiteralString<'a>(Storage<'a>);

#[derive(Clone, Copy)]
enum Storage<'a> {
    /// The last word has the terminating NUL.
    Words(Words<'a>),
    Text(&'a str),
}

impl<'a> LiteralString<'a> {
    #[inline]
    pub(super) fn of(words: Words<'a>) -> Self {
        Self(Storage::Words(words))
    }

    /// Its bytes, without the terminating NUL.
    #[inline]
    pub fn bytes(self) -> impl ExactSizeIterator<Item = u8> + Clone + use<'a> {
        let length = match self.0 {
            Storage::Words(words) => {
                let last = words.stored.len() - 1;
                last * 4 + words.at(last).to_le_bytes().iter().take_while(|&&byte| byte != 0).count()
            }
            Storage::Text(text) => text.len(),
        };
        (0..length).map(move |offset| match self.0 {
            Storage::Words(words) => words.at(offset / 4).to_le_bytes()[offset % 4],
            Storage::Text(text) => text.as_bytes()[offset],
        })
    }
}

impl<'a> From<&'a str> for LiteralString<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self(Storage::Text(text))
    }
}

impl PartialEq for LiteralString<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.bytes().eq(other.bytes())
    }
}

impl Eq for LiteralString<'_> {}

impl PartialEq<&str> for LiteralString<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        *self == LiteralString::from(*other)
    }
}

impl fmt::Display for LiteralString<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&Vec::from_iter(self.bytes())))
    }
}

impl fmt::Debug for LiteralString<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}
