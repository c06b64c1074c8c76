//! Builds the constructs, from the function's last block back to its first.
//!
//! Each block is joined with those that it places, which leaves a piece with some edges open. An edge that may
//! leave its loop or its switch is handed to that at once. Any other goes to the next merge block, and if its
//! goal lies further on, a selector steers it past the blocks in between.

use std::mem::take;

use foldhash::HashSet;

use super::graph::{BlockEnding, Graph, Route};
use super::plan::{OpenEdges, Selector, StructurePlan};
use super::regions::{EnclosingConstructs, Exit, Regions};
use spirv_asm_core::compiled_once::{collect_vec, sorted_set};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::BlockIndex;

pub(super) fn plan<'g>(graph: &'g Graph, regions: &Regions) -> StructurePlan<'g> {
    let pieces = DenseMap::from_iter(graph.keys().map(|_| OpenRegion::default()));
    let mut builder = ConstructBuilder { graph, regions, plan: StructurePlan::new(graph), pieces };
    for block in regions.facts.order().rev() {
        let mut open = match graph[block].ending {
            BlockEnding::Plain | BlockEnding::Dead => builder.branch(block),
            BlockEnding::Switch => builder.switch(block),
            BlockEnding::Dispatch => builder.dispatch(block),
        };
        if regions.facts.loops.is_header(block) {
            open = builder.close_loop(block, open);
        }
        builder.pieces[block].open = open;
    }
    builder.plan
}

#[derive(Default)]
struct OpenRegion {
    /// What is still open of the block and all that it places.
    open: OpenEdges,
    loop_breaks: OpenEdges,
    continues: OpenEdges,
    switch_breaks: OpenEdges,
}

/// The operand of a merge instruction that is to name the block where some open edges arrive.
#[derive(Clone, Copy)]
enum Awaiting {
    /// The edges are those of this block, and meet at a block that nothing names.
    Nothing(BlockIndex),
    SelectionMerge(BlockIndex),
    LoopMerge(BlockIndex),
    ContinueTarget(BlockIndex),
}

struct ConstructBuilder<'a, 'g> {
    graph: &'g Graph,
    regions: &'a Regions,
    plan: StructurePlan<'g>,
    pieces: DenseMap<BlockIndex, OpenRegion>,
}

impl ConstructBuilder<'_, '_> {
    fn branch(&mut self, block: BlockIndex) -> OpenEdges {
        let node = &self.graph[block];
        let regions = self.regions;
        let surroundings = regions.within(block);
        let is_header = node.declared.is_selection();
        let merge = node.declared.merge.filter(|_| is_header);
        // An arm is reached by its own edge alone.
        let is_arm = |&target: &BlockIndex| {
            let is_direct = node.routes.contains(&Route { next: target, goal: target });
            is_direct && !regions.facts.is_join(target) && Some(target) != merge
        };
        let (arms, followers): (Vec<_>, Vec<_>) = regions.below[block].iter().copied().partition(is_arm);
        let mut sides = OpenEdges::default();
        for (slot, &route) in node.routes.iter().enumerate().filter(|(_, route)| !arms.contains(&route.next))
        {
            sides.join(self.leave(OpenEdges::of_route(block, slot, route), surroundings));
        }
        if let Some(merge) = merge {
            // The author may have named a later block than the first at which paths meet.
            let (inside, after) =
                followers.split_at(followers.iter().take_while(|&&next| next != merge).count());
            for arm in arms {
                let open = take(&mut self.pieces[arm].open);
                sides.join(if inside.is_empty() { open } else { self.plan.close(open) });
            }
            let open = self.arrange(sides, Awaiting::Nothing(block), inside, surroundings);
            return self.arrange(open, Awaiting::SelectionMerge(block), after, surroundings);
        }
        if is_header || arms.len() > 1 || node.routes.len() > 1 && !followers.is_empty() {
            return self.select(block, &arms, sides, &followers, surroundings);
        }
        // One side leaves for a block that is named already, so no merge instruction is needed.
        sides.unmerged = (!sides.is_empty() && !arms.is_empty()).then_some(block);
        for arm in arms {
            sides.join(take(&mut self.pieces[arm].open));
        }
        self.arrange(sides, Awaiting::Nothing(block), &followers, surroundings)
    }

    /// `sides` are the header's edges that go to no arm.
    fn select(
        &mut self,
        header: BlockIndex,
        arms: &[BlockIndex],
        mut sides: OpenEdges,
        followers: &[BlockIndex],
        surroundings: EnclosingConstructs,
    ) -> OpenEdges {
        // If all other ways have left, one arm can be the merge block. The longest keeps the nesting shallow.
        let going_on = collect_vec(arms.iter().copied().filter(|&arm| !self.pieces[arm].open.is_empty()));
        let candidates = if going_on.is_empty() { arms } else { &going_on };
        let has_one_way_on = going_on.len() <= 1 && sides.is_empty() && followers.is_empty();
        if has_one_way_on && let Some(arm) = self.longest(candidates) {
            self.plan.blocks[header].selection_merge = Some(arm);
            return take(&mut self.pieces[arm].open);
        }
        for &arm in arms {
            sides.join(take(&mut self.pieces[arm].open));
        }
        self.arrange(sides, Awaiting::SelectionMerge(header), followers, surroundings)
    }

    fn longest(&self, arms: &[BlockIndex]) -> Option<BlockIndex> {
        arms.iter().copied().max_by_key(|&arm| (self.regions.facts.dominators.subtree(arm).len(), arm))
    }

    fn switch(&mut self, header: BlockIndex) -> OpenEdges {
        let regions = self.regions;
        let surroundings = self.regions.within(header);
        let (cases, followers): (Vec<_>, Vec<_>) =
            regions.below[header].iter().partition(|&&block| regions.starts_case(header, block));
        let mut breaks = take(&mut self.pieces[header].switch_breaks);
        let mut alone = HashSet::from_iter(cases.iter().copied());
        for &case in &cases {
            let mut open = take(&mut self.pieces[case].open);
            if let Some(next) = regions.fall_throughs[case] {
                alone.remove(&case);
                alone.remove(&next);
                open = self.lead_out(open, next);
            }
            breaks.join(open);
        }
        let mut loop_exits = Vec::new();
        for (slot, &route) in self.graph[header].routes.iter().enumerate() {
            match regions.exit(EnclosingConstructs { case: None, ..surroundings }, route.next) {
                _ if regions.starts_case(header, route.next) => {}
                Exit::Onward => breaks.join(OpenEdges::of_route(header, slot, route)),
                _ => loop_exits.push(OpenEdges::of_route(header, slot, route)),
            }
        }
        // A target of a switch must lie inside it. So an exit from the loop goes by the merge block, if that is new anyway.
        let has_new_merge =
            !breaks.is_empty() && !followers.first().is_some_and(|&first| breaks.all_go_to(first));
        let goes_by_merge = self.graph[header].can_choose && (has_new_merge || loop_exits.len() > 1);
        let mut last_detour = None;
        for mut open in loop_exits {
            if !goes_by_merge {
                self.plan.detour(&mut open.edges[0]);
                last_detour = Some(open.edges[0].from);
                open = self.leave(open, surroundings);
            }
            breaks.join(open);
        }
        let nothing_follows = breaks.is_empty() && followers.is_empty();
        if nothing_follows && let Some(merge) = self.longest(&collect_vec(alone)).or(last_detour) {
            self.plan.blocks[header].selection_merge = Some(merge);
            return OpenEdges::default();
        }
        self.arrange(breaks, Awaiting::SelectionMerge(header), &followers, surroundings)
    }

    fn dispatch(&mut self, header: BlockIndex) -> OpenEdges {
        let routes = sorted_set(self.graph[header].routes.iter().copied());
        let open = OpenEdges::new(header, 0, Selector::Phi(header), routes);
        let surroundings = self.regions.within(header);
        self.arrange(open, Awaiting::Nothing(header), &self.regions.below[header], surroundings)
    }

    fn close_loop(&mut self, header: BlockIndex, mut open: OpenEdges) -> OpenEdges {
        let regions = self.regions;
        let mut breaks = take(&mut self.pieces[header].loop_breaks);
        if regions.continue_targets[header] == Some(header) {
            self.plan.blocks[header].continue_target = Some(header);
        } else {
            let continuing = &regions.in_continue_construct[header];
            let stays = open.routes.iter().copied().filter(|route| !regions.leaves_loop(header, route.next));
            let stays = sorted_set(stays);
            let breaks_early = !continuing.is_empty() && stays.len() < open.routes.len();
            if breaks_early || regions.is_convergent[header] {
                open = self.plan.close(open);
            }
            if breaks_early {
                let [staying, leaving] = self.plan.split(open, stays);
                breaks.join(leaving);
                open = staying;
            }
            open.join(take(&mut self.pieces[header].continues));
            let surroundings =
                EnclosingConstructs { loop_header: Some(header), is_in_continue_construct: true, case: None };
            open = self.arrange(open, Awaiting::ContinueTarget(header), continuing, surroundings);
        }
        breaks.join(self.lead_out(open, header));
        self.arrange(breaks, Awaiting::LoopMerge(header), &regions.after_loop[header], regions.around[header])
    }

    /// Links the routes to `next` from one block, as a back edge or a fall-through must be. Returns the others.
    fn lead_out(&mut self, open: OpenEdges, next: BlockIndex) -> OpenEdges {
        let routes = sorted_set(open.routes_to(next));
        let open = self.plan.close(open);
        let [chosen, others] = self.plan.split(open, routes);
        self.plan.link(chosen.edges, next);
        others
    }

    /// Puts the `followers` after some open edges, each behind a test of the selector unless all edges go to it.
    fn arrange(
        &mut self,
        mut open: OpenEdges,
        mut awaiting: Awaiting,
        mut followers: &[BlockIndex],
        surroundings: EnclosingConstructs,
    ) -> OpenEdges {
        loop {
            let (Awaiting::Nothing(owner)
            | Awaiting::SelectionMerge(owner)
            | Awaiting::LoopMerge(owner)
            | Awaiting::ContinueTarget(owner)) = awaiting;
            let is_named = !matches!(awaiting, Awaiting::Nothing(_));
            // A dead block that the author named serves only if nothing else arrives there.
            while let [first, rest @ ..] = followers
                && !open.any_goes_to(*first)
                && !(open.is_empty() && is_named)
            {
                followers = rest;
            }
            if !is_named {
                if followers.is_empty() {
                    return open;
                }
                open = self.plan.close(open);
            }
            let Some((&next, rest)) = followers.split_first() else {
                if open.is_empty() {
                    let unreachable = self.plan.add_block(owner, 0);
                    self.name(awaiting, unreachable);
                    return open;
                }
                let (block, onward) = self.plan.gather(open, owner);
                self.name(awaiting, block);
                return self.leave(onward, surroundings);
            };
            followers = rest;
            if open.all_go_to(next) {
                self.plan.link(open.edges, next);
                self.name(awaiting, next);
                open = take(&mut self.pieces[next].open);
                awaiting = Awaiting::Nothing(next);
                continue;
            }
            let routes = sorted_set(open.routes_to(next));
            let (guard, gathered) = self.plan.gather(open, next);
            self.name(awaiting, guard);
            let [chosen, mut others] = self.plan.split(gathered, routes);
            self.plan.link(chosen.edges, next);
            match *followers {
                [] => {
                    others = self.leave(others, surroundings);
                    others.unmerged = (!others.is_empty()).then_some(guard);
                    others.join(take(&mut self.pieces[next].open));
                    return others;
                }
                [other, ref rest @ ..]
                    if others.all_go_to(other) && !self.pieces[next].open.any_goes_to(other) =>
                {
                    self.plan.link(take(&mut others.edges), other);
                    if rest.is_empty() {
                        return self.select(guard, &[next, other], OpenEdges::default(), rest, surroundings);
                    }
                    others = take(&mut self.pieces[other].open);
                    followers = rest;
                }
                _ => {}
            }
            others.join(take(&mut self.pieces[next].open));
            open = others;
            awaiting = Awaiting::SelectionMerge(guard);
        }
    }

    fn name(&mut self, awaiting: Awaiting, block: BlockIndex) {
        match awaiting {
            Awaiting::Nothing(_) => {}
            Awaiting::SelectionMerge(header) => self.plan.blocks[header].selection_merge = Some(block),
            Awaiting::LoopMerge(header) => self.plan.blocks[header].loop_merge = Some(block),
            Awaiting::ContinueTarget(header) => self.plan.blocks[header].continue_target = Some(block),
        }
    }

    /// Hands an edge to the loop or the switch that all its routes leave. Otherwise it stays open, and is returned.
    fn leave(&mut self, open: OpenEdges, surroundings: EnclosingConstructs) -> OpenEdges {
        let mut exits = open.routes.iter().map(|route| self.regions.exit(surroundings, route.next));
        match exits.next().filter(|&first| first != Exit::Onward && exits.all(|exit| exit == first)) {
            Some(Exit::BreakLoop(header)) => self.pieces[header].loop_breaks.join(open),
            Some(Exit::Continue(header)) => self.pieces[header].continues.join(open),
            Some(Exit::BreakSwitch(header)) => self.pieces[header].switch_breaks.join(open),
            Some(Exit::Onward) | None => return open,
        }
        OpenEdges::default()
    }
}
