//! The operations of `OpSpecConstantOp`. The specification lists them in prose; the JSON does not.

use super::{Entry, Operand, op};

/// The operands that follow `entry`'s name inside `OpSpecConstantOp`, if it is allowed there.
#[allow(non_upper_case_globals)]
#[rustfmt::skip]
pub fn spec_constant_operation(entry: &Entry) -> Option<&'static [Operand]> {
    use op::*;
    let allowed = matches!(
        entry.opcode(),
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain
            | VectorShuffle | CompositeExtract | CompositeInsert
            | SConvert | UConvert | FConvert | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF
            | ConvertPtrToU | ConvertUToPtr | PtrCastToGeneric | GenericCastToPtr | Bitcast | QuantizeToF16
            | SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SMod | SRem
            | FNegate | FAdd | FSub | FMul | FDiv | FMod | FRem
            | ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical
            | BitwiseOr | BitwiseAnd | BitwiseXor | Not
            | LogicalOr | LogicalAnd | LogicalNot | LogicalEqual | LogicalNotEqual | Select
            | IEqual | INotEqual | ULessThan | SLessThan | UGreaterThan | SGreaterThan
            | ULessThanEqual | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual
            | CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV
    );
    allowed.then(|| &entry.operands[2..])
}
