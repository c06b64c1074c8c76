//! The rules of Vulkan's chapters on SPIR-V and on shader interfaces.

mod built_ins;
mod environment;
mod extents;
mod interface;
mod layout;
mod locations;
mod offsets;
mod resources;
mod taken_locations;

use super::context::Context;
use super::stages::EntryPoints;
use crate::compiled_once::opaque;
use crate::grammar::op;
use crate::id::Id;
use crate::module::{Instruction, Section};

/// The types of global variables, on which code depends.
pub(super) fn check_variables(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    if cx.is_vulkan {
        global_variables(cx).for_each(|variable| _ = resources::check(cx, variable));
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
    class: &'static str,
    /// The type that it holds.
    pointee: Id,
}

impl<'a> SoundVariable<'a> {
    fn of(cx: &Context<'_>, instruction: Instruction<'a>) -> Option<Self> {
        (instruction.opcode() == op::Variable && cx.is_sound(instruction)).then_some(())?;
        let (class, pointee) = cx.types.pointer(instruction.result_type()?.id)?;
        Some(Self { instruction, id: instruction.result()?, class, pointee })
    }
}

fn global_variables<'a>(cx: &'a Context<'_>) -> impl Iterator<Item = SoundVariable<'a>> {
    opaque!(
        cx.sound_section(Section::Declarations).filter_map(|instruction| SoundVariable::of(cx, instruction))
    )
}
