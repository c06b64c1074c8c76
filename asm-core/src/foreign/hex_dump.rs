//! Hexadecimal numbers and nothing else, in the forms that `spirv-dis` reads.

use super::Dump;
use crate::diagnostic::quoted;

/// The first number tells whether the dump is of words or of bytes. Without `0x` or `x`,
/// every number has all its digits and needs no separator.
pub(super) fn read(text: &[u8]) -> Dump {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || *byte == b',';
    let mut tokens = text.split(is_separator).filter(|token| !token.is_empty()).peekable();
    let first = tokens.peek().copied().unwrap_or_default();
    let prefixed = without_prefix(first);
    // The digits in each number.
    let width = if prefixed.map_or(first.len() == 8, |digits| digits.len() > 2) { 8 } else { 2 };
    let mut bytes = Vec::new();
    // Returns whether all are hex digits.
    let mut push_number = |digits: &[u8]| {
        let value =
            digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?));
        value.inspect(|value| bytes.extend(&value.to_le_bytes()[..width / 2])).is_some()
    };
    let bad_token = tokens.find(|token| match (prefixed, without_prefix(token)) {
        (Some(_), Some(digits)) if (1..=width).contains(&digits.len()) => !push_number(digits),
        (None, _) if token.len().is_multiple_of(width) => !token.chunks(width).all(&mut push_number),
        _ => true,
    });
    let fault = bad_token.map(|token| format!("{} does not fit the hex dump that it is in", quoted(token)));
    Dump { bytes, fault }
}

fn without_prefix(token: &[u8]) -> Option<&[u8]> {
    match token {
        [b'0', b'x' | b'X', digits @ ..] | [b'x' | b'X', digits @ ..] => Some(digits),
        _ => None,
    }
}
