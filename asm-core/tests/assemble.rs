//! `spirv_asm_core::assemble` against `spirv_asm::assemble`, which other tests hold to the words of `spirv-as`.

#[path = "../../tests/support/mod.rs"]
mod support;

use spirv_asm_core::{Disassembler, Error, assemble};

const NEEDS_OPTIONS: &str = "the options of a `; spvasm:` line need the crate `spirv-asm`";

fn needs_options(error: &Error) -> bool {
    error.diagnostics().iter().any(|diagnostic| diagnostic.message() == NEEDS_OPTIONS)
}

#[test]
fn every_case_without_options_gives_the_same_words_or_errors() {
    for case in support::cases("") {
        match assemble(&case.text) {
            Err(error) if needs_options(&error) => {
                assert!(String::from_utf8_lossy(&case.text).contains("spvasm:"), "{}", case.name);
            }
            outcome => assert_eq!(outcome, spirv_asm::assemble(&case.text), "{}", case.name),
        }
    }
}

#[test]
fn a_lossless_text_gives_its_words_back() {
    for case in support::cases("accept") {
        let Ok(mut words) = assemble(&case.text) else { continue };
        // Another generator and a looser bound, which only the lossless header can state.
        words[2] = 0x0008_000b;
        words[3] += 7;
        let text = Disassembler::new().lossless(true).disassemble(&words).unwrap().into_text();
        assert_eq!(assemble(text), Ok(words), "{}", case.name);
    }
}

#[test]
fn a_line_of_options_is_refused_wherever_it_stands() {
    for (text, line) in [("; spvasm: --arrange\nOpNop", 1), ("OpNop\nOpNop ;spvasm: --infer", 2)] {
        let error = assemble(text).unwrap_err();
        assert!(needs_options(&error), "{error}");
        assert_eq!(error.diagnostics()[0].location().line(), line);
    }
}

#[test]
fn what_only_resembles_a_line_of_options_is_read_as_spirv_asm_reads_it() {
    for text in ["; spvasm --arrange", "; spvasm run: --groups 2", "%s = OpString \"; spvasm: --arrange\""] {
        assert_eq!(assemble(text), spirv_asm::assemble(text), "{text}");
    }
}
