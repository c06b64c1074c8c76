//! Buffers, images and push constants have the types and the decorations by which Vulkan finds them.

use super::SoundVariable;
use crate::{CheckResult, Contents, Context, OrUnknown, bail};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::StorageClass::*;
use spirv_asm_core::grammar::{Capability, Decoration};
use spirv_asm_core::id::Id;
use spirv_asm_ir::Type;

pub(super) fn check(cx: &Context<'_>, variable: SoundVariable<'_>) -> CheckResult {
    let SoundVariable { instruction, id, class, pointee } = variable;
    let place = instruction.result_type().or_unknown()?.place;
    let name = || cx.describe(pointee);
    let is_descriptor = matches!(class, Uniform | StorageBuffer | UniformConstant);
    let element = if is_descriptor { cx.types.without_array(pointee) } else { pointee };
    let shape = cx.shape(element)?;
    let expected = match class {
        UniformConstant if !shape.is_image_or_sampler() && shape != Type::Other => {
            Some("images, samplers or one array of them")
        }
        Uniform | StorageBuffer => (shape != Type::Struct).then_some("a struct or one array of structs"),
        PushConstant => (shape != Type::Struct).then_some("a struct"),
        _ => None,
    };
    if let Some(expected) = expected {
        bail!(cx, Resource, place, "`{class}` holds {expected}, not {}", name());
    }
    if matches!(class, Uniform | StorageBuffer | PushConstant) {
        check_block(cx, variable, element)?;
    }
    if matches!(class, Input | Output | Private | Workgroup) && cx.holds(pointee, Contents::RUNTIME_ARRAY) {
        bail!(cx, Resource, place, "memory in `{class}` cannot hold the runtime array in {}", name());
    }
    let is_unsized = is_descriptor && matches!(cx.shape(pointee)?, Type::RuntimeArray { .. });
    let capability = Capability::RuntimeDescriptorArray;
    if is_unsized && !cx.needs(capability) {
        bail!(cx, Resource, place, "a runtime array of resources needs the capability `{capability}`");
    }
    if !is_descriptor || cx.may_use(Capability::DescriptorHeapEXT) {
        return Ok(());
    }
    let mut missing =
        [Decoration::DescriptorSet, Decoration::Binding].into_iter().filter(|&kind| cx.lacks(id, kind));
    let Some(first) = missing.next() else { return Ok(()) };
    let second = missing.next().map(|kind| format!(" and no `{kind}`")).unwrap_or_default();
    cx.fail(Check::Resource, instruction.result_place(), &|| {
        let message = Message::new(format!("{} has no `{first}`{second}", cx.name(id)));
        cx.suggest_decoration(message, id, format!("{first} <number>"))
    })
}

fn check_block(cx: &Context<'_>, variable: SoundVariable<'_>, structure: Id) -> CheckResult {
    let SoundVariable { instruction, id, class, .. } = variable;
    let name = || cx.name(structure);
    let declaration = cx.sound_definition(structure).or_unknown()?;
    if let Some(buffer_block) = cx.sound_decoration(structure, Decoration::BufferBlock) {
        if class == Uniform {
            return Ok(());
        }
        return cx.fail(Check::Resource, buffer_block.place(), &|| {
            let text = format!("`BufferBlock` is for `Uniform`, and {} is in `{class}`", cx.name(id));
            cx.show_definition(Message::new(text), id).suggest("Block")
        });
    }
    if cx.lacks(structure, Decoration::Block) && !cx.may_be_in_faulty_annotation(Decoration::BufferBlock) {
        let message = || {
            let message = Message::new(format!("{} is held in `{class}`, so it must be a block", name()));
            cx.suggest_decoration(cx.show_definition(message, id), structure, Decoration::Block)
        };
        // `spirv-val` is content with a block among the members.
        let is_enforced = !cx.holds(structure, Contents::BLOCK);
        return cx.error_if(is_enforced, &|| cx.fail(Check::Resource, declaration.result_place(), &message));
    }
    if class == PushConstant && cx.holds(structure, Contents::RUNTIME_ARRAY) {
        let place = instruction.storage_class_operand().or_unknown()?.place;
        bail!(cx, Resource, place, "{} has a runtime array, which a block in `{class}` cannot", name());
    }
    Ok(())
}
