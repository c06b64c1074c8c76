//! A function's blocks and branches, as structurizing sees them.

use foldhash::{HashMap, HashSet};

use super::convergence::Dependence;
use super::nesting::MAX_NESTING;
use crate::legalize::editor::Blocks;
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Block, BlockIndex, ControlFlow, Dominators, Instruction, Loops, Module};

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

/// A block's merge instruction, if it has one. The blocks that cannot serve in their roles are taken out.
#[derive(Clone, Copy, Default)]
pub(super) struct DeclaredMerge {
    pub opcode: Option<Opcode>,
    pub merge: Option<BlockIndex>,
    pub continue_target: Option<BlockIndex>,
}

impl DeclaredMerge {
    pub fn is_selection(self) -> bool {
        self.opcode == Some(op::SelectionMerge)
    }

    pub fn is_loop(self) -> bool {
        self.opcode == Some(op::LoopMerge)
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
    /// The block of the input that diagnostics about this block point at.
    pub cause: BlockIndex,
}

impl Node {
    /// A new block without code, which leads to `goals`.
    pub fn leading_to(graph: &Graph, goals: &[BlockIndex]) -> Self {
        Self {
            ending: if goals.len() > 1 { BlockEnding::Dispatch } else { BlockEnding::Plain },
            routes: collect_vec(goals.iter().map(|&goal| Route { next: goal, goal })),
            declared: DeclaredMerge::default(),
            is_convergent: false,
            has_subgroup_operation: false,
            can_choose: false,
            cause: graph[goals[0]].cause,
        }
    }
}

/// The function's own blocks come first, at their own indices.
pub(super) type Graph = DenseMap<BlockIndex, Node>;

pub(super) type BlockSet = DenseMap<BlockIndex, bool>;

pub(super) fn read(module: &Module, blocks: &Blocks, dependence_of: &dyn Fn(&Block) -> Dependence) -> Graph {
    let labelled =
        blocks.iter().filter_map(|(index, block)| Some((module.get(block.label?).result()?, index)));
    let by_label = HashMap::from_iter(labelled);
    let targets = |instruction: Option<Instruction<'_>>| {
        instruction.map_or(Vec::new(), |user| collect_vec(user.labels().map(|label| by_label[&label.id])))
    };
    let mut edges = HashSet::default();
    let node = |(index, block): (BlockIndex, &Block)| {
        let terminator = block.terminator.map(|handle| module.get(handle));
        let goals = targets(terminator).into_iter().filter(|&goal| edges.insert((index, goal)));
        let switch = terminator.filter(|branch| branch.opcode() == op::Switch);
        let merge = block.body.last().map(|&last| module.get(last)).filter(|last| last.opcode().is_merge());
        let mut named = targets(merge).into_iter();
        let opcode = merge.map(Instruction::opcode);
        let dependence = dependence_of(block);
        Node {
            ending: if switch.is_some() { BlockEnding::Switch } else { BlockEnding::Plain },
            routes: collect_vec(goals.map(|goal| Route { next: goal, goal })),
            declared: DeclaredMerge { opcode, merge: named.next(), continue_target: named.next() },
            is_convergent: dependence != Dependence::None,
            has_subgroup_operation: dependence == Dependence::SeesActive,
            cause: index,
            can_choose: match switch {
                Some(switch) => switch.labels().nth(1 + MAX_CHOSEN_CASES).is_none() && !switch.has_hole(),
                // An `OpSelectionMerge` must keep its conditional branch.
                None => opcode != Some(op::SelectionMerge),
            },
        }
    };
    DenseMap::from_iter(blocks.iter().map(node))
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
        Self::new(graph, &|node| [node.declared.merge, node.declared.continue_target])
    }

    fn new(graph: &Graph, named_by: &dyn Fn(&Node) -> [Option<BlockIndex>; 2]) -> Self {
        let mut edges = Vec::new();
        for (from, node) in graph.iter() {
            let named = named_by(node).into_iter().flatten().filter(|&to| to != from);
            for to in named.chain(node.routes.iter().rev().map(|route| route.next)) {
                edges.push((from, to));
            }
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
        let is_earlier =
            move |&from: &BlockIndex| self.dominators.position(from) < self.dominators.position(block);
        opaque!(self.flow.predecessors(block).iter().copied().filter(is_earlier))
    }

    pub fn is_join(&self, block: BlockIndex) -> bool {
        self.forward_predecessors(block).nth(1).is_some()
    }

    /// The error is the first header that lies in more loops than SPIR-V allows.
    pub fn limit_loop_nesting(&self) -> Result<(), BlockIndex> {
        let mut depths = DenseMap::filled(self.flow.block_count, 0);
        for header in self.order().filter(|&block| self.loops.is_header(block)) {
            depths[header] = self.loops.holding(header).map_or(0, |outer| depths[outer]) + 1;
            if depths[header] > MAX_NESTING {
                return Err(header);
            }
        }
        Ok(())
    }
}
