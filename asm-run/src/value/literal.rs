//! One scalar as the user writes it.

use serde_json::Value;

use super::Number;

#[derive(Clone, Copy)]
pub(super) enum Literal {
    Number(Number),
    /// An integer in hex. For a float it could mean the number or its bits, so a float does not take it.
    Hex(i128),
    /// `bits:0x...`
    Bits(u64),
}

impl Literal {
    /// Takes numbers and Booleans, and as strings also `inf`, `nan`, integers in hex and `bits:0x...`.
    pub fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(value) => Some(Self::Number(Number::Bool(*value))),
            Value::Number(number) => {
                let integer = number.as_i128().map(Number::Integer);
                integer.or(number.as_f64().map(Number::Double)).map(Self::Number)
            }
            Value::String(text) => Self::from_text(text),
            _ => None,
        }
    }

    pub fn from_text(text: &str) -> Option<Self> {
        if let Some(digits) = text.strip_prefix("bits:0x") {
            return u64::from_str_radix(digits, 16).ok().map(Self::Bits);
        }
        let number = match integer(text) {
            Some(value) if is_hex(text) => return Some(Self::Hex(value)),
            Some(0) if text.starts_with('-') => Number::Double(-0.0),
            Some(value) => Number::Integer(value),
            None => {
                let value: f64 = text.parse().ok()?;
                let has_overflowed = value.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit());
                if has_overflowed {
                    return None;
                }
                Number::Double(value)
            }
        };
        Some(Self::Number(number))
    }
}

/// In decimal or in hex.
pub(crate) fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some(sign * i128::from(magnitude.ok()?))
}

/// Whether an integer, or either end of a range, is written in hex.
pub(super) fn is_hex(text: &str) -> bool {
    text.contains("0x")
}
