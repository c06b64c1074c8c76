//! Says in which construct each block stands, and after which block.
//!
//! A block is placed by its immediate dominator, so that the paths to it have met as early as they can.
//! If that dominator lies in a loop and the block does not, it is placed after the loop.

use std::collections::BTreeMap;

use super::ambiguous::{self, Ambiguity};
use super::graph::{BlockEnding, DeclaredMerge, Graph, GraphFacts};
use super::tails;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::BlockIndex;

/// The constructs around a branch that it may leave directly.
#[derive(Clone, Copy, Default)]
pub(super) struct EnclosingConstructs {
    /// The header of the innermost loop.
    pub looping: Option<BlockIndex>,
    pub is_in_continue_construct: bool,
    /// The innermost case within that loop.
    pub case: Option<Case>,
}

#[derive(Clone, Copy)]
pub(super) struct Case {
    pub switch: BlockIndex,
    pub first_block: BlockIndex,
}

/// Where a branch can go, from where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    /// To the merge block of the loop or the switch with this header.
    BreakLoop(BlockIndex),
    BreakSwitch(BlockIndex),
    Continue(BlockIndex),
    /// Only as far as the end of the innermost construct.
    Onward,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockPosition {
    Below(BlockIndex),
    InContinueConstructOf(BlockIndex),
    AfterLoop(BlockIndex),
}

pub(super) struct Regions {
    pub shape: GraphFacts,
    /// The blocks that each block places, each list in an order in which branches go forward.
    pub below: DenseLists<BlockIndex, BlockIndex>,
    pub in_continue_construct: DenseLists<BlockIndex, BlockIndex>,
    pub after_loop: DenseLists<BlockIndex, BlockIndex>,
    /// For each loop, the block of the input that can be its continue target.
    pub continue_targets: DenseMap<BlockIndex, Option<BlockIndex>>,
    /// For the first block of a case, that of the case which it falls through to.
    pub fall_throughs: DenseMap<BlockIndex, Option<BlockIndex>>,
    /// The constructs around each block, not counting a loop of which it is the header.
    pub around: DenseMap<BlockIndex, EnclosingConstructs>,
    /// For each loop, whether it has an operation that needs the invocations together in each iteration.
    is_convergent: DenseMap<BlockIndex, bool>,
}

impl Regions {
    pub fn of(graph: &Graph, mut shape: GraphFacts) -> Result<Self, Ambiguity> {
        let mut dominates_convergent: DenseMap<_, _> =
            graph.values().iter().map(|it| it.is_convergent).collect();
        for block in shape.order().rev() {
            let above = shape.dominators.immediate(block).unwrap_or(block);
            dominates_convergent[above] |= dominates_convergent[block];
        }
        tails::adopt_declared(graph, &mut shape);
        ambiguous::check(graph, &shape)?;
        tails::adopt_tails(graph, &mut shape, &dominates_convergent);

        let mut is_convergent: DenseMap<_, _> = graph.values().iter().map(|it| it.is_convergent).collect();
        for block in shape.order().rev() {
            is_convergent[shape.loops.holding(block).unwrap_or(block)] |= is_convergent[block];
        }
        let continue_targets = graph.keys().map(|header| continue_target(graph, &shape, header)).collect();
        let positions = Vec::from_iter(
            shape.order().filter_map(|it| Some((position(graph, &shape, &continue_targets, it)?, it))),
        );
        let lists = |owner_of: &dyn Fn(BlockPosition) -> Option<BlockIndex>| {
            let pairs = positions.iter().filter_map(|&(position, block)| Some((owner_of(position)?, block)));
            DenseLists::new(graph.len(), &Vec::from_iter(pairs))
        };
        let mut regions = Self {
            below: lists(&|it| if let BlockPosition::Below(owner) = it { Some(owner) } else { None }),
            in_continue_construct: lists(&|it| {
                if let BlockPosition::InContinueConstructOf(owner) = it { Some(owner) } else { None }
            }),
            after_loop: lists(&|it| {
                if let BlockPosition::AfterLoop(owner) = it { Some(owner) } else { None }
            }),
            continue_targets,
            fall_throughs: DenseMap::filled(graph.len(), None),
            around: DenseMap::filled(graph.len(), EnclosingConstructs::default()),
            is_convergent,
            shape,
        };
        for block in regions.shape.dominators.reverse_post_order.clone() {
            regions.surround_blocks_of(block);
            if graph[block].ending == BlockEnding::Switch {
                regions.find_cases(graph, block, &dominates_convergent);
            }
        }
        Ok(regions)
    }

    fn surround_blocks_of(&mut self, block: BlockIndex) {
        let continuing =
            EnclosingConstructs { looping: Some(block), is_in_continue_construct: true, case: None };
        let lists = [
            (&self.below, self.within(block)),
            (&self.in_continue_construct, continuing),
            (&self.after_loop, self.around[block]),
        ];
        for (placed, surroundings) in lists {
            placed[block].iter().for_each(|&placed| self.around[placed] = surroundings);
        }
    }

    /// The surroundings of a block's terminator.
    pub fn within(&self, block: BlockIndex) -> EnclosingConstructs {
        let is_in_continue_construct = self.continue_targets[block] == Some(block);
        match self.shape.loops.is_header(block) {
            true => EnclosingConstructs { looping: Some(block), is_in_continue_construct, case: None },
            false => self.around[block],
        }
    }

    /// A target of a switch starts a case unless other paths lead to it, but for a fall-through from one other case.
    fn find_cases(
        &mut self,
        graph: &Graph,
        switch: BlockIndex,
        dominates_convergent: &DenseMap<BlockIndex, bool>,
    ) {
        let (shape, declared) = (&self.shape, graph[switch].declared);
        let merge = declared.merge().filter(|_| declared.is_selection());
        // All paths that get to any join get to the last one, so that is where the cases meet.
        let last_join = self.below[switch].iter().copied().rfind(|&block| shape.is_join(block));
        let mut cases_by_rank = BTreeMap::new();
        for &block in &self.below[switch] {
            let is_target = shape.flow.predecessors(block).binary_search(&switch).is_ok();
            if !is_target
                || graph[block].ending == BlockEnding::Dispatch
                || Some(block) == merge.or(last_join)
            {
                continue;
            }
            let case_of = |from: BlockIndex| {
                let (_, &case) = cases_by_rank.range(..=shape.dominators.subtree(from).start).next_back()?;
                shape.dominators.dominates(case, from).then_some(case)
            };
            let mut sources = shape.forward_predecessors(block).filter(|&from| from != switch).map(case_of);
            match sources.next() {
                None => {}
                // Invocations that fall through do not meet those that start there.
                Some(Some(case))
                    if sources.all(|other| other == Some(case))
                        && self.fall_throughs[case].is_none()
                        && (merge.is_some() || !dominates_convergent[block]) =>
                {
                    self.fall_throughs[case] = Some(block)
                }
                Some(_) => continue,
            }
            cases_by_rank.insert(shape.dominators.subtree(block).start, block);
            self.around[block].case = Some(Case { switch, first_block: block });
        }
    }

    pub fn starts_case(&self, switch: BlockIndex, block: BlockIndex) -> bool {
        self.around[block].case.is_some_and(|case| case.switch == switch && case.first_block == block)
    }

    pub fn is_convergent_loop(&self, header: BlockIndex) -> bool {
        self.is_convergent[header]
    }

    pub fn leaves_loop(&self, header: BlockIndex, next: BlockIndex) -> bool {
        next != header && self.shape.loops.holding(next) != Some(header)
    }

    /// How a branch to `next` gets out of its surroundings.
    pub fn exit(&self, from: EnclosingConstructs, next: BlockIndex) -> Exit {
        let mut leaves_body = false;
        if let Some(header) = from.looping {
            let (is_in_body, breaks) = (!from.is_in_continue_construct, self.leaves_loop(header, next));
            leaves_body =
                breaks || next == header || is_in_body && self.around[next].is_in_continue_construct;
            if breaks && is_in_body {
                return Exit::BreakLoop(header);
            }
            // Invocations are sure to meet only at a merge block, so in a convergent loop none may skip one.
            if leaves_body && is_in_body && !self.is_convergent[header] {
                return Exit::Continue(header);
            }
        }
        let stays = |case: &Case| {
            self.shape.dominators.dominates(case.first_block, next)
                || self.fall_throughs[case.first_block] == Some(next)
        };
        from.case
            .filter(|case| leaves_body || !stays(case))
            .map_or(Exit::Onward, |case| Exit::BreakSwitch(case.switch))
    }
}

/// The one that is declared, or else the only block that goes back, if it does nothing else within the loop.
fn continue_target(graph: &Graph, shape: &GraphFacts, header: BlockIndex) -> Option<BlockIndex> {
    shape.loops.is_header(header).then_some(())?;
    graph[header].declared.continue_target().or_else(|| {
        let predecessors = shape.flow.predecessors(header).iter().copied();
        let mut sources = predecessors.filter(|&from| shape.dominators.dominates(header, from));
        let latch = sources.next().filter(|_| sources.next().is_none())?;
        let (node, above) = (&graph[latch], shape.dominators.immediate(latch)?);
        let has_other_role =
            node.declared.is_selection() || latch != header && graph[above].declared.merge() == Some(latch);
        let is_last =
            node.routes.iter().all(|it| it.next == header || shape.loops.holding(it.next) != Some(header));
        let is_directly_inside = shape.loops.around(latch).next() == Some(header);
        (node.ending == BlockEnding::Plain && is_last && is_directly_inside && !has_other_role)
            .then_some(latch)
    })
}

/// `None` for the entry block.
fn position(
    graph: &Graph,
    shape: &GraphFacts,
    continue_targets: &DenseMap<BlockIndex, Option<BlockIndex>>,
    block: BlockIndex,
) -> Option<BlockPosition> {
    let (above, holding) = (shape.dominators.immediate(block)?, shape.loops.holding(block));
    if let Some(header) = holding {
        let follows_declared = matches!(graph[header].declared, DeclaredMerge::Loop { continue_target: Some(target), .. }
            if above == header && target != header && shape.dominators.position(block) > shape.dominators.position(target));
        if follows_declared || continue_targets[header] == Some(block) {
            return Some(BlockPosition::InContinueConstructOf(header));
        }
    }
    let left = shape.loops.around(above).take_while(|&header| Some(header) != holding).last();
    Some(left.map_or(BlockPosition::Below(above), BlockPosition::AfterLoop))
}
