//! Where new instructions go, and the order that results.

use crate::module::{Handle, Instruction, Module, Placement, Section};
use spirv_asm_core::compiled_once::sort_by_key;

/// Where an instruction goes. A handle must be that of an instruction which the module had when the builder started.
///
/// Instructions with one anchor keep the order in which they were added. Where several anchors mean the same gap
/// between two instructions, they come in the order of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Anchor {
    After(Handle),
    /// Before the first instruction that belongs in a later section.
    Section(Section),
    /// The end of the module.
    End,
    Before(Handle),
    /// The old instruction is removed.
    InPlaceOf(Handle),
}

pub(super) struct Edit {
    pub anchor: Anchor,
    /// `None` if the edit only removes.
    pub added: Option<Handle>,
}

/// The order that `edits` make of `old`.
pub(super) fn edited(module: &Module, old: &[Handle], edits: &[Edit]) -> Vec<Handle> {
    let mut section_ends = [None; Section::COUNT];
    let mut by_position = Vec::with_capacity(edits.len());
    for edit in edits {
        let position = match edit.anchor {
            Anchor::After(handle) => module.get(handle).position() + 1,
            Anchor::Section(section) => *section_ends[section as usize].get_or_insert_with(|| {
                module.each(old).position(|instruction| follows(instruction, section)).unwrap_or(old.len())
            }),
            Anchor::End => old.len(),
            Anchor::Before(handle) | Anchor::InPlaceOf(handle) => module.get(handle).position(),
        };
        by_position.push((position, edit));
    }
    sort_by_key(&mut by_position, |&(position, edit)| (position, edit.anchor));

    let mut order = Vec::with_capacity(old.len() + edits.len());
    // The instructions of `old` before this position have been copied or removed.
    let mut next = 0;
    for &(position, edit) in &by_position {
        order.extend_from_slice(&old[next.min(position)..position]);
        order.extend_from_slice(edit.added.as_slice());
        next = position + usize::from(matches!(edit.anchor, Anchor::InPlaceOf(_)));
    }
    order.extend_from_slice(&old[next..]);
    order
}

/// Whether an instruction belongs after all of `section`. An unknown opcode may belong anywhere.
fn follows(instruction: Instruction<'_>, section: Section) -> bool {
    match instruction.home() {
        Some(Placement::Global(home)) => home > section,
        Some(Placement::Either) => Section::Declarations > section,
        Some(Placement::Function) => Section::Functions > section,
        None => false,
    }
}
