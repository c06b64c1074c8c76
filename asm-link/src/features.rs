//! Removes the capabilities and extensions that only linking needed, and those that only pruned code needed.
//!
//! The grammar does not state every need, so a feature is removed only if its purpose is known.

use std::borrow::Cow;

use foldhash::HashSet;

use super::contents::{ModuleContents, Usage};
use super::remap::IdRemap;
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::grammar::{Capability, Enumerant, LinkageType, Needs, WordKind, op};
use spirv_asm_ir::{Anchor, Builder, Features, Handle, Instruction, Module, Section, Source, terms};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Feature {
    Capability(Capability),
    Extension(Cow<'static, [u8]>),
}

/// What was true of the features before pruning.
pub(super) struct UnprunedFeatures {
    /// The features that enabled some instruction or operand.
    enabling: HashSet<Feature>,
    /// The features that are declared or implied by an input of which some code or variable stays.
    of_kept_inputs: HashSet<Feature>,
}

impl UnprunedFeatures {
    pub fn of(source: Source<'_>, remap: &IdRemap) -> Self {
        let module = source.module;
        let stays = |id| !remap.is_removed(id) && !remap.replaced_symbols.contains(&id);
        let is_kept_code = |code: &Instruction<'_>| {
            (matches!(code.opcode(), op::Function | op::GraphARM) || code.opcode().is_variable())
                && code.result().is_some_and(stays)
        };
        let kept_code = module.instructions().filter(is_kept_code);
        let kept_inputs = HashSet::from_iter(kept_code.map(|code| source.file_of(code)));
        let mut pending = declarations(module);
        let mut of_kept_inputs = HashSet::default();
        while let Some((handle, feature)) = pending.pop() {
            if kept_inputs.contains(&source.file_of(module.get(handle)))
                && of_kept_inputs.insert(feature.clone())
                && let Feature::Capability(capability) = feature
            {
                for implied in capabilities(capability.entry().needs) {
                    pending.push((handle, Feature::Capability(implied)));
                }
            }
        }
        Self { enabling: Enabling::of(&mut module.instructions()).all, of_kept_inputs }
    }
}

/// A module needs `Linkage` for its imports and exports, or to do without an entry point.
pub(super) fn fit_to_linkage(module: &mut Module) {
    let annotations = module.section(Section::Annotations);
    let linkages = collect_vec(annotations.filter_map(Instruction::enumerant::<LinkageType>));
    let needs_linkage = !linkages.is_empty() || !has_entry_point(module);
    let has_link_once = linkages.contains(&LinkageType::LinkOnceODR);
    let unneeded = declarations(module).into_iter().filter(|(_, feature)| match feature {
        Feature::Capability(capability) => *capability == Capability::Linkage && !needs_linkage,
        Feature::Extension(name) => **name == *b"SPV_KHR_linkonce_odr" && !has_link_once,
    });
    let dropped = collect_vec(unneeded.map(|(handle, _)| handle));
    let is_missing = needs_linkage && !Features::of(module).has_capability(Capability::Linkage);
    replace(module, &dropped, if is_missing { &[Capability::Linkage] } else { &[] });
}

pub(super) fn has_entry_point(module: &Module) -> bool {
    module.section(Section::EntryPoints).next().is_some()
        || module.section(Section::Trailer).any(|global| global.opcode() == op::GraphEntryPointARM)
}

pub(super) fn prune(module: &mut Module, before: &UnprunedFeatures) {
    let mut enabling =
        Enabling::of(&mut module.instructions().filter(|user| user.opcode() != op::Capability));
    let contents = ModuleContents::of(module);
    let is_needed = |feature: &Feature, enabling: &Enabling| match contents.usage_of(feature) {
        _ if *feature == Feature::Capability(Capability::Linkage) || enabling.sole.contains(feature) => true,
        _ if !before.of_kept_inputs.contains(feature) => false,
        Usage::Used => true,
        Usage::Unused => false,
        Usage::OnlyByGrammar => enabling.all.contains(feature),
        Usage::Unknown => enabling.all.contains(feature) || !before.enabling.contains(feature),
    };
    let mut kept = Vec::new();
    let mut features = Features::default();
    let mut removed = Vec::new();
    let mut dropped = Vec::new();
    for (handle, feature) in declarations(module) {
        let Feature::Capability(capability) = feature else { continue };
        if is_needed(&feature, &enabling) {
            kept.push(capability);
            features.add_capability(capability.entry());
        } else {
            removed.push(capability);
            dropped.push(handle);
        }
    }
    // A capability that only a removed one implied may still be needed.
    let mut added = Vec::new();
    while let Some(capability) = removed.pop() {
        for implied in capabilities(capability.entry().needs) {
            if !is_needed(&Feature::Capability(implied), &enabling) {
                removed.push(implied);
            } else if !features.has_capability(implied) {
                features.add_capability(implied.entry());
                added.push(implied);
            }
        }
    }
    for capability in [&kept[..], &added].concat() {
        enabling.sole.extend(extensions(capability.entry().needs));
    }
    for (handle, feature) in declarations(module) {
        if matches!(feature, Feature::Extension(_)) && !is_needed(&feature, &enabling) {
            dropped.push(handle);
        }
    }
    replace(module, &dropped, &added);
}

fn replace(module: &mut Module, dropped: &[Handle], added: &[Capability]) {
    let span = module.memory_model().map(Instruction::span).unwrap_or_default();
    let Some(&first) = module.order().first() else { return };
    let mut builder = Builder::new(module);
    for &capability in added {
        builder.insert(Anchor::Before(first), op::Capability, span, terms![capability]);
    }
    builder.remove(dropped);
    builder.finish();
}

/// Each `OpCapability` and `OpExtension`, with the feature that it declares.
fn declarations(module: &Module) -> Vec<(Handle, Feature)> {
    let declared = |declaration: Instruction<'_>| match declaration.opcode() {
        op::Capability => Some((declaration.handle, Feature::Capability(declaration.enumerant()?))),
        op::Extension => Some((declaration.handle, Feature::Extension(declaration.string()?.into()))),
        _ => None,
    };
    let all = module.section(Section::Capabilities).chain(module.section(Section::Extensions));
    collect_vec(opaque!(all).filter_map(declared))
}

fn capabilities(needs: &'static Needs) -> impl Iterator<Item = Capability> {
    opaque!(needs.capabilities()).filter_map(|entry| Capability::from_word(entry.value))
}

fn extensions(needs: &'static Needs) -> impl Iterator<Item = Feature> {
    needs.extensions.iter().map(|name| Feature::Extension(name.as_bytes().into()))
}

/// The capabilities and extensions that the grammar lists for some instructions and their operands.
#[derive(Default)]
struct Enabling {
    all: HashSet<Feature>,
    /// The extensions, and the capabilities that are the only choice for something.
    sole: HashSet<Feature>,
}

impl Enabling {
    fn of(instructions: &mut dyn Iterator<Item = Instruction<'_>>) -> Self {
        let mut enabling = Self::default();
        for instruction in instructions {
            let mut add = |needs| enabling.add(needs, instruction.opcode() == op::Capability);
            let inner =
                instruction.operation().and_then(|inner| inner.entry()).or(instruction.extended_entry());
            for entry in instruction.entry().into_iter().chain(inner) {
                add(entry.needs);
            }
            for operand in instruction.literals() {
                if let WordKind::Mask(mask) = operand.kind {
                    for bit in mask.table().bits(operand.word()).flatten() {
                        add(bit.needs);
                    }
                } else if let Some(entry) = operand.entry() {
                    add(entry.needs);
                }
            }
            if instruction.extended_set().is_some_and(|set| set.is_non_semantic()) {
                add(&Needs::NON_SEMANTIC_IMPORT);
            }
        }
        enabling
    }

    /// The capabilities that the grammar lists for a capability are those that it implies, so they are skipped.
    fn add(&mut self, needs: &'static Needs, is_of_capability: bool) {
        let listed = || capabilities(needs).filter(|_| !is_of_capability).map(Feature::Capability);
        let has_choice = listed().nth(1).is_some();
        self.all.extend(listed().chain(extensions(needs)));
        self.sole.extend(listed().filter(|_| !has_choice).chain(extensions(needs)));
    }
}
