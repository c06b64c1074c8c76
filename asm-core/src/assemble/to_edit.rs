//! Reads a text for an editor's questions, which are about what was written, however broken that is.

use super::Assembler;
use super::options::Switch;
use crate::diagnostic::{Log, Sources};
use crate::id::Id;
use crate::infer::infer_module;
use crate::module::{Handle, Module, Place, Source};
use crate::parse::{Detail, Dialect, Ids, Preamble, WrittenId};

/// The module after inference, but before legalizing changes its code.
pub(crate) struct InferredModule {
    pub sources: Sources<'static>,
    pub module: Module,
    pub ids: Ids,
    /// The instructions of the text, in its order. Merging may have dropped some from the module.
    pub written: Vec<Handle>,
    /// Each `_` and each number for an id, with the place that holds what it became.
    pub placeholders: Vec<(Id, Place)>,
    pub is_arranged: bool,
    pub is_inferred: bool,
}

impl InferredModule {
    /// A `; spvasm:` line with a mistake sets nothing.
    pub fn of(text: &[u8]) -> Self {
        let sources = Sources::new(&[("", text)]).into_owned();
        let assembler = Assembler::new().with_options_of(&sources).unwrap_or_default();
        let (chosen, mut log) = (&assembler.options, assembler.log());
        let mut preamble = Preamble::read(&sources, chosen.target.env, true, &mut Log::muted());
        let (listing, ids) =
            assembler.parse(&sources, &mut preamble, Dialect::Standard, Detail::Operands, &mut log);
        let mut module = Module::from_text(listing, &ids, preamble.version);
        let instructions = module.instructions().filter(|it| !it.origin().is_implied());
        let mentions =
            instructions.clone().flat_map(|it| it.ids()).filter(|it| ids.written(it.id) != WrittenId::Name);
        let (placeholders, written) =
            (mentions.map(|it| (it.id, it.place)).collect(), instructions.map(|it| it.handle).collect());
        let (is_arranged, is_inferred) = (chosen.arranges(), chosen.has(Switch::Infer));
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
