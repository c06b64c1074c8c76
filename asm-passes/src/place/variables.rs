//! Moves a function's variables to the start of its entry block.

use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Anchor, Block, Builder, Function, Handle, Instruction, Module, Opening, terms};

/// The state of the function that a fragment continues, at the start of the fragment.
#[derive(Clone, Copy, Default)]
pub struct ContinuedFunction {
    pub has_entry_block: bool,
    /// Whether the fragment starts inside a later block.
    pub is_past_entry_block: bool,
}

/// Adds a store of its initializer where each variable outside an entry block is written. Once the variable has moved,
/// the initializer alone would take effect only once, and not in each iteration of a loop.
pub fn store_initializers(module: &mut Module, continued: ContinuedFunction) {
    let mut variables = Vec::new();
    for function in module.outline().functions.values() {
        let is_continued = function.opening == Opening::BeforeFragment;
        let mut has_entry_block = is_continued && continued.has_entry_block;
        for (position, block) in function.blocks.values().iter().enumerate() {
            let is_past_entry_block = match block.label {
                Some(_) => std::mem::replace(&mut has_entry_block, true),
                None => is_continued && position == 0 && continued.is_past_entry_block,
            };
            if is_past_entry_block {
                variables.append(&mut initialized_variables(module, block));
            }
        }
    }
    let mut builder = Builder::new(module);
    for (position, variable) in variables {
        if let Some(store) = initializing_store(&mut builder, variable) {
            builder.place(Anchor::After(builder.module.order()[position]), store);
        }
    }
    builder.finish();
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
    collect_vec(variables.map(|variable| (variable.position().max(earliest).min(latest), variable.handle)))
}

/// A new `OpStore` of a variable's initializer, if it has one. The store is in no block yet.
pub fn initializing_store(builder: &mut Builder<'_>, variable: Handle) -> Option<Handle> {
    let variable = builder.module.get(variable);
    Some(builder.create(op::Store, variable.span(), terms![variable.result()?, variable.initializer()?.id]))
}

/// Moves the variables to the start of the entry block. Those of a function that began before a fragment are moved when they are spliced.
pub(super) fn hoist(module: &Module, function: &mut Function) {
    let is_variable = |handle| module.get(handle).opcode().is_variable();
    // Variables that were written before the first label form a block of their own, which has no label.
    let entry = function.blocks.iter().find(|(_, block)| {
        let is_code = |handle| !is_variable(handle) && !module.get(handle).only_describes();
        block.label.is_some() || function.has_unknown_opcode && block.code().any(is_code)
    });
    let Some((entry, _)) = entry.filter(|_| function.definition().is_some()) else { return };

    // Variables that are in the right place keep the line markers between them.
    let entry_body = &mut function.blocks[entry].body;
    let in_place = module.each(entry_body).take_while(|&code| may_precede_variables(code)).count();
    let mut code = entry_body.split_off(in_place);
    let start = std::mem::take(entry_body);
    let mut earlier = Vec::new();
    let mut later = collect_vec(code.extract_if(.., |handle| is_variable(*handle)));
    for index in function.blocks.keys() {
        let found = function.blocks[index].body.extract_if(.., |handle| is_variable(*handle));
        if index < entry { earlier.extend(found) } else { later.extend(found) }
    }
    function.blocks[entry].body = [earlier, start, later, code].concat();
}

/// `spirv-val` lets the debug sets of OpenCL stand among the variables, but no non-semantic set.
/// Global debug information is on its way to the declarations.
fn may_precede_variables(instruction: Instruction<'_>) -> bool {
    let is_tolerated = instruction.extended_set().is_some_and(|set| set.is_old_debug_info());
    instruction.opcode().is_variable()
        || instruction.opcode().is_line()
        || is_tolerated
        || instruction.is_global_debug_info()
}
