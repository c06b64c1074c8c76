//! A list of words or bytes in source code, such as a C header, the output of `xxd -i` or a Rust array.

use super::Dump;
use crate::binary::{MAGIC, is_binary};
use crate::diagnostic::quoted;
use crate::grammar::CORE;
use crate::number::parse_u32;

/// Reads the list that starts with the magic number. It stands in brackets, or is all that the text has.
pub(super) fn read(text: &[u8]) -> Option<Dump> {
    let mut tokens = SourceTokens(text);
    tokens.skip_directives();
    let bare = bytes_per_number(tokens.clone());
    let size = bare.or_else(|| tokens.enter_list())?;
    let mut bytes = Vec::new();
    let fault = loop {
        match tokens.next() {
            Some(b",") => {}
            // What a directive puts in or leaves out is not known, but the end of an include guard does neither.
            Some(token) if bare.is_some() && token.starts_with(b"#endif") => {}
            None if bare.is_some() => break None,
            None => break Some("its list of numbers has no end".into()),
            Some(b"}" | b"]") => {
                break tokens.enter_list().map(|_| "it has several modules' lists; give each a file".into());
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

/// `None` unless the tokens start with the magic number, as one word or as four bytes.
fn bytes_per_number(tokens: SourceTokens<'_>) -> Option<usize> {
    let mut tokens = tokens.peekable();
    // A listing of `llvm-spirv` starts with decimal numbers too, but has no commas.
    let mut next = || {
        let token = tokens.next()?;
        number(token).filter(|_| tokens.next_if(|next| next == b",").is_some() || token.starts_with(b"0x"))
    };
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

/// The words, strings, preprocessor lines and single marks of source code, without its comments.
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

    fn skip_directives(&mut self) {
        while let Some([b'#', _, ..]) = self.clone().next() {
            self.next();
        }
    }

    /// The length of the text up to and with the first `end` after `start` bytes, or else all of it.
    fn length_past(&self, start: usize, end: &[u8]) -> usize {
        let found = self.0[start..].windows(end.len()).position(|window| window == end);
        found.map_or(self.0.len(), |offset| start + offset + end.len())
    }

    fn length_while(&self, belongs: impl Fn(u8) -> bool) -> usize {
        self.0.iter().take_while(|&&byte| belongs(byte)).count()
    }
}

impl<'t> Iterator for SourceTokens<'t> {
    type Item = &'t [u8];

    fn next(&mut self) -> Option<&'t [u8]> {
        loop {
            self.0 = self.0.trim_ascii_start();
            let length = match self.0 {
                [] => return None,
                // DXC puts a disassembly there, above the bytes.
                text if text.starts_with(b"#if 0") => self.length_past(0, b"#endif"),
                [b'/', b'/', ..] | [b'#', b'a'..=b'z' | b' ', ..] => {
                    self.length_while(|byte| !matches!(byte, b'\n' | b'\r'))
                }
                [b'/', b'*', ..] => self.length_past(2, b"*/"),
                [b'"', ..] => self.length_past(1, b"\""),
                _ => self
                    .length_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii())
                    .max(1),
            };
            match self.0.split_off(..length)? {
                [b'/', _, ..] => {}
                // Python's comments start so.
                [b'#', b' ', rest @ ..] if !is_directive(rest.trim_ascii_start()) => {}
                token => return Some(token),
            }
        }
    }
}

fn is_directive(after_hash: &[u8]) -> bool {
    ["if", "el", "endif", "include"].iter().any(|name| after_hash.starts_with(name.as_bytes()))
}
