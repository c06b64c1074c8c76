//! Where a function assigns the ids that it assigns more than once, and where it reads them.

use std::collections::BTreeMap;

use super::{Dominators, Reach, Reaching};
use crate::module::{BlockIndex, FunctionIndex, Handle, IdOperand, Module, Place};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;

/// The point in a block at which a value is read.
#[derive(Clone, Copy)]
pub enum Point {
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

/// The writes and reads of one reassigned id.
#[derive(Default)]
pub struct Assignments {
    /// In the order of the code. A parameter counts as assigned in the first block.
    pub writes: Vec<(BlockIndex, Handle)>,
    /// The reads that follow a write in their own block, each with the index of that write in `writes`.
    pub near_reads: Vec<(Place, usize)>,
    pub far_reads: Vec<(Place, Point)>,
}

impl Assignments {
    pub fn of(module: &Module, index: FunctionIndex) -> BTreeMap<Id, Self> {
        let function = &module.outline().functions[index];
        let mut all = BTreeMap::<Id, Self>::new();
        for instruction in function.handles().map(|handle| module.get(handle)) {
            let Some(id) = instruction.result() else { continue };
            if module.definition(id).is_none() && module.is_reassignment(instruction) {
                all.insert(id, Self::default());
            }
        }
        if all.is_empty() {
            return all;
        }
        for (block, contents) in function.blocks.iter() {
            let parameters = if block.index() == 0 { &function.header[..] } else { &[] };
            for instruction in module.each(parameters).chain(contents.code().map(|handle| module.get(handle)))
            {
                for (used, point) in module.reads(index, block, instruction.handle) {
                    let Some(variable) = all.get_mut(&used.id) else { continue };
                    match (point, variable.writes.last()) {
                        (Point::Start(_), Some(&(last, _))) if last == block => {
                            variable.near_reads.push((used.place, variable.writes.len() - 1));
                        }
                        _ => variable.far_reads.push((used.place, point)),
                    }
                }
                if let Some(variable) = instruction.result().and_then(|id| all.get_mut(&id)) {
                    variable.writes.push((block, instruction.handle));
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
        let plain = instruction.used_ids().take(if instruction.opcode() == op::Phi { 0 } else { usize::MAX });
        let incoming = instruction.incoming().filter_map(move |incoming| {
            let parent = self.outline().block_named(self, function, incoming.parent?.id)?;
            Some((incoming.value, Point::End(parent)))
        });
        opaque!(plain.map(move |used| (used, Point::Start(block))).chain(incoming))
    }
}
