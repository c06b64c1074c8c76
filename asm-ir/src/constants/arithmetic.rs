//! What the integer and logical operations give, and where the specification leaves them undefined.
//!
//! An operand is the bits of a scalar, with zeros beyond its `width` of 1 to 64; a Boolean is one bit.
//! A result may have any bits beyond the width of its type.

use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::number::sign_extended;

/// Why a constant or an operation has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// It is not known here. It may still have one on a device.
    Unknown,
    /// The specification gives it none: a division by 0, a signed division that overflows, or a shift by the width or more.
    Undefined,
}

/// Applies an operation to one component of each operand. `width` is that of the first, and unused operands are ignored.
///
/// It is inlined so that the executor gets a vector loop for each constant `operation` and `width`.
#[inline(always)]
pub fn operate(operation: Opcode, [a, b, c]: [u64; 3], width: u32) -> Result<u64, NoValue> {
    let signed = |bits| sign_extended(bits, width);
    Ok(match operation {
        op::UConvert => a,
        op::SConvert => signed(a) as u64,
        op::SNegate => a.wrapping_neg(),
        op::Not | op::LogicalNot => !a,
        op::IAdd => a.wrapping_add(b),
        op::ISub => a.wrapping_sub(b),
        op::IMul => a.wrapping_mul(b),
        op::UDiv => a.checked_div(b).ok_or(NoValue::Undefined)?,
        op::UMod => a.checked_rem(b).ok_or(NoValue::Undefined)?,
        op::SDiv => signed_division(a, b, width)?.0 as u64,
        op::SRem => signed_division(a, b, width)?.1 as u64,
        op::SMod => signed_modulo(a, b, width)? as u64,
        op::ShiftLeftLogical => a << shift_count(b, width)?,
        op::ShiftRightLogical => a >> shift_count(b, width)?,
        op::ShiftRightArithmetic => (signed(a) >> shift_count(b, width)?) as u64,
        op::BitwiseOr | op::LogicalOr => a | b,
        op::BitwiseAnd | op::LogicalAnd => a & b,
        op::BitwiseXor => a ^ b,
        op::Select if a != 0 => b,
        op::Select => c,
        op::IEqual | op::LogicalEqual => (a == b).into(),
        op::INotEqual | op::LogicalNotEqual => (a != b).into(),
        op::ULessThan => (a < b).into(),
        op::ULessThanEqual => (a <= b).into(),
        op::UGreaterThan => (a > b).into(),
        op::UGreaterThanEqual => (a >= b).into(),
        op::SLessThan => (signed(a) < signed(b)).into(),
        op::SLessThanEqual => (signed(a) <= signed(b)).into(),
        op::SGreaterThan => (signed(a) > signed(b)).into(),
        op::SGreaterThanEqual => (signed(a) >= signed(b)).into(),
        _ => return Err(NoValue::Unknown),
    })
}

/// The quotient, rounded toward zero, and the remainder, which has the sign of the dividend.
#[inline]
fn signed_division(dividend: u64, divisor: u64, width: u32) -> Result<(i64, i64), NoValue> {
    let minimum = i64::MIN >> (64 - width);
    let dividend = sign_extended(dividend, width);
    let divisor = sign_extended(divisor, width);
    if divisor == 0 || dividend == minimum && divisor == -1 {
        return Err(NoValue::Undefined);
    }
    Ok((dividend / divisor, dividend % divisor))
}

/// The remainder that has the sign of the divisor.
#[inline]
fn signed_modulo(dividend: u64, divisor: u64, width: u32) -> Result<i64, NoValue> {
    let (_, remainder) = signed_division(dividend, divisor, width)?;
    let divisor = sign_extended(divisor, width);
    Ok(if remainder != 0 && (remainder < 0) != (divisor < 0) { remainder + divisor } else { remainder })
}

#[inline]
fn shift_count(count: u64, width: u32) -> Result<u64, NoValue> {
    if count < width.into() { Ok(count) } else { Err(NoValue::Undefined) }
}
