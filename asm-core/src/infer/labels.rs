//! Gives a function's first block its label, and a block that runs on into the next label its branch.

use super::Declarer;
use crate::compiled_once::sort_by_key;
use crate::grammar::op;
use crate::module::{Function, Handle, Instruction, Module, Term};

pub(super) fn add_labels(module: &mut Module) {
    // Each with the position of the instruction that it goes before.
    let mut added = Vec::<(usize, Handle)>::new();
    Declarer::lend(module, |declarer| {
        let module = &*declarer.module;
        let functions = module.outline().functions.values().iter().filter(|it| it.definition().is_some());
        let starts =
            Vec::from_iter(functions.clone().filter_map(|function| unlabelled_start(module, function)));
        let entered = Vec::from_iter(functions.flat_map(|function| labels_run_into(module, function)));
        for (position, first) in starts {
            let (label, span) = (declarer.new_id(None), declarer.module.get(first).span());
            added.push((position, declarer.module.imply(op::Label, span, &[Term::Id(label)])));
        }
        for label in entered {
            let label = declarer.module.get(label);
            let Some(id) = label.result() else { continue };
            let (position, span) = (label.position(), label.span());
            added.push((position, declarer.module.imply(op::Branch, span, &[Term::Id(id)])));
        }
    });
    if !added.is_empty() {
        added.extend(module.instructions().map(|it| (it.position(), it.handle)));
        sort_by_key(&mut added, |&(position, _)| position);
        module.set_order(added.into_iter().map(|(_, handle)| handle).collect());
    }
}

/// The position after the parameters, and the first code there, if code comes before any label.
fn unlabelled_start(module: &Module, function: &Function) -> Option<(usize, Handle)> {
    let before_label = function.blocks.values().first().filter(|block| block.label.is_none());
    let written =
        function.header.iter().copied().chain(before_label.into_iter().flat_map(|block| block.code()));
    let mut written = written.map(|handle| module.get(handle));
    // Arranging moves variables into the block that follows them.
    let is_code = |it: &Instruction<'_>| {
        let describes = it.opcode().is_line() || it.extended_set().is_some_and(|set| set.is_debug_info());
        it.opcode() != op::FunctionParameter && !it.opcode().is_variable() && !describes
    };
    // An unknown opcode may be the label.
    let first = written.find(is_code).filter(|first| first.entry().is_some())?;
    let parameters = function.parameters(module);
    let last = parameters.take_while(|it| it.position() < first.position()).last();
    Some((last.unwrap_or(module.get(function.definition()?)).position() + 1, first.handle))
}

fn labels_run_into(module: &Module, function: &Function) -> Vec<Handle> {
    let is_unknown = |&handle: &Handle| module.get(handle).entry().is_none();
    let (mut is_open, mut labels) = (unlabelled_start(module, function).is_some(), Vec::new());
    for block in function.blocks.values() {
        labels.extend(block.label.filter(|_| is_open));
        // An unknown opcode may be the terminator, or the label of a block that has none.
        let may_end = block.terminator.is_some() || block.body.last().is_some_and(is_unknown);
        is_open = !may_end && (is_open || block.label.is_some() || function.has_unknown_opcode);
    }
    labels
}
