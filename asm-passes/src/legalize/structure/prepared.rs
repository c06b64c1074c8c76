//! Fixes the branches that no function may have, whatever its structure.

use foldhash::HashSet;

use crate::legalize::editor::{Blocks, IrEditor};
use crate::place::initializing_store;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{DebugInfo, op};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Block, BlockIndex, FunctionIndex, Handle, Instruction, Module, terms};

pub(super) fn blocks(editor: &mut IrEditor<'_>, function: FunctionIndex) -> Blocks {
    let mut blocks = editor.blocks(function);
    // From SPIR-V 1.6 on, the two targets of a conditional branch must differ.
    if editor.module.version.version >= Version::v1(6) {
        for block in blocks.values_mut() {
            if let Some(branch) = block.terminator.map(|handle| editor.module.get(handle))
                && branch.opcode() == op::BranchConditional
                && let Some([_, if_true, if_false]) = branch.first_ids()
                && if_true.id == if_false.id
            {
                block.body.pop_if(|last| editor.module.get(*last).opcode() == op::SelectionMerge);
                let span = branch.span();
                block.terminator = Some(editor.create(op::Branch, span, terms![if_true.id]));
            }
        }
    }
    with_plain_entry(editor, blocks)
}

/// Nothing may branch to the entry block. If something does, a new one takes over the variables, and their
/// initializers are stored each time that the old one runs.
fn with_plain_entry(editor: &mut IrEditor<'_>, mut blocks: Blocks) -> Blocks {
    let module = &*editor.module;
    let entry = BlockIndex::new(0);
    let Some(old_label) = blocks[entry].label.map(|label| module.get(label)) else { return blocks };
    let Some(label) = old_label.result() else { return blocks };
    let span = old_label.span();
    let mut terminators = blocks.values().iter().filter_map(|block| block.terminator);
    let goes_to_entry = |branch| module.get(branch).labels().any(|target| target.id == label);
    let heads_loop =
        blocks[entry].body.last().is_some_and(|&last| module.get(last).opcode() == op::LoopMerge);
    if !heads_loop && !terminators.any(goes_to_entry) {
        return blocks;
    }
    let must_stay_first = |code: Instruction<'_>| {
        code.opcode().is_variable() || code.extended() == Some(DebugInfo::DebugFunctionDefinition)
    };
    let body = collect_vec(blocks[entry].body.extract_if(.., |handle| must_stay_first(module.get(*handle))));
    let variables = variables_written_in_entry(module, &blocks, &body);
    let stores = collect_vec(variables.iter().filter_map(|&variable| initializing_store(editor, variable)));
    blocks[entry].body = [&stores[..], &blocks[entry].body].concat();
    let new_label = editor.new_id(None);
    let first = Block {
        label: Some(editor.create(op::Label, span, terms![new_label])),
        body,
        terminator: Some(editor.create(op::Branch, span, terms![label])),
        trailing: Vec::new(),
    };
    DenseMap::from_iter([first].into_iter().chain(blocks.into_values()))
}

/// The `variables` that the author wrote in the entry block. Arranging has moved the others there, either from above
/// the block's label or from a later block, which then stores their initializers.
fn variables_written_in_entry(module: &Module, blocks: &Blocks, variables: &[Handle]) -> Vec<Handle> {
    let code = blocks.values().iter().flat_map(|block| module.each(&block.body));
    let added_stores = code.filter(|store| store.opcode() == op::Store && store.origin().is_implied());
    let stored = HashSet::from_iter(added_stores.filter_map(|store| Some(store.id_arguments().next()?.id)));
    let label = blocks[BlockIndex::new(0)].label;
    let is_written_there = |variable: &Instruction<'_>| {
        Some(variable.handle) > label && variable.result().is_some_and(|id| !stored.contains(&id))
    };
    collect_vec(module.each(variables).filter(is_written_there).map(|variable| variable.handle))
}
