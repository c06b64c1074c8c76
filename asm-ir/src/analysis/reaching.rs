//! Which assignment of a variable reaches each block, and where several meet.
//!
//! They meet at the iterated dominance frontier of the blocks that assign. Everywhere else the nearest
//! dominator decides, which a binary search finds, so the cost of a variable does not grow with its function.

use super::{ControlFlow, Dominators};
use crate::module::BlockIndex;
use spirv_asm_core::compiled_once::{sort, sort_by_key};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseLists, DenseMap};

/// Frontiers can grow with the square of a function's size. All work on one function stops after
/// this many steps, and `STEPS_PER_BLOCK` more for each block.
const MAX_STEPS: usize = 10_000_000;
const STEPS_PER_BLOCK: usize = 100;

/// The step budget for the function has run out.
pub struct TooCostly;

pub struct Frontiers {
    pub flow: ControlFlow,
    pub dominators: Dominators,
    frontiers: DenseLists<BlockIndex, BlockIndex>,
    /// Scratch space for [`Self::solve`], which leaves every entry `None`.
    marks: DenseMap<BlockIndex, Option<AssigningBlock>>,
    /// `None` once the budget has run out. The frontiers may then be incomplete.
    steps_left: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Value(Id),
    /// Several assignments meet at the start of this block.
    Join(BlockIndex),
    Nothing,
}

/// A block in which the variable changes.
#[derive(Clone, Copy, Default)]
struct AssigningBlock {
    is_join: bool,
    last_value: Option<Id>,
}

/// The reaching assignments of one variable.
pub struct Reaching {
    /// The blocks at whose start several assignments meet, sorted.
    joins: Vec<BlockIndex>,
    /// Runs of dominator-tree ranks: each entry says what reaches the end of the blocks from its rank to the next entry's.
    runs: Vec<(u32, Reach)>,
}

impl Frontiers {
    pub fn of(flow: ControlFlow) -> Self {
        let dominators = Dominators::of(&flow);
        let count = flow.block_count;
        let mut pairs = Vec::new();
        let mut last_member = DenseMap::filled(count, None);
        let steps = MAX_STEPS + STEPS_PER_BLOCK * count;
        for &block in &dominators.reverse_post_order {
            let end = dominators.immediate(block);
            for &source in flow.predecessors(block) {
                let mut above = dominators.is_reachable(source).then_some(source);
                while let Some(owner) = above
                    && above != end
                    && last_member[owner].replace(block) != Some(block)
                {
                    pairs.push((owner, block));
                    above = dominators.immediate(owner);
                }
            }
            if pairs.len() > steps {
                break;
            }
        }
        let steps_left = steps.checked_sub(pairs.len());
        pairs.truncate(steps_left.map_or(0, |_| steps));
        let frontiers = DenseLists::new(count, &pairs);
        let marks = DenseMap::filled(count, None);
        Self { flow, dominators, frontiers, marks, steps_left }
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.steps_left = self.steps_left.and_then(|left| left.checked_sub(steps));
        self.steps_left.map(drop).ok_or(TooCostly)
    }

    /// Finds what reaches each block. Of several assignments in one block, the last counts.
    /// Assignments never meet in a block for which `is_fresh` is true.
    pub fn solve(
        &mut self,
        assignments: &[(BlockIndex, Id)],
        is_fresh: &dyn Fn(&Dominators, BlockIndex) -> bool,
    ) -> Result<Reaching, TooCostly> {
        let mut blocks = Vec::new();
        let mut steps = 0;
        for &(block, value) in assignments {
            let site = AssigningBlock { is_join: false, last_value: Some(value) };
            if self.dominators.is_reachable(block) && self.marks[block].replace(site).is_none() {
                blocks.push(block);
            }
        }
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            for &join in self.frontiers[block].iter().filter(|&&join| !is_fresh(&self.dominators, join)) {
                if self.marks[join].is_none() {
                    blocks.push(join);
                }
                self.marks[join].get_or_insert_default().is_join = true;
            }
            next += 1;
            steps += self.frontiers[block].len();
        }
        sort_by_key(&mut blocks, |&block| self.dominators.subtree(block).start);
        let mut reaching = Reaching { joins: Vec::new(), runs: vec![(0, Reach::Nothing)] };
        let mut open = vec![(u32::MAX, Reach::Nothing)];
        for &block in &blocks {
            let ranks = self.dominators.subtree(block);
            let site = self.marks[block].take().unwrap_or_default();
            reaching.close_runs(&mut open, ranks.start);
            let reach = site.last_value.map_or(Reach::Join(block), Reach::Value);
            reaching.runs.push((ranks.start, reach));
            open.push((ranks.end, reach));
            if site.is_join {
                reaching.joins.push(block);
            }
        }
        reaching.close_runs(&mut open, u32::MAX - 1);
        sort(&mut reaching.joins);
        self.spend(steps).map(|()| reaching)
    }
}

impl Reaching {
    /// Ends the subtrees that lie before `rank`. `open` is the stack of enclosing assignments, each with its end rank.
    fn close_runs(&mut self, open: &mut Vec<(u32, Reach)>, rank: u32) {
        while let [.., (_, outer), (end, _)] = open[..]
            && end <= rank
        {
            open.pop();
            self.runs.push((end, outer));
        }
    }

    pub fn at_end(&self, dominators: &Dominators, block: BlockIndex) -> Reach {
        let ranks = dominators.subtree(block);
        match ranks.is_empty() {
            true => Reach::Nothing,
            false => self.runs[self.runs.partition_point(|&(start, _)| start <= ranks.start) - 1].1,
        }
    }

    pub fn at_start(&self, dominators: &Dominators, block: BlockIndex) -> Reach {
        if self.joins.binary_search(&block).is_ok() {
            return Reach::Join(block);
        }
        dominators.immediate(block).map_or(Reach::Nothing, |dominator| self.at_end(dominators, dominator))
    }
}
