//! Mends the branches that no function may have, whatever its structure.

use super::{Blocks, graph};
use crate::grammar::op;
use crate::legalize::editor::Editor;
use crate::module::{Block, FunctionIndex, Instruction};
use crate::target::Version;

pub(super) fn blocks(editor: &mut Editor<'_>, function: FunctionIndex) -> Blocks {
    let mut blocks = editor.blocks(function);
    if editor.module.version.version >= Version::v1(6) {
        blocks.values_mut().iter_mut().for_each(|block| _ = drop_idle_condition(editor, block));
    }
    with_plain_entry(editor, blocks)
}

/// From SPIR-V 1.6 on, the two targets of a conditional branch must differ.
fn drop_idle_condition(editor: &mut Editor<'_>, block: &mut Block) -> Option<()> {
    let branch =
        Some(editor.module.get(block.terminator?)).filter(|it| it.opcode() == op::BranchConditional)?;
    let [_, target, _] = branch.first_ids().filter(|[_, if_true, if_false]| if_true.id == if_false.id)?;
    block.body.pop_if(|last| editor.module.get(*last).opcode() == op::SelectionMerge);
    block.terminator = Some(editor.add(op::Branch, branch.span(), &[target.id], &[]));
    Some(())
}

/// Nothing may branch to the entry block. If something does, a new one takes over the variables.
fn with_plain_entry(editor: &mut Editor<'_>, mut blocks: Blocks) -> Blocks {
    let (module, entry) = (&*editor.module, graph::entry());
    let Some((label, span)) =
        blocks[entry].label.map(|it| module.get(it)).and_then(|it| Some((it.result()?, it.span())))
    else {
        return blocks;
    };
    let mut terminators = blocks.values().iter().filter_map(|block| block.terminator);
    let heads_loop =
        blocks[entry].body.last().is_some_and(|&last| module.get(last).opcode() == op::LoopMerge);
    if !heads_loop && !terminators.any(|it| module.get(it).labels().any(|target| target.id == label)) {
        return blocks;
    }
    let must_stay_first =
        |it: Instruction<'_>| it.opcode().is_variable() || it.own_name() == "DebugFunctionDefinition";
    let body = blocks[entry].body.extract_if(.., |handle| must_stay_first(module.get(*handle))).collect();
    let new_label = editor.new_id(None);
    let first = Block {
        label: Some(editor.add(op::Label, span, &[new_label], &[])),
        body,
        terminator: Some(editor.add(op::Branch, span, &[label], &[])),
        trailing: Vec::new(),
    };
    [first].into_iter().chain(blocks.values_mut().iter_mut().map(std::mem::take)).collect()
}
