//! Moves a function's variables to the start of its entry block.

use crate::module::{Function, Instruction, Module};

/// The variables of a function that began before a fragment are moved when they are spliced.
pub(super) fn hoist(module: &Module, function: &mut Function) {
    let is_variable = |handle| module.get(handle).opcode().is_variable();
    // Variables that were written before the first label form a block of their own, which has no label.
    let entry = function.blocks.iter().find(|(_, block)| {
        let is_code = |handle| !is_variable(handle) && !module.get(handle).is_remark();
        block.label.is_some() || function.has_unknown_opcode && block.code().any(is_code)
    });
    let Some((entry, _)) = entry.filter(|_| function.definition().is_some()) else { return };

    // Variables that are in the right place keep the line markers between them.
    let entry_body = &mut function.blocks[entry].body;
    let in_place = module.each(entry_body).take_while(|&it| may_precede_variables(it)).count();
    let mut code = entry_body.split_off(in_place);
    let start = std::mem::take(entry_body);
    let (mut earlier, mut later) =
        (Vec::new(), Vec::from_iter(code.extract_if(.., |handle| is_variable(*handle))));
    for index in function.blocks.keys() {
        let found = function.blocks[index].body.extract_if(.., |handle| is_variable(*handle));
        if index < entry { earlier.extend(found) } else { later.extend(found) }
    }
    function.blocks[entry].body = [earlier, start, later, code].concat();
}

/// `spirv-val` lets the debug sets of OpenCL stand among the variables, but no non-semantic set.
/// Global debug information is on its way to the declarations.
fn may_precede_variables(instruction: Instruction<'_>) -> bool {
    let is_tolerated =
        instruction.extended_set().is_some_and(|set| set.is_debug_info() && !set.is_non_semantic());
    instruction.opcode().is_variable()
        || instruction.opcode().is_line()
        || is_tolerated
        || instruction.is_global_debug_info()
}
