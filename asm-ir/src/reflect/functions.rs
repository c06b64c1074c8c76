//! The module's functions, with their sizes and their callees.

use super::{Facts, Function};
use crate::analysis::CallGraph;
use crate::module::Instruction;
use spirv_asm_core::grammar::Decoration;
use spirv_asm_core::lookup::{DenseMap, Key};

pub fn functions(facts: &Facts<'_>) -> Vec<Function> {
    let module = facts.module;
    let outline = module.outline();
    let calls = CallGraph::of(module);
    let mut last_caller = DenseMap::filled(outline.functions.len(), None);
    let mut functions = Vec::new();
    for (index, code) in outline.functions.iter() {
        let id = code.definition().map(|handle| module.get(handle)).and_then(Instruction::result);
        let linked_as = |id| facts.decorations.find(id, Decoration::LinkageAttributes)?.annotation.text();
        let mut function = Function {
            name: id.and_then(|id| facts.name(id).or_else(|| linked_as(id))),
            id: id.map_or(0, |id| module.number(id).0),
            instructions: 0,
            words: 0,
            callees: Vec::new(),
            is_imported: code.blocks.is_empty(),
        };
        for handle in code.handles() {
            function.instructions += 1;
            function.words += module.get(handle).words().len();
        }
        for &callee in calls.callees(index) {
            if last_caller[callee].replace(index) != Some(index) {
                function.callees.push(callee.index());
            }
        }
        functions.push(function);
    }
    functions
}
