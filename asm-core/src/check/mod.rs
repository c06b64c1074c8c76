//! Finds the ways in which a module is invalid. The checks only read the module.
//!
//! A false alarm is worse than a miss, so whatever an unreadable instruction could explain is not reported.
//! One slip should give one finding, so an instruction that has one is passed over by the checks after it.

mod binary;
mod checker;
mod contents;
mod context;
mod decorations;
mod flow;
mod form;
mod instructions;
mod stages;
mod target;
mod vulkan;

pub use checker::{Checked, Checker, check};
pub(crate) use form::check_fragment as check_fragment_form;
pub use target::BlockLayout;
pub(crate) use target::Target;

use crate::diagnostic::Log;
use crate::module::Source;
use context::Context;
use form::Form;
use stages::EntryPoints;

/// Every check but those of ids, which the parser does for a text.
pub(crate) fn check_module(source: Source<'_>, target: Target, log: &mut Log) {
    let form = form::check_module(source, log);
    if form.features.may_be_incomplete {
        return;
    }
    Context::lend(source, form, target, log, &|cx| {
        flow::check_order(cx);
        decorations::check(cx);
        let entry_points = EntryPoints::of(cx);
        instructions::check(cx, &|| vulkan::check_variables(cx, &entry_points));
        flow::check_structure(cx);
        stages::check(cx, &entry_points);
        flow::check_recursion(cx, &entry_points);
        vulkan::check(cx, &entry_points);
    });
}

/// The mistakes in a fragment's types and in the order of its code, as far as its text says.
pub(crate) fn check_fragment(source: Source<'_>, log: &mut Log) {
    Context::lend(source, Form::unknown(source.module), Target::default(), log, &|cx| {
        flow::check_order(cx);
        instructions::check(cx, &|| ());
    });
}
