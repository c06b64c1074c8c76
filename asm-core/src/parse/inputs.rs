//! `#name`, `const(#name)` and `#(#name)*`: values that Rust supplies.

use super::operand::OperandError;
use super::{Awaits, Choices, Dialect, Hole, Parser, WrittenId};
use crate::diagnostic::Span;
use crate::grammar::{Kind, Operand, Quantifier, op};
use crate::number::Scalar;
use crate::tokenizer::is_name_byte;

const ONLY_REPEATED: &str = "a list can fill only ids and numbers that may be repeated";

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn at_input(&self) -> bool {
        self.takes_inputs
            && self.cursor.text().strip_prefix(b"#").is_some_and(|name| name.iter().all(is_name_byte))
    }

    pub(super) fn at_input_id(&self) -> bool {
        self.options.dialect == Dialect::Fragment && self.at_input() && self.cursor.text() != b"#"
    }

    pub(super) fn at_constant_input(&self) -> bool {
        self.options.dialect == Dialect::Fragment
            && self.cursor.text() == b"const"
            && self.cursor.next_text() == b"("
    }

    /// Reads `const(#name)` up to its last token.
    pub(super) fn constant_input(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        self.cursor.advance();
        self.cursor.advance();
        if !self.at_input_id() || self.cursor.next_text() != b")" {
            return Err(OperandError::Input("a constant is written `const(#name)`"));
        }
        self.push_placeholder(operand, WrittenId::Number);
        self.cursor.advance();
        Ok(())
    }

    /// Leaves the cursor on the input's last token.
    pub(super) fn input(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        let refuse = |reason| Err(OperandError::Input(reason));
        let is_fragment = self.options.dialect == Dialect::Fragment;
        if self.cursor.text() == b"#" {
            return self.list(operand);
        }
        if self.choice(operand)? {
            return Ok(());
        }
        let sets_width =
            self.current.entry.is_some_and(|entry| matches!(entry.opcode(), op::TypeInt | op::TypeFloat));
        let number_type = match operand.kind {
            Kind::Enum(_) | Kind::Mask(_) | Kind::Extended | Kind::Operation => {
                return refuse("a name here can decide which operands follow, so it must be in the text");
            }
            Kind::Integer if sets_width && !is_fragment => {
                return refuse(
                    "it would decide how the constants of this type are read, and how many words they take",
                );
            }
            Kind::Integer | Kind::Raw => Some(Scalar::U32),
            Kind::Float => Some(Scalar::F32),
            Kind::Number | Kind::Case => self.literal_type(operand.kind)?,
            Kind::String if is_fragment => None,
            Kind::String => return refuse("a string's length would decide the length of the module"),
            _ if is_fragment => {
                let id = self.id(operand);
                self.ids[id].is_unknowable = true;
                self.ids[id].may_be_defined_elsewhere = true;
                return Ok(());
            }
            Kind::Id | Kind::Scope | Kind::Semantics if self.options.will_be_inferred => {
                self.push_placeholder(operand, WrittenId::Number);
                return Ok(());
            }
            _ => return refuse("a whole module numbers its own ids; only numbers can come from Rust"),
        };
        self.current.has_input = true;
        self.push_hole(operand, Awaits::Input(number_type));
        if number_type.is_some_and(|number_type| number_type.word_count() == 2) {
            self.listing.words.push(0);
        }
        Ok(())
    }

    fn list(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        if self.options.dialect != Dialect::Fragment {
            let is_table = self.current.entry.is_some_and(|entry| entry.opcode() == op::ConstantComposite);
            return Err(OperandError::Input(match is_table {
                true => "a table of constants is written `%table = OpConstant %type #TABLE`",
                false => "a list's length would decide the length of the module",
            }));
        }
        match self.choices {
            _ if operand.is_repeated() && !matches!(operand.kind, Kind::Enum(_)) => {
                let name = self.list_name()?;
                self.push_list(operand, name, 0)
            }
            Choices::Made(reader) => {
                let span = self.list_name()?;
                reader.list(self, Hole { operand, span, awaits: Awaits::List(0) })
            }
            Choices::Open if self.current.inner.is_some() => {
                _ = self.pass_open_operands();
                Err(OperandError::Passed)
            }
            _ => Err(OperandError::Input(ONLY_REPEATED)),
        }
    }

    /// Reads `#(#name)*` up to its last token.
    pub(super) fn list_name(&mut self) -> Result<Span, OperandError> {
        self.cursor.advance();
        let opens = self.cursor.eat(b"(") && self.at_input_id();
        let name = self.cursor.span();
        let is_whole = opens
            && self.cursor.eat(self.cursor.text())
            && self.cursor.eat(b")")
            && self.cursor.text() == b"*";
        if is_whole { Ok(name) } else { Err(OperandError::Input("a list is written `#(#name)*`")) }
    }

    /// Leaves a hole for a repeated operand, which takes a list's items after the first `skipped`.
    pub(super) fn push_list(
        &mut self,
        operand: &'static Operand,
        name: Span,
        skipped: u8,
    ) -> Result<(), OperandError> {
        match operand.kind {
            Kind::Enum(_) => return Err(OperandError::Input(ONLY_REPEATED)),
            Kind::Case => _ = self.literal_type(operand.kind)?,
            _ => {}
        }
        if operand.quantifier == Quantifier::Pairs {
            self.walk.next_operand();
        }
        self.listing.push_hole(Hole { operand, span: name, awaits: Awaits::List(skipped) });
        Ok(())
    }
}
