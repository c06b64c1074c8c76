//! A shader that has 8- or 16-bit numbers only for storage may load, store and convert them, and nothing else.

use crate::{CheckResult, Contents, Context, OrUnknown, Stop};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Decoration, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Instruction, Place};

/// A kind of number, with the capability that lifts its limits.
type Narrow = (Contents, Capability);

const NARROW: [Narrow; 3] = [
    (Contents::INT8, Capability::Int8),
    (Contents::INT16, Capability::Int16),
    (Contents::FLOAT16, Capability::Float16),
];

/// `None` if the module declares no number that is only for storage.
pub(super) fn limited_contents(cx: &Context<'_>) -> Option<Contents> {
    let mut limited = None;
    for (contents, capability) in NARROW {
        if cx.is_shader && !cx.may_use(capability) && cx.types.all().any(|known| cx.holds(known.id, contents))
        {
            limited = Some(limited.unwrap_or(Contents::NONE) | contents);
        }
    }
    limited
}

pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>, limited: Contents) -> CheckResult {
    let result_type = instruction.result_type();
    // The type of the result, if that must not hold a limited number.
    let made = match instruction.opcode() {
        op::Variable => {
            let (class, pointee) = cx.pointer(result_type.or_unknown()?.id)?;
            check_storage(cx, instruction, limited)?;
            let is_stored =
                !matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup)
                    || cx.may_use(Capability::WorkgroupMemoryExplicitLayoutKHR);
            (!is_stored).then_some(pointee)
        }
        op::Load => {
            let loaded = cx.types.get(result_type.or_unknown()?.id);
            loaded.filter(|known| known.numbers.is_none()).map(|known| known.id)
        }
        op::Store | op::CopyObject | op::FConvert | op::UConvert | op::SConvert => None,
        _ if instruction.is_constant() || instruction.opcode() == op::Undef => {
            Some(result_type.or_unknown()?.id)
        }
        _ if cx.outline.block_of(instruction.handle).is_none() || instruction.only_describes() => None,
        _ => {
            for operand in instruction.id_arguments() {
                let Some(type_id) = cx.types.of_value(operand.id) else { continue };
                require_unlimited(cx, type_id, operand.place, limited)?;
            }
            None
        }
    };
    let Some(made) = made else { return Ok(()) };
    require_unlimited(cx, made, result_type.or_unknown()?.place, limited)
}

/// The entries of `NARROW` that are among `limited`, and that a type holds.
fn limited_in(cx: &Context<'_>, type_id: Id, limited: Contents) -> impl Iterator<Item = Narrow> {
    let is_held = move |contents| contents | limited == limited && cx.holds(type_id, contents);
    NARROW.into_iter().filter(move |&(contents, _)| is_held(contents))
}

/// Each storage class has a capability of its own for each width.
fn check_storage(cx: &Context<'_>, variable: Instruction<'_>, limited: Contents) -> CheckResult {
    use {Capability::*, StorageClass::*};
    let (class, pointee) = cx.pointer(variable.result_type().or_unknown()?.id)?;
    let is_old_buffer = || !cx.lacks(cx.types.without_array(pointee), Decoration::BufferBlock);
    for (contents, _) in limited_in(cx, pointee, limited) {
        let bits = if contents == Contents::INT8 { 8 } else { 16 };
        let capability = match (class, bits) {
            (Uniform, 8) if !is_old_buffer() => UniformAndStorageBuffer8BitAccess,
            (Uniform, 16) if !is_old_buffer() => UniformAndStorageBuffer16BitAccess,
            (Uniform | StorageBuffer, 8) => StorageBuffer8BitAccess,
            (Uniform | StorageBuffer, 16) => StorageBuffer16BitAccess,
            (PushConstant, 8) => StoragePushConstant8,
            (PushConstant, 16) => StoragePushConstant16,
            (Input | Output, 16) => StorageInputOutput16,
            _ => continue,
        };
        let place = variable.storage_class_operand().or_unknown()?.place;
        if !cx.needs(capability) {
            let text = format!("{bits}-bit numbers in `{class}` need the capability `{capability}`");
            cx.reject(Check::StorageClass, place, &|| Message::new(&text));
            forget_types(cx, contents);
            return Err(Stop::Reported);
        }
    }
    Ok(())
}

/// Reports a type that holds a number which is only for storage.
fn require_unlimited(cx: &Context<'_>, type_id: Id, place: Place, limited: Contents) -> CheckResult {
    let missing = limited_in(cx, type_id, limited).find(|&(_, capability)| !cx.needs(capability));
    let Some((contents, capability)) = missing else { return Ok(()) };
    cx.reject(Check::TypeMismatch, place, &|| {
        let subject = if cx.types.numbers(type_id).is_some() { "" } else { "each single number in " };
        Message::new(format!(
            "without the capability `{capability}`, {subject}{} can only be loaded, stored and converted",
            cx.describe(type_id)
        ))
        .help(format!("add `OpCapability {capability}`"))
    });
    forget_types(cx, contents);
    Err(Stop::Reported)
}

/// Forgets every type with such numbers, so that one missing capability is one finding.
fn forget_types(cx: &Context<'_>, contents: Contents) {
    for known in cx.types.all().filter(|known| cx.holds(known.id, contents)) {
        cx.types.forget(known.id);
    }
}
