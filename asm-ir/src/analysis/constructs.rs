//! The constructs of structured control flow, from a function's merge instructions.

use super::{ControlFlow, Dominators};
use crate::module::{Block, BlockIndex, FunctionIndex, Instruction, Module};
use ConstructKind::{Case, Continue, Loop, Selection, Switch};
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::{DenseMap, Key, key_type};

key_type! {
    /// A construct's position among those of its function.
    ConstructIndex
}

/// What a header block declares.
#[derive(Clone, Copy)]
pub struct Merge<'m> {
    pub instruction: Instruction<'m>,
    pub block: BlockIndex,
    /// `None` unless the header starts a loop.
    pub continue_target: Option<BlockIndex>,
    pub is_switch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstructKind {
    Selection,
    Switch,
    Case,
    Loop,
    Continue,
}

#[derive(Clone, Copy)]
pub struct Construct {
    pub kind: ConstructKind,
    /// The block with the merge instruction. A case has that of its switch, and a continue construct that of its loop.
    pub header: BlockIndex,
    pub first_block: BlockIndex,
    /// The innermost loop or continue construct that is this one or holds it.
    pub nearest_loop: Option<ConstructIndex>,
    pub nearest_continue: Option<ConstructIndex>,
    /// The header of the innermost switch inside the nearest loop.
    pub nearest_switch: Option<BlockIndex>,
}

/// The result is meaningful only if each header strictly dominates its merge block and dominates its continue target.
pub struct Constructs<'m> {
    pub merges: DenseMap<BlockIndex, Option<Merge<'m>>>,
    /// The control flow with an edge from each header to its merge block and to its continue target.
    pub structural_flow: ControlFlow,
    pub structural_dominators: Dominators,
    pub all: DenseMap<ConstructIndex, Construct>,
    /// For each block, the innermost construct that holds it, not counting one of which it is the header.
    pub around: DenseMap<BlockIndex, Option<ConstructIndex>>,
    /// For each block, the innermost construct that holds its terminator.
    pub within: DenseMap<BlockIndex, Option<ConstructIndex>>,
}

impl<'m> Constructs<'m> {
    pub fn of(module: &'m Module, function: FunctionIndex, flow: &ControlFlow) -> Self {
        let outline = module.outline();
        let blocks = &outline.functions[function].blocks;
        let merge_in = |block: &Block| {
            let instruction = module.get(*block.body.last()?);
            let mut named = instruction.labels().map(|label| outline.block_named(module, function, label.id));
            let is_switch = module.get(block.terminator?).opcode() == op::Switch;
            let block = named.next()??;
            Some(Merge { instruction, block, continue_target: named.next().flatten(), is_switch })
        };
        let mut merges = DenseMap::default();
        let mut edges = Vec::new();
        for block in blocks.values() {
            let from = merges.push(merge_in(block));
            if let Some(Merge { block, continue_target, .. }) = merges[from] {
                edges.push((from, block));
                edges.extend_from_slice(continue_target.map(|target| (from, target)).as_slice());
            }
            for &to in flow.successors(from) {
                edges.push((from, to));
            }
        }
        let structural_flow = ControlFlow::from_list(blocks.len(), edges);
        let none = DenseMap::filled(blocks.len(), None);
        let mut constructs = Self {
            merges,
            structural_dominators: Dominators::of(&structural_flow),
            structural_flow,
            all: DenseMap::default(),
            around: none.clone(),
            within: none,
        };
        for &block in &constructs.structural_dominators.reverse_post_order.clone() {
            constructs.assign_block(block, flow);
        }
        constructs
    }

    /// Sets `around` and `within` for a block. They must already be set for its dominators.
    fn assign_block(&mut self, block: BlockIndex, flow: &ControlFlow) {
        self.around[block] = self.structural_dominators.immediate(block).and_then(|above| {
            let outside = self.around[above];
            let inside = self.within[above];
            match self.merges[above] {
                Some(merge) if merge.block == block => outside,
                Some(merge) if merge.continue_target == Some(block) => {
                    self.open(Continue, above, block, outside)
                }
                Some(merge) if merge.is_switch && flow.predecessors(block).binary_search(&above).is_ok() => {
                    self.open(Case, above, block, inside)
                }
                _ => inside,
            }
        });
        let kind = self.merges[block].map(|merge| match merge.continue_target {
            Some(target) if target == block => Continue,
            Some(_) => Loop,
            None if merge.is_switch => Switch,
            None => Selection,
        });
        let around = self.around[block];
        self.within[block] = kind.map_or(around, |kind| self.open(kind, block, block, around));
    }

    fn open(
        &mut self,
        kind: ConstructKind,
        header: BlockIndex,
        first_block: BlockIndex,
        parent: Option<ConstructIndex>,
    ) -> Option<ConstructIndex> {
        let index = Some(ConstructIndex::new(self.all.len()));
        let parent = parent.map(|parent| self.all[parent]);
        let mut construct = Construct {
            kind,
            header,
            first_block,
            nearest_loop: parent.and_then(|parent| parent.nearest_loop),
            nearest_continue: parent.and_then(|parent| parent.nearest_continue),
            nearest_switch: parent.and_then(|parent| parent.nearest_switch),
        };
        if matches!(kind, Loop | Continue) {
            construct.nearest_loop = index;
            construct.nearest_switch = None;
        }
        match kind {
            Continue => construct.nearest_continue = index,
            Switch => construct.nearest_switch = Some(header),
            _ => {}
        }
        Some(self.all.push(construct))
    }
}
