//! Reads a text for the editor, which needs the module as it was written, even if it has errors.

use super::Surroundings;
use spirv_asm_compile::{IncludedFile, Options, ParsedText, Switch};
use spirv_asm_core::diagnostic::{Log, Sources};
use spirv_asm_core::id::Id;
use spirv_asm_core::parse::{Dialect, Ids, WrittenId};
use spirv_asm_ir::{Handle, Instruction, Module, Place, Source};
use spirv_asm_passes::infer::infer_module;

/// The module after inference, but before legalizing changes its code.
pub struct InferredModule {
    pub sources: Sources<'static>,
    pub module: Module,
    pub ids: Ids,
    /// The instructions of the text, in its order. Merging may have dropped some from the module.
    pub written: Vec<Handle>,
    /// Each `_` and each number written in place of an id, with the operand that holds the inferred id.
    pub placeholders: Vec<(Id, Place)>,
    pub included: Vec<IncludedFile>,
    pub is_arranged: bool,
    pub is_inferred: bool,
}

impl InferredModule {
    /// A `; spvasm:` line sets the options before its first mistake.
    pub fn of(text: &[u8], surroundings: &Surroundings) -> Self {
        let (name, assembler) = surroundings.assembler();
        let (sources, options) =
            Options::of(&assembler).read_texts_alone(&[(&name, text)], &mut Log::muted());
        let sources = sources.into_owned();
        let log = options.text_log();
        let ParsedText { sources, ids, mut module, options, mut log, .. } =
            ParsedText::new(sources, Dialect::Standard, options, log);
        let instructions = module
            .instructions()
            .filter(|own| !own.origin().is_implied() && !sources.is_included(own.span()));
        let mentions = instructions.clone().flat_map(Instruction::ids);
        let unnamed = mentions.filter(|operand| ids.written(operand.id) != WrittenId::Name);
        let placeholders = unnamed.map(|operand| (operand.id, operand.place)).collect();
        let written = instructions.map(|instruction| instruction.handle).collect();
        let is_arranged = options.arranges();
        let is_inferred = options.has(Switch::Infer);
        if is_inferred {
            infer_module(&mut module, &sources, &ids, options.checks.target, &mut log);
        }
        Self {
            sources,
            module,
            ids,
            written,
            placeholders,
            included: options.included,
            is_arranged,
            is_inferred,
        }
    }

    pub fn source(&self) -> Source<'_> {
        Source::text(&self.module, &self.sources, &self.ids)
    }
}
