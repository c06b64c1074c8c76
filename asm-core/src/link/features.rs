//! Drops the capabilities and extensions that only linking needed, and after pruning those of what went.
//!
//! The grammar does not state every need, so a feature goes only where it is known what it was for.

use foldhash::HashSet;

use super::fates::Fates;
use crate::grammar::{Entry, Needs, WordKind, kind, op};
use crate::module::analysis::{Features, Type};
use crate::module::{Handle, Instruction, Module, Section, Source, Term};

/// A capability's or an extension's name.
type Feature = Vec<u8>;

/// What was true of the features before pruning.
pub(super) struct Demand {
    /// Those that enabled some instruction or operand.
    enabling: HashSet<&'static [u8]>,
    /// Those that an input declares of which some code or variable stays.
    of_kept_inputs: HashSet<Feature>,
}

impl Demand {
    pub fn before_pruning(source: Source<'_>, fates: &Fates) -> Self {
        let module = source.module;
        let is_kept_code = |it: &Instruction<'_>| {
            (it.opcode() == op::Function || it.opcode().is_variable() || it.opcode() == op::GraphARM)
                && it.result().is_some_and(|id| !fates.is_gone(id) && !fates.replaced_symbols.contains(&id))
        };
        let kept_inputs =
            HashSet::from_iter(module.instructions().filter(is_kept_code).map(|it| source.file_of(it)));
        let of_kept_inputs =
            declarations(module).filter(|&(it, _)| kept_inputs.contains(&source.file_of(it)));
        Self {
            enabling: enabling(module.instructions()),
            of_kept_inputs: of_kept_inputs.map(|(_, name)| name).collect(),
        }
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
    let mut enabling = enabling(module.instructions().filter(|it| it.opcode() != op::Capability));
    let contents = Contents::of(module);
    let is_needed = |name: &[u8], enabling: &HashSet<&[u8]>| {
        let is_of_unknown_use = || !demand.enabling.contains(name) && demand.of_kept_inputs.contains(name);
        name == b"Linkage"
            || enabling.contains(name)
            || contents.may_need(name).unwrap_or_else(is_of_unknown_use)
    };
    let (mut kept, mut gone, mut dropped) = (Vec::new(), Vec::new(), HashSet::default());
    for (declaration, name) in declarations(module) {
        match declaration.operands().next().and_then(|it| it.enumerant()) {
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
    enabling.extend(kept.iter().chain(&added).flat_map(|it| it.needs.extensions).map(|name| name.as_bytes()));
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
    section(Section::Capabilities)
        .chain(section(Section::Extensions))
        .filter_map(|it| Some((it, declared_by(it)?)))
}

fn declared_by(instruction: Instruction<'_>) -> Option<Feature> {
    match instruction.opcode() {
        op::Capability => Some(instruction.enumerant(&kind::Capability)?.0.into()),
        op::Extension => instruction.string(),
        _ => None,
    }
}

/// Each capability and extension that the grammar lists for one of these instructions, or for an operand.
fn enabling<'m>(instructions: impl Iterator<Item = Instruction<'m>>) -> HashSet<&'static [u8]> {
    let mut names = HashSet::default();
    for instruction in instructions {
        let mut add = |needs: &'static Needs| {
            // What a capability lists are those that it implies.
            let capabilities = needs.capabilities().filter(|_| instruction.opcode() != op::Capability);
            names.extend(
                capabilities.map(|it| it.name).chain(needs.extensions.iter().copied()).map(str::as_bytes),
            );
        };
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
    names
}

/// What a module has of the things whose needs the grammar leaves out.
#[derive(Default)]
struct Contents {
    integer_widths: HashSet<u32>,
    float_widths: HashSet<u32>,
    has_long_vector: bool,
    has_image: bool,
    has_atomic: bool,
    has_scope: bool,
    has_pointer_as_value: bool,
}

impl Contents {
    fn of(module: &Module) -> Self {
        let mut contents = Self::default();
        let is_variable_pointer = |id| {
            matches!(
                module.as_type(id),
                Some(Type::Pointer { storage_class: "StorageBuffer" | "Workgroup", .. })
            )
        };
        for instruction in module.instructions() {
            let declared = instruction.result().and_then(|id| module.as_type(id));
            match declared {
                Some(Type::Int { width, .. }) => _ = contents.integer_widths.insert(width),
                Some(Type::Float { width }) => _ = contents.float_widths.insert(width),
                Some(Type::Vector { count, .. }) => contents.has_long_vector |= count > 4,
                _ => {}
            }
            contents.has_image |=
                instruction.opcode() == op::TypeImage || instruction.opcode() == op::TypeSampler;
            contents.has_atomic |= instruction.name().starts_with("OpAtomic");
            contents.has_scope |= instruction.kinds().contains(&WordKind::Scope);
            let only_addresses = instruction.opcode().is_variable()
                || matches!(instruction.opcode(), op::AccessChain | op::InBoundsAccessChain);
            contents.has_pointer_as_value |= !only_addresses
                && instruction.used_ids().any(|it| is_variable_pointer(it.id))
                || matches!(instruction.opcode(), op::PtrEqual | op::PtrNotEqual);
        }
        contents
    }

    /// `None` for a feature that is for none of these things.
    fn may_need(&self, name: &[u8]) -> Option<bool> {
        let (integer, float) =
            (|width| self.integer_widths.contains(&width), |width| self.float_widths.contains(&width));
        Some(match str::from_utf8(name).ok()? {
            "Int8" => integer(8),
            "Int16" => integer(16),
            "Int64" => integer(64),
            "Int64Atomics" => integer(64) && self.has_atomic,
            "Int64ImageEXT" => integer(64) && self.has_image,
            "Float16" | "Float16Buffer" => float(16),
            "Float64" => float(64),
            "Vector16" => self.has_long_vector,
            "LongVectorEXT" if self.has_long_vector => true,
            "VariablePointers" | "VariablePointersStorageBuffer" => self.has_pointer_as_value,
            // The values of scopes and memory semantics have needs too.
            "AtomicStorage" | "RayTracingKHR" if self.has_scope => true,
            name if name.starts_with("SPV_AMD_") => true,
            name if name.starts_with("SPV_") => return None,
            name if name.contains("16Bit") || name.starts_with("Storage") && name.ends_with("16") => {
                integer(16) || float(16)
            }
            name if name.contains("8BitAccess") || name == "StoragePushConstant8" => integer(8) || float(8),
            name if ["Image", "Sampled", "StorageImage"].iter().any(|it| name.starts_with(it)) => {
                self.has_image
            }
            _ => return None,
        })
    }
}
