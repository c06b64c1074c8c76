//! Inputs that decide how a fragment is read: opcodes, enumerants, extended instructions, and lists for fixed operands.
//!
//! Without their values, the parser skips the operands that they decide and records the Rust type that each must have.
//! With them, it reads each value as if its name were in the text.

use super::operand::OperandError;
use super::{Awaits, Hole, Parser, Reported};
use crate::grammar::{Entry, KINDS, Kind, Operand, Quantifier, Set, Table};
use crate::tokenizer::TokenKind;

/// Whether such inputs are allowed, and whether their values are known.
#[derive(Clone, Copy)]
pub enum Choices<'a> {
    /// The text may have none.
    Refused,
    /// Their values come later.
    Open,
    Made(&'a dyn ChoiceReader),
}

/// Reads inputs by their values. It is a trait so that only the feature `rspirv` compiles that work.
pub trait ChoiceReader {
    /// The instruction that the current input names.
    fn opcode(&self, parser: &mut Parser<'_>) -> Result<&'static Entry, Reported>;

    /// Reads the current input if it is a choice, and returns whether it is one.
    fn operand(&self, parser: &mut Parser<'_>, operand: &'static Operand) -> Result<bool, OperandError>;

    /// The cursor is on the list's last token.
    fn list(&self, parser: &mut Parser<'_>, list: Hole) -> Result<(), OperandError>;

    /// Reads on after an instruction's last operand. Returns whether the instruction ends there.
    fn ends(&self, parser: &mut Parser<'_>) -> Result<bool, Reported>;
}

/// The Rust type that an input must have, by its name in `rspirv::spirv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Name(&'static str),
    /// That type, or an opcode if the optional operand is left out and the input starts the next instruction.
    OptionalName(&'static str),
    /// An instruction of a set that is itself an input.
    Extended,
    /// An id or a `Scope`.
    Scope,
    /// An id or a `MemorySemantics`.
    Semantics,
    /// An earlier input decides.
    Anything,
}

impl Parser<'_> {
    pub(super) fn takes_choices(&self) -> bool {
        !matches!(self.choices, Choices::Refused)
    }

    pub(super) fn at_opcode_input(&self) -> bool {
        self.takes_choices() && self.at_input_id() && !self.cursor.next_is(TokenKind::Equals)
    }

    #[cold]
    pub(super) fn opcode_input(&mut self) -> Result<&'static Entry, Reported> {
        if let Choices::Made(reader) = self.choices {
            return reader.opcode(self);
        }
        self.want(Operand::RAW, Wanted::Name("Op"));
        self.cursor.advance();
        self.pass_open_operands()?;
        Err(Reported)
    }

    /// Whether the instruction ends here because the inputs that follow are empty lists or the next opcode.
    #[cold]
    pub(super) fn ends_by_choice(&mut self) -> Result<bool, Reported> {
        if let Choices::Made(reader) = self.choices { reader.ends(self) } else { Ok(false) }
    }

    /// Returns whether the current input was read as a choice. If not, it is an ordinary id, number or string.
    pub(super) fn choice(&mut self, operand: &'static Operand) -> Result<bool, OperandError> {
        match self.choices {
            Choices::Refused => return Ok(false),
            Choices::Made(reader) => return reader.operand(self, operand),
            Choices::Open => {}
        }
        let is_optional = operand.quantifier != Quantifier::One;
        let wanted = match operand.kind {
            Kind::Enum(table) | Kind::Mask(table) if !is_of_core(table) => {
                return Err(OperandError::Input("rspirv has no type for this kind of operand"));
            }
            Kind::Enum(table) | Kind::Mask(table) if is_optional => Wanted::OptionalName(table.name),
            Kind::Enum(table) | Kind::Mask(table) => {
                if table.entries.iter().all(|entry| entry.operands.is_empty()) {
                    self.want(operand, Wanted::Name(table.name));
                    return Err(OperandError::Open);
                }
                Wanted::Name(table.name)
            }
            Kind::Operation => Wanted::Name("Op"),
            Kind::Extended => match self.current_set()?.map(Set::rspirv_type) {
                Some(Some(name)) => Wanted::Name(name),
                Some(None) => return Err(OperandError::Input("the instructions of this set have no names")),
                None => Wanted::Extended,
            },
            Kind::Scope | Kind::Semantics => {
                let is_scope = matches!(operand.kind, Kind::Scope);
                self.want(operand, if is_scope { Wanted::Scope } else { Wanted::Semantics });
                return Ok(false);
            }
            _ => return Ok(false),
        };
        self.want(operand, wanted);
        if is_optional {
            self.current.entry = None;
        }
        self.cursor.advance();
        _ = self.pass_open_operands();
        Err(OperandError::Passed)
    }

    /// Skips the rest of an instruction, and records its ids and inputs.
    pub(super) fn pass_open_operands(&mut self) -> Result<(), Reported> {
        while !self.cursor.at_boundary() {
            if self.cursor.text() == b"#" {
                let span = self.list_name().or_else(|error| self.fail_operand(Operand::RAW, error))?;
                self.listing.holes.push(Hole { operand: Operand::RAW, span, awaits: Awaits::List(0) });
            } else if self.at_input() {
                self.want(Operand::RAW, Wanted::Anything);
                // The input may be the opcode of another instruction, so the checks must not rely on the current opcode.
                self.current.entry = None;
            }
            self.skip_token();
        }
        Ok(())
    }

    fn want(&mut self, operand: &'static Operand, wanted: Wanted) {
        self.listing.holes.push(Hole { operand, span: self.cursor.span(), awaits: Awaits::Choice(wanted) });
    }
}

fn is_of_core(table: &Table) -> bool {
    KINDS.iter().any(|core| std::ptr::eq(*core, table))
}
