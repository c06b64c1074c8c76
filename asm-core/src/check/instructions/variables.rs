//! A variable's storage class suits its type and its initializer.

use super::operands::require_constant;
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::op;
use crate::module::{IdOperand, Instruction, Place};

#[inline]
pub(super) fn check(cx: &Context<'_>, variable: Instruction<'_>) -> Progress {
    let (pointer, class) = (variable.result_type()?, variable.storage_class()?);
    let (place, (declared_class, pointee)) =
        (variable.storage_class_operand()?.place, cx.types.pointer(pointer.id)?);
    if class != declared_class {
        report_other_class(cx, pointer, place, class);
        // The type may be what is wrong, and other variables may have it too.
        cx.types.forget(pointer.id);
        return None;
    }
    require!(
        cx,
        !matches!(class, "Generic" | "PhysicalStorageBuffer"),
        StorageClass,
        place,
        "no variable can be in `{class}`"
    );
    if cx.holds(pointee, Contents::BOOL) {
        let is_built_in = || {
            cx.holds(pointee, Contents::BUILT_IN)
                || variable.result().is_some_and(|id| !cx.lacks(id, "BuiltIn"))
        };
        let is_refused = match class {
            "Input" | "Output" => !is_built_in(),
            _ => matches!(
                class,
                "Uniform"
                    | "StorageBuffer"
                    | "PushConstant"
                    | "ShaderRecordBufferKHR"
                    | "Image"
                    | "AtomicCounter"
            ),
        };
        require!(
            cx,
            !is_refused,
            StorageClass,
            pointer.place,
            "a `bool` has no size, so it cannot be in `{class}`"
        );
    }
    if cx.is_logical && cx.holds(pointee, Contents::LOGICAL_POINTER) {
        let is_allowed = cx.has_variable_pointers() && matches!(class, "Function" | "Private");
        require!(
            cx,
            is_allowed,
            StorageClass,
            pointer.place,
            "under `Logical` addressing this variable cannot hold the pointer in {}",
            cx.describe(pointee)
        );
    }
    variable.initializer().map_or(Some(()), |initializer| check_initializer(cx, variable, initializer))
}

fn report_other_class(cx: &Context<'_>, pointer: IdOperand, place: Place, class: &str) -> Progress {
    let (declared_class, pointee) = cx.types.pointer(pointer.id)?;
    let is_in_function = cx.outline.block_of(place.instruction).is_some();
    // In a function the class is surely right, and the type wrong.
    cx.fail(Check::StorageClass, if is_in_function { pointer.place } else { place }, &|| {
        let text = format!("the variable is in `{class}`, but its type is {}", cx.describe(pointer.id));
        let message = cx.show_definition(Message::new(text), pointer.id);
        match cx.types.all().find(|it| cx.types.pointer(it.id) == Some((class, pointee))) {
            Some(fitting) if is_in_function => cx.offer(message, fitting.id),
            _ if is_in_function || declared_class == "Function" => {
                message.help(format!("give it a pointer type in `{class}`"))
            }
            _ => message.suggest(declared_class),
        }
    })
}

fn check_initializer(cx: &Context<'_>, variable: Instruction<'_>, initializer: IdOperand) -> Progress {
    let (source, class, place) =
        (cx.sound_definition(initializer.id)?, variable.storage_class()?, initializer.place);
    if !source.opcode().is_variable() || source.is_function_variable() {
        require_constant(cx, initializer)?;
    }
    let may_have_one = match class {
        "Input" | "TaskPayloadWorkgroupEXT" => false,
        "Output" | "Private" | "Function" | "Workgroup" => true,
        _ => !cx.is_vulkan,
    };
    require!(cx, may_have_one, StorageClass, place, "a variable in `{class}` can have no initializer");
    let is_refused = cx.is_vulkan && class == "Workgroup" && source.opcode() != op::ConstantNull;
    require!(
        cx,
        !is_refused,
        StorageClass,
        place,
        "under Vulkan only `OpConstantNull` can initialize `Workgroup` memory"
    );
    let is_import =
        cx.decorations.find(variable.result()?, "LinkageAttributes").is_some_and(|it| it.is_import());
    require!(cx, !is_import, Decoration, place, "an imported variable can have no initializer");
    Some(())
}
