//! Separates two loops that share a header, where a convergent operation stands between their back edges.
//!
//! In `a: work; if (more) goto a; barrier; if (again) goto a` every invocation gets to the barrier. In one loop
//! each would get there in an iteration of its own, so the first back edge must close a loop that ends before it.

use foldhash::HashSet;

use super::ambiguous::Ambiguity;
use super::graph::{Graph, GraphFacts, Node, Route};
use crate::legalize::editor::Refusal;
use crate::legalize::ssa::extremes;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Message, Span};
use spirv_asm_ir::BlockIndex;

/// The whole function is analysed again for each loop that is separated from a header.
pub(super) const MAX_LOOPS: usize = 32;

pub(super) fn too_many_loops(span: Span) -> Refusal {
    let message = Message::new(format!("more than {MAX_LOOPS} loops share this header"))
        .note("a barrier or another convergent operation between two branches back parts their loops")
        .help("give each loop a header of its own");
    Refusal { code: Code::LIMIT, span, message }
}

/// Gives each such outer loop a new header. Returns the first header that was shared, if any was.
///
/// A subgroup operation is valid in one loop as well as between two, with different results, so it cannot separate them.
pub(super) fn add_outer_headers(
    graph: &mut Graph,
    facts: &GraphFacts,
) -> Result<Option<BlockIndex>, Ambiguity> {
    if !graph.values().iter().any(|node| node.is_convergent) {
        return Ok(None);
    }
    let headers =
        facts.order().filter(|&block| facts.loops.is_header(block) && !graph[block].declared.is_loop());
    let shared = headers.filter_map(|header| Some((header, meeting_point(graph, facts, header)?)));
    let shared = collect_vec(shared);
    for &(header, meeting) in &shared {
        if graph[meeting].has_subgroup_operation {
            return Err(Ambiguity { header, operation: meeting });
        }
        let inner = Route { next: header, goal: header };
        let outer = graph.push(Node::leading_to(graph, &[header]));
        let is_outer = |&&from: &&BlockIndex| {
            !facts.dominators.dominates(header, from) || facts.dominators.dominates(meeting, from)
        };
        for &from in facts.flow.predecessors(header).iter().filter(is_outer) {
            for route in graph[from].routes.iter_mut().filter(|route| **route == inner) {
                *route = Route { next: outer, goal: outer };
            }
        }
    }
    Ok(shared.first().map(|&(header, _)| header))
}

/// A convergent block that every way out of the loop passes, and that some back edges follow and some do not.
fn meeting_point(graph: &Graph, facts: &GraphFacts, header: BlockIndex) -> Option<BlockIndex> {
    let GraphFacts { flow, dominators, .. } = facts;
    let predecessors = flow.predecessors(header).iter().copied();
    let latches = collect_vec(predecessors.filter(|&from| dominators.dominates(header, from)));
    if latches.len() < 2 {
        return None;
    }
    let mut members = HashSet::from_iter([header]);
    let mut pending = latches.clone();
    while let Some(block) = pending.pop() {
        if dominators.is_reachable(block) && members.insert(block) {
            pending.extend_from_slice(flow.predecessors(block));
        }
    }

    let is_exiting = |&block: &BlockIndex| flow.successors(block).iter().any(|to| !members.contains(to));
    let exiting = extremes(dominators, &collect_vec(members.iter().copied().filter(is_exiting)))?;
    let all_latches = extremes(dominators, &latches)?;
    let dominates_all = |block, [first, last]: [BlockIndex; 2]| {
        dominators.dominates(block, first) && dominators.dominates(block, last)
    };
    let separates = |&block: &BlockIndex| {
        graph[block].is_convergent && dominates_all(block, exiting) && !dominates_all(block, all_latches)
    };
    let above_exits = std::iter::successors(Some(exiting[0]), |&block| dominators.immediate(block));
    let meeting =
        collect_vec(above_exits.take_while(|&block| block != header)).into_iter().rfind(separates)?;
    latches.iter().any(|&latch| dominators.dominates(meeting, latch)).then_some(meeting)
}
