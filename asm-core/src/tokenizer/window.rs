//! A shortcut past logos for the tokens that make up nearly all of a text: names between white space.
//!
//! It finds the ends of tokens 64 bytes at a time, with bit masks. In logos each end is a mispredicted branch.
//! A property test checks that both give the same tokens.

use super::{Token, TokenKind, is_white_space};

const WIDTH: usize = u64::BITS as usize;

/// The words that lie wholly in 64 bytes of text. It stops at the first word in which
/// a byte other than the first is not a name byte.
#[derive(Clone, Copy)]
pub(super) struct Window<'t> {
    /// Two bytes longer than the window, so that the first three bytes of any word can be read without a check.
    bytes: &'t [u8; WIDTH + 2],
    offset: usize,
    /// A bit for the first byte of each word.
    starts: u64,
    /// A bit for the white space after each word.
    ends: u64,
}

impl<'t> Window<'t> {
    pub const EMPTY: Self = Self { bytes: &[0; WIDTH + 2], offset: 0, starts: 0, ends: 0 };

    /// `offset` is not inside a token. Near the end of the text the window has no words.
    #[inline(always)]
    pub fn at(text: &'t [u8], offset: usize) -> Self {
        let Some(bytes @ [within @ .., _, _]) = text[offset..].first_chunk::<{ WIDTH + 2 }>() else {
            return Self::EMPTY;
        };
        let (in_word, in_name) = classify(within);
        let after_word = in_word << 1;
        let others = in_word & after_word & !in_name;
        let before_others = others.wrapping_sub(1) & !others;
        Self { bytes, offset, starts: in_word & !after_word, ends: after_word & !in_word & before_others }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.ends == 0
    }

    /// `None` means that logos must read the next token. The window is then empty.
    #[inline(always)]
    pub fn next_token(&mut self) -> Option<Token> {
        if self.is_empty() {
            return None;
        }
        let start = self.starts.trailing_zeros() as usize % WIDTH;
        let end = self.ends.trailing_zeros() as usize;
        self.starts &= self.starts - 1;
        self.ends &= self.ends - 1;
        let kind = match self.bytes[start] {
            b'%' if end > start + 1 => TokenKind::Id,
            b'O' if self.bytes[start + 1] == b'p' && self.bytes[start + 2].is_ascii_uppercase() => {
                TokenKind::Opcode
            }
            b'=' if end == start + 1 => TokenKind::Equals,
            first if is_name_byte(&first) => TokenKind::Word,
            _ => {
                self.ends = 0;
                return None;
            }
        };
        Some(Token { kind, start: self.offset + start, end: self.offset + end })
    }
}

/// A bit for each byte that is no white space, and one for each that a name may hold.
#[inline(never)]
fn classify(bytes: &[u8; WIDTH]) -> (u64, u64) {
    // In this form the compiler tests the bytes with vector instructions.
    let mut in_word = [0; WIDTH];
    let mut in_name = [0; WIDTH];
    for index in 0..WIDTH {
        in_word[index] = u8::from(!is_white_space(bytes[index]));
        in_name[index] = u8::from(is_name_byte(&bytes[index]));
    }
    (bits_of(&in_word), bits_of(&in_name))
}

/// Whether the byte may stand in a `%name` or a `#name`.
#[inline(always)]
#[doc(hidden)]
pub fn is_name_byte(&byte: &u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

#[inline(always)]
fn bits_of(flags: &[u8; WIDTH]) -> u64 {
    /// Gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let eights =
        flags.as_chunks().0.iter().map(|eight| u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56);
    eights.enumerate().fold(0, |bits, (index, eight)| bits | eight << (8 * index))
}
