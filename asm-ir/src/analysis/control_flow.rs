//! The control-flow graph of one function.

use std::collections::VecDeque;

use crate::module::{BlockIndex, FunctionIndex, Module};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::lookup::{DenseLists, DenseMap, Key};

/// A function's edges. Its first block is the entry. Two branches between the same blocks are one edge.
pub struct ControlFlow {
    pub block_count: usize,
    successors: DenseLists<BlockIndex, BlockIndex>,
    predecessors: DenseLists<BlockIndex, BlockIndex>,
}

impl ControlFlow {
    /// A branch to anything but a block of the function makes no edge.
    pub fn of(module: &Module, function: FunctionIndex) -> Self {
        let outline = module.outline();
        let blocks = &outline.functions[function].blocks;
        let edges = blocks.iter().flat_map(|(from, block)| {
            let labels = block.terminator.into_iter().flat_map(|terminator| module.get(terminator).labels());
            labels.filter_map(move |label| Some((from, outline.block_named(module, function, label.id)?)))
        });
        Self::from_edges(blocks.len(), edges)
    }

    /// `edges` gives pairs of a block and its successor, with all those of one block together.
    pub fn from_edges(block_count: usize, edges: impl Iterator<Item = (BlockIndex, BlockIndex)>) -> Self {
        let mut list = Vec::new();
        for edge in edges {
            list.push(edge);
        }
        Self::from_list(block_count, list)
    }

    pub(super) fn from_list(block_count: usize, mut edges: Vec<(BlockIndex, BlockIndex)>) -> Self {
        let mut last_predecessor = DenseMap::filled(block_count, None);
        edges.retain(|&(from, to)| last_predecessor[to].replace(from) != Some(from));
        let reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from)).collect();
        Self {
            block_count,
            successors: DenseLists::new(block_count, &edges),
            predecessors: DenseLists::new(block_count, &reversed),
        }
    }

    /// A shortest path from the entry block to `goal` that passes through no block for which `avoids` is true.
    pub fn path_avoiding(&self, avoids: &dyn Fn(BlockIndex) -> bool, goal: BlockIndex) -> Vec<BlockIndex> {
        let entry = BlockIndex::new(0);
        let mut reached_from = DenseMap::filled(self.block_count, None);
        let mut pending = VecDeque::from([entry]);
        while let Some(block) = pending.pop_front() {
            for &next in self.successors(block).iter().filter(|_| !avoids(block)) {
                if next != entry && reached_from[next].is_none() {
                    reached_from[next] = Some(block);
                    pending.push_back(next);
                }
            }
        }
        let mut path = collect_vec(std::iter::successors(Some(goal), |&block| reached_from[block]));
        path.reverse();
        path
    }

    /// In the order of the branch's operands.
    pub fn successors(&self, block: BlockIndex) -> &[BlockIndex] {
        &self.successors[block]
    }

    /// In the order of the function's blocks.
    pub fn predecessors(&self, block: BlockIndex) -> &[BlockIndex] {
        &self.predecessors[block]
    }
}
