//! Copies a text token by token, and decides the white space before each.

use std::ops::Range;

use super::has_line_break;
use crate::compiled_once::collect_vec;
use crate::diagnostic::line_ends;
use crate::disassemble::{CommentColumn, OPCODE_COLUMN, pad};
use crate::tokenizer::{Token, TokenKind, Tokens, tokenize, without_byte_order_mark};

/// Where an instruction goes on after a comment.
const CONTINUATION_COLUMN: usize = OPCODE_COLUMN + 4;

/// Whether a comment stands between two instructions or within one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CommentPosition {
    Between,
    Within,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Nothing,
    Code(Token),
    Comment,
    Verbatim,
}

pub(super) struct FormatWriter<'t> {
    text: &'t [u8],
    out: Vec<u8>,
    /// For the line breaks that are added. Those that are there keep their own bytes.
    line_end: &'static [u8],
    /// How much of `text` has been dealt with.
    done: usize,
    last: Last,
    has_code: bool,
    /// The offset in `out` of the line that is being written.
    line_start: usize,
    comment_column: CommentColumn,
    /// The old and the new column of the trailing comment above. A comment line that was aligned with it stays so.
    comment_above: Option<(usize, usize)>,
}

impl<'t> FormatWriter<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        // The last line end decides, since it is the least likely to be inside a string, where the kind may differ.
        let line_end: &[u8] =
            match text[..text.len() - text.iter().rev().take_while(|&&byte| byte != b'\n').count()] {
                [.., b'\r', b'\n'] => b"\r\n",
                [] if text.contains(&b'\r') => b"\r",
                _ => b"\n",
            };
        let mark = &text[..text.len() - without_byte_order_mark(text).len()];
        Self {
            text,
            out: mark.into(),
            line_end,
            done: mark.len(),
            last: Last::Nothing,
            has_code: false,
            line_start: mark.len(),
            comment_column: CommentColumn::default(),
            comment_above: None,
        }
    }

    pub fn first_token(&mut self, token: Token) {
        self.start_line(token.range().start);
        let result_width = if token.kind() == TokenKind::Id { token.range().len() + " = ".len() } else { 0 };
        pad(OPCODE_COLUMN.saturating_sub(result_width), &mut self.out);
        self.code(token.range(), Last::Code(token));
    }

    pub fn later_token(&mut self, token: Token) {
        let start = token.range().start;
        let follows_opening = matches!(self.last, Last::Code(last) if &self.text[last.range()] == b"(");
        // A line of raw words may be an instruction of its own, whatever the parser joins it with.
        let starts_raw_line = token.kind() == TokenKind::Immediate && has_line_break(self.gap(start));
        if starts_raw_line || self.last == Last::Comment || has_blank_line(self.gap(start)) {
            self.start_line(start);
            pad(if starts_raw_line { OPCODE_COLUMN } else { CONTINUATION_COLUMN }, &mut self.out);
        } else if token.kind() != TokenKind::Punctuation && !follows_opening {
            self.out.push(b' ');
        }
        self.code(token.range(), Last::Code(token));
    }

    fn code(&mut self, range: Range<usize>, last: Last) {
        self.copy(range);
        self.last = last;
        self.has_code = true;
        self.comment_above = None;
    }

    /// Writes the comments between the last instruction and `end`, where there must be nothing else.
    pub fn comments_before(&mut self, end: usize) {
        for token in Tokens::within(self.text, self.done..end) {
            self.comment(token.range(), CommentPosition::Between);
        }
    }

    pub fn comment(&mut self, range: Range<usize>, position: CommentPosition) {
        let old_column = column_after(&self.text[..range.start]);
        if matches!(self.last, Last::Code(_)) && !has_line_break(self.gap(range.start)) {
            let length = self.out.len() - self.line_start;
            pad(self.comment_column.after(length) - length, &mut self.out);
            self.comment_above = Some((old_column, column_after(&self.out)));
        } else {
            self.start_line(range.start);
            self.comment_above.take_if(|&mut (above, _)| above != old_column);
            let column = match self.comment_above {
                Some((_, column)) => column,
                None if position == CommentPosition::Within => CONTINUATION_COLUMN,
                None if old_column == 0 || !self.has_code => 0,
                None => OPCODE_COLUMN,
            };
            pad(column, &mut self.out);
        }
        let blanks = self.text[range.clone()].iter().rev().take_while(|byte| is_blank(byte)).count();
        self.copy(range.start..range.end - blanks);
        self.last = Last::Comment;
    }

    /// Copies the lines that hold `range`, from their indentation to the end of any comment.
    pub fn verbatim(&mut self, range: Range<usize>) {
        let start =
            range.start - self.gap(range.start).iter().rev().take_while(|byte| is_blank(byte)).count();
        let mut end = range.end + self.text[range.end..].iter().take_while(|byte| is_blank(byte)).count();
        if self.text.get(end) == Some(&b';') {
            end = Tokens::within(self.text, end..self.text.len())
                .next()
                .map_or(end, |comment| comment.range().end);
        }
        self.start_line(start);
        self.code(start..end, Last::Verbatim);
    }

    /// `terminator` is the NUL bytes with which the file may end.
    pub fn finish(mut self, terminator: &[u8]) -> Vec<u8> {
        self.comments_before(self.text.len());
        let may_add_line_end = terminator.is_empty()
            && match self.last {
                Last::Nothing | Last::Verbatim => false,
                Last::Comment => true,
                // A string whose last quote is escaped ends only with the text.
                Last::Code(last) => {
                    let longer = [&self.text[last.range()], b"\n"].concat();
                    tokenize(&longer).next().is_some_and(|token| token.range().end < longer.len())
                }
            };
        if may_add_line_end || has_line_break(self.gap(self.text.len())) {
            self.start_line(self.text.len());
        }
        self.out.extend(terminator);
        self.out
    }

    /// Keeps the line breaks before `next`, and so the blank lines. Without any, it adds one.
    fn start_line(&mut self, next: usize) {
        let before = self.out.len();
        self.out.extend(line_breaks(self.gap(next)));
        if self.out.len() == before && self.last != Last::Nothing {
            self.out.extend(self.line_end);
        }
        if matches!(self.last, Last::Code(_) | Last::Verbatim) {
            self.comment_column = CommentColumn::default();
        }
        self.line_start = self.out.len();
    }

    fn gap(&self, next: usize) -> &'t [u8] {
        &self.text[self.done..next]
    }

    fn copy(&mut self, range: Range<usize>) {
        self.out.extend(&self.text[range.clone()]);
        self.done = range.end;
    }
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn line_breaks(gap: &[u8]) -> impl Iterator<Item = u8> {
    gap.iter().copied().filter(|byte| b"\n\r".contains(byte))
}

/// Blanks between a CR and an LF are not written, which leaves one line end.
fn has_blank_line(gap: &[u8]) -> bool {
    line_ends(&collect_vec(line_breaks(gap))).nth(1).is_some()
}

fn column_after(text: &[u8]) -> usize {
    without_byte_order_mark(text).iter().rev().take_while(|&byte| !b"\n\r".contains(byte)).count()
}
