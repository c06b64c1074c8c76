//! Turns an instruction into rspirv's typed form. rspirv's own loader refuses too much to be used.

use rspirv::dr::{self, Operand};
use rspirv::grammar::Instruction as Class;
use rspirv::spirv;

use crate::binary::string_bytes;
use crate::diagnostic::{Code, Log, Message, quoted};
use crate::grammar::{KINDS, Kind};
use crate::number::NumberType;
use crate::parse::Instruction;

/// In place of each id, the result holds the index of its slot.
pub(super) fn convert(
    instruction: Instruction<'_>,
    class: &'static Class<'static>,
    text: &[u8],
    log: &mut Log,
) -> dr::Instruction {
    let mut converted = dr::Instruction { class, result_type: None, result_id: None, operands: Vec::new() };
    for (argument, words) in instruction.operands() {
        let operands = &mut converted.operands;
        let is_first = argument.word == instruction.statement.word + 1;
        let refusal = match (argument.operand.kind, argument.slot().map(|slot| slot.0)) {
            (Kind::ResultType, slot) => {
                converted.result_type = slot;
                continue;
            }
            (Kind::Result, slot) => {
                converted.result_id = slot;
                continue;
            }
            (Kind::Raw, _) if is_first && instruction.result().is_some() => {
                Message::new("a result type in a fragment must be an id")
            }
            (Kind::Raw, None) => {
                operands.extend(words.iter().map(|&word| Operand::LiteralBit32(word)));
                continue;
            }
            (kind, slot) => match operand(kind, slot, words) {
                Some(operand) => {
                    operands.push(operand);
                    continue;
                }
                None if matches!(kind, Kind::String) => {
                    Message::new("rspirv holds only strings that are UTF-8")
                }
                None => unknown_to_rspirv(&text[argument.span.range()]),
            },
        };
        log.error(Code::SPLICE, argument.span, || refusal);
    }
    converted
}

fn operand(kind: Kind, slot: Option<u32>, words: &[u32]) -> Option<Operand> {
    Some(match (kind, slot) {
        (Kind::Scope, Some(slot)) => Operand::IdScope(slot),
        (Kind::Semantics, Some(slot)) => Operand::IdMemorySemantics(slot),
        (_, Some(slot)) => Operand::IdRef(slot),
        (Kind::String, _) => Operand::LiteralString(String::from_utf8(string_bytes(words).collect()).ok()?),
        (Kind::Extended, _) => Operand::LiteralExtInstInteger(words[0]),
        (Kind::Operation, _) => Operand::LiteralSpecConstantOpInteger(spirv::Op::from_u32(words[0])?),
        (Kind::Enum(table) | Kind::Mask(table), _) if KINDS.iter().any(|core| std::ptr::eq(*core, table)) => {
            enumerant(table.name, words[0])?
        }
        _ if words.len() == 2 => Operand::LiteralBit64(NumberType::bits(words)),
        _ => Operand::LiteralBit32(words[0]),
    })
}

fn enumerant(kind: &str, value: u32) -> Option<Operand> {
    include!(concat!(env!("OUT_DIR"), "/rspirv_operand.rs"))
}

pub(super) fn unknown_to_rspirv(name: &[u8]) -> Message {
    Message::new(format!("rspirv does not know {}, so its module cannot hold it", quoted(name)))
        .note("rspirv 0.13 has the grammar of Vulkan SDK 1.4.341, and no place for raw instructions")
}
