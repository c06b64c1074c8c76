//! The image operands that an instruction must, may and may not have.

use super::operands::require_constant;
use super::synchronization::check_scope_operands;
use crate::check::context::{Context, Progress, require};
use crate::grammar::{kind, op};
use crate::module::Instruction;
use crate::module::analysis::Image;
use crate::typing::image_operands;

const OFFSETS: [&str; 4] = ["Offset", "ConstOffset", "ConstOffsets", "Offsets"];

pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>, image: Image) -> Progress {
    let (opcode, name, mask) =
        (instruction.opcode(), instruction.name(), instruction.mask(&kind::ImageOperands));
    let has = |bit: &str| mask.is_some_and(|mask| kind::ImageOperands.has_bit(mask.word(), bit));
    let place = mask.map_or(instruction.place(), |mask| mask.place);
    let (is_implicit, is_explicit) = (name.ends_with("ImplicitLod"), name.ends_with("ExplicitLod"));
    let (is_gather, is_fetch) = (name.ends_with("Gather"), name.ends_with("Fetch"));
    let is_storage = matches!(opcode, op::ImageRead | op::ImageSparseRead | op::ImageWrite);
    let is_refused = (is_fetch || is_storage) && image.is_multisampled && !has("Sample");
    require!(cx, !is_refused, ImageAccess, place, "a multisampled image needs the image operand `Sample`");
    require!(cx, !(has("Lod") && has("Grad")), ImageAccess, place, "`Lod` and `Grad` exclude each other");
    require!(
        cx,
        OFFSETS.iter().filter(|bit| has(bit)).count() < 2,
        ImageAccess,
        place,
        "an instruction has at most one kind of offset"
    );
    let has_levels = image.has_levels();
    let gathers_at_level = is_gather && cx.may_use("ImageGatherBiasLodAMD");
    for (bit, operand) in image_operands(instruction) {
        let (suits_opcode, suits_image) = match bit {
            "Bias" => (is_implicit || gathers_at_level, has_levels),
            "Lod" => {
                let stores_at_level = is_storage && (cx.may_use("ImageReadWriteLodAMD") || cx.is_kernel);
                (is_explicit || is_fetch || gathers_at_level || stores_at_level, has_levels)
            }
            "Grad" => (is_explicit, true),
            "MinLod" => (is_implicit || has("Grad"), has_levels),
            "Sample" => (is_fetch || is_storage, image.is_multisampled),
            "ConstOffsets" => (is_gather, image.dim != "Cube"),
            "Offset" | "ConstOffset" => (true, image.dim != "Cube"),
            "MakeTexelAvailable" => (opcode == op::ImageWrite, true),
            "MakeTexelVisible" => (is_storage && opcode != op::ImageWrite, true),
            _ => (true, true),
        };
        require!(cx, suits_opcode, ImageAccess, place, "`{name}` does not take the image operand `{bit}`");
        require!(
            cx,
            suits_image,
            ImageAccess,
            place,
            "the image operand `{bit}` does not suit {}",
            cx.describe(image.id)
        );
        require!(
            cx,
            !bit.starts_with("MakeTexel") || has("NonPrivateTexel"),
            ImageAccess,
            place,
            "`{bit}` needs `NonPrivateTexel` too"
        );
        if bit.starts_with("Const") {
            require_constant(cx, operand)?;
        }
    }
    check_scope_operands(cx, instruction)
}
