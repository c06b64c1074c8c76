//! Formatting changes only white space, keeps the words, and changes nothing the second time.

#![no_main]

use spirv_asm_compile::assemble;
use spirv_asm_core::format::format;
use spirv_asm_fuzz::{assert_well_formed, mutate, reached, reached_deep};

fn ink(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| !b" \t\r\n".contains(byte))
}

spirv_asm_fuzz::target!(mutate::layout, |text: &[u8]| {
    let words = assemble(text).ok();
    let Ok(once) = format("input", text).inspect_err(assert_well_formed) else {
        return assert!(words.is_none(), "it assembles and is refused");
    };
    match words {
        Some(_) => reached_deep("it assembles"),
        None => reached("it does not assemble"),
    }
    let shown = once.text.escape_ascii();
    assert!(ink(text).eq(ink(&once.text)), "more than white space has changed: {shown}");
    assert!(assemble(&once.text).ok() == words, "the words have changed: {shown}");
    let twice = format("input", &once.text).unwrap().text;
    assert!(twice == once.text, "a second time changes it:\n{shown}\n{}", twice.escape_ascii());
});
