//! The operand that the grammar expects at a place, and the form of the instruction around it.

use std::ops::Range;

use super::Document;
use super::statements::TokenStatement;
use spirv_asm_core::diagnostic::starts_line;
use spirv_asm_core::grammar::{Entry, Quantifier, op};
use spirv_asm_core::parse::{CursorContext, context_after};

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
        let context = self.context_at(start).filter(|_| !self.statements().is_in_comment(offset))?;
        let position_in = |entry: &Entry| {
            let expected = context.operand?;
            let (_, operands) = entry.signature_with_operands();
            operands.iter().position(|&(operand, _)| std::ptr::eq(operand, expected))
        };
        let entry =
            context.parts.iter().copied().find(|part| position_in(part).is_some()).unwrap_or(context.opcode);
        let (label, operands) = entry.signature_with_operands();
        let operands = operands.into_iter().map(|(operand, range)| (range, operand.description())).collect();
        Some(Signature { label, operands, active: position_in(entry), requirements: entry.requirements() })
    }

    /// What the parser expects of a token that starts at an offset.
    /// A token at the start of a line continues the previous instruction only if that lacks a required operand.
    pub(super) fn context_at(&self, start: usize) -> Option<CursorContext> {
        let context = context_after(&self.standalone(self.statements().before(start)?.up_to(start)?)?)?;
        let is_required = context.operand.is_some_and(|operand| operand.quantifier == Quantifier::One);
        (is_required || !starts_line(self.text.as_bytes(), start as u32)).then_some(context)
    }

    /// The text of a statement that can be parsed alone: with a result if it needs one, and after the import of its set.
    pub(super) fn standalone(&self, statement: TokenStatement<'_>) -> Option<String> {
        let entry = statement.entry(&self.text)?;
        let operation = TokenStatement(statement.operation()).spelling(&self.text);
        let set = statement.set_and_name(&self.text).first().map(|set| self.spelling(set));
        let is_import = |other: &TokenStatement<'_>| {
            other.result().map(|result| self.spelling(result)) == set
                && other.entry(&self.text).is_some_and(|entry| entry.opcode() == op::ExtInstImport)
        };
        let import = set.and_then(|_| self.statements().all().find(is_import));
        let import = import.map_or(String::new(), |import| import.spelling(&self.text));
        let result = if entry.result_word().is_some() { "%_ =" } else { "" };
        Some(format!("{import}\n{result} {operation}"))
    }
}
