//! The parser's view of the tokens: the current one and its neighbours, without comments.

use super::feed::{Feed, Lookahead};
use super::id_key::IdKey;
use crate::diagnostic::Span;
use crate::grammar::{CORE, Entry};
use crate::tokenizer::TokenKind;

/// The size of the ring buffer. Positions are `u8`, so they wrap around without a modulo.
const RING: usize = u8::MAX as usize + 1;
const LARGEST_BATCH: usize = RING / 2;

pub(super) struct Cursor<'t> {
    text: &'t [u8],
    feed: Feed<'t>,
    ring: [Lookahead; RING],
    position: u8,
    /// The position after the last token that was fetched.
    filled: u8,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], feed: Feed<'t>) -> Self {
        let mut cursor = Self { text, feed, ring: [Lookahead::default(); RING], position: 0, filled: 0 };
        cursor.refill();
        cursor
    }

    pub fn empty() -> Self {
        Self::new(b"", Feed::here(b"", 0))
    }

    /// Reads on from `offset`, as though a token had ended there.
    pub fn restart_at(&mut self, offset: usize) {
        self.feed = Feed::here(self.text, offset);
        self.ring[RING - 1].span = Span::new(offset..offset);
        self.position = 0;
        self.filled = 0;
        self.refill();
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.position = self.position.wrapping_add(1);
        if self.position.wrapping_add(1) == self.filled {
            self.refill();
        }
    }

    /// Fetches a batch of tokens, which keeps both the tokenizer's loop and the parser's tight. Batches start
    /// small and double, so that few tokens are wasted when error recovery restarts the cursor often.
    #[inline(never)]
    fn refill(&mut self) {
        let start = usize::from(self.filled);
        let count = start.clamp(2, LARGEST_BATCH);
        self.feed.fill(&mut self.ring[start..start + count], self.text.len());
        self.filled = (start + count) as u8;
    }

    #[inline(always)]
    fn ahead(&self, steps: u8) -> &Lookahead {
        &self.ring[usize::from(self.position.wrapping_add(steps))]
    }

    /// Consumes the current token if it is `wanted`.
    pub fn eat(&mut self, wanted: &[u8]) -> bool {
        let found = self.text() == wanted;
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    pub fn is(&self, kind: TokenKind) -> bool {
        self.ahead(0).kind == Some(kind)
    }

    #[inline(always)]
    pub fn next_is(&self, kind: TokenKind) -> bool {
        self.ahead(1).kind == Some(kind)
    }

    #[inline(always)]
    pub fn span(&self) -> Span {
        self.ahead(0).span
    }

    /// Meaningless if the current token is an opcode.
    #[inline(always)]
    pub fn id_key(&self) -> IdKey {
        IdKey(self.ahead(0).key)
    }

    /// The instruction that the current token names.
    #[inline(always)]
    pub fn opcode(&self) -> Option<&'static Entry> {
        CORE.entries.get(self.ahead(0).key as usize).filter(|_| self.is(TokenKind::Opcode))
    }

    #[inline(always)]
    pub fn text(&self) -> &'t [u8] {
        &self.text[self.span().range()]
    }

    pub fn next_text(&self) -> &'t [u8] {
        &self.text[self.ahead(1).span.range()]
    }

    pub fn previous(&self) -> Span {
        self.ahead(u8::MAX).span
    }

    pub fn before_previous(&self) -> Span {
        self.ahead(u8::MAX - 1).span
    }

    /// The offset at which the current token's first line ends.
    pub fn line_end(&self) -> usize {
        let start = self.span().range().start;
        start + self.text[start..].iter().take_while(|&byte| !matches!(byte, b'\n' | b'\r')).count()
    }

    #[inline(always)]
    pub fn at_end(&self) -> bool {
        self.ahead(0).kind.is_none()
    }

    /// Whether the text ends here, or an instruction starts.
    #[inline(always)]
    pub fn at_boundary(&self) -> bool {
        self.next_is(TokenKind::Equals) | self.at_end() | self.is(TokenKind::Opcode)
    }
}
