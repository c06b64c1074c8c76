//! Reads a text that is to be run, under its own `; spvasm:` line.

use super::options::Switch;
use super::Assembler;
use crate::check::Target;
use crate::diagnostic::{Check, Error, Log, Sources};
use crate::module::Module;
use crate::parse::{Detail, Dialect, Ids, Preamble};
use crate::target::TargetEnv;

pub(crate) struct TextToRun {
    /// It is broken if the log has errors.
    pub module: Module,
    pub ids: Ids,
    pub log: Log,
}

impl Assembler {
    /// What a module is checked for, and the checks that are turned off.
    pub(crate) fn checking(&self) -> (Target, &[Check]) {
        (self.options.target, &self.options.allowed)
    }

    /// With the text's own options and every check. Promoting drops loads, so it is left out where they are `to_be_watched`.
    pub(crate) fn for_running(&self, sources: &Sources<'_>, to_be_watched: bool) -> Result<Self, Error> {
        let mut options = self.with_options_of(sources)?.options;
        if to_be_watched && options.has(Switch::Promote) {
            options.set(Switch::Promote, false);
            options.set(Switch::Legalize, true);
        }
        Ok(Self { options, ..Self::new() }.check(true))
    }

    /// `version` chooses the version in the place of the options.
    pub(crate) fn read_to_run(&self, sources: &Sources<'_>, version: Option<TargetEnv>) -> TextToRun {
        let mut log = self.log();
        let mut preamble = Preamble::read(sources, version.or(self.options.target.env), true, &mut log);
        let (listing, ids) =
            self.parse(sources, &mut preamble, Dialect::Standard, Detail::Operands, &mut log);
        let mut module = Module::from_text(listing, &ids, preamble.version);
        self.run_passes(&mut module, &preamble, sources, &ids, &mut log);
        self.name_the_cause(sources, &mut log);
        let decoded = (!log.has_errors()).then(|| module.with_raw_words_decoded()).flatten();
        TextToRun { module: decoded.unwrap_or(module), ids, log }
    }
}
