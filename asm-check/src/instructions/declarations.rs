//! The operands of type declarations.

use super::operands::{require_admitted, require_constant, require_type};
use crate::{CheckResult, Contents, Context, OrContinue, OrUnknown, Stop, bail, require};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Capability, Decoration, Dim, Enumerant, ImageFormat, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Expected, IdOperand, Image, Instruction, Meaning, Numbers, Type};

pub(super) fn check(cx: &Context<'_>, declaration: Instruction<'_>) -> CheckResult {
    let id = declaration.result().or_unknown()?;
    check_operands(cx, declaration, id).or_continue();
    // A type with a wrong part is as doubtful as that part.
    let has_unknown_part = declaration.used_ids().any(|part| cx.types.meaning(part.id) == Meaning::Unknown);
    if has_unknown_part && !cx.module.is_fragment() {
        cx.types.forget(id);
    }
    Ok(())
}

fn check_operands(cx: &Context<'_>, declaration: Instruction<'_>, id: Id) -> CheckResult {
    let first_part = cx.module.type_part_operand(id, 0);
    match cx.module.as_type(id).or_unknown()? {
        Type::Scalar(Scalar::Int { width, .. }) => check_integer(cx, declaration, width),
        Type::Scalar(Scalar::UnknownFloat { has_encoding: false, .. }) => {
            let place = declaration.width().or_unknown()?.place;
            bail!(cx, TypeDeclaration, place, "a float has 16, 32 or 64 bits")
        }
        Type::Vector { count, .. } => check_vector(cx, declaration, first_part.or_unknown()?, count),
        Type::Matrix { count, .. } => {
            let column = first_part.or_unknown()?;
            require_type(cx, column)?;
            let numbers = cx.types.get(column.id).or_unknown()?.numbers;
            if !matches!(numbers, Some(Numbers { scalar, count: 2.., columns: 0 }) if scalar.is_float()) {
                let found = cx.describe(column.id);
                bail!(cx, TypeDeclaration, column.place, "a column is a vector of floats, not {found}");
            }
            let place = declaration.integers().next().or_unknown()?.place;
            require!(cx, (2..=4).contains(&count), TypeDeclaration, place, "a matrix has 2, 3 or 4 columns");
            Ok(())
        }
        Type::Array { .. } => {
            check_element(cx, id, first_part.or_unknown()?)?;
            check_length(cx, cx.module.type_part_operand(id, 1).or_unknown()?)
        }
        Type::RuntimeArray { .. } => check_element(cx, id, first_part.or_unknown()?),
        Type::Struct => check_struct(cx, declaration, id),
        Type::Pointer { pointee: Some(_), .. } => {
            let pointee = declaration.used_ids().next().or_unknown()?;
            require_type(cx, pointee)?;
            refuse_function_type(cx, pointee)
        }
        Type::Function => {
            require_type(cx, first_part.or_unknown()?)?;
            refuse_function_type(cx, first_part.or_unknown()?)?;
            declaration.used_ids().skip(1).try_for_each(|part| require_object_type(cx, part, "a parameter"))
        }
        Type::Image(image) => check_image(cx, declaration, image),
        Type::SampledImage { .. } => check_sampled_image(cx, first_part.or_unknown()?),
        _ => Ok(()),
    }
}

fn check_integer(cx: &Context<'_>, declaration: Instruction<'_>, width: u32) -> CheckResult {
    let width_operand = declaration.width().or_unknown()?;
    let signedness = declaration.integers().nth(1).or_unknown()?;
    let is_usual =
        matches!(width, 4 | 8 | 16 | 32 | 64) || cx.may_use(Capability::ArbitraryPrecisionIntegersALTERA);
    require!(cx, is_usual, TypeDeclaration, width_operand.place, "an integer has 8, 16, 32 or 64 bits");
    cx.error_if(width == 32, &|| {
        let value = signedness.word();
        let place = signedness.place;
        require!(cx, value <= 1, TypeDeclaration, place, "the signedness is 0 or 1");
        if value != 0 && cx.is_kernel {
            bail!(cx, TypeDeclaration, place, "a kernel's integers have the signedness 0");
        }
        Ok(())
    })
}

fn check_vector(cx: &Context<'_>, vector: Instruction<'_>, component: IdOperand, count: u32) -> CheckResult {
    require_type(cx, component)?;
    let is_scalar = match cx.shape(component.id)? {
        Type::Pointer { .. } => cx.may_use(Capability::MaskedGatherScatterINTEL),
        shape => matches!(shape, Type::Scalar(_)),
    };
    if !is_scalar {
        let found = cx.describe(component.id);
        bail!(cx, TypeDeclaration, component.place, "a component is a scalar, not {found}");
    }
    let place = vector.integers().next().or_unknown()?.place;
    if cx.may_use(Capability::LongVectorEXT) {
        return Ok(());
    }
    if !matches!(count, 2..=4 | 8 | 16) {
        bail!(cx, TypeDeclaration, place, "a vector has 2, 3, 4, 8 or 16 components");
    }
    let is_enabled = || cx.may_use(Capability::Vector16) || cx.is_kernel && cx.needs(Capability::Vector16);
    if count > 4 && !is_enabled() {
        bail!(cx, TypeDeclaration, place, "a vector of {count} needs the capability `Vector16`");
    }
    Ok(())
}

/// `role` is what has the type, such as "a member".
fn require_object_type(cx: &Context<'_>, part: IdOperand, role: &str) -> CheckResult {
    require_type(cx, part)?;
    if cx.types.shape(part.id) == Some(Type::Void) {
        bail!(cx, TypeDeclaration, part.place, "{role} cannot be `void`");
    }
    refuse_function_type(cx, part)
}

pub(super) fn refuse_function_type(cx: &Context<'_>, operand: IdOperand) -> CheckResult {
    if cx.types.shape(operand.id) == Some(Type::Function) && !cx.may_use(Capability::FunctionPointersINTEL) {
        let name = cx.name(operand.id);
        bail!(cx, TypeDeclaration, operand.place, "only an `OpFunction` may name the function type {name}");
    }
    Ok(())
}

fn is_runtime_array(cx: &Context<'_>, id: Id) -> bool {
    matches!(cx.types.shape(id), Some(Type::RuntimeArray { .. }))
}

fn is_block(cx: &Context<'_>, id: Id) -> bool {
    cx.decorations.has(id, Decoration::Block) || cx.decorations.has(id, Decoration::BufferBlock)
}

fn check_element(cx: &Context<'_>, array: Id, element: IdOperand) -> CheckResult {
    require_object_type(cx, element, "an element")?;
    let is_refused = cx.is_vulkan && is_runtime_array(cx, element.id);
    require!(cx, !is_refused, TypeDeclaration, element.place, "Vulkan has no arrays of runtime arrays");
    if cx.is_shader
        && cx.holds(element.id, Contents::BLOCK)
        && is_block(cx, element.id)
        && let Some(stride) = cx.sound_decoration(array, Decoration::ArrayStride)
    {
        return cx.fail(Check::ExplicitLayout, stride.place(), &|| {
            Message::new("an array of blocks has no stride, since each is a buffer of its own")
        });
    }
    Ok(())
}

fn check_length(cx: &Context<'_>, length: IdOperand) -> CheckResult {
    require_constant(cx, length)?;
    require_admitted(cx, length, Expected::INTEGER)?;
    let is_positive = cx.constant(length.id)? > 0;
    require!(cx, is_positive, TypeDeclaration, length.place, "an array has at least one element");
    Ok(())
}

fn check_struct(cx: &Context<'_>, declaration: Instruction<'_>, id: Id) -> CheckResult {
    let count = cx.module.part_count(id);
    let is_a_block = is_block(cx, id);
    for (position, member) in declaration.used_ids().enumerate() {
        require_object_type(cx, member, "a member")?;
        let place = member.place;
        let name = || cx.describe(member.id);
        if cx.holds(member.id, Contents::BUILT_IN) && cx.types.shape(member.id) == Some(Type::Struct) {
            bail!(cx, TypeDeclaration, place, "{} has built-ins, so it cannot be a member", name());
        }
        let is_nested = is_a_block && cx.holds(member.id, Contents::BLOCK);
        require!(cx, !is_nested, TypeDeclaration, place, "a block cannot hold the block in {}", name());
        if !cx.is_vulkan {
            continue;
        }
        let is_refused = cx.holds(member.id, Contents::IMAGE)
            && !cx.may_use(Capability::BindlessTextureNV)
            && !cx.may_use(Capability::DescriptorHeapEXT);
        if is_refused {
            bail!(cx, TypeDeclaration, place, "under Vulkan a struct cannot hold the opaque {}", name());
        }
        if is_runtime_array(cx, member.id) {
            if position + 1 != count {
                bail!(cx, TypeDeclaration, place, "only the last member may be a runtime array");
            }
            if cx.lacks(id, Decoration::Block) && cx.lacks(id, Decoration::BufferBlock) {
                return cx.fail(Check::Resource, declaration.result_place(), &|| {
                    let text = format!("{} ends in a runtime array, so it must be a block", cx.name(id));
                    cx.suggest_decoration(Message::new(text), id, Decoration::Block)
                });
            }
        }
    }
    check_all_or_no_built_ins(cx, declaration, id)
}

fn check_all_or_no_built_ins(cx: &Context<'_>, declaration: Instruction<'_>, id: Id) -> CheckResult {
    if !cx.holds(id, Contents::BUILT_IN) || cx.may_be_in_faulty_annotation(Decoration::BuiltIn) {
        return Ok(());
    }
    let members = cx.decorations.by_member(id);
    let is_built_in = collect_vec(
        members.iter().map(|member| member.iter().any(|applied| applied.kind == Decoration::BuiltIn)),
    );
    let other = declaration.used_ids().zip(&is_built_in).position(|(_, &is_built_in)| !is_built_in);
    let Some(position) = other.filter(|_| is_built_in.contains(&true)) else { return Ok(()) };
    let place = cx.module.type_part_operand(id, position).or_unknown()?.place;
    bail!(cx, TypeDeclaration, place, "member {position} is no built-in, but others of {} are", cx.name(id))
}

fn check_image(cx: &Context<'_>, declaration: Instruction<'_>, image: Image) -> CheckResult {
    let sampled_type = cx.module.type_part_operand(declaration.result().or_unknown()?, 0).or_unknown()?;
    require_type(cx, sampled_type)?;
    let (is_usable, wanted) = match cx.shape(sampled_type.id)? {
        Type::Scalar(Scalar::Int { width: 64, .. }) => {
            (cx.needs(Capability::Int64ImageEXT), "64-bit only with the capability `Int64ImageEXT`")
        }
        Type::Scalar(scalar) if scalar.width() == 32 => (true, ""),
        _ if cx.is_vulkan => (false, "a 32-bit integer or float under Vulkan"),
        shape => (
            matches!(shape, Type::Void | Type::Scalar(_)) && shape != Type::Scalar(Scalar::Bool),
            "a number or `void`",
        ),
    };
    require!(cx, is_usable, TypeDeclaration, sampled_type.place, "an image's sampled type is {wanted}");
    let limits = [("depth", 2), ("arrayed", 1), ("multisampled", 1), ("sampled", 2)];
    for (operand, (name, most)) in declaration.integers().zip(limits) {
        if operand.word() > most {
            bail!(cx, TypeDeclaration, operand.place, "an image's {name} operand is at most {most}");
        }
    }
    let sampled = declaration.integers().nth(3).or_unknown()?.place;
    let dim = declaration.enumerant_and_place::<Dim>().or_unknown()?.1;
    if image.sampled == 0 && cx.is_vulkan {
        bail!(cx, TypeDeclaration, sampled, "under Vulkan this is 1, for use with a sampler, or 2");
    }
    require!(cx, image.dim != Dim::Rect || !cx.is_vulkan, Environment, dim, "Vulkan has no `Rect` images");
    let has_floats = matches!(cx.shape(sampled_type.id)?, Type::Scalar(scalar) if scalar.is_float());
    let format = image.format;
    if cx.is_vulkan && format != ImageFormat::Unknown && format.name().ends_with('i') == has_floats {
        let found = cx.describe(sampled_type.id);
        bail!(cx, TypeDeclaration, sampled_type.place, "the format `{format}` does not hold {found}");
    }
    if image.dim == Dim::SubpassData {
        if image.sampled != Image::STORAGE {
            bail!(cx, TypeDeclaration, sampled, "this is 2 for `SubpassData`, which takes no sampler");
        }
        if image.format != ImageFormat::Unknown {
            bail!(cx, TypeDeclaration, dim, "`SubpassData` has the format `Unknown`");
        }
        if image.is_arrayed && cx.is_vulkan {
            bail!(cx, TypeDeclaration, dim, "`SubpassData` cannot be arrayed");
        }
    }
    let is_storage =
        image.sampled == Image::STORAGE && !matches!(image.dim, Dim::SubpassData | Dim::TileImageDataEXT);
    let needed = Capability::StorageImageMultisample;
    if is_storage && image.is_multisampled && !cx.needs(needed) {
        bail!(cx, TypeDeclaration, sampled, "a multisampled storage image needs the capability `{needed}`");
    }
    Ok(())
}

fn check_sampled_image(cx: &Context<'_>, operand: IdOperand) -> CheckResult {
    require_type(cx, operand)?;
    let name = || cx.describe(operand.id);
    let Type::Image(image) = cx.shape(operand.id)? else {
        bail!(cx, TypeDeclaration, operand.place, "expected an image type, found {}", name());
    };
    if image.sampled == Image::STORAGE {
        bail!(cx, TypeDeclaration, operand.place, "{} is declared for use without a sampler", name());
    }
    if image.dim == Dim::Buffer && cx.version >= Version::v1(6) && !cx.module.is_fragment() {
        bail!(cx, TypeDeclaration, operand.place, "from SPIR-V 1.6 on, a `Buffer` image takes no sampler");
    }
    Ok(())
}

pub(super) fn check_forward_pointer(cx: &Context<'_>, forward: Instruction<'_>) -> CheckResult {
    let pointer = forward.forward_pointer().or_unknown()?;
    let class = forward.storage_class_operand().or_unknown()?.place;
    if matches!(cx.types.meaning(pointer.id), Meaning::Unknown | Meaning::Type(None)) {
        return Err(Stop::Unknown);
    }
    let Some((declared_class, pointee)) = cx.types.pointer(pointer.id) else {
        bail!(cx, TypeDeclaration, pointer.place, "{} is no pointer type", cx.name(pointer.id));
    };
    let name = || cx.describe(pointer.id);
    if forward.storage_class().or_unknown()? != declared_class {
        bail!(cx, TypeDeclaration, class, "the pointer is declared as {}", name());
    }
    if cx.shape(pointee)? != Type::Struct {
        bail!(cx, TypeDeclaration, pointer.place, "a forward pointer points to a struct, unlike {}", name());
    }
    if cx.is_vulkan && declared_class != StorageClass::PhysicalStorageBuffer {
        bail!(cx, StorageClass, class, "under Vulkan a forward pointer is in `PhysicalStorageBuffer`");
    }
    Ok(())
}
