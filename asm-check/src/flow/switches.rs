//! A case may fall through to one other, which follows it in the `OpSwitch`.

use super::Body;
use crate::{CheckResult, OrUnknown};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{BlockIndex, Construct};

/// A branch from a block of one case to the start of another.
#[derive(Clone, Copy)]
pub(super) struct FallThrough {
    pub case: Construct,
    pub from: BlockIndex,
    pub to: BlockIndex,
}

/// For the first block of each case.
type FallThroughs = DenseMap<BlockIndex, Option<FallThrough>>;

pub(super) fn check(body: Body<'_>, block_count: usize, fall_throughs: &[FallThrough]) -> CheckResult {
    let cx = body.cx;
    let mut leaving: FallThroughs = DenseMap::filled(block_count, None);
    let mut entering = leaving.clone();
    for &fall in fall_throughs {
        let case = fall.case.first_block;
        let (other, block, problem) = match (leaving[case].replace(fall), entering[fall.to].replace(fall)) {
            (Some(other), _) if other.to != fall.to => (other, case, "falls through to two cases"),
            (_, Some(other)) if other.case.first_block != case => {
                (other, fall.to, "is entered from two cases")
            }
            _ => continue,
        };
        let other = body.branch(other.from, other.to).or_unknown()?;
        return cx.fail(Check::StructuredFlow, body.branch(fall.from, fall.to).or_unknown()?, &|| {
            cx.show(Message::new(format!("the case {} {problem}", body.name(block))), other, "the other one")
        });
    }
    let mut is_checked = DenseMap::filled(block_count, false);
    for header in fall_throughs.iter().map(|fall| fall.case.header) {
        if !std::mem::replace(&mut is_checked[header], true) {
            check_order(body, header, &leaving)?;
        }
    }
    Ok(())
}

fn check_order(body: Body<'_>, header: BlockIndex, leaving: &FallThroughs) -> CheckResult {
    let cx = body.cx;
    let switch = body.terminator(header).or_unknown()?;
    let mut targets = switch.labels().filter_map(|label| body.block_named(label.id));
    let default = targets.next().or_unknown()?;
    let mut cases = collect_vec(targets);
    cases.dedup();
    let is_default_listed = cases.contains(&default);
    for (position, &case) in cases.iter().enumerate() {
        // A default that is not also a case has no position, so the case that it falls through to counts instead.
        let fall = match leaving[case] {
            Some(fall) if fall.to == default && !is_default_listed => leaving[default],
            fall => fall,
        };
        let Some(fall) = fall.filter(|fall| cases.get(position + 1) != Some(&fall.to)) else { continue };
        return cx.fail(Check::StructuredFlow, body.branch(fall.from, fall.to).or_unknown()?, &|| {
            let case = body.name(case);
            let next = body.name(fall.to);
            let message =
                Message::new(format!("the case {case} falls through to {next}, which does not follow it"));
            cx.show(message, switch.place(), &format!("list {next} directly after {case}"))
        });
    }
    Ok(())
}
