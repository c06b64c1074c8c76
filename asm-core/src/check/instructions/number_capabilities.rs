//! The capabilities that depend on the numbers which an instruction works on. The grammar does not state them.

use crate::check::context::{Context, Progress, require};
use crate::grammar::op;
use crate::module::Instruction;

pub(super) fn check_dot_product(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let [operand] = instruction.first_ids()?;
    let numbers = cx.types.numbers(cx.types.of_value(operand.id)?)?;
    let capability = match (numbers.count, numbers.width) {
        (1, _) => "DotProductInput4x8BitPacked",
        (4, 8) if !cx.may_use("DotProductInputAll") => "DotProductInput4x8Bit",
        _ => "DotProductInputAll",
    };
    need(cx, instruction, capability)
}

pub(super) fn check_float_atomic(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let operation = if instruction.opcode() == op::AtomicFAddEXT { "Add" } else { "MinMax" };
    match cx.types.numbers(instruction.result_type()?.id).filter(|it| it.count == 1 && it.width >= 16) {
        Some(numbers) => need(cx, instruction, &format!("AtomicFloat{}{operation}EXT", numbers.width)),
        None => Some(()),
    }
}

/// An instruction with none of its capabilities has a finding already.
fn need(cx: &Context<'_>, instruction: Instruction<'_>, capability: &str) -> Progress {
    let is_enabled = instruction.entry()?.needs.capabilities().any(|it| cx.declared.includes(it));
    require!(
        cx,
        !is_enabled || cx.needs(capability),
        TypeMismatch,
        instruction.place(),
        "on these numbers, `{}` needs the capability `{capability}`",
        instruction.name()
    );
    Some(())
}
