//! A shader's functions do not call themselves, directly or through others.

use crate::check::context::{Context, Progress};
use crate::check::stages::EntryPoints;
use crate::diagnostic::{Check, Message};
use crate::lookup::DenseMap;
use crate::module::FunctionIndex;

/// A message shows this many functions of a cycle.
const CYCLE_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Due,
    /// With its position on the path.
    Open(usize),
    Done,
}

pub(in crate::check) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let mut visits = DenseMap::filled(cx.outline.functions.len(), Visit::Due);
    let mut is_reported = DenseMap::filled(cx.outline.functions.len(), false);
    for root in cx.outline.functions.keys().filter(|_| cx.is_shader) {
        let mut path = Vec::new();
        let mut next = Some(root);
        loop {
            match next.map(|function| (function, visits[function])) {
                Some((function, Visit::Due)) => {
                    visits[function] = Visit::Open(path.len());
                    path.push((function, entry_points.calls().callees(function).iter()));
                }
                Some((_, Visit::Open(start))) => {
                    let caller = path[path.len() - 1].0;
                    if !std::mem::replace(&mut is_reported[caller], true) {
                        let cycle = Vec::from_iter(path[start..].iter().take(CYCLE_SHOWN).map(|(it, _)| *it));
                        report(cx, entry_points, caller, &cycle);
                    }
                }
                _ => {}
            }
            let Some((function, callees)) = path.last_mut() else { break };
            next = callees.next().copied();
            if next.is_none() {
                visits[*function] = Visit::Done;
                path.pop();
            }
        }
    }
}

/// `caller` closes the cycle, by a call of its first function.
fn report(
    cx: &Context<'_>,
    entry_points: &EntryPoints<'_>,
    caller: FunctionIndex,
    cycle: &[FunctionIndex],
) -> Progress {
    let id_of =
        |function: FunctionIndex| cx.module.get(cx.outline.functions[function].definition()?).result();
    let code = cx.outline.functions[caller].handles().map(|handle| cx.module.get(handle));
    let call = code
        .filter(|&it| cx.is_sound(it))
        .filter_map(|it| it.callee())
        .find(|it| Some(it.id) == id_of(cycle[0]))?;
    let message = || {
        let mut names = Vec::from_iter(cycle.iter().filter_map(|&it| id_of(it)).map(|id| cx.name(id)));
        names.extend((cycle.last() != Some(&caller)).then(|| "...".into()));
        Message::new(format!("{} calls itself, which a shader may not", cx.name(call.id))).note(format!(
            "the calls are {} -> {}",
            names.join(" -> "),
            cx.name(call.id)
        ))
    };
    match cx.is_vulkan && !entry_points.reaching(caller).is_empty() {
        true => cx.report(Check::Recursion, call.place, &message),
        false => cx.warn(Check::Recursion, call.place, &message),
    }
    Some(())
}
