//! The rules and capabilities that depend on the numbers which an instruction works on. The grammar does not state them.

use crate::{CheckResult, Context, OrUnknown, bail, require};
use spirv_asm_core::grammar::{Capability, PackedVectorFormat, op};
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Instruction, Numbers};

pub(super) fn check_dot_product(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let [operand] = instruction.first_ids().or_unknown()?;
    let numbers = cx.numbers_of(operand.id)?;
    check_factors(cx, instruction, numbers)?;
    let capability = match (numbers.count, numbers.width()) {
        (1, _) => Capability::DotProductInput4x8BitPacked,
        (4, 8) if !cx.may_use(Capability::DotProductInputAll) => Capability::DotProductInput4x8Bit,
        _ => Capability::DotProductInputAll,
    };
    need(cx, instruction, capability)
}

/// A scalar stands for a vector that is packed into it. `numbers` are those of the first factor.
fn check_factors(cx: &Context<'_>, product: Instruction<'_>, numbers: Numbers) -> CheckResult {
    let [first, second] = product.first_ids().or_unknown()?;
    if numbers.count == 1 {
        require!(cx, numbers.width() == 32, TypeMismatch, first.place, "a packed vector is a 32-bit integer");
        if product.enumerant::<PackedVectorFormat>().is_none() {
            let needed = "`PackedVectorFormat4x8Bit` as its last operand";
            bail!(cx, TypeMismatch, product.place(), "on scalars, `{}` needs {needed}", product.name());
        }
        return Ok(());
    }
    let result_type = product.result_type().or_unknown()?;
    if cx.numbers(result_type.id)?.width() < numbers.width() {
        let least = format!("the {} bits of the vectors' components", numbers.width());
        bail!(cx, TypeMismatch, result_type.place, "the result needs at least {least}");
    }
    let unsigned = match product.opcode() {
        op::UDot | op::UDotAccSat => &[first, second][..],
        op::SUDot | op::SUDotAccSat => &[second],
        _ => &[],
    };
    for factor in unsigned {
        if !matches!(cx.numbers_of(factor.id)?.scalar, Scalar::Int { signed: false, .. }) {
            bail!(cx, TypeMismatch, factor.place, "{} must have unsigned components", cx.name(factor.id));
        }
    }
    Ok(())
}

pub(super) fn check_float_atomic(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let numbers = cx.types.numbers(instruction.result_type().or_unknown()?.id);
    let (add, min_max) = match numbers.filter(|numbers| numbers.count == 1).map(|numbers| numbers.width()) {
        Some(16) => (Capability::AtomicFloat16AddEXT, Capability::AtomicFloat16MinMaxEXT),
        Some(32) => (Capability::AtomicFloat32AddEXT, Capability::AtomicFloat32MinMaxEXT),
        Some(64) => (Capability::AtomicFloat64AddEXT, Capability::AtomicFloat64MinMaxEXT),
        _ => return Ok(()),
    };
    need(cx, instruction, if instruction.opcode() == op::AtomicFAddEXT { add } else { min_max })
}

/// An instruction with none of its capabilities has a finding already.
fn need(cx: &Context<'_>, instruction: Instruction<'_>, capability: Capability) -> CheckResult {
    let is_enabled =
        instruction.entry().or_unknown()?.needs.capabilities().any(|needed| cx.declared.includes(needed));
    if is_enabled && !cx.needs(capability) {
        let name = instruction.name();
        let place = instruction.place();
        bail!(cx, TypeMismatch, place, "on these numbers, `{name}` needs the capability `{capability}`");
    }
    Ok(())
}
