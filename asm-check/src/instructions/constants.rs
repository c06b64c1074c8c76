//! Constants and specialization constants.

use super::composites::check_constituent_count;
use super::operands::require_constant;
use crate::{CheckResult, Contents, Context, OrUnknown, Stop, bail};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Instruction, Type};

pub(super) fn check(cx: &Context<'_>, constant: Instruction<'_>) -> CheckResult {
    match constant.opcode() {
        op::ConstantComposite | op::SpecConstantComposite => {
            for constituent in constant.id_arguments() {
                let definition = cx.module.definition(constituent.id);
                if !definition.is_some_and(|definition| definition.opcode().is_undefined_value()) {
                    require_constant(cx, constituent)?;
                }
            }
            let specialized = constant.id_arguments().find(|part| is_specialized(cx, part.id));
            if let Some(part) = specialized.filter(|_| constant.opcode() == op::ConstantComposite) {
                return cx.fail(Check::OperandKind, constant.place(), &|| {
                    let message =
                        Message::new("an `OpConstantComposite` cannot hold a specialization constant");
                    cx.show(message, part.place, "this is one").suggest("OpSpecConstantComposite")
                });
            }
            if cx.outline.with_continuations(constant.handle).nth(1).is_some() {
                return Err(Stop::Unknown);
            }
            check_constituent_count(cx, constant)
        }
        op::ConstantNull => {
            let result_type = constant.result_type().or_unknown()?;
            let known = cx.types.get(result_type.id).or_unknown()?;
            let lacks_null = Contents::IMAGE | Contents::RUNTIME_ARRAY | Contents::PHYSICAL_POINTER;
            let has_null =
                !matches!(known.shape, Type::Void | Type::Function) && !cx.holds(known.id, lacks_null);
            if !has_null {
                bail!(cx, TypeMismatch, result_type.place, "{} has no null value", cx.describe(known.id));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A shader's specialization constants are computed from integers and booleans alone.
pub(super) fn check_operation(cx: &Context<'_>, constant: Instruction<'_>) -> CheckResult {
    let operation = constant.operation().or_unknown()?;
    let name = operation.entry().or_unknown()?.name;
    let is_for_kernels = name.starts_with("OpF") && operation != op::FConvert
        || name.starts_with("OpConvert")
        || name.contains("Cast")
        || name.ends_with("AccessChain")
        || operation == op::Bitcast;
    if is_for_kernels && !cx.may_use(Capability::Kernel) {
        bail!(cx, Environment, constant.place(), "only a kernel can compute a constant with `{name}`");
    }
    Ok(())
}

pub(super) fn is_specialized(cx: &Context<'_>, id: Id) -> bool {
    cx.sound_definition(id).is_some_and(|definition| definition.has_role(Role::SpecConstant))
}
