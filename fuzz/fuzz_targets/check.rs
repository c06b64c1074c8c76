//! Checking never panics, and changes no word.

#![no_main]

use spirv_asm_compile::{Assembler, assemble};

spirv_asm_fuzz::target!(|text: &[u8]| {
    match Assembler::new().check(true).source_map(true).assemble(text) {
        Ok(checked) => assert_eq!(Ok(checked.into_words()), assemble(text)),
        Err(error) => assert!(!error.diagnostics()[0].to_string().is_empty()),
    }
});
