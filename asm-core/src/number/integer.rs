//! Integer literals: decimal, `0x` hex, and octal with a leading zero.

use std::ops::RangeInclusive;

use super::{NumberError, Scalar};

#[inline]
pub fn parse_u32(text: &[u8]) -> Result<u32, NumberError> {
    Scalar::U32.parse(text).map(|bits| bits as u32)
}

#[inline]
pub(super) fn parse(text: &[u8], width: u32, signed: bool) -> Result<u64, NumberError> {
    // Most literals are small indices, which any common type holds.
    match *text {
        [ones @ b'0'..=b'9'] if width >= 8 => Ok((ones - b'0').into()),
        [tens @ b'1'..=b'9', ones @ b'0'..=b'9'] if width >= 8 => {
            Ok(((tens - b'0') * 10 + (ones - b'0')).into())
        }
        _ => parse_any(text, width, signed),
    }
}

fn parse_any(text: &[u8], width: u32, signed: bool) -> Result<u64, NumberError> {
    let value = parse_integer_text(text)?;
    match text {
        [b'-', ..] if !signed => Err(NumberError::OutOfRange),
        // Hex without a sign is a bit pattern, so it may set the sign bit.
        [b'0', b'x' | b'X', ..] if signed => {
            integer_from_value(value, width, false).map(|bits| sign_extended(bits, width) as u64)
        }
        _ => integer_from_value(value, width, signed),
    }
}

/// The value that an integer literal spells, whatever its type.
#[inline]
pub fn parse_integer_text(text: &[u8]) -> Result<i128, NumberError> {
    let (negative, unsigned) = split_sign(text);
    let (radix, digits) = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let mut magnitude = if digits.is_empty() { return Err(NumberError::Malformed) } else { Some(0u64) };
    for &digit in digits {
        let digit = char::from(digit).to_digit(radix).ok_or(NumberError::Malformed)?;
        magnitude = magnitude.and_then(|so_far| so_far.checked_mul(radix.into())?.checked_add(digit.into()));
    }
    let magnitude = i128::from(magnitude.ok_or(NumberError::OutOfRange)?);
    Ok(if negative { -magnitude } else { magnitude })
}

#[inline]
pub fn integer_from_value(value: i128, width: u32, signed: bool) -> Result<u64, NumberError> {
    match integer_range(width, signed).contains(&value) {
        true => Ok(value as u64),
        false => Err(NumberError::OutOfRange),
    }
}

/// The lowest `width` bits, with zeros above them.
#[inline]
pub fn low_bits(bits: u64, width: u32) -> u64 {
    bits & !u64::MAX.unbounded_shl(width)
}

/// The value of the lowest `width` bits as a signed integer.
#[inline]
pub fn sign_extended(bits: u64, width: u32) -> i64 {
    let spare = u64::BITS.saturating_sub(width);
    (bits.unbounded_shl(spare) as i64).unbounded_shr(spare)
}

/// The values of an integer type of 1 to 64 bits.
#[inline]
pub fn integer_range(width: u32, signed: bool) -> RangeInclusive<i128> {
    match signed {
        true => -(1 << (width - 1))..=(1 << (width - 1)) - 1,
        false => 0..=(1 << width) - 1,
    }
}

/// Whether the text starts with a minus, and the text after its sign.
#[inline]
pub(super) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

#[test]
fn bits_are_cut_and_extended_at_any_width() {
    let widths = [0, 1, 8, 63, 64, 128];
    assert_eq!(widths.map(|width| low_bits(!0, width)), [0, 1, 0xff, u64::MAX / 2, u64::MAX, u64::MAX]);
    assert_eq!(widths.map(|width| sign_extended(0x181, width)), [0, -1, -127, 0x181, 0x181, 0x181]);
}
