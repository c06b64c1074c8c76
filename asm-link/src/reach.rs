//! Pruning: finds what the entry points and the kept exports reach.

use super::remap::IdRemap;
use super::workgroup_size::entry_points_with_workgroups;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{DebugInfo, Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseLists, DenseMap};
use spirv_asm_ir::{Builder, Decorations, Item, Module, Section, terms};

/// Debug information about the whole module, which no code refers to.
const ABOUT_THE_MODULE: [DebugInfo; 3] =
    [DebugInfo::DebugEntryPoint, DebugInfo::DebugBuildIdentifier, DebugInfo::DebugStoragePath];

pub(super) fn drop_unreached(
    module: &Module,
    decorations: &Decorations<'_>,
    exports: &[Id],
    remap: &mut IdRemap,
) {
    let mut search = ReachSearch::new(module, remap);
    search.reach(exports.to_vec());
    // The roots are the graphs, the entry points with their modes, and the sources.
    for item in &module.outline().items {
        let Item::Global(handle, section) = *item else { continue };
        let instruction = module.get(handle);
        let is_root = match section {
            Section::Trailer => !instruction.only_describes(),
            _ => section < Section::Names && instruction.result().is_none(),
        };
        if is_root {
            search.reach(collect_vec(instruction.ids().map(|operand| operand.id)));
        }
    }
    if entry_points_with_workgroups(module).next().is_some() {
        let sizes = decorations.workgroup_sizes().map(|(id, _)| id);
        search.reach(collect_vec(
            sizes.filter(|&id| !remap.removed_decorations.contains(&(id, Decoration::BuiltIn))),
        ));
    }
    search.reach_remarks();
    search.reach_continued_sources();
    search.reach_files_of_lines();
    remap.is_dropped = search.is_reached.values().iter().map(|is_reached| !is_reached).collect();
}

/// In the debug information that stays, replaces each removed function or variable with `DebugInfoNone`.
pub(super) fn forget_dropped_subjects(module: &mut Module, remap: &mut IdRemap) {
    let mut gone = Vec::new();
    for user in module.instructions().filter(|user| user.is_global_debug_info()) {
        if user.result().is_some_and(|id| remap.keeps(id)) {
            gone.extend(collect_vec(user.used_ids().filter(|used| remap.is_removed(used.id))));
        }
    }
    let mut builder = Builder::appending(module);
    for operand in gone {
        let user = builder.module.get(operand.place.instruction);
        let Some(void) = user.result_type() else { continue };
        let Some(set) = user.extended_import() else { continue };
        let span = user.span();
        let none = remap.add_id(builder.module, None);
        // `DebugInfoNone` has the same number in every set of debug information. Sorting moves it ahead of its user.
        builder.add(op::ExtInst, span, terms![void.id, none, set.id, DebugInfo::DebugInfoNone]);
        builder.module.set_id(operand.place, none);
    }
    builder.finish();
}

fn is_function_or_variable(module: &Module, id: Id) -> bool {
    module.definition(id).is_some_and(|found| found.opcode() == op::Function || found.opcode().is_variable())
}

struct ReachSearch<'a> {
    module: &'a Module,
    canonical: &'a DenseMap<Id, Id>,
    /// For each canonical id, the ids that its annotations name: groups, and the parameters of decorations.
    annotating: DenseLists<Id, Id>,
    is_reached: DenseMap<Id, bool>,
}

impl<'a> ReachSearch<'a> {
    fn new(module: &'a Module, remap: &'a IdRemap) -> Self {
        let mut annotating = Vec::new();
        for annotation in module.section(Section::Annotations) {
            let named = match annotation.applied_group() {
                Some(group) => vec![group],
                None => collect_vec(annotation.used_ids().skip(1)),
            };
            for target in annotation.decorated().map(|decorated| remap.canonical[decorated.target.id]) {
                annotating.extend(named.iter().map(|named| (target, named.id)));
            }
        }
        let annotating = DenseLists::new(module.id_count(), &annotating);
        let is_reached = DenseMap::filled(module.id_count(), false);
        Self { module, canonical: &remap.canonical, annotating, is_reached }
    }

    fn reach(&mut self, mut pending: Vec<Id>) {
        let module = self.module;
        let outline = self.module.outline();
        while let Some(id) = pending.pop().map(|id| self.canonical[id]) {
            if std::mem::replace(&mut self.is_reached[id], true) {
                continue;
            }
            pending.extend(&self.annotating[id]);
            let Some(definition) = module.definition(id) else { continue };
            let ids_of = |handle| module.get(handle).ids().map(|operand| operand.id);
            pending.append(&mut match outline.function_named(module, id) {
                Some(function) => collect_vec(outline.functions[function].handles().flat_map(ids_of)),
                // The scope of an inlined function must not keep the function.
                None if definition.is_global_debug_info() => {
                    collect_vec(ids_of(definition.handle).filter(|&id| !is_function_or_variable(module, id)))
                }
                None => collect_vec(outline.with_continuations(definition.handle).flat_map(ids_of)),
            });
        }
    }

    fn has(&self, id: Id) -> bool {
        self.is_reached[self.canonical[id]]
    }

    /// A non-semantic instruction, such as reflection, stays unless it refers to a removed function or variable.
    /// Debug information stays only if it refers to one that stays, or if something that stays needs it.
    fn reach_remarks(&mut self) {
        let module = self.module;
        let mut refers_to_dropped = DenseMap::filled(module.id_count(), false);
        for item in &module.outline().items {
            let Item::Global(handle, _) = *item else { continue };
            let remark = module.get(handle);
            let Some(result) = remark.result().filter(|_| remark.only_describes()) else { continue };
            let used = || remark.used_ids().map(|used| used.id);
            let subjects = || used().filter(|&id| is_function_or_variable(module, id));
            refers_to_dropped[result] =
                subjects().any(|id| !self.has(id)) || used().any(|id| refers_to_dropped[id]);
            let is_wanted = !remark.is_global_debug_info()
                || subjects().next().is_some()
                || remark.extended().is_some_and(|kind| ABOUT_THE_MODULE.contains(&kind));
            if is_wanted && !refers_to_dropped[result] {
                self.reach(vec![result]);
            }
        }
    }

    /// Nothing refers to a `DebugSourceContinued`, so it stays if the instruction that it continues does.
    fn reach_continued_sources(&mut self) {
        let module = self.module;
        let mut previous = None;
        for remark in module.instructions().filter(|remark| remark.is_global_debug_info()) {
            let is_continuation = remark.extended() == Some(DebugInfo::DebugSourceContinued);
            if is_continuation && previous.is_some_and(|id| self.has(id)) {
                self.reach(collect_vec(remark.result()));
            }
            previous = remark.result();
        }
    }

    /// A line marker outside functions stays with what follows it.
    fn reach_files_of_lines(&mut self) {
        let module = self.module;
        let mut next_stays = false;
        for item in module.outline().items.iter().rev() {
            let Some(first) = module.outline().first_of(*item) else { continue };
            let instruction = module.get(first);
            if !instruction.opcode().is_line() {
                next_stays = instruction.result().is_none_or(|id| self.is_reached[id]);
            } else if next_stays {
                self.reach(collect_vec(instruction.ids().map(|operand| operand.id)));
            }
        }
    }
}
