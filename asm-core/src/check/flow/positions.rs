//! What must stand at the start of its block: phis, and variables among debug information.

use super::Body;
use crate::check::context::{Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::op;
use crate::lookup::Key;
use crate::module::{Block, Instruction};

pub(super) fn check(body: Body<'_>) {
    body.blocks().for_each(|(index, block)| _ = check_block(body, block, index.index() == 0));
}

fn check_block(body: Body<'_>, block: &Block, is_first: bool) -> Progress {
    let cx = body.cx;
    let mut first_code: Option<Instruction<'_>> = None;
    for instruction in cx.module.each(&block.body) {
        let opcode = instruction.opcode();
        if opcode != op::Phi && !opcode.is_variable() {
            // The older sets of debug information may stand anywhere, and non-semantic ones count as code.
            let is_exempt =
                || instruction.extended_set().is_some_and(|it| it.is_debug_info() && !it.is_non_semantic());
            if first_code.is_none() && !opcode.is_line() && !is_exempt() {
                first_code = Some(instruction);
            }
            continue;
        }
        if !cx.is_sound(instruction) {
            return None;
        }
        let place = instruction.place();
        require!(
            cx,
            !is_first || opcode != op::Phi,
            InstructionPosition,
            place,
            "the first block can have no `OpPhi`"
        );
        if let Some(code) = first_code {
            return cx.fail(Check::InstructionPosition, place, &|| {
                let text = format!("`{}` must stand at the start of its block", instruction.name());
                cx.show(Message::new(text), code.place(), "move it above this")
            });
        }
    }
    Some(())
}
