//! The branches into and out of constructs.

use std::cell::LazyCell;

use super::{Body, switches};
use crate::{CheckResult, OrUnknown};
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_ir::{BlockIndex, Construct, ConstructKind, Constructs, ControlFlow, Dominators, Place};

/// Relies on `merges::check`: every loop has one back edge, and every header dominates the blocks that it names.
pub(super) fn check(body: Body<'_>, flow: &ControlFlow, constructs: &Constructs<'_>) -> CheckResult {
    let exits = Exits { body, flow, constructs };
    let mut fall_throughs = Vec::new();
    for &from in &constructs.structural_dominators.reverse_post_order {
        exits.check_stays_in_continue_construct(from)?;
        for &to in flow.successors(from) {
            match (exits.construct(from), exits.case_starting_at(to)) {
                (Some(case), Some(next))
                    if case.kind == ConstructKind::Case && case.header == next.header =>
                {
                    fall_throughs.push(switches::FallThrough { case, from, to });
                }
                _ => exits.check_edge(from, to)?,
            }
        }
    }
    // `spirv-val` follows a case only along its branches, and not to a merge block that nothing reaches.
    let dominators = LazyCell::new(|| Dominators::of(flow));
    fall_throughs.retain(|fall| dominators.is_reachable(fall.from));
    switches::check(body, constructs.merges.len(), &fall_throughs)
}

struct Exits<'a> {
    body: Body<'a>,
    flow: &'a ControlFlow,
    constructs: &'a Constructs<'a>,
}

impl Exits<'_> {
    /// The innermost construct around a block's terminator.
    fn construct(&self, block: BlockIndex) -> Option<Construct> {
        Some(self.constructs.all[self.constructs.within[block]?])
    }

    fn case_starting_at(&self, block: BlockIndex) -> Option<Construct> {
        let construct = self.constructs.all[self.constructs.around[block]?];
        (construct.kind == ConstructKind::Case && construct.first_block == block).then_some(construct)
    }

    fn nearest_loop(&self, block: BlockIndex) -> Option<Construct> {
        Some(self.constructs.all[self.construct(block)?.nearest_loop?])
    }

    /// Only the back-edge block may leave a continue construct, or end the function.
    fn check_stays_in_continue_construct(&self, from: BlockIndex) -> CheckResult {
        let Some(looping) = self.construct(from).and_then(|inner| inner.nearest_continue) else {
            return Ok(());
        };
        let looping = self.constructs.all[looping];
        let body = self.body;
        let cx = body.cx;
        let merge = self.constructs.merges[looping.header].or_unknown()?;
        let successors = self.constructs.structural_flow.successors(from);
        if successors.contains(&looping.header) && self.flow.successors(from).contains(&looping.header)
            || !successors.is_empty() && !successors.contains(&merge.block)
        {
            return Ok(());
        }
        let exit = body.branch(from, merge.block).unwrap_or(body.terminator(from).or_unknown()?.place());
        cx.fail(Check::StructuredFlow, merge.instruction.labels().nth(1).or_unknown()?.place, &|| {
            let first = body.name(looping.first_block);
            let text = format!("the continue construct that starts at {first} is left before its back edge");
            cx.show(Message::new(text).label("the continue target"), exit, "it is left here")
                .note("only the block that branches back to the header may leave a continue construct")
                .help("add a last block that only goes back to the header, and make that the continue target")
        })
    }

    fn check_edge(&self, from: BlockIndex, to: BlockIndex) -> CheckResult {
        let constructs = self.constructs;
        let place = || self.body.branch(from, to);
        let construct = self.construct(from);
        let dominators = &constructs.structural_dominators;
        if dominators.dominates(to, from) {
            let goes_back_properly =
                construct.is_some_and(|inner| inner.kind == ConstructKind::Continue && inner.header == to);
            if goes_back_properly {
                return Ok(());
            }
            return self.report_back_edge(place().or_unknown()?, to);
        }
        let is_back_edge_block = construct.is_some_and(|inner| {
            inner.kind == ConstructKind::Continue
                && self.flow.predecessors(inner.header).binary_search(&from).is_ok()
        });
        let starts_case = self.case_starting_at(to).is_some_and(|case| case.header == from);
        let is_inside = constructs.around[to] == constructs.within[from] && !is_back_edge_block;
        if is_inside || starts_case || self.exits(from).any(|exit| exit == to) {
            return Ok(());
        }
        self.report_edge(from, to, place().or_unknown()?)
    }

    /// The blocks outside its construct that a block may branch to.
    fn exits(&self, from: BlockIndex) -> impl Iterator<Item = BlockIndex> {
        let merge_of = |header: Option<BlockIndex>| self.constructs.merges[header?];
        let construct = self.construct(from);
        // The targets of an `OpSwitch` start its cases, and so must lie inside it.
        let may_break = construct.filter(|inner| inner.kind != ConstructKind::Switch);
        let looping = may_break.and(self.nearest_loop(from));
        let body_of = looping.filter(|outer| outer.kind == ConstructKind::Loop).map(|outer| outer.header);
        let exits = [
            merge_of(construct.map(|inner| inner.header)).map(|merge| merge.block),
            merge_of(may_break.and_then(|inner| inner.nearest_switch)).map(|merge| merge.block),
            merge_of(looping.map(|outer| outer.header)).map(|merge| merge.block),
            merge_of(body_of).and_then(|merge| merge.continue_target),
        ];
        opaque!(exits.into_iter().flatten())
    }

    fn report_back_edge(&self, place: Place, header: BlockIndex) -> CheckResult {
        let body = self.body;
        let cx = body.cx;
        let target = self.constructs.merges[header].or_unknown()?.instruction.labels().nth(1).or_unknown()?;
        cx.fail(Check::StructuredFlow, place, &|| {
            let text =
                format!("only the end of its continue construct may branch back to {}", body.name(header));
            cx.show(Message::new(text), target.place, "the continue construct starts at this block")
        })
    }

    fn report_edge(&self, from: BlockIndex, to: BlockIndex, place: Place) -> CheckResult {
        let body = self.body;
        let cx = body.cx;
        let constructs = self.constructs;
        let around = constructs.around[to].map(|index| constructs.all[index]);
        let entered = around.filter(|entered| {
            let merge = constructs.merges[entered.header].map(|merge| merge.block);
            merge.is_some_and(|merge| constructs.structural_dominators.dominates(merge, from))
        });
        let construct = entered.or(self.construct(from)).or(around).or_unknown()?;
        let declaration = constructs.merges[construct.header].or_unknown()?.instruction.place();
        cx.fail(Check::StructuredFlow, place, &|| {
            let kind = match construct.kind {
                ConstructKind::Selection => "selection",
                ConstructKind::Switch => "switch",
                ConstructKind::Case => "case",
                ConstructKind::Loop => "loop",
                ConstructKind::Continue => "continue construct",
            };
            let first = body.name(construct.first_block);
            let target = body.name(to);
            let mut exits = collect_vec(self.exits(from).map(|exit| body.name(exit)));
            exits.dedup();
            let message = if entered.is_some() || exits.is_empty() {
                Message::new(format!("this branch to {target} enters the {kind} {first} from outside"))
            } else {
                Message::new(format!("the {kind} {first} cannot be left for {target}"))
                    .note(format!("from here it may be left for {}", exits.join(" or ")))
            };
            cx.show(message, declaration, "its merge instruction")
        })
    }
}
