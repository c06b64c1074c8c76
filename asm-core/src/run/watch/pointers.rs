//! What the code does with its pointers, as far as that decides how their indexes can be checked.

use foldhash::{HashMap, HashSet};

use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{FunctionIndex, IdOperand, Instruction, Module};
use crate::run::{Program, parameters};

pub(super) fn is_in_buffer(module: &Module, pointer: Id) -> bool {
    let pointer_type = module.type_of(pointer).and_then(|type_id| module.as_type(type_id));
    matches!(pointer_type, Some(Type::Pointer { storage_class: "StorageBuffer" | "Uniform", .. }))
}

/// The pointers that a call passes and that the callee is sure to reach memory through, since its first block does.
/// `by_callee` keeps the positions of those parameters.
pub(super) fn accessed_arguments(
    module: &Module,
    call: Instruction<'_>,
    by_callee: &mut HashMap<FunctionIndex, Vec<bool>>,
) -> Vec<IdOperand> {
    let Some(callee) = call.callee().and_then(|callee| module.outline().function_named(module, callee.id))
    else {
        return Vec::new();
    };
    let is_accessed = by_callee.entry(callee).or_insert_with(|| {
        let first_block = module.outline().functions[callee].blocks.values().first();
        let code = first_block.into_iter().flat_map(|block| module.each(&block.body));
        let accessed =
            HashSet::from_iter(code.flat_map(Instruction::accessed_pointers).map(|pointer| pointer.id));
        parameters(module, callee)
            .map(|parameter| parameter.result().is_some_and(|id| accessed.contains(&id)))
            .collect()
    });
    let arguments = call.id_arguments().skip(1).zip(is_accessed.iter());
    arguments.filter(|&(_, &is_accessed)| is_accessed).map(|(argument, _)| argument).collect()
}

pub(super) fn observes_pointer(instruction: Instruction<'_>) -> bool {
    steps_pointer(instruction)
        || matches!(
            instruction.opcode(),
            op::PtrEqual
                | op::PtrNotEqual
                | op::PtrDiff
                | op::UntypedPtrAccessChainKHR
                | op::UntypedInBoundsPtrAccessChainKHR
        )
}

/// The pointers whose values can show, as in a comparison, and all that they are made from. They must keep their indexes.
pub(super) fn escaping_pointers(program: &Program<'_>) -> HashSet<Id> {
    let (mut escaping, mut derived) = (HashSet::default(), Vec::new());
    for instruction in program.entry.instructions(&program.module).filter(|it| !it.is_remark()) {
        let base = instruction.base_pointer().filter(|_| !steps_pointer(instruction));
        derived.extend(instruction.result().zip(base));
        let is_plain = |it: &IdOperand| {
            Some(*it) == base || instruction.accessed_pointers().any(|pointer| pointer == *it)
        };
        escaping.extend(instruction.used_ids().filter(|it| !is_plain(it)).map(|it| it.id));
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
