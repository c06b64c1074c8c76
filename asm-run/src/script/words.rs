//! Splits a script into lines of words. `#` starts a comment, and `\` joins the next line to its own.

use std::fmt;

use super::{EmbeddedText, Mistake, Parsed};
use crate::value::integer;
use spirv_asm_core::diagnostic::{Span, nearest, one_of, quoted};
pub(super) use spirv_asm_core::tokenizer::without_byte_order_mark;

/// A message lists the words that could stand at a place, unless they are more than this.
const CHOICES_SHOWN: usize = 12;

/// Text from a web page has it in the place of spaces.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

#[derive(Clone, Copy)]
pub(super) struct Word<'t> {
    /// U+FFFD if its bytes are no UTF-8.
    pub text: &'t str,
    pub span: Span,
}

/// In backticks, and safe to print.
impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(self.text.as_bytes()))
    }
}

impl Word<'_> {
    /// The error for a word that is none of `choices`. `kind` says what it should be, such as "a command".
    pub fn is_none_of<'c>(self, kind: &str, choices: impl Iterator<Item = &'c str> + Clone) -> Mistake {
        let mut mistake = self.is_not(kind);
        if let Some(near) = nearest(self.text.as_bytes(), choices.clone()) {
            mistake.message = mistake.message.suggest(near);
        } else if (1..=CHOICES_SHOWN).contains(&choices.clone().count()) {
            mistake = mistake.help(format!("write {}", one_of(choices)));
        }
        mistake
    }

    pub fn is_not(self, kind: &str) -> Mistake {
        Mistake::new(self.span, format!("{self} is not {kind}"))
    }

    /// The value that goes with this word in a table.
    pub fn among<T: Copy>(self, kind: &str, table: &[(&str, T)]) -> Parsed<T> {
        let found = table.iter().find(|(name, _)| *name == self.text);
        found
            .map(|&(_, value)| value)
            .ok_or_else(|| self.is_none_of(kind, table.iter().map(|(name, _)| *name)))
    }

    /// In decimal or in hex.
    pub fn integer<T: TryFrom<i128>>(self, kind: &str) -> Parsed<T> {
        let value = integer(self.text).ok_or_else(|| self.is_not(kind))?;
        value.try_into().map_err(|_| Mistake::new(self.span, format!("{self} is out of range for {kind}")))
    }
}

/// A position in a script.
#[derive(Clone)]
pub(super) struct Words<'t> {
    text: &'t [u8],
    position: usize,
    /// The line ends before `position`.
    lines: usize,
    /// The span of the word that was taken last.
    last_span: Span,
}

impl<'t> Words<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self {
            text,
            position: text.len() - without_byte_order_mark(text).len(),
            lines: 0,
            last_span: Span::default(),
        }
    }

    /// All that has not been read yet.
    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.position..]
    }

    /// From the start of `first` to the end of the word that was taken last.
    pub fn span_from(&self, first: Word<'_>) -> Span {
        first.span.to(self.last_span)
    }

    /// The next word of this line.
    pub fn next(&mut self) -> Option<Word<'t>> {
        loop {
            match self.rest().first()? {
                b'#' | b'\n' | b'\r' => return None,
                byte if is_separator(byte) => self.position += 1,
                _ if self.rest().starts_with(NO_BREAK_SPACE) => self.position += NO_BREAK_SPACE.len(),
                _ if is_continuation(self.rest()) => self.skip_line(),
                _ => break,
            }
        }
        let rest = self.rest();
        let ends_word = |at: &usize| {
            is_separator(&rest[*at])
                || rest[*at] == b'#'
                || is_continuation(&rest[*at..])
                || rest[*at..].starts_with(NO_BREAK_SPACE)
        };
        let length = (1..rest.len()).find(ends_word).unwrap_or(rest.len());
        self.last_span = Span::new(self.position..self.position + length);
        self.position += length;
        Some(Word { text: str::from_utf8(&rest[..length]).unwrap_or("\u{fffd}"), span: self.last_span })
    }

    /// The next word of this line or of a later one.
    pub fn next_in_any_line(&mut self) -> Option<Word<'t>> {
        while !self.rest().is_empty() {
            match self.next() {
                Some(word) => return Some(word),
                None => self.skip_line(),
            }
        }
        None
    }

    pub fn peek(&self) -> Option<Word<'t>> {
        self.clone().next()
    }

    /// Takes the next word of this line if it is `keyword`.
    pub fn take(&mut self, keyword: &str) -> bool {
        self.peek().is_some_and(|word| word.text == keyword) && self.next().is_some()
    }

    /// The next word of this line, which must be there. `kind` says what it is, such as "a buffer's name".
    pub fn word(&mut self, kind: &str) -> Parsed<Word<'t>> {
        self.next().ok_or_else(|| Mistake::new(self.last_span, format!("{kind} must follow this")))
    }

    pub fn keyword(&mut self, keyword: &str) -> Parsed<()> {
        let word = self.word(&format!("`{keyword}`"))?;
        match word.text == keyword {
            true => Ok(()),
            false => Err(Mistake::new(word.span, format!("expected `{keyword}`, found {word}"))),
        }
    }

    pub fn choice<T: Copy>(&mut self, kind: &str, table: &[(&str, T)]) -> Parsed<T> {
        self.word(kind)?.among(kind, table)
    }

    pub fn integer<T: TryFrom<i128>>(&mut self, kind: &str) -> Parsed<T> {
        self.word(kind)?.integer(kind)
    }

    /// The three numbers of workgroups of a dispatch.
    pub fn groups(&mut self) -> Parsed<[u32; 3]> {
        let mut count = || self.integer("a number of workgroups");
        Ok([count()?, count()?, count()?])
    }

    /// Goes to the next line. This one must have no further word.
    pub fn end_line(&mut self) -> Parsed<()> {
        if let Some(extra) = self.next() {
            return Err(Mistake::new(extra.span, format!("{extra} follows the end of this command")));
        }
        self.skip_line();
        Ok(())
    }

    /// The next word of a block that `opening` has started. `None` at its `END`.
    pub fn next_in_block(&mut self, opening: Word<'_>) -> Parsed<Option<Word<'t>>> {
        let word = self.next_in_any_line().ok_or_else(|| lacks_end(opening))?;
        Ok(Some(word).filter(|word| word.text != "END"))
    }

    /// The lines after this one, in another language, up to the first `END` that ends a line and stands alone or after a statement.
    pub fn text_until_end(&mut self, opening: Word<'_>) -> Parsed<EmbeddedText> {
        self.end_line()?;
        let (start, lines_before) = (self.position, self.lines);
        while !self.rest().is_empty() {
            let line = self.line();
            let code = line.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii_end();
            if let Some(before) = code.strip_suffix(b"END")
                && can_precede_end(before)
            {
                let span = Span::new(start..self.position + before.len());
                self.position += code.len();
                return Ok(EmbeddedText { span, lines_before });
            }
            self.skip_line();
        }
        Err(lacks_end(opening))
    }

    /// The lines from here on, up to the first that `is_past` accepts or to the end.
    pub fn text_until(&mut self, is_past: impl Fn(&[u8]) -> bool) -> EmbeddedText {
        let (start, lines_before) = (self.position, self.lines);
        while !self.rest().is_empty() && !is_past(self.line()) {
            self.skip_line();
        }
        EmbeddedText { span: Span::new(start..self.position), lines_before }
    }

    /// The rest of this line, without its end.
    fn line(&self) -> &'t [u8] {
        self.rest().split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default()
    }

    fn skip_line(&mut self) {
        self.position += self.line().len();
        self.position += if self.rest().starts_with(b"\r\n") { 2 } else { self.rest().len().min(1) };
        self.lines += 1;
    }
}

/// Whether an `END` after this start of a line is the keyword, and not a word of a comment or of the other language.
fn can_precede_end(start: &[u8]) -> bool {
    let code = start.trim_ascii();
    let is_comment = code.starts_with(b";") || code.windows(2).any(|pair| pair == b"//");
    code.is_empty()
        || !is_comment && [&b"}"[..], b";", b"*/", b"OpFunctionEnd"].iter().any(|last| code.ends_with(last))
}

fn lacks_end(opening: Word<'_>) -> Mistake {
    Mistake::new(opening.span, format!("this {opening} has no `END`"))
}

fn is_separator(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b',' | b'(' | b')')
}

/// Whether the text starts with a `\` that only blanks follow on its line.
fn is_continuation(text: &[u8]) -> bool {
    let Some(rest) = text.strip_prefix(b"\\") else { return false };
    rest.iter().find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|byte| matches!(byte, b'\n' | b'\r'))
}
