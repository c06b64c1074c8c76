//! Refuses a loop whose branches do not say whether a subgroup operation belongs inside it.
//!
//! `for (;;) { if (found) { subgroupAdd(x); break; } }` and `for (;;) { if (found) break; } subgroupAdd(x);` have the
//! same graph. In the first, only the invocations that leave in one iteration take part; in the second, all do.
//! The operation counts as outside only where the code can be read in no other way: it is written below the loop, and
//! no block after it could be the loop's merge block.
//!
//! A barrier or a derivative needs no such care. Inside the loop it would be undefined unless both readings agree.

use foldhash::HashSet;

use super::graph::{BlockEnding, Graph, GraphFacts};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::lookup::{DenseLists, DenseMap};
use spirv_asm_ir::BlockIndex;

/// A loop without an `OpLoopMerge`, and a block whose subgroup operation could belong to more than one loop, or to none.
pub(super) struct Ambiguity {
    pub header: BlockIndex,
    pub operation: BlockIndex,
}

/// `facts` must count the blocks that the author's merge instructions put in a loop as part of it.
pub(super) fn check(graph: &Graph, facts: &GraphFacts) -> Result<(), Ambiguity> {
    if !graph.values().iter().any(|node| node.has_subgroup_operation) {
        return Ok(());
    }
    let exits = LoopExits::of(graph, facts);
    for header in facts.order().filter(|&block| facts.loops.is_header(block)) {
        let declared = graph[header].declared;
        let has_merge_block = declared.is_loop() && declared.merge.is_some();
        if !has_merge_block && let Some(operation) = exits.ambiguous_operation(header) {
            return Err(Ambiguity { header, operation });
        }
    }
    Ok(())
}

struct LoopExits<'a> {
    graph: &'a Graph,
    facts: &'a GraphFacts,
    /// For each header, the blocks outside its loop that a branch of the loop goes to, or whose immediate dominator is inside.
    followers: DenseLists<BlockIndex, BlockIndex>,
    /// For each header, the block of its loop that is written last.
    last_written: DenseMap<BlockIndex, BlockIndex>,
    /// For each block, the first written of the blocks that it dominates and that have a subgroup operation.
    first_operation: DenseMap<BlockIndex, Option<BlockIndex>>,
}

impl<'a> LoopExits<'a> {
    fn of(graph: &'a Graph, facts: &'a GraphFacts) -> Self {
        let GraphFacts { dominators, loops, .. } = facts;
        let mut last_written = DenseMap::from_iter(graph.values().iter().map(|node| node.cause));
        let own_operations = graph.iter().map(|(block, node)| node.has_subgroup_operation.then_some(block));
        let mut first_operation = DenseMap::from_iter(own_operations);
        let mut followers = Vec::new();
        for block in facts.order().rev().filter(|&block| graph[block].ending != BlockEnding::Dead) {
            let Some(above) = dominators.immediate(block) else { continue };
            first_operation[above] = first_operation[above].into_iter().chain(first_operation[block]).min();
            if let Some(header) = loops.holding(block) {
                last_written[header] = last_written[header].max(last_written[block]);
            }
            let edges = graph[block].routes.iter().map(|route| (block, route.next));
            for (from, to) in edges.chain([(above, block)]) {
                let is_left = |&header: &BlockIndex| header != to && Some(header) != loops.holding(to);
                followers.extend(loops.around(from).take_while(is_left).map(|header| (header, to)));
            }
        }
        let followers = DenseLists::new(graph.len(), &followers);
        Self { graph, facts, followers, last_written, first_operation }
    }

    fn ambiguous_operation(&self, header: BlockIndex) -> Option<BlockIndex> {
        let dominators = &self.facts.dominators;
        let followers = self.followers[header].iter().copied();
        let could_be_inside = |block| dominators.dominates(header, block);
        let is_written_below = |block: BlockIndex| self.graph[block].cause > self.last_written[header];
        let inside = followers.clone().filter(|&block| could_be_inside(block));
        let mut with_operation = inside.filter_map(|block| Some((block, self.first_operation[block]?)));

        let (start, operation) = with_operation.next()?;
        if let Some((_, other)) = with_operation.find(|&(block, _)| block != start) {
            return Some(operation.min(other));
        }
        // An exit that is written among the loop's blocks, as the body of an `if` is, does not end the loop.
        let other_ends =
            followers.filter(|&block| block != start && (is_written_below(block) || !could_be_inside(block)));
        if !is_written_below(operation) || !self.all_lead_to(header, HashSet::from_iter(other_ends), start) {
            return Some(operation);
        }
        self.operation_before_plain_branch(start)
    }

    /// Whether `goal` can be reached from each of `blocks`, without going back into the loop.
    fn all_lead_to(&self, header: BlockIndex, mut blocks: HashSet<BlockIndex>, goal: BlockIndex) -> bool {
        let mut seen = HashSet::from_iter([header]);
        let mut pending = vec![goal];
        while let Some(block) = pending.pop() {
            if !blocks.is_empty() && seen.insert(block) {
                blocks.remove(&block);
                pending.extend(collect_vec(self.facts.forward_predecessors(block)));
            }
        }
        blocks.is_empty()
    }

    /// A subgroup operation in the straight code from `start` on, if a later block of it could be the merge block.
    /// That is what `{ subgroupAdd(x); break; }` leaves, where the loop has no other exit.
    fn operation_before_plain_branch(&self, start: BlockIndex) -> Option<BlockIndex> {
        let loops = &self.facts.loops;
        let has_other_role = |block: BlockIndex| {
            let goes_back =
                self.graph[block].routes.iter().any(|route| Some(route.next) == loops.holding(block));
            self.facts.is_join(block) || loops.is_header(block) || goes_back
        };
        let mut block = Some(start).filter(|&start| !self.facts.is_join(start))?;
        while let [route] = self.graph[block].routes[..]
            && !has_other_role(route.next)
        {
            if self.graph[block].has_subgroup_operation {
                return Some(block);
            }
            block = route.next;
        }
        None
    }
}
