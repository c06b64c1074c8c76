//! Which functions call which.

use crate::module::{FunctionIndex, Module};
use spirv_asm_core::lookup::{DenseLists, DenseMap, Key};

pub struct CallGraph {
    callees: DenseLists<FunctionIndex, FunctionIndex>,
    function_count: usize,
}

impl CallGraph {
    pub fn of(module: &Module) -> Self {
        let outline = module.outline();
        let mut calls = Vec::new();
        for instruction in module.instructions() {
            for callee in instruction.callee().into_iter().chain(instruction.callbacks()) {
                let caller = outline.function_of(instruction.handle);
                calls.extend(caller.zip(outline.function_named(module, callee.id)));
            }
        }
        let function_count = outline.functions.len();
        Self { callees: DenseLists::new(function_count, &calls), function_count }
    }

    /// One callee for each call or callback, in the order of the code. A call of an id that is not a function is left out.
    pub fn callees(&self, caller: FunctionIndex) -> &[FunctionIndex] {
        &self.callees[caller]
    }

    /// The graph whose edges lead from each function to its callers.
    pub fn reversed(&self) -> Self {
        let mut calls = Vec::new();
        for caller in (0..self.function_count).map(FunctionIndex::new) {
            for &callee in self.callees(caller) {
                calls.push((callee, caller));
            }
        }
        Self { callees: DenseLists::new(self.function_count, &calls), ..*self }
    }

    /// Gives each function the `join` of its own `seeds` and those of all functions that reach it, or else `none`.
    pub fn propagate<T: Copy + Eq>(
        &self,
        mut seeds: Vec<(FunctionIndex, T)>,
        none: T,
        join: fn(T, T) -> T,
    ) -> DenseMap<FunctionIndex, T> {
        let mut found = DenseMap::filled(self.function_count, none);
        while let Some((function, value)) = seeds.pop() {
            let joined = join(found[function], value);
            if joined != std::mem::replace(&mut found[function], joined) {
                for &callee in self.callees(function) {
                    seeds.push((callee, value));
                }
            }
        }
        found
    }
}
