//! `spvasm legalize`.

use crate::args::{AsArgs, LegalizeArgs, with_checking};
use crate::assemble::{assemble_texts, read_module, write};
use crate::report::{Reported, Reporter, refuse_arguments};
use crate::validate;
use spirv_asm_compile::{Assembler, Legalizer};
use spirv_asm_core::foreign::holds_binary;

pub fn legalize(LegalizeArgs { promote, assembling: args }: &LegalizeArgs) -> Result<(), Reported> {
    match &read_module(args)?[..] {
        // Only text can be arranged, and the assembler says so of a binary.
        [(name, bytes)] if holds_binary(bytes) && !args.reading.arrange => {
            legalize_binary(name, bytes, args, Legalizer::new().promote(*promote))
        }
        texts => {
            let assembler = Assembler::new().legalize(true);
            let assembler = if *promote { assembler.promote(true) } else { assembler };
            let reporter = Reporter::new(args.reading.checking.message_format);
            assemble_texts(texts, args, assembler, &args.writing.output, reporter)
        }
    }
}

fn legalize_binary(name: &str, bytes: &[u8], args: &AsArgs, legalizer: Legalizer) -> Result<(), Reported> {
    if args.debug_names || args.generator.is_some() {
        refuse_arguments("--debug-names and --generator are for text, and the input is a binary");
    }
    let reading = &args.reading;
    let reporter = Reporter::new(args.reading.checking.message_format);
    let legalizer = with_checking!(legalizer, reading.checking, reading.target_env);
    let legal = legalizer.legalize_file(name, bytes).map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(legal.warnings(), legal.omitted_warnings());
    if reading.checking.validate {
        let bytes = Vec::from_iter(legal.words().iter().flat_map(|word| word.to_le_bytes()));
        validate::binary(&format!("{name}, legalized"), &bytes, reading, reporter)?;
    }
    write(&legal, args.writing.emit, &args.writing.output, reporter)
}
