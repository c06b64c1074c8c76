//! Reads a text that is to be linked, under its own `; spvasm:` line.

use super::options::TextOptions;
use super::{Assembler, options_comment};
use spirv_asm_core::diagnostic::{Check, Code, Log, Sources, Span, Strictness};
use spirv_asm_core::parse::{Detail, Dialect, Ids, Preamble, wrong_encoding};
use spirv_asm_core::target::VersionOrigin;
use spirv_asm_ir::module::Module;
use spirv_asm_ir::target::Target;

pub struct TextToLink {
    /// The module is broken if the log has errors.
    pub module: Module,
    pub ids: Ids,
    pub target: Target,
    pub allowed: Vec<Check>,
}

/// The text's own environment and version take precedence over those of `target`. Every check runs, and
/// unless the text is legalized only those that linking relies on give errors.
pub fn read_to_link(sources: &Sources<'_>, target: Target, allowed: &[Check]) -> (Option<TextToLink>, Log) {
    let mut log = Log::strict();
    if let Some(message) = wrong_encoding(&sources.text) {
        log.error(Code::ENCODING, Span::default(), || message);
    }
    let in_text = options_comment::read(sources, false, &mut log);
    if log.has_errors() {
        return (None, log);
    }
    let stated = Preamble::read(sources, None, false, &mut Log::muted()).version;
    let states_version = matches!(stated.origin, VersionOrigin::Comment(_));
    let env_for_version = in_text.target.env.or(target.env.filter(|_| !states_version));

    let mut given = TextOptions::default();
    given.target = target;
    given.allowed = allowed.into();
    let assembler =
        Assembler { options: in_text.or(given), ..Assembler::new() }.check_at_least(Strictness::Linking);
    let mut log = assembler.log();
    for check in Check::FOR_LINKING {
        log.deny(check);
    }
    let mut preamble = Preamble::read(sources, env_for_version, true, &mut log);
    let (listing, ids) =
        assembler.parse(sources, &mut preamble, Dialect::Standard, Detail::Operands, &mut log);
    let mut module = Module::from_text(listing, &ids, preamble.version);
    assembler.run_passes(&mut module, &preamble, sources, &ids, &mut log);
    if let Some(decoded) = (!log.has_errors()).then(|| module.with_raw_words_decoded()).flatten() {
        module = decoded;
    }
    if assembler.report_root_cause(sources, &mut log) {
        return (None, log);
    }
    let TextOptions { target, allowed, .. } = assembler.options;
    (Some(TextToLink { module, ids, target, allowed }), log)
}
