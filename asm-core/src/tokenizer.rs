//! Splits SPIR-V assembly into tokens, for the parser and for editors and other tools.
//!
//! A token is only a class and a byte range: `3D`, `-1` and `Bias` are all a [`TokenKind::Word`],
//! since the operand that the grammar expects decides what each means. Tokenizing never fails
//! and needs no valid UTF-8. Every byte belongs to a token, except white space (space, tab, CR, LF)
//! and a UTF-8 byte order mark at the start.
//!
//! ```
//! use spirv_asm_core::tokenizer::{TokenKind, tokenize};
//!
//! let text = "%u32 = OpTypeInt 32 0 ; unsigned";
//! let comment = tokenize(text).find(|token| token.kind() == TokenKind::Comment).unwrap();
//! assert_eq!(&text[comment.range()], "; unsigned");
//! ```

mod lexeme;
mod search;
mod window;

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use logos::Logos;

use lexeme::Lexeme;
use window::Window;

#[doc(hidden)]
pub use {search::length_before, window::is_name_byte};

/// Returns the tokens of `text`, comments included.
pub fn tokenize<T: AsRef<[u8]> + ?Sized>(text: &T) -> Tokens<'_> {
    Tokens::starting_at(text.as_ref(), 0)
}

/// A token's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TokenKind {
    /// `%` and one or more ASCII letters, digits or underscores.
    Id,
    /// A word that starts with `Op` and a capital letter, whether or not the grammar has it.
    Opcode,
    /// `=`, standing alone.
    Equals,
    /// A word that starts with a double quote. It may span lines, or lack its closing quote.
    String,
    /// A word that starts with `!`: one raw word of the binary.
    Immediate,
    /// Any other word: a number, an enumerant, a mask, or a mistake.
    Word,
    /// From `;` to the end of the line, without the line ending.
    Comment,
    /// `(`, `)` or `,`, as in `OpUnknown(17, 2)`.
    Punctuation,
}

/// A class and a byte range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    kind: TokenKind,
    start: usize,
    end: usize,
}

impl Token {
    /// The token's class.
    #[inline]
    pub fn kind(self) -> TokenKind {
        self.kind
    }

    /// The token's bytes in the text. In valid UTF-8 both ends are character boundaries.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The iterator that [`tokenize`] returns.
#[derive(Clone)]
pub struct Tokens<'t> {
    text: &'t [u8],
    /// Where the last token ended.
    offset: usize,
    window: Window<'t>,
}

impl<'t> Tokens<'t> {
    #[doc(hidden)]
    pub fn starting_at(text: &'t [u8], start: usize) -> Self {
        let offset = text.len() - without_byte_order_mark(&text[start..]).len();
        Self { text, offset, window: Window::EMPTY }
    }

    /// The tokens in `range`. Their offsets count from the start of `text`.
    #[doc(hidden)]
    pub fn within(text: &'t [u8], range: Range<usize>) -> Self {
        Self::starting_at(&text[..range.end], range.start)
    }
}

/// The first token at or after `offset`, as logos reads it: the general path, behind [`Window`].
#[inline(never)]
fn any_token(text: &[u8], offset: usize) -> Option<Token> {
    let start = offset + text[offset..].iter().take_while(|&&byte| is_white_space(byte)).count();
    let mut lexer = Lexeme::lexer(&text[start..]);
    let kind = lexer.next()?.map_or(TokenKind::Word, Lexeme::kind);
    Some(Token { kind, start, end: start + lexer.span().end })
}

#[inline(always)]
fn is_white_space(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\n') | (byte == b'\t') | (byte == b'\r')
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    #[inline(always)]
    fn next(&mut self) -> Option<Token> {
        if self.window.is_empty() {
            self.window = Window::at(self.text, self.offset);
        }
        let token = self.window.next_token().or_else(|| any_token(self.text, self.offset));
        self.offset = token.map_or(self.text.len(), |token| token.end);
        token
    }
}

impl FusedIterator for Tokens<'_> {}

impl fmt::Debug for Tokens<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").field("offset", &self.offset).finish()
    }
}

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[inline]
#[doc(hidden)]
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

#[test]
fn windows_give_the_tokens_that_logos_gives() {
    let pieces =
        ["%", "%a", "=", "Op", "OpA", "O", "z_9", "Z", " ", " ", " ", "\n", "\r", "\t", "             "];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut text = Vec::new();
        for _ in 0..random.usize(..200) {
            match random.u8(..16) {
                0 => text.push(random.u8(..)),
                _ => text.extend(random.choice(pieces).unwrap().bytes()),
            }
        }
        let by_logos = std::iter::successors(any_token(&text, 0), |token| any_token(&text, token.end));
        assert!(tokenize(&text).eq(by_logos), "{}", text.escape_ascii());
    }
}
