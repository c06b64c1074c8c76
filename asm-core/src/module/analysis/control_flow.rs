//! The control-flow graph of one function.

use crate::lookup::{DenseLists, DenseMap, Key};
use crate::module::{BlockIndex, FunctionIndex, Module};

/// Its first block is the entry. Two branches between the same blocks are one edge.
pub(crate) struct ControlFlow {
    pub(super) block_count: usize,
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
        let mut last_predecessor = DenseMap::filled(block_count, None);
        let edges: Vec<_> =
            edges.filter(|&(from, to)| last_predecessor[to].replace(from) != Some(from)).collect();
        let reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from)).collect();
        Self {
            block_count,
            successors: DenseLists::new(block_count, &edges),
            predecessors: DenseLists::new(block_count, &reversed),
        }
    }

    pub(super) fn entry(&self) -> Option<BlockIndex> {
        (self.block_count > 0).then(|| BlockIndex::new(0))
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
