//! Finds how the code accesses global variables, and in which stages. It runs before result types are known.

use foldhash::HashMap;

use spirv_asm_core::compiled_once::opaque;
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

/// The accesses of each of `variables`, in the order of the code.
pub(super) fn accesses<'m>(
    module: &'m Module,
    variables: impl Iterator<Item = Id>,
) -> HashMap<Id, Vec<VariableAccess<'m>>> {
    let mut roots: HashMap<Id, Id> = variables.map(|id| (id, id)).collect();
    let mut all: HashMap<_, _> = roots.keys().map(|&id| (id, Vec::new())).collect();
    if all.is_empty() {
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
                if kind == AccessKind::Pointer {
                    roots.extend(instruction.result().map(|id| (id, root)));
                }
                let is_direct = root == operand.id;
                all.entry(root).or_default().push(VariableAccess { instruction, function, kind, is_direct });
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
    CallGraph::of(module).propagate(starts.collect(), Stages::NONE, Stages::or)
}

/// The accesses of all variables that are decorated as `built_in`.
pub(super) fn built_in_accesses(module: &Module, built_in: BuiltIn) -> Vec<VariableAccess<'_>> {
    let variables = decorated_as(module, built_in).filter(|(_, member)| member.is_none()).map(|(id, _)| id);
    accesses(module, variables).into_values().flatten().collect()
}

/// The ids, or their members, that are decorated as `built_in`.
pub(super) fn decorated_as(module: &Module, built_in: BuiltIn) -> impl Iterator<Item = (Id, Option<u32>)> {
    let annotations = module.section(Section::Annotations);
    let of_built_in = annotations.filter(move |annotation| annotation.enumerant() == Some(built_in));
    opaque!(of_built_in.flat_map(Instruction::decorated).map(|given| (given.target.id, given.member)))
}
