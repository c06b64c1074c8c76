//! Refuses a module that linking has made invalid, and warns of what may surprise.

use super::LinkOptions;
use super::features::has_entry_point;
use super::inputs::LinkInputs;
use crate::check::{check_module, check_undefined_ids};
use crate::diagnostic::{Check, Code, Log, Message, Strictness};
use crate::module::{Module, Section, Source};

/// The specification's universal limits, which every driver meets and `spirv-val` holds a module to.
const MOST_GLOBAL_VARIABLES: usize = 65_535;
const HIGHEST_BOUND: u32 = 4_194_303;

/// A check that an input fails on its own has given its warning, and says nothing about linking.
pub(super) fn check(source: Source<'_>, inputs: &LinkInputs<'_>, log: &mut Log) {
    let findings = |log: &Log| {
        let mut findings = Log::new(Strictness::All, &inputs.allowed);
        log.failed().for_each(|check| findings.allow(check));
        check_undefined_ids(source, &mut findings);
        check_module(source, inputs.target, &mut findings);
        findings.has_errors().then_some(findings)
    };
    if findings(log).is_some() {
        inputs.check_binaries(log);
        findings(log).into_iter().for_each(|findings| log.absorb(findings, 0));
    }
}

pub(super) fn warn_of_surprises(
    source: Source<'_>,
    inputs: &LinkInputs<'_>,
    options: LinkOptions,
    log: &mut Log,
) {
    let (module, version) = (source.module, source.module.version.version);
    if !options.create_library && !has_entry_point(module) && !inputs.allowed.contains(&Check::EntryPoint) {
        log.check_warning(Check::EntryPoint, inputs.all[0].start(), || {
            Message::new("no input has an entry point, and the result exports nothing")
                .help("link with `--create-library` to keep the exports")
        });
    }
    let mut variables =
        module.outline().section(module, Section::Declarations).filter(|it| it.opcode().is_variable());
    if let Some(variable) = variables.nth(MOST_GLOBAL_VARIABLES) {
        log.warning(Code::LIMIT, variable.span(), || {
            Message::new(format!(
                "the result has over {MOST_GLOBAL_VARIABLES} global variables, which a driver may refuse"
            ))
        });
    }
    let highest = inputs.all.iter().filter_map(|it| it.version).find(|(it, _)| it.version == version);
    let too_old = inputs
        .target
        .env
        .filter(|env| env.version() < version && !inputs.allowed.contains(&Check::WrongVersion));
    if let Some((env, (_, span))) = too_old.zip(highest) {
        log.check_warning(Check::WrongVersion, span, || {
            Message::new(format!(
                "the result is SPIR-V {version}, and `{env}` takes at most {}",
                env.version()
            ))
        });
    }
}

pub(super) fn warn_of_bound(module: &Module, inputs: &LinkInputs<'_>, log: &mut Log) {
    if module.id_count() >= HIGHEST_BOUND as usize && module.bound() > HIGHEST_BOUND {
        log.warning(Code::LIMIT, inputs.all[0].start(), || {
            Message::new(format!(
                "the bound of the result is over {HIGHEST_BOUND}, which a driver may refuse"
            ))
        });
    }
}
