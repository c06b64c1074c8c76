//! Gets words out of a file: a binary of either byte order, or its words or bytes as text.

use std::borrow::Cow;
use std::{fmt, io};

use crate::binary::{Framing, HEADER_WORDS, Header, MAGIC, MAX_INPUT_BYTES, is_binary};
use crate::diagnostic::{Code, Error, Message};
use crate::foreign::{
    Dump, Language, code_lines, colour_code_length, is_meant_as_instruction, starts_like_assembly,
};
use crate::tokenizer::without_byte_order_mark;

/// The error for input that is not a SPIR-V module, not even a damaged one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotSpirv(String);

impl NotSpirv {
    #[doc(hidden)]
    pub fn in_file(self, name: &str) -> Error {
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
    pub words: Cow<'w, [u32]>,
    pub framing: Framing,
}

impl<'w> Binary<'w> {
    /// Takes words of either byte order.
    pub fn from_words(words: impl Into<Cow<'w, [u32]>>) -> Result<Self, NotSpirv> {
        let mut words = words.into();
        refuse_over_limit(words.len().saturating_mul(4))?;
        let big_endian = match words.first() {
            Some(&MAGIC) => false,
            Some(first) if first.swap_bytes() == MAGIC => true,
            Some(first) => {
                let reason = format!("it starts with {first:#010x}, not the magic number {MAGIC:#010x}");
                return Err(not_spirv(reason));
            }
            None => return Err(not_spirv("it has no magic number")),
        };
        if words.len() < HEADER_WORDS {
            return Err(not_spirv("it ends inside its 20-byte header"));
        }
        if big_endian {
            for word in words.to_mut() {
                *word = word.swap_bytes();
            }
        }
        Ok(Self { words, framing: Framing { big_endian, tail: Vec::new() } })
    }

    /// Reads the contents of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, NotSpirv> {
        refuse_over_limit(bytes.len())?;
        if is_binary(bytes) {
            return Self::from_raw_bytes(bytes);
        }
        match Dump::read(bytes) {
            Some(Dump { bytes, fault: None }) => Self::from_raw_bytes(&bytes),
            Some(Dump { bytes, fault: Some(fault) }) if is_binary(&bytes) => Err(not_spirv(fault)),
            dump => match kind_of_text(bytes).or(dump.and_then(|dump| dump.fault)) {
                Some(reason) => Err(not_spirv(reason)),
                None if is_plain_text(bytes) => Err(not_spirv(format_args!(
                    "it is text, with no list of numbers that starts with the magic number {MAGIC:#010x}"
                ))),
                None => Self::from_raw_bytes(bytes),
            },
        }
    }

    fn from_raw_bytes(bytes: &[u8]) -> Result<Self, NotSpirv> {
        let (whole, tail) = bytes.as_chunks();
        let mut binary =
            Self::from_words(whole.iter().map(|word| u32::from_le_bytes(*word)).collect::<Vec<_>>())?;
        binary.framing.tail = tail.into();
        Ok(binary)
    }

    /// Writes it as a `.spv` file.
    pub fn write_to(&self, out: impl io::Write) -> io::Result<()> {
        self.framing.write(&self.words, out)
    }

    pub fn header(&self) -> Header {
        Header::from_words(*self.words.first_chunk().expect("a binary has a whole header"))
    }
}

/// Why a file is not a binary, if it is text of a known kind.
fn kind_of_text(file: &[u8]) -> Option<String> {
    let text = without_byte_order_mark(file).trim_ascii_start();
    if text.is_empty() {
        Some("it is empty".into())
    } else if colour_code_length(text).is_some() {
        Some("it is text with a terminal's colour codes; save it without colour".into())
    } else if let Some(language) = Language::of(text) {
        Some(format!("it is {}; {}", language.name, language.advice))
    } else {
        let is_assembly = starts_like_assembly(text) || code_lines(text).any(is_meant_as_instruction);
        is_assembly.then(|| "it looks like assembly text, which `spvasm as` reads".into())
    }
}

fn is_plain_text(file: &[u8]) -> bool {
    str::from_utf8(file)
        .is_ok_and(|text| text.chars().all(|character| character.is_whitespace() || !character.is_control()))
}

fn refuse_over_limit(bytes: usize) -> Result<(), NotSpirv> {
    if bytes > MAX_INPUT_BYTES {
        return Err(NotSpirv("the input is larger than the limit of 1 GiB".into()));
    }
    Ok(())
}
