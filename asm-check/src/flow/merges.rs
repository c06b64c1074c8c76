//! Each selection and loop has a merge instruction, and the blocks that it names belong to it alone.

use super::Body;
use crate::{CheckResult, OrUnknown, Stop, bail, require};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{BlockIndex, Constructs, ControlFlow, Dominators, Merge, Place};

pub(super) fn check(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    check_named_blocks(body, constructs)?;
    check_continue_to_entry(body, flow, constructs)?;
    check_back_edges(body, flow, constructs)?;
    check_unreachable_cycles(body, flow, constructs)?;
    check_dominance(body, flow, constructs)?;
    check_selections(body, flow, constructs)
}

fn check_named_blocks(body: Body<'_>, constructs: &Constructs<'_>) -> CheckResult {
    let cx = body.cx;
    let is_reachable = |block| constructs.structural_dominators.is_reachable(block);
    let mut claimed_at = DenseMap::filled(constructs.merges.len(), None);
    for (header, merge) in constructs.merges.iter().filter_map(|(header, merge)| Some((header, (*merge)?))) {
        let place = merge.instruction.labels().next().or_unknown()?.place;
        let is_checked = merge.continue_target.is_some() || is_reachable(header);
        let is_own = merge.block == header && is_checked;
        require!(cx, !is_own, StructuredFlow, place, "a block cannot be its own merge block");
        let is_distinct = merge.continue_target != Some(merge.block);
        require!(cx, is_distinct, StructuredFlow, place, "the merge block cannot be the continue target too");
        if !is_reachable(header) && merge.continue_target.is_some_and(is_reachable) {
            bail!(cx, StructuredFlow, place, "this loop is unreachable, but its continue target is not");
        }
        if let Some(first) = claimed_at[merge.block].replace(place) {
            return cx.fail(Check::StructuredFlow, place, &|| {
                let text = format!("{} is the merge block of two headers", body.name(merge.block));
                cx.show(Message::new(text), first, "first named here").help(
                    "give the inner construct a merge block of its own, which branches to the outer one",
                )
            });
        }
    }
    Ok(())
}

/// A loop that names the function's first block as its continue target is invalid. But `spirv-val` accepts it
/// if the only branch back to the header is unreachable, or comes after the merge block.
fn check_continue_to_entry(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    let Some(entry) = constructs.merges.keys().next() else { return Ok(()) };
    let &[header] = flow.successors(entry) else { return Ok(()) };
    let Some(merge) = constructs.merges[header].filter(|merge| merge.continue_target == Some(entry)) else {
        return Ok(());
    };
    let mut follows_merge = DenseMap::filled(flow.block_count, false);
    let mut pending = vec![merge.block];
    while let Some(block) = pending.pop() {
        if block != header && !std::mem::replace(&mut follows_merge[block], true) {
            pending.extend(flow.successors(block));
        }
    }
    let sources = flow.predecessors(header).iter().copied().filter(|&from| from != entry);
    let reachable = sources.filter(|&from| constructs.structural_dominators.is_reachable(from));
    let is_accepted = match collect_vec(reachable)[..] {
        [] => flow.predecessors(header).iter().any(|&from| from != entry),
        [only] => follows_merge[only],
        _ => false,
    };
    if !is_accepted {
        return Ok(());
    }
    let place = merge.instruction.labels().nth(1).or_unknown()?.place;
    warn_and_stop(body, place, &|| Message::new("the function's first block cannot be a continue target"))
}

/// For a broken rule that `spirv-val` accepts. The rest of the function goes unchecked, so legalizing cannot take it as it is.
fn warn_and_stop(body: Body<'_>, place: Place, message: &dyn Fn() -> Message) -> CheckResult {
    if body.cx.precedes_legalizing() {
        return body.cx.fail(Check::StructuredFlow, place, message);
    }
    body.cx.warn(Check::StructuredFlow, place, message);
    Err(Stop::Reported)
}

fn check_back_edges(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    let cx = body.cx;
    let dominators = &constructs.structural_dominators;
    let mut rank = DenseMap::filled(constructs.merges.len(), None);
    for (at, &block) in dominators.reverse_post_order.iter().enumerate() {
        rank[block] = Some(at);
    }
    let mut result = Ok(());
    for &header in &dominators.reverse_post_order {
        let mut sources =
            flow.predecessors(header).iter().copied().filter(|&from| rank[from] >= rank[header]);
        let is_loop = |merge: &_| matches!(merge, &Merge { continue_target: Some(_), .. });
        match (constructs.merges[header].filter(is_loop), sources.next(), sources.next()) {
            (None, Some(from), _) => result = report_loop_without_merge(body, constructs, from, header),
            (Some(merge), None, _) if result.is_ok() => {
                let name = body.name(header);
                let place = merge.instruction.place();
                bail!(cx, StructuredFlow, place, "nothing branches back to the loop header {name}");
            }
            (Some(_), Some(first), Some(second)) if result.is_ok() => {
                let other = body.branch(first, header).or_unknown()?;
                return cx.fail(Check::StructuredFlow, body.branch(second, header).or_unknown()?, &|| {
                    let message = Message::new(format!("the loop {} has two back edges", body.name(header)));
                    cx.show(message, other, "the other one")
                        .help("branch to the continue target instead, and go back from there alone")
                });
            }
            (Some(merge), Some(from), None)
                if from == merge.block && merge.continue_target != Some(header) =>
            {
                let place = merge.instruction.labels().next().or_unknown()?.place;
                return cx.fail(Check::StructuredFlow, place, &|| {
                    let name = body.name(from);
                    Message::new(format!("the merge block {name} branches back to its loop's header"))
                        .help("name the block after the loop first, and then the continue target")
                });
            }
            (Some(merge), Some(from), None)
                if merge.continue_target == Some(header)
                    && dominators.dominates(header, merge.block)
                    && dominators.dominates(merge.block, from) =>
            {
                return warn_and_stop(body, body.branch(from, header).or_unknown()?, &|| {
                    let name = body.name(header);
                    Message::new(format!("this branch goes back to {name} from after its loop"))
                });
            }
            _ => {}
        }
    }
    result
}

/// Finds back edges in unreachable code as `spirv-val` does: by a depth-first search from the blocks without
/// predecessors, and then from any block not yet visited.
fn check_unreachable_cycles(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    let Constructs { merges, structural_flow, structural_dominators, .. } = constructs;
    let unreachable = collect_vec(merges.keys().filter(|&block| !structural_dominators.is_reachable(block)));
    if unreachable.iter().all(|&block| flow.successors(block).is_empty()) {
        return Ok(());
    }
    let starts = unreachable.iter().filter(|&&block| structural_flow.predecessors(block).is_empty());
    let mut edges = collect_vec(starts.chain(&unreachable).map(|&start| (BlockIndex::new(0), start)));
    for &from in &unreachable {
        edges.extend(structural_flow.successors(from).iter().map(|&to| (from, to)));
    }
    let search = Dominators::of(&ControlFlow::from_edges(merges.len(), edges.into_iter()));
    let is_loop_header = |block| merges[block].is_some_and(|merge| merge.continue_target.is_some());
    for &header in unreachable.iter().filter(|&&block| !is_loop_header(block)) {
        let is_back_edge = |&&from: &&BlockIndex| search.position(from) >= search.position(header);
        let Some(&from) = flow.predecessors(header).iter().find(is_back_edge) else { continue };
        return body.cx.fail(Check::MissingMerge, body.branch(from, header).or_unknown()?, &|| {
            no_loop_merge(body, header).note("a loop needs one even if it is unreachable")
        });
    }
    Ok(())
}

fn no_loop_merge(body: Body<'_>, header: BlockIndex) -> Message {
    Message::new(format!("this branch goes back to {}, which has no `OpLoopMerge`", body.name(header)))
}

fn report_loop_without_merge(
    body: Body<'_>,
    constructs: &Constructs<'_>,
    from: BlockIndex,
    header: BlockIndex,
) -> CheckResult {
    let cx = body.cx;
    let back_edge = body.branch(from, header).or_unknown()?;
    if !constructs.structural_dominators.dominates(header, from) {
        let name = body.name(header);
        bail!(cx, StructuredFlow, back_edge, "this branch goes back to {name}, which is no loop header");
    }
    let (place, label) = match constructs.merges[header] {
        Some(selection) => (selection.instruction.place(), "a loop needs one in the place of this"),
        None => (body.terminator(header).or_unknown()?.place(), "a loop needs one before this"),
    };
    cx.fail(Check::MissingMerge, back_edge, &|| {
        cx.show(no_loop_merge(body, header), place, label)
            .help("write `OpLoopMerge %merge %continue None`, with the block after the loop and the block that goes back")
    })
}

fn check_dominance(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    let cx = body.cx;
    let dominators = &constructs.structural_dominators;
    for &header in &dominators.reverse_post_order {
        let Some(merge) = constructs.merges[header] else { continue };
        let named = [(Some(merge.block), "merge block"), (merge.continue_target, "continue target")];
        for ((block, role), label) in named.into_iter().zip(merge.instruction.labels()) {
            let Some(block) = block.filter(|&block| !dominators.dominates(header, block)) else { continue };
            let is_outside =
                |&&from: &&BlockIndex| dominators.is_reachable(from) && !dominators.dominates(header, from);
            let entrance =
                flow.predecessors(block).iter().find(is_outside).and_then(|&from| body.branch(from, block));
            return cx.fail(Check::StructuredFlow, label.place, &|| {
                let name = body.name(block);
                let header = body.name(header);
                let message = Message::new(format!("{header} does not dominate its {role} {name}"))
                    .help(format!("give {header} a {role} that nothing outside its construct leads to"));
                let Some(entrance) = entrance else { return message };
                cx.show(message, entrance, &format!("this goes there without passing {header}"))
            });
        }
    }
    Ok(())
}

/// A conditional branch needs no merge instruction if one of its targets is a break, a continue or a fall-through.
fn check_selections(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    let cx = body.cx;
    let mut is_named = DenseMap::filled(constructs.merges.len(), false);
    let mut result = Ok(());
    for &block in &constructs.structural_dominators.reverse_post_order {
        let merge = constructs.merges[block];
        let terminator = body.terminator(block).or_unknown()?;
        if let Some(merge) = merge {
            is_named[merge.block] = true;
            is_named[merge.continue_target.unwrap_or(merge.block)] = true;
        }
        if terminator.opcode() == op::Branch {
            continue;
        }
        let new_targets =
            flow.successors(block).iter().filter(|&&to| !std::mem::replace(&mut is_named[to], true));
        let is_selection = new_targets.count() > 1 || terminator.opcode() == op::Switch;
        if is_selection && merge.is_none_or(|merge| merge.continue_target.is_some()) {
            result = cx.fail(Check::MissingMerge, terminator.place(), &|| {
                let message = Message::new(format!("this `{}` has no `OpSelectionMerge`", terminator.name()));
                let Some(merge) = merge else {
                    return message.help(
                        "add `OpSelectionMerge %merge None` before it, with the block where its ways meet",
                    );
                };
                cx.show(message, merge.instruction.place(), "neither way is a block that this names")
                    .help("leave the loop by its merge block, or move the selection to a block of its own")
            });
        }
    }
    result
}
