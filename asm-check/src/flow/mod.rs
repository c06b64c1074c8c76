//! The order in which a function's code may run, and the structure that a shader's must have.

mod assignments;
mod block_order;
mod dominance;
mod exits;
mod merges;
mod positions;
mod recursion;
mod switches;
mod uninitialized;

pub(super) use recursion::check as check_recursion;
pub(super) use uninitialized::check as check_uninitialized_reads;

use crate::{Context, OrContinue};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Block, BlockIndex, Constructs, ControlFlow, FunctionIndex, Instruction, Place};

/// A message shows this many blocks at each end of a path.
const PATH_END_SHOWN: usize = 4;

pub(super) fn check_order(cx: &Context<'_>) {
    dominance::check_declarations(cx);
    let may_have_assignments = cx.module.may_reassign && cx.module.has_id_defined_twice();
    for function in cx.outline.functions.keys() {
        let body = Body { cx, function };
        let is_in_order =
            cx.has_known_edges[function] && (block_order::check(body).is_ok() || cx.precedes_legalizing());
        if is_in_order {
            positions::check(body);
        }
        if body.may_hide_assignment() {
            continue;
        }
        if is_in_order && may_have_assignments {
            assignments::check(body);
        }
        dominance::check(body, is_in_order || cx.module.is_fragment());
    }
}

pub(super) fn check_assignments(cx: &Context<'_>) {
    for function in cx.outline.functions.keys() {
        let body = Body { cx, function };
        assignments::check(body);
        dominance::check(body, true);
    }
}

/// Only the first broken rule of a function is reported, since it leaves the constructs in doubt.
pub(super) fn check_structure(cx: &Context<'_>) {
    for (function, _) in cx.has_known_edges.iter().filter(|&(_, &is_known)| is_known && cx.is_shader) {
        let body = Body { cx, function };
        let is_control_flow =
            |code: Instruction<'_>| code.opcode().is_merge() || code.opcode().is_terminator();
        if cx.code_of(function).all(|code| !is_control_flow(code) || cx.is_sound(code)) {
            let flow = ControlFlow::of(cx.module, function);
            let constructs = Constructs::of(cx.module, function, &flow);
            if merges::check(body, &flow, &constructs).is_ok() {
                exits::check(body, &flow, &constructs).or_continue();
            }
        }
    }
}

/// The blocks of one function.
#[derive(Clone, Copy)]
struct Body<'a> {
    cx: &'a Context<'a>,
    function: FunctionIndex,
}

impl<'a> Body<'a> {
    fn blocks(self) -> impl Iterator<Item = (BlockIndex, &'a Block)> {
        self.cx.outline.functions[self.function].blocks.iter()
    }

    /// An instruction with a syntax error has no result, though it may be one of a name's assignments.
    fn may_hide_assignment(self) -> bool {
        let mut code = self.cx.code_of(self.function);
        self.cx.module.may_reassign && code.any(|instruction| instruction.origin().is_erroneous_text())
    }

    fn block(self, index: BlockIndex) -> &'a Block {
        &self.cx.outline.functions[self.function].blocks[index]
    }

    fn block_named(self, label: Id) -> Option<BlockIndex> {
        self.cx.outline.block_named(self.cx.module, self.function, label)
    }

    fn label(self, block: BlockIndex) -> Option<Instruction<'a>> {
        Some(self.cx.module.get(self.block(block).label?))
    }

    fn terminator(self, block: BlockIndex) -> Option<Instruction<'a>> {
        Some(self.cx.module.get(self.block(block).terminator?))
    }

    fn name(self, block: BlockIndex) -> String {
        let label = self.label(block).and_then(Instruction::result);
        label.map_or_else(|| "the first block".into(), |label| self.cx.name(label))
    }

    fn show_path(self, path: &[BlockIndex]) -> String {
        let shown = path.iter().enumerate().filter_map(|(step, &block)| match step {
            _ if step < PATH_END_SHOWN || step + PATH_END_SHOWN >= path.len() => Some(self.name(block)),
            PATH_END_SHOWN => Some("...".into()),
            _ => None,
        });
        collect_vec(shown).join(" -> ")
    }

    /// The operand of a terminator that makes an edge.
    fn branch(self, from: BlockIndex, to: BlockIndex) -> Option<Place> {
        Some(self.terminator(from)?.labels().find(|label| self.block_named(label.id) == Some(to))?.place)
    }
}
