//! Loads, stores and copies.

use super::pointers::require_traceable;
use super::synchronization::check_scope_operands;
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{IdOperand, Instruction, OperandValue};
use crate::symbolic::Value;

/// A pointer is followed back to its variable through this many instructions.
const STEPS_TRACED: usize = 32;

const SHARED_CLASSES: &[&str] = &[
    "Uniform",
    "Workgroup",
    "CrossWorkgroup",
    "Generic",
    "Image",
    "StorageBuffer",
    "PhysicalStorageBuffer",
    "TaskPayloadWorkgroupEXT",
    "NodePayloadAMDX",
];

#[inline]
pub(super) fn check(cx: &Context<'_>, access: Instruction<'_>) -> Progress {
    let ([pointer], opcode) = (access.first_ids()?, access.opcode());
    let (class, pointee) = cx.types.pointer(cx.types.of_value(pointer.id)?)?;
    if opcode != op::CopyMemorySized {
        let is_void = matches!(cx.types.shape(pointee), Some(Type::Void));
        require!(cx, !is_void, TypeMismatch, pointer.place, "{} points to `void`", cx.name(pointer.id));
    }
    if matches!(opcode, op::Load | op::Store) {
        require_traceable(cx, pointer)?;
        if opcode == op::Store {
            check_store(cx, pointer, class, pointee)?;
        }
        let is_unsized = opcode == op::Load && cx.holds(pointee, Contents::RUNTIME_ARRAY);
        require!(
            cx,
            !is_unsized,
            MemoryAccess,
            pointer.place,
            "{} has a runtime array, so it cannot be loaded whole",
            cx.describe(pointee)
        );
    }
    let mask = access.mask(&kind::MemoryAccess);
    let has = |name| mask.is_some_and(|mask| kind::MemoryAccess.has_bit(mask.word(), name));
    if class == "PhysicalStorageBuffer" && !has("Aligned") && matches!(opcode, op::Load | op::Store) {
        return cx.fail(Check::MemoryAccess, mask.map_or(access.place(), |mask| mask.place), &|| {
            Message::new("an access to `PhysicalStorageBuffer` must state its alignment")
                .help("add the memory operand `Aligned`, with the alignment in bytes")
        });
    }
    if let Some(alignment) = mask.and_then(|mask| access.alignment_after(mask)) {
        require!(
            cx,
            access.number(alignment).is_none_or(Value::is_power_of_two),
            MemoryAccess,
            alignment.place,
            "an alignment is a power of two"
        );
    }
    // Nearly every mask is `Aligned` or `Volatile`, which are the lowest bits and need no more.
    mask.filter(|mask| mask.word() > 0b11).map_or(Some(()), |mask| check_visibility(cx, access, mask, class))
}

fn check_visibility(
    cx: &Context<'_>,
    access: Instruction<'_>,
    mask: OperandValue<'_>,
    class: &str,
) -> Progress {
    let has = |name| kind::MemoryAccess.has_bit(mask.word(), name);
    for (bit, other_way) in [("MakePointerAvailable", op::Load), ("MakePointerVisible", op::Store)] {
        if has(bit) {
            require!(
                cx,
                access.opcode() != other_way,
                MemoryAccess,
                mask.place,
                "`{}` cannot have `{bit}`",
                access.name()
            );
            require!(
                cx,
                has("NonPrivatePointer"),
                MemoryAccess,
                mask.place,
                "`{bit}` needs `NonPrivatePointer` too"
            );
        }
    }
    let is_refused = has("NonPrivatePointer") && !SHARED_CLASSES.contains(&class);
    require!(
        cx,
        !is_refused,
        MemoryAccess,
        mask.place,
        "memory in `{class}` is private, so `NonPrivatePointer` does not suit it"
    );
    check_scope_operands(cx, access)
}

#[inline]
fn check_store(cx: &Context<'_>, pointer: IdOperand, class: &str, pointee: Id) -> Progress {
    let is_read_only =
        matches!(class, "UniformConstant" | "Input" | "PushConstant" | "ShaderRecordBufferKHR");
    require!(cx, !is_read_only, StorageClass, pointer.place, "memory in `{class}` cannot be written");
    if !cx.is_vulkan {
        return Some(());
    }
    let is_refused = cx.holds(pointee, Contents::IMAGE) && !cx.may_use("BindlessTextureNV");
    require!(
        cx,
        !is_refused,
        MemoryAccess,
        pointer.place,
        "under Vulkan an image or a sampler cannot be stored"
    );
    if let Some(block) = (class == "Uniform").then(|| uniform_block(cx, pointer.id)).flatten() {
        return cx.fail(Check::StorageClass, pointer.place, &|| {
            cx.show_definition(
                Message::new(format!("{} is a uniform buffer, which cannot be written", cx.name(block))),
                block,
            )
            .help("declare it in `StorageBuffer`")
        });
    }
    Some(())
}

/// The variable that a pointer leads into, if it holds a `Block`.
fn uniform_block(cx: &Context<'_>, pointer: Id) -> Option<Id> {
    let base_of = |step: &Instruction<'_>| match step.opcode() {
        op::AccessChain | op::InBoundsAccessChain | op::CopyObject => {
            cx.sound_definition(step.first_ids::<1>()?[0].id)
        }
        _ => None,
    };
    let steps = std::iter::successors(cx.sound_definition(pointer), base_of);
    let variable = steps.take(STEPS_TRACED).find(|step| step.opcode() == op::Variable)?;
    let (_, pointee) = cx.types.pointer(variable.result_type()?.id)?;
    variable.result().filter(|_| cx.decorations.has(cx.types.without_array(pointee), "Block"))
}
