//! What the code does with some global variables, and in which stages. It needs no types, so it works before they are known.

use foldhash::HashMap;

use crate::compiled_once::opaque;
use crate::grammar::{kind, op};
use crate::id::Id;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::analysis::{CallGraph, Stages, entry_points};
use crate::module::{FunctionIndex, Instruction, Module, Section};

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
        for instruction in code.handles().map(|handle| module.get(handle)).filter(|it| !it.is_remark()) {
            for (position, operand) in instruction.id_arguments().enumerate() {
                let Some(&root) = roots.get(&operand.id) else { continue };
                let kind = match (instruction.opcode(), position) {
                    (op::Store | op::CopyMemory | op::CopyMemorySized, 0) => AccessKind::Write,
                    (op::ExtInst, 1) if matches!(instruction.own_name(), "Modf" | "Frexp") => {
                        AccessKind::Write
                    }
                    (op::AccessChain | op::InBoundsAccessChain | op::CopyObject, 0) => AccessKind::Pointer,
                    _ => AccessKind::Read,
                };
                roots.extend(
                    instruction.result().filter(|_| kind == AccessKind::Pointer).map(|id| (id, root)),
                );
                all.entry(root).or_default().push(VariableAccess {
                    instruction,
                    function,
                    kind,
                    is_direct: root == operand.id,
                });
            }
        }
    }
    all
}

pub(super) fn is_kernel(module: &Module) -> bool {
    matches!(module.memory_model().and_then(|it| it.enumerant(&kind::MemoryModel)), Some(("OpenCL", _)))
}

pub(super) fn function_of(module: &Module, entry_point: Instruction<'_>) -> Option<FunctionIndex> {
    module.outline().function_named(module, entry_point.entry_function()?.id)
}

/// The stages in which each function runs.
pub(super) fn stages_of_functions(module: &Module) -> DenseMap<FunctionIndex, Stages> {
    let (calls, mut stages) =
        (CallGraph::of(module), DenseMap::filled(module.outline().functions.len(), Stages::NONE));
    let mut pending = Vec::from_iter(
        entry_points(module).filter_map(|(it, stage)| Some((function_of(module, it)?, stage))),
    );
    while let Some((function, stage)) = pending.pop() {
        if !stages[function].includes(stage) {
            stages[function] = stages[function].or(stage);
            pending.extend(calls.callees(function).iter().map(|&callee| (callee, stage)));
        }
    }
    stages
}

/// Marks `functions` and all that call them, directly or not.
pub(super) fn with_callers(
    module: &Module,
    mut functions: Vec<FunctionIndex>,
) -> DenseMap<FunctionIndex, bool> {
    let (calls, all) = (CallGraph::of(module), &module.outline().functions);
    let pairs =
        all.keys().flat_map(|caller| calls.callees(caller).iter().map(move |&callee| (callee, caller)));
    let (callers, mut is_marked) =
        (DenseLists::new(all.len(), &Vec::from_iter(pairs)), DenseMap::filled(all.len(), false));
    while let Some(function) = functions.pop() {
        if !std::mem::replace(&mut is_marked[function], true) {
            functions.extend(&callers[function]);
        }
    }
    is_marked
}

/// The variables that are a built-in.
pub(super) fn variables_of<'m>(module: &'m Module, built_in: &'m str) -> impl Iterator<Item = Id> {
    opaque!(decorated_as(module, built_in).filter(|(_, member)| member.is_none()).map(|(id, _)| id))
}

/// The ids, or their members, that are a built-in.
pub(super) fn decorated_as<'m>(
    module: &'m Module,
    built_in: &'m str,
) -> impl Iterator<Item = (Id, Option<u32>)> {
    let annotations = module.outline().section(module, Section::Annotations);
    let of_built_in =
        annotations.filter(move |it| it.enumerant(&kind::BuiltIn).is_some_and(|it| it.0 == built_in));
    opaque!(of_built_in.flat_map(Instruction::decorated).map(|it| (it.target.id, it.member)))
}
