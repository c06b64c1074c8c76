//! What the parser makes: words, and on request where each instruction and operand lies.

use super::Slot;
use crate::diagnostic::Span;
use crate::grammar::{Entry, Opcode, Operand};
use crate::number::NumberType;
use crate::tokenizer::{TokenKind, Tokens};

#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    pub words: Vec<u32>,
    pub statements: Vec<Statement>,
    pub arguments: Vec<Argument>,
}

/// An instruction as written. Its words and arguments end where the next one's start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Statement {
    pub span: Span,
    pub word: u32,
    pub first_argument: u32,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Named,
    /// It starts with `!n` or `OpUnknown`.
    Raw,
    /// Nobody wrote it: a scope name or an option called for it.
    Implied,
    /// It has a mistake. One word stands in for it, which holds the opcode if that is known.
    Failed,
}

/// An operand as written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    pub operand: &'static Operand,
    pub span: Span,
    pub word: u32,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// Its words are final.
    Settled,
    Id(Slot),
    /// `#name` for a literal, with the literal's type if it is a number and that is known.
    Input(Option<NumberType>),
    /// `#(#name)*`, which has no words yet. The span is that of `#name`.
    List,
    /// A number or an extended instruction whose type or set is not in the text.
    Late,
}

/// One instruction of a listing.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'l> {
    pub statement: &'l Statement,
    pub words: &'l [u32],
    pub arguments: &'l [Argument],
}

impl Listing {
    #[cfg(feature = "rspirv")]
    pub fn with_room_for(other: &Self) -> Self {
        Self {
            words: Vec::with_capacity(other.words.len()),
            statements: Vec::with_capacity(other.len()),
            arguments: Vec::with_capacity(other.arguments.len()),
        }
    }

    #[cfg(feature = "rspirv")]
    pub fn clear(&mut self) {
        self.words.clear();
        self.statements.clear();
        self.arguments.clear();
    }

    pub fn len(&self) -> usize {
        self.statements.len()
    }

    pub fn get(&self, index: usize) -> Instruction<'_> {
        let statement = &self.statements[index];
        let (words_end, arguments_end) = match self.statements.get(index + 1) {
            Some(next) => (next.word as usize, next.first_argument as usize),
            None => (self.words.len(), self.arguments.len()),
        };
        Instruction {
            statement,
            words: &self.words[statement.word as usize..words_end],
            arguments: &self.arguments[statement.first_argument as usize..arguments_end],
        }
    }

    /// The statement that wrote the word at `offset`.
    pub fn statement_at(&self, offset: usize) -> Option<&Statement> {
        let after = self.statements.partition_point(|statement| statement.word as usize <= offset);
        self.statements[..after].last()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Instruction<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Starts an instruction whose word count [`Self::close`] fills in.
    pub fn open(&mut self, first_word: u32, span: Span, form: Form) {
        let (word, first_argument) = (self.words.len() as u32, self.arguments.len() as u32);
        self.statements.push(Statement { span, word, first_argument, form });
        self.words.push(first_word);
    }

    pub fn push(&mut self, operand: &'static Operand, span: Span, value: Value, words: &[u32]) {
        self.arguments.push(Argument { operand, span, word: self.words.len() as u32, value });
        self.words.extend_from_slice(words);
    }

    /// Adds an instruction that nobody wrote, whose operands are `ids` and then `literals`.
    pub fn imply(&mut self, opcode: Opcode, span: Span, ids: &[Slot], literals: &[&[u32]]) {
        let operands = opcode.entry().expect("the grammar has this opcode").operands;
        self.open(opcode.0.into(), span, Form::Implied);
        for (operand, &slot) in operands.iter().zip(ids) {
            self.push(operand, span, Value::Id(slot), &[0]);
        }
        for (operand, words) in operands[ids.len()..].iter().zip(literals) {
            self.push(operand, span, Value::Settled, words);
        }
        self.close();
    }

    /// Returns the word count.
    pub fn close(&mut self) -> usize {
        let start = self.statements.last().expect("an instruction is open").word as usize;
        let count = self.words.len() - start;
        self.words[start] = Opcode::of(self.words[start]).with_count(count);
        count
    }
}

impl<'l> Instruction<'l> {
    pub fn opcode(self) -> Opcode {
        Opcode::of(self.words[0])
    }

    pub fn entry(self) -> Option<&'static Entry> {
        self.opcode().entry()
    }

    /// Each argument with its words.
    pub fn operands(self) -> impl Iterator<Item = (&'l Argument, &'l [u32])> {
        let offset = move |argument: &Argument| (argument.word - self.statement.word) as usize;
        self.arguments.iter().enumerate().map(move |(index, argument)| {
            let end = self.arguments.get(index + 1).map_or(self.words.len(), offset);
            (argument, &self.words[offset(argument)..end])
        })
    }

    /// The id that was written for the instruction's word at `offset`.
    pub fn id_at(self, offset: usize) -> Option<Slot> {
        let word = self.statement.word + offset as u32;
        self.arguments.iter().take(offset).rfind(|argument| argument.word == word)?.slot()
    }

    pub fn result(self) -> Option<Slot> {
        self.id_at(self.entry()?.result_word()?)
    }

    pub fn opcode_span(self, text: &[u8]) -> Span {
        self.statement.opcode_span(text)
    }
}

impl Statement {
    pub fn tokens<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = (TokenKind, Span)> + use<'t> {
        Tokens::starting_at(&text[..self.span.range().end], self.span.range().start)
            .filter(|token| token.kind() != TokenKind::Comment)
            .map(|token| (token.kind(), Span::new(token.range())))
    }

    pub fn opcode_span(&self, text: &[u8]) -> Span {
        let opcode = self.tokens(text).take(3).find(|(kind, _)| *kind == TokenKind::Opcode);
        opcode.map_or(self.span, |(_, span)| span)
    }
}

impl Argument {
    pub fn slot(&self) -> Option<Slot> {
        match self.value {
            Value::Id(slot) => Some(slot),
            _ => None,
        }
    }
}
