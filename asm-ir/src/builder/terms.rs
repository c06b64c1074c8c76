//! The operands of a new instruction. Their kinds come from the grammar.

use spirv_asm_core::binary::push_string;
use spirv_asm_core::grammar::{self, Enumerant, Kind, Mask, Opcode, Walk, WordKind};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

use crate::module::{Draft, Module, Number};

/// One operand, or a list of them. [`terms!`](crate::terms) makes these of plain values.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    Id(Id),
    Ids(&'a [Id]),
    /// An integer, an enumerant or a mask.
    Word(u32),
    /// A list of integers, or one literal of several words.
    Words(&'a [u32]),
    Number(Scalar, Number),
    String(&'a [u8]),
}

/// A slice of [`Term`]s, made of ids, words, slices of either, enumerants and masks.
#[macro_export]
macro_rules! terms {
    ($($term:expr),* $(,)?) => { &[$($crate::builder::Term::from($term)),*] };
}

macro_rules! convert {
    ($($type:ty),* => |$value:ident| $term:expr) => {$(
        impl<'a> From<$type> for Term<'a> {
            fn from($value: $type) -> Self {
                $term
            }
        }
    )*};
}

convert!(Id => |id| Self::Id(id));
convert!(&'a [Id] => |ids| Self::Ids(ids));
convert!(u32 => |word| Self::Word(word));
convert!(&'a [u32] => |words| Self::Words(words));
// The enumerants and masks that passes write. A blanket impl would overlap with those above.
convert!(
    grammar::AddressingModel, grammar::BuiltIn, grammar::Capability, grammar::DebugInfo, grammar::Decoration,
    grammar::ExecutionMode, grammar::MemoryModel, grammar::StorageClass,
    grammar::FunctionControl, grammar::LoopControl, grammar::SelectionControl
    => |value| Self::Word(value.word())
);

pub(super) fn draft<'m>(module: &'m mut Module, opcode: Opcode, terms: &[Term<'_>]) -> Draft<'m> {
    let mut writer = OperandWriter { draft: module.draft(opcode), walk: Walk::default() };
    writer.walk.start(opcode.entry().map_or(&[], |entry| entry.operands));
    for &term in terms {
        writer.push(term);
    }
    writer.draft
}

struct OperandWriter<'m> {
    draft: Draft<'m>,
    walk: Walk,
}

impl OperandWriter<'_> {
    fn push(&mut self, term: Term<'_>) {
        match term {
            Term::Id(id) => self.push_ids(&[id]),
            Term::Ids(ids) => self.push_ids(ids),
            Term::Word(word) => self.push_words(&[word]),
            Term::Words(words) => self.push_words(words),
            Term::Number(scalar, number) => {
                self.walk.next();
                self.draft.push_number(scalar, number);
            }
            Term::String(bytes) => {
                let mut words = Vec::new();
                push_string(&mut words, bytes);
                self.push_words(&words);
            }
        }
    }

    fn next_kind(&mut self) -> Kind {
        self.walk.next().map_or(Kind::Raw, |operand| operand.kind)
    }

    fn push_ids(&mut self, ids: &[Id]) {
        for &id in ids {
            // The core grammar does not list the operands of an extended instruction.
            let kind = self.next_kind();
            self.draft.push_id(if kind.is_id() { WordKind::of(kind) } else { WordKind::Id }, id);
        }
    }

    fn push_words(&mut self, mut words: &[u32]) {
        while let Some(&first) = words.first() {
            let kind = self.next_kind();
            match kind {
                Kind::Enum(table) => {
                    self.walk.insert(table.by_value(first).map_or(&[], |entry| entry.operands))
                }
                Kind::Mask(table) => self.walk.insert_mask(table, first),
                _ => {}
            }
            let (operand, rest) = words.split_at(if matches!(kind, Kind::Integer) { 1 } else { words.len() });
            self.draft.push(WordKind::of(kind), operand);
            words = rest;
        }
    }
}
