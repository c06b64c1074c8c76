//! What the code does with its pointers, as far as that decides how their indexes can be checked.

use foldhash::{HashMap, HashSet};

use crate::program::{Program, called_function, parameters, value_type};
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{FunctionIndex, IdOperand, Instruction, Module, Type};

pub(super) fn is_in_buffer(module: &Module, pointer: Id) -> bool {
    use StorageClass::{StorageBuffer, Uniform};
    matches!(value_type(module, pointer), Some(Type::Pointer { storage_class: StorageBuffer | Uniform, .. }))
}

/// The pointer arguments of a call that the callee always accesses, since its first block does.
/// `by_callee` caches which parameters those are.
pub(super) fn accessed_arguments(
    module: &Module,
    call: Instruction<'_>,
    by_callee: &mut HashMap<FunctionIndex, Vec<bool>>,
) -> Vec<IdOperand> {
    let Some(callee) = called_function(module, call) else { return Vec::new() };
    let is_accessed = by_callee.entry(callee).or_insert_with(|| {
        let first_block = module.outline().functions[callee].blocks.values().first();
        let code = first_block.into_iter().flat_map(|block| module.each(&block.body));
        let accessed =
            HashSet::from_iter(code.flat_map(Instruction::accessed_pointers).map(|pointer| pointer.id));
        let results = parameters(module, callee).map(Instruction::result);
        results.map(|result| result.is_some_and(|id| accessed.contains(&id))).collect()
    });
    let arguments = call.id_arguments().skip(1).zip(is_accessed.iter());
    arguments.filter(|&(_, &is_accessed)| is_accessed).map(|(argument, _)| argument).collect()
}

pub(super) fn observes_pointer(instruction: Instruction<'_>) -> bool {
    let opcode = instruction.opcode();
    steps_pointer(instruction)
        || matches!(opcode, op::PtrEqual | op::PtrNotEqual | op::PtrDiff)
        || matches!(opcode, op::UntypedPtrAccessChainKHR | op::UntypedInBoundsPtrAccessChainKHR)
}

/// The pointers whose values the code can observe, as by comparing them, and their bases. They must keep their indexes.
pub(super) fn escaping_pointers(program: &Program) -> HashSet<Id> {
    let mut escaping = HashSet::default();
    let mut derived = Vec::new();
    for instruction in program.entry.instructions(&program.module) {
        let base = instruction.base_pointer().filter(|_| !steps_pointer(instruction));
        derived.extend(instruction.result().zip(base));
        for used in instruction.used_ids() {
            if Some(used) != base && instruction.accessed_pointers().all(|pointer| pointer != used) {
                escaping.insert(used.id);
            }
        }
    }
    for (pointer, base) in derived.into_iter().rev() {
        escaping.extend(escaping.contains(&pointer).then_some(base.id));
    }
    escaping
}

pub(super) fn steps_pointer(chain: Instruction<'_>) -> bool {
    matches!(chain.opcode(), op::PtrAccessChain | op::InBoundsPtrAccessChain)
}

/// The pointer that an access chain or a copy starts from, the type that it indexes, and its step and indexes.
/// An untyped chain counts only where it takes a variable for the type that it was declared with.
pub(super) fn chain_parts<'m>(
    module: &Module,
    chain: Instruction<'m>,
) -> Option<(Id, Id, impl Iterator<Item = IdOperand> + use<'m>)> {
    if matches!(chain.opcode(), op::UntypedAccessChainKHR | op::UntypedInBoundsAccessChainKHR) {
        let [base_type, base] = chain.first_ids()?;
        let declared_type = module.definition(base.id)?.data_type()?;
        return (declared_type.id == base_type.id)
            .then(|| (base.id, base_type.id, chain.id_arguments().skip(2)));
    }
    let base = chain.base_pointer()?.id;
    Some((base, module.pointee_of(base)?, chain.id_arguments().skip(1)))
}
