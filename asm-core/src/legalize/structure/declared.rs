//! Decides which of the blocks that the author's merge instructions name can serve as such.

use super::graph::{BlockEnding, DeclaredMerge, Graph, GraphFacts, Route};
use crate::lookup::DenseMap;
use crate::module::BlockIndex;

/// Takes the others out of the graph, and returns its shape with the rest.
/// The error is a block that has an `OpLoopMerge` and heads no loop.
pub(super) fn sift(graph: &mut Graph, branches: GraphFacts) -> Result<GraphFacts, BlockIndex> {
    if branches.order().all(|block| graph[block].declared == DeclaredMerge::Nothing) {
        return Ok(branches);
    }
    let GraphFacts { flow, loops, dominators } = &branches;
    let mut is_named = DenseMap::filled(graph.len(), false);
    for header in branches.order() {
        let declared = graph[header].declared;
        let mut claim = |block: &BlockIndex| !std::mem::replace(&mut is_named[*block], true);
        let is_dead = |block: BlockIndex| !dominators.is_reachable(block);
        let is_below = |block: BlockIndex| block != header && dominators.dominates(header, block);
        // A merge block lies in no loop that its header is not in, and a loop's not in that loop.
        let is_in_enclosing_loops = |block: BlockIndex| {
            let mut around = loops.around(header).filter(|&it| it != header || declared.is_selection());
            loops.holding(block).is_none_or(|holding| around.any(|it| it == holding))
        };
        // Only the back-edge block may leave a continue construct, so a construct in one must end in it.
        let continued = loops.around(header).filter(|&it| it != header).find(|&it| {
            graph[it].declared.continue_target().is_some_and(|target| dominators.dominates(target, header))
        });
        let stays = |block| continued.is_none_or(|outer| loops.around(block).any(|it| it == outer));
        let fits = |&it: &BlockIndex| stays(it) && (is_dead(it) || is_below(it) && is_in_enclosing_loops(it));
        let merge = declared.merge().filter(fits).filter(&mut claim);
        graph[header].declared = match declared {
            DeclaredMerge::Nothing => continue,
            DeclaredMerge::Selection { .. } => DeclaredMerge::Selection { merge },
            DeclaredMerge::Loop { continue_target, .. } => {
                let is_inside =
                    |block| is_dead(block) || is_below(block) && loops.holding(block) == Some(header);
                let is_one_block = || flow.predecessors(header).iter().all(|&from| !is_below(from));
                let continue_target = continue_target
                    .filter(|it| if *it == header { is_one_block() } else { is_inside(*it) && claim(it) });
                match continue_target.filter(|&it| is_dead(it)) {
                    Some(dead) => graph[dead].routes = vec![Route { next: header, goal: header }],
                    None if !loops.is_header(header) => return Err(header),
                    None => {}
                }
                DeclaredMerge::Loop { merge, continue_target }
            }
        };
    }
    // Where two constructs overlap, the outer one's merge block leads into the inner one's.
    let shape = GraphFacts::with_declared(graph);
    for header in shape.order() {
        if let DeclaredMerge::Selection { merge } | DeclaredMerge::Loop { merge, .. } =
            &mut graph[header].declared
        {
            merge.take_if(|merge| shape.dominators.immediate(*merge) != Some(header));
        }
    }
    Ok(shape)
}

/// Cuts the blocks that nothing reaches out of the graph.
pub(super) fn cut_dead_blocks(graph: &mut Graph, shape: &GraphFacts) {
    for block in graph.keys().filter(|&block| !shape.dominators.is_reachable(block)) {
        let node = &mut graph[block];
        (node.ending, node.routes, node.declared, node.is_convergent) =
            (BlockEnding::Dead, Vec::new(), DeclaredMerge::Nothing, false);
    }
}
