//! Writes an instruction that nobody wrote, with the kinds of its operands taken from the grammar.

use super::{Handle, Module, Number, Origin};
use crate::diagnostic::Span;
use crate::grammar::{Kind, Opcode, Walk, WordKind};
use crate::id::Id;
use crate::number::NumberType;

/// One operand.
#[derive(Clone, Copy)]
pub(crate) enum Term<'a> {
    Id(Id),
    Word(u32),
    /// An enumerant that the grammar has for this operand.
    Name(&'a str),
    Number(NumberType, Number),
    /// A literal of any length, such as a string.
    Words(&'a [u32]),
}

impl Module {
    /// `terms` has every operand, the result included. `span` is that of the text which calls for the
    /// instruction. It is part of the module once it is in the order.
    pub fn imply(&mut self, opcode: Opcode, span: Span, terms: &[Term<'_>]) -> Handle {
        let (mut draft, mut walk) = (self.draft(opcode), Walk::default());
        walk.start(opcode.entry().map_or(&[], |entry| entry.operands));
        for &term in terms {
            let kind = walk.next().map_or(Kind::Raw, |operand| operand.kind);
            match (term, kind) {
                (Term::Id(id), _) => {
                    draft.push_id(if kind.is_id() { WordKind::of(kind) } else { WordKind::Id }, id)
                }
                (Term::Name(name), Kind::Enum(table)) => {
                    let enumerant = table.by_name(name.as_bytes()).expect("the caller names an enumerant");
                    walk.insert(enumerant.operands);
                    draft.push(WordKind::of(kind), &[enumerant.value]);
                }
                (Term::Name(name), _) => unreachable!("no enumerant such as {name} is due"),
                (Term::Word(word), _) => draft.push(WordKind::of(kind), &[word]),
                (Term::Words(words), _) => draft.push(WordKind::of(kind), words),
                (Term::Number(number_type, number), _) => draft.push_number(number_type, number),
            }
        }
        draft.add(Origin::ImpliedBy(span))
    }
}
