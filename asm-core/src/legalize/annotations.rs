//! Names and decorations follow a value to its new ids, and go with the ids that are dropped.

use foldhash::{HashMap, HashSet};

use super::editor::Refusal;
use crate::diagnostic::{Code, Message};
use crate::grammar::{WordKind, op};
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::analysis::{Decoration, Decorations};
use crate::module::{Handle, Instruction, Module, Origin, Section};
use crate::place::LONGEST_COPIED;

/// The decorations that are about a value, and not about the instruction that computes it or the memory that holds it.
pub(super) const OF_THE_VALUE: [&str; 2] = ["RelaxedPrecision", "NonUniform"];

/// What an id takes over, unless it has such a thing already. The name follows unless it is very long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Inheritance {
    /// Every decoration.
    Whole,
    /// [`OF_THE_VALUE`].
    OfTheValue,
    OnlyName,
}

pub(super) struct Heir {
    pub from: Id,
    pub to: Id,
    pub inheritance: Inheritance,
}

/// Returns the new instructions, each with its section.
pub(super) fn pass_on(
    module: &mut Module,
    heirs: &[Heir],
    is_dropped: &DenseMap<Id, bool>,
) -> Result<Vec<(Section, Handle)>, Refusal> {
    let names = module.outline().section(module, Section::Names).filter(|it| it.opcode() == op::Name);
    let with_handle = |name: Instruction<'_>| {
        let is_short = name.string().is_none_or(|it| it.len() <= LONGEST_COPIED);
        Some((name.target()?.id, is_short.then_some(name.handle)))
    };
    let mut names: HashMap<_, _> = names.filter_map(with_handle).collect();
    let (decorations, mut given, mut copies) = (Decorations::of(module), HashSet::default(), Vec::new());
    for &Heir { from, to, inheritance } in heirs.iter().filter(|heir| !is_dropped[heir.to]) {
        if let Some(&Some(name)) = names.get(&from).filter(|_| !names.contains_key(&to)) {
            names.insert(to, Some(name));
            copies.push((Section::Names, name, to));
        }
        for decoration in decorations.own(from) {
            let follows = match inheritance {
                Inheritance::Whole => true,
                Inheritance::OfTheValue => OF_THE_VALUE.contains(&decoration.name),
                Inheritance::OnlyName => false,
            };
            if follows && !decorations.has(to, decoration.name) && given.insert((to, decoration.name)) {
                if size_of_val(decoration.parameters) > LONGEST_COPIED {
                    return Err(too_long(decoration));
                }
                copies.push((Section::Annotations, decoration.annotation.handle, to));
            }
        }
    }
    let copy = |(section, handle, to)| {
        let copy = module.duplicate(handle);
        module.set_id(module.get(copy).target()?.place, to);
        Some((section, copy))
    };
    Ok(copies.into_iter().filter_map(copy).collect())
}

fn too_long(decoration: Decoration<'_>) -> Refusal {
    let message = Message::new(format!("this `{}` has more than {LONGEST_COPIED} bytes", decoration.name))
        .note("its target becomes several values, and each would need a copy of it");
    Refusal { code: Code::LIMIT, span: decoration.annotation.span(), message }
}

/// Takes the dropped ids out of a name or an annotation. Returns whether anything is left of it.
pub(super) fn forget(module: &mut Module, handle: &mut Handle, is_dropped: &DenseMap<Id, bool>) -> bool {
    let annotation = module.get(*handle);
    if annotation.ids().all(|it| !is_dropped[it.id]) {
        return true;
    }
    let kept = Vec::from_iter(annotation.ids().map(|it| it.id).filter(|&id| !is_dropped[id]));
    let applies_group_to_others = annotation.opcode() == op::GroupDecorate && kept.len() > 1;
    if applies_group_to_others {
        let origin = Origin::ImpliedBy(annotation.span());
        let mut draft = module.draft(op::GroupDecorate);
        kept.into_iter().for_each(|id| draft.push_id(WordKind::Id, id));
        *handle = draft.add(origin);
    }
    applies_group_to_others
}
