//! The operands of type declarations.

use super::operands::{require_admitted, require_constant, require_type};
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{IdOperand, Instruction};
use crate::target::Version;
use crate::typing::{Class, Expected, Meaning};

pub(super) fn check(cx: &Context<'_>, declaration: Instruction<'_>) -> Progress {
    let id = declaration.result()?;
    check_operands(cx, declaration, id);
    // A type with a wrong part is as doubtful as that part.
    if !cx.module.is_fragment()
        && declaration.used_ids().any(|it| cx.types.meaning(it.id) == Meaning::Unknown)
    {
        cx.types.forget(id);
    }
    Some(())
}

fn check_operands(cx: &Context<'_>, declaration: Instruction<'_>, id: Id) -> Progress {
    let first_part = cx.module.type_part_operand(id, 0);
    match cx.module.as_type(id)? {
        Type::Int { width, .. } => check_integer(cx, declaration, width),
        Type::Float { width } if declaration.float_encoding().is_none() => {
            let place = declaration.width()?.place;
            require!(
                cx,
                matches!(width, 16 | 32 | 64),
                TypeDeclaration,
                place,
                "a float has 16, 32 or 64 bits"
            );
            Some(())
        }
        Type::Vector { count, .. } => check_vector(cx, declaration, first_part?, count),
        Type::Matrix { count, .. } => {
            let column = first_part?;
            require_type(cx, column)?;
            let numbers = cx.types.get(column.id)?.numbers;
            let is_column =
                numbers.is_some_and(|it| it.class == Class::Float && it.count > 1 && it.columns == 0);
            require!(
                cx,
                is_column,
                TypeDeclaration,
                column.place,
                "a column is a vector of floats, not {}",
                cx.describe(column.id)
            );
            let place = declaration.integers().next()?.place;
            require!(cx, (2..=4).contains(&count), TypeDeclaration, place, "a matrix has 2, 3 or 4 columns");
            Some(())
        }
        Type::Array { .. } => {
            check_element(cx, id, first_part?)?;
            check_length(cx, cx.module.type_part_operand(id, 1)?)
        }
        Type::RuntimeArray { .. } => check_element(cx, id, first_part?),
        Type::Struct => check_struct(cx, declaration, id),
        Type::Pointer { pointee: Some(_), .. } => {
            let pointee = declaration.used_ids().next()?;
            require_type(cx, pointee)?;
            refuse_function_type(cx, pointee)
        }
        Type::Function => {
            declaration.used_ids().enumerate().try_for_each(|(position, part)| match position {
                0 => require_type(cx, part).and_then(|()| refuse_function_type(cx, part)),
                _ => require_object_type(cx, part, "a parameter"),
            })
        }
        _ if declaration.opcode() == op::TypeImage => check_image(cx, declaration, first_part?),
        _ if declaration.opcode() == op::TypeSampledImage => check_sampled_image(cx, first_part?),
        _ => Some(()),
    }
}

fn check_integer(cx: &Context<'_>, declaration: Instruction<'_>, width: u32) -> Progress {
    let (width_operand, signedness) = (declaration.width()?, declaration.integers().nth(1)?);
    let is_usual = matches!(width, 4 | 8 | 16 | 32 | 64) || cx.may_use("ArbitraryPrecisionIntegersINTEL");
    require!(cx, is_usual, TypeDeclaration, width_operand.place, "an integer has 8, 16, 32 or 64 bits");
    let check_signedness = || {
        let (value, place) = (signedness.word(), signedness.place);
        require!(cx, value <= 1, TypeDeclaration, place, "the signedness is 0 or 1");
        require!(
            cx,
            value == 0 || !cx.is_kernel,
            TypeDeclaration,
            place,
            "a kernel's integers have the signedness 0"
        );
        Some(())
    };
    cx.error_if(width == 32, &check_signedness)
}

fn check_vector(
    cx: &Context<'_>,
    declaration: Instruction<'_>,
    component: IdOperand,
    count: u32,
) -> Progress {
    require_type(cx, component)?;
    let is_scalar = match cx.types.shape(component.id)? {
        Type::Pointer { .. } => cx.may_use("MaskedGatherScatterINTEL"),
        shape => matches!(shape, Type::Bool | Type::Int { .. } | Type::Float { .. }),
    };
    require!(
        cx,
        is_scalar,
        TypeDeclaration,
        component.place,
        "a component is a scalar, not {}",
        cx.describe(component.id)
    );
    let place = declaration.integers().next()?.place;
    if !cx.may_use("LongVectorEXT") {
        require!(
            cx,
            matches!(count, 2..=4 | 8 | 16),
            TypeDeclaration,
            place,
            "a vector has 2, 3, 4, 8 or 16 components"
        );
        require!(
            cx,
            count <= 4 || cx.may_use("Vector16") || cx.is_kernel && cx.needs("Vector16"),
            TypeDeclaration,
            place,
            "a vector of {count} needs the capability `Vector16`"
        );
    }
    Some(())
}

/// `role` is what has the type, such as "a member".
fn require_object_type(cx: &Context<'_>, part: IdOperand, role: &str) -> Progress {
    require_type(cx, part)?;
    require!(
        cx,
        cx.types.shape(part.id) != Some(Type::Void),
        TypeDeclaration,
        part.place,
        "{role} cannot be `void`"
    );
    refuse_function_type(cx, part)
}

pub(super) fn refuse_function_type(cx: &Context<'_>, operand: IdOperand) -> Progress {
    let is_refused =
        cx.types.shape(operand.id) == Some(Type::Function) && !cx.may_use("FunctionPointersINTEL");
    require!(
        cx,
        !is_refused,
        TypeDeclaration,
        operand.place,
        "only an `OpFunction` may name the function type {}",
        cx.name(operand.id)
    );
    Some(())
}

fn is_runtime_array(cx: &Context<'_>, id: Id) -> bool {
    matches!(cx.types.shape(id), Some(Type::RuntimeArray { .. }))
}

fn is_block(cx: &Context<'_>, id: Id) -> bool {
    cx.decorations.has(id, "Block") || cx.decorations.has(id, "BufferBlock")
}

fn check_element(cx: &Context<'_>, array: Id, element: IdOperand) -> Progress {
    require_object_type(cx, element, "an element")?;
    let is_refused = cx.is_vulkan && is_runtime_array(cx, element.id);
    require!(cx, !is_refused, TypeDeclaration, element.place, "Vulkan has no arrays of runtime arrays");
    if cx.is_shader && cx.holds(element.id, Contents::BLOCK) && is_block(cx, element.id) {
        let stride = cx.decorations.find(array, "ArrayStride").filter(|it| cx.is_sound(it.annotation));
        require!(
            cx,
            stride.is_none(),
            ExplicitLayout,
            stride?.place(),
            "an array of blocks has no stride, since each is a buffer of its own"
        );
    }
    Some(())
}

fn check_length(cx: &Context<'_>, length: IdOperand) -> Progress {
    require_constant(cx, length)?;
    require_admitted(cx, length, Expected::INTEGER)?;
    require!(
        cx,
        cx.types.constant(length.id)? > 0,
        TypeDeclaration,
        length.place,
        "an array has at least one element"
    );
    Some(())
}

fn check_struct(cx: &Context<'_>, declaration: Instruction<'_>, id: Id) -> Progress {
    let (count, is_a_block) = (cx.module.part_count(id), is_block(cx, id));
    for (position, member) in declaration.used_ids().enumerate() {
        require_object_type(cx, member, "a member")?;
        let (place, name) = (member.place, || cx.describe(member.id));
        let has_built_ins =
            cx.holds(member.id, Contents::BUILT_IN) && cx.types.shape(member.id) == Some(Type::Struct);
        require!(
            cx,
            !has_built_ins,
            TypeDeclaration,
            place,
            "{} has built-ins, so it cannot be a member",
            name()
        );
        let is_nested = is_a_block && cx.holds(member.id, Contents::BLOCK);
        require!(cx, !is_nested, TypeDeclaration, place, "a block cannot hold the block in {}", name());
        if !cx.is_vulkan {
            continue;
        }
        let is_refused = cx.holds(member.id, Contents::IMAGE)
            && !cx.may_use("BindlessTextureNV")
            && !cx.may_use("DescriptorHeapEXT");
        require!(
            cx,
            !is_refused,
            TypeDeclaration,
            place,
            "under Vulkan a struct cannot hold the opaque {}",
            name()
        );
        if is_runtime_array(cx, member.id) {
            require!(
                cx,
                position + 1 == count,
                TypeDeclaration,
                place,
                "only the last member may be a runtime array"
            );
            if cx.lacks(id, "Block") && cx.lacks(id, "BufferBlock") {
                return cx.fail(Check::Resource, declaration.result_place(), &|| {
                    let message = Message::new(format!(
                        "{} ends in a runtime array, so it must be a block",
                        cx.name(id)
                    ));
                    cx.suggest_decoration(message, id, "Block")
                });
            }
        }
    }
    check_all_or_no_built_ins(cx, declaration, id)
}

fn check_all_or_no_built_ins(cx: &Context<'_>, declaration: Instruction<'_>, id: Id) -> Progress {
    if !cx.holds(id, Contents::BUILT_IN) || cx.may_be_in_faulty_annotation("BuiltIn") {
        return Some(());
    }
    let members = cx.decorations.by_member(id);
    let is_built_in =
        Vec::from_iter(members.iter().map(|member| member.iter().any(|it| it.name == "BuiltIn")));
    let other = declaration.used_ids().zip(&is_built_in).position(|(_, &is_built_in)| !is_built_in);
    let Some(position) = other.filter(|_| is_built_in.contains(&true)) else { return Some(()) };
    let place = cx.module.type_part_operand(id, position)?.place;
    cx.refuse(
        Check::TypeDeclaration,
        place,
        format_args!("member {position} is no built-in, but others of {} are", cx.name(id)),
    )
}

fn check_image(cx: &Context<'_>, declaration: Instruction<'_>, sampled_type: IdOperand) -> Progress {
    require_type(cx, sampled_type)?;
    let image = cx.module.image_type(declaration.result()?)?;
    let (is_usable, wanted) = match cx.types.shape(sampled_type.id)? {
        Type::Int { width: 64, .. } => {
            (cx.needs("Int64ImageEXT"), "64-bit only with the capability `Int64ImageEXT`")
        }
        Type::Int { width: 32, .. } | Type::Float { width: 32 } => (true, ""),
        _ if cx.is_vulkan => (false, "a 32-bit integer or float under Vulkan"),
        shape => (matches!(shape, Type::Void | Type::Int { .. } | Type::Float { .. }), "a number or `void`"),
    };
    require!(cx, is_usable, TypeDeclaration, sampled_type.place, "an image's sampled type is {wanted}");
    let limits = [("depth", 2), ("arrayed", 1), ("multisampled", 1), ("sampled", 2)];
    for (operand, (name, most)) in declaration.integers().zip(limits) {
        require!(
            cx,
            operand.word() <= most,
            TypeDeclaration,
            operand.place,
            "an image's {name} operand is at most {most}"
        );
    }
    let (sampled, dim) = (declaration.integers().nth(3)?.place, declaration.enumerant(&kind::Dim)?.1);
    require!(
        cx,
        image.sampled != 0 || !cx.is_vulkan,
        TypeDeclaration,
        sampled,
        "under Vulkan this is 1, for use with a sampler, or 2"
    );
    require!(cx, image.dim != "Rect" || !cx.is_vulkan, Environment, dim, "Vulkan has no `Rect` images");
    let has_floats = matches!(cx.types.shape(sampled_type.id)?, Type::Float { .. });
    let is_refused = cx.is_vulkan && image.format != "Unknown" && image.format.ends_with('i') == has_floats;
    require!(
        cx,
        !is_refused,
        TypeDeclaration,
        sampled_type.place,
        "the format `{}` does not hold {}",
        image.format,
        cx.describe(sampled_type.id)
    );
    if image.dim == "SubpassData" {
        require!(
            cx,
            image.sampled == 2,
            TypeDeclaration,
            sampled,
            "this is 2 for `SubpassData`, which takes no sampler"
        );
        require!(
            cx,
            image.format == "Unknown",
            TypeDeclaration,
            dim,
            "`SubpassData` has the format `Unknown`"
        );
        require!(
            cx,
            !image.is_arrayed || !cx.is_vulkan,
            TypeDeclaration,
            dim,
            "`SubpassData` cannot be arrayed"
        );
    } else if image.is_multisampled && image.sampled == 2 && image.dim != "TileImageDataEXT" {
        let is_enabled = cx.needs("StorageImageMultisample");
        require!(
            cx,
            is_enabled,
            TypeDeclaration,
            sampled,
            "a multisampled storage image needs the capability `StorageImageMultisample`"
        );
    }
    Some(())
}

fn check_sampled_image(cx: &Context<'_>, operand: IdOperand) -> Progress {
    require_type(cx, operand)?;
    let (is_image, name) = (cx.types.get(operand.id)?.opcode == op::TypeImage, || cx.describe(operand.id));
    require!(cx, is_image, TypeDeclaration, operand.place, "expected an image type, found {}", name());
    let image = cx.types.image(operand.id)?;
    require!(
        cx,
        image.sampled != 2,
        TypeDeclaration,
        operand.place,
        "{} is declared for use without a sampler",
        name()
    );
    let is_refused = image.dim == "Buffer" && cx.version >= Version::v1(6) && !cx.module.is_fragment();
    require!(
        cx,
        !is_refused,
        TypeDeclaration,
        operand.place,
        "from SPIR-V 1.6 on, a `Buffer` image takes no sampler"
    );
    Some(())
}

pub(super) fn check_forward_pointer(cx: &Context<'_>, forward: Instruction<'_>) -> Progress {
    let (pointer, class) = (forward.forward_pointer()?, forward.storage_class_operand()?.place);
    let is_pointer = match cx.types.meaning(pointer.id) {
        Meaning::Unknown | Meaning::Type(None) => return None,
        _ => cx.types.pointer(pointer.id),
    };
    let Some((declared_class, pointee)) = is_pointer else {
        return cx.refuse(
            Check::TypeDeclaration,
            pointer.place,
            format_args!("{} is no pointer type", cx.name(pointer.id)),
        );
    };
    let name = || cx.describe(pointer.id);
    require!(
        cx,
        forward.storage_class()? == declared_class,
        TypeDeclaration,
        class,
        "the pointer is declared as {}",
        name()
    );
    require!(
        cx,
        cx.types.shape(pointee)? == Type::Struct,
        TypeDeclaration,
        pointer.place,
        "a forward pointer points to a struct, unlike {}",
        name()
    );
    let is_refused = cx.is_vulkan && declared_class != "PhysicalStorageBuffer";
    require!(
        cx,
        !is_refused,
        StorageClass,
        class,
        "under Vulkan a forward pointer is in `PhysicalStorageBuffer`"
    );
    Some(())
}
