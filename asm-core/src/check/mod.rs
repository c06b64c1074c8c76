//! Finds the common ways in which a module is invalid. The checks only read the module.
//!
//! A false alarm is worse than a miss, so whatever an unreadable instruction could explain is not reported.

mod binary;
mod blocks;
mod branches;
mod checker;
mod interface;
mod order;
mod positions;
mod requirements;
mod sections;
mod types;

pub use checker::{Checked, Checker, check};

use crate::diagnostic::Log;
use crate::module::analysis::Features;
use crate::module::{Function, Opening, Section, Source};
use blocks::Context;

/// Every check but those of ids, which the parser does for a text.
pub(crate) fn check_module(source: Source<'_>, log: &mut Log) {
    let features = Features::of(source.module);
    requirements::check(source, features.clone(), log);
    types::check(source, &features, log);
    let declarations = sections::check(source, log);
    order::check(source, &declarations, log);
    // Code outside functions has one finding for all of it.
    for (index, function) in
        source.module.outline().functions.iter().filter(|(_, it)| it.definition().is_some())
    {
        let shape = blocks::check(source, function, Context::WholeModule, log);
        positions::check(source, function, &shape, log);
        branches::check(source, index, &shape, log);
    }
    interface::check(source, log);
}

/// The mistakes in a fragment's blocks and branches that no surrounding code could make right.
pub(crate) fn check_fragment(source: Source<'_>, log: &mut Log) {
    // Code outside functions, or in one without a label, is for the splice to judge, which knows each instruction's set.
    let has_blocks = |it: &&Function| it.opening != Opening::Missing && it.section() == Section::Functions;
    for function in source.module.outline().functions.values().iter().filter(has_blocks) {
        blocks::check(source, function, Context::Fragment, log);
    }
    branches::check_fragment(source, log);
}
