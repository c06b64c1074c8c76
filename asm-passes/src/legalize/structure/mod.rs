//! Gives any graph structured control flow, without copying any instruction. The steps, in order:
//!
//! - `prepared` fixes the branches that no function may have.
//! - `graph` reads the branches, and `convergence` marks the blocks whose operations need the invocations together.
//! - `shared_headers` gives each loop a header of its own, and `irreducible` gives each cycle one entry.
//! - `declared` decides which of the author's merge blocks and continue targets can stay.
//! - `tails` and `regions` say in which loop each block stands, and after which block. `ambiguous` refuses a subgroup
//!   operation that could be inside a loop or after it.
//! - `merges` builds the constructs in a `plan`. An edge that may not go to its goal directly sets a selector, and goes
//!   by way of merge blocks.
//! - `write` writes the blocks, `old_phis` reconnects the author's phis, and `nesting` checks the depth.

mod ambiguous;
mod convergence;
mod declared;
mod graph;
mod irreducible;
mod merges;
mod nesting;
mod old_phis;
mod plan;
mod prepared;
mod regions;
mod shared_headers;
mod tails;
mod write;

pub(super) use convergence::Convergence;
pub(super) use nesting::check_nesting;

use super::editor::{Blocks, IrEditor, Refusal, span_of};
use ambiguous::Ambiguity;
use convergence::Dependence;
use graph::{BlockEnding, Graph, GraphFacts};
use nesting::too_deep;
use regions::Regions;
use shared_headers::add_outer_headers;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Code, Log, Message};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{Block, BlockIndex, FunctionIndex, Instruction, Module, Source};

/// Afterwards a value's definition may fail to dominate its uses.
pub(super) fn structurize(
    editor: &mut IrEditor<'_>,
    function: FunctionIndex,
    convergence: &Convergence,
    log: &mut Log,
) -> Result<(), Refusal> {
    let blocks = prepared::blocks(editor, function);
    let highest_in = |block: &Block| convergence.highest_in(editor.module, function, block);
    let dependence_of =
        |block: &Block| highest_in(block).map_or(Dependence::None, |(dependence, _)| dependence);
    let mut graph = graph::read(editor.module, &blocks, &dependence_of);
    let ask_for_merge = |graph: &Graph, Ambiguity { header, operation }| {
        let label = blocks[graph[header].cause].label.map(|label| editor.module.get(label));
        let operation = highest_in(&blocks[operation]).map(|(_, operation)| operation);
        needs_loop_merge(editor.source(), label, operation)
    };
    let as_written = DenseMap::from_iter(graph.values().iter().map(|node| node.declared));
    let branches = make_reducible(&mut graph, editor.module, &blocks, &ask_for_merge)?;
    let merge_of = |header: BlockIndex| blocks[header].body.last().map(|&last| editor.module.get(last));
    let facts =
        declared::keep_usable(&mut graph, branches).map_err(|header| heads_no_loop(merge_of(header)))?;
    let regions = Regions::of(&graph, facts).map_err(|ambiguity| ask_for_merge(&graph, ambiguity))?;
    let plan = merges::plan(&graph, &regions);
    let count = blocks.len();
    for header in blocks.keys().filter(|&header| graph[header].ending != BlockEnding::Dead) {
        let written = as_written[header];
        let kept = graph[header].declared;
        let planned = &plan.blocks[header];
        // A new block may stand in front of the author's.
        let serves = |planned: Option<BlockIndex>, kept, written| {
            kept == written && (planned == written || planned.is_none_or(|block| block.index() >= count))
        };
        let merge = if written.is_selection() { planned.selection_merge } else { planned.loop_merge };
        let is_kept = [
            serves(merge, kept.merge, written.merge),
            serves(planned.continue_target, kept.continue_target, written.continue_target),
        ];
        if let Some(merge) = merge_of(header) {
            warn_of_replaced(editor.source(), merge, is_kept, log);
        }
    }
    let written = write::write(editor, blocks, plan, &regions)?;
    let blocks = old_phis::reconnect(editor, written)?;
    editor.set_blocks(function, blocks);
    Ok(())
}

/// A kernel needs only each block to follow its dominators.
pub(super) fn sort_blocks(editor: &mut IrEditor<'_>, function: FunctionIndex) {
    let blocks = prepared::blocks(editor, function);
    let facts = GraphFacts::of_branches(&graph::read(editor.module, &blocks, &|_| Dependence::None));
    let mut order = facts.dominators.reverse_post_order.clone();
    order.extend(collect_vec(blocks.keys().filter(|&block| !facts.dominators.is_reachable(block))));
    editor.set_blocks(function, reordered(blocks, &order));
}

fn reordered(mut blocks: Blocks, order: &[BlockIndex]) -> Blocks {
    DenseMap::from_iter(order.iter().map(|&block| std::mem::take(&mut blocks[block])))
}

/// Gives each loop one entry and a header of its own. Returns the facts of the resulting graph.
fn make_reducible(
    graph: &mut Graph,
    module: &Module,
    blocks: &Blocks,
    ask_for_merge: &dyn Fn(&Graph, Ambiguity) -> Refusal,
) -> Result<GraphFacts, Refusal> {
    let span = |graph: &Graph, block: BlockIndex| span_of(module, blocks[graph[block].cause].label);
    let limited = |graph: &Graph, facts: GraphFacts| {
        facts.limit_loop_nesting().map(|()| facts).map_err(|block| too_deep(span(graph, block)))
    };
    let facts = GraphFacts::of_branches(graph);
    declared::cut_dead_blocks(graph, &facts);
    let mut facts = limited(graph, facts)?;
    let mut loops_of_a_header = 1;
    while let Some(header) = add_outer_headers(graph, &facts).map_err(|found| ask_for_merge(graph, found))? {
        loops_of_a_header += 1;
        if loops_of_a_header > shared_headers::MAX_LOOPS {
            return Err(shared_headers::too_many_loops(span(graph, header)));
        }
        facts = limited(graph, GraphFacts::of_branches(graph))?;
    }
    if !facts.loops.irreducible_edges.is_empty() {
        irreducible::add_dispatching_headers(graph, &facts).map_err(|block| too_deep(span(graph, block)))?;
        facts = limited(graph, GraphFacts::of_branches(graph))?;
    }
    Ok(facts)
}

/// `is_kept` has an answer for each block that the merge instruction names.
fn warn_of_replaced(source: Source<'_>, merge: Instruction<'_>, is_kept: [bool; 2], log: &mut Log) {
    for (position, label) in merge.labels().take(2).enumerate().filter(|&(position, _)| !is_kept[position]) {
        let role = ["merge block", "continue target"][position];
        log.check_warning(Check::StructuredFlow, source.span(label.place), || {
            let name = source.name(label.id);
            Message::new(format!("{name} cannot be the {role} here, so another block takes its place"))
        });
    }
}

fn needs_loop_merge(
    source: Source<'_>,
    header: Option<Instruction<'_>>,
    operation: Option<Instruction<'_>>,
) -> Refusal {
    let text = "the branches do not say whether this subgroup operation is inside the loop or after it";
    let mut message = Message::new(text)
        .note("inside, only the invocations in one iteration take part; after it, all of them do");
    if operation.is_some_and(|operation| operation.callee().is_some()) {
        message = message.note("the function has such an operation, or is imported and so may have one");
    }
    if let Some((header, label)) = header.and_then(|header| Some((header, header.result()?))) {
        message = message.related(source.result_span(header), "this loop has no `OpLoopMerge`").help(format!(
            "write `OpLoopMerge %merge %continue None` before the branch of {}, with the first block after the loop and the block that goes back",
            source.name(label)
        ));
    }
    let span = operation.map(|operation| source.span(operation.place())).unwrap_or_default();
    Refusal { code: Code(Check::MissingMerge.name()), span, message }
}

fn heads_no_loop(merge: Option<Instruction<'_>>) -> Refusal {
    let message = Message::new("this block heads no loop")
        .note("nothing branches back to it, or something enters its cycle at another block")
        .help("leave the `OpLoopMerge` out, and each loop gets one where it belongs");
    let span = merge.map(Instruction::span).unwrap_or_default();
    Refusal { code: Code(Check::StructuredFlow.name()), span, message }
}
