//! Says in which construct each block stands, and after which block.
//!
//! A block is placed by its immediate dominator, so that the paths to it have met as early as they can.
//! If that dominator lies in a loop and the block does not, it is placed after the loop.

use super::ambiguous::{self, Ambiguity};
use super::graph::{BlockEnding, BlockSet, Graph, GraphFacts, Node};
use super::tails;
use spirv_asm_core::compiled_once::sort_by_key;
use spirv_asm_core::lookup::{DenseLists, DenseMap};
use spirv_asm_ir::BlockIndex;

/// The constructs around a branch that it may leave directly.
#[derive(Clone, Copy, Default)]
pub(super) struct EnclosingConstructs {
    /// The header of the innermost loop.
    pub loop_header: Option<BlockIndex>,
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

/// Where a block stands, relative to the block that places it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    Below,
    InContinueConstruct,
    AfterLoop,
}

pub(super) struct Regions {
    pub facts: GraphFacts,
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
    pub is_convergent: BlockSet,
}

impl Regions {
    pub fn of(graph: &Graph, mut facts: GraphFacts) -> Result<Self, Ambiguity> {
        let mut is_convergent = DenseMap::from_iter(graph.values().iter().map(|node| node.is_convergent));
        let mut dominates_convergent = is_convergent.clone();
        for block in facts.order().rev() {
            let above = facts.dominators.immediate(block).unwrap_or(block);
            dominates_convergent[above] |= dominates_convergent[block];
        }
        tails::adopt_declared(graph, &mut facts);
        ambiguous::check(graph, &facts)?;
        tails::adopt_tails(graph, &mut facts, &dominates_convergent);

        for block in facts.order().rev() {
            is_convergent[facts.loops.holding(block).unwrap_or(block)] |= is_convergent[block];
        }
        let continue_targets =
            DenseMap::from_iter(graph.keys().map(|header| continue_target(graph, &facts, header)));
        let mut placed = [const { Vec::new() }; 3];
        for block in facts.order() {
            if let Some((placement, owner)) = placement(graph, &facts, &continue_targets, block) {
                placed[placement as usize].push((owner, block));
            }
        }
        let lists = |placement: Placement| DenseLists::new(graph.len(), &placed[placement as usize]);
        let mut regions = Self {
            below: lists(Placement::Below),
            in_continue_construct: lists(Placement::InContinueConstruct),
            after_loop: lists(Placement::AfterLoop),
            continue_targets,
            fall_throughs: DenseMap::filled(graph.len(), None),
            around: DenseMap::filled(graph.len(), EnclosingConstructs::default()),
            is_convergent,
            facts,
        };
        for block in regions.facts.dominators.reverse_post_order.clone() {
            regions.surround_blocks_of(block);
            if graph[block].ending == BlockEnding::Switch {
                regions.find_cases(graph, block, &dominates_convergent);
            }
        }
        Ok(regions)
    }

    fn surround_blocks_of(&mut self, block: BlockIndex) {
        let continuing =
            EnclosingConstructs { loop_header: Some(block), is_in_continue_construct: true, case: None };
        let lists = [
            (&self.below, self.within(block)),
            (&self.in_continue_construct, continuing),
            (&self.after_loop, self.around[block]),
        ];
        for (placed, surroundings) in lists {
            for &placed in &placed[block] {
                self.around[placed] = surroundings;
            }
        }
    }

    /// The surroundings of a block's terminator.
    pub fn within(&self, block: BlockIndex) -> EnclosingConstructs {
        let is_in_continue_construct = self.continue_targets[block] == Some(block);
        match self.facts.loops.is_header(block) {
            true => EnclosingConstructs { loop_header: Some(block), is_in_continue_construct, case: None },
            false => self.around[block],
        }
    }

    /// A target of a switch starts a case unless other paths lead to it, but for a fall-through from one other case.
    fn find_cases(&mut self, graph: &Graph, switch: BlockIndex, dominates_convergent: &BlockSet) {
        let facts = &self.facts;
        let declared = graph[switch].declared;
        let merge = declared.merge.filter(|_| declared.is_selection());
        // All paths that get to any join get to the last one, so that is where the cases meet.
        let last_join = self.below[switch].iter().copied().rfind(|&block| facts.is_join(block));
        let rank = |block| facts.dominators.subtree(block).start;
        let mut by_rank = self.below[switch].to_vec();
        sort_by_key(&mut by_rank, |&block| rank(block));
        for &block in &self.below[switch] {
            let is_target = facts.flow.predecessors(block).binary_search(&switch).is_ok();
            let dispatches = graph[block].ending == BlockEnding::Dispatch;
            if !is_target || dispatches || Some(block) == merge.or(last_join) {
                continue;
            }
            let case_of = |from: BlockIndex| {
                let case = *by_rank[..by_rank.partition_point(|&block| rank(block) <= rank(from))].last()?;
                (self.starts_case(switch, case) && facts.dominators.dominates(case, from)).then_some(case)
            };
            let mut sources = facts.forward_predecessors(block).filter(|&from| from != switch).map(case_of);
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

            self.around[block].case = Some(Case { switch, first_block: block });
        }
    }

    pub fn starts_case(&self, switch: BlockIndex, block: BlockIndex) -> bool {
        self.around[block].case.is_some_and(|case| case.switch == switch && case.first_block == block)
    }

    pub fn leaves_loop(&self, header: BlockIndex, next: BlockIndex) -> bool {
        next != header && self.facts.loops.holding(next) != Some(header)
    }

    /// How a branch to `next` gets out of its surroundings.
    pub fn exit(&self, from: EnclosingConstructs, next: BlockIndex) -> Exit {
        let mut leaves_body = false;
        if let Some(header) = from.loop_header {
            let is_in_body = !from.is_in_continue_construct;
            let breaks = self.leaves_loop(header, next);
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
            self.facts.dominators.dominates(case.first_block, next)
                || self.fall_throughs[case.first_block] == Some(next)
        };
        from.case
            .filter(|case| leaves_body || !stays(case))
            .map_or(Exit::Onward, |case| Exit::BreakSwitch(case.switch))
    }
}

/// A loop's declared continue target, or else the only block that branches back, if it does nothing else within the loop.
fn continue_target(graph: &Graph, facts: &GraphFacts, header: BlockIndex) -> Option<BlockIndex> {
    let GraphFacts { flow, dominators, loops } = facts;
    if !loops.is_header(header) {
        return None;
    }
    graph[header].declared.continue_target.or_else(|| {
        let mut latches =
            flow.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from));
        let latch = *latches.next().filter(|_| latches.next().is_none())?;
        let Node { declared, routes, ending, .. } = &graph[latch];
        let is_merge_block = graph[dominators.immediate(latch)?].declared.merge == Some(latch);
        let has_other_role = declared.is_selection() || latch != header && is_merge_block;
        let is_last =
            routes.iter().all(|route| route.next == header || loops.holding(route.next) != Some(header));
        let is_directly_inside = loops.around(latch).next() == Some(header);
        (*ending == BlockEnding::Plain && is_last && is_directly_inside && !has_other_role).then_some(latch)
    })
}

/// Where a block stands, and the block that places it. `None` for the entry block.
fn placement(
    graph: &Graph,
    GraphFacts { dominators, loops, .. }: &GraphFacts,
    continue_targets: &DenseMap<BlockIndex, Option<BlockIndex>>,
    block: BlockIndex,
) -> Option<(Placement, BlockIndex)> {
    let above = dominators.immediate(block)?;
    let holding = loops.holding(block);
    if let Some(header) = holding {
        let follows = |target| target != header && dominators.position(block) > dominators.position(target);
        let follows_declared = above == header && graph[header].declared.continue_target.is_some_and(follows);
        if follows_declared || continue_targets[header] == Some(block) {
            return Some((Placement::InContinueConstruct, header));
        }
    }
    let left = loops.around(above).take_while(|&header| Some(header) != holding).last();
    Some(left.map_or((Placement::Below, above), |header| (Placement::AfterLoop, header)))
}
