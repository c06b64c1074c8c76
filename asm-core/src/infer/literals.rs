//! Reads the numbers of constants and cases whose types the parser could not know.

use super::Text;
use crate::binary::MAX_INSTRUCTION_WORDS;
use crate::diagnostic::{Code, Log, Message, Span};
use crate::grammar::{Opcode, Role, WordKind, op};
use crate::module::{Handle, Instruction, Module, Number};
use crate::number::NumberType;
use crate::parse::{Awaits, bad_literal, too_long};

enum PendingOperand {
    Kept(WordKind, Vec<u32>),
    Read(Number),
}

/// Only in instructions of `opcodes`. One with an error keeps its holes.
pub(super) fn read_late(module: &mut Module, text: Text<'_>, opcodes: &[Opcode], log: &mut Log) {
    let waits = |it: &Instruction<'_>| {
        it.holes().any(|(_, hole)| matches!(hole.awaits, Awaits::Context | Awaits::Input(None)))
    };
    let waiting = module.instructions().filter(|it| opcodes.contains(&it.opcode())).filter(waits);
    for handle in Vec::from_iter(waiting.map(|it| it.handle)) {
        rewrite(module, text, handle, log);
    }
}

/// The value of the token at `span`.
pub(super) fn read_number(
    text: Text<'_>,
    span: Span,
    number_type: NumberType,
    log: &mut Log,
) -> Option<Number> {
    let token = text.at(span);
    if token.starts_with(b"#") {
        return Some(Number::Input(span));
    }
    let report = |error| {
        let (code, message) = bad_literal(number_type, error, token);
        log.error(code, span, || message);
    };
    number_type.parse(token).map(Number::Bits).map_err(report).ok()
}

fn rewrite(module: &mut Module, text: Text<'_>, handle: Handle, log: &mut Log) -> Option<()> {
    let instruction = module.get(handle);
    let number_type = literal_type(module, text, instruction, log)?;
    let pieces = instruction.operands().map(|operand| match instruction.hole(operand) {
        Some(hole) => read_number(text, hole.span, number_type, log).map(PendingOperand::Read),
        None => Some(PendingOperand::Kept(operand.kind, operand.words.into())),
    });
    let pieces: Option<Vec<_>> = Vec::from_iter(pieces).into_iter().collect();
    let (entry, span) = (instruction.entry()?, instruction.span());
    let mut draft = module.draft(entry.opcode());
    for piece in pieces? {
        match piece {
            PendingOperand::Kept(kind, words) => draft.push(kind, &words),
            PendingOperand::Read(number) => draft.push_number(number_type, number),
        }
    }
    match draft.word_count() {
        count if count > MAX_INSTRUCTION_WORDS => log.error(Code::LIMIT, span, || too_long(entry, count)),
        _ => draft.replace(handle),
    }
    Some(())
}

fn literal_type(
    module: &Module,
    text: Text<'_>,
    instruction: Instruction<'_>,
    log: &mut Log,
) -> Option<NumberType> {
    let (type_id, is_switch) = (module.type_of_literals(instruction), instruction.opcode() == op::Switch);
    let found = type_id
        .and_then(|id| module.number_type(id))
        .filter(|it| !is_switch || matches!(it, NumberType::Integer { .. }));
    if found.is_none() {
        let (source, subject) = (text.source(module), instruction.used_ids().next()?.place);
        let message = || {
            let name = source.quote(subject);
            Message::new(match is_switch {
                true => format!("the selector {name} is not an integer of up to 64 bits"),
                false => format!("{name} is not a type that has literals"),
            })
            .at(source.span(subject))
        };
        match type_id
            .and_then(|id| module.first_definition(id))
            .is_some_and(|it| it.has_role(Role::Type) && !is_switch)
        {
            true => log.error(Code::LITERAL_TYPE, instruction.span(), message),
            false => log.last_resort(Code::LITERAL_TYPE, instruction.span(), message),
        }
    }
    found
}
