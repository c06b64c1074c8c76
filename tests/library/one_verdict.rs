//! A text is valid exactly if the binary that it gives is. `tests/reference` holds the verdicts to `spirv-val`.

use spirv_asm::{Assembler, Check, Checker, Disassembler, Legalizer, Linker, Severity, assemble};

use crate::slips::{findings, for_env};
use crate::support::{SUM, case};
use crate::verdicts::{self, with_label};

#[test]
fn a_text_and_its_binary_agree_on_raw_words_and_bounds() {
    for verdicts::Verdict { text, code, is_valid } in verdicts::all() {
        let errors = |result: Option<spirv_asm::Error>| {
            let all = result.iter().flat_map(|error| error.diagnostics());
            Vec::from_iter(all.filter(|found| found.severity() == Severity::Error).map(|found| found.code()))
        };
        let assembler = for_env("vulkan1.3");
        let words = assembler.assemble(&text).unwrap().into_words();
        let of_binary = Checker::new().target_env("vulkan1.3".parse().unwrap()).check(&words);
        assert_eq!(of_binary.is_ok(), is_valid, "{text}");
        assert_eq!(
            errors(assembler.clone().check(true).assemble(&text).err()).is_empty(),
            is_valid,
            "{text}"
        );
        // Legalizing rebuilds a function with a broken loop, or refuses it.
        if code != "structured_flow" {
            assert_eq!(assembler.legalize(true).assemble(&text).is_ok(), is_valid, "{text}");
        }
        assert!(
            findings("vulkan1.3", &text).iter().any(|found| found.code() == code) || code.is_empty(),
            "{text}"
        );
    }
}

#[test]
fn a_tester_can_allow_words_that_the_grammar_lacks() {
    let text = format!("OpCapability !70001\n{}", with_label("%entry"));
    assert!(Assembler::new().check(true).assemble(&text).is_err());
    Assembler::new().check(true).allow(Check::Undecodable).assemble(&text).unwrap();
}

#[test]
fn a_lossless_text_has_the_verdict_of_its_header() {
    const BOUND: usize = 3;
    let valid = assemble(SUM).unwrap();
    for (bound, is_valid) in
        [(valid[BOUND], true), (valid[BOUND] - 1, false), (4_194_303, true), (4_194_304, false)]
    {
        let mut words = valid.clone();
        words[BOUND] = bound;
        let text = Disassembler::new().lossless(true).disassemble(&words).unwrap().into_text();
        assert_eq!(spirv_asm::check(&words).is_ok(), is_valid, "{bound}");
        assert_eq!(Assembler::new().check(true).assemble(text).is_ok(), is_valid, "{bound}");
    }
}

#[test]
fn a_pass_may_not_raise_the_bound_past_the_limit() {
    // The loop needs new blocks.
    let text =
        with_label("%4194302").replace("OpReturn", "OpBranch %again  %again = OpLabel  OpBranch %again");
    let words = assemble(&text).unwrap();
    let errors = [Assembler::new().legalize(true).assemble(&text), Legalizer::new().legalize(&words)];
    for error in errors.map(Result::unwrap_err) {
        assert_eq!(error.diagnostics()[0].code(), "universal_limit");
    }
}

#[test]
fn a_link_may_not_have_too_many_global_variables() {
    let library = |count: usize| {
        let variables = (0..count).map(|index| format!("%v{index} = OpVariable %pointer CrossWorkgroup\n"));
        "OpCapability Kernel  OpCapability Addresses  OpCapability Linkage  OpMemoryModel Physical64 OpenCL
        %u32 = OpTypeInt 32 0  %pointer = OpTypePointer CrossWorkgroup %u32\n"
            .to_owned()
            + &String::from_iter(variables)
    };
    let link = |second| {
        Linker::new().create_library(true).link_files(&[("a", library(65_000)), ("b", library(second))])
    };
    link(535).unwrap();
    assert_eq!(link(536).unwrap_err().diagnostics()[0].code(), "universal_limit");
}

#[test]
fn a_text_that_imports_or_exports_is_checked_as_a_part_to_be_linked() {
    let library = case("faults/tutorial-math-fails-check");
    let shader = "; spvasm: --infer --target-env vulkan1.2
        OpEntryPoint Vertex %main \"main\"  OpDecorate %f LinkageAttributes \"f\" Import
        %f = OpFunction %void None _  OpFunctionEnd
        %main = OpFunction %void None _  %call = OpFunctionCall _ %f  OpReturn  OpFunctionEnd";
    for text in [&library, shader.as_bytes()] {
        assert!(Assembler::new().check(true).assemble(text).unwrap().warnings().is_empty());
    }
    // No driver would take the shader as it is built, nor a capability that nothing uses.
    assemble(&library).unwrap();
    assert_eq!(assemble(shader).unwrap_err().diagnostics()[0].code(), "environment");
    let unused = format!("OpCapability Linkage\n{}", with_label("%entry"));
    assert_eq!(findings("vulkan1.3", &unused)[0].code(), "environment");
}
