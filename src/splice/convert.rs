//! Turns an instruction into rspirv's typed form. rspirv's own loader refuses too much to be used.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::grammar::Instruction as Class;
use rspirv::spirv;

use spirv_asm_core::binary::string_bytes;
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::{KINDS, Opcode, WordKind};
use spirv_asm_core::number::literal_bits;
use spirv_asm_ir::{Instruction, OperandValue, Source};

/// The ids in the result are still those of the fragment, as [`Id::to_word`](spirv_asm_core::id::Id::to_word) gives them.
pub(super) fn convert(
    instruction: Instruction<'_>,
    class: &'static Class<'static>,
    source: Source<'_>,
    log: &mut Log,
) -> dr::Instruction {
    let mut converted = dr::Instruction { class, result_type: None, result_id: None, operands: Vec::new() };
    for operand in instruction.operands() {
        match operand.kind {
            WordKind::ResultType => converted.result_type = Some(operand.word()),
            WordKind::Result => converted.result_id = Some(operand.word()),
            WordKind::Raw if converted.result_id.is_none() && instruction.result().is_some() => {
                source.error(Code::SPLICE, operand.place, log, |_| {
                    Message::new("a result type in a fragment must be an id")
                });
            }
            WordKind::Raw => {
                converted.operands.extend(operand.words.iter().copied().map(Operand::LiteralBit32))
            }
            kind => match rspirv_operand(operand) {
                Some(operand) => converted.operands.push(operand),
                None => source.error(Code::SPLICE, operand.place, log, |name| match kind {
                    WordKind::String => Message::new("rspirv holds only strings that are UTF-8"),
                    _ => unknown_to_rspirv(name),
                }),
            },
        }
    }
    converted
}

pub(super) fn opcode(instruction: &dr::Instruction) -> Opcode {
    Opcode(instruction.class.opcode as u16)
}

/// Leaves an instruction's words in `words`, with 0 for its result id.
pub(super) fn anonymous_words(instruction: &dr::Instruction, words: &mut Vec<u32>) {
    words.clear();
    instruction.assemble_into(words);
    if instruction.result_id.is_some() {
        words[1 + usize::from(instruction.result_type.is_some())] = 0;
    }
}

fn rspirv_operand(operand: OperandValue<'_>) -> Option<Operand> {
    let word = operand.word();
    let words = operand.words;
    Some(match operand.kind {
        WordKind::Scope => Operand::IdScope(word),
        WordKind::Semantics => Operand::IdMemorySemantics(word),
        WordKind::Id | WordKind::RawId => Operand::IdRef(word),
        WordKind::String => Operand::LiteralString(String::from_utf8(string_bytes(words).collect()).ok()?),
        WordKind::Extended => Operand::LiteralExtInstInteger(word),
        WordKind::Operation => Operand::LiteralSpecConstantOpInteger(spirv::Op::from_u32(word)?),
        // rspirv has no types for the operand kinds of extended sets.
        WordKind::Enum(kind) | WordKind::Mask(kind)
            if KINDS.iter().any(|core| std::ptr::eq(*core, kind.table())) =>
        {
            enumerant(kind.table().name, word)?
        }
        _ if words.len() == 2 => Operand::LiteralBit64(literal_bits(words)),
        _ => Operand::LiteralBit32(word),
    })
}

fn enumerant(kind: &str, value: u32) -> Option<Operand> {
    include!(concat!(env!("OUT_DIR"), "/rspirv_operand.rs"))
}

/// `name` is in backticks.
pub(super) fn unknown_to_rspirv(name: &str) -> Message {
    Message::new(format!("rspirv does not know {name}, so its module cannot hold it"))
        .note("rspirv 0.13 has the grammar of Vulkan SDK 1.4.341, and no place for raw instructions")
}
