//! Puts a branch around each access to a shader's buffer, so that one with a bad index does not happen.
//!
//! Robust buffer access is not enough. Not every device has it, and it sees only the byte offset, which a large
//! index makes wrap around to a valid element.
//!
//! This is the only added code that splits the author's blocks. Each block keeps its label for its first piece.

use foldhash::HashMap;

use super::code::CodeWriter;
use spirv_asm_core::grammar::{SelectionControl, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Anchor, Handle, IdOperand, Instruction, Module, terms};

#[derive(Default)]
pub(super) struct Skips {
    /// For the label of each block that has been split, the label of its last piece so far.
    last_pieces: HashMap<Id, Id>,
    /// The labels of the blocks that have become continue targets, by the labels of their loops' headers.
    continue_targets: HashMap<Id, Id>,
}

impl Skips {
    /// Makes `access` run only if `is_inside` holds. Its result is otherwise zero.
    /// The accesses of one block must come in their order, each once.
    pub fn skip_unless(&mut self, code: &mut CodeWriter<'_>, access: Handle, is_inside: Id) {
        let Some((label, before)) = self.piece_before(code, access) else { return };
        let [inside, after] = code.new_ids();
        code.go_to(Anchor::Before(access));
        code.write(op::SelectionMerge, terms![after, SelectionControl::None]);
        code.effect(op::BranchConditional, &[is_inside, inside, after]);
        code.effect(op::Label, &[inside]);
        code.go_to(Anchor::After(access));
        code.run_into(after);
        self.last_pieces.insert(label, after);

        // A phi takes over the result, so all its uses stay as they are.
        let instruction = code.module().get(access);
        if let Some((result_type, result)) = instruction.result_type().zip(instruction.result_operand()) {
            let reached = code.new_id();
            let zero = code.null(result_type.id);
            code.builder.module.set_id(result.place, reached);
            code.effect(op::Phi, &[result_type.id, result.id, reached, inside, zero, before]);
        }
    }

    /// The label of the author's block that holds `access`, and of the piece of it that runs just before `access`.
    /// If that block is a loop's header, this splits it first.
    fn piece_before(&mut self, code: &mut CodeWriter<'_>, access: Handle) -> Option<(Id, Id)> {
        let module = code.module();
        let outline = module.outline();
        let block = &outline.functions[outline.function_of(access)?].blocks[outline.block_of(access)?];
        let label = module.get(block.label?).result()?;
        let terminator = block.terminator?;
        if let Some(&piece) = self.last_pieces.get(&label) {
            return Some((label, piece));
        }
        let last = module.each(&block.body).rfind(|instruction| !instruction.only_describes());
        let Some(loop_merge) = last.filter(|last| last.opcode() == op::LoopMerge) else {
            return Some((label, label));
        };

        // A loop's header must end with its `OpLoopMerge`, so that moves up to before `access`, and the rest of the
        // block becomes the first of the body.
        let [_merge_block, continue_target] = loop_merge.first_ids()?;
        let is_one_block =
            continue_target.id == label && module.get(terminator).labels().any(|target| target.id == label);
        let loop_merge = loop_merge.handle;
        let body = code.new_id();
        code.go_to(Anchor::Before(access));
        code.move_here(loop_merge);
        code.run_into(body);
        if is_one_block {
            // The back edge gets a block of its own.
            let back = code.new_id();
            code.builder.module.set_id(continue_target.place, back);
            code.go_to(Anchor::Before(terminator));
            code.run_into(back);
            self.continue_targets.insert(label, back);
        }
        Some((label, body))
    }

    /// Makes the author's phis name the last piece of each parent block.
    pub fn reconnect_phis(mut self, module: &mut Module) {
        self.last_pieces.extend(self.continue_targets);
        let parents = module.instructions().flat_map(Instruction::incoming).filter_map(|pair| pair.parent);
        let moved = |parent: IdOperand| Some((parent.place, *self.last_pieces.get(&parent.id)?));
        for (place, piece) in Vec::from_iter(parents.filter_map(moved)) {
            module.set_id(place, piece);
        }
    }
}
