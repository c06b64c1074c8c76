//! Which blocks dominate which, by the algorithm of Lengauer and Tarjan with path compression.

use std::ops::Range;

use super::ControlFlow;
use crate::lookup::{DenseMap, Key, key_type};
use crate::module::BlockIndex;

key_type! {
    /// A reachable block's position in the order in which a depth-first search first meets the blocks.
    Visit
}

pub(crate) struct Dominators {
    /// The reachable blocks in reverse post-order, where each follows its dominators.
    pub reverse_post_order: Vec<BlockIndex>,
    /// `None` for a block that cannot be reached.
    nodes: DenseMap<BlockIndex, Option<TreeNode>>,
}

#[derive(Clone, Copy)]
struct TreeNode {
    immediate: Option<BlockIndex>,
    /// The blocks that it dominates, itself first, are those with the next `size` ranks from its own on.
    rank: u32,
    size: u32,
    /// In reverse post-order.
    position: u32,
}

impl Dominators {
    pub fn of(flow: &ControlFlow) -> Self {
        let search = DepthFirstSearch::of(flow);
        let immediate = search.immediate_dominators(flow);
        // A dominator is visited before the blocks that it dominates, so one pass each way measures and ranks the tree.
        let mut sizes = DenseMap::filled(search.blocks.len(), 1);
        for visit in (1..search.blocks.len()).rev().map(Visit::new) {
            sizes[immediate[visit]] += sizes[visit];
        }
        let mut next_rank_below = DenseMap::filled(search.blocks.len(), 0);
        let mut nodes = DenseMap::filled(flow.block_count, None);
        for (visit, &block) in search.blocks.iter() {
            let (dominator, size) = (immediate[visit], sizes[visit]);
            let rank = next_rank_below[dominator];
            next_rank_below[dominator] += size;
            next_rank_below[visit] = rank + 1;
            let immediate = (dominator != visit).then(|| search.blocks[dominator]);
            nodes[block] = Some(TreeNode { immediate, rank, size, position: 0 });
        }
        let reverse_post_order = Vec::from_iter(search.post_order.into_iter().rev());
        for (position, &block) in (0..).zip(&reverse_post_order) {
            nodes[block].iter_mut().for_each(|node| node.position = position);
        }
        Self { reverse_post_order, nodes }
    }

    /// A block's position in reverse post-order. One that cannot be reached comes after all.
    pub fn position(&self, block: BlockIndex) -> usize {
        self.nodes[block].map_or(usize::MAX, |node| node.position as usize)
    }

    pub fn is_reachable(&self, block: BlockIndex) -> bool {
        self.nodes[block].is_some()
    }

    /// `None` for the entry block, and for a block that cannot be reached.
    pub fn immediate(&self, block: BlockIndex) -> Option<BlockIndex> {
        self.nodes[block]?.immediate
    }

    /// The ranks of the blocks that a block dominates, its own first, in a pre-order of the dominator tree.
    pub fn subtree(&self, block: BlockIndex) -> Range<u32> {
        self.nodes[block].map_or(0..0, |node| node.rank..node.rank + node.size)
    }

    /// Whether both can be reached, and every path from the entry to `block` passes `dominator`.
    /// A block dominates itself.
    pub fn dominates(&self, dominator: BlockIndex, block: BlockIndex) -> bool {
        let (Some(above), Some(below)) = (self.nodes[dominator], self.nodes[block]) else { return false };
        (above.rank..above.rank + above.size).contains(&below.rank)
    }
}

/// A depth-first search from the entry block.
#[derive(Default)]
struct DepthFirstSearch {
    blocks: DenseMap<Visit, BlockIndex>,
    /// The visit from which each block was first met. The entry has its own.
    parents: DenseMap<Visit, Visit>,
    visits: DenseMap<BlockIndex, Option<Visit>>,
    post_order: Vec<BlockIndex>,
}

impl DepthFirstSearch {
    fn of(flow: &ControlFlow) -> Self {
        let mut search = Self { visits: DenseMap::filled(flow.block_count, None), ..Self::default() };
        let mut path = Vec::new();
        let mut next = flow.entry();
        loop {
            if let Some(block) = next {
                let visit = search.blocks.push(block);
                search.visits[block] = Some(visit);
                search.parents.push(path.last().map_or(visit, |&(parent, _)| parent));
                path.push((visit, flow.successors(block).iter()));
            }
            let Some((visit, successors)) = path.last_mut() else { return search };
            next = successors.find(|&&successor| search.visits[successor].is_none()).copied();
            if next.is_none() {
                search.post_order.push(search.blocks[*visit]);
                path.pop();
            }
        }
    }

    /// The entry block has itself.
    fn immediate_dominators(&self, flow: &ControlFlow) -> DenseMap<Visit, Visit> {
        let count = self.blocks.len();
        let mut forest = Forest {
            semidominators: self.blocks.keys().collect(),
            ancestors: DenseMap::filled(count, None),
            lowest: self.blocks.keys().collect(),
            path: Vec::new(),
        };
        let mut immediate = self.parents.clone();
        // For each block, a linked list of those that have it as their semidominator and still wait for their turn.
        let (mut first_waiting, mut next_waiting) =
            (DenseMap::filled(count, None), DenseMap::filled(count, None));
        for visit in (1..count).rev().map(Visit::new) {
            for predecessor in
                flow.predecessors(self.blocks[visit]).iter().filter_map(|&block| self.visits[block])
            {
                let lowest = forest.lowest_above(predecessor);
                forest.semidominators[visit] =
                    forest.semidominators[visit].min(forest.semidominators[lowest]);
            }
            next_waiting[visit] = first_waiting[forest.semidominators[visit]].replace(visit);
            let parent = self.parents[visit];
            forest.ancestors[visit] = Some(parent);
            for waiting in
                std::iter::successors(first_waiting[parent].take(), |&waiting| next_waiting[waiting])
            {
                let lowest = forest.lowest_above(waiting);
                immediate[waiting] = if forest.semidominators[lowest] < parent { lowest } else { parent };
            }
        }
        // Where the semidominator is not the answer, the block shares the answer of the one that was noted.
        for visit in self.blocks.keys().skip(1) {
            if immediate[visit] != forest.semidominators[visit] {
                immediate[visit] = immediate[immediate[visit]];
            }
        }
        immediate
    }
}

/// The part of the search tree that has been worked through.
struct Forest {
    semidominators: DenseMap<Visit, Visit>,
    ancestors: DenseMap<Visit, Option<Visit>>,
    /// The block with the earliest semidominator between each block and its entry in `ancestors`.
    lowest: DenseMap<Visit, Visit>,
    path: Vec<(Visit, Visit)>,
}

impl Forest {
    /// The block with the earliest semidominator on the way from `start` up to its root, the root left out.
    fn lowest_above(&mut self, start: Visit) -> Visit {
        let mut visit = start;
        while let Some(ancestor) =
            self.ancestors[visit].filter(|&ancestor| self.ancestors[ancestor].is_some())
        {
            self.path.push((visit, ancestor));
            visit = ancestor;
        }
        while let Some((visit, ancestor)) = self.path.pop() {
            if self.semidominators[self.lowest[ancestor]] < self.semidominators[self.lowest[visit]] {
                self.lowest[visit] = self.lowest[ancestor];
            }
            self.ancestors[visit] = self.ancestors[ancestor];
        }
        self.lowest[start]
    }
}
