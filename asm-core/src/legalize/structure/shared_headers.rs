//! Parts two loops that share a header, where a convergent operation stands between their back edges.
//!
//! In `a: work; if (more) goto a; barrier; if (again) goto a` every invocation gets to the barrier. In one loop
//! each would get there in an iteration of its own, so the first back edge must close a loop that ends before it.

use foldhash::HashSet;

use super::ambiguous::Ambiguity;
use super::graph::{DeclaredMerge, Graph, GraphFacts, Node, Route};
use crate::diagnostic::{Code, Message};
use crate::legalize::editor::Refusal;
use crate::module::{BlockIndex, Handle, Module};

/// The whole function is analysed again for each loop that is parted from a header.
pub(super) const MAX_LOOPS: usize = 32;

pub(super) fn too_many_loops(module: &Module, label: Option<Handle>) -> Refusal {
    let message = Message::new(format!("more than {MAX_LOOPS} loops share this header"))
        .note("a barrier or another convergent operation between two branches back parts their loops")
        .help("give each loop a header of its own");
    let span = label.map(|label| module.get(label).span()).unwrap_or_default();
    Refusal { code: Code::LIMIT, span, message }
}

/// Gives each such outer loop a new header. Returns the first header that was shared, if any was.
///
/// A subgroup operation is valid in one loop as well as between two, with different results, so it cannot part them.
pub(super) fn add_outer_headers(
    graph: &mut Graph,
    shape: &GraphFacts,
) -> Result<Option<BlockIndex>, Ambiguity> {
    if !graph.values().iter().any(|node| node.is_convergent) {
        return Ok(None);
    }
    let is_open = |&block: &BlockIndex| {
        shape.loops.is_header(block) && !matches!(graph[block].declared, DeclaredMerge::Loop { .. })
    };
    let shared = shape
        .order()
        .filter(is_open)
        .filter_map(|header| Some((header, meeting_point(graph, shape, header)?)));
    let shared = Vec::from_iter(shared);
    for &(header, meeting) in &shared {
        if graph[meeting].has_subgroup_operation {
            return Err(Ambiguity { header, operation: meeting });
        }
        let inner = Route { next: header, goal: header };
        let outer = graph.push(Node::leading_to(graph, &[header]));
        let is_outer = |&&from: &&BlockIndex| {
            !shape.dominators.dominates(header, from) || shape.dominators.dominates(meeting, from)
        };
        for &from in shape.flow.predecessors(header).iter().filter(is_outer) {
            graph[from]
                .routes
                .iter_mut()
                .filter(|route| **route == inner)
                .for_each(|route| *route = Route { next: outer, goal: outer });
        }
    }
    Ok(shared.first().map(|&(header, _)| header))
}

/// A convergent block that every way out of the loop passes, and that some back edges follow and some do not.
fn meeting_point(graph: &Graph, shape: &GraphFacts, header: BlockIndex) -> Option<BlockIndex> {
    let GraphFacts { flow, dominators, .. } = shape;
    let latches = Vec::from_iter(
        flow.predecessors(header).iter().copied().filter(|&from| dominators.dominates(header, from)),
    );
    latches.get(1)?;
    let (mut members, mut pending) = (HashSet::from_iter([header]), latches.clone());
    while let Some(block) = pending.pop() {
        if dominators.is_reachable(block) && members.insert(block) {
            pending.extend(flow.predecessors(block));
        }
    }
    let extremes = |blocks: &[BlockIndex]| {
        let rank = |block: &&BlockIndex| dominators.subtree(**block).start;
        Some([*blocks.iter().min_by_key(rank)?, *blocks.iter().max_by_key(rank)?])
    };
    let exiting = members
        .iter()
        .copied()
        .filter(|&block| flow.successors(block).iter().any(|to| !members.contains(to)));
    let (exiting, all_latches) = (extremes(&Vec::from_iter(exiting))?, extremes(&latches)?);
    let dominates_all = |block, [first, last]: [BlockIndex; 2]| {
        dominators.dominates(block, first) && dominators.dominates(block, last)
    };
    let above_exits = std::iter::successors(Some(exiting[0]), |&block| dominators.immediate(block))
        .take_while(|&it| it != header);
    let meeting = above_exits
        .filter(|&it| {
            graph[it].is_convergent && dominates_all(it, exiting) && !dominates_all(it, all_latches)
        })
        .last()?;
    latches.iter().any(|&latch| dominators.dominates(meeting, latch)).then_some(meeting)
}
