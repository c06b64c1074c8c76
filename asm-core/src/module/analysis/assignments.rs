//! Where a function assigns the ids that it assigns more than once, and where it reads them.

use std::collections::BTreeMap;

use super::{Dominators, Reach, Reaching};
use crate::compiled_once::opaque;
use crate::grammar::op;
use crate::id::Id;
use crate::lookup::Key;
use crate::module::{BlockIndex, FunctionIndex, Handle, IdOperand, Module, Place};

/// Where in its block a value is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Point {
    Start(BlockIndex),
    /// An `OpPhi` uses its value at the end of the parent.
    End(BlockIndex),
}

impl Point {
    pub fn block(self) -> BlockIndex {
        let (Self::Start(block) | Self::End(block)) = self;
        block
    }

    pub fn reach(self, reaching: &Reaching, dominators: &Dominators) -> Reach {
        match self {
            Self::Start(block) => reaching.at_start(dominators, block),
            Self::End(block) => reaching.at_end(dominators, block),
        }
    }
}

/// One reassigned id.
#[derive(Default)]
pub(crate) struct Assignments {
    /// In the order of the code. A parameter counts as assigned in the first block.
    pub writes: Vec<(BlockIndex, Handle)>,
    /// The uses after an assignment in their own block, each with that one's position in `writes`.
    pub near_reads: Vec<(Place, usize)>,
    pub far_reads: Vec<(Place, Point)>,
}

impl Assignments {
    pub fn of(module: &Module, index: FunctionIndex) -> BTreeMap<Id, Self> {
        let (function, mut all) = (&module.outline().functions[index], BTreeMap::<Id, Self>::new());
        let instructions = function.handles().map(|handle| module.get(handle));
        let reassignments =
            instructions.filter(|it| it.result().is_some_and(|id| module.definition(id).is_none()));
        all.extend(
            reassignments
                .filter(|&it| module.is_reassignment(it))
                .filter_map(|it| Some((it.result()?, Self::default()))),
        );
        if all.is_empty() {
            return all;
        }
        for (block, contents) in function.blocks.iter() {
            let parameters = function.header.iter().copied().filter(|_| block.index() == 0);
            for instruction in parameters.chain(contents.code()).map(|handle| module.get(handle)) {
                for (used, point) in module.reads(index, block, instruction.handle) {
                    let Some(name) = all.get_mut(&used.id) else { continue };
                    match (point, name.writes.last()) {
                        (Point::Start(_), Some(&(last, _))) if last == block => {
                            name.near_reads.push((used.place, name.writes.len() - 1));
                        }
                        _ => name.far_reads.push((used.place, point)),
                    }
                }
                if let Some(name) = instruction.result().and_then(|id| all.get_mut(&id)) {
                    name.writes.push((block, instruction.handle));
                }
            }
        }
        all
    }
}

impl Module {
    /// The ids that an instruction in `block` uses. Each comes with the start of that block, or with the end of a phi's parent.
    pub fn reads(
        &self,
        function: FunctionIndex,
        block: BlockIndex,
        handle: Handle,
    ) -> impl Iterator<Item = (IdOperand, Point)> {
        let instruction = self.get(handle);
        let plain = instruction.used_ids().filter(move |_| instruction.opcode() != op::Phi);
        let incoming = instruction.incoming().filter_map(move |incoming| {
            Some((
                incoming.value,
                Point::End(self.outline().block_named(self, function, incoming.parent?.id)?),
            ))
        });
        opaque!(plain.map(move |used| (used, Point::Start(block))).chain(incoming))
    }
}
