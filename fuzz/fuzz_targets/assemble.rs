//! Any bytes give words or a well-formed error, however ids are numbered.

#![no_main]

use spirv_asm_compile::Assembler;
use spirv_asm_core::Severity;

spirv_asm_fuzz::target!(|text: &[u8]| {
    for preserve in [false, true] {
        if let Err(error) = Assembler::new().preserve_numeric_ids(preserve).assemble(text) {
            assert!(error.diagnostics().iter().any(|it| it.severity() == Severity::Error));
            assert!(error.diagnostics().iter().all(|it| text.get(it.location().range()).is_some()));
            assert!(
                !error.to_string().contains(|character: char| character.is_control() && character != '\n')
            );
        }
    }
});
