//! Reads the numbers of constants and cases whose types the parser could not know.

use super::Text;
use super::messages::report;
use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported, Span};
use spirv_asm_core::grammar::{Opcode, Role, WordKind, op};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::{Awaits, Hole, bad_literal, too_long};
use spirv_asm_ir::{Handle, Instruction, Module, Number, Source};

enum PendingOperand {
    Kept(WordKind, Vec<u32>),
    Read(Number),
}

/// Fills the holes of the instructions that have one of `opcodes`. An instruction with an error keeps its holes.
pub(super) fn read_late(module: &mut Module, text: Text<'_>, opcodes: &[Opcode], log: &mut Log) {
    let is_unread = |(_, hole): (_, &Hole)| matches!(hole.awaits, Awaits::Context | Awaits::Input(None));
    let listed = module.instructions().filter(|instruction| opcodes.contains(&instruction.opcode()));
    let waiting = listed.filter(|instruction| instruction.holes().any(is_unread));
    let waiting = waiting.filter(|&instruction| !takes_other_value(module, instruction));
    for handle in collect_vec(waiting.map(|instruction| instruction.handle)) {
        rewrite(module, text, handle, log);
    }
}

/// Whether it is a constant whose value comes from Rust and is no number, but a Boolean or a table.
fn takes_other_value(module: &Module, constant: Instruction<'_>) -> bool {
    let type_id = constant.result_type().map(|operand| operand.id);
    let is_other_type = |id| {
        module.first_definition(id).is_some_and(|definition| definition.has_role(Role::Type))
            && module.number_type(id).is_none()
    };
    constant.holes().any(|(_, hole)| hole.awaits == Awaits::Input(None)) && type_id.is_some_and(is_other_type)
}

/// The value of the token at `span`.
pub(super) fn read_number(
    text: Text<'_>,
    span: Span,
    number_type: Scalar,
    log: &mut Log,
) -> Result<Number, Reported> {
    let token = text.at(span);
    if token.starts_with(b"#") {
        return Ok(Number::Input(span));
    }
    number_type.parse(token).map(Number::Bits).map_err(|error| {
        let (code, message) = bad_literal(number_type, error, token);
        log.error(code, span, || message);
        Reported
    })
}

pub(super) fn rewrite(module: &mut Module, text: Text<'_>, handle: Handle, log: &mut Log) {
    let instruction = module.get(handle);
    let Some(number_type) = literal_type(text.source(module), instruction, log) else { return };
    let pieces = instruction.operands().map(|operand| match instruction.hole(operand) {
        Some(hole) => read_number(text, hole.span, number_type, log).map(PendingOperand::Read),
        None => Ok(PendingOperand::Kept(operand.kind, operand.words.into())),
    });
    // Every number is read first, so that each wrong one gets its error.
    let pieces: Result<Vec<_>, _> = collect_vec(pieces).into_iter().collect();
    let (Ok(pieces), Some(entry)) = (pieces, instruction.entry()) else { return };
    let span = instruction.span();
    let mut draft = module.draft(entry.opcode());
    for piece in pieces {
        match piece {
            PendingOperand::Kept(kind, words) => draft.push(kind, &words),
            PendingOperand::Read(number) => draft.push_number(number_type, number),
        }
    }
    match draft.word_count() {
        count if count > MAX_INSTRUCTION_WORDS => log.error(Code::LIMIT, span, || too_long(entry, count)),
        _ => draft.replace(handle),
    }
}

/// The type of the instruction's literals. If it is unknown, the operand that should decide it gets an error.
fn literal_type(source: Source<'_>, instruction: Instruction<'_>, log: &mut Log) -> Option<Scalar> {
    let module = source.module;
    let type_id = module.type_of_literals(instruction);
    let is_switch = instruction.opcode() == op::Switch;
    let found = type_id.and_then(|id| module.number_type(id));
    if found.is_some_and(|found| !is_switch || matches!(found, Scalar::Int { .. })) {
        return found;
    }

    let subject = instruction.used_ids().next()?.place;
    let message = || {
        let name = source.quote(subject);
        Message::new(match is_switch {
            true => format!("the selector {name} is not an integer of up to 64 bits"),
            false => format!("{name} is not a type that has literals"),
        })
        .at(source.span(subject))
    };
    let definition = type_id.and_then(|id| module.first_definition(id));
    let is_own_mistake = !is_switch && definition.is_some_and(|definition| definition.has_role(Role::Type));
    report(is_own_mistake, Code::LITERAL_TYPE, instruction.span(), log, &message);
    None
}
