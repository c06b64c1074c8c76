//! What legalizing gives is valid, does what its input does, and stays as it is when legalized again.
//! A valid module keeps its words.

#![no_main]

use spirv_asm_compile::{Assembler, Legalizer, check, legalize};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_fuzz::effects::assert_same_effects;
use spirv_asm_fuzz::{
    assert_valid, assert_well_formed, may_evade_checks, mutate, reached, reached_deep, validator, words_of,
};

spirv_asm_fuzz::target!(mutate::instruction, |input: &[u8]| {
    let words = words_of(input);
    for promote in [false, true] {
        let legalizer = Legalizer::new().promote(promote);
        if !holds_binary(input) {
            let legal = Assembler::new().legalize(true).promote(promote).source_map(true).assemble(input);
            if let (Ok(legal), false) = (legal.inspect_err(assert_well_formed), may_evade_checks(input)) {
                reached("a text is legalized");
                assert_valid(legal.words());
            }
        }
        let Some(words) = &words else {
            let _ = legalizer.legalize_file("input", input).inspect_err(assert_well_formed);
            return;
        };
        let legal = legalizer.legalize(words).inspect_err(assert_well_formed);
        if check(words).is_ok() {
            reached("valid already");
            // The words of an instruction without a grammar may be ids, so it is refused.
            let legal = legal.as_ref().map(|it| it.words()).map_err(|error| error.to_string());
            // The checks, like `spirv-val`, let an interface omit what only a callback uses. Legalizing lists it.
            let callers = ["OpCooperativeMatrixPerElementOp", "OpCooperativeMatrixReduce", "DecodeFunc"];
            let has_callback = spirv_asm::disassemble(words)
                .is_ok_and(|text| callers.iter().any(|caller| text.contains(caller)));
            match legal {
                Ok(legal) => assert!(promote || has_callback || legal == words, "a valid module has changed"),
                Err(error) => assert!(error.contains("no known grammar"), "valid and refused: {error}"),
            }
        }
        let Ok(legal) = legal else { return };
        if legal.words() != words {
            reached_deep(if promote { "changed with promotion" } else { "changed" });
            assert_valid(legal.words());
            validator::assert_stays_valid(&[words], legal.words());
            assert!(legalize(legal.words()).unwrap() == legal.words(), "a second time changes it");
            if assert_same_effects(words, legal.words()) > 0 {
                reached("effects compared");
            }
        }
    }
});
