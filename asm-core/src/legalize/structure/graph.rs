//! A function's blocks and branches, as structurizing sees them.

use foldhash::{HashMap, HashSet};

use super::convergence::Dependence;
use super::nesting::MAX_NESTING;
use crate::compiled_once::opaque;
use crate::grammar::op;
use crate::id::Id;
use crate::lookup::{DenseMap, Key};
use crate::module::analysis::{ControlFlow, Dominators, Loops};
use crate::module::{Block, BlockIndex, Module};

/// A switch with more cases gets a block for each edge instead of a chain of `OpSelect`s.
const MAX_CHOSEN_CASES: usize = 8;

/// A branch to `goal`, which goes to `next` first. The two differ where a dispatching header stands in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Route {
    pub next: BlockIndex,
    pub goal: BlockIndex,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockEnding {
    /// `OpBranch`, `OpBranchConditional`, or a terminator that leaves the function.
    Plain,
    Switch,
    /// The block is the new header of a cycle with several entries.
    Dispatch,
    /// Nothing reaches the block. Only its label is kept, and only if a merge instruction names that.
    Dead,
}

/// The blocks that a merge instruction names. Those that cannot serve are taken out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeclaredMerge {
    Nothing,
    Selection { merge: Option<BlockIndex> },
    Loop { merge: Option<BlockIndex>, continue_target: Option<BlockIndex> },
}

impl DeclaredMerge {
    pub fn merge(self) -> Option<BlockIndex> {
        match self {
            Self::Selection { merge } | Self::Loop { merge, .. } => merge,
            Self::Nothing => None,
        }
    }

    pub fn continue_target(self) -> Option<BlockIndex> {
        if let Self::Loop { continue_target, .. } = self { continue_target } else { None }
    }

    pub fn is_selection(self) -> bool {
        matches!(self, Self::Selection { .. })
    }
}

pub(super) struct Node {
    pub ending: BlockEnding,
    /// One for each distinct target, in the order of the terminator's operands. A position here is a *slot*.
    pub routes: Vec<Route>,
    pub declared: DeclaredMerge,
    /// Whether it has an operation that works across invocations.
    pub is_convergent: bool,
    /// Whether the result of such an operation depends on which invocations run it together.
    pub has_subgroup_operation: bool,
    /// Whether several of its edges may go to one block, with `OpSelect` to tell their selectors apart.
    pub can_choose: bool,
    /// The block of the input on whose line a finding about this one is shown.
    pub cause: BlockIndex,
}

impl Node {
    /// A new block without code, which leads to `goals`.
    pub fn leading_to(graph: &Graph, goals: &[BlockIndex]) -> Self {
        Self {
            ending: if goals.len() > 1 { BlockEnding::Dispatch } else { BlockEnding::Plain },
            routes: goals.iter().map(|&goal| Route { next: goal, goal }).collect(),
            declared: DeclaredMerge::Nothing,
            is_convergent: false,
            has_subgroup_operation: false,
            can_choose: false,
            cause: graph[goals[0]].cause,
        }
    }
}

/// The function's own blocks come first, at their own indices.
pub(super) type Graph = DenseMap<BlockIndex, Node>;

pub(super) fn blocks_by_label(
    module: &Module,
    blocks: &DenseMap<BlockIndex, Block>,
) -> HashMap<Id, BlockIndex> {
    blocks.iter().filter_map(|(index, block)| Some((module.get(block.label?).result()?, index))).collect()
}

pub(super) fn read(
    module: &Module,
    blocks: &DenseMap<BlockIndex, Block>,
    dependence_of: &dyn Fn(&Block) -> Dependence,
) -> Graph {
    let (by_label, mut edges) = (blocks_by_label(module, blocks), HashSet::default());
    let node = |(index, block): (BlockIndex, &Block)| {
        let terminator = block.terminator.map(|handle| module.get(handle));
        let targets = terminator.iter().flat_map(|it| it.labels()).map(|label| by_label[&label.id]);
        let routes =
            targets.filter(|&goal| edges.insert((index, goal))).map(|goal| Route { next: goal, goal });
        let last = block.body.last().map(|&handle| module.get(handle));
        let mut named = last.iter().flat_map(|it| it.labels()).map(|label| by_label[&label.id]);
        let dependence = dependence_of(block);
        Node {
            ending: if terminator.is_some_and(|it| it.opcode() == op::Switch) {
                BlockEnding::Switch
            } else {
                BlockEnding::Plain
            },
            routes: routes.collect(),
            declared: match (named.next(), named.next()) {
                (None, _) => DeclaredMerge::Nothing,
                (merge, None) => DeclaredMerge::Selection { merge },
                (merge, continue_target) => DeclaredMerge::Loop { merge, continue_target },
            },
            is_convergent: dependence != Dependence::None,
            has_subgroup_operation: dependence == Dependence::SeesActive,
            cause: index,
            can_choose: match terminator.filter(|it| it.opcode() == op::Switch) {
                Some(switch) => switch.labels().nth(1 + MAX_CHOSEN_CASES).is_none() && !switch.has_hole(),
                // An `OpSelectionMerge` must keep its conditional branch.
                None => last.is_none_or(|it| it.opcode() != op::SelectionMerge),
            },
        }
    };
    blocks.iter().map(node).collect()
}

/// What follows from a graph's edges.
pub(super) struct GraphFacts {
    pub flow: ControlFlow,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl GraphFacts {
    pub fn of_branches(graph: &Graph) -> Self {
        Self::new(graph, &|_| [None, None])
    }

    /// The facts of the graph with an edge from each header to the blocks that it names. The search takes those edges first,
    /// so a construct's blocks come before its continue target, and that before its merge block.
    pub fn with_declared(graph: &Graph) -> Self {
        Self::new(graph, &|node| [node.declared.merge(), node.declared.continue_target()])
    }

    fn new(graph: &Graph, named_by: &dyn Fn(&Node) -> [Option<BlockIndex>; 2]) -> Self {
        let mut edges = Vec::new();
        for (from, node) in graph.iter() {
            let named = named_by(node).into_iter().flatten().filter(|&to| to != from);
            edges.extend(named.chain(node.routes.iter().rev().map(|route| route.next)).map(|to| (from, to)));
        }
        let flow = ControlFlow::from_edges(graph.len(), edges.into_iter());
        let dominators = Dominators::of(&flow);
        Self { loops: Loops::of(&flow, &dominators), flow, dominators }
    }

    pub fn order(&self) -> impl DoubleEndedIterator<Item = BlockIndex> {
        self.dominators.reverse_post_order.iter().copied()
    }

    /// The predecessors that can be reached, without the sources of back edges.
    pub fn forward_predecessors(&self, block: BlockIndex) -> impl Iterator<Item = BlockIndex> {
        opaque!(
            self.flow
                .predecessors(block)
                .iter()
                .copied()
                .filter(move |&from| self.dominators.position(from) < self.dominators.position(block))
        )
    }

    pub fn is_join(&self, block: BlockIndex) -> bool {
        self.forward_predecessors(block).nth(1).is_some()
    }

    /// The error is the first header that lies in more loops than SPIR-V allows.
    pub fn limit_loop_nesting(&self) -> Result<(), BlockIndex> {
        let mut depths = DenseMap::filled(self.flow.block_count, 0);
        self.order().filter(|&block| self.loops.is_header(block)).try_for_each(|header| {
            depths[header] = self.loops.holding(header).map_or(0, |outer| depths[outer]) + 1;
            if depths[header] > MAX_NESTING { Err(header) } else { Ok(()) }
        })
    }
}

pub(super) fn entry() -> BlockIndex {
    BlockIndex::new(0)
}
