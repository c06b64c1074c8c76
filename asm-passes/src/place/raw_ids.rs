//! Refuses a raw word in the place of an id. Arranging numbers the ids afresh, so the word would mean any of them.

use spirv_asm_core::diagnostic::{Check, Code, Log, Message};
use spirv_asm_core::grammar::WordKind;
use spirv_asm_ir::Module;

pub fn refuse_raw_ids(module: &Module, log: &mut Log) {
    let Some(decoded) = module.with_raw_words_decoded() else { return };
    // Raw words can make one statement several instructions, but the words stay in step.
    let mut read_as = decoded.instructions().flat_map(|instruction| instruction.kinds());
    for statement in module.instructions() {
        let kinds = statement.kinds().iter().zip(&mut read_as);
        if kinds.filter(|(written, read)| **written == WordKind::Raw && read.is_id()).count() > 0 {
            // The id that the word happens to mean should cause no further findings.
            for check in [Check::OperandKind, Check::TypeMismatch, Check::Dominance] {
                log.allow(check);
            }
            log.error(Code::RAW_WORDS, statement.span(), || {
                Message::new("a raw word stands for an id here, and arranging gives the ids new numbers")
                    .help("write the id's name, or preserve numeric ids")
            });
        }
    }
}
