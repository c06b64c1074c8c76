//! The structured order and depth of a function's blocks, for `--reorder-blocks` and `--nested-indent`.

use foldhash::HashMap;

use crate::compiled_once::collect_vec;
use crate::decode::{Decoded, Field};
use crate::grammar::{Opcode, op};
use crate::id::IdNumber;

/// Twice the nesting that the specification allows. Deeper blocks would only make the text quadratic.
const DEEPEST_LEVEL: usize = 2046;

#[derive(Default)]
pub(super) struct NestedBlock {
    pub label: IdNumber,
    /// The position of its label among the function's instructions.
    pub start: usize,
    /// In steps of two spaces. `None` until a walk reaches the block.
    pub level: Option<usize>,
    merge: Option<IdNumber>,
    continue_target: Option<IdNumber>,
    targets: Vec<IdNumber>,
    /// Whether its targets are as deep as it is.
    falls_through: bool,
}

impl NestedBlock {
    pub fn new(label: IdNumber, start: usize) -> Self {
        Self { label, start, ..Self::default() }
    }

    /// As in `spirv-dis`, only a block's last two instructions count, even if `OpLine` follows its terminator.
    pub fn note(&mut self, opcode: Opcode, fields: &[Field]) {
        if !self.targets.is_empty() || !opcode.is_terminator() {
            *self = Self::new(self.label, self.start);
        }
        let mut ids =
            fields.iter().filter_map(|field| if let Decoded::Id(id) = field.value { Some(id) } else { None });
        match opcode {
            op::LoopMerge | op::SelectionMerge => {
                self.merge = ids.next();
                self.continue_target = ids.next();
            }
            op::Branch => {
                self.targets = collect_vec(ids);
                self.falls_through = self.merge.is_none();
            }
            op::BranchConditional | op::Switch => self.targets = collect_vec(ids.skip(1)),
            _ => {}
        }
    }
}

/// Gives the reachable blocks their levels. Returns all blocks in reverse post-order, with the
/// unreachable ones last.
pub(super) fn structure(blocks: &mut [NestedBlock]) -> Vec<usize> {
    let mut by_label: HashMap<u32, u32> = HashMap::default();
    for (index, block) in blocks.iter().enumerate() {
        by_label.insert(block.label.0, index as u32);
    }
    let mut is_visited = vec![false; blocks.len()];
    let mut order = Vec::new();
    let mut stack = collect_vec((!blocks.is_empty()).then_some((0, false)));
    while let Some((index, is_leaving)) = stack.pop() {
        if is_leaving {
            order.push(index);
        } else if !std::mem::replace(&mut is_visited[index], true) {
            stack.push((index, true));
            let block = &mut blocks[index];
            let level = *block.level.get_or_insert(0);
            let step = if block.falls_through { 0 } else { 2 };
            let mut targets = collect_vec(block.targets.iter().map(|&target| (Some(target), step)));
            targets.extend_from_slice(&[(block.continue_target, 1), (block.merge, 0)]);
            let find =
                |&(target, step): &(Option<IdNumber>, _)| Some((*by_label.get(&target?.0)? as usize, step));
            let successors = collect_vec(targets.iter().filter_map(find));
            // A block keeps the first level that it gets, so the merge block is given its level first.
            // It is also walked first, which makes it print last.
            for &(successor, step) in successors.iter().rev() {
                blocks[successor].level.get_or_insert((level + step).min(DEEPEST_LEVEL));
            }
            stack.append(&mut collect_vec(successors.iter().map(|&(successor, _)| (successor, false))));
        }
    }
    order.reverse();
    order.append(&mut collect_vec((0..blocks.len()).filter(|&index| !is_visited[index])));
    order
}
