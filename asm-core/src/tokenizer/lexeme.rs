//! The definition of every token, for logos.

use logos::{Lexer, Logos};

use super::{TokenKind, length_before};

/// A separate type from [`TokenKind`], so that logos is not part of the public API.
#[derive(Logos, Clone, Copy)]
#[logos(utf8 = false)]
#[logos(subpattern plain = br#"[^ \t\r\n;,()"\\]"#)]
pub(super) enum Lexeme {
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

impl Lexeme {
    pub fn kind(self) -> TokenKind {
        match self {
            Self::Id => TokenKind::Id,
            Self::Opcode => TokenKind::Opcode,
            Self::Equals => TokenKind::Equals,
            Self::String => TokenKind::String,
            Self::Immediate => TokenKind::Immediate,
            Self::Word => TokenKind::Word,
            Self::Comment => TokenKind::Comment,
            Self::Punctuation => TokenKind::Punctuation,
        }
    }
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
            _ if quoted => length += length_before([b'"', b'\\'], &rest[length + 1..]),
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
        length += length_before([b'\n', b'\r'], &rest[length..]);
        let blanks = rest[length..].iter().take_while(|&byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        match rest[length + blanks..] {
            [] | [b'\n' | b';' | b'%' | b'!' | b'"', ..] | [b'O', b'p', b'A'..=b'Z', ..] => break,
            _ => length += blanks,
        }
    }
    lexer.bump(length);
}
