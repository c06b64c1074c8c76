//! What SPIR-V has and Vulkan does not.

use crate::{CheckResult, Context, OrContinue, OrUnknown, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{AddressingModel, Capability, ImageOperands, Mask, StorageClass, op};
use spirv_asm_ir::Instruction;

/// Whether it is a core capability for kernels, for linking or for OpenGL.
#[rustfmt::skip]
fn is_outside_vulkan(capability: Capability) -> bool {
    use Capability::*;
    matches!(
        capability,
        Addresses | Linkage | Kernel | Vector16 | Float16Buffer | ImageBasic | ImageReadWrite | ImageMipmap
            | Pipes | DeviceEnqueue | LiteralSampler | AtomicStorage | ImageRect | SampledRect | GenericPointer
            | SubgroupDispatch | NamedBarrier | PipeStorage
    )
}

pub(super) fn check(cx: &Context<'_>) {
    for instruction in cx.module.instructions().filter(|&instruction| cx.is_sound(instruction)) {
        check_instruction(cx, instruction).or_continue();
    }
}

#[inline]
fn check_instruction(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    match instruction.opcode() {
        op::Capability => check_capability(cx, instruction)?,
        op::MemoryModel => {
            let (model, place) = instruction.enumerant_and_place().or_unknown()?;
            let is_physical = matches!(model, AddressingModel::Physical32 | AddressingModel::Physical64);
            require!(cx, !is_physical, Environment, place, "Vulkan has no `{model}`");
        }
        op::TypePointer => {
            use StorageClass::{AtomicCounter, CrossWorkgroup, Generic};
            let (class, place) = instruction.enumerant_and_place().or_unknown()?;
            let is_refused = matches!(class, CrossWorkgroup | Generic | AtomicCounter);
            require!(cx, !is_refused, Environment, place, "Vulkan has no `{class}`");
        }
        op::BitCount | op::BitReverse | op::BitFieldInsert | op::BitFieldSExtract | op::BitFieldUExtract => {
            let [base] = instruction.first_ids().or_unknown()?;
            let width = cx.numbers_of(base.id)?.width();
            let rule = || format!("Vulkan has `{}` only for 32-bit integers", instruction.name());
            require!(cx, width == 32, Environment, base.place, "without `maintenance9`, {}", rule());
        }
        op::ImageGather | op::ImageDrefGather | op::ImageSparseGather | op::ImageSparseDrefGather => {}
        opcode => {
            let Some(mask) = instruction.mask_operand::<ImageOperands>() else { return Ok(()) };
            let has_offset =
                ImageOperands(mask.word()).has(ImageOperands::Offset) && !opcode.is_from_extension();
            let rule = "Vulkan has `Offset` only for gathers, and else `ConstOffset`";
            require!(cx, !has_offset, Environment, mask.place, "without `maintenance8`, {rule}");
        }
    }
    Ok(())
}

fn check_capability(cx: &Context<'_>, declaration: Instruction<'_>) -> CheckResult {
    let (capability, place) = declaration.enumerant_and_place().or_unknown()?;
    let is_linkage = capability == Capability::Linkage;
    if !is_outside_vulkan(capability) || is_linkage && cx.target.will_be_linked {
        return Ok(());
    }
    let message = || match Message::new(format!("Vulkan has no `{capability}`")) {
        message if is_linkage => {
            message.help("a module with imports or exports is for `spvasm link`, which checks it too")
        }
        message => message,
    };
    // `spirv-val` has no list of capabilities for this one environment.
    let is_enforced = cx.target.env.or_unknown()?.name() != "vulkan1.1spv1.4";
    cx.error_if(is_enforced, &|| cx.fail(Check::Environment, place, &message))
}
