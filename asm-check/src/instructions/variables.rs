//! A variable's storage class suits its type and its initializer.

use super::operands::require_constant;
use crate::{CheckResult, Contents, Context, OrContinue, OrUnknown, Stop, bail, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::StorageClass::*;
use spirv_asm_core::grammar::{Decoration, Enumerant, StorageClass, op};
use spirv_asm_ir::{IdOperand, Instruction, Place};

#[inline]
pub(super) fn check(cx: &Context<'_>, variable: Instruction<'_>) -> CheckResult {
    let pointer = variable.result_type().or_unknown()?;
    let class = variable.storage_class().or_unknown()?;
    let place = variable.storage_class_operand().or_unknown()?.place;
    let (declared_class, pointee) = cx.pointer(pointer.id)?;
    if class != declared_class {
        refuse_class(cx, pointer, place, class).or_continue();
        // The type may be what is wrong, and other variables may have it too.
        cx.types.forget(pointer.id);
        return Err(Stop::Reported);
    }
    if matches!(class, Generic | PhysicalStorageBuffer) {
        bail!(cx, StorageClass, place, "no variable can be in `{class}`");
    }
    if cx.holds(pointee, Contents::BOOL) {
        let is_built_in = || {
            cx.holds(pointee, Contents::BUILT_IN)
                || variable.result().is_some_and(|id| !cx.lacks(id, Decoration::BuiltIn))
        };
        let is_refused = match class {
            Input | Output => !is_built_in(),
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR | Image | AtomicCounter => true,
            _ => false,
        };
        if is_refused {
            bail!(cx, StorageClass, pointer.place, "a `bool` has no size, so it cannot be in `{class}`");
        }
    }
    let may_hold_pointer = || cx.has_variable_pointers() && matches!(class, Function | Private);
    if cx.is_logical && cx.holds(pointee, Contents::LOGICAL_POINTER) && !may_hold_pointer() {
        let rule = "under `Logical` addressing this variable cannot hold the pointer";
        bail!(cx, StorageClass, pointer.place, "{rule} in {}", cx.describe(pointee));
    }
    variable.initializer().map_or(Ok(()), |initializer| check_initializer(cx, variable, initializer))
}

fn refuse_class(cx: &Context<'_>, pointer: IdOperand, place: Place, class: StorageClass) -> CheckResult {
    let (declared_class, pointee) = cx.pointer(pointer.id)?;
    let is_in_function = cx.outline.block_of(place.instruction).is_some();
    // In a function the class is surely right, and the type wrong.
    cx.fail(Check::StorageClass, if is_in_function { pointer.place } else { place }, &|| {
        let text = format!("the variable is in `{class}`, but its type is {}", cx.describe(pointer.id));
        let message = cx.show_definition(Message::new(text), pointer.id);
        match cx.types.all().find(|known| cx.types.pointer(known.id) == Some((class, pointee))) {
            Some(fitting) if is_in_function => cx.offer(message, fitting.id),
            _ if is_in_function || declared_class == Function => {
                message.help(format!("give it a pointer type in `{class}`"))
            }
            _ => message.suggest(declared_class.name()),
        }
    })
}

fn check_initializer(cx: &Context<'_>, variable: Instruction<'_>, initializer: IdOperand) -> CheckResult {
    let source = cx.sound_definition(initializer.id).or_unknown()?;
    let class = variable.storage_class().or_unknown()?;
    let place = initializer.place;
    if !source.opcode().is_variable() || source.is_function_variable() {
        require_constant(cx, initializer)?;
    }
    let may_have_one = match class {
        Input | TaskPayloadWorkgroupEXT => false,
        Output | Private | Function | Workgroup => true,
        _ => !cx.is_vulkan,
    };
    require!(cx, may_have_one, StorageClass, place, "a variable in `{class}` can have no initializer");
    if cx.is_vulkan && class == Workgroup && source.opcode() != op::ConstantNull {
        let rule = "under Vulkan only `OpConstantNull` can initialize `Workgroup` memory";
        bail!(cx, StorageClass, place, "{rule}");
    }
    let is_import = cx.is_import(variable.result().or_unknown()?);
    require!(cx, !is_import, Decoration, place, "an imported variable can have no initializer");
    Ok(())
}
