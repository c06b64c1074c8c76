//! Pruning: finds what the entry points and the kept exports reach.

use super::fates::Fates;
use super::workgroup_size::entry_points_with_workgroups;
use crate::grammar::op;
use crate::id::{Id, IdNumber};
use crate::lookup::{DenseLists, DenseMap};
use crate::module::analysis::Decorations;
use crate::module::{Instruction, Item, Module, Section, Term};

/// Debug information about the whole module, which no code names.
const ABOUT_THE_MODULE: &[&str] = &["DebugEntryPoint", "DebugBuildIdentifier", "DebugStoragePath"];

pub(super) fn drop_unreached(
    module: &Module,
    decorations: &Decorations<'_>,
    exports: &[Id],
    fates: &mut Fates,
) {
    let mut search = ReachSearch::new(module, fates);
    search.reach(exports.iter().copied());
    // These are the graphs, the entry points with their modes, and the sources.
    for item in &module.outline().items {
        let Item::Global(handle, section) = *item else { continue };
        let instruction = module.get(handle);
        let is_root = match section {
            Section::Trailer => !instruction.is_remark(),
            _ => section < Section::Names && instruction.result().is_none(),
        };
        if is_root {
            search.reach(instruction.ids().map(|it| it.id));
        }
    }
    if entry_points_with_workgroups(module).next().is_some() {
        let sizes = decorations.workgroup_sizes().map(|(id, _)| id);
        search.reach(sizes.filter(|&id| !fates.lost_decorations.contains(&(id, "BuiltIn"))));
    }
    search.reach_remarks();
    search.reach_continued_sources();
    search.reach_files_of_lines();
    fates.is_dropped = search.is_reached.values().iter().map(|is_reached| !is_reached).collect();
}

/// Debug information that stays has `DebugInfoNone` in the place of a function or a variable that goes.
pub(super) fn forget_dropped_subjects(module: &mut Module, fates: &mut Fates) {
    /// The number of `DebugInfoNone` in each set of debug information.
    const DEBUG_INFO_NONE: u32 = 0;
    let kept = module
        .instructions()
        .filter(|it| it.is_global_debug_info() && it.result().is_some_and(|id| fates.keeps(id)));
    let gone = Vec::from_iter(kept.flat_map(Instruction::used_ids).filter(|it| fates.has_no_survivor(it.id)));
    if gone.is_empty() {
        return;
    }
    let mut order = Vec::from_iter(module.instructions().map(|it| it.handle));
    for operand in gone {
        let user = module.get(operand.place.instruction);
        let (Some(void), Some(set), span) = (user.result_type(), user.extended_import(), user.span()) else {
            continue;
        };
        let none = module.add_id(IdNumber::default(), None);
        fates.add(none);
        let terms = [Term::Id(void.id), Term::Id(none), Term::Id(set.id), Term::Word(DEBUG_INFO_NONE)];
        // Sorting the module later moves this `DebugInfoNone` ahead of its user.
        order.push(module.imply(op::ExtInst, span, &terms));
        module.set_id(operand.place, none);
    }
    module.set_order(order);
}

fn is_function_or_variable(module: &Module, id: Id) -> bool {
    module.definition(id).is_some_and(|it| it.opcode() == op::Function || it.opcode().is_variable())
}

struct ReachSearch<'a> {
    module: &'a Module,
    survivors: &'a DenseMap<Id, Id>,
    /// For each survivor, the ids that its annotations name: groups, and the parameters of decorations.
    annotating: DenseLists<Id, Id>,
    is_reached: DenseMap<Id, bool>,
}

impl<'a> ReachSearch<'a> {
    fn new(module: &'a Module, fates: &'a Fates) -> Self {
        let mut annotating = Vec::new();
        for annotation in module.outline().section(module, Section::Annotations) {
            let named = match annotation.applied_group() {
                Some(group) => vec![group],
                None => annotation.used_ids().skip(1).collect(),
            };
            for target in annotation.decorated().map(|it| fates.survivors[it.target.id]) {
                annotating.extend(named.iter().map(|named| (target, named.id)));
            }
        }
        let annotating = DenseLists::new(module.id_count(), &annotating);
        Self {
            module,
            survivors: &fates.survivors,
            annotating,
            is_reached: DenseMap::filled(module.id_count(), false),
        }
    }

    fn reach(&mut self, roots: impl Iterator<Item = Id>) {
        self.reach_all(Vec::from_iter(roots));
    }

    fn reach_all(&mut self, mut pending: Vec<Id>) {
        let (module, outline) = (self.module, self.module.outline());
        while let Some(id) = pending.pop().map(|id| self.survivors[id]) {
            if std::mem::replace(&mut self.is_reached[id], true) {
                continue;
            }
            pending.extend(&self.annotating[id]);
            let ids_of = |handle| module.get(handle).ids().map(|it| it.id);
            match (outline.function_named(module, id), module.definition(id)) {
                (Some(function), _) => pending.extend(outline.functions[function].handles().flat_map(ids_of)),
                // The scope of an inlined function must not keep the function.
                (None, Some(it)) if it.is_global_debug_info() => {
                    pending.extend(ids_of(it.handle).filter(|&id| !is_function_or_variable(module, id)))
                }
                (None, Some(it)) => pending.extend(outline.with_continuations(it.handle).flat_map(ids_of)),
                (None, None) => {}
            }
        }
    }

    fn has(&self, id: Id) -> bool {
        self.is_reached[self.survivors[id]]
    }

    /// A non-semantic instruction, such as reflection, stays unless it speaks of a function or a variable that goes.
    /// Debug information stays only if it speaks of one that stays, or if something that stays needs it.
    fn reach_remarks(&mut self) {
        let module = self.module;
        let mut speaks_of_dropped = DenseMap::filled(module.id_count(), false);
        for item in &module.outline().items {
            let Item::Global(handle, _) = *item else { continue };
            let remark = module.get(handle);
            let Some(result) = remark.result().filter(|_| remark.is_remark()) else { continue };
            let used = || remark.used_ids().map(|it| it.id);
            let subjects = || used().filter(|&id| is_function_or_variable(module, id));
            speaks_of_dropped[result] =
                subjects().any(|id| !self.has(id)) || used().any(|id| speaks_of_dropped[id]);
            let is_wanted = !remark.is_global_debug_info()
                || subjects().next().is_some()
                || ABOUT_THE_MODULE.contains(&remark.own_name());
            if is_wanted && !speaks_of_dropped[result] {
                self.reach([result].into_iter());
            }
        }
    }

    /// The rest of a long source follows its start, and nothing names it.
    fn reach_continued_sources(&mut self) {
        let (module, mut previous) = (self.module, None);
        for remark in module.instructions().filter(|it| it.is_global_debug_info()) {
            if remark.own_name() == "DebugSourceContinued" && previous.is_some_and(|id| self.has(id)) {
                self.reach(remark.result().into_iter());
            }
            previous = remark.result();
        }
    }

    /// A line marker outside functions stays with what follows it.
    fn reach_files_of_lines(&mut self) {
        let (module, mut next_stays) = (self.module, false);
        for item in module.outline().items.iter().rev() {
            let Some(instruction) = module.outline().first_of(*item).map(|handle| module.get(handle)) else {
                continue;
            };
            match instruction.opcode().is_line() {
                true => self.reach(instruction.ids().map(|file| file.id).filter(|_| next_stays)),
                false => next_stays = instruction.result().is_none_or(|id| self.is_reached[id]),
            }
        }
    }
}
