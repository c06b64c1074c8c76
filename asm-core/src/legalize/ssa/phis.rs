//! Makes the phis that carry a variable's assignments to its reads, and no others.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use foldhash::HashMap;

use crate::compiled_once::sort_by_key;
use crate::diagnostic::{Code, Message, Span};
use crate::id::Id;
use crate::legalize::annotations::Inheritance;
use crate::legalize::editor::{Editor, Refusal};
use crate::lookup::DenseMap;
use crate::module::analysis::{ControlFlow, Dominators, Frontiers, Point, Reach, Reaching, TooCostly};
use crate::module::{Block, BlockIndex, Handle};

pub(in crate::legalize) struct SsaVariable<'a> {
    /// The id whose name and decorations its phis take.
    pub name: Id,
    pub type_id: Id,
    pub span: Span,
    /// Of a block's assignments, the last one counts.
    pub assignments: &'a [(BlockIndex, Id)],
    pub lifetime: Lifetime,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::legalize) enum Lifetime {
    WholeFunction,
    /// Where one loop holds all the assignments, each read follows an assignment of the same iteration, so the loop's
    /// header needs no phi. The graph may show a path around the assignments, but no selector's value leads along it.
    OneIteration,
}

/// The phis that are added to one function.
pub(in crate::legalize) struct Phis {
    graph: Frontiers,
    labels: DenseMap<BlockIndex, Option<Id>>,
    pub made: Vec<(BlockIndex, Handle)>,
}

pub(in crate::legalize) fn too_costly(span: Span) -> Refusal {
    let message = Message::new("this function has too many values that cross too many branches")
        .note("its phis would grow with the square of its size")
        .help("split it into several functions");
    Refusal { code: Code::LIMIT, span, message }
}

impl Phis {
    pub fn new(editor: &Editor<'_>, flow: ControlFlow, blocks: &DenseMap<BlockIndex, Block>) -> Self {
        let labels = blocks.values().iter().map(|block| editor.module.get(block.label?).result()).collect();
        Self { graph: Frontiers::of(flow), labels, made: Vec::new() }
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
        editor: &mut Editor<'_>,
        variable: &SsaVariable<'_>,
        reads: &[Point],
    ) -> Result<Vec<Id>, Refusal> {
        if reads.is_empty() {
            return Ok(Vec::new());
        }
        let SsaVariable { name, type_id, span, .. } = *variable;
        let reaching = self.solve(variable).map_err(|TooCostly| too_costly(span))?;
        let reads = Vec::from_iter(reads.iter().map(|read| read.reach(&reaching, self.dominators())));
        let mut meetings = self.meetings(&reaching, &reads).map_err(|TooCostly| too_costly(span))?;
        let mut values = HashMap::default();
        // The key is a rank in reverse post-order, so a meeting has seen what became of those before it.
        meetings.retain(|_, (block, incoming)| {
            incoming.iter_mut().for_each(|reach| *reach = *values.get(reach).unwrap_or(reach));
            let parents =
                self.flow().predecessors(*block).iter().map(|&it| self.dominators().is_reachable(it));
            let mut others = incoming
                .iter()
                .zip(parents)
                .filter(|&(&it, is_reachable)| is_reachable && it != Reach::Meeting(*block));
            let only = others
                .next()
                .map(|(first, _)| *first)
                .filter(|first| others.all(|(other, _)| other == first));
            let value = only.unwrap_or_else(|| Reach::Value(editor.new_heir(name, Inheritance::OfTheValue)));
            values.insert(Reach::Meeting(*block), value);
            only.is_none()
        });
        let value = |reach: Reach, editor: &mut Editor<'_>| match std::iter::successors(Some(reach), |it| {
            values.get(it).copied()
        })
        .last()
        {
            Some(Reach::Value(id)) => id,
            _ => editor.undefined(type_id, span),
        };
        for (block, incoming) in meetings.into_values() {
            let pairs = incoming.into_iter().zip(self.flow().predecessors(block));
            let pairs =
                Vec::from_iter(pairs.map(|(reach, &parent)| (value(reach, editor), self.label(parent))));
            let result = value(Reach::Meeting(block), editor);
            self.made.push((block, editor.phi(type_id, result, &pairs, span)?));
        }
        Ok(reads.into_iter().map(|reach| value(reach, editor)).collect())
    }

    fn solve(&mut self, variable: &SsaVariable<'_>) -> Result<Reaching, TooCostly> {
        let blocks = variable
            .assignments
            .iter()
            .map(|&(block, _)| block)
            .filter(|&it| self.dominators().is_reachable(it));
        let rank = |block: &BlockIndex| self.dominators().subtree(*block).start;
        let extremes = blocks.clone().min_by_key(rank).zip(blocks.max_by_key(rank));
        let extremes = extremes.filter(|_| variable.lifetime == Lifetime::OneIteration);
        self.graph.solve(variable.assignments, &|dominators, block| {
            extremes.is_some_and(|(first, last)| {
                dominators.dominates(block, first) && dominators.dominates(block, last)
            })
        })
    }

    /// The meetings that the reads depend on, each with what its predecessors bring.
    fn meetings(
        &mut self,
        reaching: &Reaching,
        reads: &[Reach],
    ) -> Result<BTreeMap<usize, (BlockIndex, Vec<Reach>)>, TooCostly> {
        let (mut meetings, mut pending) = (BTreeMap::new(), reads.to_vec());
        while let Some(reach) = pending.pop() {
            let Reach::Meeting(block) = reach else { continue };
            if let Entry::Vacant(entry) = meetings.entry(self.dominators().position(block)) {
                self.graph.spend(self.flow().predecessors(block).len())?;
                let parents = self.flow().predecessors(block).iter();
                let incoming =
                    Vec::from_iter(parents.map(|&parent| reaching.at_end(self.dominators(), parent)));
                pending.extend(&incoming);
                entry.insert((block, incoming));
            }
        }
        Ok(meetings)
    }

    pub fn insert_into(mut self, blocks: &mut DenseMap<BlockIndex, Block>) {
        sort_by_key(&mut self.made, |&(block, _)| block);
        for phis in self.made.chunk_by(|(a, _), (b, _)| a == b) {
            blocks[phis[0].0].body.splice(..0, phis.iter().map(|&(_, phi)| phi));
        }
    }
}
