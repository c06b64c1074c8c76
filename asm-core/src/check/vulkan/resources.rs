//! Buffers, images and push constants have the types and the decorations by which Vulkan finds them.

use super::SoundVariable;
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::id::Id;
use crate::module::analysis::Type;

pub(super) fn check(cx: &Context<'_>, variable: SoundVariable<'_>) -> Progress {
    let SoundVariable { instruction, id, class, pointee } = variable;
    let (place, name) = (instruction.result_type()?.place, || cx.describe(pointee));
    let is_descriptor = matches!(class, "Uniform" | "StorageBuffer" | "UniformConstant");
    let one = if is_descriptor { cx.types.without_array(pointee) } else { pointee };
    let shape = cx.types.shape(one)?;
    match class {
        "UniformConstant" => {
            require!(
                cx,
                shape == Type::Other,
                Resource,
                place,
                "`UniformConstant` holds images, samplers or one array of them, not {}",
                name()
            );
        }
        "Uniform" | "StorageBuffer" | "PushConstant" => {
            let or_array = if is_descriptor { " or one array of structs" } else { "" };
            require!(
                cx,
                shape == Type::Struct,
                Resource,
                place,
                "`{class}` holds a struct{or_array}, not {}",
                name()
            );
            check_block(cx, variable, one)?;
        }
        _ => {
            let is_refused = matches!(class, "Input" | "Output" | "Private" | "Workgroup")
                && cx.holds(pointee, Contents::RUNTIME_ARRAY);
            require!(
                cx,
                !is_refused,
                Resource,
                place,
                "memory in `{class}` cannot hold the runtime array in {}",
                name()
            );
        }
    }
    let is_unsized = is_descriptor && matches!(cx.types.shape(pointee)?, Type::RuntimeArray { .. });
    require!(
        cx,
        !is_unsized || cx.needs("RuntimeDescriptorArray"),
        Resource,
        place,
        "a runtime array of resources needs the capability `RuntimeDescriptorArray`"
    );
    (is_descriptor && !cx.may_use("DescriptorHeapEXT")).then_some(())?;
    let missing = Vec::from_iter(["DescriptorSet", "Binding"].into_iter().filter(|it| cx.lacks(id, it)));
    let first = missing.first()?;
    cx.fail(Check::Resource, instruction.result_place(), &|| {
        let message = Message::new(format!("{} has no `{}`", cx.name(id), missing.join("` and no `")));
        cx.suggest_decoration(message, id, &format!("{first} <number>"))
    })
}

fn check_block(cx: &Context<'_>, variable: SoundVariable<'_>, structure: Id) -> Progress {
    let (class, declaration) = (variable.class, cx.sound_definition(structure)?);
    if let Some(old) = cx.decorations.find(structure, "BufferBlock").filter(|it| cx.is_sound(it.annotation)) {
        return match class {
            "Uniform" => Some(()),
            _ => cx.fail(Check::Resource, old.place(), &|| {
                let message = Message::new(format!(
                    "`BufferBlock` is for `Uniform`, and {} is in `{class}`",
                    cx.name(variable.id)
                ));
                cx.show_definition(message, variable.id).suggest("Block")
            }),
        };
    }
    if cx.lacks(structure, "Block") && !cx.may_be_in_faulty_annotation("BufferBlock") {
        let message = || {
            let message =
                Message::new(format!("{} is held in `{class}`, so it must be a block", cx.name(structure)));
            cx.suggest_decoration(cx.show_definition(message, variable.id), structure, "Block")
        };
        // `spirv-val` is content with a block among the members.
        let is_enforced = !cx.holds(structure, Contents::BLOCK);
        return cx.error_if(is_enforced, &|| cx.fail(Check::Resource, declaration.result_place(), &message));
    }
    let is_refused = class == "PushConstant" && cx.holds(structure, Contents::RUNTIME_ARRAY);
    let place = variable.instruction.storage_class_operand()?.place;
    require!(
        cx,
        !is_refused,
        Resource,
        place,
        "{} has a runtime array, which a block in `{class}` cannot",
        cx.name(structure)
    );
    Some(())
}
