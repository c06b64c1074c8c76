//! Integer literals: decimal, `0x` hex, and octal with a leading zero.

use std::ops::RangeInclusive;

use super::{NumberError, NumberType};

#[inline]
pub fn parse_u32(text: &[u8]) -> Result<u32, NumberError> {
    NumberType::U32.parse(text).map(|bits| bits as u32)
}

#[inline]
pub(super) fn parse(text: &[u8], width: u8, signed: bool) -> Result<u64, NumberError> {
    // Most literals are small indices, which any common type holds.
    match *text {
        [ones @ b'0'..=b'9'] if width >= 8 => Ok((ones - b'0').into()),
        [tens @ b'1'..=b'9', ones @ b'0'..=b'9'] if width >= 8 => {
            Ok(((tens - b'0') * 10 + (ones - b'0')).into())
        }
        _ => parse_any(text, width, signed),
    }
}

fn parse_any(text: &[u8], width: u8, signed: bool) -> Result<u64, NumberError> {
    let value = parse_integer_text(text)?;
    match text {
        [b'-', ..] if !signed => Err(NumberError::OutOfRange),
        // Hex without a sign is a bit pattern, so it may set the sign bit.
        [b'0', b'x' | b'X', ..] if signed => {
            let spare = 64 - width;
            integer_from_value(value, width, false).map(|bits| ((bits << spare) as i64 >> spare) as u64)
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
pub fn integer_from_value(value: i128, width: u8, signed: bool) -> Result<u64, NumberError> {
    match integer_range(width, signed).contains(&value) {
        true => Ok(value as u64),
        false => Err(NumberError::OutOfRange),
    }
}

#[inline]
pub fn integer_range(width: u8, signed: bool) -> RangeInclusive<i128> {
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
