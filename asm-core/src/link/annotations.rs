//! The names and decorations of the linked module: none for what goes, and each only once for ids that are now one.

use foldhash::{HashMap, HashSet};

use super::LinkOptions;
use super::decorations::{DecorationKey, Effect, effect};
use super::fates::Fates;
use crate::grammar::{Role, WordKind, op};
use crate::id::Id;
use crate::module::analysis::{Decoration, Decorations};
use crate::module::{Decorated, Handle, Instruction, Module, Origin, Section};

/// Returns the names and the annotations that stay, and drops the groups that do not.
pub(super) fn rewrite(module: &mut Module, fates: &mut Fates, options: LinkOptions) -> Vec<Handle> {
    let decorations = Decorations::of(module);
    let mut judge = Judge::new(module, &decorations, fates);
    let annotations = || module.outline().section(module, Section::Annotations);
    let mut kept = Vec::from_iter(annotations().map(|it| it.handle));
    let groups = Groups::of(&mut judge, annotations());
    let is_unused =
        |group| !groups.in_use.contains(&group) && (options.prune || groups.applied.contains(&group));
    let idle_groups = annotations().filter_map(Instruction::result).filter(|&group| is_unused(group));
    let idle_groups = HashSet::from_iter(idle_groups);
    kept.retain(|&handle| {
        let annotation = module.get(handle);
        match (annotation.decorated().next(), Decoration::given_by(annotation)) {
            (Some(Decorated { target, .. }), Some(decoration)) => {
                !idle_groups.contains(&target.id)
                    && !groups.unwanted.contains(&handle)
                    && judge.keeps(target.id, decoration)
            }
            _ if annotation.applied_group().is_some() => groups.targets.contains_key(&handle),
            _ => annotation.result().is_none_or(|group| !idle_groups.contains(&group)),
        }
    });
    idle_groups.into_iter().for_each(|group| fates.is_dropped[group] = true);

    let mut rewritten = names(module, fates);
    for handle in kept {
        groups.targets.get(&handle).into_iter().for_each(|targets| set_targets(module, handle, targets));
        rewritten.push(handle);
    }
    rewritten
        .extend(groups.given_directly.iter().map(|&(annotation, to)| give_directly(module, annotation, to)));
    rewritten
}

/// A survivor's own names stay. It gets another id's name only if it has none.
fn names(module: &Module, fates: &Fates) -> Vec<Handle> {
    let names = module.outline().section(module, Section::Names);
    let targets =
        names.filter_map(|it| Some((it, it.target()?.id))).filter(|&(_, id)| !fates.has_no_survivor(id));
    let (own, inherited): (Vec<_>, Vec<_>) = targets.partition(|&(_, id)| fates.keeps(id));
    let key = |&(name, id): &(Instruction<'_>, Id)| {
        (fates.survivors[id], name.integers().next().map(|it| it.word()))
    };
    let mut named = HashSet::from_iter(own.iter().take_while(|_| !inherited.is_empty()).map(key));
    let inherited = inherited.iter().filter(|it| named.insert(key(it)));
    own.iter().chain(inherited).map(|(name, _)| name.handle).collect()
}

/// Decides for each decoration whether it stays.
struct Judge<'a> {
    module: &'a Module,
    decorations: &'a Decorations<'a>,
    fates: &'a Fates,
    /// For each survivor of a merge, how many ids it stands for. Imports are not counted.
    counts: HashMap<Id, usize>,
    /// How many of those have each decoration.
    given: HashMap<(Id, DecorationKey), usize>,
    /// What each survivor of a merge has so far.
    held: HashSet<(Id, DecorationKey)>,
    /// The ids that merge, survive a merge or lose a decoration.
    changed: HashSet<Id>,
}

impl<'a> Judge<'a> {
    fn new(module: &'a Module, decorations: &'a Decorations<'a>, fates: &'a Fates) -> Self {
        let merged = fates.survivors.iter().filter(|&(id, &survivor)| id != survivor);
        let mut changed = HashSet::from_iter(merged.flat_map(|(id, &survivor)| [id, survivor]));
        let (mut counts, mut given, mut held) = (HashMap::default(), HashMap::default(), HashSet::default());
        for &id in changed.iter().filter(|id| !fates.replaced_symbols.contains(id)) {
            let survivor = fates.survivors[id];
            *counts.entry(survivor).or_default() += 1;
            for meaning in HashSet::from_iter(decorations.on(id).map(DecorationKey::of)) {
                held.extend((id == survivor).then(|| (survivor, meaning.clone())));
                *given.entry((survivor, meaning)).or_default() += 1;
            }
        }
        changed.extend(fates.lost_decorations.iter().map(|&(id, _)| id));
        Self { module, decorations, fates, counts, given, held, changed }
    }

    /// Each decoration of an id is asked about once.
    fn keeps(&mut self, id: Id, decoration: Decoration<'_>) -> bool {
        let survivor = self.fates.survivors[id];
        if self.fates.has_no_survivor(id) || self.fates.lost_decorations.contains(&(id, decoration.name)) {
            return false;
        }
        let Some(&count) = self.counts.get(&survivor) else { return true };
        let key = (survivor, DecorationKey::of(decoration));
        match effect(decoration.name) {
            Effect::Permits => id == survivor && self.given.get(&key) == Some(&count),
            _ if id == survivor => true,
            Effect::Adds => self.held.insert(key),
            // Of variables that differ in `Flat`, only built-ins are merged.
            Effect::Defines if decoration.name == "Flat" => self.held.insert(key),
            // A type that may be declared only once merges whatever decorates it.
            Effect::Defines => {
                self.module.definition(id).is_some_and(|it| it.has_role(Role::Type)) && self.held.insert(key)
            }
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
    fn of<'m>(judge: &mut Judge<'_>, annotations: impl Iterator<Item = Instruction<'m>>) -> Self {
        let (module, decorations) = (judge.module, judge.decorations);
        let of_group = |group| decorations.applications(group).iter().map(|it| it.annotation);
        // With each target, the annotations that it keeps, or `None` for all.
        let mut uses = Vec::new();
        for (application, group) in annotations.filter_map(|it| Some((it, it.applied_group()?.id))) {
            for decorated @ Decorated { target, member } in application.decorated() {
                let is_changed = judge.changed.contains(&target.id);
                let keeps = |&annotation: &Handle| {
                    let decoration = Decoration::given_by(module.get(annotation));
                    decoration.is_some_and(|it| judge.keeps(target.id, Decoration { member, ..it }))
                };
                let kept = is_changed.then(|| Vec::from_iter(of_group(group).filter(keeps)));
                let kept = if judge.fates.has_no_survivor(target.id) { Some(Vec::new()) } else { kept };
                uses.push((application.handle, group, decorated, kept));
            }
        }
        let mut groups = Self { applied: uses.iter().map(|it| it.1).collect(), ..Self::default() };
        let wholly_kept = HashSet::from_iter(uses.iter().filter(|it| it.3.is_none()).map(|it| it.1));
        let wanted = HashSet::from_iter(uses.iter().flat_map(|it| it.3.iter().flatten().copied()));
        let mut sizes = HashMap::default();
        for &group in &groups.applied {
            let is_wanted = |annotation: &Handle| wholly_kept.contains(&group) || wanted.contains(annotation);
            groups.unwanted.extend(of_group(group).filter(|it| !is_wanted(it)));
            sizes.insert(group, of_group(group).filter(is_wanted).count());
        }
        for (application, group, decorated, kept) in uses {
            match kept.filter(|kept| kept.is_empty() || kept.len() < sizes[&group]) {
                Some(kept) => groups.given_directly.extend(kept.into_iter().map(|it| (it, decorated))),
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
    let (opcode, group) = (module.get(application).opcode(), module.get(application).applied_group());
    if module.get(application).decorated().count() == targets.len() {
        return;
    }
    let mut draft = module.draft(opcode);
    group.into_iter().for_each(|group| draft.push_id(WordKind::Id, group.id));
    for Decorated { target, member } in targets {
        draft.push_id(WordKind::Id, target.id);
        member.iter().for_each(|&member| draft.push(WordKind::Integer, &[member]));
    }
    draft.replace(application);
}

/// Gives a target what an annotation gives its group.
fn give_directly(module: &mut Module, annotation: Handle, Decorated { target, member }: Decorated) -> Handle {
    let of_group = module.get(annotation);
    let decoration = Vec::from_iter(of_group.operands().skip(1).map(|it| (it.kind, it.words.to_vec())));
    let (span, opcode) = (of_group.span(), of_group.opcode());
    let mut draft = module.draft(match (opcode, member) {
        (_, None) => opcode,
        (op::DecorateString, _) => op::MemberDecorateString,
        (op::DecorateId, _) => op::MemberDecorateIdEXT,
        _ => op::MemberDecorate,
    });
    draft.push_id(WordKind::Id, target.id);
    member.into_iter().for_each(|member| draft.push(WordKind::Integer, &[member]));
    decoration.iter().for_each(|(kind, words)| draft.push(*kind, words));
    draft.add(Origin::ImpliedBy(span))
}
