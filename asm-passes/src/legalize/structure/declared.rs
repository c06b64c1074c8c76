//! Decides which of the blocks that the author's merge instructions name can serve as such.

use super::graph::{BlockEnding, DeclaredMerge, Graph, GraphFacts, Route};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::BlockIndex;

/// Takes the blocks that cannot serve out of the declarations. Returns the facts of the graph with the declared edges.
/// The error is a block that has an `OpLoopMerge` and heads no loop.
pub(super) fn keep_usable(graph: &mut Graph, branches: GraphFacts) -> Result<GraphFacts, BlockIndex> {
    if branches.order().all(|block| graph[block].declared.opcode.is_none()) {
        return Ok(branches);
    }
    let GraphFacts { flow, loops, dominators } = &branches;
    let mut is_named = DenseMap::filled(graph.len(), false);
    for header in branches.order() {
        let declared = graph[header].declared;
        let mut claim = |block: BlockIndex| !std::mem::replace(&mut is_named[block], true);
        let is_dead = |block: BlockIndex| !dominators.is_reachable(block);
        let is_below = |block: BlockIndex| block != header && dominators.dominates(header, block);
        // A merge block may lie only in loops that hold its header, and a loop's merge block lies outside that loop.
        let is_in_enclosing_loops = |block: BlockIndex| {
            let mut around = loops.around(header).filter(|&outer| outer != header || declared.is_selection());
            loops.holding(block).is_none_or(|holding| around.any(|outer| outer == holding))
        };
        // Only the back-edge block may leave a continue construct, so a construct in one must end in it.
        let is_past = |target| dominators.dominates(target, header);
        let mut outer_loops = loops.around(header).filter(|&outer| outer != header);
        let continued = outer_loops.find(|&outer| graph[outer].declared.continue_target.is_some_and(is_past));
        let stays = |block| continued.is_none_or(|outer| loops.around(block).any(|inner| inner == outer));
        let fits =
            |block| stays(block) && (is_dead(block) || is_below(block) && is_in_enclosing_loops(block));
        graph[header].declared.merge = declared.merge.filter(|&merge| fits(merge) && claim(merge));
        if declared.is_loop() {
            let is_inside = |block| is_dead(block) || is_below(block) && loops.holding(block) == Some(header);
            let is_one_block = || flow.predecessors(header).iter().all(|&from| !is_below(from));
            let continue_target = declared.continue_target.filter(|&target| {
                if target == header { is_one_block() } else { is_inside(target) && claim(target) }
            });
            match continue_target.filter(|&target| is_dead(target)) {
                Some(dead) => graph[dead].routes = vec![Route { next: header, goal: header }],
                None if !loops.is_header(header) => return Err(header),
                None => {}
            }
            graph[header].declared.continue_target = continue_target;
        }
    }
    // Where two constructs overlap, the outer one's merge block leads into the inner one's.
    let facts = GraphFacts::with_declared(graph);
    for header in facts.order() {
        graph[header].declared.merge.take_if(|merge| facts.dominators.immediate(*merge) != Some(header));
    }
    Ok(facts)
}

/// Cuts the blocks that nothing reaches out of the graph.
pub(super) fn cut_dead_blocks(graph: &mut Graph, facts: &GraphFacts) {
    for block in graph.keys().filter(|&block| !facts.dominators.is_reachable(block)) {
        let node = &mut graph[block];
        node.ending = BlockEnding::Dead;
        node.routes.clear();
        node.declared = DeclaredMerge::default();
        node.is_convergent = false;
    }
}
