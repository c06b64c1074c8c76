//! Loads, stores and copies.

use super::pointers::require_traceable;
use super::synchronization::check_scope_operands;
use crate::{CheckResult, Contents, Context, OrUnknown, bail, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Decoration, Mask, MemoryAccess, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{IdOperand, Instruction, Type, Value};

/// A pointer is followed back to its variable through this many instructions.
const STEPS_TRACED: usize = 32;

#[inline]
pub(super) fn check(cx: &Context<'_>, access: Instruction<'_>) -> CheckResult {
    let [pointer] = access.first_ids().or_unknown()?;
    let opcode = access.opcode();
    let (class, pointee) = cx.pointer_of(pointer.id)?;
    if opcode != op::CopyMemorySized {
        let is_void = matches!(cx.types.shape(pointee), Some(Type::Void));
        require!(cx, !is_void, TypeMismatch, pointer.place, "{} points to `void`", cx.name(pointer.id));
    }
    if matches!(opcode, op::Load | op::Store) {
        require_traceable(cx, pointer)?;
        if opcode == op::Store {
            check_store(cx, pointer, class, pointee)?;
        }
        if opcode == op::Load && cx.holds(pointee, Contents::RUNTIME_ARRAY) {
            let found = cx.describe(pointee);
            let place = pointer.place;
            bail!(cx, MemoryAccess, place, "{found} has a runtime array, so it cannot be loaded whole");
        }
    }
    let mask = access.mask_operand::<MemoryAccess>();
    let is_aligned = mask.is_some_and(|mask| MemoryAccess(mask.word()).has(MemoryAccess::Aligned));
    if class == StorageClass::PhysicalStorageBuffer && !is_aligned && matches!(opcode, op::Load | op::Store) {
        return cx.fail(Check::MemoryAccess, mask.map_or(access.place(), |mask| mask.place), &|| {
            Message::new("an access to `PhysicalStorageBuffer` must state its alignment")
                .help("add the memory operand `Aligned`, with the alignment in bytes")
        });
    }
    if let Some(alignment) = mask.and_then(|mask| access.alignment_after(mask)) {
        let is_valid = access.number(alignment).is_none_or(Value::is_power_of_two);
        require!(cx, is_valid, MemoryAccess, alignment.place, "an alignment is a power of two");
    }
    // Nearly every mask has only these bits, which need no further check.
    let common = MemoryAccess::Aligned.with(MemoryAccess::Volatile);
    match mask {
        Some(mask) if mask.word() & !common.word() != 0 => check_visibility(cx, access, class),
        _ => Ok(()),
    }
}

fn check_visibility(cx: &Context<'_>, access: Instruction<'_>, class: StorageClass) -> CheckResult {
    use StorageClass::*;
    let mask = access.mask_operand::<MemoryAccess>().or_unknown()?;
    let bits = MemoryAccess(mask.word());
    let is_non_private = bits.has(MemoryAccess::NonPrivatePointer);
    let pairs =
        [(MemoryAccess::MakePointerAvailable, op::Load), (MemoryAccess::MakePointerVisible, op::Store)];
    for (bit, forbidden_on) in pairs {
        if bits.has(bit) {
            let bit = bit.name();
            if access.opcode() == forbidden_on {
                bail!(cx, MemoryAccess, mask.place, "`{}` cannot have `{bit}`", access.name());
            }
            require!(cx, is_non_private, MemoryAccess, mask.place, "`{bit}` needs `NonPrivatePointer` too");
        }
    }
    let is_shared = matches!(class, Uniform | Workgroup | CrossWorkgroup | Generic | Image | StorageBuffer)
        || matches!(class, PhysicalStorageBuffer | TaskPayloadWorkgroupEXT | NodePayloadAMDX);
    if is_non_private && !is_shared {
        let problem = "is private, so `NonPrivatePointer` does not suit it";
        bail!(cx, MemoryAccess, mask.place, "memory in `{class}` {problem}");
    }
    check_scope_operands(cx, access)
}

#[inline]
fn check_store(cx: &Context<'_>, pointer: IdOperand, class: StorageClass, pointee: Id) -> CheckResult {
    use StorageClass::*;
    let is_read_only = matches!(class, UniformConstant | Input | PushConstant | ShaderRecordBufferKHR);
    require!(cx, !is_read_only, StorageClass, pointer.place, "memory in `{class}` cannot be written");
    if !cx.is_vulkan {
        return Ok(());
    }
    if cx.holds(pointee, Contents::IMAGE) && !cx.may_use(Capability::BindlessTextureNV) {
        bail!(cx, MemoryAccess, pointer.place, "under Vulkan an image or a sampler cannot be stored");
    }
    if class == Uniform
        && let Some(block) = uniform_block(cx, pointer.id)
    {
        return cx.fail(Check::StorageClass, pointer.place, &|| {
            let text = format!("{} is a uniform buffer, which cannot be written", cx.name(block));
            cx.show_definition(Message::new(text), block).help("declare it in `StorageBuffer`")
        });
    }
    Ok(())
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
    variable.result().filter(|_| cx.decorations.has(cx.types.without_array(pointee), Decoration::Block))
}
