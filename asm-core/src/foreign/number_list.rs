//! A list of words or bytes in source code, such as a C header, the output of `xxd -i` or a Rust array.

use super::Dump;
use crate::binary::is_binary;
use crate::compiled_once::collect_vec;
use crate::diagnostic::quoted;
use crate::grammar::CORE;
use crate::number::parse_u32;
use crate::tokenizer::is_name_byte;

/// Reads the list that starts with the magic number. It stands in brackets, or is all that the text has.
pub(super) fn read(text: &[u8]) -> Option<Dump> {
    let mut tokens = SourceTokens(text);
    tokens.skip_directives();
    let bare = Notation::of_list(tokens.clone());
    let notation = bare.or_else(|| tokens.enter_list())?;
    let mut bytes = Vec::new();
    let fault = loop {
        match tokens.next() {
            Some(b",") => {}
            // Other directives are refused, since they could add or remove numbers. The end of an include guard cannot.
            Some(token) if bare.is_some() && token.starts_with(b"#endif") => {}
            None if bare.is_some() => break None,
            None => break Some("its list of numbers has no end".into()),
            Some(b"}" | b"]") => {
                break tokens.enter_list().map(|_| "it has several modules' lists; give each a file".into());
            }
            Some(token) => match notation.number(token) {
                Some(value) => bytes.extend(&value.to_le_bytes()[..notation.bytes_per_number]),
                None => {
                    break Some(format!("{} does not fit the list of numbers that it is in", quoted(token)));
                }
            },
        }
    };
    Some(Dump { bytes, fault })
}

/// How a list writes its numbers.
#[derive(Clone, Copy)]
struct Notation {
    bytes_per_number: usize,
    /// Rust's `{:x?}` writes no `0x`.
    is_bare_hex: bool,
}

impl Notation {
    /// `None` unless the tokens start with the magic number, as one word or as four bytes.
    fn of_list(tokens: SourceTokens<'_>) -> Option<Self> {
        let all = [(4, false), (1, false), (4, true), (1, true)];
        let mut all =
            all.iter().map(|&(bytes_per_number, is_bare_hex)| Self { bytes_per_number, is_bare_hex });
        all.find(|notation| notation.first_word(tokens.clone()).is_some_and(|word| is_binary(&word)))
    }

    fn first_word(self, tokens: SourceTokens<'_>) -> Option<Vec<u8>> {
        let mut tokens = tokens.peekable();
        let mut bytes = Vec::new();
        while bytes.len() < 4 {
            let token = tokens.next()?;
            // A listing of `llvm-spirv` starts with decimal numbers too, but has no commas.
            let is_listed = tokens.next_if(|next| next == b",").is_some() || token.starts_with(b"0x");
            bytes.extend(&self.number(token).filter(|_| is_listed)?.to_le_bytes()[..self.bytes_per_number]);
        }
        Some(bytes)
    }

    fn number(self, token: &[u8]) -> Option<u32> {
        let value = match self.is_bare_hex {
            true => u32::from_str_radix(str::from_utf8(token).ok()?, 16).ok(),
            false => integer(token),
        };
        value.filter(|&value| self.bytes_per_number == 4 || value <= 0xff)
    }
}

/// An integer of C or Rust, with any `_` and any suffix.
fn integer(token: &[u8]) -> Option<u32> {
    let digits = &token[..token.iter().take_while(|&byte| !b"uUlLi".contains(byte)).count()];
    let suffix = token[digits.len()..].to_ascii_lowercase();
    if !matches!(&suffix[..], b"" | b"u" | b"l" | b"ul" | b"lu" | b"u8" | b"u32" | b"i32") {
        return None;
    }
    parse_u32(&collect_vec(digits.iter().copied().filter(|&byte| byte != b'_'))).ok()
}

/// The words, strings, preprocessor lines and single marks of source code, without its comments.
#[derive(Clone)]
struct SourceTokens<'t>(&'t [u8]);

impl SourceTokens<'_> {
    /// Moves past the bracket of the next list that starts with the magic number. An opcode ends the search.
    fn enter_list(&mut self) -> Option<Notation> {
        loop {
            let token = self.next().filter(|token| CORE.by_name(token).is_none())?;
            if matches!(token, b"{" | b"[")
                && let Some(notation) = Notation::of_list(self.clone())
            {
                return Some(notation);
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

    fn length_of_string(&self) -> usize {
        let mut length = 1;
        while let Some(&byte) = self.0.get(length) {
            length += if byte == b'\\' { 2 } else { 1 };
            if byte == b'"' {
                break;
            }
        }
        length.min(self.0.len())
    }
}

impl<'t> Iterator for SourceTokens<'t> {
    type Item = &'t [u8];

    fn next(&mut self) -> Option<&'t [u8]> {
        loop {
            self.0 = self.0.trim_ascii_start();
            let length = match self.0 {
                [] => return None,
                // DXC puts a disassembly in an `#if 0` above the bytes.
                text if text.starts_with(b"#if 0") => self.length_past(0, b"#endif"),
                // The list may be the body of a macro.
                text if text.starts_with(b"#define") => {
                    text.iter().take_while(|&byte| !b"\n\r{".contains(byte)).count()
                }
                [b'/', b'/', ..] | [b'#', b'a'..=b'z' | b' ', ..] => {
                    self.0.iter().take_while(|&byte| !matches!(byte, b'\n' | b'\r')).count()
                }
                [b'/', b'*', ..] => self.length_past(2, b"*/"),
                [b'"', ..] => self.length_of_string(),
                [b'\'', b'"', b'\'', ..] => 3,
                [b'\'', b'\\', b'"', b'\'', ..] => 4,
                text => text.iter().take_while(|&byte| is_name_byte(byte) || !byte.is_ascii()).count().max(1),
            };
            match self.0.split_off(..length)? {
                [b'/', _, ..] | [b'\\'] => {}
                // A Python comment.
                [b'#', b' ', rest @ ..] if !is_directive(rest.trim_ascii_start()) => {}
                token => return Some(token),
            }
        }
    }
}

fn is_directive(after_hash: &[u8]) -> bool {
    ["if", "el", "endif", "include"].iter().any(|name| after_hash.starts_with(name.as_bytes()))
}
