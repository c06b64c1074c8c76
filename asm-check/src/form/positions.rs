//! Instructions that have a fixed position in their function: parameters, variables and merge instructions.

use super::blocks::FunctionForm;
use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Block, Function, Instruction, Source};

pub(super) fn check(source: Source<'_>, function: &Function, form: &FunctionForm, log: &mut Log) {
    let module = source.module;
    // The outline puts a parameter in a block only if a label precedes it.
    for parameter in function.blocks.values().iter().flat_map(|block| module.each(&block.body)) {
        if parameter.opcode() == op::FunctionParameter && parameter.is_readable() {
            source.report(Check::Layout, parameter.place(), log, || {
                Message::new("a parameter must come before the function's first label")
            });
        }
    }
    // The first instruction after which no variable may come.
    let mut first_code: Option<Instruction<'_>> = None;
    for (number, block) in form.proper_blocks.iter().map(|&index| &function.blocks[index]).enumerate() {
        for (position, instruction) in block.code().map(|handle| module.get(handle)).enumerate() {
            let opcode = instruction.opcode();
            if !instruction.is_readable() {
                continue;
            } else if opcode.is_merge() {
                check_merge(source, instruction, block, position, log);
            } else if opcode.is_variable() && (first_code.is_some() || number > 0) {
                let above = first_code.or(function.definition().map(|handle| module.get(handle)));
                source.report(Check::VariablePosition, instruction.place(), log, || {
                    let message =
                        Message::new("a `Function` variable must stand at the start of the entry block");
                    let Some(above) = above else { return message };
                    message.related(source.span(above.place()), "move it above this")
                });
            }
            if first_code.is_none()
                && !opcode.is_variable()
                && opcode != op::FunctionParameter
                && !instruction.only_describes()
            {
                first_code = Some(instruction);
            }
        }
    }
}

/// `position` is that of the merge instruction in the block's body.
fn check_merge(source: Source<'_>, merge: Instruction<'_>, block: &Block, position: usize, log: &mut Log) {
    let mut later =
        block.body[position + 1..].iter().chain(&block.terminator).map(|&handle| source.module.get(handle));
    // Where the block just stops, or goes on with something unreadable, that is the mistake.
    let is_code = |code: Instruction<'_>| code.is_readable() && code.opcode() != op::FunctionParameter;
    let has_code = later.clone().find(|instruction| !instruction.only_describes()).is_some_and(is_code);
    let Some(next) = later.next().filter(|_| has_code) else { return };
    let branches = match (merge.opcode(), next.opcode()) {
        (op::LoopMerge, op::Branch | op::BranchConditional) => return,
        (op::SelectionMerge, op::BranchConditional | op::Switch) => return,
        (op::LoopMerge, _) => "`OpBranch` or `OpBranchConditional`",
        _ => "`OpBranchConditional` or `OpSwitch`",
    };
    source.report(Check::MergePosition, merge.place(), log, || {
        Message::new(format!("`{}` must come directly before {branches}", merge.name()))
            .related(source.span(next.place()), "this comes next")
    });
}
