//! Where the parser's tokens come from: the tokenizer, which for a large text runs on a thread of its own.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use super::id_key::{IdKey, Serials};
use crate::diagnostic::Span;
use crate::grammar::CORE;
use crate::tokenizer::{TokenKind, Tokens};

/// Below this, starting a thread costs more than it saves.
const WORTH_A_THREAD: usize = 1 << 20;
/// A multiple of every batch size of the cursor. It is large because each message may have to wake a thread.
const TOKENS_PER_MESSAGE: usize = 1 << 14;
const MESSAGES_AHEAD: usize = 8;

/// A token other than a comment.
#[derive(Clone, Copy, Default)]
pub(super) struct Lookahead {
    /// `None` at the end of the text.
    pub kind: Option<TokenKind>,
    pub span: Span,
    /// Computed while tokenizing, to save the parser's thread the work: an id's [`IdKey`], or an opcode's position in
    /// the grammar (`u32::MAX` if it has none). Otherwise 0.
    pub key: u32,
}

type SentTokens = Vec<Lookahead>;

pub(super) enum Feed<'t> {
    Here(&'t [u8], Tokens<'t>),
    /// A message that has been read goes back through `recycled`, to be filled again.
    Thread {
        filled: Receiver<SentTokens>,
        recycled: Sender<SentTokens>,
        message: SentTokens,
        taken: usize,
    },
}

impl<'t> Feed<'t> {
    pub fn here(text: &'t [u8], start: usize) -> Self {
        Self::Here(text, Tokens::starting_at(text, start))
    }

    /// Calls `read` with the quickest feed that can be had. A thread ends when its feed is dropped.
    pub fn with_quickest(text: &'t [u8], start: usize, read: impl FnOnce(Self)) {
        let has_second_core = || thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        if text.len() - start < WORTH_A_THREAD || !has_second_core() {
            return read(Self::here(text, start));
        }
        thread::scope(|scope| {
            read(Self::on_thread(scope, text, start).unwrap_or_else(|| Self::here(text, start)))
        });
    }

    fn on_thread<'s>(scope: &'s Scope<'s, 't>, text: &'t [u8], start: usize) -> Option<Self> {
        let (sender, filled) = channel();
        let (recycled, to_fill) = channel();
        let tokenize = move || {
            let mut tokens = Tokens::starting_at(text, start);
            let mut serials = Serials::default();
            for mut message in vec![SentTokens::new(); MESSAGES_AHEAD].into_iter().chain(to_fill) {
                message.resize(TOKENS_PER_MESSAGE, Lookahead::default());
                let refine = |key, span| serials.refine(key, text, span);
                let count = tokenize_into(&mut message, text, &mut tokens, refine);
                message.truncate(count);
                if sender.send(message).is_err() || count < TOKENS_PER_MESSAGE {
                    break;
                }
            }
        };
        thread::Builder::new().spawn_scoped(scope, tokenize).ok()?;
        Some(Self::Thread { filled, recycled, message: SentTokens::new(), taken: 0 })
    }

    /// `end` is the length of the text. No run of `slots` may straddle two messages.
    pub fn fill(&mut self, slots: &mut [Lookahead], end: usize) {
        let filled = match self {
            Self::Here(text, tokens) => tokenize_into(slots, text, tokens, |key, _| key),
            Self::Thread { filled, recycled, message, taken } => {
                if *taken == message.len() {
                    let _ = recycled.send(std::mem::replace(message, filled.recv().unwrap_or_default()));
                    *taken = 0;
                }
                let count = slots.len().min(message.len() - *taken);
                slots[..count].copy_from_slice(&message[*taken..*taken + count]);
                *taken += count;
                count
            }
        };
        slots[filled..].fill(Lookahead { span: Span::new(end..end), ..Lookahead::default() });
    }
}

/// Returns how many slots it filled.
fn tokenize_into(
    slots: &mut [Lookahead],
    text: &[u8],
    saved: &mut Tokens<'_>,
    mut refine: impl FnMut(IdKey, Span) -> IdKey,
) -> usize {
    let mut filled = 0;
    // A local copy of the tokenizer's state can stay in registers.
    let mut tokens = saved.clone();
    while let Some(slot) = slots.get_mut(filled)
        && let Some(token) = tokens.next()
    {
        let range = token.range();
        let span = Span::new(token.range());
        let key = match token.kind() {
            TokenKind::Id => refine(IdKey::of(text, range.start + 1..range.end), span).0,
            TokenKind::Opcode => CORE.position_of(&text[range]).map_or(u32::MAX, |position| position as u32),
            TokenKind::Comment => continue,
            _ => 0,
        };
        *slot = Lookahead { kind: Some(token.kind()), span, key };
        filled += 1;
    }
    *saved = tokens;
    filled
}
