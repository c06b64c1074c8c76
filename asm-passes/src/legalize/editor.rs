//! Collects the changes that one legalizing pass makes to a module.
//!
//! An [`IrEditor`] is a [`Builder`] that also replaces the blocks of functions, and passes names and decorations on to
//! new ids. Until [`IrEditor::finish`], the outline and the definitions in functions are those from before the pass.

use std::ops::{Deref, DerefMut};

use super::annotations::{self, DerivedId, Inheritance};
use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported, Span};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{
    Block, BlockIndex, Builder, FunctionIndex, Handle, Item, Module, ReadFrom, Section, Source, terms,
};

pub(super) type Blocks = DenseMap<BlockIndex, Block>;

/// Why a function cannot be legalized.
pub(super) struct Refusal {
    pub code: Code,
    pub span: Span,
    pub message: Message,
}

impl Refusal {
    pub fn report(self, log: &mut Log) -> Reported {
        log.error(self.code, self.span, || self.message);
        Reported
    }
}

/// The span of an instruction, or the empty span if there is none.
pub(super) fn span_of(module: &Module, instruction: Option<Handle>) -> Span {
    instruction.map(|handle| module.get(handle).span()).unwrap_or_default()
}

pub(super) struct IrEditor<'m> {
    builder: Builder<'m>,
    input: ReadFrom<'m>,
    new_blocks: Vec<(FunctionIndex, Blocks)>,
    derived_ids: Vec<DerivedId>,
    /// By an id's index, the value that takes its place.
    replacements: Vec<Option<Id>>,
}

impl<'m> IrEditor<'m> {
    pub fn new(module: &'m mut Module, input: ReadFrom<'m>) -> Self {
        let builder = Builder::new(module);
        Self { builder, input, new_blocks: Vec::new(), derived_ids: Vec::new(), replacements: Vec::new() }
    }

    pub fn source(&self) -> Source<'_> {
        self.input.source(self.module)
    }

    pub fn blocks(&self, function: FunctionIndex) -> Blocks {
        self.module.outline().functions[function].blocks.clone()
    }

    pub fn set_blocks(&mut self, function: FunctionIndex, blocks: Blocks) {
        self.new_blocks.push((function, blocks));
    }

    /// A new id for one of the values of `from`, which inherits its name and decorations.
    pub fn derive_id(&mut self, from: Id, inheritance: Inheritance) -> Id {
        let to = self.new_id(Some(from));
        self.inherit(from, to, inheritance);
        to
    }

    pub fn inherit(&mut self, from: Id, to: Id, inheritance: Inheritance) {
        self.derived_ids.push(DerivedId { from, to, inheritance });
    }

    /// Whether an instruction of a function gives the value. A constant serves others too, so it inherits no name.
    pub fn is_computed(&self, value: Id) -> bool {
        let module = &*self.module;
        module.definition(value).is_some_and(|code| module.outline().function_of(code.handle).is_some())
    }

    /// Records that `value` replaces `id`. Operands change only at [`Self::use_replacements`].
    pub fn replace(&mut self, id: Id, value: Id) {
        self.replacements.resize(self.builder.module.id_count(), None);
        // Unreachable blocks may use a load's result before the load, which then reads its own result.
        self.replacements[id.index()] = Some(value).filter(|&value| value != id);
    }

    /// The id itself, unless it has been replaced.
    pub fn replacement(&self, id: Id) -> Id {
        follow(&self.replacements, id)
    }

    pub fn use_replacements(&mut self, instruction: Handle) {
        self.builder.module.map_ids(instruction, |id| follow(&self.replacements, id));
    }

    /// `incoming` has pairs of a value and a parent's label.
    pub fn phi(
        &mut self,
        type_id: Id,
        result: Id,
        incoming: &[[Id; 2]],
        span: Span,
    ) -> Result<Handle, Refusal> {
        const MAX_PARENTS: usize = (MAX_INSTRUCTION_WORDS - 3) / 2;
        let count = incoming.len();
        if count > MAX_PARENTS {
            let text =
                format!("{count} branches meet with a value from here, and an `OpPhi` holds {MAX_PARENTS}");
            return Err(Refusal { code: Code::LIMIT, span, message: Message::new(text) });
        }
        Ok(self.create(op::Phi, span, terms![type_id, result, incoming.as_flattened()]))
    }

    /// Makes the changes part of the module. Returns whether there were any.
    pub fn finish(mut self) -> Result<bool, Refusal> {
        if self.new_blocks.is_empty() {
            return Ok(false);
        }
        let mut is_dropped = DenseMap::filled(self.module.id_count(), false);
        let result = |handle| self.module.get(handle).result();
        for (function, new_blocks) in &self.new_blocks {
            let old = &self.module.outline().functions[*function];
            for id in old.blocks.values().iter().flat_map(Block::handles).filter_map(result) {
                is_dropped[id] = true;
            }
            let kept = old.header.iter().copied().chain(new_blocks.values().iter().flat_map(Block::handles));
            for id in kept.filter_map(result) {
                is_dropped[id] = false;
            }
        }
        annotations::copy_to_derived_ids(&mut self.builder, &self.derived_ids, &is_dropped)?;
        let mut outline = self.module.take_outline();
        for (function, blocks) in self.new_blocks {
            outline.functions[function].blocks = blocks;
        }
        outline.items.retain_mut(|item| match item {
            Item::Global(handle, Section::Names | Section::Annotations) => {
                annotations::remove_dropped_ids(&mut self.builder, handle, &is_dropped)
            }
            _ => true,
        });
        self.builder.finish_with_order(&outline.order());
        Ok(true)
    }
}

impl<'m> Deref for IrEditor<'m> {
    type Target = Builder<'m>;

    fn deref(&self) -> &Builder<'m> {
        &self.builder
    }
}

impl DerefMut for IrEditor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

fn follow(replacements: &[Option<Id>], mut id: Id) -> Id {
    while let Some(&Some(value)) = replacements.get(id.index()) {
        id = value;
    }
    id
}
