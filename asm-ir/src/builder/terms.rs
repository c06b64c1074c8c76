//! The operands of a new instruction. Their kinds come from the grammar.

use crate::module::{Draft, Module, Number};
use spirv_asm_core::binary::push_string;
use spirv_asm_core::grammar::{self, Enumerant, Kind, Mask, Opcode, Walk, WordKind};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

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
    ($($term:expr),* $(,)?) => { &[$($crate::Term::from($term)),*] };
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

/// Writes an instruction, with each operand of the kind that the grammar expects there.
pub(super) fn draft<'m>(module: &'m mut Module, opcode: Opcode, terms: &[Term<'_>]) -> Draft<'m> {
    let mut draft = module.draft(opcode);
    let mut walk = Walk::default();
    walk.start(opcode.entry().map_or(&[], |entry| entry.operands));
    for &term in terms {
        match term {
            Term::Id(id) => push_ids(&mut draft, &mut walk, &[id]),
            Term::Ids(ids) => push_ids(&mut draft, &mut walk, ids),
            Term::Word(word) => push_words(&mut draft, &mut walk, &[word]),
            Term::Words(words) => push_words(&mut draft, &mut walk, words),
            Term::Number(scalar, number) => {
                walk.next_operand();
                draft.push_number(scalar, number);
            }
            Term::String(bytes) => {
                let mut words = Vec::new();
                push_string(&mut words, bytes);
                push_words(&mut draft, &mut walk, &words);
            }
        }
    }
    draft
}

fn push_ids(draft: &mut Draft<'_>, walk: &mut Walk, ids: &[Id]) {
    for &id in ids {
        // The core grammar does not list the operands of an extended instruction.
        let listed = walk.next_operand().filter(|operand| operand.kind.is_id());
        draft.push_id(listed.map_or(WordKind::Id, |operand| WordKind::of(operand.kind)), id);
    }
}

fn push_words(draft: &mut Draft<'_>, walk: &mut Walk, mut words: &[u32]) {
    while let Some(&first) = words.first() {
        let kind = walk.next_operand().map_or(Kind::Raw, |operand| operand.kind);
        match kind {
            Kind::Enum(table) => walk.insert(table.by_value(first).map_or(&[], |entry| entry.operands)),
            Kind::Mask(table) => walk.insert_mask(table, first),
            _ => {}
        }
        let (operand, rest) = words.split_at(if matches!(kind, Kind::Integer) { 1 } else { words.len() });
        draft.push(WordKind::of(kind), operand);
        words = rest;
    }
}
