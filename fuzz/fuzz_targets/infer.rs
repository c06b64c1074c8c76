//! What inference accepts passes the checks as a binary, and its text leaves nothing more to infer.

#![no_main]

use spirv_asm_core::{Assembler, Disassembler};
use spirv_asm_fuzz::{
    assert_no_diff, assert_valid, assert_well_formed, bytes_of, may_evade_checks, mutate, reached,
};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let assembler = Assembler::new().infer(true);
    let inferred =
        assembler.clone().debug_names(text.len().is_multiple_of(2)).source_map(true).assemble(text);
    let (Ok(inferred), false) = (inferred.inspect_err(assert_well_formed), may_evade_checks(text)) else {
        return;
    };
    reached("inferred");
    assert_valid(inferred.words());
    let whole = Disassembler::new().raw_ids(true).disassemble(inferred.words()).unwrap();
    if whole.warnings().is_empty() && !text.contains(&b'!') {
        reached("inferred again");
        let again = assembler.assemble(whole.text()).unwrap_or_else(|error| panic!("again: {error}"));
        assert_no_diff(&bytes_of(inferred.words()), &bytes_of(again.words()));
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
