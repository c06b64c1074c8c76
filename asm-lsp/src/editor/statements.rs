//! A text's tokens, cut where an opcode or `%name =` starts an instruction.

use std::ops::Range;

use spirv_asm_core::grammar::{CORE, Entry};
use spirv_asm_core::parse::unescape;
use spirv_asm_core::tokenizer::{TokenKind, Tokens};

#[derive(Clone)]
pub(super) struct RangedToken {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

pub(super) struct Statements {
    /// Without the comments.
    pub tokens: Vec<RangedToken>,
    pub comments: Vec<Range<usize>>,
    /// The index of the first token of each statement.
    starts: Vec<usize>,
}

/// The tokens of one instruction, as far as they are written. There is at least one.
#[derive(Clone, Copy)]
pub(super) struct TokenStatement<'s>(pub &'s [RangedToken]);

impl Statements {
    pub fn of(text: &str) -> Self {
        let mut tokens = Vec::new();
        let mut comments = Vec::new();
        let text = text.as_bytes();
        let mut lexer = Tokens::starting_at(text, 0);
        while let Some(token) = lexer.next() {
            let kind = token.kind();
            let mut range = token.range();
            let spelling = &text[range.clone()];
            // As in the parser, a string without a closing quote ends with its line.
            if let Some(length) = spelling.iter().position(|byte| matches!(byte, b'\n' | b'\r'))
                && (kind != TokenKind::String || unescape(spelling, &mut Vec::new()).is_err())
            {
                range.end = range.start + length;
                lexer = Tokens::starting_at(text, range.end);
            }
            match kind {
                TokenKind::Comment => comments.push(range),
                _ => tokens.push(RangedToken { kind, range }),
            }
        }
        let is = |index: usize, kind| tokens.get(index).is_some_and(|token| token.kind == kind);
        let starts = (0..tokens.len()).filter(|&index| {
            index == 0
                || is(index + 1, TokenKind::Equals)
                || is(index, TokenKind::Opcode) && !is(index - 1, TokenKind::Equals)
        });
        Self { starts: starts.collect(), tokens, comments }
    }

    pub fn all(&self) -> impl Iterator<Item = TokenStatement<'_>> {
        (0..self.starts.len()).map(|index| self.get(index))
    }

    /// The last statement that starts before an offset.
    pub fn before(&self, offset: usize) -> Option<TokenStatement<'_>> {
        let count = self.starts.partition_point(|&first| self.tokens[first].range.start < offset);
        count.checked_sub(1).map(|index| self.get(index))
    }

    fn get(&self, index: usize) -> TokenStatement<'_> {
        let end = self.starts.get(index + 1).map_or(self.tokens.len(), |&next| next);
        TokenStatement(&self.tokens[self.starts[index]..end])
    }

    /// Each mention of an id, and whether it defines the id.
    pub fn ids(&self) -> impl Iterator<Item = (&RangedToken, bool)> {
        let ids = self.tokens.iter().enumerate().filter(|(_, token)| token.kind == TokenKind::Id);
        ids.map(|(index, token)| {
            (token, self.tokens.get(index + 1).is_some_and(|next| next.kind == TokenKind::Equals))
        })
    }

    pub fn is_in_comment(&self, offset: usize) -> bool {
        let started = &self.comments[..self.comments.partition_point(|comment| comment.start < offset)];
        started.last().is_some_and(|comment| offset <= comment.end)
    }
}

impl<'s> TokenStatement<'s> {
    pub fn range(self) -> Range<usize> {
        self.0[0].range.start..self.0[self.0.len() - 1].range.end
    }

    pub fn result(self) -> Option<&'s RangedToken> {
        self.0.get(1).filter(|second| second.kind == TokenKind::Equals).map(|_| &self.0[0])
    }

    /// The opcode and the operands.
    pub fn operation(self) -> &'s [RangedToken] {
        &self.0[if self.result().is_some() { 2 } else { 0 }..]
    }

    pub fn entry(self, text: &str) -> Option<&'static Entry> {
        CORE.by_name(text[self.operation().first()?.range.clone()].as_bytes())
    }

    /// The set and the name of an extended instruction, as far as they are written.
    pub fn set_and_name(self, text: &str) -> &'s [RangedToken] {
        let is_extended = self.entry(text).is_some_and(|entry| entry.opcode().is_extended());
        match self.operation() {
            [_opcode, _result_type, rest @ ..] if is_extended => &rest[..rest.len().min(2)],
            _ => &[],
        }
    }

    /// The part that ends before an offset. `None` if that is empty.
    pub fn up_to(self, offset: usize) -> Option<Self> {
        let count = self.0.partition_point(|token| token.range.end <= offset);
        (count > 0).then(|| Self(&self.0[..count]))
    }

    /// Its tokens on one line.
    pub fn spelling(self, text: &str) -> String {
        Vec::from_iter(self.0.iter().map(|token| &text[token.range.clone()])).join(" ")
    }
}
