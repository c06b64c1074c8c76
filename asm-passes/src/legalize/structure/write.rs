//! Turns a plan into blocks of instructions.

use foldhash::{HashMap, HashSet};

use super::graph::BlockEnding;
use super::plan::{Edge, Planned, Selector, StructurePlan};
use super::regions::Regions;
use crate::legalize::editor::{Blocks, IrEditor, Refusal, span_of};
use spirv_asm_core::compiled_once::{collect_vec, sort, sort_by_key};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{LoopControl, Opcode, SelectionControl, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{
    Block, BlockIndex, ControlFlow, Dominators, Handle, Instruction, Number, Numbers, Origin, terms,
};

/// The blocks of a structured function, at their indices in the plan.
pub(super) struct WrittenBlocks {
    pub blocks: Blocks,
    /// How many blocks the input had. They come first.
    pub input_count: usize,
    pub flow: ControlFlow,
    /// The blocks that the function consists of.
    pub order: Vec<BlockIndex>,
    /// For each block of the input that can be reached, the block that its terminator has moved to.
    pub ends: HashMap<Id, BlockIndex>,
}

pub(super) fn write(
    editor: &mut IrEditor<'_>,
    mut blocks: Blocks,
    mut plan: StructurePlan<'_>,
    regions: &Regions,
) -> Result<WrittenBlocks, Refusal> {
    let input_count = blocks.len();
    let ends = split_loop_headers(&mut plan);
    let order = order(&plan.blocks);
    let span =
        |planned: &Planned| span_of(editor.module, planned.cause.and_then(|cause| blocks[cause].label));
    let spans = DenseMap::from_iter(plan.blocks.values().iter().map(span));
    blocks.extend(vec![Block::default(); plan.blocks.len() - blocks.len()]);
    let mut ends_by_label = HashMap::default();
    for &block in &order {
        match blocks[block].label.and_then(|label| editor.module.get(label).result()) {
            Some(_) if plan.ending(block) == Some(BlockEnding::Dead) => {}
            Some(label) => _ = ends_by_label.insert(label, ends[block]),
            None => {
                let label = editor.new_id(None);
                blocks[block].label = Some(editor.create(op::Label, spans[block], terms![label]));
            }
        }
    }

    let plan = &plan;
    let mut merges = DenseMap::filled(blocks.len(), None);

    let mut writer = BlockWriter { editor, plan, blocks, spans, ends, selectors: Selectors::default() };
    for &block in &order {
        if let Some((owner, merge)) = writer.take_ending(block) {
            merges[owner] = Some(merge);
        }
    }
    for &block in &order {
        writer.write_test(block);
    }
    writer.write_selector_phis()?;
    for &block in &order {
        writer.write_ending(block, merges[block], regions);
    }
    let edges = order.iter().flat_map(|&from| plan.blocks[from].targets.iter().map(move |&to| (from, to)));
    let flow = ControlFlow::from_edges(plan.blocks.len(), edges);
    Ok(WrittenBlocks { flow, blocks: writer.blocks, order, ends: ends_by_label, input_count })
}

/// A block has one merge instruction, so a loop header that selects hands its terminator to a new block.
/// Returns the block that has each block's terminator.
fn split_loop_headers(plan: &mut StructurePlan<'_>) -> DenseMap<BlockIndex, BlockIndex> {
    let mut ends = DenseMap::from_iter(plan.blocks.keys());
    for block in plan.blocks.keys() {
        let is_switch = plan.ending(block) == Some(BlockEnding::Switch);
        let planned = &mut plan.blocks[block];
        // Where both sides go to one block, all that is left of the branch is the choice of a selector.
        if !is_switch && matches!(planned.targets[..], [first, second] if first == second) {
            planned.selection_merge = None;
        }
        if planned.loop_merge.is_some() && planned.selection_merge.is_some() {
            let targets = std::mem::take(&mut planned.targets);
            let selection_merge = planned.selection_merge.take();
            let end = Planned { targets, selection_merge, cause: planned.cause, ..Planned::default() };
            ends[block] = plan.blocks.push(end);
            plan.blocks[block].targets = vec![ends[block]];
        }
    }
    ends
}

/// Each construct stands together, before its merge block. Where that leaves a choice, the order of the input decides.
fn order(blocks: &DenseMap<BlockIndex, Planned>) -> Vec<BlockIndex> {
    let mut edges = Vec::new();
    for (from, planned) in blocks.iter() {
        let mut targets = planned.targets.clone();
        sort(&mut targets);
        targets.reverse();
        for to in [planned.named(), targets].concat() {
            edges.push((from, to));
        }
    }
    Dominators::of(&ControlFlow::from_edges(blocks.len(), edges.into_iter())).reverse_post_order
}

/// The slot of each of a terminator's labels.
fn slots(terminator: Instruction<'_>) -> Vec<usize> {
    let mut slots = HashMap::default();
    collect_vec(terminator.labels().map(|label| number(&mut slots, label.id.index())))
}

/// Numbers the keys in the order in which they first come.
fn number(numbers: &mut HashMap<usize, usize>, key: usize) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

struct BlockWriter<'a, 'm> {
    editor: &'a mut IrEditor<'m>,
    plan: &'a StructurePlan<'a>,
    blocks: Blocks,

    spans: DenseMap<BlockIndex, Span>,
    ends: DenseMap<BlockIndex, BlockIndex>,
    selectors: Selectors,
}

#[derive(Default)]
struct Selectors {
    /// The number that stands for each goal in a selector.
    codes: HashMap<usize, usize>,
    /// The selector phis that some test depends on.
    phis: HashMap<BlockIndex, Id>,
    pending_phis: Vec<BlockIndex>,
}

impl BlockWriter<'_, '_> {
    fn label(&self, block: BlockIndex) -> Id {
        let label = self.blocks[block].label.and_then(|label| self.editor.module.get(label).result());
        label.expect("each block that is written has a label")
    }

    /// Moves a block's terminator to where it belongs. Returns the author's merge instruction, with the block that it goes to.
    fn take_ending(&mut self, block: BlockIndex) -> Option<(BlockIndex, Handle)> {
        if self.plan.ending(block)? == BlockEnding::Dead {
            self.blocks[block] = Block { label: self.blocks[block].label, ..Block::default() };
        }
        let end = self.ends[block];
        let module = &*self.editor.module;
        self.blocks[end].terminator = self.blocks[block].terminator.take();
        let merge = self.blocks[block].body.pop_if(|last| module.get(*last).opcode().is_merge())?;
        Some((if module.get(merge).opcode() == op::LoopMerge { block } else { end }, merge))
    }

    fn value(&mut self, selector: Selector, span: Span) -> Id {
        let Selectors { codes, phis, pending_phis } = &mut self.selectors;
        match selector {
            Selector::Goal(goal) => {
                self.editor.unsigned(Number::Bits(number(codes, goal.index()) as u64), span, None)
            }
            Selector::Phi(block) => *phis.entry(block).or_insert_with(|| {
                pending_phis.push(block);
                self.editor.new_id(None)
            }),
        }
    }

    /// Adds an instruction to the end of a block's body. Returns its result.
    fn compute(&mut self, block: BlockIndex, opcode: Opcode, type_id: Id, operands: &[Id]) -> Id {
        let result = self.editor.new_id(None);
        let instruction = self.editor.create(opcode, self.spans[block], terms![type_id, result, operands]);
        self.blocks[block].body.push(instruction);
        result
    }

    fn write_test(&mut self, block: BlockIndex) {
        let planned = &self.plan.blocks[block];
        let span = self.spans[block];
        let Some((selector, goals)) = &planned.test else { return };
        let selector = self.value(*selector, span);
        let bool_type = self.editor.type_with(op::TypeBool, span, &[]);
        let mut condition = None;
        for &goal in goals {
            let code = self.value(Selector::Goal(goal), span);
            let is_goal = self.compute(block, op::IEqual, bool_type, &[selector, code]);
            let either = |earlier| self.compute(block, op::LogicalOr, bool_type, &[earlier, is_goal]);
            condition = Some(condition.map_or(is_goal, either));
        }
        let targets = planned.targets.iter().map(|&target| self.label(target));
        let operands = collect_vec(condition.into_iter().chain(targets));
        self.blocks[block].terminator =
            Some(self.editor.create(op::BranchConditional, span, terms![&operands[..]]));
    }

    fn write_selector_phis(&mut self) -> Result<(), Refusal> {
        while let Some(block) = self.selectors.pending_phis.pop() {
            let mut arrivals = self.plan.blocks[block].arrivals.clone();
            let span = self.spans[block];
            sort_by_key(&mut arrivals, |edge| (edge.from, edge.slot));
            let type_id = self.editor.numbers(Numbers::new(Scalar::U32, 1), span);
            let mut incoming = Vec::new();
            for edges in arrivals.chunk_by(|a, b| a.from == b.from) {
                let parent = self.ends[edges[0].from];
                incoming.push([self.selector_of(parent, edges, type_id), self.label(parent)]);
            }
            let result = self.value(Selector::Phi(block), span);
            let phi = self.editor.phi(type_id, result, &incoming, span)?;
            self.blocks[block].body.insert(0, phi);
        }
        Ok(())
    }

    /// The selector of the one among `edges` that the terminator of `parent` takes. They are in the order of their slots.
    fn selector_of(&mut self, parent: BlockIndex, edges: &[Edge], type_id: Id) -> Id {
        let span = self.spans[parent];
        let values = collect_vec(edges.iter().map(|edge| self.value(edge.selector, span)));
        let Some(terminator) = self.blocks[parent].terminator.filter(|_| edges.len() > 1) else {
            return values[0];
        };
        let terminator = self.editor.module.get(terminator);
        if let Some(condition) = terminator.condition() {
            return self.compute(parent, op::Select, type_id, &[condition.id, values[0], values[1]]);
        }
        let Some(chooser) = terminator.selector() else { return values[0] };
        let Some(case_type) = self.editor.module.type_of_literals(terminator) else { return values[0] };
        let slots = slots(terminator);
        let literals = collect_vec(terminator.cases().map(|(literal, _)| literal.words.to_vec()));
        let mut chosen = values[0];
        for (literal, &slot) in literals.iter().zip(&slots[1..]) {
            let Some(position @ 1..) = edges.iter().position(|edge| edge.slot == slot) else { continue };
            let bool_type = self.editor.type_with(op::TypeBool, span, &[]);
            let literal =
                self.editor.declare(op::Constant, span, Some(case_type), terms![&literal[..]], None);
            let is_case = self.compute(parent, op::IEqual, bool_type, &[chooser.id, literal]);
            chosen = self.compute(parent, op::Select, type_id, &[is_case, values[position], chosen]);
        }
        chosen
    }

    fn write_ending(&mut self, block: BlockIndex, declared: Option<Handle>, regions: &Regions) {
        let planned = &self.plan.blocks[block];
        let span = self.spans[block];
        let named = collect_vec(planned.named().iter().map(|&block| self.label(block)));
        if let Some(merge) = declared {
            for (old, &new) in collect_vec(self.editor.module.get(merge).labels()).iter().zip(&named) {
                self.editor.module.set_id(old.place, new);
            }
            self.blocks[block].body.push(merge);
        } else if !named.is_empty() {
            let merge = match planned.loop_merge {
                Some(_) => self.editor.create(op::LoopMerge, span, terms![&named[..], LoopControl::None]),
                None => {
                    self.editor.create(op::SelectionMerge, span, terms![&named[..], SelectionControl::None])
                }
            };
            self.blocks[block].body.push(merge);
        }
        let terminator = match (self.blocks[block].terminator, &planned.targets[..]) {
            (None, []) => self.editor.create(op::Unreachable, span, &[]),
            (None, &[target, ..]) => self.branch(target, span),
            (Some(_), &[target, other]) if target == other && planned.selection_merge.is_none() => {
                self.branch(target, span)
            }
            (Some(test), _) if planned.test.is_some() => test,
            (Some(written), targets) => self.retarget(written, targets, regions),
        };
        self.blocks[block].terminator = Some(terminator);
    }

    fn branch(&mut self, target: BlockIndex, span: Span) -> Handle {
        let label = self.label(target);
        self.editor.create(op::Branch, span, terms![label])
    }

    fn retarget(&mut self, terminator: Handle, targets: &[BlockIndex], regions: &Regions) -> Handle {
        let written = self.editor.module.get(terminator);
        let cases = collect_vec(slots(written).iter().map(|&slot| targets[slot]));
        let is_switch = written.opcode() == op::Switch;
        for (old, target) in collect_vec(written.labels()).into_iter().zip(&cases) {
            let label = self.label(*target);
            self.editor.module.set_id(old.place, label);
        }
        let falls_to = |case: BlockIndex| *regions.fall_throughs.values().get(case.index())?;
        let has_joined_slots = || HashSet::from_iter(targets.iter().copied()).len() < targets.len();
        match is_switch && (cases.iter().any(|&case| falls_to(case).is_some()) || has_joined_slots()) {
            true => self.list_cases_in_order(terminator, &cases, &falls_to),
            false => terminator,
        }
    }

    /// The literals of a case must be listed together, directly before the case that it falls through to.
    /// `cases` has the default first.
    fn list_cases_in_order(
        &mut self,
        switch: Handle,
        cases: &[BlockIndex],
        falls_to: &dyn Fn(BlockIndex) -> Option<BlockIndex>,
    ) -> Handle {
        let fallen_to = HashSet::from_iter(cases.iter().filter_map(|&case| falls_to(case)));
        let mut positions = HashMap::default();
        for first in [&cases[1..], &cases[..1]].concat() {
            if !fallen_to.contains(&first) && !positions.contains_key(&first.index()) {
                for case in std::iter::successors(Some(first), |&case| falls_to(case)) {
                    number(&mut positions, case.index());
                }
            }
        }
        let written = self.editor.module.get(switch);
        let listed = written.cases().zip(&cases[1..]).map(|((literal, label), case)| {
            (positions[&case.index()], literal.kind, literal.words.to_vec(), label.id)
        });
        let mut listed = collect_vec(listed);
        let head = collect_vec(written.ids().take(2));
        sort_by_key(&mut listed, |&(position, ..)| position);
        let origin = Origin::ImpliedBy(written.span());
        let mut draft = self.editor.module.draft(op::Switch);
        for operand in head {
            draft.push_id(WordKind::Id, operand.id);
        }
        for &(_, kind, ref words, label) in &listed {
            draft.push(kind, words);
            draft.push_id(WordKind::Id, label);
        }
        draft.create(origin)
    }
}
