//! A list of words or bytes in source code, such as a C header, the output of `xxd -i` or a Rust array.

use super::Dump;
use crate::binary::{MAGIC, is_binary};
use crate::diagnostic::quoted;
use crate::grammar::CORE;
use crate::number::parse_u32;

/// Reads the list that starts with the magic number. It stands in brackets, or is all that the text has.
pub(super) fn read(text: &[u8]) -> Option<Dump> {
    let mut tokens = SourceTokens(text);
    let bare = bytes_per_number(tokens.clone());
    let size = bare.or_else(|| tokens.enter_list())?;
    let mut bytes = Vec::new();
    let fault = loop {
        match tokens.next() {
            Some(b",") => {}
            None if bare.is_some() => break None,
            None => break Some("its list of numbers has no end".into()),
            Some(b"}" | b"]") => {
                break tokens.enter_list().map(|_| "it has the lists of several; give each a file".into());
            }
            Some(token) => match number(token).filter(|&value| size == 4 || value <= 0xff) {
                Some(value) => bytes.extend(&value.to_le_bytes()[..size]),
                None => {
                    break Some(format!("{} does not fit the list of numbers that it is in", quoted(token)));
                }
            },
        }
    };
    Some(Dump { bytes, fault })
}

/// `None` unless the tokens start with the magic number and a comma, as one word or as four bytes.
fn bytes_per_number(mut tokens: SourceTokens<'_>) -> Option<usize> {
    let mut next = || number(tokens.next()?).filter(|_| tokens.next() == Some(b","));
    let first = next()?;
    if first == MAGIC || first == MAGIC.swap_bytes() {
        return Some(4);
    }
    let [Ok(a), Ok(b), Ok(c), Ok(d)] = [first, next()?, next()?, next()?].map(u8::try_from) else {
        return None;
    };
    is_binary(&[a, b, c, d]).then_some(1)
}

/// An integer of C or Rust, with any `_` and any suffix.
fn number(token: &[u8]) -> Option<u32> {
    let digits = token.split(|byte| b"uUlLi".contains(byte)).next()?;
    let suffix = token[digits.len()..].to_ascii_lowercase();
    matches!(&suffix[..], b"" | b"u" | b"l" | b"ul" | b"lu" | b"u8" | b"u32" | b"i32").then_some(())?;
    parse_u32(&Vec::from_iter(digits.iter().copied().filter(|&byte| byte != b'_'))).ok()
}

/// The words and the single marks of source code, without its comments, strings and preprocessor lines.
#[derive(Clone)]
struct SourceTokens<'t>(&'t [u8]);

impl SourceTokens<'_> {
    /// Stops inside the next list of a module, and returns the size of its numbers. An opcode ends the search.
    fn enter_list(&mut self) -> Option<usize> {
        loop {
            let token = self.next().filter(|token| CORE.by_name(token).is_none())?;
            if matches!(token, b"{" | b"[")
                && let Some(size) = bytes_per_number(self.clone())
            {
                return Some(size);
            }
        }
    }

    fn skip_past(&mut self, end: &[u8]) {
        let found = self.0.windows(end.len()).position(|window| window == end);
        self.0 = &self.0[found.map_or(self.0.len(), |start| start + end.len())..];
    }

    fn skip_line(&mut self) {
        self.0 = &self.0[self.0.iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count()..];
    }
}

impl<'t> Iterator for SourceTokens<'t> {
    type Item = &'t [u8];

    fn next(&mut self) -> Option<&'t [u8]> {
        loop {
            self.0 = self.0.trim_ascii_start();
            match self.0 {
                [] => return None,
                // DXC puts a disassembly there, above the bytes.
                text if text.starts_with(b"#if 0") => self.skip_past(b"#endif"),
                [b'/', b'/', ..] | [b'#', b'a'..=b'z' | b' ', ..] => self.skip_line(),
                [b'/', b'*', rest @ ..] => {
                    self.0 = rest;
                    self.skip_past(b"*/");
                }
                [b'"', rest @ ..] => {
                    self.0 = rest;
                    self.skip_past(b"\"");
                }
                text => {
                    let word = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
                    let (token, rest) = text.split_at(word.count().max(1));
                    self.0 = rest;
                    return Some(token);
                }
            }
        }
    }
}
