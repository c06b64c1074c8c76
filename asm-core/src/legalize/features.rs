//! Adds the capabilities and extensions that a module needs.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::binary::push_string;
use crate::compiled_once::sort_by_key;
use crate::diagnostic::Span;
use crate::grammar::{Entry, kind, op};
use crate::module::analysis::{Features, NarrowTypes, Unmet, find_unmet};
use crate::module::{Handle, Home, Instruction, Module, Section, Term};
use crate::typing::Types;

/// Where several capabilities would do and none fits, nothing is added, and the checks ask for one.
/// Returns whether anything was missing, which may be a narrow type's capability that `narrow_types` leaves for later.
pub(super) fn complete_features(
    module: &mut Module,
    also: &BTreeSet<u32>,
    narrow_types: NarrowTypes,
) -> bool {
    let mut features = Features::of(module);
    let span = module.memory_model().map(Instruction::span).unwrap_or_default();
    let mut capabilities =
        Vec::from_iter(also.iter().filter_map(|&it| Some((kind::Capability.by_value(it)?, span))));
    capabilities.iter().for_each(|&(capability, _)| features.add_capability(capability));

    let mut needs = unmet(module, &features);
    let has_needs = !needs.is_empty() || !capabilities.is_empty();
    // A need with one choice may settle one with several, and an execution model comes before all that it allows.
    sort_by_key(&mut needs, |(need, _)| {
        if let Unmet::Capability(entry) = need { entry.needs.usable_capabilities().count() } else { 1 }
    });
    for (need, place) in needs {
        let capability = match need {
            Unmet::Capability(entry) if entry.needs.capabilities().any(|it| features.includes(it)) => None,
            Unmet::Capability(entry) => fitting_capability(module, &features, entry, module.get(place)),
            Unmet::Width { width: 8 | 16, .. } if narrow_types == NarrowTypes::Pass => None,
            Unmet::Width { capability, .. } => kind::Capability.by_name(capability.as_bytes()),
            _ => None,
        };
        if let Some(capability) = capability.filter(|it| !features.includes(it)) {
            features.add_capability(capability);
            capabilities.push((capability, module.get(place).span()));
        }
    }
    if !has_needs {
        return false;
    }
    let mut implied = Features::default();
    capabilities.iter().flat_map(|(it, _)| it.needs.capabilities()).for_each(|it| implied.add_capability(it));
    let mut added = Vec::new();
    for (capability, span) in capabilities.into_iter().filter(|(it, _)| !implied.includes(it)) {
        added.push((
            Section::Capabilities,
            module.imply(op::Capability, span, &[Term::Word(capability.value)]),
        ));
    }
    add(module, added);
    add_extensions(module, features);
    true
}

/// The capabilities stand first in the module, so their extensions settle the needs of what they enable.
fn add_extensions(module: &mut Module, mut features: Features) {
    let mut extensions = Vec::new();
    find_unmet(module, &mut features, NarrowTypes::Pass, &mut |need, place, features| {
        let Unmet::Extension(_, needs) = need else { return };
        if let Some(extension) = needs.extensions.iter().min_by_key(|name| vendor_rank(name)) {
            features.add_extension(extension);
            extensions.push((extension, module.get(place.instruction).span()));
        }
    });
    let extension = |(name, span): (&&str, Span)| {
        let mut words = Vec::new();
        push_string(&mut words, name.as_bytes());
        (Section::Extensions, module.imply(op::Extension, span, &[Term::Words(&words)]))
    };
    let added = extensions.into_iter().map(extension).collect();
    add(module, added);
}

/// The added instructions go to the start of the module, after any of their own and of earlier sections, wherever the rest stands.
fn add(module: &mut Module, added: Vec<(Section, Handle)>) {
    let Some(&(section, _)) = added.first() else { return };
    let is_earlier = |it: &Instruction<'_>| matches!(it.home(), Some(Home::Global(home)) if home <= section);
    module.insert(
        module.instructions().take_while(is_earlier).count(),
        added.into_iter().map(|(_, it)| it).collect(),
    );
}

/// Each unmet need with its instruction. Of the instructions with one need and one result type, only the first is given.
fn unmet(module: &Module, features: &Features) -> Vec<(Unmet, Handle)> {
    let (mut needs, mut seen) = (Vec::new(), HashSet::default());
    find_unmet(module, &mut features.clone(), NarrowTypes::NeedCapability, &mut |need, place, _| {
        let result_type = module.get(place.instruction).result_type().map(|it| it.id);
        if !matches!(need, Unmet::Capability(entry) if !seen.insert((std::ptr::from_ref(entry), result_type)))
        {
            needs.push((need, place.instruction));
        }
    });
    needs
}

/// Khronos comes before a group of vendors, and that before one vendor.
fn vendor_rank(name: &str) -> usize {
    ["KHR", "EXT"].iter().position(|vendor| name.contains(vendor)).unwrap_or(2)
}

fn fitting_capability(
    module: &Module,
    features: &Features,
    entry: &Entry,
    user: Instruction<'_>,
) -> Option<&'static Entry> {
    let mut choices = Vec::from_iter(entry.needs.usable_capabilities());
    let entry_points = || module.outline().section(module, Section::EntryPoints);
    let has_stage = |stage: &str| {
        entry_points().any(|it| it.enumerant(&kind::ExecutionModel).is_some_and(|(name, _)| name == stage))
    };
    let version = module.version.version;
    let float_width =
        || Some(Types::of(module).numbers(user.result_type()?.id).filter(|it| it.count == 1)?.width);

    let suits_stages = |capability: &Entry| match capability.name {
        _ if user.opcode() == op::EntryPoint => true,
        "Kernel" | "Addresses" => features.has_capability("Kernel"),
        "Shader" | "ImageQuery" | "BitInstructions" => {
            features.has_capability("Shader") == (capability.name != "BitInstructions")
        }
        "Geometry" | "MultiViewport" => has_stage("Fragment") || has_stage("Geometry"),
        "ShaderLayer" | "ShaderViewportIndex" | "ShaderViewportIndexLayerEXT" => {
            has_stage("Vertex") || has_stage("TessellationEvaluation")
        }
        // A module with one of these stages has their capability already.
        name => !["Tessellation", "RayTracingNV", "RayTracingKHR", "MeshShading", "PhysicalStorage"]
            .iter()
            .any(|it| name.starts_with(it)),
    };
    let suits_instruction = |capability: &Entry| match capability.name {
        name if name.starts_with("AtomicFloat") => {
            float_width().is_some_and(|width| name.contains(&width.to_string()))
        }
        // The other two go with group operations that ask for them.
        name => !matches!(name, "GroupNonUniformClustered" | "GroupNonUniformPartitionedEXT"),
    };
    let is_in_core = |capability: &Entry| capability.needs.since.is_some_and(|since| since <= version);
    let has_extension =
        |capability: &Entry| capability.needs.extensions.iter().any(|it| features.has_extension(it));
    let is_available = |capability: &Entry| is_in_core(capability) || !capability.needs.extensions.is_empty();
    let rank = |capability: &Entry| capability.needs.extensions.iter().map(|it| vendor_rank(it)).min();

    if choices.len() > 1 {
        choices.retain(|it| suits_stages(it) && suits_instruction(it) && is_available(it));
    }
    let preference = |it: &Entry| (!is_in_core(it), !has_extension(it), rank(it).filter(|_| !is_in_core(it)));
    let best = choices.iter().map(|it| preference(it)).min()?;
    choices.retain(|it| preference(it) == best);
    choices.pop().filter(|_| choices.is_empty())
}
