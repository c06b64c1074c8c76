//! Mends the branches that no function may have, whatever its structure.

use foldhash::HashSet;

use super::{Blocks, graph};
use crate::grammar::op;
use crate::id::Id;
use crate::legalize::editor::Editor;
use crate::module::{Block, FunctionIndex, Handle, Instruction, Module};
use crate::place::initializing_store;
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

/// Nothing may branch to the entry block. If something does, a new one takes over the variables, and their
/// initializers are stored each time that the old one runs.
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
    let body =
        Vec::from_iter(blocks[entry].body.extract_if(.., |handle| must_stay_first(module.get(*handle))));
    let variables = variables_written_in_entry(module, &blocks, &body);
    let stores = variables.into_iter().filter_map(|variable| initializing_store(editor.module, variable));
    blocks[entry].body.splice(..0, stores);
    let new_label = editor.new_id(None);
    let first = Block {
        label: Some(editor.add(op::Label, span, &[new_label], &[])),
        body,
        terminator: Some(editor.add(op::Branch, span, &[label], &[])),
        trailing: Vec::new(),
    };
    [first].into_iter().chain(blocks.values_mut().iter_mut().map(std::mem::take)).collect()
}

/// Leaves out the variables that arranging has moved there: from above its label, or from a later block, which has their store.
fn variables_written_in_entry(module: &Module, blocks: &Blocks, variables: &[Handle]) -> Vec<Handle> {
    let code = blocks.values().iter().flat_map(|block| module.each(&block.body));
    let added_stores = code.filter(|store| store.opcode() == op::Store && store.origin().is_implied());
    let stored: HashSet<Id> =
        added_stores.filter_map(|store| Some(store.id_arguments().next()?.id)).collect();
    let label = blocks[graph::entry()].label;
    let is_written_there = |variable: &Instruction<'_>| {
        Some(variable.handle) > label && variable.result().is_some_and(|id| !stored.contains(&id))
    };
    module.each(variables).filter(is_written_there).map(|variable| variable.handle).collect()
}
