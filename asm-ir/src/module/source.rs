//! Maps a module back to its input: the user's names, and the spans of operands.

use super::{Instruction, Module, Part, Place};
use crate::analysis::Type;
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Sources, Span, printable, quoted};
use spirv_asm_core::disassemble::BinaryFile;
use spirv_asm_core::grammar::{Entry, Role};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::parse::{Ids, WrittenId};
use spirv_asm_core::tokenizer::{TokenKind, Tokens};

/// An inferred type that is nested deeper than this gets no made-up name.
const MAX_NAME_DEPTH: usize = 4;

/// Where an instruction comes from. No pass changes it, so a late finding still lands on the user's line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Text that starts with an opcode's name, and has one token for each operand.
    Text(Span),
    /// Text that starts with `!n` or `OpUnknown`.
    RawText(Span),
    /// Text with an error, which has been reported. Only the opcode is left of it.
    ErroneousText(Span),
    Binary(Span),
    /// A pass added it. The span is that of the instruction or the name that required it.
    ImpliedBy(Span),
    /// A pass changed the operands of the instruction that was written at the span.
    Rewritten(Span),
}

impl Origin {
    pub fn span(mut self) -> Span {
        *self.span_mut()
    }

    pub(super) fn span_mut(&mut self) -> &mut Span {
        use Origin::*;
        let (Text(span) | RawText(span) | ErroneousText(span) | Binary(span) | ImpliedBy(span)
        | Rewritten(span)) = self;
        span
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
pub struct Source<'a> {
    pub module: &'a Module,
    input: ReadFrom<'a>,
}

/// An [`Input`](super::Input) by reference, which a pass can hold while it changes the module.
#[derive(Clone, Copy)]
pub enum ReadFrom<'a> {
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
                .friendly_name(id, MAX_NAME_DEPTH)
                .map_or("an inferred type".into(), |name| quoted(format!("%{name}").as_bytes())),
            _ => format!("id {}", number.0),
        }
    }

    /// The name, such as `v4float`, from which inference would declare a type. Parts keep their written names.
    fn friendly_name(self, id: Id, depth: usize) -> Option<String> {
        if let Some(name) = self.written_name(id) {
            return Some(printable(name.strip_prefix(b"%")?));
        }
        let part = |id| self.friendly_name(id, depth.checked_sub(1)?);
        Some(match self.module.as_type(id)? {
            Type::Void => "void".into(),
            Type::Scalar(scalar) if !scalar.has_encoding() => scalar.friendly_name()?.into(),
            Type::Vector { component, count } => format!("v{count}{}", part(component)?),
            Type::Matrix { column, count } => format!("mat{count}{}", part(column)?),
            Type::Pointer { storage_class, pointee } => format!("_ptr_{storage_class}_{}", part(pointee?)?),
            _ => return None,
        })
    }

    /// The name without its backticks, to stand inside a longer piece of code.
    pub fn bare_name(self, id: Id) -> String {
        self.name(id).replace('`', "")
    }

    /// The name that a text gives the id, with its `%` or `#`.
    pub fn written_name(self, id: Id) -> Option<&'a [u8]> {
        let (input, id) = self.input.of_id(self.module.original(id));
        let ReadFrom::Text(sources, ids) = input else { return None };
        (id.index() < ids.count()).then(|| ids.name(&sources.text, id)).filter(|name| !name.is_empty())
    }

    /// The name that a text gives the id, without its `%`. `None` for the `#name` of a Rust input.
    pub fn written_name_without_percent(self, id: Id) -> Option<&'a [u8]> {
        self.written_name(id)?.strip_prefix(b"%")
    }

    /// Whether the id is the placeholder for a type that the text has as `_`.
    pub fn is_blank(self, id: Id) -> bool {
        matches!(self.input, ReadFrom::Text(_, ids) if ids.written(id) == WrittenId::Blank)
    }

    /// The `_` or the number for which an id is the placeholder, unless inference has resolved it.
    #[inline]
    pub fn placeholder(self, id: Id) -> Option<&'a [u8]> {
        let ReadFrom::Text(sources, ids) = self.input else { return None };
        (ids.written(id) != WrittenId::Name && self.module.first_definition(id).is_none())
            .then(|| ids.name(&sources.text, id))
    }

    /// Whether the id is a `#name` from Rust, in a text that may reassign such ids.
    pub fn is_reassignable_input(self, id: Id) -> bool {
        matches!(self.input, ReadFrom::Text(_, ids) if ids.inputs_may_be_reassigned)
            && self.written_name(id).is_some_and(|name| name.starts_with(b"#"))
    }

    /// The position among the input files of the one that an instruction comes from.
    pub fn file_of(self, instruction: Instruction<'_>) -> usize {
        self.input.split(instruction.span()).0
    }

    /// `advice`, and for a text the hint that `--arrange` would do `action`. A binary cannot be arranged.
    pub fn or_arrange(self, advice: &str, action: &str) -> String {
        match self.input {
            ReadFrom::Text(..) => format!("{advice}, or let `--arrange` {action}"),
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

    /// The span of the token or the words at a place. For a text, the instruction is tokenized again.
    pub fn span(self, place: Place) -> Span {
        let instruction = self.module.get(place.instruction);
        // Linking writes the interfaces, so a variable's declaration is where its author can act.
        if let ReadFrom::Parts(_) = self.input
            && let Some(listed) = instruction.interface().find(|listed| listed.place == place)
            && let Some(variable) = self.module.definition(listed.id)
        {
            return self.result_span(variable);
        }
        let joined = instruction.span();
        let (input, whole) = self.input.of_span(joined);
        Self { input, ..self }.span_within(whole, place).shifted(joined.start - whole.start)
    }

    /// The span of a place within `whole`, which is the span of its instruction.
    fn span_within(self, whole: Span, place: Place) -> Span {
        let instruction = self.module.get(place.instruction);
        let word = place.word as usize;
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
        // Of `#(#name)*` and `const(#name)`, only the name counts as the operand.
        let mut spans = tokens(text, whole).filter(|(_, span)| {
            !matches!(&text[span.range()], b"#" | b"(" | b")" | b"*")
                && !text[span.range().start..].starts_with(b"const(")
        });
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
        let (input, span) = self.input.of_span(span);
        let ReadFrom::Text(Sources { text, .. }, _) = input else { return Vec::new() };
        collect_vec(tokens(text, span).map(|(_, span)| &text[span.range()])).join(&b' ')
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
    let tokens = Tokens::within(text, span.range()).filter(|token| token.kind() != TokenKind::Comment);
    opaque!(tokens.map(|token| (token.kind(), Span::new(token.range()))))
}
