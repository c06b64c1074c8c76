//! An image instruction suits the image that it is given.

use super::image_operands;
use super::operands::require_constant;
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::op;
use crate::module::analysis::Image;
use crate::module::{IdOperand, Instruction};
use crate::typing::Rule;

pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let [operand] = Rule::of(instruction).and(instruction.first_ids())?;
    if instruction.opcode() == op::ImageTexelPointer {
        return check_texel_pointer(cx, instruction);
    }
    let image = cx.types.image(cx.types.of_value(operand.id)?)?;
    let (opcode, name, place) = (instruction.opcode(), instruction.name(), operand.place);
    if opcode == op::SampledImage {
        return check_combination(cx, instruction, operand, image);
    }
    require_same_block(cx, instruction, operand)?;
    let is_sampling = name.contains("Sample") && name.ends_with("Lod");
    let dims: &[&str] = match opcode {
        op::ImageQueryLod | op::ImageQueryLevels | op::ImageQuerySizeLod => &["1D", "2D", "3D", "Cube"],
        op::ImageQuerySize => &["1D", "2D", "3D", "Cube", "Rect", "Buffer"],
        op::ImageQuerySamples => &["2D"],
        op::ImageFetch | op::ImageSparseFetch => &["1D", "2D", "3D", "Rect", "Buffer", "SubpassData"],
        op::ImageWrite | op::ImageSparseRead => &["1D", "2D", "3D", "Cube", "Rect", "Buffer"],
        _ if name.ends_with("Gather") => &["2D", "Cube", "Rect"],
        _ if name.contains("Proj") => &["1D", "2D", "3D", "Rect"],
        _ => &[image.dim],
    };
    require!(
        cx,
        dims.contains(&image.dim),
        ImageAccess,
        place,
        "`{name}` does not take a `{}` image",
        image.dim
    );
    let needs_one_sample = is_sampling || name.ends_with("Gather") || opcode == op::ImageQuerySizeLod;
    require!(
        cx,
        !(needs_one_sample && image.is_multisampled),
        ImageAccess,
        place,
        "`{name}` does not take a multisampled image"
    );
    require!(
        cx,
        opcode != op::ImageQuerySamples || image.is_multisampled,
        ImageAccess,
        place,
        "`{name}` takes a multisampled image"
    );
    require!(
        cx,
        !(name.contains("Proj") && image.is_arrayed),
        ImageAccess,
        place,
        "`{name}` does not take an arrayed image"
    );
    let is_refused = cx.is_vulkan && name.contains("Dref") && image.dim == "3D";
    require!(cx, !is_refused, ImageAccess, place, "under Vulkan `{name}` does not take a `3D` image");
    check_sampler_use(cx, instruction, operand, image)?;
    match opcode {
        op::ImageRead | op::ImageSparseRead | op::ImageWrite => {
            check_storage_access(cx, instruction, operand, image)?
        }
        op::ImageGather | op::ImageSparseGather if cx.is_vulkan => {
            require_constant(cx, instruction.first_ids::<3>()?[2])?
        }
        _ => {}
    }
    image_operands::check(cx, instruction, image)
}

fn check_sampler_use(
    cx: &Context<'_>,
    instruction: Instruction<'_>,
    operand: IdOperand,
    image: Image,
) -> Progress {
    let (suits, instead) = match instruction.opcode() {
        op::ImageFetch | op::ImageSparseFetch => (image.sampled == 1, "OpImageRead"),
        op::ImageRead | op::ImageSparseRead => (image.sampled != 1, "OpImageFetch"),
        op::ImageWrite => (image.sampled != 1, ""),
        op::ImageQuerySize => (image.sampled != 1 || !image.has_levels(), "OpImageQuerySizeLod"),
        op::ImageQuerySizeLod => (image.sampled == 1 || !cx.is_vulkan, "OpImageQuerySize"),
        op::ImageQueryLevels => (image.sampled == 1 || !cx.is_vulkan, ""),
        _ => return Some(()),
    };
    if !suits {
        return cx.fail(Check::ImageAccess, operand.place, &|| {
            let text = format!(
                "`{}` does not take an image whose sampled operand is {}",
                instruction.name(),
                image.sampled
            );
            let message = cx
                .show_definition(Message::new(text), image.id)
                .note("1 is for a texture, and 2 for a storage image");
            if instead.is_empty() { message } else { message.help(format!("use `{instead}`")) }
        });
    }
    Some(())
}

fn check_storage_access(
    cx: &Context<'_>,
    access: Instruction<'_>,
    operand: IdOperand,
    image: Image,
) -> Progress {
    let capability = match image.dim {
        _ if image.sampled != 2 => None,
        "1D" => Some("Image1D"),
        "Rect" => Some("ImageRect"),
        "Buffer" => Some("ImageBuffer"),
        "Cube" if image.is_arrayed => Some("ImageCubeArray"),
        _ => (image.is_multisampled && image.is_arrayed).then_some("ImageMSArray"),
    };
    let without_format = match access.opcode() {
        _ if image.format != "Unknown"
            || matches!(image.dim, "SubpassData" | "TileImageDataEXT")
            || !cx.is_vulkan =>
        {
            None
        }
        op::ImageWrite => Some("StorageImageWriteWithoutFormat"),
        _ => Some("StorageImageReadWithoutFormat"),
    };
    let missing = [capability, without_format].into_iter().flatten().find(|capability| !cx.needs(capability));
    require!(
        cx,
        missing.is_none(),
        ImageAccess,
        operand.place,
        "access to this storage image needs the capability `{}`",
        missing?
    );
    if access.opcode() == op::ImageRead && cx.is_vulkan {
        let texel = access.result_type()?;
        require!(
            cx,
            cx.types.numbers(texel.id)?.count == 4,
            TypeMismatch,
            texel.place,
            "under Vulkan `OpImageRead` gives 4 components"
        );
    }
    Some(())
}

fn check_texel_pointer(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let [pointer, _, sample] = instruction.first_ids()?;
    let image = cx.types.image(cx.types.pointer(cx.types.of_value(pointer.id)?)?.1)?;
    let has_atomics = matches!(image.format, "R32f" | "R32i" | "R32ui" | "R64i" | "R64ui")
        || cx.may_use("AtomicFloat16VectorNV");
    require!(
        cx,
        has_atomics || !cx.is_vulkan,
        ImageAccess,
        pointer.place,
        "under Vulkan atomics need a format such as `R32ui`, not `{}`",
        image.format
    );
    let is_refused = !image.is_multisampled && cx.types.constant(sample.id)? != 0;
    require!(
        cx,
        !is_refused,
        ImageAccess,
        sample.place,
        "an image that is not multisampled has only sample 0"
    );
    Some(())
}

fn check_combination(
    cx: &Context<'_>,
    combination: Instruction<'_>,
    operand: IdOperand,
    image: Image,
) -> Progress {
    let result_type = combination.result_type()?;
    let inner = cx.types.image(result_type.id)?;
    // The two may differ in their depth operand, which `Image` leaves out.
    let is_same = Image { id: image.id, ..inner } == image || cx.module.is_fragment();
    require!(
        cx,
        is_same,
        TypeMismatch,
        operand.place,
        "{} is not the image of {}",
        cx.describe(image.id),
        cx.describe(result_type.id)
    );
    Some(())
}

fn require_same_block(cx: &Context<'_>, user: Instruction<'_>, operand: IdOperand) -> Progress {
    let made = cx.module.definition(operand.id).filter(|it| {
        it.opcode() == op::SampledImage && !cx.module.is_fragment() && !cx.precedes_legalizing()
    });
    if made.is_some_and(|made| cx.outline.block_of(made.handle) != cx.outline.block_of(user.handle)) {
        return cx.fail(Check::ImageAccess, operand.place, &|| {
            Message::new("the result of `OpSampledImage` can be used only in its own block")
                .help("make it again in this block")
        });
    }
    Some(())
}
