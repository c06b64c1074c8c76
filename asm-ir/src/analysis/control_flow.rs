//! The control-flow graph of one function.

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
        let mut edges = Vec::new();
        for (from, block) in blocks.iter() {
            let Some(terminator) = block.terminator else { continue };
            for label in module.get(terminator).labels() {
                let Some(to) = outline.block_named(module, function, label.id) else { continue };
                edges.push((from, to));
            }
        }
        Self::from_list(blocks.len(), edges)
    }

    /// `edges` gives pairs of a block and its successor, with all those of one block together.
    pub fn from_edges(block_count: usize, edges: impl Iterator<Item = (BlockIndex, BlockIndex)>) -> Self {
        Self::from_list(block_count, collect_vec(edges))
    }

    pub(super) fn from_list(block_count: usize, mut edges: Vec<(BlockIndex, BlockIndex)>) -> Self {
        let mut last_predecessor = DenseMap::filled(block_count, None);
        edges.retain(|&(from, to)| last_predecessor[to].replace(from) != Some(from));
        let successors = DenseLists::new(block_count, &edges);
        for (from, to) in &mut edges {
            std::mem::swap(from, to);
        }
        Self { block_count, successors, predecessors: DenseLists::new(block_count, &edges) }
    }

    /// A shortest path from the entry block to `goal` that passes through no block for which `avoids` is true.
    pub fn path_avoiding(&self, avoids: &dyn Fn(BlockIndex) -> bool, goal: BlockIndex) -> Vec<BlockIndex> {
        let entry = BlockIndex::new(0);
        let mut reached_from = DenseMap::filled(self.block_count, None);
        let mut queue = vec![entry];
        let mut done = 0;
        while let Some(&block) = queue.get(done) {
            done += 1;
            for &next in self.successors(block) {
                if next != entry && reached_from[next].is_none() && !avoids(block) {
                    reached_from[next] = Some(block);
                    queue.push(next);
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
