//! Scalar types, and their literals: text to bits, and back.

mod float;
mod integer;
mod print;
mod scalar;
mod value;

pub use float::{FloatFormat, NarrowFloat};
pub use integer::{
    integer_from_value, integer_range, low_bits, parse_integer_text, parse_u32, sign_extended,
};
pub use print::push_decimal;
pub use scalar::Scalar;

/// Why a word is not a literal of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    Malformed,
    OutOfRange,
}

/// Joins a literal's words, low one first.
pub fn literal_bits(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}
