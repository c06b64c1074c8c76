//! The checks that the macro could not run on a fragment while compiling, since they need the values of its inputs.

use spirv_asm_check::check_fragment;
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::{Check, Error, Log, Sources, Strictness};
use spirv_asm_core::grammar::{Kind, op};
use spirv_asm_ir::{Explorer, Instruction, Source};

/// Runs the checks of a fragment, apart from those `allowed`.
pub(super) fn run(source: Source<'_>, sources: &Sources<'_>, allowed: &[Check]) -> Result<(), Error> {
    let mut findings = Log::new(Strictness::All, allowed);
    check_fragment(source, &mut findings);
    findings.finish(sources).map(drop)
}

/// Whether a check may read one of the template's numbers from Rust, so that every splice must run the checks.
///
/// The checks pass over an instruction with a hole, so any number in one counts. A constant counts only if a check
/// reads its value, which keeps the splices of ordinary constants cheap.
pub(super) fn read_numbers(template: &mut Template) -> bool {
    let has_number = |instruction: Instruction<'_>| {
        let is_source_info = instruction.opcode().is_line() || instruction.opcode() == op::Source;
        !is_source_info && instruction.holes().any(|(_, hole)| matches!(hole.operand.kind, Kind::Integer))
    };
    if template.module.instructions().any(has_number) {
        return true;
    }
    let Template { module, sources, ids, .. } = template;
    let mut explorer = Explorer::default();
    module.with_explorer(&mut explorer, |module| {
        check_fragment(Source::text(module, sources, ids), &mut Log::muted());
    });
    let (assertions, skipped) = explorer.finish();
    !assertions.all.is_empty() || !skipped.is_empty()
}
