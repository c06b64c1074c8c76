//! Hexadecimal numbers and nothing else, in the forms that `spirv-dis` reads.

use super::Dump;
use crate::diagnostic::quoted;

/// The first number tells whether the dump is of words or of bytes. Without `0x` or `x`,
/// every number has all its digits and needs no separator.
pub(super) fn read(text: &[u8]) -> Dump {
    let mut tokens = text
        .split(|byte| byte.is_ascii_whitespace() || *byte == b',')
        .filter(|token| !token.is_empty())
        .peekable();
    let first = tokens.peek().copied().unwrap_or_default();
    let prefixed = without_prefix(first);
    let digits_per_number = if prefixed.map_or(first.len() == 8, |digits| digits.len() > 2) { 8 } else { 2 };
    let mut bytes = Vec::new();
    let mut read_token = |token: &[u8]| {
        let digits = match prefixed {
            Some(_) => without_prefix(token).filter(|it| (1..=digits_per_number).contains(&it.len())),
            None => Some(token).filter(|it| it.len().is_multiple_of(digits_per_number)),
        };
        for number in digits?.chunks(digits_per_number) {
            let value = number
                .iter()
                .try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))?;
            bytes.extend(&value.to_le_bytes()[..digits_per_number / 2]);
        }
        Some(())
    };
    let misfit = tokens.find(|token| read_token(token).is_none());
    Dump {
        bytes,
        fault: misfit.map(|token| format!("{} does not fit the hex dump that it is in", quoted(token))),
    }
}

fn without_prefix(token: &[u8]) -> Option<&[u8]> {
    match token {
        [b'0', b'x' | b'X', digits @ ..] | [b'x' | b'X', digits @ ..] => Some(digits),
        _ => None,
    }
}
