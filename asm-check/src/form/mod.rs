//! The form of a module: what it must declare, and the shape of its sections, functions and blocks.

mod blocks;
mod branches;
mod interface;
mod order;
mod positions;
mod requirements;
mod sections;
mod types;

use blocks::CheckedExtent;
use spirv_asm_core::diagnostic::Log;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Features, Function, FunctionIndex, Module, NarrowTypes, Opening, Section, Source};

pub(super) use types::Repeat;

/// What the later checks may rely on.
#[derive(Default)]
pub(super) struct ModuleForm {
    pub declared: Features,
    /// The declared features, plus those that a finding has reported as missing.
    pub features: Features,
    /// Whether each function has whole blocks whose branches all go to its own labels.
    pub has_known_edges: DenseMap<FunctionIndex, bool>,
    pub repeated_types: Vec<Repeat>,
}

impl ModuleForm {
    /// The form of a fragment, which the code around it decides.
    pub fn unknown(module: &Module) -> Self {
        let has_known_edges = DenseMap::filled(module.outline().functions.len(), false);
        Self { has_known_edges, ..Self::default() }
    }
}

pub(super) fn check_module(source: Source<'_>, narrow_types: NarrowTypes, log: &mut Log) -> ModuleForm {
    let declared = Features::of(source.module);
    let features = requirements::check(source, declared.clone(), narrow_types, log);
    let repeated_types = types::check(source, &features, log);
    let declarations = sections::check(source, log);
    order::check(source, &declarations, log);
    let check_function = |(index, function): (FunctionIndex, &Function)| {
        // Code outside functions has one finding for all of it.
        if function.definition().is_none() {
            return false;
        }
        let form = blocks::check(source, function, CheckedExtent::WholeModule, log);
        positions::check(source, function, &form, log);
        branches::check(source, index, &form, log) && function.end.is_some()
    };
    let has_known_edges = source.module.outline().functions.iter().map(check_function).collect();
    interface::check(source, log);
    ModuleForm { declared, features, has_known_edges, repeated_types }
}

/// The mistakes in a fragment's blocks and branches that no surrounding code could make right.
pub fn check_fragment(source: Source<'_>, log: &mut Log) {
    for function in source.module.outline().functions.values() {
        // Code outside functions, or in one without a label, is left to the splice, which knows each instruction's set.
        if function.opening != Opening::Missing && function.section() == Section::Functions {
            blocks::check(source, function, CheckedExtent::Fragment, log);
        }
    }
    branches::check_fragment(source, log);
}
