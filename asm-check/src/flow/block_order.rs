//! A block stands after the blocks that dominate it, and nothing branches to the first.

use super::Body;
use crate::{CheckResult, OrContinue, OrUnknown, bail};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{ControlFlow, Dominators};

pub(super) fn check(body: Body<'_>) -> CheckResult {
    let cx = body.cx;
    // Dominators need not be computed if each block is first reached from an earlier one: a path of forward
    // branches then leads to it, and passes all its dominators.
    let mut is_reached = DenseMap::filled(cx.outline.functions[body.function].blocks.len(), false);
    let mut is_any_reached_from_below = false;
    for (from, _) in body.blocks() {
        let is_reachable = from.index() == 0 || is_reached[from];
        for label in body.terminator(from).or_unknown()?.labels() {
            let to = body.block_named(label.id).or_unknown()?;
            if to.index() == 0 {
                let place = label.place;
                let name = body.name(to);
                bail!(cx, BlockOrder, place, "nothing may branch to {name}, the first block of its function");
            }
            is_any_reached_from_below |= is_reachable && to < from && !is_reached[to];
            is_reached[to] |= is_reachable;
        }
    }
    if is_any_reached_from_below {
        report_early_block(body).or_continue();
    }
    Ok(())
}

fn report_early_block(body: Body<'_>) -> CheckResult {
    let cx = body.cx;
    let dominators = Dominators::of(&ControlFlow::of(cx.module, body.function));
    let mut pairs = body.blocks().filter_map(|(block, _)| Some((block, dominators.immediate(block)?)));
    let (block, dominator) = pairs.find(|(block, dominator)| block < dominator).or_unknown()?;
    let later = body.label(dominator).or_unknown()?.result_place();
    cx.fail(Check::BlockOrder, body.label(block).or_unknown()?.result_place(), &|| {
        let name = body.name(block);
        let dominator = body.name(dominator);
        let message = Message::new(format!("the block {name} stands before {dominator}, which dominates it"));
        cx.show(message, later, &format!("every path to {name} passes this block"))
            .help(format!("move {name} below {dominator}"))
    })
}
