//! The memory model, and the execution modes that have one possible value.

use foldhash::HashSet;

use super::Declarer;
use super::accesses::{AccessKind, accesses, function_of, variables_of, with_callers};
use crate::check::Target;
use crate::diagnostic::Span;
use crate::grammar::{Entry, WordKind, kind, op};
use crate::id::Id;
use crate::module::analysis::{Features, NarrowTypes, Stages, Unmet, entry_points, find_unmet};
use crate::module::{IdOperand, Instruction, Module, Section, Term};

/// An output, and the mode that a fragment shader needs to write it.
const REPLACING: [(&str, &str); 2] =
    [("FragDepth", "DepthReplacing"), ("FragStencilRefEXT", "StencilRefReplacingEXT")];

pub(super) fn add_memory_model(declarer: &mut Declarer<'_>, target: Target) {
    let module = &*declarer.module;
    if module.memory_model().is_some() {
        return;
    }
    let features = Features::of(module);
    let is_kernel = features.has_capability("Kernel")
        || entry_points(module).any(|(_, stage)| stage == Stages::KERNEL)
        || target.env.is_some_and(|env| env.name().starts_with("opencl"));
    let has_addresses =
        || module.instructions().any(|it| it.storage_class() == Some("PhysicalStorageBuffer"));
    let models = match is_kernel {
        true => ["Physical64", "OpenCL"],
        false => [
            if has_addresses() { "PhysicalStorageBuffer64" } else { "Logical" },
            if needs_vulkan_model(module, features) { "Vulkan" } else { "GLSL450" },
        ],
    };
    let cause = entry_points(module).map(|(it, _)| it).chain(module.at_position(0)).next();
    declarer.add(op::MemoryModel, cause.map(Instruction::span).unwrap_or_default(), &models.map(Term::Name));
}

fn needs_vulkan_model(module: &Module, mut features: Features) -> bool {
    let mut is_needed = features.has_capability("VulkanMemoryModel");
    find_unmet(module, &mut features, NarrowTypes::Pass, &mut |need, _, _| {
        let Unmet::Capability(entry) = need else { return };
        is_needed |= entry
            .needs
            .capabilities()
            .any(|it| matches!(it.name, "VulkanMemoryModel" | "CooperativeMatrixKHR"));
    });
    is_needed || module.instructions().any(|it| it.ids().any(|id| has_vulkan_constant(module, it, id)))
}

/// Whether an operand is a scope or semantics that only Vulkan's memory model has.
fn has_vulkan_constant(module: &Module, instruction: Instruction<'_>, operand: IdOperand) -> bool {
    let asks = |entry: &Entry| entry.needs.capabilities().any(|it| it.name == "VulkanMemoryModel");
    let value = || module.constant_bits(operand.id).map(|bits| bits as u32);
    match instruction.kinds()[operand.place.word as usize] {
        WordKind::Scope => value().and_then(|it| kind::Scope.by_value(it)).is_some_and(asks),
        WordKind::Semantics => value().is_some_and(|it| kind::MemorySemantics.bits(it).flatten().any(asks)),
        _ => false,
    }
}

pub(super) fn add_modes(declarer: &mut Declarer<'_>, target: Target) {
    for (function, mode, span) in missing_modes(declarer.module, target) {
        declarer.add(op::ExecutionMode, span, &[Term::Id(function), Term::Name(mode)]);
    }
}

/// Each missing execution mode with its function, and the text that calls for it.
fn missing_modes(module: &Module, target: Target) -> Vec<(Id, &'static str, Span)> {
    let fragments = Vec::from_iter(
        entry_points(module).filter(|&(_, stage)| stage == Stages::FRAGMENT).map(|(it, _)| it),
    );
    let modes = module.outline().section(module, Section::ExecutionModes);
    // An instruction with an error may be the mode that seems to be missing.
    let given = modes.map(|it| Some((it.id_at(1)?.id, it.enumerant(&kind::ExecutionMode)?.0)));
    let Some(mut given) = given.collect::<Option<HashSet<_>>>().filter(|_| !fragments.is_empty()) else {
        return Vec::new();
    };
    // OpenGL has both origins.
    let has_one_origin = !target.env.is_some_and(|env| env.name().starts_with("opengl"));
    let replacing = REPLACING.map(|(built_in, mode)| {
        let all = accesses(module, variables_of(module, built_in)).into_values().flatten();
        (
            mode,
            with_callers(
                module,
                all.filter(|it| it.kind == AccessKind::Write).map(|it| it.function).collect(),
            ),
        )
    });
    let mut missing = Vec::new();
    for entry_point in fragments {
        let (Some(id), Some(function)) =
            (entry_point.entry_function().map(|it| it.id), function_of(module, entry_point))
        else {
            continue;
        };
        let origin =
            (has_one_origin && !given.contains(&(id, "OriginLowerLeft"))).then_some("OriginUpperLeft");
        let modes = origin
            .into_iter()
            .chain(replacing.iter().filter(|(_, writes)| writes[function]).map(|&(mode, _)| mode));
        missing.extend(
            modes.filter(|&mode| given.insert((id, mode))).map(|mode| (id, mode, entry_point.span())),
        );
    }
    missing
}
