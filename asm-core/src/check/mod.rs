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
mod limits;
mod stages;
pub(crate) mod supplied;
mod target;
mod vulkan;

#[cfg(feature = "tools")]
pub(crate) use binary::second_header;
pub(crate) use binary::{
    check_duplicate_ids, check_encoding, check_lossless_header, check_text_as_encoded, check_undefined_ids,
};
pub use checker::{Checked, Checker, check};
pub(crate) use form::check_fragment as check_fragment_form;
pub(crate) use limits::{check_bound_limit, check_variable_count};
pub use target::BlockLayout;
pub(crate) use target::Target;

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::diagnostic::Log;
use crate::module::analysis::NarrowTypes;
use crate::module::{FunctionIndex, Source};
use context::Context;
use form::ModuleForm;
use stages::EntryPoints;

/// The findings that legalizing mends.
#[derive(Default)]
pub(crate) struct ToLegalize {
    /// The functions whose blocks are out of order, or whose control flow is not structured.
    pub unstructured: BTreeSet<FunctionIndex>,
    /// The numbers of the capabilities that are needed by rules which the grammar does not state.
    pub capabilities: BTreeSet<u32>,
    /// The functions whose assignments could not be followed to the end.
    pub too_costly: Vec<FunctionIndex>,
}

/// Every check but those of ids, which the parser does for a text.
pub(crate) fn check_module(source: Source<'_>, target: Target, log: &mut Log) {
    check_whole(source, target, None, log);
}

/// As [`check_module`], but what legalizing mends is returned and not reported.
pub(crate) fn check_before_legalizing(source: Source<'_>, target: Target, log: &mut Log) -> ToLegalize {
    let to_legalize = RefCell::default();
    check_whole(source, target, Some(&to_legalize), log);
    to_legalize.into_inner()
}

fn check_whole(source: Source<'_>, target: Target, to_legalize: Option<&RefCell<ToLegalize>>, log: &mut Log) {
    let narrow_types = if to_legalize.is_some() { NarrowTypes::Pass } else { NarrowTypes::NeedCapability };
    let form = form::check_module(source, narrow_types, log);
    limits::check_highest_id(source, log);
    limits::check_variable_count(source, log);
    if form.features.may_be_incomplete {
        return;
    }
    Context::lend(source, form, target, to_legalize, log, &|cx| {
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
    Context::lend(source, ModuleForm::unknown(source.module), Target::default(), None, log, &|cx| {
        flow::check_order(cx);
        instructions::check(cx, &|| ());
    });
}
