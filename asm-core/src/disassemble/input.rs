//! Gets words out of a file: a binary of either byte order, or a hex dump of one.

use std::borrow::Cow;
use std::fmt;

use crate::binary::{Framing, HEADER_WORDS, Header, MAGIC, MAX_INPUT_BYTES, is_binary};
use crate::diagnostic::{Code, Error, Message};
use crate::tokenizer::BYTE_ORDER_MARK;

/// The error for input that is no SPIR-V module, however damaged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotSpirv(String);

impl NotSpirv {
    pub(crate) fn in_file(self, name: &str) -> Error {
        Error::about_file(name, Code::BAD_BINARY, Message::new(self.to_string()))
    }
}

impl fmt::Display for NotSpirv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotSpirv {}

fn not_spirv(reason: impl fmt::Display) -> NotSpirv {
    NotSpirv(format!("not a SPIR-V module: {reason}"))
}

/// Words that start with a whole header.
#[derive(Debug)]
pub struct Binary<'w> {
    pub(crate) words: Cow<'w, [u32]>,
    pub(crate) framing: Framing,
}

impl<'w> Binary<'w> {
    pub(crate) fn from_words(words: impl Into<Cow<'w, [u32]>>) -> Result<Self, NotSpirv> {
        let mut words = words.into();
        refuse_over_limit(words.len().saturating_mul(4))?;
        let big_endian = match words.first() {
            Some(&MAGIC) => false,
            Some(first) if first.swap_bytes() == MAGIC => true,
            Some(first) => {
                return Err(not_spirv(format_args!(
                    "it starts with {first:#010x}, not the magic number {MAGIC:#010x}"
                )));
            }
            None => return Err(not_spirv("it has no magic number")),
        };
        if words.len() < HEADER_WORDS {
            return Err(not_spirv("it ends inside its 20-byte header"));
        }
        if big_endian {
            words.to_mut().iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        Ok(Self { words, framing: Framing { big_endian, tail: Vec::new() } })
    }

    /// Reads the contents of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, NotSpirv> {
        refuse_over_limit(bytes.len())?;
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start();
        match text {
            [] => Err(not_spirv("it is empty")),
            [b'0' | b'x' | b'X' | b',', ..] => Self::from_hex_dump(text),
            [b';' | b'%', ..] | [b'O', b'p', ..] => {
                Err(not_spirv("it looks like assembly text, which `spvasm as` reads"))
            }
            _ => word_list(text).map_or_else(|| Self::from_raw_bytes(bytes), Self::from_hex_dump),
        }
    }

    fn from_raw_bytes(bytes: &[u8]) -> Result<Self, NotSpirv> {
        let (whole, tail) = bytes.as_chunks();
        let mut binary =
            Self::from_words(whole.iter().map(|word| u32::from_le_bytes(*word)).collect::<Vec<_>>())?;
        binary.framing.tail = tail.into();
        Ok(binary)
    }

    /// The first number tells whether the dump is of words or of bytes. Without `0x` or `x`,
    /// every number has all its digits and needs no separator.
    fn from_hex_dump(text: &[u8]) -> Result<Self, NotSpirv> {
        let mut tokens = text
            .split(|byte| byte.is_ascii_whitespace() || *byte == b',')
            .filter(|token| !token.is_empty())
            .peekable();
        let first = tokens.peek().copied().unwrap_or_default();
        let prefixed = without_prefix(first);
        let digits_per_number =
            if prefixed.map_or(first.len() == 8, |digits| digits.len() > 2) { 8 } else { 2 };
        let mut bytes = Vec::new();
        for token in tokens {
            let digits = if prefixed.is_some() {
                without_prefix(token).filter(|digits| digits.len() <= digits_per_number)
            } else {
                Some(token)
            };
            let is_whole = |digits: &&[u8]| {
                !digits.is_empty() && (prefixed.is_some() || digits.len().is_multiple_of(digits_per_number))
            };
            let bad = || {
                not_spirv(format_args!(
                    "{} does not fit the hex dump that it is in",
                    crate::diagnostic::quoted(token)
                ))
            };
            for number in digits.filter(is_whole).ok_or_else(bad)?.chunks(digits_per_number) {
                let value = number
                    .iter()
                    .try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?));
                bytes.extend(&value.ok_or_else(bad)?.to_le_bytes()[..digits_per_number / 2]);
            }
        }
        Self::from_raw_bytes(&bytes)
    }

    pub(crate) fn header(&self) -> Header {
        Header::from_words(*self.words.first_chunk().expect("a binary has a whole header"))
    }
}

/// The words of a module in source code such as a C header: from the magic number to the end of their list.
pub(crate) fn word_list(text: &[u8]) -> Option<&[u8]> {
    const MAGIC_IN_HEX: &[u8] = b"0x07230203";
    const LONGEST_LEAD: usize = 1024;
    // Assembly may have the number too, but only in a comment or after the start of an instruction.
    let lead = text.iter().take(LONGEST_LEAD).take_while(|byte| !b";%!\0".contains(byte)).count();
    let start = text[..lead].windows(MAGIC_IN_HEX.len()).position(|window| window == MAGIC_IN_HEX)?;
    let opens_list = matches!(text[..start].trim_ascii_end(), [] | [.., b'{' | b'['])
        || text.trim_ascii_start().starts_with(b"//");
    text[start..].split(|byte| matches!(byte, b'}' | b']')).next().filter(|_| opens_list && !is_binary(text))
}

fn without_prefix(token: &[u8]) -> Option<&[u8]> {
    match token {
        [b'0', b'x' | b'X', digits @ ..] | [b'x' | b'X', digits @ ..] => Some(digits),
        _ => None,
    }
}

fn refuse_over_limit(bytes: usize) -> Result<(), NotSpirv> {
    if bytes > MAX_INPUT_BYTES {
        Err(NotSpirv("the input is larger than the limit of 1 GiB".into()))
    } else {
        Ok(())
    }
}
