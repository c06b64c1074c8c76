//! Gives each cycle with several entries one new header, which dispatches to them.
//!
//! The edges into the cycle go to that header, and so do those inside it that go back to an entry.
//! What is left of the cycle may hold smaller ones, which are treated alike.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::graph::{Graph, GraphFacts, Node, Route};
use super::nesting::MAX_NESTING;
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::BlockIndex;

/// The error is a block of a cycle that is nested too deep.
pub(super) fn add_dispatching_headers(graph: &mut Graph, facts: &GraphFacts) -> Result<(), BlockIndex> {
    let count = graph.len();
    let mut incoming = DenseMap::filled(count, Vec::new());
    for (from, node) in graph.iter() {
        for (slot, route) in node.routes.iter().enumerate() {
            incoming[route.next].push((from, slot));
        }
    }
    let marks = DenseMap::filled(count, Marks::default());
    let mut search = Cycles { graph, facts, incoming, marks, last_set: 0, keeps_forward_edges: false };
    let whole = collect_vec(facts.order());
    search.mark_set(&whole);
    let mut pending = collect_vec(search.components(&whole[..1]).into_iter().map(|cycle| (cycle, 1)));
    while let Some((cycle, depth)) = pending.pop() {
        if depth > MAX_NESTING {
            return Err(cycle[0]);
        }
        pending.extend(search.open(&cycle).into_iter().map(|inner| (inner, depth + 1)));
    }
    Ok(())
}

struct Cycles<'a> {
    graph: &'a mut Graph,
    /// The facts of the graph as it was written.
    facts: &'a GraphFacts,
    /// The source and the slot of each edge, as long as it goes to the block directly.
    incoming: DenseMap<BlockIndex, Vec<(BlockIndex, usize)>>,
    marks: DenseMap<BlockIndex, Marks>,
    last_set: u32,
    /// Whether one entry may follow another within an iteration, so that their invocations meet.
    keeps_forward_edges: bool,
}

/// What the search of one cycle has found out about a block.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// The number of the last cycle that held the block. The cycle that is being searched has the highest.
    set: u32,
    /// Whether the edges that go back to the block are left out.
    is_cut: bool,
    /// If so, those from blocks that it dominates still count, since they make a loop of its own.
    keeps_own_loop: bool,
    is_visited: bool,
    finish: usize,
    component: Option<BlockIndex>,
}

impl Cycles<'_> {
    /// Makes `blocks` the set that is being searched.
    fn mark_set(&mut self, blocks: &[BlockIndex]) {
        self.last_set += 1;
        for &block in blocks {
            self.marks[block] = Marks { set: self.last_set, ..Marks::default() };
        }
    }

    fn is_in_set(&self, block: BlockIndex) -> bool {
        block.index() < self.marks.len() && self.marks[block].set == self.last_set
    }

    /// Makes a loop of a cycle. Returns the cycles inside it.
    fn open(&mut self, cycle: &[BlockIndex]) -> Vec<Vec<BlockIndex>> {
        self.mark_set(cycle);
        let is_entry =
            |&block: &BlockIndex| self.incoming[block].iter().any(|&(from, _)| !self.is_in_set(from));
        let mut entries = collect_vec(cycle.iter().copied().filter(is_entry));
        sort(&mut entries);
        let has_several = entries.len() > 1;
        for &entry in &entries {
            self.marks[entry].is_cut = true;
            self.marks[entry].keeps_own_loop = has_several;
        }
        let first = self.entry_after_convergence(cycle);
        self.keeps_forward_edges = first.is_some();
        let inner = self.components(first.as_ref().map_or(&entries, std::slice::from_ref));
        if has_several {
            self.add_header(&entries);
        }
        inner
    }

    /// Invocations that come in by different entries meet only within one iteration. So an iteration
    /// should start after an operation that needs them together, which then comes last.
    fn entry_after_convergence(&mut self, cycle: &[BlockIndex]) -> Option<BlockIndex> {
        let start = cycle.iter().copied().filter(|&block| self.graph[block].is_convergent).max()?;
        let mut pending = VecDeque::from([start]);
        let mut seen = HashSet::from_iter([start]);
        while let Some(block) = pending.pop_front() {
            for next in self.graph[block].routes.iter().map(|route| route.next) {
                if self.is_in_set(next) && seen.insert(next) {
                    if self.marks[next].is_cut {
                        return Some(next);
                    }
                    pending.push_back(next);
                }
            }
        }
        None
    }

    /// The blocks in the order in which a depth-first search from each root in turn is done with them.
    fn post_order(&mut self, roots: &[BlockIndex]) -> Vec<BlockIndex> {
        let mut finished = Vec::new();
        let mut path = Vec::new();
        for &root in roots {
            path.extend((!std::mem::replace(&mut self.marks[root].is_visited, true)).then_some((root, 0)));
            while let Some((block, slot)) = path.pop() {
                let Some(&Route { next, .. }) = self.graph[block].routes.get(slot) else {
                    self.marks[block].finish = finished.len();
                    finished.push(block);
                    continue;
                };
                path.push((block, slot + 1));
                let may_follow =
                    self.is_in_set(next) && (self.keeps_forward_edges || !self.marks[next].is_cut);
                if may_follow && !std::mem::replace(&mut self.marks[next].is_visited, true) {
                    path.push((next, 0));
                }
            }
        }
        finished
    }

    /// The strongly connected components of several blocks, by Kosaraju's two searches, without the edges that are cut.
    fn components(&mut self, roots: &[BlockIndex]) -> Vec<Vec<BlockIndex>> {
        let finished = self.post_order(roots);
        let mut components = Vec::new();
        for &root in finished.iter().rev() {
            let mut members = collect_vec(self.marks[root].component.is_none().then_some(root));
            self.marks[root].component.get_or_insert(root);
            let mut next = 0;
            while let Some(&to) = members.get(next) {
                for &(from, _) in &self.incoming[to] {
                    if self.is_in_set(from) && !self.is_cut(from, to) && self.marks[from].component.is_none()
                    {
                        self.marks[from].component = Some(root);
                        members.push(from);
                    }
                }
                next += 1;
            }
            components.extend((members.len() > 1).then_some(members));
        }
        components
    }

    fn is_cut(&self, from: BlockIndex, to: BlockIndex) -> bool {
        let target = self.marks[to];
        let goes_back = !self.keeps_forward_edges || self.marks[from].finish <= target.finish;
        target.is_cut && goes_back && !(target.keeps_own_loop && self.facts.dominators.dominates(to, from))
    }

    /// An edge that was cut but lies within an inner cycle is left to that one.
    fn add_header(&mut self, entries: &[BlockIndex]) {
        let header = self.graph.push(Node::leading_to(self.graph, entries));
        for (own_slot, &entry) in entries.iter().enumerate() {
            let mut incoming = std::mem::take(&mut self.incoming[entry]);
            let goes_by_header = |&(from, _): &(BlockIndex, usize)| {
                !self.is_in_set(from)
                    || self.is_cut(from, entry) && self.marks[from].component != self.marks[entry].component
            };
            for (from, slot) in collect_vec(incoming.extract_if(.., |edge| goes_by_header(edge))) {
                self.graph[from].routes[slot].next = header;
            }
            incoming.push((header, own_slot));
            self.incoming[entry] = incoming;
        }
    }
}
