//! The image operands that an instruction must, may and may not have.

use super::operands::require_constant;
use super::synchronization::check_scope_operands;
use crate::{CheckResult, Context, bail, require};
use spirv_asm_core::grammar::{Capability, Dim, ImageOperands, Mask, op};
use spirv_asm_ir::{Image, Instruction, image_operands};

const OFFSETS: [ImageOperands; 4] =
    [ImageOperands::Offset, ImageOperands::ConstOffset, ImageOperands::ConstOffsets, ImageOperands::Offsets];

pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>, image: Image) -> CheckResult {
    let opcode = instruction.opcode();
    let name = instruction.name();
    let mask = instruction.mask_operand::<ImageOperands>();
    let bits: ImageOperands = instruction.mask();
    let place = mask.map_or(instruction.place(), |mask| mask.place);
    let is_implicit = name.ends_with("ImplicitLod");
    let is_explicit = name.ends_with("ExplicitLod");
    let is_gather = name.ends_with("Gather");
    let is_fetch = name.ends_with("Fetch");
    let is_storage = matches!(opcode, op::ImageRead | op::ImageSparseRead | op::ImageWrite);
    let is_refused = (is_fetch || is_storage) && image.is_multisampled && !bits.has(ImageOperands::Sample);
    require!(cx, !is_refused, ImageAccess, place, "a multisampled image needs the image operand `Sample`");
    if bits.has(ImageOperands::Lod) && bits.has(ImageOperands::Grad) {
        bail!(cx, ImageAccess, place, "`Lod` and `Grad` exclude each other");
    }
    if OFFSETS.iter().filter(|&&bit| bits.has(bit)).count() >= 2 {
        bail!(cx, ImageAccess, place, "an instruction has at most one kind of offset");
    }
    let has_levels = image.has_levels();
    let gathers_at_level = is_gather && cx.may_use(Capability::ImageGatherBiasLodAMD);
    for (bit, operand) in image_operands(instruction) {
        let (suits_opcode, suits_image) = match bit {
            ImageOperands::Bias => (is_implicit || gathers_at_level, has_levels),
            ImageOperands::Lod => {
                let stores_at_level =
                    is_storage && (cx.may_use(Capability::ImageReadWriteLodAMD) || cx.is_kernel);
                (is_explicit || is_fetch || gathers_at_level || stores_at_level, has_levels)
            }
            ImageOperands::Grad => (is_explicit, true),
            ImageOperands::MinLod => (is_implicit || bits.has(ImageOperands::Grad), has_levels),
            ImageOperands::Sample => (is_fetch || is_storage, image.is_multisampled),
            ImageOperands::ConstOffsets => (is_gather, image.dim != Dim::Cube),
            ImageOperands::Offset | ImageOperands::ConstOffset => (true, image.dim != Dim::Cube),
            ImageOperands::MakeTexelAvailable => (opcode == op::ImageWrite, true),
            ImageOperands::MakeTexelVisible => (is_storage && opcode != op::ImageWrite, true),
            _ => (true, true),
        };
        let needs_non_private =
            matches!(bit, ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible);
        let is_constant = matches!(bit, ImageOperands::ConstOffset | ImageOperands::ConstOffsets);
        let bit = bit.name();
        require!(cx, suits_opcode, ImageAccess, place, "`{name}` does not take the image operand `{bit}`");
        if !suits_image {
            let found = cx.describe(image.id);
            bail!(cx, ImageAccess, place, "the image operand `{bit}` does not suit {found}");
        }
        if needs_non_private && !bits.has(ImageOperands::NonPrivateTexel) {
            bail!(cx, ImageAccess, place, "`{bit}` needs `NonPrivateTexel` too");
        }
        if is_constant {
            require_constant(cx, operand)?;
        }
    }
    check_scope_operands(cx, instruction)
}
