//! Finds how the code accesses global variables, and in which stages. It runs before result types are known.

use foldhash::HashMap;

use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::GlslStd450::{Frexp, Modf};
use spirv_asm_core::grammar::{BuiltIn, MemoryModel, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseLists, DenseMap};
use spirv_asm_ir::analysis::{CallGraph, Stages, Type, entry_points};
use spirv_asm_ir::module::{FunctionIndex, Instruction, Module, Section};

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

/// The storage class of a pointer type, and its pointee if it is typed.
pub(super) fn as_pointer(module: &Module, type_id: Id) -> Option<(StorageClass, Option<Id>)> {
    let Type::Pointer { storage_class, pointee } = module.as_type(type_id)? else { return None };
    Some((storage_class, pointee))
}

pub(super) fn function_of(module: &Module, entry_point: Instruction<'_>) -> Option<FunctionIndex> {
    module.outline().function_named(module, entry_point.entry_function()?.id)
}

/// The stages in which each function runs.
pub(super) fn stages_of_functions(module: &Module) -> DenseMap<FunctionIndex, Stages> {
    let calls = CallGraph::of(module);
    let mut stages = DenseMap::filled(module.outline().functions.len(), Stages::NONE);
    let starts = entry_points(module).filter_map(|(entry, stage)| Some((function_of(module, entry)?, stage)));
    let mut pending = Vec::from_iter(starts);
    while let Some((function, stage)) = pending.pop() {
        if !stages[function].includes(stage) {
            stages[function] = stages[function].or(stage);
            pending.extend(calls.callees(function).iter().map(|&callee| (callee, stage)));
        }
    }
    stages
}

/// Marks the functions `seeds` and all that call them, directly or not.
pub(super) fn with_callers(module: &Module, mut seeds: Vec<FunctionIndex>) -> DenseMap<FunctionIndex, bool> {
    let calls = CallGraph::of(module);
    let all = &module.outline().functions;
    let pairs =
        all.keys().flat_map(|caller| calls.callees(caller).iter().map(move |&callee| (callee, caller)));
    let callers = DenseLists::new(all.len(), &Vec::from_iter(pairs));
    let mut is_marked = DenseMap::filled(all.len(), false);
    while let Some(function) = seeds.pop() {
        if !std::mem::replace(&mut is_marked[function], true) {
            seeds.extend(&callers[function]);
        }
    }
    is_marked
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
