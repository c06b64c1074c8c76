//! The structured graph: where each block goes, and what it declares.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::graph::{BlockEnding, Graph, Node, Route};
use spirv_asm_core::compiled_once::{collect_vec, opaque, sorted_set};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::BlockIndex;

/// The value by which a later block tells where an edge was going.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Selector {
    Goal(BlockIndex),
    /// The phi of this block, over its [`Planned::arrivals`].
    Phi(BlockIndex),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: BlockIndex,
    pub slot: usize,
    pub selector: Selector,
}

/// Edges that have no target yet, and will all get the same one.
#[derive(Default)]
pub(super) struct OpenEdges {
    pub edges: Vec<Edge>,
    /// Where they lead in the end. A vector would make a long chain of joins and splits quadratic.
    pub routes: BTreeSet<Route>,
    /// The first conditional branch that has one of the edges and no merge instruction. It dominates
    /// the other edges, and is valid only if they go to a block that some merge instruction names.
    pub unmerged: Option<BlockIndex>,
}

impl OpenEdges {
    pub fn new(from: BlockIndex, slot: usize, selector: Selector, routes: BTreeSet<Route>) -> Self {
        let only_goal = routes.first().filter(|_| routes.len() == 1).map(|route| Selector::Goal(route.goal));
        let edge = Edge { from, slot, selector: only_goal.unwrap_or(selector) };
        Self { edges: vec![edge], routes, unmerged: None }
    }

    pub fn of_route(from: BlockIndex, slot: usize, route: Route) -> Self {
        Self::new(from, slot, Selector::Goal(route.goal), sorted_set([route]))
    }

    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    /// The smaller part moves, so that a long chain of unions costs little.
    pub fn join(&mut self, mut other: Self) {
        if other.edges.len() > self.edges.len() {
            std::mem::swap(&mut self.edges, &mut other.edges);
        }
        if other.routes.len() > self.routes.len() {
            std::mem::swap(&mut self.routes, &mut other.routes);
        }
        self.edges.append(&mut other.edges);
        self.routes.extend(&other.routes);
        self.unmerged = self.unmerged.or(other.unmerged);
    }

    pub fn routes_to(&self, next: BlockIndex) -> impl Iterator<Item = Route> {
        let first = Route { next, goal: BlockIndex::new(0) };
        opaque!(self.routes.range(first..).copied().take_while(move |route| route.next == next))
    }

    pub fn any_goes_to(&self, next: BlockIndex) -> bool {
        self.routes_to(next).next().is_some()
    }

    pub fn all_go_to(&self, next: BlockIndex) -> bool {
        let goes_there = |route: &Route| route.next == next;
        self.routes.first().is_none_or(goes_there) && self.routes.last().is_none_or(goes_there)
    }
}

#[derive(Clone, Default)]
pub(super) struct Planned {
    /// By slot. A new block without any is unreachable.
    pub targets: Vec<BlockIndex>,
    /// A new block with two targets takes the first if the selector is one of these goals.
    pub test: Option<(Selector, Vec<BlockIndex>)>,
    pub selection_merge: Option<BlockIndex>,
    pub loop_merge: Option<BlockIndex>,
    pub continue_target: Option<BlockIndex>,
    /// The edges into the block, if their selectors differ.
    pub arrivals: Vec<Edge>,
    /// As [`Node::cause`].
    pub cause: Option<BlockIndex>,
}

impl Planned {
    /// The blocks that its merge instruction names.
    pub fn named(&self) -> Vec<BlockIndex> {
        collect_vec([self.loop_merge, self.continue_target, self.selection_merge].into_iter().flatten())
    }
}

pub(super) struct StructurePlan<'g> {
    pub graph: &'g Graph,
    /// The blocks of the graph, then the new ones.
    pub blocks: DenseMap<BlockIndex, Planned>,
    /// The edges of the blocks that cannot choose among selectors.
    fixed_edges: HashSet<(BlockIndex, BlockIndex)>,
}

impl<'g> StructurePlan<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let planned = |node: &Node| {
            let slots = if node.ending == BlockEnding::Dispatch { &node.routes[..1] } else { &node.routes };
            let targets = collect_vec(slots.iter().map(|route| route.next));
            Planned { targets, cause: Some(node.cause), ..Planned::default() }
        };
        let blocks = DenseMap::from_iter(graph.values().iter().map(planned));
        Self { graph, blocks, fixed_edges: HashSet::default() }
    }

    /// `None` for a block that the plan has added.
    pub fn ending(&self, block: BlockIndex) -> Option<BlockEnding> {
        Some(self.graph.values().get(block.index())?.ending)
    }

    /// A block with `target_count` slots, which are still to be linked.
    pub fn add_block(&mut self, cause: BlockIndex, target_count: usize) -> BlockIndex {
        let targets = vec![cause; target_count];
        self.blocks.push(Planned { targets, cause: self.blocks[cause].cause, ..Planned::default() })
    }

    /// Leads an edge through a new block of its own.
    pub fn detour(&mut self, edge: &mut Edge) {
        let block = self.add_block(edge.from, 1);
        self.blocks[edge.from].targets[edge.slot] = block;
        *edge = Edge { from: block, slot: 0, ..*edge };
    }

    /// Sends the edges to `target`. Returns the selector that tells there where they were going.
    pub fn link(&mut self, mut edges: Vec<Edge>, target: BlockIndex) -> Selector {
        for edge in &mut edges {
            let node = self.graph.values().get(edge.from.index());
            let is_fixed = node.is_some_and(|node| !node.can_choose);
            if is_fixed && !self.fixed_edges.insert((edge.from, target)) {
                self.detour(edge);
            }
            self.blocks[edge.from].targets[edge.slot] = target;
        }
        let dispatches = self.ending(target) == Some(BlockEnding::Dispatch);
        match edges.first().map(|first| first.selector) {
            Some(first) if !dispatches && edges.iter().all(|edge| edge.selector == first) => first,
            _ => {
                self.blocks[target].arrivals.append(&mut edges);
                Selector::Phi(target)
            }
        }
    }

    /// Leads the edges to a new block. Returns it, and its one edge.
    pub fn gather(&mut self, open: OpenEdges, cause: BlockIndex) -> (BlockIndex, OpenEdges) {
        let block = self.add_block(cause, 1);
        let selector = self.link(open.edges, block);
        (block, OpenEdges::new(block, 0, selector, open.routes))
    }

    /// Adds a merge block for [`OpenEdges::unmerged`], if there is one, after which the edges may go to any block.
    pub fn close(&mut self, open: OpenEdges) -> OpenEdges {
        let Some(header) = open.unmerged else { return open };
        let (merge, onward) = self.gather(open, header);
        self.blocks[header].selection_merge = Some(merge);
        onward
    }

    /// Splits the edges of one block into those that take the `chosen` routes, and the others.
    pub fn split(&mut self, mut open: OpenEdges, chosen: BTreeSet<Route>) -> [OpenEdges; 2] {
        if chosen.len() == open.routes.len() {
            return [open, OpenEdges::default()];
        }
        for route in &chosen {
            open.routes.remove(route);
        }
        match open.edges[..] {
            [Edge { from, selector, .. }] => {
                self.blocks[from].test = Some((selector, collect_vec(chosen.iter().map(|route| route.goal))));
                self.blocks[from].targets.push(from);
                [OpenEdges::new(from, 0, selector, chosen), OpenEdges::new(from, 1, selector, open.routes)]
            }
            // They are the two sides of a conditional branch of the input.
            _ => {
                let from = open.edges[0].from;
                let routes = &self.graph[from].routes;
                let first = usize::from(!chosen.contains(&routes[0]));
                let side = |slot| OpenEdges::of_route(from, slot, routes[slot]);
                [side(first), side(1 - first)]
            }
        }
    }
}
