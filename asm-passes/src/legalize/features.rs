//! Adds the capabilities and extensions that a module needs.

use foldhash::HashSet;

use super::sorted_unique;
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::grammar::{Capability, Entry, Enumerant, ExecutionModel, kind, op};
use spirv_asm_ir::{
    Builder, Features, Handle, Instruction, Module, NarrowTypes, Section, Term, Types, Unmet, find_unmet,
    terms,
};

/// Adds what the grammar requires, and the capabilities with the numbers `also`.
/// Where several capabilities would do and none fits best, none is added, and the checks ask for one.
///
/// Returns whether anything was missing, even a narrow type's capability that `narrow_types` leaves for later.
pub(super) fn complete_features(module: &mut Module, also: Vec<u32>, narrow_types: NarrowTypes) -> bool {
    let mut features = Features::of(module);
    let span = module.memory_model().map(Instruction::span).unwrap_or_default();
    let mut capabilities = Vec::new();
    for capability in sorted_unique(also).iter().filter_map(|&number| kind::Capability.by_value(number)) {
        features.add_capability(capability);
        capabilities.push((capability, span));
    }
    let mut needs = unmet(module, &features);
    if needs.is_empty() && capabilities.is_empty() {
        return false;
    }
    // A need with one choice may settle one with several, and an execution model comes before all that it allows.
    sort_by_key(&mut needs, |(need, _)| {
        if let Unmet::Capability(entry) = need { entry.needs.usable_capabilities().count() } else { 1 }
    });
    for (need, user) in needs {
        let is_declared = |capability| features.includes(capability);
        let capability = match need {
            Unmet::Capability(entry) if entry.needs.capabilities().any(is_declared) => None,
            Unmet::Capability(entry) => fitting_capability(module, &features, entry, module.get(user)),
            Unmet::Width { width: 8 | 16, .. } if narrow_types == NarrowTypes::Pass => None,
            Unmet::Width { capability, .. } => Some(capability.entry()),
            _ => None,
        };
        if let Some(capability) = capability.filter(|&capability| !is_declared(capability)) {
            features.add_capability(capability);
            capabilities.push((capability, module.get(user).span()));
        }
    }
    let mut implied = Features::default();
    for capability in capabilities.iter().flat_map(|(capability, _)| capability.needs.capabilities()) {
        implied.add_capability(capability);
    }
    let mut builder = Builder::new(module);
    for &(capability, span) in capabilities.iter().filter(|(capability, _)| !implied.includes(capability)) {
        builder.add(op::Capability, span, terms![capability.value]);
    }
    builder.finish();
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
    let mut builder = Builder::new(module);
    for (name, span) in extensions {
        builder.add(op::Extension, span, &[Term::String(name.as_bytes())]);
    }
    builder.finish();
}

/// Each unmet need with its instruction. Of the instructions with one need and one result type, only the first is given.
fn unmet(module: &Module, features: &Features) -> Vec<(Unmet, Handle)> {
    let mut needs = Vec::new();
    let mut seen = HashSet::default();
    find_unmet(module, &mut features.clone(), NarrowTypes::NeedCapability, &mut |need, place, _| {
        let result_type = module.get(place.instruction).result_type().map(|operand| operand.id);
        let mut is_repeat = |entry| !seen.insert((std::ptr::from_ref(entry), result_type));
        if !matches!(need, Unmet::Capability(entry) if is_repeat(entry)) {
            needs.push((need, place.instruction));
        }
    });
    needs
}

/// Khronos comes before a group of vendors, and that before one vendor.
fn vendor_rank(name: &str) -> usize {
    ["KHR", "EXT"].iter().position(|vendor| name.contains(vendor)).unwrap_or(2)
}

/// The single best of the capabilities that enable `entry` for the instruction `user`. `None` if there is a tie.
fn fitting_capability(
    module: &Module,
    features: &Features,
    entry: &Entry,
    user: Instruction<'_>,
) -> Option<&'static Entry> {
    use Capability::*;
    use ExecutionModel::{Fragment, TessellationEvaluation, Vertex};
    let has_stage = |stages: [ExecutionModel; 2]| {
        let entry_points = module.section(Section::EntryPoints);
        entry_points.filter_map(Instruction::enumerant).any(|stage| stages.contains(&stage))
    };
    let suits_stages = |capability| match capability {
        _ if user.opcode() == op::EntryPoint => true,
        Kernel | Addresses => features.has_capability(Kernel),
        Shader | ImageQuery => features.has_capability(Shader),
        BitInstructions => !features.has_capability(Shader),
        Geometry | MultiViewport => has_stage([Fragment, ExecutionModel::Geometry]),
        ShaderLayer | ShaderViewportIndex | ShaderViewportIndexLayerEXT => {
            has_stage([Vertex, TessellationEvaluation])
        }
        // A module with one of these stages, or with this addressing model, has the capability already.
        Tessellation | TessellationPointSize | RayTracingNV | RayTracingKHR => false,
        MeshShadingNV | MeshShadingEXT | PhysicalStorageBufferAddresses => false,
        _ => true,
    };
    let has_width = |width| {
        let numbers = user.result_type().and_then(|result_type| Types::of(module).numbers(result_type.id));
        numbers.is_some_and(|numbers| numbers.count == 1 && numbers.width() == width)
    };
    let is_entry = |other: &Entry| std::ptr::eq(other, entry);
    let suits_instruction = |capability| match capability {
        AtomicFloat16AddEXT | AtomicFloat16MinMaxEXT | AtomicFloat16VectorNV => has_width(16),
        AtomicFloat32AddEXT | AtomicFloat32MinMaxEXT => has_width(32),
        AtomicFloat64AddEXT | AtomicFloat64MinMaxEXT => has_width(64),
        // Each of these two is required by a group operation operand, which adds it where it is needed.
        GroupNonUniformClustered | GroupNonUniformPartitionedEXT => false,
        // `Reduce` and the scans list this one for the sake of one instruction.
        GroupNonUniformBallot if kind::GroupOperation.by_value(entry.value).is_some_and(is_entry) => {
            user.opcode() == op::GroupNonUniformBallotBitCount
        }
        _ => true,
    };
    let is_in_core = |choice: &Entry| choice.needs.since.is_some_and(|since| since <= module.version.version);
    let preference = |choice: &Entry| {
        let extensions = choice.needs.extensions;
        let has_extension = extensions.iter().any(|name| features.has_extension(name));
        let rank = extensions.iter().map(|name| vendor_rank(name)).min();
        (!is_in_core(choice), !has_extension, rank.filter(|_| !is_in_core(choice)))
    };

    let mut choices = collect_vec(entry.needs.usable_capabilities());
    if choices.len() > 1 {
        let suits = |capability| suits_stages(capability) && suits_instruction(capability);
        let is_available = |choice: &Entry| is_in_core(choice) || !choice.needs.extensions.is_empty();
        let is_suitable = |choice: &Entry| Capability::from_word(choice.value).is_some_and(suits);
        choices.retain(|choice| is_suitable(choice) && is_available(choice));
    }
    sort_by_key(&mut choices, |choice| preference(choice));
    let (&best, others) = choices.split_first()?;
    others.first().is_none_or(|next| preference(next) != preference(best)).then_some(best)
}
