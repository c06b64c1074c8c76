//! A shader that has 8- or 16-bit numbers only for storage may load, store and convert them, and nothing else.

use crate::check::contents::Contents;
use crate::check::context::{Context, Progress};
use crate::diagnostic::{Check, Message};
use crate::grammar::op;
use crate::id::Id;
use crate::module::{Instruction, Place};

/// Each kind of number, with the capability that lifts its limits.
const NARROW: [(Contents, &str); 3] =
    [(Contents::INT8, "Int8"), (Contents::INT16, "Int16"), (Contents::FLOAT16, "Float16")];

/// `None` if the module declares no number that is only for storage.
pub(super) fn limited_contents(cx: &Context<'_>) -> Option<Contents> {
    let limited = NARROW.iter().filter(|(_, capability)| cx.is_shader && !cx.may_use(capability));
    let declared = limited
        .map(|&(contents, _)| contents)
        .filter(|&it| cx.types.all().any(|known| cx.holds(known.id, it)));
    declared.reduce(|all, contents| all | contents)
}

pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>, limited: Contents) -> Progress {
    let is_limited = |type_id: &Id| cx.holds(*type_id, limited);
    let result_type = instruction.result_type();
    let (made, used) = match instruction.opcode() {
        op::Variable => {
            let (class, pointee) = cx.types.pointer(result_type?.id)?;
            check_storage(cx, instruction, class, pointee, limited)?;
            let is_stored = !matches!(class, "Function" | "Private" | "Workgroup")
                || cx.may_use("WorkgroupMemoryExplicitLayoutKHR");
            (Some(pointee).filter(|_| !is_stored), false)
        }
        op::Load => (
            Some(result_type?.id).filter(|&it| cx.types.get(it).is_some_and(|it| it.numbers.is_none())),
            false,
        ),
        op::Store | op::CopyObject | op::FConvert | op::UConvert | op::SConvert => (None, false),
        _ if instruction.is_constant() || instruction.opcode() == op::Undef => (Some(result_type?.id), false),
        _ => (None, cx.outline.block_of(instruction.handle).is_some() && !instruction.is_remark()),
    };
    let made = made.filter(is_limited).zip(result_type.map(|it| it.place));
    let uses = instruction
        .id_arguments()
        .filter(|_| used)
        .filter_map(|it| Some((cx.types.of_value(it.id)?, it.place)));
    let mut misuses = made.into_iter().chain(uses.filter(|(type_id, _)| is_limited(type_id)));
    misuses.try_for_each(|(type_id, place)| report(cx, type_id, place, limited))
}

/// The entries of `NARROW` that are among `limited`, and that a type holds.
fn limited_in(
    cx: &Context<'_>,
    type_id: Id,
    limited: Contents,
) -> impl Iterator<Item = (Contents, &'static str)> {
    NARROW.into_iter().filter(move |&(it, _)| it | limited == limited && cx.holds(type_id, it))
}

/// Each storage class has a capability of its own for each width.
fn check_storage(
    cx: &Context<'_>,
    variable: Instruction<'_>,
    class: &str,
    pointee: Id,
    limited: Contents,
) -> Progress {
    let is_old_buffer = || !cx.lacks(cx.types.without_array(pointee), "BufferBlock");
    for (contents, _) in limited_in(cx, pointee, limited) {
        let bits = if contents == Contents::INT8 { 8 } else { 16 };
        let capability = match class {
            "Uniform" if !is_old_buffer() => format!("UniformAndStorageBuffer{bits}BitAccess"),
            "Uniform" | "StorageBuffer" => format!("StorageBuffer{bits}BitAccess"),
            "PushConstant" => format!("StoragePushConstant{bits}"),
            "Input" | "Output" if bits == 16 => "StorageInputOutput16".into(),
            _ => continue,
        };
        let place = variable.storage_class_operand()?.place;
        if !cx.needs(&capability) {
            cx.refuse(
                Check::StorageClass,
                place,
                format_args!("{bits}-bit numbers in `{class}` need the capability `{capability}`"),
            );
            return forget_types(cx, contents);
        }
    }
    Some(())
}

fn report(cx: &Context<'_>, type_id: Id, place: Place, limited: Contents) -> Progress {
    let Some((contents, capability)) = limited_in(cx, type_id, limited).find(|(_, it)| !cx.needs(it)) else {
        return Some(());
    };
    cx.fail(Check::TypeMismatch, place, &|| {
        let subject = if cx.types.numbers(type_id).is_some() { "" } else { "each single number in " };
        Message::new(format!(
            "without the capability `{capability}`, {subject}{} can only be loaded, stored and converted",
            cx.describe(type_id)
        ))
        .help(format!("add `OpCapability {capability}`"))
    });
    forget_types(cx, contents)
}

/// One missing line is one finding. Returns `None`.
fn forget_types(cx: &Context<'_>, contents: Contents) -> Progress {
    cx.types.all().filter(|known| cx.holds(known.id, contents)).for_each(|known| cx.types.forget(known.id));
    None
}
