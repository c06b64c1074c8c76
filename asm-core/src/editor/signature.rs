//! The operand that the grammar expects at a place, and the form of the instruction around it.

use std::ops::Range;

use super::Document;
use super::statements::TokenStatement;
use crate::diagnostic::starts_line;
use crate::grammar::{Entry, Quantifier, op};
use crate::parse::{Due, due_after};

/// The form of an instruction, of an extended instruction, or of an enumerant with parameters.
pub struct Signature {
    /// Such as `%result = OpIAdd %type %Operand_1 %Operand_2`. It is ASCII.
    pub label: String,
    /// Each operand's range in the label, and what may stand there.
    pub operands: Vec<(Range<usize>, String)>,
    /// The position of the operand at the cursor.
    pub active: Option<usize>,
    /// Markdown.
    pub requirements: String,
}

impl Document {
    /// The form of what is being typed at an offset.
    pub fn signature(&self, offset: usize) -> Option<Signature> {
        let start = self.token_at(offset).map_or(offset, |token| token.range.start);
        let due = self.due_at(start).filter(|_| !self.statements().is_in_comment(offset))?;
        let position_in = |entry: &Entry| {
            entry
                .signature_with_operands()
                .1
                .iter()
                .position(|&(it, _)| due.operand.is_some_and(|due| std::ptr::eq(due, it)))
        };
        let entry = due.parts.iter().copied().find(|part| position_in(part).is_some()).unwrap_or(due.opcode);
        let (label, operands) = entry.signature_with_operands();
        let operands = operands.into_iter().map(|(operand, range)| (range, operand.description())).collect();
        Some(Signature { label, operands, active: position_in(entry), requirements: entry.requirements() })
    }

    /// What is due for a token that starts at an offset. A new line goes on only with an instruction that lacks an operand.
    pub(super) fn due_at(&self, start: usize) -> Option<Due> {
        let due = due_after(&self.standalone(self.statements().before(start)?.up_to(start)?)?)?;
        let is_required = due.operand.is_some_and(|operand| operand.quantifier == Quantifier::One);
        (is_required || !starts_line(self.text.as_bytes(), start as u32)).then_some(due)
    }

    /// A statement with all that the parser needs to read it: a result if it has to have one, and the import of its set.
    pub(super) fn standalone(&self, statement: TokenStatement<'_>) -> Option<String> {
        let (entry, operation) = (statement.entry(&self.text)?, statement.operation());
        let set = statement.set_and_name(&self.text).first().map(|set| self.spelling(set));
        let is_import = |it: &TokenStatement<'_>| {
            it.result().map(|result| self.spelling(result)) == set
                && it.entry(&self.text).is_some_and(|entry| entry.opcode() == op::ExtInstImport)
        };
        let import =
            set.and_then(|_| self.statements().all().find(is_import)).map(|it| it.spelling(&self.text));
        let result = if entry.result_word().is_some() { "%_ =" } else { "" };
        Some(format!(
            "{}\n{result} {}",
            import.unwrap_or_default(),
            TokenStatement(operation).spelling(&self.text)
        ))
    }
}
