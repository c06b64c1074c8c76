//! Decides which blocks after a loop's exits stand inside the loop.
//!
//! The code of `if (found) { ...; break; }` lies on no cycle. Left outside, it would give the loop a
//! second place to go to, and so cost a selector.

use foldhash::HashSet;

use super::graph::{BlockEnding, DeclaredMerge, Graph, GraphFacts};
use crate::compiled_once::sort_by_key;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::BlockIndex;

/// A tail with more blocks than this and most of what follows the loop stays outside, so that a
/// sequence of loops does not become a nest.
const SHORT_TAIL: usize = 16;

/// A construct that the author declared lies within one loop, up to its merge block.
///
/// If that block is on the loop's cycle or unreachable, nothing says that an exit's target stands before it.
pub(super) fn adopt_declared(graph: &Graph, shape: &mut GraphFacts) {
    // The last position in reverse post-order that must stay in the innermost loop of a block, and for a header in the loop around its own.
    let mut reach = DenseMap::filled(graph.len(), 0);
    let mut reach_outside = reach.clone();
    for block in shape.dominators.reverse_post_order.clone() {
        let above = shape.dominators.immediate(block).unwrap_or(block);
        let (holding, mut inherited) = (shape.loops.holding(block), reach[above]);
        let position = shape.dominators.position(block);
        let adopter =
            shape.loops.around(above).take_while(|&header| Some(header) != holding).find(|&header| {
                let declared = graph[above].declared;
                let ends_inner_construct =
                    declared.merge() == Some(block) && (declared.is_selection() || header != above);
                let is_within = position <= inherited || ends_inner_construct;
                if !is_within {
                    inherited = reach_outside[header];
                }
                is_within
            });
        adopter.into_iter().for_each(|header| shape.loops.adopt(block, header));
        let declared = graph[block].declared;
        let around = shape.loops.around(block).find(|&it| it != block || declared.is_selection());
        let is_off_cycle = |&merge: &BlockIndex| {
            graph[merge].ending != BlockEnding::Dead && shape.loops.holding(merge) != around
        };
        let merge_position =
            declared.merge().filter(is_off_cycle).map_or(0, |merge| shape.dominators.position(merge));
        (reach[block], reach_outside[block]) = match declared {
            DeclaredMerge::Loop { merge, continue_target } => {
                let has_known_end = |&target: &BlockIndex| merge.is_some() || !shape.is_join(target);
                let end = continue_target
                    .filter(has_known_end)
                    .or(merge)
                    .map_or(0, |it| shape.dominators.position(it));
                (end.saturating_sub(1), inherited.max(merge_position))
            }
            _ if shape.loops.is_header(block) => (merge_position, inherited),
            _ => (inherited.max(merge_position), 0),
        };
    }
}

/// A tail is what one exit alone leads to. One with a convergent operation stays outside, where the invocations have met.
pub(super) fn adopt_tails(
    graph: &Graph,
    shape: &mut GraphFacts,
    dominates_convergent: &DenseMap<BlockIndex, bool>,
) {
    let mut by_rank = Vec::from_iter(shape.order());
    sort_by_key(&mut by_rank, |&block| shape.dominators.subtree(block).start);
    let mut exits = Vec::new();
    for from in shape.order() {
        let Some(header) = shape.loops.around(from).next() else { continue };
        let targets = graph[from].routes.iter().map(|route| route.next);
        exits.extend(
            targets
                .filter(|&to| to != header && shape.loops.holding(to) != Some(header))
                .map(|to| (header, (from, to))),
        );
    }
    let exits = DenseLists::new(graph.len(), &exits);
    let headers =
        shape.order().filter(|&header| !exits[header].is_empty() && may_adopt(graph, shape, header));
    for header in Vec::from_iter(headers) {
        let mut tails = Tails { graph, shape, by_rank: &by_rank, header };
        tails.choose(&exits[header], dominates_convergent);
    }
}

/// The author has said where a declared loop ends, and only its back-edge block may leave a continue construct.
fn may_adopt(graph: &Graph, shape: &GraphFacts, header: BlockIndex) -> bool {
    let mut continue_targets =
        shape.loops.around(header).filter_map(|it| graph[it].declared.continue_target());
    let is_declared = matches!(graph[header].declared, DeclaredMerge::Loop { merge: Some(_), .. });
    !is_declared && !continue_targets.any(|target| shape.dominators.dominates(target, header))
}

struct Tails<'a> {
    graph: &'a Graph,
    shape: &'a mut GraphFacts,
    /// In a pre-order of the dominator tree.
    by_rank: &'a [BlockIndex],
    header: BlockIndex,
}

impl<'a> Tails<'a> {
    fn choose(
        &mut self,
        exits: &[(BlockIndex, BlockIndex)],
        dominates_convergent: &DenseMap<BlockIndex, bool>,
    ) {
        let (header, longest) = (self.header, SHORT_TAIL.max(self.tail(self.header).len() / 2));
        let continue_target = self.graph[header].declared.continue_target();
        let (mut candidates, fixed): (Vec<_>, Vec<_>) = exits.iter().copied().partition(|&(from, to)| {
            let leaves_continue_construct =
                continue_target.is_some_and(|it| self.shape.dominators.dominates(it, from));
            let is_own = !self.shape.is_join(to) && self.shape.dominators.immediate(to) == Some(from);
            is_own
                && !dominates_convergent[to]
                && self.tail(to).len() <= longest
                && !leaves_continue_construct
        });
        let mut targets = HashSet::from_iter(fixed.into_iter().map(|(_, to)| to));
        // The exit that most looks like the loop's own comes last. It is adopted only if the others give it a place to go to.
        sort_by_key(&mut candidates, |&(from, to)| {
            let goes_on_around = self.shape.loops.holding(to) == self.shape.loops.holding(header);
            let is_tested =
                from == header || self.graph[from].routes.iter().any(|route| route.next == header);
            (goes_on_around, is_tested, self.tail(to).len())
        });
        for (position, &(_, start)) in candidates.iter().enumerate() {
            let routes = self.tail(start).iter().flat_map(|&block| &self.graph[block].routes);
            let leaves =
                |to: &BlockIndex| !self.shape.dominators.dominates(start, *to) && !targets.contains(to);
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
        let ranks = self.shape.dominators.subtree(start);
        &self.by_rank[ranks.start as usize..ranks.end as usize]
    }

    fn adopt(&mut self, start: BlockIndex) {
        for &block in self.tail(start) {
            let GraphFacts { loops, dominators, .. } = self.shape;
            if !loops.holding(block).is_some_and(|inner| dominators.dominates(start, inner)) {
                loops.adopt(block, self.header);
            }
        }
    }
}
