//! Arranging never panics, and gives words whenever a mistake is not reported.

#![no_main]

use spirv_asm_compile::Assembler;
use spirv_asm_core::disassemble;

spirv_asm_fuzz::target!(|text: &[u8]| {
    let assembler = Assembler::new().arrange(true).debug_names(true).source_map(true);
    let (first, second) = text.split_at(text.len() / 2);
    let _ = assembler
        .clone()
        .check(true)
        .preserve_numeric_ids(true)
        .assemble_files(&[("a", first), ("b", second)]);
    if let Ok(assembly) = assembler.assemble(text) {
        disassemble(assembly.words()).unwrap();
    }
});
