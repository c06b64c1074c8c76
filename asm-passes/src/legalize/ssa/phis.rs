//! Makes the phis that carry a variable's assignments to its reads, and no others.

use foldhash::{HashMap, HashSet};

use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{Blocks, IrEditor, Refusal};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Code, Message, Span};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{
    BlockIndex, ControlFlow, Dominators, Frontiers, Handle, Module, Point, Reach, Reaching, TooCostly,
};

pub(in crate::legalize) struct SsaVariable<'a> {
    /// The id whose name and decorations its phis take.
    pub name: Id,
    pub type_id: Id,
    pub span: Span,
    /// Of a block's assignments, the last one counts.
    pub assignments: &'a [(BlockIndex, Id)],
}

/// How long an assigned value must stay available.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::legalize) enum Lifetime {
    WholeFunction,
    /// Where one loop holds all the assignments, each read follows an assignment of the same iteration, so the loop's
    /// header needs no phi. The graph may show a path around the assignments, but no selector's value leads along it.
    OneIteration,
}

/// A block where assignments meet, and what reaches it from each predecessor.
type Meeting = (BlockIndex, Vec<Reach>);

/// The phis that are added to one function.
pub(in crate::legalize) struct Phis {
    graph: Frontiers,
    labels: DenseMap<BlockIndex, Option<Id>>,
    lifetime: Lifetime,

    pub added: Vec<(BlockIndex, Handle)>,
    /// Other new instructions, which go directly after the phis of their blocks.
    pub after_phis: Vec<(BlockIndex, Handle)>,
}

pub(in crate::legalize) fn too_costly(span: Span) -> Refusal {
    let message = Message::new("this function has too many values that cross too many branches")
        .note("its phis would grow with the square of its size")
        .help("split it into several functions");
    Refusal { code: Code::LIMIT, span, message }
}

impl Phis {
    pub fn new(module: &Module, flow: ControlFlow, blocks: &Blocks, lifetime: Lifetime) -> Self {
        let labels =
            DenseMap::from_iter(blocks.values().iter().map(|block| module.get(block.label?).result()));

        Self { graph: Frontiers::of(flow), labels, lifetime, added: Vec::new(), after_phis: Vec::new() }
    }

    pub fn flow(&self) -> &ControlFlow {
        &self.graph.flow
    }

    pub fn dominators(&self) -> &Dominators {
        &self.graph.dominators
    }

    pub fn label(&self, block: BlockIndex) -> Id {
        self.labels[block].expect("a block with an edge has a label")
    }

    pub fn spend(&mut self, steps: usize, span: Span) -> Result<(), Refusal> {
        self.graph.spend(steps).map_err(|TooCostly| too_costly(span))
    }

    /// The variable's value for each read. Where no assignment reaches, that is `OpUndef`.
    pub fn values(
        &mut self,
        editor: &mut IrEditor<'_>,
        variable: &SsaVariable<'_>,
        reads: &[Point],
    ) -> Result<Vec<Id>, Refusal> {
        if reads.is_empty() {
            return Ok(Vec::new());
        }
        let SsaVariable { name, type_id, span, .. } = *variable;
        let reaching = self.solve(variable).map_err(|TooCostly| too_costly(span))?;
        let reads = collect_vec(reads.iter().map(|read| read.reach(&reaching, self.dominators())));
        let mut meetings = self.meetings(&reaching, &reads).map_err(|TooCostly| too_costly(span))?;
        let mut values = HashMap::default();
        // The meetings are in reverse post-order, so each sees the values of those before it.
        // One to which all paths bring the same value needs no phi.
        meetings.retain_mut(|(block, incoming)| {
            for reach in incoming.iter_mut() {
                *reach = *values.get(reach).unwrap_or(reach);
            }
            let own = Reach::Join(*block);
            let edges = self.flow().predecessors(*block).iter().zip(incoming.iter());
            let live_edges = edges.filter(|&(&parent, _)| self.dominators().is_reachable(parent));
            let mut others = live_edges.map(|(_, &reach)| reach).filter(|&reach| reach != own);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            let new_phi = || Reach::Value(editor.derive_id(name, Inheritance::Value));
            values.insert(own, only.unwrap_or_else(new_phi));
            only.is_none()
        });
        let value = |mut reach: Reach, editor: &mut IrEditor<'_>| {
            while let Some(&resolved) = values.get(&reach) {
                reach = resolved;
            }
            if let Reach::Value(id) = reach {
                id
            } else {
                editor.declare(op::Undef, span, Some(type_id), &[], None)
            }
        };
        for (block, incoming) in meetings {
            let edges = incoming.iter().zip(self.flow().predecessors(block));
            let pairs = collect_vec(edges.map(|(&reach, &from)| [value(reach, editor), self.label(from)]));
            let result = value(Reach::Join(block), editor);
            self.added.push((block, editor.phi(type_id, result, &pairs, span)?));
        }
        Ok(collect_vec(reads.iter().map(|&reach| value(reach, editor))))
    }

    fn solve(&mut self, variable: &SsaVariable<'_>) -> Result<Reaching, TooCostly> {
        let assigning = variable.assignments.iter().map(|&(block, _)| block);
        let assigning = collect_vec(assigning.filter(|&block| self.dominators().is_reachable(block)));
        let extremes =
            extremes(self.dominators(), &assigning).filter(|_| self.lifetime == Lifetime::OneIteration);
        self.graph.solve(variable.assignments, &|dominators, block| {
            extremes.is_some_and(|[first, last]| {
                dominators.dominates(block, first) && dominators.dominates(block, last)
            })
        })
    }

    /// The blocks where assignments meet on the way to the reads, in reverse post-order.
    fn meetings(&mut self, reaching: &Reaching, reads: &[Reach]) -> Result<Vec<Meeting>, TooCostly> {
        let mut meetings = Vec::new();
        let mut seen = HashSet::default();
        let mut pending = reads.to_vec();
        while let Some(reach) = pending.pop() {
            let Reach::Join(block) = reach else { continue };
            if seen.insert(block) {
                let at_end = |&parent: &BlockIndex| reaching.at_end(self.dominators(), parent);
                let incoming = collect_vec(self.flow().predecessors(block).iter().map(at_end));
                self.graph.spend(incoming.len())?;
                pending.extend_from_slice(&incoming);
                meetings.push((block, incoming));
            }
        }
        sort_by_key(&mut meetings, |&(block, _)| self.dominators().position(block));
        Ok(meetings)
    }

    pub fn insert_into(self, module: &Module, blocks: &mut Blocks) {
        let is_phi = |&handle: &Handle| module.get(handle).opcode() == op::Phi;
        insert(blocks, self.after_phis, &|body| body.iter().rposition(is_phi).map_or(0, |last| last + 1));
        insert(blocks, self.added, &|_| 0);
    }
}

/// The first and the last of `blocks` in the dominator tree's pre-order. A block that dominates both dominates them all.
pub(crate) fn extremes(dominators: &Dominators, blocks: &[BlockIndex]) -> Option<[BlockIndex; 2]> {
    let rank = |block: &&BlockIndex| dominators.subtree(**block).start;
    Some([*blocks.iter().min_by_key(rank)?, *blocks.iter().max_by_key(rank)?])
}

/// Inserts each block's new instructions, in their order, at a `position` in its body.
fn insert(blocks: &mut Blocks, mut added: Vec<(BlockIndex, Handle)>, position: &dyn Fn(&[Handle]) -> usize) {
    sort_by_key(&mut added, |&(block, _)| block);
    for group in added.chunk_by(|(a, _), (b, _)| a == b) {
        let body = &mut blocks[group[0].0].body;
        let start = position(body);
        let new = collect_vec(group.iter().map(|&(_, handle)| handle));
        *body = [&body[..start], &new, &body[start..]].concat();
    }
}
