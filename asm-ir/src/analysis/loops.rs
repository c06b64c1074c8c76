//! The loops of a function and their nesting, from its branches alone. Merge instructions play no part.

use super::{ControlFlow, Dominators};
use crate::module::BlockIndex;
use spirv_asm_core::lookup::DenseMap;

type BlockMap = DenseMap<BlockIndex, Option<BlockIndex>>;

/// A loop is identified by its header, the block that dominates the sources of its back edges.
pub struct Loops {
    /// For each block, the header of the innermost loop that holds it. A header maps to itself.
    innermost: BlockMap,
    /// For each header, the header of the loop around its own.
    outer: BlockMap,
    /// The source and target of each edge that closes a cycle with several entries. Such a cycle is not a loop here.
    pub irreducible_edges: Vec<(BlockIndex, BlockIndex)>,
}

impl Loops {
    pub fn of(flow: &ControlFlow, dominators: &Dominators) -> Self {
        let none = DenseMap::filled(flow.block_count, None);
        let mut loops = Self { innermost: none.clone(), outer: none.clone(), irreducible_edges: Vec::new() };
        // A finished loop is collapsed into its header, so that no outer loop walks through it again.
        let mut collapsed_into = none;
        let mut is_later = DenseMap::filled(flow.block_count, false);
        // In post-order, an inner header comes before the headers that dominate it.
        for &header in dominators.reverse_post_order.iter().rev() {
            is_later[header] = true;
            let mut pending = Vec::new();
            for &source in flow.predecessors(header) {
                if dominators.dominates(header, source) {
                    pending.push(source);
                } else if is_later[source] {
                    loops.irreducible_edges.push((source, header));
                }
            }
            if !pending.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                let block = find_root(block, &mut collapsed_into);
                if block == header || !dominators.is_reachable(block) {
                    continue;
                }
                collapsed_into[block] = Some(header);
                loops.adopt(block, header);
                pending.extend_from_slice(flow.predecessors(block));
            }
        }
        loops
    }

    pub fn is_header(&self, block: BlockIndex) -> bool {
        self.innermost[block] == Some(block)
    }

    /// The innermost loop that holds a block, not counting one of which it is the header.
    pub fn holding(&self, block: BlockIndex) -> Option<BlockIndex> {
        if self.is_header(block) { self.outer[block] } else { self.innermost[block] }
    }

    /// Adds a block to the loop of `header`, even one that is on none of its cycles. If the block heads a loop, that is nested.
    pub fn adopt(&mut self, block: BlockIndex, header: BlockIndex) {
        let holding = if self.is_header(block) { &mut self.outer } else { &mut self.innermost };
        holding[block] = Some(header);
    }

    /// The headers of the loops that hold a block, from the innermost outward.
    pub fn around(&self, block: BlockIndex) -> impl Iterator<Item = BlockIndex> {
        std::iter::successors(self.innermost[block], |&header| self.outer[header])
    }
}

/// The root of `block` in the union-find forest `collapsed_into`, with path halving.
fn find_root(mut block: BlockIndex, collapsed_into: &mut BlockMap) -> BlockIndex {
    while let Some(next) = collapsed_into[block] {
        let after_next = collapsed_into[next].unwrap_or(next);
        collapsed_into[block] = Some(after_next);
        block = after_next;
    }
    block
}
