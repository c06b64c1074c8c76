//! Which blocks dominate which, by the algorithm of Lengauer and Tarjan with path compression.

use std::iter::successors;
use std::ops::Range;

use super::ControlFlow;
use crate::module::BlockIndex;
use spirv_asm_core::lookup::{DenseMap, Key, key_type};

key_type! {
    /// A reachable block's position in the order in which a depth-first search first meets the blocks.
    Visit
}

pub struct Dominators {
    /// The reachable blocks in reverse post-order, where each follows its dominators.
    pub reverse_post_order: Vec<BlockIndex>,
    /// `None` for a block that cannot be reached.
    nodes: DenseMap<BlockIndex, Option<TreeNode>>,
}

#[derive(Clone, Copy)]
struct TreeNode {
    immediate: Option<BlockIndex>,
    /// The pre-order index in the dominator tree. The block dominates those ranked `rank..rank + size`.
    rank: u32,
    size: u32,
    /// The index in reverse post-order.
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
            let dominator = immediate[visit];
            let size = sizes[visit];
            let rank = next_rank_below[dominator];
            next_rank_below[dominator] += size;
            next_rank_below[visit] = rank + 1;
            let immediate = (dominator != visit).then(|| search.blocks[dominator]);
            nodes[block] = Some(TreeNode { immediate, rank, size, position: 0 });
        }
        let mut reverse_post_order = search.post_order;
        reverse_post_order.reverse();
        for (position, &block) in reverse_post_order.iter().enumerate() {
            if let Some(node) = &mut nodes[block] {
                node.position = position as u32;
            }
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
        self.nodes[block].is_some_and(|node| self.subtree(dominator).contains(&node.rank))
    }
}

/// A depth-first search from the entry block.
#[derive(Default)]
struct DepthFirstSearch {
    blocks: DenseMap<Visit, BlockIndex>,
    /// Each block's parent in the search tree. The entry block is its own parent.
    parents: DenseMap<Visit, Visit>,
    visits: DenseMap<BlockIndex, Option<Visit>>,
    post_order: Vec<BlockIndex>,
}

impl DepthFirstSearch {
    fn of(flow: &ControlFlow) -> Self {
        let mut search = Self { visits: DenseMap::filled(flow.block_count, None), ..Self::default() };
        let mut path = Vec::new();
        let mut next = (flow.block_count > 0).then(|| BlockIndex::new(0));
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

    /// The immediate dominator of each block. The entry block maps to itself.
    fn immediate_dominators(&self, flow: &ControlFlow) -> DenseMap<Visit, Visit> {
        let count = self.blocks.len();
        let mut forest = Forest {
            semidominators: self.blocks.keys().collect(),
            ancestors: DenseMap::filled(count, None),
            lowest: self.blocks.keys().collect(),
            path: Vec::new(),
        };
        let mut immediate = self.parents.clone();
        // The algorithm's buckets: for each block, a linked list of the unprocessed blocks that it semidominates.
        let mut first_waiting = DenseMap::filled(count, None);
        let mut next_waiting = DenseMap::filled(count, None);
        for visit in (1..count).rev().map(Visit::new) {
            for &block in flow.predecessors(self.blocks[visit]) {
                let Some(predecessor) = self.visits[block] else { continue };
                let lowest = forest.lowest_above(predecessor);
                forest.semidominators[visit] =
                    forest.semidominators[visit].min(forest.semidominators[lowest]);
            }
            next_waiting[visit] = first_waiting[forest.semidominators[visit]].replace(visit);
            let parent = self.parents[visit];
            forest.ancestors[visit] = Some(parent);
            for waiting in successors(first_waiting[parent].take(), |&waiting| next_waiting[waiting]) {
                let lowest = forest.lowest_above(waiting);
                immediate[waiting] = if forest.semidominators[lowest] < parent { lowest } else { parent };
            }
        }
        // A block whose semidominator is not its immediate dominator has the same one as the block recorded for it.
        for visit in (1..count).map(Visit::new) {
            if immediate[visit] != forest.semidominators[visit] {
                immediate[visit] = immediate[immediate[visit]];
            }
        }
        immediate
    }
}

/// The processed part of the search tree: the algorithm's link-eval forest.
struct Forest {
    semidominators: DenseMap<Visit, Visit>,
    ancestors: DenseMap<Visit, Option<Visit>>,
    /// The block with the earliest semidominator between each block and its entry in `ancestors`.
    lowest: DenseMap<Visit, Visit>,
    path: Vec<(Visit, Visit)>,
}

impl Forest {
    /// `eval`: the block with the earliest semidominator on the path from `start` up to its root, the root excluded.
    fn lowest_above(&mut self, start: Visit) -> Visit {
        let mut visit = start;
        while let Some(ancestor) = self.ancestors[visit].filter(|&above| self.ancestors[above].is_some()) {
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
