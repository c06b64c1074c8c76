//! Adds an instruction that the input lacks, with the kinds of its operands taken from the grammar.

use super::{Handle, Module, Number, Origin};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Enumerant, Kind, Opcode, Walk, WordKind};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

/// One operand.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    Id(Id),
    Word(u32),
    Number(Scalar, Number),
    /// A literal of any length, such as a string.
    Words(&'a [u32]),
}

impl<E: Enumerant> From<E> for Term<'_> {
    fn from(enumerant: E) -> Self {
        Self::Word(enumerant.word())
    }
}

impl Module {
    /// `terms` has every operand, the result included. `span` is that of the text which calls for the
    /// instruction. It is part of the module once it is in the order.
    pub fn imply(&mut self, opcode: Opcode, span: Span, terms: &[Term<'_>]) -> Handle {
        let mut draft = self.draft(opcode);
        let mut walk = Walk::default();
        walk.start(opcode.entry().map_or(&[], |entry| entry.operands));
        for &term in terms {
            let kind = walk.next().map_or(Kind::Raw, |operand| operand.kind);
            if let (Term::Word(word), Kind::Enum(table)) = (term, kind) {
                walk.insert(table.by_value(word).map_or(&[], |enumerant| enumerant.operands));
            }
            match term {
                Term::Id(id) if kind.is_id() => draft.push_id(WordKind::of(kind), id),
                Term::Id(id) => draft.push_id(WordKind::Id, id),
                Term::Word(word) => draft.push(WordKind::of(kind), &[word]),
                Term::Words(words) => draft.push(WordKind::of(kind), words),
                Term::Number(number_type, number) => draft.push_number(number_type, number),
            }
        }
        draft.add(Origin::ImpliedBy(span))
    }
}
