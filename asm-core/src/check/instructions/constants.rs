//! Constants and specialization constants.

use super::composites::check_constituent_count;
use super::operands::require_constant;
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::{Role, op};
use crate::id::Id;
use crate::module::Instruction;
use crate::module::analysis::Type;

pub(super) fn check(cx: &Context<'_>, constant: Instruction<'_>) -> Progress {
    match constant.opcode() {
        op::ConstantComposite | op::SpecConstantComposite => {
            let is_undefined =
                |id| cx.module.definition(id).is_some_and(|it| it.opcode().is_undefined_value());
            let mut constituents = constant.id_arguments().filter(|it| !is_undefined(it.id));
            constituents.try_for_each(|constituent| require_constant(cx, constituent))?;
            let specialized = constant.id_arguments().find(|it| is_specialized(cx, it.id));
            if let Some(part) = specialized.filter(|_| constant.opcode() == op::ConstantComposite) {
                return cx.fail(Check::OperandKind, constant.place(), &|| {
                    let message =
                        Message::new("an `OpConstantComposite` cannot hold a specialization constant");
                    cx.show(message, part.place, "this is one").suggest("OpSpecConstantComposite")
                });
            }
            cx.outline
                .with_continuations(constant.handle)
                .nth(1)
                .map_or_else(|| check_constituent_count(cx, constant), |_| None)
        }
        op::ConstantNull => {
            let result_type = constant.result_type()?;
            let known = cx.types.get(result_type.id)?;
            let lacks_null = Contents::IMAGE | Contents::RUNTIME_ARRAY | Contents::PHYSICAL_POINTER;
            let has_null =
                !matches!(known.shape, Type::Void | Type::Function) && !cx.holds(known.id, lacks_null);
            require!(
                cx,
                has_null,
                TypeMismatch,
                result_type.place,
                "{} has no null value",
                cx.describe(known.id)
            );
            Some(())
        }
        _ => Some(()),
    }
}

/// A shader's specialization constants are computed from integers and booleans alone.
pub(super) fn check_operation(cx: &Context<'_>, constant: Instruction<'_>) -> Progress {
    let name = constant.operation()?.entry()?.name;
    let is_for_kernels = name.starts_with("OpF") && name != "OpFConvert"
        || name.starts_with("OpConvert")
        || name.contains("Cast")
        || name.ends_with("AccessChain")
        || name == "OpBitcast";
    require!(
        cx,
        !is_for_kernels || cx.may_use("Kernel"),
        Environment,
        constant.place(),
        "only a kernel can compute a constant with `{name}`"
    );
    Some(())
}

pub(super) fn is_specialized(cx: &Context<'_>, id: Id) -> bool {
    cx.sound_definition(id).is_some_and(|definition| definition.has_role(Role::SpecConstant))
}
