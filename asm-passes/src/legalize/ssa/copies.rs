//! Removes each `OpCopyObject` that only gives a value to a reassigned name. In SSA form, its uses take that value itself.

use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::IrEditor;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{FunctionIndex, Item, Module};

/// Marks the reassigned ids whose copies may go. One that is decorated, or that debug information outside functions names, keeps them.
pub(in crate::legalize) fn with_removable_copies(module: &Module) -> DenseMap<Id, bool> {
    let mut is_removable = DenseMap::filled(module.id_count(), false);
    for code in module.instructions().filter(|&code| module.is_reassignment(code)) {
        if let Some(id) = code.result() {
            is_removable[id] = true;
        }
    }
    for item in &module.outline().items {
        let &Item::Global(handle, _) = item else { continue };
        let global = module.get(handle);
        for used in global.used_ids().filter(|_| global.opcode() != op::Name) {
            is_removable[used.id] = false;
        }
    }
    is_removable
}

/// `is_removable` is from before the assignments were renamed. Every use must be dominated by its definition by now.
pub(in crate::legalize) fn remove_copies(
    editor: &mut IrEditor<'_>,
    function: FunctionIndex,
    is_removable: &DenseMap<Id, bool>,
) {
    let mut blocks = editor.blocks(function);
    let mut has_removed = false;
    for block in blocks.values_mut() {
        block.body.retain(|&handle| {
            let module = &*editor.module;
            let copy = module.get(handle);
            let (op::CopyObject, Some(result), Some([source])) =
                (copy.opcode(), copy.result(), copy.first_ids())
            else {
                return true;
            };
            let value = editor.replacement(source.id);
            // A sampled image must be used in the block that makes it.
            let is_bound_to_block =
                module.definition(value).is_some_and(|code| code.opcode() == op::SampledImage);
            if is_removable.values().get(module.original(result).index()) != Some(&true)
                || is_bound_to_block
                || value == result
            {
                return true;
            }
            if editor.is_computed(value) {
                editor.inherit(result, value, Inheritance::Name);
            }
            editor.replace(result, value);
            has_removed = true;
            false
        });
    }
    if has_removed {
        for handle in blocks.values().iter().flat_map(|block| block.handles()) {
            editor.use_replacements(handle);
        }
        editor.set_blocks(function, blocks);
    }
}
