//! Makes one variable of those in several inputs that stand for one thing outside the module.
//!
//! An entry point may have each built-in only once, and only one block of push constants.

use foldhash::{HashMap, HashSet};

use super::decorations::{Care, compared};
use super::fates::Fates;
use super::matching::Matcher;
use super::symbols::LINKAGE;
use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{Instruction, Section, Source};

/// A variable is compared with at most this many earlier ones that have its decorations but differ in type.
const TRIED: usize = 8;

/// An entry point has at most one variable in each of these storage classes.
const ONE_EACH: &[&str] = &[
    "PushConstant",
    "ShaderRecordBufferKHR",
    "HitAttributeKHR",
    "IncomingRayPayloadKHR",
    "IncomingCallableDataKHR",
    "TaskPayloadWorkgroupEXT",
];

pub(super) fn merge(source: Source<'_>, matcher: &mut Matcher<'_>, fates: &mut Fates) {
    let (module, decorations) = (source.module, matcher.decorations);
    let entry_points = module.outline().section(module, Section::EntryPoints);
    let has_entry_point = HashSet::from_iter(entry_points.map(|it| source.file_of(it)));
    let variables = module.outline().section(module, Section::Declarations);
    let variables = variables.filter(|it| it.opcode() == op::Variable && it.initializer().is_none());
    let mut earlier = HashMap::<_, Vec<Instruction<'_>>>::default();
    for variable in variables {
        let Some((id, class)) = variable.result().filter(|&id| fates.keeps(id)).zip(variable.storage_class())
        else {
            continue;
        };
        let is_built_in = decorations.has(id, "BuiltIn");
        let is_shared = is_built_in
            || decorations.has(id, "Binding")
            || ONE_EACH.contains(&class)
            || is_block_of_built_ins(matcher, id);
        let own = compared(decorations, id, if is_built_in { Care::BuiltIn } else { Care::All });
        let names_other_ids = own.iter().any(|(_, it)| it.annotation.used_ids().nth(1).is_some());
        let linkage =
            decorations.find(id, LINKAGE).filter(|_| !fates.lost_decorations.contains(&(id, LINKAGE)));
        if !is_shared && !decorations.has(id, "Location")
            || names_other_ids
            || linkage.is_some_and(|it| it.is_import())
        {
            continue;
        }
        let same_place = earlier.entry((class, Vec::from_iter(own.into_iter().map(|it| it.0)))).or_default();
        let survivor = same_place.iter().rev().take(TRIED).filter(|_| linkage.is_none()).find(|&&other| {
            let files = [variable, other].map(|it| source.file_of(it));
            let types = variable.result_type().zip(other.result_type());
            // One location of two stages is two things.
            files[0] != files[1]
                && (is_shared || !files.iter().all(|file| has_entry_point.contains(file)))
                && types.is_some_and(|(ours, theirs)| matcher.unify([ours.id, theirs.id], Care::All))
        });
        match survivor.and_then(|it| it.result()) {
            Some(survivor) => fates.survivors[id] = survivor,
            None => same_place.push(variable),
        }
    }
    // An import follows its export.
    for &import in &fates.replaced_symbols {
        fates.survivors[import] = fates.survivors[fates.survivors[import]];
    }
}

/// Whether a variable holds a block such as `gl_PerVertex`, or an array of them.
fn is_block_of_built_ins(matcher: &Matcher<'_>, variable: Id) -> bool {
    let module = matcher.module;
    let Some(Type::Pointer { storage_class: "Input" | "Output", pointee: Some(held) }) =
        module.type_of(variable).and_then(|it| module.as_type(it))
    else {
        return false;
    };
    let block = if let Some(Type::Array { element, .. }) = module.as_type(held) { element } else { held };
    matcher.decorations.on(block).any(|it| it.name == "BuiltIn")
}
