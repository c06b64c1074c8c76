//! An image instruction suits the image that it is given.

use super::image_operands;
use super::operands::require_constant;
use crate::{CheckResult, Context, OrUnknown, bail, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Dim, ImageFormat, Opcode, op};
use spirv_asm_ir::{IdOperand, Image, Instruction, Place, Rule};

pub(super) fn check(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    use Dim::*;
    let [operand] = Rule::of(instruction).and(instruction.first_ids()).or_unknown()?;
    if instruction.opcode() == op::ImageTexelPointer {
        return check_texel_pointer(cx, instruction);
    }
    let image = cx.types.image(cx.type_of(operand.id)?).or_unknown()?;
    let opcode = instruction.opcode();
    let name = instruction.name();
    let place = operand.place;
    if opcode == op::SampledImage {
        return check_combination(cx, instruction, place, image);
    }
    require_same_block(cx, instruction, operand)?;
    let is_sampling = name.contains("Sample") && name.ends_with("Lod");
    let dims: &[Dim] = match opcode {
        op::ImageQueryLod | op::ImageQueryLevels | op::ImageQuerySizeLod => &[Dim1D, Dim2D, Dim3D, Cube],
        op::ImageQuerySize | op::ImageWrite | op::ImageSparseRead => {
            &[Dim1D, Dim2D, Dim3D, Cube, Rect, Buffer]
        }
        op::ImageQuerySamples => &[Dim2D],
        op::ImageFetch | op::ImageSparseFetch => &[Dim1D, Dim2D, Dim3D, Rect, Buffer, SubpassData],
        _ if name.ends_with("Gather") => &[Dim2D, Cube, Rect],
        _ if name.contains("Proj") => &[Dim1D, Dim2D, Dim3D, Rect],
        _ => &[image.dim],
    };
    if !dims.contains(&image.dim) {
        bail!(cx, ImageAccess, place, "`{name}` does not take a `{}` image", image.dim);
    }
    let needs_one_sample = is_sampling || name.ends_with("Gather") || opcode == op::ImageQuerySizeLod;
    if needs_one_sample && image.is_multisampled {
        bail!(cx, ImageAccess, place, "`{name}` does not take a multisampled image");
    }
    if opcode == op::ImageQuerySamples && !image.is_multisampled {
        bail!(cx, ImageAccess, place, "`{name}` takes a multisampled image");
    }
    if name.contains("Proj") && image.is_arrayed {
        bail!(cx, ImageAccess, place, "`{name}` does not take an arrayed image");
    }
    let is_refused = cx.is_vulkan && name.contains("Dref") && image.dim == Dim3D;
    require!(cx, !is_refused, ImageAccess, place, "under Vulkan `{name}` does not take a `3D` image");
    check_sampler_use(cx, instruction, place, image)?;
    match opcode {
        op::ImageRead | op::ImageSparseRead | op::ImageWrite => {
            check_storage_access(cx, instruction, place, image)?
        }
        op::ImageGather | op::ImageSparseGather if cx.is_vulkan => {
            require_constant(cx, instruction.first_ids::<3>().or_unknown()?[2])?
        }
        _ => {}
    }
    image_operands::check(cx, instruction, image)
}

fn check_sampler_use(cx: &Context<'_>, user: Instruction<'_>, place: Place, image: Image) -> CheckResult {
    let (suits, instead) = match user.opcode() {
        op::ImageFetch | op::ImageSparseFetch => (image.sampled == 1, Some(op::ImageRead)),
        op::ImageRead | op::ImageSparseRead => (image.sampled != 1, Some(op::ImageFetch)),
        op::ImageWrite => (image.sampled != 1, None),
        op::ImageQuerySize => (image.sampled != 1 || !image.has_levels(), Some(op::ImageQuerySizeLod)),
        op::ImageQuerySizeLod => (image.sampled == 1 || !cx.is_vulkan, Some(op::ImageQuerySize)),
        op::ImageQueryLevels => (image.sampled == 1 || !cx.is_vulkan, None),
        _ => return Ok(()),
    };
    if suits {
        return Ok(());
    }
    cx.fail(Check::ImageAccess, place, &|| {
        let name = user.name();
        let text = format!("`{name}` does not take an image whose sampled operand is {}", image.sampled);
        let message = cx
            .show_definition(Message::new(text), image.id)
            .note("1 is for a texture, and 2 for a storage image");
        match instead.and_then(Opcode::entry) {
            Some(instead) => message.help(format!("use `{}`", instead.name)),
            None => message,
        }
    })
}

fn check_storage_access(cx: &Context<'_>, user: Instruction<'_>, place: Place, image: Image) -> CheckResult {
    let capability = match image.dim {
        _ if image.sampled != Image::STORAGE => None,
        Dim::Dim1D => Some(Capability::Image1D),
        Dim::Rect => Some(Capability::ImageRect),
        Dim::Buffer => Some(Capability::ImageBuffer),
        Dim::Cube if image.is_arrayed => Some(Capability::ImageCubeArray),
        _ => (image.is_multisampled && image.is_arrayed).then_some(Capability::ImageMSArray),
    };
    let lacks_format = image.format == ImageFormat::Unknown
        && !matches!(image.dim, Dim::SubpassData | Dim::TileImageDataEXT);
    let without_format = match user.opcode() {
        _ if !lacks_format || !cx.is_vulkan => None,
        op::ImageWrite => Some(Capability::StorageImageWriteWithoutFormat),
        _ => Some(Capability::StorageImageReadWithoutFormat),
    };
    for needed in [capability, without_format].into_iter().flatten() {
        if !cx.needs(needed) {
            bail!(cx, ImageAccess, place, "access to this storage image needs the capability `{needed}`");
        }
    }
    if user.opcode() == op::ImageRead && cx.is_vulkan {
        let texel = user.result_type().or_unknown()?;
        if cx.numbers(texel.id)?.count != 4 {
            bail!(cx, TypeMismatch, texel.place, "under Vulkan `OpImageRead` gives 4 components");
        }
    }
    Ok(())
}

fn check_texel_pointer(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    use ImageFormat::*;
    let [pointer, _, sample] = instruction.first_ids().or_unknown()?;
    let image = cx.types.image(cx.pointer_of(pointer.id)?.1).or_unknown()?;
    let has_atomics = matches!(image.format, R32f | R32i | R32ui | R64i | R64ui)
        || cx.may_use(Capability::AtomicFloat16VectorNV);
    if !has_atomics && cx.is_vulkan {
        let format = image.format;
        let place = pointer.place;
        bail!(cx, ImageAccess, place, "under Vulkan atomics need a format such as `R32ui`, not `{format}`");
    }
    if !image.is_multisampled && cx.constant(sample.id)? != 0 {
        bail!(cx, ImageAccess, sample.place, "an image that is not multisampled has only sample 0");
    }
    Ok(())
}

fn check_combination(cx: &Context<'_>, user: Instruction<'_>, place: Place, image: Image) -> CheckResult {
    let result_type = user.result_type().or_unknown()?;
    let inner = cx.types.image(result_type.id).or_unknown()?;
    // The two may differ in their depth operand, which `Image` leaves out.
    let is_same = Image { id: image.id, ..inner } == image || cx.module.is_fragment();
    if !is_same {
        let found = cx.describe(image.id);
        bail!(cx, TypeMismatch, place, "{found} is not the image of {}", cx.describe(result_type.id));
    }
    Ok(())
}

fn require_same_block(cx: &Context<'_>, user: Instruction<'_>, operand: IdOperand) -> CheckResult {
    let Some(made) = cx.module.definition(operand.id) else { return Ok(()) };
    let must_be_local =
        made.opcode() == op::SampledImage && !cx.module.is_fragment() && !cx.precedes_legalizing();
    if must_be_local && cx.outline.block_of(made.handle) != cx.outline.block_of(user.handle) {
        return cx.fail(Check::ImageAccess, operand.place, &|| {
            Message::new("the result of `OpSampledImage` can be used only in its own block")
                .help("make it again in this block")
        });
    }
    Ok(())
}
