//! The physical layout of a module: the header, word counts and strings.

use std::io;

use crate::target::Version;

/// The first word of every module.
pub const MAGIC: u32 = 0x0723_0203;
pub const HEADER_WORDS: usize = 5;
/// The word count has 16 bits.
pub const MAX_INSTRUCTION_WORDS: usize = 0xffff;
/// The largest input, text or binary, in bytes. It keeps every offset and id count within 32 bits.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub version: Version,
    pub generator: u32,
    pub bound: u32,
    pub schema: u32,
}

impl Header {
    pub const VERSION_WORD: usize = 1;
    pub const BOUND_WORD: usize = 3;

    pub fn from_words([_magic, version, generator, bound, schema]: [u32; HEADER_WORDS]) -> Self {
        Self { version: Version(version), generator, bound, schema }
    }

    pub fn words(self) -> [u32; HEADER_WORDS] {
        [MAGIC, self.version.0, self.generator, self.bound, self.schema]
    }
}

/// What is needed besides the words to reproduce a file's bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Framing {
    pub big_endian: bool,
    /// Up to three bytes after the last whole word.
    pub tail: Vec<u8>,
}

impl Framing {
    pub fn write(&self, words: &[u32], mut out: impl io::Write) -> io::Result<()> {
        let mut buffer = Vec::new();
        for words in words.chunks(1 << 15) {
            buffer.clear();
            match self.big_endian {
                true => buffer.extend(words.iter().map(|word| word.to_be_bytes())),
                false => buffer.extend(words.iter().map(|word| word.to_le_bytes())),
            }
            out.write_all(buffer.as_flattened())?;
        }
        out.write_all(&self.tail)
    }
}

/// Whether a file starts with the magic number, in either byte order.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

pub fn push_string(words: &mut Vec<u32>, bytes: &[u8]) {
    let (whole, rest) = bytes.as_chunks();
    words.extend(whole.iter().map(|chunk| u32::from_le_bytes(*chunk)));
    words.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
}

/// The bytes of the string that starts at `words[0]`.
pub fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let byte = words.get(offset / 4)?.to_le_bytes()[offset % 4];
        offset += usize::from(byte != 0);
        (byte != 0).then_some(byte)
    })
}

/// The instructions after a header, each with the offset of its first word.
///
/// An instruction with a word count of zero is given as one word. One whose count reaches
/// past the end of the module is given as all the remaining words.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, &[u32])> + Clone {
    let mut offset = HEADER_WORDS;
    std::iter::from_fn(move || {
        let rest = words.get(offset..)?;
        let count = word_count(*rest.first()?).clamp(1, rest.len());
        offset += count;
        Some((offset - count, &rest[..count]))
    })
}

#[inline(always)]
pub fn word_count(first_word: u32) -> usize {
    first_word as usize >> 16
}

/// The instruction whose first word is at `offset`.
pub fn instruction_at(words: &[u32], offset: usize) -> &[u32] {
    &words[offset..words.len().min(offset + word_count(words[offset]).max(1))]
}
