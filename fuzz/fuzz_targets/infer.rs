//! What inference accepts passes the checks as a binary, and its text leaves nothing more to infer.
//! A text that is valid as it stands keeps its functions.

#![no_main]

use spirv_asm_compile::{Assembler, check};
use spirv_asm_core::Disassembler;
use spirv_asm_fuzz::{
    Shape, assert_no_diff, assert_valid, assert_well_formed, bytes_of, may_evade_checks, mutate, reached,
    reached_deep, validator, words_of,
};

fn code(words: &[u32]) -> Option<Vec<u64>> {
    let mut code = Vec::from_iter(Shape::of(words)?.functions().iter().map(|it| it.code));
    code.sort_unstable();
    Some(code)
}

spirv_asm_fuzz::target!(mutate::instruction, |text: &[u8]| {
    let assembler = Assembler::new().infer(true);
    let inferred =
        assembler.clone().debug_names(text.len().is_multiple_of(2)).source_map(true).assemble(text);
    let (Ok(inferred), false) = (inferred.inspect_err(assert_well_formed), may_evade_checks(text)) else {
        return;
    };
    reached_deep("inferred");
    assert_valid(inferred.words());
    let as_written = words_of(text).filter(|words| check(words).is_ok());
    as_written.iter().for_each(|words| validator::assert_stays_valid(&[words], inferred.words()));
    if let Some((before, after)) = as_written.and_then(|words| code(&words).zip(code(inferred.words()))) {
        reached("valid already");
        assert!(before == after, "a function has changed");
    }
    let whole = Disassembler::new().raw_ids(true).disassemble(inferred.words()).unwrap();
    // The disassembly has no `; spvasm:` line, and so loses an environment that the text has named.
    let names_env = String::from_utf8_lossy(text).contains("--target-env");
    if whole.warnings().is_empty() && !text.contains(&b'!') && !names_env {
        reached("inferred again");
        let again = assembler.assemble(whole.text()).unwrap_or_else(|error| panic!("again: {error}"));
        assert_no_diff(&bytes_of(inferred.words()), &bytes_of(again.words()));
    }
});
