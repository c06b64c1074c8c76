//! A module from an rspirv module, by way of its words.

use rspirv::binary::{Assemble};
use rspirv::{dr};

use spirv_asm_core::binary::{HEADER_WORDS, Header};
use spirv_asm_core::target::{Version};

/// The binary that [`Module::from_binary`](super::Module::from_binary) reads, of a module that may be unfinished.
///
/// An rspirv builder sets the bound only when it is finished, so the bound is computed from the ids here.
pub fn rspirv_words(module: &dr::Module) -> Vec<u32> {
    let version = module.header.as_ref().map_or(Version::LATEST, |header| Version(header.version));
    let mut words = Vec::with_capacity(HEADER_WORDS);
    let highest = module.all_inst_iter().flat_map(mentioned_ids).max().unwrap_or(0);
    words.extend(Header { version, generator: 0, bound: highest.saturating_add(1), schema: 0 }.words());
    for instruction in module.all_inst_iter() {
        instruction.assemble_into(&mut words);
    }
    words
}

fn mentioned_ids(instruction: &dr::Instruction) -> impl Iterator<Item = u32> {
    let operands = instruction.operands.iter().filter_map(dr::Operand::id_ref_any);
    operands.chain(instruction.result_type).chain(instruction.result_id)
}
