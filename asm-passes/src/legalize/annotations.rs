//! Copies names and decorations to the new ids of a value, and removes those of the ids that are dropped.

use foldhash::HashSet;

use super::editor::Refusal;
use crate::place::LONGEST_COPIED;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Message};
use spirv_asm_core::grammar::{Decoration, Enumerant, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Anchor, AppliedDecoration, Builder, Decorations, Handle, Section, Term};

/// The decorations that are about a value, and not about the instruction that computes it or the memory that holds it.
pub(super) const VALUE_DECORATIONS: [Decoration; 2] = [Decoration::RelaxedPrecision, Decoration::NonUniform];

/// What a derived id copies from its original, unless it has the same already. A very long name is not copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Inheritance {
    /// The name and every decoration.
    All,
    /// The name and the [`VALUE_DECORATIONS`].
    Value,
    Name,
}

pub(super) struct DerivedId {
    pub from: Id,
    pub to: Id,
    pub inheritance: Inheritance,
}

pub(super) fn copy_to_derived_ids(
    builder: &mut Builder<'_>,
    derived_ids: &[DerivedId],
    is_dropped: &DenseMap<Id, bool>,
) -> Result<(), Refusal> {
    let module = &*builder.module;
    // A name that is too long to copy is `Some(None)`.
    let mut names = DenseMap::filled(module.id_count(), None);
    for name in module.section(Section::Names) {
        let Some(target) = name.target().filter(|_| name.opcode() == op::Name) else { continue };
        let is_short = name.string().is_none_or(|bytes| bytes.len() <= LONGEST_COPIED);
        names[target.id] = Some(is_short.then_some(name.handle));
    }
    let decorations = Decorations::of(module);
    let mut given = HashSet::default();
    let mut copies = Vec::new();
    for &DerivedId { from, to, inheritance } in derived_ids.iter().filter(|derived| !is_dropped[derived.to]) {
        if let (Some(Some(name)), None) = (names[from], names[to]) {
            names[to] = names[from];
            copies.push((Section::Names, name, to));
        }
        for decoration in decorations.own(from) {
            let kind = decoration.kind;
            let follows = inheritance == Inheritance::All
                || inheritance == Inheritance::Value && VALUE_DECORATIONS.contains(&kind);
            if follows && !decorations.has(to, kind) && given.insert((to, kind.word())) {
                if size_of_val(decoration.parameters) > LONGEST_COPIED {
                    return Err(too_long(decoration));
                }
                copies.push((Section::Annotations, decoration.annotation.handle, to));
            }
        }
    }
    for (section, original, to) in copies {
        let copy = builder.module.duplicate(original);
        if let Some(target) = builder.module.get(copy).target() {
            builder.module.set_id(target.place, to);
            builder.place(Anchor::Section(section), copy);
        }
    }
    Ok(())
}

fn too_long(decoration: AppliedDecoration<'_>) -> Refusal {
    let message = Message::new(format!("this `{}` has more than {LONGEST_COPIED} bytes", decoration.kind))
        .note("its target becomes several values, and each would need a copy of it");
    Refusal { code: Code::LIMIT, span: decoration.annotation.span(), message }
}

/// Takes the dropped ids out of a name or an annotation. Returns whether anything is left of it.
pub(super) fn remove_dropped_ids(
    builder: &mut Builder<'_>,
    handle: &mut Handle,
    is_dropped: &DenseMap<Id, bool>,
) -> bool {
    let annotation = builder.module.get(*handle);
    if annotation.ids().all(|operand| !is_dropped[operand.id]) {
        return true;
    }
    let kept = annotation.ids().filter(|operand| !is_dropped[operand.id]);
    let kept = collect_vec(kept.map(|operand| Term::Id(operand.id)));
    let applies_group_to_others = annotation.opcode() == op::GroupDecorate && kept.len() > 1;
    if applies_group_to_others {
        *handle = builder.create(op::GroupDecorate, annotation.span(), &kept);
    }
    applies_group_to_others
}
