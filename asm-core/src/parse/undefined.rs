//! Errors that show only at the end of the text: ids that are defined too late, or never.

use super::{Dialect, Ids, Parser, TypeFact, messages, unescape};
use crate::diagnostic::{Check, Code, Message, Span, nearest, quoted};
use crate::id::Id;
use crate::lookup::Key;
use crate::number::Scalar;
use crate::tokenizer::{TokenKind, Tokens, is_name_byte};

/// A misspelt id is compared with this many ids on either side of it, and as many at the start.
const SUGGESTION_REACH: usize = 4096;

/// What an id had to be for a token to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Type,
    Selector,
    Import,
    /// An import of a set whose instructions have names.
    Names,
}

/// A use of an id that was not what it needed to be at that point. It is reported at the end, when it is known why.
#[derive(Clone, Copy)]
pub(super) struct EarlyUse {
    pub need: Need,
    pub id: Id,
    pub span: Span,
}

impl Parser<'_> {
    pub(super) fn report_undefined_ids(&mut self) {
        for early in std::mem::take(&mut self.early_uses) {
            self.report_early_use(early);
        }
        if self.options.dialect == Dialect::Pattern || self.options.will_be_inferred {
            return;
        }
        let ids = &*self.ids;
        let text = self.text;
        for id in ids.all().filter(|&id| !ids[id].is_defined() && !ids[id].may_be_defined_elsewhere) {
            self.log.finding(Check::UndefinedId, ids[id].mention, || never_defined(ids, text, id));
        }
    }

    fn report_early_use(&mut self, EarlyUse { need, mut id, mut span }: EarlyUse) {
        if let Some(type_id) = self.ids[id].value_type.filter(|_| need == Need::Selector)
            && !self.ids[type_id].is_defined()
        {
            id = type_id;
            span = self.ids[type_id].mention;
        }
        // One message for the id, however many literals wait on it.
        if std::mem::replace(&mut self.ids[id].is_unknowable, true) && self.log.has_errors() {
            return;
        }
        let may_be_defined_elsewhere = std::mem::replace(&mut self.ids[id].may_be_defined_elsewhere, true);
        let ids = &*self.ids;
        let text = self.text;
        let facts = &ids[id];
        let needs_type = matches!(need, Need::Type | Need::Selector);
        let code = if needs_type { Code::LITERAL_TYPE } else { Code::MISSING_IMPORT };
        let Some(definition) = facts.definition() else {
            if !may_be_defined_elsewhere {
                return self
                    .log
                    .error(Code(Check::UndefinedId.name()), span, || never_defined(ids, text, id));
            }
            return self.log.error(code, span, || {
                let name = quoted(&text[span.range()]);
                Message::new(format!("raw words cannot tell the assembler what {name} is"))
                    .help("define it with a named opcode, or write the operand that depends on it as `!n`")
            });
        };
        if need == Need::Names {
            return self.report_unlisted_set(definition);
        }
        let must_precede_use = !self.options.will_be_placed;
        self.log.error(code, span, || {
            let name = quoted(&text[span.range()]);
            let type_of_selector = facts.value_type.and_then(|type_id| ids.number_type(type_id));
            let fits = match need {
                Need::Type => matches!(facts.as_type, TypeFact::Number(_)),
                Need::Selector => matches!(type_of_selector, Some(Scalar::Int { .. })),
                Need::Import | Need::Names => facts.as_set.is_some(),
            };
            let message = match need {
                Need::Selector if fits && must_precede_use => Message::new(format!("{name} and its type must be defined before this `OpSwitch`")),
                _ if fits && must_precede_use => Message::new(format!("{name} must be defined before this use"))
                    .help("move the definition up, or let `--arrange` do so"),
                Need::Type => Message::new(format!("{name} is not a type that has literals")).note(
                    "those are integers of 1 to 64 bits, floats of 16, 32 or 64 bits, and floats with an encoding",
                ),
                Need::Selector => Message::new(format!("the selector {name} is not an integer of up to 64 bits")),
                Need::Import | Need::Names => Message::new(format!("{name} is not an `OpExtInstImport`")),
            };
            message.related(definition, "defined here")
        });
    }

    fn report_unlisted_set(&mut self, definition: Span) {
        let string = Tokens::starting_at(self.text, definition.range().end)
            .find(|token| token.kind() == TokenKind::String);
        let span = string.map_or(definition, |token| Span::new(token.range()));
        let mut import = Vec::new();
        let _ = unescape(self.slice(span), &mut import);
        self.log.error(Code::UNKNOWN_NAME, span, || {
            messages::unlisted_set(&import, "give the instructions of any other set by number")
        });
    }
}

fn never_defined(ids: &Ids, text: &[u8], id: Id) -> Message {
    let message = Message::never_defined(&quoted(ids.name(text, id)));
    message.maybe_suggest(nearest_defined(ids, text, id).as_deref())
}

/// The defined name, with its `%`, that the name of `id` is most likely a typo for.
pub fn nearest_defined(ids: &Ids, text: &[u8], id: Id) -> Option<String> {
    let name = ids.name(text, id);
    if name[1..].iter().all(u8::is_ascii_digit) {
        return None;
    }
    let around = id.index().saturating_sub(SUGGESTION_REACH)..ids.count().min(id.index() + SUGGESTION_REACH);
    let candidates = (0..around.start.min(SUGGESTION_REACH))
        .chain(around)
        .map(Id::new)
        .filter(|&candidate| ids[candidate].is_defined())
        .filter_map(|candidate| ids.name(text, candidate).strip_prefix(b"%"))
        .filter(|candidate| candidate.len().abs_diff(name.len()) < 8 && candidate.iter().all(is_name_byte))
        .filter_map(|candidate| str::from_utf8(candidate).ok());
    Some(format!("%{}", nearest(&name[1..], candidates)?))
}
