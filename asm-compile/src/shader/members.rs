//! A member's name in a block. rustc decides the order of a struct's fields, so Rust code takes the member, before the block.

use super::{InputLookup, Stands};
use crate::template::Template;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span};
use spirv_asm_core::grammar::{WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_passes::infer::{Text, named_members};

/// A field of a Rust value, or a field of that field, and so on.
#[derive(Debug)]
pub struct RustMember {
    /// The number of the input that has it.
    pub input: usize,
    /// The fields, each with its token.
    pub names: Vec<(String, Span)>,
    /// Whether the input is a pointer, and a pointer to the field is wanted.
    pub is_pointer: bool,
}

/// Replaces each Rust value that names follow with a new value for that member. Returns those values.
pub(super) fn take_in_rust(
    template: &mut Template,
    input: InputLookup<'_>,
    log: &mut Log,
) -> (Vec<Id>, Vec<RustMember>) {
    let mut values = Vec::new();
    let mut members = Vec::new();
    for handle in template.module.order().to_vec() {
        let instruction = template.module.get(handle);
        let named = named_members(instruction, Text::new(&template.sources, &template.ids));
        let (Some(&(last, span, _)), Some(path)) = (named.last(), instruction.opcode().index_path()) else {
            continue;
        };
        let base = instruction
            .id_at(path.base_word)
            .filter(|base| template.module.first_definition(base.id).is_none());
        let base = base.and_then(|base| input(template.input_name(base.id)?));
        let is_pointer = matches!(instruction.opcode(), op::AccessChain | op::InBoundsAccessChain);
        let can_take = (is_pointer || instruction.opcode() == op::CompositeExtract)
            && last.word as usize + 1 == path.words.start + named.len();
        let Some((number, Stands::ForValue)) = base.filter(|_| can_take) else {
            log.error(Code::RUST_GPU, span, || {
                Message::new("rustc decides the index of this member, so only Rust code can take it")
                    .note("a name works in `OpAccessChain` and `OpCompositeExtract`, directly after a Rust value that the block does not assign")
                    .help("take the member in Rust, as in `#(&lights[i].colour)`")
            });
            continue;
        };
        let head = collect_vec(instruction.operands().take(2).map(|operand| (operand.kind, operand.word())));
        let later = instruction.operands().filter(|operand| operand.place.word > last.word);
        let later = collect_vec(later.map(|operand| (operand.kind, operand.word())));
        let opcode = if later.is_empty() { op::CopyObject } else { instruction.opcode() };
        let value = template.module.add_id(IdNumber::default(), None);
        let mut draft = template.module.draft(opcode);
        for (kind, word) in head.into_iter().chain([(WordKind::Id, value.to_word())]).chain(later) {
            draft.push(kind, &[word]);
        }
        draft.replace(handle);
        let names =
            collect_vec(named.iter().map(|(_, span, name)| (String::from_utf8_lossy(name).into(), *span)));
        values.push(value);
        members.push(RustMember { input: number, names, is_pointer });
    }
    (values, members)
}
