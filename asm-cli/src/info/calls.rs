//! The call graph as a tree, and the size of all that each function reaches. Nothing here recurses.

use spirv_asm_compile::Reflection;
use spirv_asm_ir::reflect::Function;

/// Each function's total takes a search of its own. All of them together may follow this many calls, and
/// [`STEPS_PER_FUNCTION`] more for each function and each of its callees.
const BASE_STEPS: usize = 4_000_000;
const STEPS_PER_FUNCTION: usize = 16;

pub struct CallTree {
    /// In the order in which they are shown. A function is expanded only at its first call.
    pub calls: Vec<Call>,
    /// For each function, its own instructions and those of all that it reaches, each function counted once.
    /// `None` once the steps have run out.
    pub totals: Vec<Option<usize>>,
    /// How many functions the tree lacks, since no entry point reaches them.
    pub unreached: usize,
}

pub struct Call {
    pub function: usize,
    /// 0 for a root.
    pub depth: usize,
    /// How far the tree had got with the function before this call.
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    New,
    /// It is among the callers, so this call is recursive.
    Open,
    Shown,
}

impl CallTree {
    pub fn of(reflection: &Reflection, functions: &[Function]) -> Self {
        let mut states = vec![State::New; functions.len()];
        let mut calls = Vec::new();
        for entry in reflection.entry_points() {
            add_tree(functions, entry.function, &mut states, &mut calls);
        }
        if reflection.entry_points().is_empty() {
            for root in library_roots(functions) {
                if states[root] == State::New {
                    add_tree(functions, root, &mut states, &mut calls);
                }
            }
        }
        let roots = calls.iter().filter(|call| call.depth == 0).map(|call| call.function);
        let totals = totals(functions, roots.chain(0..functions.len()));
        Self { calls, totals, unreached: states.iter().filter(|&&state| state == State::New).count() }
    }
}

/// The functions that nothing calls, and then all others, since a cycle of calls may have no such root.
fn library_roots(functions: &[Function]) -> Vec<usize> {
    let mut is_called = vec![false; functions.len()];
    for &callee in functions.iter().flat_map(|function| &function.callees) {
        is_called[callee] = true;
    }
    let mut roots = Vec::from_iter(0..functions.len());
    roots.sort_by_key(|&function| is_called[function]);
    roots
}

fn add_tree(functions: &[Function], root: usize, states: &mut [State], calls: &mut Vec<Call>) {
    // Each open function, with the callees that it has left.
    let mut path = Vec::new();
    let mut next = Some(root);
    loop {
        if let Some(function) = next {
            calls.push(Call { function, depth: path.len(), state: states[function] });
            if states[function] == State::New {
                states[function] = State::Open;
                path.push((function, functions[function].callees.iter()));
            }
        }
        let Some((caller, callees)) = path.last_mut() else { return };
        next = callees.next().copied();
        if next.is_none() {
            states[*caller] = State::Shown;
            path.pop();
        }
    }
}

/// `order` says which functions get the steps first.
fn totals(functions: &[Function], order: impl Iterator<Item = usize>) -> Vec<Option<usize>> {
    let graph_size: usize = functions.iter().map(|function| 1 + function.callees.len()).sum();
    let mut steps_left = BASE_STEPS + STEPS_PER_FUNCTION * graph_size;
    let mut totals = vec![None; functions.len()];
    let mut last_reached_from = vec![None; functions.len()];
    let mut pending = Vec::new();
    for start in order {
        if totals[start].is_some() {
            continue;
        }
        let mut total = 0;
        pending.push(start);
        while let Some(position) = pending.pop() {
            if last_reached_from[position].replace(start) == Some(start) {
                continue;
            }
            let function = &functions[position];
            let Some(left) = steps_left.checked_sub(function.callees.len()) else { return totals };
            steps_left = left;
            total += function.instructions;
            pending.extend(&function.callees);
        }
        totals[start] = Some(total);
    }
    totals
}
