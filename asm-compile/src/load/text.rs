//! The steps from a text to its module, and the order of the passes.

use super::Loaded;
use super::legalize::legalize_text;
use crate::options::{Linkage, Options, Switch, VersionChoice};
use spirv_asm_check::{check_lossless_header, check_module, check_text_as_encoded};
use spirv_asm_core::assemble::report_root_cause;
use spirv_asm_core::diagnostic::{Check, Log, Sources};
use spirv_asm_core::grammar::LinkageType;
use spirv_asm_core::parse::{Detail, Dialect, Ids, ParseOptions, Preamble};
use spirv_asm_ir::{Input, Instruction, Module, ReadFrom, Section, Source};
use spirv_asm_passes::infer::{infer_module, read_late_cases};
use spirv_asm_passes::place;

/// A text with its module, which is as it was written until a pass runs. The editor and patterns run passes of their own choice.
pub struct ParsedText<'a> {
    pub sources: Sources<'a>,
    pub ids: Ids,
    pub module: Module,
    pub options: Options,
    pub log: Log,
    preamble: Preamble,
}

impl<'a> ParsedText<'a> {
    pub fn new(sources: Sources<'a>, dialect: Dialect, options: Options, mut log: Log) -> Self {
        let mut plain = options.plain();
        match options.version {
            VersionChoice::Target => {}
            VersionChoice::Comment => plain.env = None,
            VersionChoice::Of(env) => plain.env = Some(env),
        }
        let parse_options = ParseOptions {
            dialect,
            detail: Detail::Operands,
            will_be_placed: options.arranges(),
            will_be_legalized: options.legalizes(),
            will_be_inferred: options.has(Switch::Infer),
            version: None,
        };
        let (preamble, listing, ids) = plain.parse(&sources, parse_options, &mut log);
        let mut module = Module::from_text(listing, &ids, preamble.version);
        module.may_reassign = options.legalizes();
        Self { sources, ids, module, options, log, preamble }
    }

    /// The order of the passes. Arranging and checking go on after a syntax error, so that one run shows every mistake.
    pub(crate) fn run_passes(&mut self) {
        self.options.checks.target.will_be_linked |= self.is_part_to_link();
        let Self { sources, ids, module, options, log, preamble } = self;
        let target = options.checks.target;
        let infers = options.has(Switch::Infer);
        let renumbers = !ids.preserves_numbers();
        if infers {
            infer_module(module, sources, ids, target, log);
        } else if options.arranges() {
            place::store_initializers(module, place::ContinuedFunction::default());
            place::arrange(module, ReadFrom::Text(sources, ids), log);
        }
        if options.legalizes() && !infers {
            read_late_cases(module, sources, ids, log);
        }
        if options.arranges() {
            place::fit_interfaces(module, preamble.earliest_version..=preamble.latest_version, log);
            if renumbers {
                if !log.has_errors() {
                    place::refuse_raw_ids(module, log);
                }
                module.renumber();
            }
            // After an error, such as a cycle, the order of the declarations is no mistake of its own.
            if log.has_errors() {
                log.allow(Check::DeclarationOrder);
            }
        }
        if options.legalizes() {
            legalize_text(module, ReadFrom::Text(sources, ids), target, options.removals(), log);
        } else if options.has_checks() {
            let decoded = module.with_raw_words_decoded_around_holes();
            let source = Source::text(decoded.as_ref().unwrap_or(module), sources, ids);
            if check_text_as_encoded(source, decoded.is_some(), log) {
                check_module(source, target, log);
            }
        }
        if let Some(lossless) = preamble.lossless.as_ref().filter(|_| options.has_checks()) {
            let header = options.plain().header(preamble, module.bound());
            check_lossless_header(Source::text(module, sources, ids), header, &lossless.framing, log);
        }
        if options.has(Switch::DebugNames) && !log.has_errors() {
            place::add_debug_names(module, &sources.text, ids);
        }
        // Numbering by first mention makes `spirv-as` give the same words for the module's text.
        // An unreadable instruction prevents that, since its raw words may hold id numbers.
        if infers && renumbers && module.instructions().all(Instruction::is_readable) {
            module.renumber();
        }
    }

    fn is_part_to_link(&self) -> bool {
        let may_link = match self.options.linkage {
            Linkage::AsTarget => false,
            Linkage::InLibraries => self.module.section(Section::EntryPoints).next().is_none(),
            Linkage::Anywhere => true,
        };
        let mut annotations = self.module.section(Section::Annotations);
        may_link && annotations.any(|annotation| annotation.enumerant::<LinkageType>().is_some())
    }

    /// If the errors have a single cause, such as a text in another language, it replaces them.
    pub fn into_loaded(self) -> Loaded<'a> {
        let Self { sources, ids, module, options, mut log, preamble } = self;
        let is_unreadable = report_root_cause(&sources, options.arranges(), &mut log);
        let header = options.plain().header(&preamble, module.bound());
        let framing = preamble.lossless.unwrap_or_default().framing;
        let input = Input::Text(sources, Box::new(ids));
        Loaded { module, input, options, log, header, framing, is_unreadable }
    }
}
