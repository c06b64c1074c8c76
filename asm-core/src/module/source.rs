//! The way back from a module to its input: the user's names, and the spans of operands.

use super::{Instruction, Module, Part, Place};
use crate::compiled_once::opaque;
use crate::diagnostic::{Check, Code, Log, Message, Sources, Span, quoted};
use crate::disassemble::BinaryFile;
use crate::grammar::{Entry, Role};
use crate::id::Id;
use crate::lookup::Key;
use crate::parse::{Ids, WrittenId};
use crate::tokenizer::{TokenKind, Tokens};

/// Where an instruction comes from. No pass changes it, so a late finding still lands on the user's line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Text that starts with an opcode's name, and has one token for each operand.
    Text(Span),
    /// Text that starts with `!n` or `OpUnknown`.
    RawText(Span),
    /// Text with an error, which has been reported. Only the opcode is left of it.
    ErroneousText(Span),
    Binary(Span),
    /// Nobody wrote it. The span is that of the instruction or the name that called for it.
    ImpliedBy(Span),
    /// A pass gave other operands to the instruction that was written at the span.
    Rewritten(Span),
}

impl Origin {
    pub fn span(self) -> Span {
        let (Self::Text(span)
        | Self::RawText(span)
        | Self::ErroneousText(span)
        | Self::Binary(span)
        | Self::ImpliedBy(span)
        | Self::Rewritten(span)) = self;
        span
    }

    pub(super) fn shifted(mut self, offset: u32) -> Self {
        let (Self::Text(span)
        | Self::RawText(span)
        | Self::ErroneousText(span)
        | Self::Binary(span)
        | Self::ImpliedBy(span)
        | Self::Rewritten(span)) = &mut self;
        *span = span.shifted(offset);
        self
    }

    /// Whether the input lacks the instruction's operands, so that they have no spans of their own.
    pub fn is_implied(self) -> bool {
        matches!(self, Self::ImpliedBy(_) | Self::Rewritten(_))
    }

    pub fn is_raw_text(self) -> bool {
        matches!(self, Self::RawText(_))
    }

    pub fn is_erroneous_text(self) -> bool {
        matches!(self, Self::ErroneousText(_))
    }
}

/// A module together with the input that it was read from, which is all that a message needs.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub module: &'a Module,
    input: ReadFrom<'a>,
}

/// The input alone, which a pass can hold while it changes the module.
#[derive(Clone, Copy)]
pub(crate) enum ReadFrom<'a> {
    Text(&'a Sources<'a>, &'a Ids),
    Binary(&'a BinaryFile<'a>),
    /// The inputs of a link, each with ids of its own.
    Parts(&'a [Part<'a>]),
}

impl<'a> ReadFrom<'a> {
    pub fn source(self, module: &'a Module) -> Source<'a> {
        Source { module, input: self }
    }
}

impl<'a> Source<'a> {
    pub fn text(module: &'a Module, sources: &'a Sources<'a>, ids: &'a Ids) -> Self {
        Self { module, input: ReadFrom::Text(sources, ids) }
    }

    pub fn binary(module: &'a Module, file: &'a BinaryFile<'a>) -> Self {
        Self { module, input: ReadFrom::Binary(file) }
    }

    /// The id in backticks, as its author wrote it or as the disassembler names it.
    pub fn name(self, id: Id) -> String {
        let number = self.module.number(self.module.original(id));
        match (self.input.of_id(self.module.original(id)).0, self.written_name(id)) {
            (_, Some(name)) => quoted(name),
            (ReadFrom::Binary(file), _) => quoted(&[b"%", &file.id_name(number)[..]].concat()),
            _ if self.module.definition(id).is_some_and(is_implied_type) => self
                .friendly_name(id)
                .map_or("an inferred type".into(), |name| quoted(format!("%{name}").as_bytes())),
            _ => format!("id {}", number.0),
        }
    }

    /// The name without its backticks, to stand inside a longer piece of code.
    pub fn bare_name(self, id: Id) -> String {
        self.name(id).replace('`', "")
    }

    /// The name that a text gives the id, with its `%` or `#`.
    pub fn written_name(self, id: Id) -> Option<&'a [u8]> {
        let (ReadFrom::Text(sources, ids), id) = self.input.of_id(self.module.original(id)) else {
            return None;
        };
        (id.index() < ids.len()).then(|| ids.name(&sources.text, id)).filter(|name| !name.is_empty())
    }

    /// The name that a text gives the id, without its `%`. An input's `#name` is none.
    pub fn written_name_without_percent(self, id: Id) -> Option<&'a [u8]> {
        self.written_name(id)?.strip_prefix(b"%")
    }

    /// Whether the id holds the place of a type that the text has as `_`.
    pub fn is_blank(self, id: Id) -> bool {
        matches!(self.input, ReadFrom::Text(_, ids) if ids.written(id) == WrittenId::Blank)
    }

    /// The `_` or the number whose place an id holds, unless inference has settled it.
    #[inline]
    pub fn placeholder(self, id: Id) -> Option<&'a [u8]> {
        let ReadFrom::Text(sources, ids) = self.input else { return None };
        (ids.written(id) != WrittenId::Name && self.module.first_definition(id).is_none())
            .then(|| ids.name(&sources.text, id))
    }

    /// Whether Rust holds the id, and the text is one whose code may assign such an id again.
    pub fn is_reassignable_input(self, id: Id) -> bool {
        matches!(self.input, ReadFrom::Text(_, ids) if ids.inputs_may_be_reassigned)
            && self.written_name(id).is_some_and(|name| name.starts_with(b"#"))
    }

    /// The position among the input files of the one that an instruction comes from.
    pub fn file_of(self, instruction: Instruction<'_>) -> usize {
        self.input.split(instruction.span()).0
    }

    /// Advice, with the remark that arranging would `do_it` where the input is text. A binary cannot be arranged.
    pub fn or_arrange(self, advice: &str, do_it: &str) -> String {
        match self.input {
            ReadFrom::Text(..) => format!("{advice}, or let `--arrange` {do_it}"),
            ReadFrom::Binary(_) | ReadFrom::Parts(_) => advice.into(),
        }
    }

    /// Reports a finding at a place. Its span is worked out only if the log keeps the message.
    #[inline]
    pub fn report(self, check: Check, place: Place, log: &mut Log, message: impl FnOnce() -> Message) {
        log.finding(check, self.module.get(place.instruction).span(), || message().or_at(self.span(place)));
    }

    /// Reports an error at a place of a text. `message` gets the token there, in backticks.
    pub fn error(self, code: Code, place: Place, log: &mut Log, message: impl FnOnce(&str) -> Message) {
        log.error(code, self.module.get(place.instruction).span(), || {
            message(&self.quote(place)).at(self.span(place))
        });
    }

    /// The token or the words of a place. For a text, that means reading the instruction again.
    pub fn span(self, place: Place) -> Span {
        let instruction = self.module.get(place.instruction);
        // Linking writes the interfaces, so a variable's declaration is where its author can act.
        if let ReadFrom::Parts(_) = self.input
            && let Some(listed) = instruction.interface().find(|it| it.place == place)
            && let Some(variable) = self.module.definition(listed.id)
        {
            return self.result_span(variable);
        }
        let in_all = instruction.span();
        let (input, whole) = self.input.of_span(in_all);
        Self { input, ..self }.span_within(whole, place).shifted(in_all.start - whole.start)
    }

    /// `whole` is the span of the place's instruction.
    fn span_within(self, whole: Span, place: Place) -> Span {
        let (instruction, word) = (self.module.get(place.instruction), place.word as usize);
        let ReadFrom::Text(Sources { text, .. }, _) = self.input else {
            let word = if instruction.origin().is_implied() { 0 } else { word };
            let first = whole.range().start / 4 + word;
            let operand = instruction.operand_at(word).filter(|_| word > 0);
            return Span::of_words(first..first + operand.map_or(1, |operand| operand.words.len()));
        };
        let operand = instruction.operands().position(|operand| operand.place == place);
        let result = instruction.entry().and_then(Entry::result_word).map(|word| word - 1);
        // The text has `%result = Opcode` first, where the binary has the result among the operands.
        let token =
            operand.filter(|_| matches!(instruction.origin(), Origin::Text(_))).map(|operand| match result {
                None => operand + 1,
                Some(result) if operand == result => 0,
                Some(result) => operand + 2 + usize::from(operand < result),
            });
        // Of a list, `#(#name)*`, only the name counts as the operand.
        let mut spans =
            tokens(text, whole).filter(|(_, span)| !matches!(&text[span.range()], b"#" | b"(" | b")" | b"*"));
        let found = token.and_then(|token| spans.nth(token));
        let opcode = || tokens(text, whole).take(3).find(|(kind, _)| *kind == TokenKind::Opcode);
        found.or_else(opcode).map_or(whole, |(_, span)| span)
    }

    /// The span of an instruction's result id, or else of its opcode.
    pub fn result_span(self, instruction: Instruction<'_>) -> Span {
        self.span(instruction.result_place())
    }

    /// The tokens of an instruction of a text, with one space between them.
    pub fn as_written(self, span: Span) -> Vec<u8> {
        let (ReadFrom::Text(Sources { text, .. }, _), span) = self.input.of_span(span) else {
            return Vec::new();
        };
        tokens(text, span).map(|(_, span)| &text[span.range()]).collect::<Vec<_>>().join(&b' ')
    }

    /// The token at a place of a text, in backticks.
    pub fn quote(self, place: Place) -> String {
        quoted(&self.as_written(self.span(place)))
    }
}

fn is_implied_type(declaration: Instruction<'_>) -> bool {
    declaration.has_role(Role::Type) && declaration.origin().is_implied()
}

fn tokens(text: &[u8], span: Span) -> impl Iterator<Item = (TokenKind, Span)> {
    opaque!(
        Tokens::within(text, span.range())
            .filter(|token| token.kind() != TokenKind::Comment)
            .map(|token| (token.kind(), Span::new(token.range())))
    )
}
