//! Initializes a variable where it is written, though the splice moves it to the entry block.

use rspirv::dr::Builder;

use crate::compiled_once::sort_by_key;
use crate::grammar::op;
use crate::lookup::Key;
use crate::module::{Block, Handle, Instruction, Module, Opening, Term};

/// Whether an instruction of a template may be a `Function` variable with an initializer, once its inputs are known.
pub(super) fn may_have_initializer(instruction: Instruction<'_>) -> bool {
    instruction.opcode().is_variable() && (instruction.initializer().is_some() || instruction.has_hole())
}

/// Adds a store of its initializer after each variable outside an entry block. Once the variable has moved, the
/// initializer alone would take effect only once, and not in each iteration of a loop.
pub(super) fn store_where_written(module: &mut Module, builder: &Builder) {
    let selected = builder.selected_function().and_then(|index| builder.module_ref().functions.get(index));
    let builder_has_entry = selected.is_some_and(|function| !function.blocks.is_empty());
    let is_past_entry = builder.selected_block().is_some_and(|block| block > 0);
    let mut stores = Vec::new();
    for function in module.outline().functions.values() {
        let is_continued = function.opening == Opening::BeforeFragment;
        let mut has_entry = is_continued && builder_has_entry;
        for (index, block) in function.blocks.iter() {
            let needs_stores = match block.label {
                Some(_) => std::mem::replace(&mut has_entry, true),
                None => is_continued && index.index() == 0 && is_past_entry,
            };
            if needs_stores {
                stores.extend(initialized_variables(module, block));
            }
        }
    }
    let mut order = Vec::from_iter(module.instructions().map(|instruction| instruction.handle).enumerate());
    for (position, variable) in stores {
        let variable = module.get(variable);
        let Some((result, initializer)) = variable.result().zip(variable.initializer()) else { continue };
        order.push((
            position,
            module.imply(op::Store, variable.span(), &[result, initializer.id].map(Term::Id)),
        ));
    }
    sort_by_key(&mut order, |&(position, _)| position);
    module.set_order(order.into_iter().map(|(_, handle)| handle).collect());
}

/// Each variable that has an initializer, with the position of the instruction that its store follows.
/// That is the variable itself, unless the store would come before a phi or after the merge instruction.
fn initialized_variables(module: &Module, block: &Block) -> Vec<(usize, Handle)> {
    let body = module.each(&block.body);
    let last_phi = body.clone().rfind(|instruction| instruction.opcode() == op::Phi);
    let merge = body.clone().find(|instruction| instruction.opcode().is_merge());
    let earliest = last_phi.map_or(0, Instruction::position);
    let latest = merge.map_or(usize::MAX, |merge| merge.position().saturating_sub(1));
    let variables =
        body.filter(|variable| variable.is_function_variable() && variable.initializer().is_some());
    variables.map(|variable| (variable.position().max(earliest).min(latest), variable.handle)).collect()
}
