//! Splits SPIR-V assembly into tokens, for the parser and for editors and other tools.
//!
//! A token is only a class and a byte range: `3D`, `-1` and `Bias` are all a [`TokenKind::Word`],
//! since the operand that the grammar expects decides what each means. Tokenizing never fails
//! and needs no valid UTF-8. Every byte belongs to a token, except white space (space, tab, CR, LF)
//! and a UTF-8 byte order mark at the start.
//!
//! ```
//! # use spirv_asm_core as spirv_asm;
//! use spirv_asm::tokenizer::{TokenKind, tokenize};
//!
//! let text = "%u32 = OpTypeInt 32 0 ; unsigned";
//! let comment = tokenize(text).find(|token| token.kind() == TokenKind::Comment).unwrap();
//! assert_eq!(&text[comment.range()], "; unsigned");
//! ```

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use logos::{Lexer, Logos};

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
    pub fn kind(self) -> TokenKind {
        self.kind
    }

    /// The token's bytes in the text. In valid UTF-8 both ends are character boundaries.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The iterator that [`tokenize`] returns.
#[derive(Clone)]
pub struct Tokens<'t>(Lexer<'t, Lexeme>);

impl<'t> Tokens<'t> {
    pub(crate) fn starting_at(text: &'t [u8], start: usize) -> Self {
        let mut lexer = Lexeme::lexer(text);
        let mark = if text[start..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        lexer.bump(start + mark);
        Self(lexer)
    }

    /// Their ranges are those in the whole text.
    pub(crate) fn within(text: &'t [u8], range: Range<usize>) -> Self {
        Self::starting_at(&text[..range.end], range.start)
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    #[inline(always)]
    fn next(&mut self) -> Option<Token> {
        self.0.bump(leading_white_space(self.0.remainder()));
        let kind = match self.0.next()?.unwrap_or(Lexeme::Word) {
            Lexeme::Id => TokenKind::Id,
            Lexeme::Opcode => TokenKind::Opcode,
            Lexeme::Equals => TokenKind::Equals,
            Lexeme::String => TokenKind::String,
            Lexeme::Immediate => TokenKind::Immediate,
            Lexeme::Word => TokenKind::Word,
            Lexeme::Comment => TokenKind::Comment,
            Lexeme::Punctuation => TokenKind::Punctuation,
        };
        let Range { start, end } = self.0.span();
        Some(Token { kind, start, end })
    }
}

impl FusedIterator for Tokens<'_> {}

impl fmt::Debug for Tokens<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").field("offset", &self.0.span().end).finish()
    }
}

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Apart from [`TokenKind`], so that logos is no part of the public API.
#[derive(Logos, Clone, Copy)]
#[logos(utf8 = false)]
#[logos(subpattern plain = br#"[^ \t\r\n;,()"\\]"#)]
enum Lexeme {
    #[regex(b"%[A-Za-z0-9_]+", priority = 9)]
    Id,
    #[regex(b"Op[A-Z](?&plain)*", priority = 9)]
    Opcode,
    #[token(b"=", priority = 9)]
    Equals,
    #[token(b"\"", finish_word, priority = 9)]
    String,
    #[regex(b"!(?&plain)*", priority = 9)]
    Immediate,
    #[regex(b"(?&plain)+", priority = 1)]
    #[regex(br#"(?&plain)+"|(?&plain)*\\"#, finish_word, priority = 1)]
    Word,
    #[token(b";", finish_comment)]
    Comment,
    #[regex(b"[(),]")]
    Punctuation,
}

const WHITE_SPACE: u64 = 1 << b' ' | 1 << b'\t' | 1 << b'\r' | 1 << b'\n';

/// Most of a disassembly is indentation, so this passes over spaces eight at a time.
#[inline(always)]
fn leading_white_space(text: &[u8]) -> usize {
    if let [b' ', b'!'..=0xff, ..] = text {
        return 1;
    }
    let mut length = 0;
    while text.get(length).is_some_and(|&byte| byte <= b' ' && WHITE_SPACE >> byte & 1 == 1) {
        length += 1;
        while let Some(chunk) = text[length..].first_chunk() {
            let others = u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8]);
            length += others.trailing_zeros() as usize / 8;
            if others != 0 {
                break;
            }
        }
    }
    length
}

/// Reads on from a quote or a backslash. As a regex this would recurse once per escape in debug builds.
fn finish_word(lexer: &mut Lexer<'_, Lexeme>) {
    let mut quoted = lexer.slice().ends_with(b"\"");
    let mut length = usize::from(!quoted);
    let rest = lexer.remainder();
    while let Some(byte) = rest.get(length) {
        match byte {
            b'\\' => length += 1,
            b'"' => quoted = !quoted,
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b',' | b'(' | b')' if !quoted => break,
            _ => {}
        }
        length += 1;
    }
    lexer.bump(length.min(rest.len()));
}

/// A lone CR ends a comment if code follows it, so that a file with CR line ends loses nothing
/// while a stray CR in prose stays harmless.
fn finish_comment(lexer: &mut Lexer<'_, Lexeme>) {
    let rest = lexer.remainder();
    let mut length = 0;
    loop {
        length += rest[length..].iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
        let blanks = rest[length..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        match rest[length + blanks..] {
            [] | [b'\n' | b';' | b'%' | b'!' | b'"', ..] | [b'O', b'p', b'A'..=b'Z', ..] => break,
            _ => length += blanks,
        }
    }
    lexer.bump(length);
}
