//! The rules of Vulkan's chapters on SPIR-V and on shader interfaces: resources, built-ins, locations and
//! explicit layout.

mod built_ins;
mod environment;
mod extents;
mod interface;
mod layout;
mod locations;
mod offsets;
mod resources;
mod taken_locations;

use crate::{Context, EntryPoint, EntryPoints, OrContinue};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Instruction, Place, Section};

/// Checks the types of global variables. This precedes the checks of code, which depends on them.
pub(super) fn check_variables(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    if cx.is_vulkan {
        for variable in global_variables(cx) {
            resources::check(cx, variable).or_continue();
        }
        built_ins::check(cx, entry_points);
    }
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    if cx.is_vulkan {
        environment::check(cx);
        locations::check(cx, entry_points);
        interface::check(cx, entry_points);
    }
    // A block needs its offsets and strides in every environment.
    layout::check(cx);
}

/// A sound `OpVariable`.
#[derive(Clone, Copy)]
struct SoundVariable<'a> {
    instruction: Instruction<'a>,
    id: Id,
    class: StorageClass,
    /// The type that it holds.
    pointee: Id,
}

impl<'a> SoundVariable<'a> {
    fn of(cx: &Context<'_>, instruction: Instruction<'a>) -> Option<Self> {
        if instruction.opcode() != op::Variable || !cx.is_sound(instruction) {
            return None;
        }
        let (class, pointee) = cx.types.pointer(instruction.result_type()?.id)?;
        Some(Self { instruction, id: instruction.result()?, class, pointee })
    }

    /// The variables in an entry point's interface, each with its place in that list.
    fn listed_by(cx: &'a Context<'_>, entry_point: EntryPoint<'a>) -> impl Iterator<Item = (Self, Place)> {
        let listed = entry_point.instruction.interface();
        listed.filter_map(|operand| Some((Self::of(cx, cx.module.definition(operand.id)?)?, operand.place)))
    }
}

fn global_variables<'a>(cx: &'a Context<'_>) -> impl Iterator<Item = SoundVariable<'a>> {
    opaque!(
        cx.sound_section(Section::Declarations).filter_map(|instruction| SoundVariable::of(cx, instruction))
    )
}
