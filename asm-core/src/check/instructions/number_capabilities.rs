//! The rules and capabilities that depend on the numbers which an instruction works on. The grammar does not state them.

use crate::check::context::{Context, Progress, require};
use crate::grammar::{kind, op};
use crate::module::Instruction;
use crate::typing::{Class, Numbers};

pub(super) fn check_dot_product(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let [operand] = instruction.first_ids()?;
    let numbers = cx.types.numbers(cx.types.of_value(operand.id)?)?;
    check_factors(cx, instruction, numbers)?;
    let capability = match (numbers.count, numbers.width) {
        (1, _) => "DotProductInput4x8BitPacked",
        (4, 8) if !cx.may_use("DotProductInputAll") => "DotProductInput4x8Bit",
        _ => "DotProductInputAll",
    };
    need(cx, instruction, capability)
}

/// A scalar stands for a vector that is packed into it. `numbers` are those of the first factor.
fn check_factors(cx: &Context<'_>, product: Instruction<'_>, numbers: Numbers) -> Progress {
    let [first, second] = product.first_ids()?;
    if numbers.count == 1 {
        require!(cx, numbers.width == 32, TypeMismatch, first.place, "a packed vector is a 32-bit integer");
        let has_format = product.enumerant(&kind::PackedVectorFormat).is_some();
        require!(
            cx,
            has_format,
            TypeMismatch,
            product.place(),
            "on scalars, `{}` needs `PackedVectorFormat4x8Bit` as its last operand",
            product.name()
        );
        return Some(());
    }
    let result_type = product.result_type()?;
    require!(
        cx,
        cx.types.numbers(result_type.id)?.width >= numbers.width,
        TypeMismatch,
        result_type.place,
        "the result needs at least the {} bits of the vectors' components",
        numbers.width
    );
    let unsigned = match product.opcode() {
        op::UDot | op::UDotAccSat => &[first, second][..],
        op::SUDot | op::SUDotAccSat => &[second],
        _ => &[],
    };
    for factor in unsigned {
        let is_unsigned = cx.types.numbers(cx.types.of_value(factor.id)?)?.class == Class::Unsigned;
        require!(
            cx,
            is_unsigned,
            TypeMismatch,
            factor.place,
            "{} must have unsigned components",
            cx.name(factor.id)
        );
    }
    Some(())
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
