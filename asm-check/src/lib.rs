//! Finds the ways in which a module is invalid. A rule belongs here if it only reads the module and reports.
//! Code that changes a module is in `spirv-asm-passes`, and the analyses that both use are in `spirv-asm-ir`.
//!
//! | Module | Checks |
//! |---|---|
//! | `binary`, `limits` | The header and the encoding, also of a text's raw words; the bound and the number of variables |
//! | `form` | Sections, blocks, branches, capabilities and interfaces |
//! | `instructions` | Each instruction against its rule in `typing`, then against what that table cannot express |
//! | `flow` | Block order, dominance, structured control flow, recursion and reads of uninitialized variables |
//! | `decorations`, `stages` | Decorations; entry points, execution modes and what each stage may use |
//! | `vulkan` | Resources, built-ins, locations and explicit layout |
//! | `supplied` | The numbers that Rust supplies, by the same rules. A number that a check would skip is refused |
//!
//! A false alarm is worse than a miss, so whatever an unreadable instruction could explain is not reported.
//! One mistake should give one finding. An instruction is *sound* while it is readable and has no finding.
//! Later checks skip an unsound instruction, and treat the type of its result as unknown. `stop` says how a check ends early.

mod binary;
mod contents;
mod context;
mod decorations;
mod flow;
mod form;
mod instructions;
mod limits;
mod stages;
mod stop;
pub mod supplied;
mod vulkan;

pub use binary::{
    check_duplicate_ids, check_encoding, check_lossless_header, check_text_as_encoded, check_undefined_ids,
    second_header,
};
pub use form::check_fragment as check_fragment_form;
pub use limits::{check_bound_limit, check_variable_count};

use std::cell::RefCell;

use contents::Contents;
use context::Context;
use form::ModuleForm;
use spirv_asm_core::diagnostic::Log;
use spirv_asm_ir::{FunctionIndex, NarrowTypes, Source, Target};
use stages::{EntryPoint, EntryPoints};
use stop::{CheckResult, OrContinue, OrUnknown, Stop, bail, require};

/// The findings that legalizing fixes. The lists are in no order, and may have repeats.
#[derive(Default)]
pub struct ToLegalize {
    /// The functions whose blocks are out of order, or whose control flow is not structured.
    pub unstructured: Vec<FunctionIndex>,
    /// The numbers of the capabilities that are needed by rules which the grammar does not state.
    pub capabilities: Vec<u32>,
    /// The functions whose reassigned ids take too many steps to analyze.
    pub too_costly: Vec<FunctionIndex>,
}

/// Every check but those of ids, which the parser does for a text.
pub fn check_module(source: Source<'_>, target: Target, log: &mut Log) {
    check_whole(source, target, None, log);
}

/// As [`check_module`], but what legalizing fixes is returned and not reported.
pub fn check_before_legalizing(source: Source<'_>, target: Target, log: &mut Log) -> ToLegalize {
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
    Context::run(source, form, target, to_legalize, log, &|cx| {
        flow::check_order(cx);
        decorations::check(cx);
        let entry_points = EntryPoints::of(cx);
        instructions::check(cx, &|| vulkan::check_variables(cx, &entry_points));
        flow::check_structure(cx);
        stages::check(cx, &entry_points);
        flow::check_recursion(cx, &entry_points);
        vulkan::check(cx, &entry_points);
        flow::check_uninitialized_reads(cx);
    });
}

/// The reads of a `%name` that a path reaches before it has a value. The fragment must branch only to its own labels.
pub fn check_fragment_assignments(source: Source<'_>, log: &mut Log) {
    Context::run(
        source,
        ModuleForm::unknown(source.module),
        Target::default(),
        None,
        log,
        &flow::check_assignments,
    );
}

/// The mistakes in a fragment's types and in the order of its code, as far as its text says.
pub fn check_fragment(source: Source<'_>, log: &mut Log) {
    Context::run(source, ModuleForm::unknown(source.module), Target::default(), None, log, &|cx| {
        flow::check_order(cx);
        instructions::check(cx, &|| ());
    });
}
