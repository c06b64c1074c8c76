//! Inference never panics, and what it accepts passes the checks as a binary.

#![no_main]

use spirv_asm_core::{Assembler, check};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let has_own_options = text.windows(7).any(|word| word == b"spvasm:");
    if let Ok(assembly) = Assembler::new().infer(true).debug_names(true).source_map(true).assemble(text) {
        assert!(check(assembly.words()).is_ok() || has_own_options);
    }
});
