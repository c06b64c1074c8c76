//! Reads a text that is to be run, under its own `; spvasm:` line.

use super::options::Switch;
use super::{Assembler, TextModule};
use spirv_asm_core::diagnostic::{Check, Error, Sources};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::target::Target;

impl Assembler {
    /// What a module is checked for, and the checks that are turned off.
    pub fn checking(&self) -> (Target, &[Check]) {
        (self.options.target, &self.options.allowed)
    }

    /// This assembler with the text's own options and every check.
    /// Promotion is turned off if values are `to_be_watched`, since it removes loads.
    pub fn for_running(&self, sources: &Sources<'_>, to_be_watched: bool) -> Result<Self, Error> {
        let mut options = self.with_options_of(sources)?.options;
        if to_be_watched && options.has(Switch::Promote) {
            options.set(Switch::Promote, false);
            options.set(Switch::Legalize, true);
        }
        Ok(Self { options, ..Self::new() }.check(true))
    }

    /// As [`Self::read_module`], with raw words decoded.
    pub fn read_to_run(&self, sources: &Sources<'_>, version: Option<TargetEnv>) -> TextModule {
        let TextModule { module, ids, log } = self.read_module(sources, version);
        let decoded = (!log.has_errors()).then(|| module.with_raw_words_decoded()).flatten();
        TextModule { module: decoded.unwrap_or(module), ids, log }
    }
}
