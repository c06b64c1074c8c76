//! What must stand at the start of its block: phis, and variables among debug information.

use super::Body;
use crate::{CheckResult, OrContinue, Stop, bail};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::Key;
use spirv_asm_ir::{Block, Instruction};

pub(super) fn check(body: Body<'_>) {
    for (index, block) in body.blocks() {
        check_block(body, block, index.index() == 0).or_continue();
    }
}

fn check_block(body: Body<'_>, block: &Block, is_first: bool) -> CheckResult {
    let cx = body.cx;
    let mut first_code: Option<Instruction<'_>> = None;
    for instruction in cx.module.each(&block.body) {
        let opcode = instruction.opcode();
        if opcode != op::Phi && !opcode.is_variable() {
            // Non-semantic instructions count as code.
            let is_exempt = || instruction.extended_set().is_some_and(|set| set.is_old_debug_info());
            if first_code.is_none() && !opcode.is_line() && !is_exempt() {
                first_code = Some(instruction);
            }
            continue;
        }
        if !cx.is_sound(instruction) {
            return Err(Stop::Reported);
        }
        let place = instruction.place();
        if is_first && opcode == op::Phi {
            bail!(cx, InstructionPosition, place, "the first block can have no `OpPhi`");
        }
        if let Some(code) = first_code {
            return cx.fail(Check::InstructionPosition, place, &|| {
                let text = format!("`{}` must stand at the start of its block", instruction.name());
                cx.show(Message::new(text), code.place(), "move it above this")
            });
        }
    }
    Ok(())
}
