//! Drops the capabilities and extensions that only linking needed, and after pruning those of what went.
//!
//! The grammar does not state every need, so a feature goes only where it is known what it was for.

use foldhash::HashSet;

use super::contents::{ModuleContents, SubjectPresence};
use super::fates::Fates;
use crate::compiled_once::opaque;
use crate::grammar::{Entry, Needs, WordKind, kind, op};
use crate::module::analysis::Features;
use crate::module::{Handle, Instruction, Module, Section, Source, Term};

/// A capability's or an extension's name.
type Feature = Vec<u8>;

/// What was true of the features before pruning.
pub(super) struct Demand {
    /// The names of the capabilities and extensions that enabled some instruction or operand.
    enabling: HashSet<&'static [u8]>,
    /// The features that are declared or implied by an input whose code or variables partly stay.
    of_kept_inputs: HashSet<Feature>,
}

impl Demand {
    pub fn before_pruning(source: Source<'_>, fates: &Fates) -> Self {
        let module = source.module;
        let is_kept_code = |it: &Instruction<'_>| {
            (it.opcode() == op::Function || it.opcode().is_variable() || it.opcode() == op::GraphARM)
                && it
                    .result()
                    .is_some_and(|id| !fates.has_no_survivor(id) && !fates.replaced_symbols.contains(&id))
        };
        let kept_inputs =
            HashSet::from_iter(module.instructions().filter(is_kept_code).map(|it| source.file_of(it)));
        let (mut of_kept_inputs, mut features) = (HashSet::default(), Features::default());
        for (declaration, name) in
            declarations(module).filter(|&(it, _)| kept_inputs.contains(&source.file_of(it)))
        {
            of_kept_inputs.insert(name);
            capability_of(declaration).into_iter().for_each(|capability| features.add_capability(capability));
        }
        let implied = kind::Capability.entries.iter().filter(|capability| features.includes(capability));
        of_kept_inputs.extend(implied.map(|capability| capability.name.into()));
        Self { enabling: Enabling::of(module.instructions()).all, of_kept_inputs }
    }
}

/// A module needs `Linkage` for its imports and exports, or to do without an entry point.
pub(super) fn fit_to_linkage(module: &mut Module) {
    let annotations = module.outline().section(module, Section::Annotations);
    let linkages = HashSet::from_iter(annotations.filter_map(|it| Some(it.enumerant(&kind::LinkageType)?.0)));
    let needs_linkage = !linkages.is_empty() || !has_entry_point(module);
    let dropped = declarations(module).filter(|(_, name)| match &name[..] {
        b"Linkage" => !needs_linkage,
        b"SPV_KHR_linkonce_odr" => !linkages.contains("LinkOnceODR"),
        _ => false,
    });
    let dropped = dropped.map(|(it, _)| it.handle).collect();
    let is_missing = needs_linkage && !Features::of(module).has_capability("Linkage");
    replace(module, &dropped, kind::Capability.by_name(b"Linkage").filter(|_| is_missing).as_slice());
}

pub(super) fn has_entry_point(module: &Module) -> bool {
    let section = |section| module.outline().section(module, section);
    section(Section::EntryPoints).next().is_some()
        || section(Section::Trailer).any(|it| it.opcode() == op::GraphEntryPointARM)
}

pub(super) fn prune(module: &mut Module, demand: &Demand) {
    let mut enabling = Enabling::of(module.instructions().filter(|it| it.opcode() != op::Capability));
    let contents = ModuleContents::of(module);
    let is_needed = |name: &[u8], enabling: &Enabling| match contents.has_subject_of(name) {
        _ if name == b"Linkage" || enabling.sole.contains(name) => true,
        _ if !demand.of_kept_inputs.contains(name) => false,
        SubjectPresence::Present => true,
        SubjectPresence::RulesOut => false,
        SubjectPresence::Absent => enabling.all.contains(name),
        SubjectPresence::Unknown => enabling.all.contains(name) || !demand.enabling.contains(name),
    };
    let (mut kept, mut gone, mut dropped) = (Vec::new(), Vec::new(), HashSet::default());
    for (declaration, name) in declarations(module) {
        match capability_of(declaration) {
            Some(capability) if is_needed(&name, &enabling) => kept.push(capability),
            Some(capability) => {
                gone.push(capability);
                dropped.insert(declaration.handle);
            }
            None => {}
        }
    }
    // What only a dropped capability implied may still be needed.
    let (mut features, mut added) = (Features::default(), Vec::new());
    kept.iter().for_each(|&capability| features.add_capability(capability));
    while let Some(capability) = gone.pop() {
        for implied in capability.needs.capabilities() {
            if !is_needed(implied.name.as_bytes(), &enabling) {
                gone.push(implied);
            } else if !features.includes(implied) {
                features.add_capability(implied);
                added.push(implied);
            }
        }
    }
    enabling
        .sole
        .extend(kept.iter().chain(&added).flat_map(|it| it.needs.extensions).map(|name| name.as_bytes()));
    let extensions = declarations(module).filter(|(it, _)| it.opcode() == op::Extension);
    dropped.extend(extensions.filter(|(_, name)| !is_needed(name, &enabling)).map(|(it, _)| it.handle));
    replace(module, &dropped, &added);
}

fn replace(module: &mut Module, dropped: &HashSet<Handle>, added: &[&Entry]) {
    if dropped.is_empty() && added.is_empty() {
        return;
    }
    let span = module.memory_model().map(Instruction::span).unwrap_or_default();
    let mut order =
        Vec::from_iter(added.iter().map(|it| module.imply(op::Capability, span, &[Term::Word(it.value)])));
    order.extend(module.instructions().map(|it| it.handle).filter(|handle| !dropped.contains(handle)));
    module.set_order(order);
}

fn declarations(module: &Module) -> impl Iterator<Item = (Instruction<'_>, Feature)> {
    let section = |section| module.outline().section(module, section);
    opaque!(
        section(Section::Capabilities)
            .chain(section(Section::Extensions))
            .filter_map(|it| Some((it, declared_by(it)?)))
    )
}

fn capability_of(declaration: Instruction<'_>) -> Option<&'static Entry> {
    declaration.operands().next()?.enumerant()
}

fn declared_by(instruction: Instruction<'_>) -> Option<Feature> {
    match instruction.opcode() {
        op::Capability => Some(instruction.enumerant(&kind::Capability)?.0.into()),
        op::Extension => instruction.string(),
        _ => None,
    }
}

/// The capabilities and extensions that the grammar lists for some instructions and their operands.
#[derive(Default)]
struct Enabling {
    all: HashSet<&'static [u8]>,
    /// The extensions, and the capabilities that are the only choice for something.
    sole: HashSet<&'static [u8]>,
}

impl Enabling {
    fn of<'m>(instructions: impl Iterator<Item = Instruction<'m>>) -> Self {
        let mut enabling = Self::default();
        for instruction in instructions {
            let mut add = |needs| enabling.add(needs, instruction.opcode() == op::Capability);
            let inner = instruction.operation().and_then(|it| it.entry()).or(instruction.extended_entry());
            instruction.entry().into_iter().chain(inner).for_each(|entry| add(entry.needs));
            for operand in instruction.literals() {
                match operand.kind {
                    WordKind::Mask(mask) => {
                        mask.table().bits(operand.word()).flatten().for_each(|bit| add(bit.needs))
                    }
                    _ => operand.enumerant().into_iter().for_each(|entry| add(entry.needs)),
                }
            }
            if instruction.extended_set().is_some_and(|set| set.is_non_semantic()) {
                add(&Needs::NON_SEMANTIC_IMPORT);
            }
        }
        enabling
    }

    /// What a capability lists are not its needs, but the capabilities that it implies.
    fn add(&mut self, needs: &'static Needs, is_of_capability: bool) {
        let capabilities = needs.capabilities().filter(|_| !is_of_capability).map(|it| it.name.as_bytes());
        let (extensions, has_choice) =
            (needs.extensions.iter().map(|it| it.as_bytes()), capabilities.clone().count() > 1);
        self.all.extend(capabilities.clone().chain(extensions.clone()));
        self.sole.extend(capabilities.filter(|_| !has_choice).chain(extensions));
    }
}
