//! A module from an rspirv module, by way of its words.

use rspirv::binary::Assemble;
use rspirv::dr;

use crate::binary::{HEADER_WORDS, Header};
use crate::target::Version;

/// The binary that [`Module::from_binary`](super::Module::from_binary) reads, of a module that may be unfinished.
///
/// A builder sets the bound only when it gives up its module, so this header has the largest one.
pub(crate) fn rspirv_words(module: &dr::Module) -> Vec<u32> {
    let version = module.header.as_ref().map_or(Version::LATEST, |header| Version(header.version));
    let mut words = Vec::with_capacity(HEADER_WORDS);
    words.extend(Header { version, generator: 0, bound: u32::MAX, schema: 0 }.words());
    module.all_inst_iter().for_each(|instruction| instruction.assemble_into(&mut words));
    words
}
