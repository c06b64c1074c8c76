//! The specification's universal limits on the size of a module. Every driver meets them, and may refuse more.

use spirv_asm_core::diagnostic::{Check, Log, Message, Span};
use spirv_asm_ir::{Section, Source};

pub(super) const HIGHEST_BOUND: u32 = 4_194_303;
const MOST_GLOBAL_VARIABLES: usize = 65_535;

/// `span` gives the place that sets the bound.
pub fn check_bound_limit(bound: u32, span: &dyn Fn() -> Span, log: &mut Log) {
    if bound > HIGHEST_BOUND {
        log.finding(Check::UniversalLimit, span(), || {
            Message::new(format!("the module's bound is {bound}, and SPIR-V allows at most {HIGHEST_BOUND}"))
                .note("the bound is above the number of every id")
        });
    }
}

/// The bound that the module's ids need. A header may state a higher one.
pub(super) fn check_highest_id(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    let highest_result = || {
        let highest =
            module.instructions().max_by_key(|instruction| instruction.result().map(|id| module.number(id)));
        highest.map(|instruction| source.result_span(instruction)).unwrap_or_default()
    };
    check_bound_limit(module.bound(), &highest_result, log);
}

/// Reports more global variables than the specification's universal limit.
pub fn check_variable_count(source: Source<'_>, log: &mut Log) {
    let declarations = source.module.section(Section::Declarations);
    let mut variables = declarations.filter(|declaration| declaration.opcode().is_variable());
    if let Some(variable) = variables.nth(MOST_GLOBAL_VARIABLES) {
        source.report(Check::UniversalLimit, variable.result_place(), log, || {
            Message::new(format!("SPIR-V allows at most {MOST_GLOBAL_VARIABLES} global variables"))
                .label("this one is past the limit")
        });
    }
}
