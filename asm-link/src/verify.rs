//! Refuses a module that linking has made invalid, and warns of what may surprise.

use super::features::has_entry_point;
use super::inputs::LinkInputs;
use spirv_asm_check::{check_bound_limit, check_module, check_undefined_ids, check_variable_count};
use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_ir::Source;

/// A finding in a text was only a warning, since linking may fix it or prune it. One that is left in the result is an error.
pub(super) fn check(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    let mut findings = inputs.checks.log();
    // The ids do not have their final numbers yet, so `check_limits` comes later.
    findings.allow(Check::UniversalLimit);
    check_undefined_ids(source, &mut findings);
    check_module(source, inputs.checks.target, &mut findings);
    if findings.has_errors() {
        *log = findings;
    }
}

/// Whether the result can be used: it has an entry point or exports, and a version that its environment takes.
pub(super) fn check_purpose(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    let version = source.module.version.version;
    let is_enabled = |check| !inputs.checks.allowed.contains(&check);
    if !inputs.options.create_library && !has_entry_point(source.module) && is_enabled(Check::EntryPoint) {
        log.check_warning(Check::EntryPoint, inputs.all[0].start, || {
            Message::new("no input has an entry point, and the result exports nothing")
                .help("link with `--create-library` to keep the exports")
        });
    }
    let mut versions = inputs.all.iter().filter_map(|input| input.version);
    if let Some(env) = inputs.checks.target.env
        && env.version() < version
        && is_enabled(Check::WrongVersion)
        && let Some((_, span)) = versions.find(|(chosen, _)| chosen.version == version)
    {
        log.finding(Check::WrongVersion, span, || {
            let limit = env.version();
            Message::new(format!("the result is SPIR-V {version}, and `{env}` takes at most {limit}"))
        });
    }
}

/// Inputs that are within the universal limits can exceed them together. The ids must have their final numbers.
pub(super) fn check_limits(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    if !log.has_errors() {
        let mut findings = inputs.checks.log();
        check_variable_count(source, &mut findings);
        check_bound_limit(source.module.bound(), &|| inputs.all[0].start, &mut findings);
        log.absorb(findings, 0);
    }
}
