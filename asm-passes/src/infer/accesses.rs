//! Finds how the code accesses global variables, and in which stages. It runs before result types are known.

use foldhash::HashMap;

use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::GlslStd450::{Frexp, Modf};
use spirv_asm_core::grammar::{BuiltIn, MemoryModel, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{CallGraph, FunctionIndex, Instruction, Module, Section, Stages, entry_points};

#[derive(Clone, Copy)]
pub(super) struct VariableAccess<'m> {
    pub instruction: Instruction<'m>,
    pub function: FunctionIndex,
    pub kind: AccessKind,
    /// Whether the instruction names the variable itself, and not a pointer into it.
    pub is_direct: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessKind {
    Write,
    /// An access chain, or a copy of the pointer.
    Pointer,
    Read,
}

/// The accesses of `variables`, each with its variable, in the order of the code.
pub(super) fn accesses<'m>(module: &'m Module, variables: &[Id]) -> Vec<(Id, VariableAccess<'m>)> {
    let mut roots = HashMap::from_iter(variables.iter().map(|&id| (id, id)));
    let mut all = Vec::new();
    if roots.is_empty() {
        return all;
    }
    for (function, code) in module.outline().functions.iter() {
        let instructions = code.handles().map(|handle| module.get(handle));
        for instruction in instructions.filter(|instruction| !instruction.only_describes()) {
            for (position, operand) in instruction.id_arguments().enumerate() {
                let Some(&root) = roots.get(&operand.id) else { continue };
                let has_output = || matches!(instruction.extended(), Some(Modf | Frexp));
                let kind = match (instruction.opcode(), position) {
                    (op::Store | op::CopyMemory | op::CopyMemorySized, 0) => AccessKind::Write,
                    (op::ExtInst, 1) if has_output() => AccessKind::Write,
                    (op::AccessChain | op::InBoundsAccessChain | op::CopyObject, 0) => AccessKind::Pointer,
                    _ => AccessKind::Read,
                };
                if let (AccessKind::Pointer, Some(pointer)) = (kind, instruction.result()) {
                    roots.insert(pointer, root);
                }
                let is_direct = root == operand.id;
                all.push((root, VariableAccess { instruction, function, kind, is_direct }));
            }
        }
    }
    all
}

pub(super) fn is_kernel(module: &Module) -> bool {
    module.memory_model().and_then(Instruction::enumerant) == Some(MemoryModel::OpenCL)
}

pub(super) fn function_of(module: &Module, entry_point: Instruction<'_>) -> Option<FunctionIndex> {
    module.outline().function_named(module, entry_point.entry_function()?.id)
}

/// The stages in which each function runs.
pub(super) fn stages_of_functions(module: &Module) -> DenseMap<FunctionIndex, Stages> {
    let starts = entry_points(module).filter_map(|(entry, stage)| Some((function_of(module, entry)?, stage)));
    CallGraph::of(module).propagate(collect_vec(starts), Stages::NONE, Stages::or)
}

/// The accesses of all variables that are decorated as `built_in`.
pub(super) fn built_in_accesses(module: &Module, built_in: BuiltIn) -> Vec<(Id, VariableAccess<'_>)> {
    let variables =
        decorated_as(module, built_in).into_iter().filter(|(_, member)| member.is_none()).map(|(id, _)| id);
    accesses(module, &collect_vec(variables))
}

/// The ids, or their members, that are decorated as `built_in`.
pub(super) fn decorated_as(module: &Module, built_in: BuiltIn) -> Vec<(Id, Option<u32>)> {
    let mut targets = Vec::new();
    let annotations = module.section(Section::Annotations);
    for annotation in annotations.filter(|given| given.enumerant() == Some(built_in)) {
        for given in annotation.decorated() {
            targets.push((given.target.id, given.member));
        }
    }
    targets
}
