//! The edges of a function: branches go to its labels, and each `OpPhi` names its block's predecessors.

use std::cell::LazyCell;

use super::blocks::FunctionForm;
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{BlockIndex, ControlFlow, FunctionIndex, IdOperand, Instruction, Source};

/// A message lists this many predecessors.
const PREDECESSORS_SHOWN: usize = 8;

/// Returns whether the edges are known.
pub(super) fn check(source: Source<'_>, function: FunctionIndex, form: &FunctionForm, log: &mut Log) -> bool {
    let module = source.module;
    let outline = module.outline();
    let blocks = &outline.functions[function].blocks;
    let mut edges_are_known = form.is_well_formed;
    let mut phis = Vec::new();
    for &block in &form.proper_blocks {
        let code = blocks[block].code().map(|handle| module.get(handle));
        for instruction in code.filter(|instruction| instruction.is_readable()) {
            if instruction.opcode() == op::Phi {
                phis.push((block, instruction));
            }
            for label in instruction.labels() {
                if outline.block_named(module, function, label.id).is_none() {
                    report_target(source, label, edges_are_known, log);
                    edges_are_known = false;
                }
            }
        }
    }
    let flow = LazyCell::new(|| ControlFlow::of(module, function));
    for (block, phi) in phis {
        if let Some(unpaired) = phi.incoming().find(|incoming| incoming.parent.is_none()) {
            source.report(Check::PhiParents, unpaired.value.place, log, || {
                let form = phi.entry().map(|entry| entry.signature()).unwrap_or_default();
                Message::new("this value has no parent").note(format!("the form is `{form}`"))
            });
        } else if edges_are_known {
            check_parents(source, phi, (function, block), flow.predecessors(block), log);
        }
    }
    edges_are_known
}

/// Any id that the text does not define may be a label of the builder's.
pub(super) fn check_fragment(source: Source<'_>, log: &mut Log) {
    for label in source.module.instructions().flat_map(Instruction::labels) {
        if source.module.definition(label.id).is_some_and(|definition| definition.opcode() != op::Label) {
            source.report(Check::BranchTarget, label.place, log, || not_a_label(source, label.id));
        }
    }
}

fn not_a_label(source: Source<'_>, id: Id) -> Message {
    Message::new(format!("{} is not a label", source.name(id)))
}

/// Reports a target that is no block of its function, unless it is undefined.
fn report_target(source: Source<'_>, target: IdOperand, edges_are_known: bool, log: &mut Log) {
    let Some(definition) = source.module.definition(target.id) else { return };
    let is_label = definition.opcode() == op::Label;
    // An earlier mistake may have cut a label off from its function, which is then no mistake of its own.
    if edges_are_known || !is_label {
        source.report(Check::BranchTarget, target.place, log, || {
            let message = match is_label {
                true => Message::new(format!("{} is a label of another function", source.name(target.id))),
                false => not_a_label(source, target.id),
            };
            message.related(source.span(definition.place()), "defined here")
        });
    }
}

/// `predecessors` is sorted.
fn check_parents(
    source: Source<'_>,
    phi: Instruction<'_>,
    (function, block): (FunctionIndex, BlockIndex),
    predecessors: &[BlockIndex],
    log: &mut Log,
) {
    let module = source.module;
    let outline = module.outline();
    let written = phi.incoming().filter_map(|incoming| incoming.parent);
    let block_of = |parent: IdOperand| outline.block_named(module, function, parent.id);
    let mut parents = collect_vec(written.clone().map(block_of));
    sort(&mut parents);
    let has_undefined_parent = || written.clone().any(|parent| module.definition(parent.id).is_none());
    if parents.iter().copied().eq(predecessors.iter().copied().map(Some)) || has_undefined_parent() {
        return;
    }
    let is_predecessor = |block: BlockIndex| predecessors.binary_search(&block).is_ok();
    let surplus = written.clone().find(|&parent| !block_of(parent).is_some_and(is_predecessor));
    source.report(Check::PhiParents, surplus.map_or(phi.place(), |surplus| surplus.place), log, || {
        let name = |&block: &BlockIndex| {
            let label =
                outline.functions[function].blocks[block].label.and_then(|label| module.get(label).result());
            label.map(|label| source.name(label)).unwrap_or_default()
        };
        let block = name(&block);
        let absent =
            predecessors.iter().find(|&&predecessor| parents.binary_search(&Some(predecessor)).is_err());
        let message = Message::new(match (surplus, absent) {
            (Some(surplus), _) => format!("{} does not branch to {block}", source.name(surplus.id)),
            (_, Some(absent)) => {
                format!("this `OpPhi` has no value for {}, which branches to {block}", name(absent))
            }
            _ => "this `OpPhi` names a parent twice".into(),
        });
        let names = collect_vec(predecessors.iter().take(PREDECESSORS_SHOWN).map(name)).join(", ");
        message.note(match predecessors.len() {
            0 => format!("nothing branches to {block}"),
            1..=PREDECESSORS_SHOWN => format!("the predecessors of {block} are: {names}"),
            _ => format!("the predecessors of {block} are: {names}, ..."),
        })
    });
}
