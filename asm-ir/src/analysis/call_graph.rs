//! Which functions call which.

use crate::module::{FunctionIndex, Module};
use spirv_asm_core::lookup::DenseLists;

pub struct CallGraph(DenseLists<FunctionIndex, FunctionIndex>);

impl CallGraph {
    pub fn of(module: &Module) -> Self {
        let outline = module.outline();
        let calls = module.instructions().filter_map(|instruction| {
            let callee = outline.function_named(module, instruction.callee()?.id)?;
            Some((outline.function_of(instruction.handle)?, callee))
        });
        Self(DenseLists::new(outline.functions.len(), &Vec::from_iter(calls)))
    }

    /// One callee for each call, in the order of the code. A call of an id that is not a function is left out.
    pub fn callees(&self, caller: FunctionIndex) -> &[FunctionIndex] {
        &self.0[caller]
    }
}
