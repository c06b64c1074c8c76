//! The operations that work across invocations, and so must not run before those have met.

use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Block, CallGraph, FunctionIndex, Instruction, Module};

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

/// How an instruction depends on the invocations that run it together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependence {
    None,
    /// It is defined only if all invocations run it, as a barrier or a derivative is.
    NeedsAll,
    /// It is a subgroup operation: any of them may be active, and its result depends on which.
    SeesActive,
}

/// For each function, the highest [`Dependence`] of its instructions and of the functions that it calls.
pub(in crate::legalize) struct Convergence(DenseMap<FunctionIndex, Dependence>);

impl Convergence {
    /// An imported function may do anything, so it counts as having a subgroup operation.
    pub fn of(module: &Module) -> Self {
        let mut seeds = Vec::new();
        for (index, function) in module.outline().functions.iter() {
            let own = function.handles().map(|handle| dependence(module.get(handle))).max();
            seeds.push((index, own.filter(|_| function.has_label).unwrap_or(Dependence::SeesActive)));
        }
        Self(CallGraph::of(module).reversed().propagate(seeds, Dependence::None, Dependence::max))
    }

    /// The first instruction of a block that has the block's highest dependence, unless that is none.
    pub(super) fn highest_in<'m>(
        &self,
        module: &'m Module,
        function: FunctionIndex,
        block: &Block,
    ) -> Option<(Dependence, Instruction<'m>)> {
        if self.0[function] == Dependence::None {
            return None;
        }
        let of_instruction = |instruction: Instruction<'_>| match instruction.callee() {
            Some(callee) => {
                let callee = module.outline().function_named(module, callee.id);
                callee.map_or(Dependence::SeesActive, |callee| self.0[callee])
            }
            None => dependence(instruction),
        };
        let code = block.code().rev().map(|handle| module.get(handle));
        let highest = code.max_by_key(|&instruction| of_instruction(instruction))?;
        Some((of_instruction(highest), highest)).filter(|&(dependence, _)| dependence != Dependence::None)
    }
}

fn dependence(instruction: Instruction<'_>) -> Dependence {
    let name = instruction.own_name();
    let is_convergent = match instruction.entry().map_or("", |entry| entry.class) {
        "Derivative" | "Non-Uniform" | "Group" => true,
        "Barrier" => instruction.opcode() != op::MemoryBarrier,
        "Image" | "Extension" | "Reserved" | "Memory" | "@exclude" => {
            name.len() > "OpAccessChain".len() && NAME_PARTS.iter().any(|part| name.contains(part))
                || instruction.scopes().any(|(_, is_execution_scope)| is_execution_scope)
        }
        _ => instruction.name().starts_with("OpCooperativeMatrix"),
    };
    if !is_convergent {
        Dependence::None
    } else if ["NonUniform", "OpSubgroup", "Invocation"].iter().any(|part| name.contains(part))
        && !name.contains("Interlock")
    {
        Dependence::SeesActive
    } else {
        Dependence::NeedsAll
    }
}
