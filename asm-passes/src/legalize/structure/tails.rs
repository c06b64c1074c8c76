//! Decides which blocks after a loop's exits stand inside the loop.
//!
//! The code of `if (found) { ...; break; }` lies on no cycle. Left outside, it would give the loop a
//! second place to go to, and so cost a selector.

use foldhash::HashSet;

use super::graph::{BlockEnding, BlockSet, Graph, GraphFacts};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::lookup::{DenseLists, DenseMap};
use spirv_asm_ir::BlockIndex;

/// A tail stays outside if it has more blocks than this, and more than half of those that the loop's header dominates.
/// That keeps a sequence of loops from becoming a nest.
const SHORT_TAIL: usize = 16;

/// Counts all of a construct that the author declared, up to its merge block, as part of the loop that it starts in.
///
/// If that block is on the loop's cycle or unreachable, nothing says that an exit's target stands before it.
pub(super) fn adopt_declared(graph: &Graph, facts: &mut GraphFacts) {
    // For each block, the last position in reverse post-order that must stay in the block's innermost loop.
    // For a header, `reach_outside` has the same for the loop around its own.
    let mut reach = DenseMap::filled(graph.len(), 0);
    let mut reach_outside = reach.clone();
    for block in facts.dominators.reverse_post_order.clone() {
        let above = facts.dominators.immediate(block).unwrap_or(block);
        let holding = facts.loops.holding(block);
        let mut inherited = reach[above];
        let position = facts.dominators.position(block);
        let outer = graph[above].declared;
        let left = facts.loops.around(above).take_while(|&header| Some(header) != holding);
        let mut adopter = None;
        for header in left {
            let ends_inner_construct =
                outer.merge == Some(block) && (outer.is_selection() || header != above);
            if position <= inherited || ends_inner_construct {
                adopter = Some(header);
                break;
            }
            inherited = reach_outside[header];
        }
        if let Some(header) = adopter {
            facts.loops.adopt(block, header);
        }
        let declared = graph[block].declared;
        let around = facts.loops.around(block).find(|&header| header != block || declared.is_selection());
        let is_off_cycle = |&merge: &BlockIndex| {
            graph[merge].ending != BlockEnding::Dead && facts.loops.holding(merge) != around
        };
        let merge_position =
            declared.merge.filter(is_off_cycle).map_or(0, |merge| facts.dominators.position(merge));
        if declared.is_loop() {
            let has_known_end = |&target: &BlockIndex| declared.merge.is_some() || !facts.is_join(target);
            let end = declared.continue_target.filter(has_known_end).or(declared.merge);
            reach[block] = end.map_or(0, |end| facts.dominators.position(end).saturating_sub(1));
            reach_outside[block] = inherited.max(merge_position);
        } else if facts.loops.is_header(block) {
            reach[block] = merge_position;
            reach_outside[block] = inherited;
        } else {
            reach[block] = inherited.max(merge_position);
        }
    }
}

/// A tail is what one exit alone leads to. One with a convergent operation stays outside, where the invocations have met.
pub(super) fn adopt_tails(graph: &Graph, facts: &mut GraphFacts, dominates_convergent: &BlockSet) {
    let mut by_rank = collect_vec(facts.order());
    sort_by_key(&mut by_rank, |&block| facts.dominators.subtree(block).start);
    let mut exits = Vec::new();
    for from in facts.order() {
        let Some(header) = facts.loops.around(from).next() else { continue };
        let leaves = |&to: &BlockIndex| to != header && facts.loops.holding(to) != Some(header);
        for to in graph[from].routes.iter().map(|route| route.next).filter(leaves) {
            exits.push((header, (from, to)));
        }
    }
    let exits = DenseLists::new(graph.len(), &exits);
    let headers =
        facts.order().filter(|&header| !exits[header].is_empty() && may_adopt(graph, facts, header));
    for header in collect_vec(headers) {
        Tails { graph, facts, dominates_convergent, by_rank: &by_rank, header }.choose(&exits[header]);
    }
}

/// The author has said where a declared loop ends, and only its back-edge block may leave a continue construct.
fn may_adopt(graph: &Graph, facts: &GraphFacts, header: BlockIndex) -> bool {
    let mut continue_targets =
        facts.loops.around(header).filter_map(|outer| graph[outer].declared.continue_target);
    let is_declared = graph[header].declared.is_loop() && graph[header].declared.merge.is_some();
    !is_declared && !continue_targets.any(|target| facts.dominators.dominates(target, header))
}

struct Tails<'a> {
    graph: &'a Graph,
    facts: &'a mut GraphFacts,
    dominates_convergent: &'a BlockSet,
    /// The blocks in a pre-order of the dominator tree.
    by_rank: &'a [BlockIndex],
    header: BlockIndex,
}

impl<'a> Tails<'a> {
    fn choose(&mut self, exits: &[(BlockIndex, BlockIndex)]) {
        let header = self.header;
        let longest = SHORT_TAIL.max(self.tail(self.header).len() / 2);
        let continue_target = self.graph[header].declared.continue_target;
        let (mut candidates, fixed): (Vec<_>, Vec<_>) = exits.iter().copied().partition(|&(from, to)| {
            let leaves_continue_construct =
                continue_target.is_some_and(|target| self.facts.dominators.dominates(target, from));
            let is_own = !self.facts.is_join(to) && self.facts.dominators.immediate(to) == Some(from);
            let must_stay_outside = self.dominates_convergent[to] || leaves_continue_construct;
            is_own && !must_stay_outside && self.tail(to).len() <= longest
        });
        let mut targets = HashSet::from_iter(fixed.iter().map(|&(_, to)| to));
        // The exit that most looks like the loop's own comes last. It is adopted only if the others give it a place to go to.
        sort_by_key(&mut candidates, |&(from, to)| {
            let goes_on_around = self.facts.loops.holding(to) == self.facts.loops.holding(header);
            let is_tested =
                from == header || self.graph[from].routes.iter().any(|route| route.next == header);
            (goes_on_around, is_tested, self.tail(to).len())
        });
        for (position, &(_, start)) in candidates.iter().enumerate() {
            let routes = self.tail(start).iter().flat_map(|&block| &self.graph[block].routes);
            let leaves =
                |to: &BlockIndex| !self.facts.dominators.dominates(start, *to) && !targets.contains(to);
            let new_targets = HashSet::from_iter(routes.map(|route| route.next).filter(leaves));
            let is_last = position + 1 == candidates.len();
            let belongs_inside =
                if is_last { new_targets.is_empty() && !targets.is_empty() } else { new_targets.len() <= 1 };
            if belongs_inside {
                targets.extend(new_targets);
                self.adopt(start);
            } else {
                targets.insert(start);
            }
        }
    }

    fn tail(&self, start: BlockIndex) -> &'a [BlockIndex] {
        let ranks = self.facts.dominators.subtree(start);
        &self.by_rank[ranks.start as usize..ranks.end as usize]
    }

    fn adopt(&mut self, start: BlockIndex) {
        for &block in self.tail(start) {
            let GraphFacts { loops, dominators, .. } = self.facts;
            if !loops.holding(block).is_some_and(|inner| dominators.dominates(start, inner)) {
                loops.adopt(block, self.header);
            }
        }
    }
}
