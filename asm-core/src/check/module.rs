//! What every check may ask of the module: who defines an id, and where things stand in the text.

use std::cell::OnceCell;

use foldhash::HashMap;

use crate::assemble::Built;
use crate::binary::{Id, instruction_at, instructions};
use crate::decode::Field;
use crate::diagnostic::{Check, Log, Message, Span, quoted};
use crate::grammar::{Entry, Opcode};
use crate::lookup::NumberMap;
use crate::parse::{ChosenVersion, Form, Statement};

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub offset: usize,
    pub entry: &'static Entry,
    pub words: &'a [u32],
    pub fields: &'a [Field],
    /// A line marker, or an instruction of a debug or non-semantic set.
    pub is_remark: bool,
}

/// An instruction's opcode, or one of its operands, by position among its fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub offset: usize,
    pub field: Option<usize>,
}

impl Place {
    pub fn opcode(offset: usize) -> Self {
        Self { offset, field: None }
    }
}

impl Instruction<'_> {
    pub fn place(self) -> Place {
        Place::opcode(self.offset)
    }

    pub fn field(self, field: usize) -> Place {
        Place { offset: self.offset, field: Some(field) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub offset: u32,
    pub opcode: Opcode,
    is_repeated: bool,
}

pub(super) struct Module<'a> {
    pub words: &'a [u32],
    pub version: ChosenVersion,
    built: &'a Built,
    text: &'a [u8],
    definitions: NumberMap<Option<Definition>>,
    names: OnceCell<HashMap<Id, Span>>,
}

impl<'a> Module<'a> {
    pub fn new(built: &'a Built, text: &'a [u8], version: ChosenVersion) -> Self {
        let words = &built.listing.words[..];
        let mut definitions = NumberMap::<Option<Definition>>::new(words.len());
        for (offset, words) in instructions(words) {
            let opcode = Opcode::of(words[0]);
            if let Some(&id) = opcode.entry().and_then(Entry::result_word).and_then(|at| words.get(at)) {
                let stored = definitions.get_mut(id);
                *stored = Some(Definition { offset: offset as u32, opcode, is_repeated: stored.is_some() });
            }
        }
        Self { words, version, built, text, definitions, names: OnceCell::new() }
    }

    /// `None` unless the id is readably defined, once.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Definition> {
        self.definitions.get(id.0).filter(|definition| !definition.is_repeated)
    }

    pub fn instruction(&self, offset: usize) -> &'a [u32] {
        instruction_at(self.words, offset)
    }

    pub fn opcode_name(&self, offset: usize) -> &'static str {
        self.entry(offset).map_or("OpUnknown", |entry| entry.name)
    }

    fn entry(&self, offset: usize) -> Option<&'static Entry> {
        Opcode::of(self.words[offset]).entry()
    }

    /// The id as its author wrote it, in backticks.
    pub fn name(&self, id: Id) -> String {
        match self.names.get_or_init(|| self.built.names().collect()).get(&id) {
            Some(span) => quoted(&self.text[span.range()]),
            None => format!("id {}", id.0),
        }
    }

    pub fn report(&self, check: Check, place: Place, log: &mut Log, message: impl FnOnce() -> Message) {
        let span = self.statement(place.offset).map_or(Span::default(), |statement| statement.span);
        log.finding(check, span, || message().at(self.span(place)));
    }

    fn statement(&self, offset: usize) -> Option<&'a Statement> {
        self.built.listing.statement_at(offset)
    }

    /// The token of a place. Finding it means reading the instruction's text again.
    pub fn span(&self, place: Place) -> Span {
        let Some(statement) = self.statement(place.offset) else { return Span::default() };
        let result_field = self.entry(place.offset).and_then(Entry::result_word).map(|word| word - 1);
        // The text has `%result = Opcode` first, where the binary has the result among the operands.
        let token = place.field.filter(|_| statement.form == Form::Named).map(|field| match result_field {
            None => field + 1,
            Some(result) if field == result => 0,
            Some(result) => field + 2 + usize::from(field < result),
        });
        let found = token.and_then(|token| statement.tokens(self.text).nth(token));
        found.map_or_else(|| statement.opcode_span(self.text), |(_, span)| span)
    }

    /// The span of the opcode that defines an id.
    pub fn definition_span(&self, definition: Definition) -> Span {
        self.span(Place::opcode(definition.offset as usize))
    }
}
