//! Checking a binary never panics, and every finding can be shown.

#![no_main]

use spirv_asm_core::Checker;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = Checker::new().check_file("input", bytes) {
        assert!(!error.diagnostics()[0].to_string().contains('\x1b'));
    }
});
