//! Runs the checks before and after the legalizing passes. The passes themselves call no check.

use crate::options::CheckOptions;
use spirv_asm_check::{self as check, ToLegalize};
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Reported};
use spirv_asm_ir::{Module, ReadFrom, Target};
use spirv_asm_passes::legalize::{
    Removals, add_capabilities, may_compute_with_narrow_types, prepare, run_passes,
};

/// The passes rely on what these checks establish, so they cannot be turned off.
const RELIED_ON: [Check; 14] = [
    Check::UndefinedId,
    Check::DuplicateId,
    Check::Layout,
    Check::VariablePosition,
    Check::MissingTerminator,
    Check::CodeOutsideBlock,
    Check::UnclosedFunction,
    Check::BranchTarget,
    Check::MergePosition,
    Check::PhiParents,
    Check::ResultType,
    Check::OperandKind,
    Check::Dominance,
    Check::InstructionPosition,
];

/// A log in which every finding is an error, and the checks that the passes rely on are on.
pub fn legalizing_log(checks: &CheckOptions) -> Log {
    let mut log = checks.log();
    for check in RELIED_ON {
        log.deny(check);
    }
    log
}

pub(super) fn legalize_text(
    module: &mut Module,
    input: ReadFrom<'_>,
    target: Target,
    removals: Removals,
    log: &mut Log,
) {
    let decoded = module.with_raw_words_decoded();
    let is_decoded = decoded.is_some();
    if let Some(decoded) = decoded {
        // Decoding cannot tell a stand-in for a Rust value from a number.
        if let Some(input) = module.instructions().find(|instruction| instruction.has_hole()) {
            return log.error(Code::LEGALIZE, input.span(), || {
                Message::new("a module with raw words and Rust values cannot be legalized")
            });
        }
        *module = decoded;
        module.may_reassign = true;
    }
    check::check_duplicate_ids(input.source(module), log);
    if check::check_text_as_encoded(input.source(module), is_decoded, log) {
        legalize_module(module, input, target, removals, log);
    }
}

/// The module's ids and encoding must have been checked.
pub(super) fn legalize_module(
    module: &mut Module,
    input: ReadFrom<'_>,
    target: Target,
    removals: Removals,
    log: &mut Log,
) {
    let mut check_and_fix = || -> Result<bool, Reported> {
        let lacked_features = prepare(module, log)?;
        let ToLegalize { unstructured, capabilities, too_costly } =
            check::check_before_legalizing(input.source(module), target, log);
        log.stop_on_errors()?;
        let missing = (lacked_features || !capabilities.is_empty()).then_some(capabilities);
        run_passes(module, input, unstructured, missing, &too_costly, removals, log)
    };
    let has_changed = matches!(check_and_fix(), Ok(true));
    if has_changed && may_compute_with_narrow_types(module) {
        let found = check::check_before_legalizing(input.source(module), target, &mut log.sibling());
        add_capabilities(module, found.capabilities);
    }
    module.may_reassign = false;
    if has_changed {
        let mut findings = log.sibling();
        check::check_undefined_ids(input.source(module), &mut findings);
        check::check_module(input.source(module), target, &mut findings);
        if module.bound() == u32::MAX {
            findings.error(Code::LIMIT, Default::default(), Message::out_of_id_numbers);
        }
        if findings.has_errors() {
            *log = findings;
        }
    }
}
