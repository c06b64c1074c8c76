//! The operations that work across invocations, and so must not run before those have met.

use crate::grammar::op;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::analysis::CallGraph;
use crate::module::{Block, FunctionIndex, Instruction, Module};

/// Parts of the names of such operations, beside those that have an execution scope.
const NAME_PARTS: [&str; 12] = [
    "SampleFootprint",
    "SwizzleInvocations",
    "WriteInvocation",
    "ImplicitLod",
    "QueryLod",
    "Subgroup",
    "Group",
    "CooperativeMatrix",
    "Interlock",
    "MeshOutputs",
    "MeshTasks",
    "InterpolateAt",
];

pub(in crate::legalize) struct Convergence(DenseMap<FunctionIndex, bool>);

impl Convergence {
    /// A function counts if it has such an operation, calls one that counts, or is imported.
    pub fn of(module: &Module) -> Self {
        let (functions, calls) = (&module.outline().functions, CallGraph::of(module));
        let pairs = functions
            .keys()
            .flat_map(|caller| calls.callees(caller).iter().map(move |&callee| (callee, caller)));
        let callers = DenseLists::new(functions.len(), &Vec::from_iter(pairs));
        let counts = |&index: &FunctionIndex| {
            !functions[index].has_label || functions[index].handles().any(|it| is_convergent(module.get(it)))
        };
        let (mut pending, mut found) =
            (Vec::from_iter(functions.keys().filter(counts)), DenseMap::filled(functions.len(), false));
        while let Some(function) = pending.pop() {
            if !std::mem::replace(&mut found[function], true) {
                pending.extend(&callers[function]);
            }
        }
        Self(found)
    }

    pub fn is_in(&self, module: &Module, function: FunctionIndex, block: &Block) -> bool {
        self.0[function]
            && block.code().map(|handle| module.get(handle)).any(|instruction| match instruction.callee() {
                Some(callee) => {
                    module.outline().function_named(module, callee.id).is_none_or(|it| self.0[it])
                }
                None => is_convergent(instruction),
            })
    }
}

fn is_convergent(instruction: Instruction<'_>) -> bool {
    match instruction.entry().map_or("", |entry| entry.class) {
        "Derivative" | "Non-Uniform" | "Group" => true,
        "Barrier" => instruction.opcode() != op::MemoryBarrier,
        "Image" | "Extension" | "Reserved" | "Memory" | "@exclude" => {
            let name = instruction.own_name();
            name.len() > "OpAccessChain".len() && NAME_PARTS.iter().any(|part| name.contains(part))
                || instruction.scopes().any(|(_, is_execution_scope)| is_execution_scope)
        }
        _ => instruction.name().starts_with("OpCooperativeMatrix"),
    }
}
