//! Reads a text for the editor, which needs the module as it was written, even if it has errors.

use super::Assembler;
use super::options::Switch;
use spirv_asm_core::diagnostic::{Log, Sources};
use spirv_asm_core::id::Id;
use spirv_asm_core::parse::{Detail, Dialect, Ids, Preamble, WrittenId};
use spirv_asm_ir::module::{Handle, Instruction, Module, Place, Source};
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
    pub is_arranged: bool,
    pub is_inferred: bool,
}

impl InferredModule {
    /// A `; spvasm:` line with a mistake sets nothing.
    pub fn of(text: &[u8]) -> Self {
        let sources = Sources::new(&[("", text)]).into_owned();
        let assembler = Assembler::new().with_options_of(&sources).unwrap_or_default();
        let chosen = &assembler.options;
        let mut log = assembler.log();
        let mut preamble = Preamble::read(&sources, chosen.target.env, true, &mut Log::muted());
        let (listing, ids) =
            assembler.parse(&sources, &mut preamble, Dialect::Standard, Detail::Operands, &mut log);
        let mut module = Module::from_text(listing, &ids, preamble.version);
        let instructions = module.instructions().filter(|instruction| !instruction.origin().is_implied());
        let mentions = instructions.clone().flat_map(Instruction::ids);
        let unnamed = mentions.filter(|operand| ids.written(operand.id) != WrittenId::Name);
        let placeholders = unnamed.map(|operand| (operand.id, operand.place)).collect();
        let written = instructions.map(|instruction| instruction.handle).collect();
        let is_arranged = chosen.arranges();
        let is_inferred = chosen.has(Switch::Infer);
        module.may_reassign = chosen.legalizes();
        if is_inferred {
            infer_module(&mut module, &sources, &ids, chosen.target, &mut log);
        }
        Self { sources, module, ids, written, placeholders, is_arranged, is_inferred }
    }

    pub fn source(&self) -> Source<'_> {
        Source::text(&self.module, &self.sources, &self.ids)
    }
}
