//! A shader's functions do not call themselves, directly or through others.

use crate::{Context, EntryPoints};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{FunctionIndex, Instruction};

/// A message shows this many functions of a cycle.
const CYCLE_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Unvisited,
    /// With its position on the path.
    Open(usize),
    Done,
}

pub(crate) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let mut visits = DenseMap::filled(cx.outline.functions.len(), Visit::Unvisited);
    let mut is_reported = DenseMap::filled(cx.outline.functions.len(), false);
    for root in cx.outline.functions.keys().filter(|_| cx.is_shader) {
        let mut path = Vec::new();
        let mut next = Some(root);
        loop {
            match next.map(|function| (function, visits[function])) {
                Some((function, Visit::Unvisited)) => {
                    visits[function] = Visit::Open(path.len());
                    path.push((function, entry_points.calls().callees(function).iter()));
                }
                Some((_, Visit::Open(start))) => {
                    let caller = path[path.len() - 1].0;
                    if !std::mem::replace(&mut is_reported[caller], true) {
                        let cycle = path[start..].iter().take(CYCLE_SHOWN).map(|&(function, _)| function);
                        report(cx, entry_points, caller, &collect_vec(cycle));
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
fn report(cx: &Context<'_>, entry_points: &EntryPoints<'_>, caller: FunctionIndex, cycle: &[FunctionIndex]) {
    let id_of =
        |function: FunctionIndex| cx.module.get(cx.outline.functions[function].definition()?).result();
    let mut calls = cx.code_of(caller).filter(|&code| cx.is_sound(code)).filter_map(Instruction::callee);
    let Some(call) = calls.find(|callee| Some(callee.id) == id_of(cycle[0])) else { return };
    let message = || {
        let mut names =
            collect_vec(cycle.iter().filter_map(|&function| id_of(function)).map(|id| cx.name(id)));
        if cycle.last() != Some(&caller) {
            names.push("...".into());
        }
        let callee = cx.name(call.id);
        Message::new(format!("{callee} calls itself, which a shader may not"))
            .note(format!("the calls are {} -> {callee}", names.join(" -> ")))
    };
    match cx.is_vulkan && !entry_points.reaching(caller).is_empty() {
        true => cx.report(Check::Recursion, call.place, &message),
        false => cx.warn(Check::Recursion, call.place, &message),
    }
}
