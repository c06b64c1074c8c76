//! Which assignment of a variable reaches each block, and where several meet.
//!
//! They meet at the iterated dominance frontier of the blocks that assign. Everywhere else the nearest
//! dominator decides, which a binary search finds, so the cost of a variable does not grow with its function.

use super::{ControlFlow, Dominators};
use crate::compiled_once::{sort, sort_by_key};
use crate::id::Id;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::BlockIndex;

/// Frontiers can grow with the square of a function's size. All work on one function stops after
/// this many steps, and `STEPS_PER_BLOCK` more for each block.
const STEPS: usize = 10_000_000;
const STEPS_PER_BLOCK: usize = 100;

/// The steps have run out.
pub(crate) struct TooCostly;

pub(crate) struct Frontiers {
    pub flow: ControlFlow,
    pub dominators: Dominators,
    frontiers: DenseLists<BlockIndex, BlockIndex>,
    /// Empty between two variables.
    marks: DenseMap<BlockIndex, Option<AssigningBlock>>,
    /// `None` once they have run out. The frontiers may then be incomplete.
    steps_left: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    Value(Id),
    /// Several assignments meet at the start of this block.
    Meeting(BlockIndex),
    Nothing,
}

/// A block in which the variable changes.
#[derive(Clone, Copy, Default)]
struct AssigningBlock {
    assignments_meet: bool,
    last_value: Option<Id>,
}

/// The answers for one variable.
pub(crate) struct Reaching {
    /// Sorted.
    meetings: Vec<BlockIndex>,
    /// What holds at the end of each block, from one rank in the dominator tree up to that of the next entry.
    runs: Vec<(u32, Reach)>,
}

impl Frontiers {
    pub fn of(flow: ControlFlow) -> Self {
        let (dominators, count) = (Dominators::of(&flow), flow.block_count);
        let (mut pairs, mut last_member) = (Vec::new(), DenseMap::filled(count, None));
        let steps = STEPS + STEPS_PER_BLOCK * count;
        for &block in &dominators.reverse_post_order {
            let end = dominators.immediate(block);
            for &predecessor in flow.predecessors(block).iter().filter(|&&it| dominators.is_reachable(it)) {
                let above = std::iter::successors(Some(predecessor), |&it| dominators.immediate(it));
                let is_new =
                    |&it: &BlockIndex| Some(it) != end && last_member[it].replace(block) != Some(block);
                pairs.extend(above.take_while(is_new).map(|owner| (owner, block)));
            }
            if pairs.len() > steps {
                break;
            }
        }
        let steps_left = steps.checked_sub(pairs.len());
        pairs.truncate(steps_left.map_or(0, |_| steps));
        let (frontiers, marks) = (DenseLists::new(count, &pairs), DenseMap::filled(count, None));
        Self { flow, dominators, frontiers, marks, steps_left }
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.steps_left = self.steps_left.and_then(|left| left.checked_sub(steps));
        self.steps_left.map(drop).ok_or(TooCostly)
    }

    /// Of a block's assignments, the last one counts. Nothing meets in the blocks that `is_fresh` picks.
    pub fn solve(
        &mut self,
        assignments: &[(BlockIndex, Id)],
        is_fresh: &dyn Fn(&Dominators, BlockIndex) -> bool,
    ) -> Result<Reaching, TooCostly> {
        let (mut blocks, mut steps) = (Vec::new(), 0);
        for &(block, value) in assignments.iter().filter(|(block, _)| self.dominators.is_reachable(*block)) {
            let site = AssigningBlock { assignments_meet: false, last_value: Some(value) };
            blocks.extend(self.marks[block].replace(site).is_none().then_some(block));
        }
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            for &meeting in self.frontiers[block].iter().filter(|&&it| !is_fresh(&self.dominators, it)) {
                blocks.extend(self.marks[meeting].is_none().then_some(meeting));
                self.marks[meeting].get_or_insert_default().assignments_meet = true;
            }
            (next, steps) = (next + 1, steps + self.frontiers[block].len());
        }
        sort_by_key(&mut blocks, |&block| self.dominators.subtree(block).start);
        let mut reaching = Reaching { meetings: Vec::new(), runs: vec![(0, Reach::Nothing)] };
        let mut open = vec![(u32::MAX, Reach::Nothing)];
        for block in blocks {
            let (ranks, site) =
                (self.dominators.subtree(block), self.marks[block].take().unwrap_or_default());
            reaching.close_runs(&mut open, ranks.start);
            let reach = site.last_value.map_or(Reach::Meeting(block), Reach::Value);
            reaching.runs.push((ranks.start, reach));
            open.push((ranks.end, reach));
            reaching.meetings.extend(site.assignments_meet.then_some(block));
        }
        reaching.close_runs(&mut open, u32::MAX - 1);
        sort(&mut reaching.meetings);
        self.spend(steps).map(|()| reaching)
    }
}

impl Reaching {
    /// `open` has the sites around the current rank, each with the rank at which its subtree ends.
    fn close_runs(&mut self, open: &mut Vec<(u32, Reach)>, rank: u32) {
        while let Some((end, _)) = open.pop_if(|(end, _)| *end <= rank) {
            self.runs.extend(open.last().map(|&(_, outer)| (end, outer)));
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
        match self.meetings.binary_search(&block) {
            Ok(_) => Reach::Meeting(block),
            Err(_) => {
                dominators.immediate(block).map_or(Reach::Nothing, |above| self.at_end(dominators, above))
            }
        }
    }
}
