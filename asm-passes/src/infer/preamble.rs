//! The memory model, and the execution modes that have one possible value.

use foldhash::HashSet;

use super::accesses::{AccessKind, built_in_accesses, function_of};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::StorageClass::PhysicalStorageBuffer;
use spirv_asm_core::grammar::{
    AddressingModel, BuiltIn, Capability, Entry, Enumerant, ExecutionMode, MemoryModel, WordKind, kind, op,
};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    Builder, CallGraph, Features, IdOperand, Instruction, Module, NarrowTypes, Section, Stages, Target,
    Unmet, entry_points, find_unmet, terms,
};

pub(super) fn add_memory_model(builder: &mut Builder<'_>, target: Target) {
    let module = &*builder.module;
    if module.memory_model().is_some() {
        return;
    }
    let features = Features::of(module);
    let is_kernel = features.has_capability(Capability::Kernel)
        || entry_points(module).any(|(_, stage)| stage == Stages::KERNEL)
        || target.env.is_some_and(|env| env.name().starts_with("opencl"));
    let mut classes = module.instructions().filter_map(Instruction::storage_class);
    let is_physical = classes.any(|class| class == PhysicalStorageBuffer);
    let addressing =
        if is_physical { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
    let (addressing, memory) = match is_kernel {
        true => (AddressingModel::Physical64, MemoryModel::OpenCL),
        false if needs_vulkan_model(module, features) => (addressing, MemoryModel::Vulkan),
        false => (addressing, MemoryModel::GLSL450),
    };
    let cause = entry_points(module).next().map(|(entry_point, _)| entry_point).or(module.at_position(0));
    let span = cause.map(Instruction::span).unwrap_or_default();
    builder.add(op::MemoryModel, span, terms![addressing, memory]);
}

/// Whether `capability` is among those that enable `entry`.
fn is_enabled_by(entry: &Entry, capability: Capability) -> bool {
    entry.needs.capabilities().any(|listed| listed.value == capability.word())
}

fn needs_vulkan_model(module: &Module, mut features: Features) -> bool {
    let mut is_needed = features.has_capability(Capability::VulkanMemoryModel);
    find_unmet(module, &mut features, NarrowTypes::Pass, &mut |need, _, _| {
        let Unmet::Capability(entry) = need else { return };
        is_needed |= is_enabled_by(entry, Capability::VulkanMemoryModel)
            || is_enabled_by(entry, Capability::CooperativeMatrixKHR);
    });
    is_needed || module.instructions().any(|user| user.ids().any(|id| has_vulkan_constant(module, user, id)))
}

/// Whether an operand is a scope or semantics that only Vulkan's memory model has.
fn has_vulkan_constant(module: &Module, instruction: Instruction<'_>, operand: IdOperand) -> bool {
    let asks = |entry| is_enabled_by(entry, Capability::VulkanMemoryModel);
    let value = || module.constant_bits(operand.id).map(|bits| bits as u32);
    match instruction.kinds()[operand.place.word as usize] {
        WordKind::Scope => value().and_then(|word| kind::Scope.by_value(word)).is_some_and(asks),
        WordKind::Semantics => kind::MemorySemantics.bits(value().unwrap_or(0)).flatten().any(asks),
        _ => false,
    }
}

pub(super) fn add_modes(builder: &mut Builder<'_>, target: Target) {
    for (function, mode, span) in missing_modes(builder.module, target) {
        builder.add(op::ExecutionMode, span, terms![function, mode]);
    }
}

/// Each missing execution mode with its function, and the text that calls for it.
fn missing_modes(module: &Module, target: Target) -> Vec<(Id, ExecutionMode, Span)> {
    let fragments = collect_vec(entry_points(module).filter(|&(_, stage)| stage == Stages::FRAGMENT));
    if fragments.is_empty() {
        return Vec::new();
    }
    let mut given = HashSet::default();
    for mode in module.section(Section::ExecutionModes) {
        // An instruction with an error may be the mode that seems to be missing.
        let Some((function, mode)) = mode.id_at(1).zip(mode.enumerant::<ExecutionMode>()) else {
            return Vec::new();
        };
        given.insert((function.id, mode.word()));
    }
    // OpenGL has both origins.
    let has_one_origin = !target.env.is_some_and(|env| env.name().starts_with("opengl"));
    let callers = CallGraph::of(module).reversed();
    let writers = |built_in| {
        let accesses = built_in_accesses(module, built_in);
        let seeds = accesses.iter().map(|(_, access)| (access.function, access.kind == AccessKind::Write));
        callers.propagate(collect_vec(seeds), false, bool::max)
    };
    let writes_depth = writers(BuiltIn::FragDepth);
    let writes_stencil = writers(BuiltIn::FragStencilRefEXT);
    let mut missing = Vec::new();
    for (entry_point, _) in fragments {
        let Some(IdOperand { id, .. }) = entry_point.entry_function() else { continue };
        let Some(function) = function_of(module, entry_point) else { continue };
        let needs_origin = has_one_origin && !given.contains(&(id, ExecutionMode::OriginLowerLeft.word()));
        for (mode, is_needed) in [
            (ExecutionMode::OriginUpperLeft, needs_origin),
            (ExecutionMode::DepthReplacing, writes_depth[function]),
            (ExecutionMode::StencilRefReplacingEXT, writes_stencil[function]),
        ] {
            if is_needed && given.insert((id, mode.word())) {
                missing.push((id, mode, entry_point.span()));
            }
        }
    }
    missing
}
