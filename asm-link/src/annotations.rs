//! Rewrites names and decorations: those of removed ids go, and merged ids get each only once.

use foldhash::{HashMap, HashSet};

use super::decorations::{DecorationKey, Effect, effect};
use super::remap::IdRemap;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Decoration, Role, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    AppliedDecoration, Decorated, Decorations, Draft, Handle, IdOperand, Instruction, Module, Origin, Section,
};

/// Returns the names and the annotations that stay, and drops the groups that do not.
pub(super) fn rewrite(module: &mut Module, remap: &mut IdRemap, prune: bool) -> Vec<Handle> {
    let decorations = Decorations::of(module);
    let mut merger = DecorationMerger::new(module, &decorations, remap);
    let annotations = || module.section(Section::Annotations);
    let groups = Groups::of(&mut merger);
    let is_unused = |group: &Id| !groups.in_use.contains(group) && (prune || groups.applied.contains(group));
    let unused_groups = HashSet::from_iter(annotations().filter_map(Instruction::result).filter(is_unused));
    let mut kept = collect_vec(annotations().map(|annotation| annotation.handle));
    kept.retain(|&handle| {
        let annotation = module.get(handle);
        match (annotation.decorated().next(), AppliedDecoration::given_by(annotation)) {
            (Some(Decorated { target, .. }), Some(decoration)) => {
                !unused_groups.contains(&target.id)
                    && !groups.unwanted.contains(&handle)
                    && merger.keeps(target.id, decoration)
            }
            _ if annotation.applied_group().is_some() => groups.targets.contains_key(&handle),
            _ => annotation.result().is_none_or(|group| !unused_groups.contains(&group)),
        }
    });
    for &group in &unused_groups {
        remap.is_dropped[group] = true;
    }

    let mut rewritten = names(module, remap);
    for handle in kept {
        if let Some(targets) = groups.targets.get(&handle) {
            set_targets(module, handle, targets);
        }
        rewritten.push(handle);
    }
    for (annotation, target) in groups.given_directly {
        rewritten.push(give_directly(module, annotation, target));
    }
    rewritten
}

/// A canonical id keeps its own names. It inherits the name of an id merged into it only if it has none.
fn names(module: &Module, remap: &IdRemap) -> Vec<Handle> {
    let names = module.section(Section::Names).filter_map(|name| Some((name, name.target()?.id)));
    let names = collect_vec(names.filter(|&(_, id)| !remap.is_removed(id)));
    let own = names.iter().filter(|&&(_, id)| remap.keeps(id));
    let inherited = collect_vec(names.iter().filter(|&&(_, id)| !remap.keeps(id)));
    let key = |&(name, id): &(Instruction<'_>, Id)| {
        (remap.canonical[id], name.integers().next().map(|member| member.word()))
    };
    let mut named = HashSet::from_iter(own.clone().take_while(|_| !inherited.is_empty()).map(key));
    let inherited = inherited.into_iter().filter(|name| named.insert(key(name)));
    collect_vec(own.chain(inherited).map(|(name, _)| name.handle))
}

/// Decides for each decoration whether it stays.
struct DecorationMerger<'a> {
    module: &'a Module,
    decorations: &'a Decorations<'a>,
    remap: &'a IdRemap,
    /// For each canonical id of a merge, how many ids it stands for. Imports are not counted.
    counts: HashMap<Id, usize>,
    /// How many of those have each decoration.
    given: HashMap<(Id, DecorationKey), usize>,
    /// The decorations that each canonical id of a merge has so far.
    present: HashSet<(Id, DecorationKey)>,
    /// The ids that take part in a merge or lose a decoration.
    changed: HashSet<Id>,
}

impl<'a> DecorationMerger<'a> {
    fn new(module: &'a Module, decorations: &'a Decorations<'a>, remap: &'a IdRemap) -> Self {
        let merged = remap.canonical.iter().filter(|&(id, &canonical)| id != canonical);
        let mut changed = HashSet::from_iter(merged.flat_map(|(id, &canonical)| [id, canonical]));
        let mut counts = HashMap::default();
        let mut given = HashMap::default();
        let mut present = HashSet::default();
        for &id in changed.iter().filter(|id| !remap.replaced_symbols.contains(id)) {
            let canonical = remap.canonical[id];
            *counts.entry(canonical).or_default() += 1;
            let keys = HashSet::from_iter(
                decorations.on(id).map(|decoration| (canonical, DecorationKey::of(decoration))),
            );
            for key in &keys {
                *given.entry(key.clone()).or_default() += 1;
                if id == canonical {
                    present.insert(key.clone());
                }
            }
        }
        changed.extend(remap.removed_decorations.iter().map(|&(id, _)| id));
        Self { module, decorations, remap, counts, given, present, changed }
    }

    /// Whether a decoration stays. Records the answer, so it must be called only once for each decoration of an id.
    fn keeps(&mut self, id: Id, decoration: AppliedDecoration<'_>) -> bool {
        let canonical = self.remap.canonical[id];
        if self.remap.is_removed(id) || self.remap.removed_decorations.contains(&(id, decoration.kind)) {
            return false;
        }
        let Some(&count) = self.counts.get(&canonical) else { return true };
        let key = (canonical, DecorationKey::of(decoration));
        let is_type = || self.module.definition(id).is_some_and(|merged| merged.has_role(Role::Type));
        match effect(decoration.kind) {
            Effect::Permits => id == canonical && self.given.get(&key) == Some(&count),
            _ if id == canonical => true,
            Effect::Adds => self.present.insert(key),
            // Of variables that differ in `Flat`, only built-ins are merged.
            Effect::Defines if decoration.kind == Decoration::Flat => self.present.insert(key),
            // A type that may be declared only once merges whatever decorates it.
            Effect::Defines => is_type() && self.present.insert(key),
        }
    }
}

/// What becomes of the decoration groups.
#[derive(Default)]
struct Groups {
    applied: HashSet<Id>,
    in_use: HashSet<Id>,
    /// The annotations of groups that no target keeps.
    unwanted: HashSet<Handle>,
    /// For each instruction that applies a group, the targets that keep all that is left of the group.
    targets: HashMap<Handle, Vec<Decorated>>,
    /// An annotation of a group, and a target that keeps it but not the whole group.
    given_directly: Vec<(Handle, Decorated)>,
}

impl Groups {
    fn of(merger: &mut DecorationMerger<'_>) -> Self {
        let module = merger.module;
        let decorations = merger.decorations;
        let of_group = |group| decorations.applications(group).iter().map(|applied| applied.annotation);
        // Each application with its group, one target, and the annotations which that keeps (`None` for all).
        let mut uses = Vec::new();
        let mut groups = Self::default();
        let mut wholly_kept = HashSet::default();
        let mut wanted = HashSet::default();
        for application in module.section(Section::Annotations) {
            let Some(IdOperand { id: group, .. }) = application.applied_group() else { continue };
            for decorated @ Decorated { target, member } in application.decorated() {
                let is_changed = merger.changed.contains(&target.id);
                let keeps = |&annotation: &Handle| {
                    AppliedDecoration::given_by(module.get(annotation))
                        .is_some_and(|given| merger.keeps(target.id, AppliedDecoration { member, ..given }))
                };
                let kept = is_changed.then(|| collect_vec(of_group(group).filter(keeps)));
                let kept = if merger.remap.is_removed(target.id) { Some(Vec::new()) } else { kept };
                groups.applied.insert(group);
                match &kept {
                    Some(kept) => wanted.extend(kept.iter().copied()),
                    None => _ = wholly_kept.insert(group),
                }
                uses.push((application.handle, group, decorated, kept));
            }
        }
        let mut sizes = HashMap::default();
        for &group in &groups.applied {
            let is_wanted = |annotation: &Handle| wholly_kept.contains(&group) || wanted.contains(annotation);
            groups.unwanted.extend(of_group(group).filter(|given| !is_wanted(given)));
            sizes.insert(group, of_group(group).filter(is_wanted).count());
        }
        for (application, group, decorated, kept) in uses {
            match kept.filter(|kept| kept.is_empty() || Some(&kept.len()) < sizes.get(&group)) {
                Some(kept) => groups.given_directly.extend(kept.iter().map(|&given| (given, decorated))),
                None => {
                    groups.in_use.insert(group);
                    groups.targets.entry(application).or_default().push(decorated);
                }
            }
        }
        groups
    }
}

fn set_targets(module: &mut Module, application: Handle, targets: &[Decorated]) {
    let instruction = module.get(application);
    let Some(group) = instruction.applied_group() else { return };
    if instruction.decorated().count() == targets.len() {
        return;
    }
    let mut draft = module.draft(instruction.opcode());
    draft.push_id(WordKind::Id, group.id);
    for &target in targets {
        push_target(&mut draft, target);
    }
    draft.replace(application);
}

fn push_target(draft: &mut Draft<'_>, Decorated { target, member }: Decorated) {
    draft.push_id(WordKind::Id, target.id);
    if let Some(member) = member {
        draft.push(WordKind::Integer, &[member]);
    }
}

/// Gives a target what an annotation gives its group.
fn give_directly(module: &mut Module, annotation: Handle, target: Decorated) -> Handle {
    let of_group = module.get(annotation);
    let decoration =
        collect_vec(of_group.operands().skip(1).map(|operand| (operand.kind, operand.words.to_vec())));
    let span = of_group.span();
    let opcode = of_group.opcode();
    let mut draft = module.draft(match (opcode, target.member) {
        (_, None) => opcode,
        (op::DecorateString, _) => op::MemberDecorateString,
        (op::DecorateId, _) => op::MemberDecorateIdEXT,
        _ => op::MemberDecorate,
    });
    push_target(&mut draft, target);
    for (kind, words) in decoration {
        draft.push(kind, &words);
    }
    draft.create(Origin::ImpliedBy(span))
}
