//! Finds the common ways in which a module that assembles is invalid.
//!
//! A false alarm is worse than a miss, so whatever an unreadable instruction could explain stays quiet.

mod blocks;
mod interface;
mod module;
mod order;
mod requirements;
mod sections;
mod types;

use module::{Instruction, Module};

use crate::assemble::Built;
use crate::binary::instructions;
use crate::decode::Decoder;
use crate::diagnostic::Log;
use crate::grammar::Opcode;
use crate::parse::ChosenVersion;

pub(crate) fn check(built: &Built, text: &[u8], version: ChosenVersion, log: &mut Log) {
    let words = &built.listing.words;
    let module = Module::new(built, text, version);
    let mut requirements = requirements::Requirements::declared_in(&module);
    let mut sections = sections::Sections::default();
    let mut blocks = blocks::Blocks::default();
    let mut types = types::Types::default();
    let mut order = order::Order::default();
    let mut interfaces = interface::Interfaces::default();

    let mut decoder = Decoder::for_module(words);
    for (offset, words) in instructions(words) {
        let Ok(entry) = decoder.decode(words) else {
            let entry = Opcode::of(words[0]).entry();
            order.pass_unreadable(entry);
            sections.pass_unreadable(entry, offset, &module, log);
            blocks.pass_unreadable(entry, offset);
            continue;
        };
        decoder.learn(entry, words);
        let set = entry.opcode().is_extended().then(|| decoder.set(crate::binary::Id(words[3]))).flatten();
        let is_remark =
            entry.opcode().is_line() || set.is_some_and(|set| set.is_non_semantic() || set.is_debug_info());
        let instruction = Instruction { offset, entry, words, fields: &decoder.fields, is_remark };

        requirements.check(instruction, &module, log);
        types.check(instruction, &module, log);
        let is_code = sections.check(instruction, &module, log);
        if is_code {
            blocks.check(instruction, &module, log);
        } else {
            order.note(instruction, &module);
        }
        interfaces.note(instruction, is_code, &module);
    }
    let declarations = sections.finish(&module, log);
    order.check(&declarations, &module, log);
    blocks.finish_function(&module, log);
    interfaces.check(&module, log);
}
