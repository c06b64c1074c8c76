//! A builder with an index of its declarations.

use std::borrow::BorrowMut;
use std::cell::LazyCell;
use std::fmt;
use std::ops::{Deref, DerefMut};

use foldhash::HashMap;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Module, Operand};
use rspirv::spirv::{Decoration, Word};

use super::callers::Callers;
use super::index::DeclarationIndex;
use super::input::{Supplied, supplied};
use super::parts::SplicedParts;
use super::values::ValueTypes;
use super::{Fragment, Input, Spliced};
use spirv_asm_compile::{Assembly, Built, Checked, Checker, Legalizer};
use spirv_asm_core::binary::Header;
use spirv_asm_core::diagnostic::{Diagnostic, Error, quoted};
use spirv_asm_core::id::IdNumber;
use spirv_asm_core::target::{TargetEnv, Version};
use spirv_asm_passes::place::SourceLine;

/// A [`Builder`], or a `&mut` to one, that keeps an index of its declarations between splices,
/// so that a splice takes the same time however large the module is.
///
/// It dereferences to the builder, and notices what is added, inserted or removed that way.
/// To change a declaration in place, go through [`Splicer::module_mut`].
///
/// After the builder has been borrowed mutably, any annotation may have changed. So the next merge of a declaration whose
/// meaning a decoration can change, such as an array or a pointer into a buffer, costs a look at every annotation.
/// [`Splicer::id`], [`Splicer::decorate`] and [`Splicer::member_decorate`] do not borrow it.
pub struct Splicer<B = Builder> {
    builder: B,
    earlier: EarlierSplices,
    named_ids: HashMap<String, Word>,
    has_debug_info: bool,
}

/// What a splicer knows from its earlier splices.
#[derive(Default)]
pub struct EarlierSplices {
    pub(super) index: DeclarationIndex,
    pub(super) callers: Callers,
    pub(super) value_types: ValueTypes,
    pub(super) parts: SplicedParts,
}

impl<B: BorrowMut<Builder>> Splicer<B> {
    /// Wraps a builder, which may hold anything already.
    pub fn new(builder: B) -> Self {
        Self {
            builder,
            earlier: EarlierSplices::default(),
            named_ids: HashMap::default(),
            has_debug_info: false,
        }
    }

    /// Makes [`Splicer::finish`] add an `OpName` for each name given to [`Splicer::id_for`], and an `OpLine` with the Rust line of
    /// each splice. A watch or a finding in a run then names that line.
    #[must_use]
    pub fn debug_info(self, has_debug_info: bool) -> Self {
        Self { has_debug_info, ..self }
    }

    /// As [`Fragment::splice`].
    #[track_caller]
    pub fn splice<'f>(
        &mut self,
        fragment: &'f Fragment,
        inputs: &[(&str, &dyn Input)],
    ) -> Result<Spliced<'f>, Error> {
        self.splice_supplied(fragment, &supplied(inputs))
    }

    #[track_caller]
    pub(super) fn splice_supplied<'f>(
        &mut self,
        fragment: &'f Fragment,
        inputs: &[(&str, Supplied)],
    ) -> Result<Spliced<'f>, Error> {
        let spliced = fragment.splice_into(self.builder.borrow_mut(), Some(&mut self.earlier), inputs);
        spliced.map_err(|error| error.with_notes(&|diagnostic| self.name_of_input_in(diagnostic, inputs)))
    }

    /// A note with the name from [`Splicer::id_for`] of an input that a message is about.
    fn name_of_input_in(&self, diagnostic: &Diagnostic, inputs: &[(&str, Supplied)]) -> Option<String> {
        inputs.iter().find_map(|(input, value)| {
            let Supplied::Integer(number) = value else { return None };
            let input = quoted(format!("#{input}").as_bytes());
            if !diagnostic.message().contains(&input) {
                return None;
            }
            let (name, _) = self.named_ids.iter().find(|&(_, &id)| number.value == id.into())?;
            Some(format!("{input} is the id for {}", quoted(name.as_bytes())))
        })
    }

    /// Runs every [`Check`](spirv_asm_core::Check) on what the builder holds, which diagnostics call `<builder>`.
    ///
    /// The label on an instruction that this splicer wrote names the Rust file and line of the splice.
    pub fn check(&self) -> Result<(), Error> {
        self.check_with(&Checker::new()).map(drop)
    }

    /// As [`Splicer::check`], with options such as a Vulkan target, and with the warnings.
    pub fn check_with(&self, checker: &Checker) -> Result<Checked, Error> {
        self.with_built(|built| built.check(checker))
    }

    /// The words of what the builder holds, [legalized](spirv_asm_compile::legalize()) and checked. The builder stays as it is.
    ///
    /// So a compiler may write plain branches, assign an id many times, and leave out the memory model, capabilities,
    /// interfaces and the layout of buffers. An error names the Rust line, as those of [`Splicer::check`] do.
    pub fn finish(&self) -> Result<Vec<u32>, Error> {
        self.finish_with(&Legalizer::new()).map(Assembly::into_words)
    }

    /// As [`Splicer::finish`], with options such as a Vulkan target, and with the warnings.
    pub fn finish_with(&self, legalizer: &Legalizer) -> Result<Assembly, Error> {
        self.with_built(|built| built.finish(legalizer))
    }

    /// The binary of a module that may be unfinished. A builder that has no version takes that of the target.
    fn words(&self, target: Option<TargetEnv>) -> Vec<u32> {
        let module = self.module_ref();
        let stated = module.header.as_ref().map(|header| Version(header.version));
        let version = stated.or(target.map(TargetEnv::version)).unwrap_or(Version::LATEST);
        // rspirv sets the bound only when the builder is finished.
        let ids = module.all_inst_iter().flat_map(|instruction| {
            let operands = instruction.operands.iter().filter_map(Operand::id_ref_any);
            operands.chain(instruction.result_type).chain(instruction.result_id)
        });
        let bound = ids.max().unwrap_or(0).saturating_add(1);
        let mut words = Header { version, generator: 0, bound, schema: 0 }.words().to_vec();
        for instruction in module.all_inst_iter() {
            instruction.assemble_into(&mut words);
        }
        words
    }

    fn with_built<T>(&self, work: impl FnOnce(&Built<'_>) -> T) -> T {
        let callers = LazyCell::new(|| self.earlier.callers.of_each(self.module_ref()));
        let caller = |position: usize| {
            let caller = callers[..].get(position.checked_sub(1)?).copied().flatten()?;
            Some(SourceLine { file: caller.file().into(), line: caller.line() })
        };
        let mut names = Vec::from_iter(self.named_ids.iter().map(|(name, &id)| (IdNumber(id), name.clone())));
        names.sort_unstable();
        work(&Built {
            words: &|target| self.words(target),
            names,
            caller: &caller,
            has_debug_info: self.has_debug_info,
        })
    }

    /// As [`Builder::id`].
    pub fn id(&mut self) -> Word {
        self.builder.borrow_mut().id()
    }

    /// The id for a name of the caller's, such as a variable or a label of the source language.
    ///
    /// The first call with a name allocates the id. Messages call the id by that name. It adds nothing to the module,
    /// and `%names` are not involved.
    pub fn id_for(&mut self, name: &str) -> Word {
        if let Some(&id) = self.named_ids.get(name) {
            return id;
        }
        let id = self.id();
        self.named_ids.insert(name.into(), id);
        id
    }

    /// The result type of the instruction that first assigned `value`, or `None` if there is none so far.
    ///
    /// This takes constant time on average. After the builder has been borrowed mutably, the first id that is
    /// neither spliced nor the builder's latest result costs a look at every instruction.
    pub fn type_of(&mut self, value: Word) -> Option<Word> {
        self.earlier.value_types.get(value, self.builder.borrow(), &self.earlier.callers)
    }

    /// As [`Builder::decorate`].
    pub fn decorate(
        &mut self,
        target: Word,
        decoration: Decoration,
        parameters: impl IntoIterator<Item = Operand>,
    ) {
        self.builder.borrow_mut().decorate(target, decoration, parameters);
    }

    /// As [`Builder::member_decorate`].
    pub fn member_decorate(
        &mut self,
        structure_type: Word,
        member: u32,
        decoration: Decoration,
        parameters: impl IntoIterator<Item = Operand>,
    ) {
        self.builder.borrow_mut().member_decorate(structure_type, member, decoration, parameters);
    }

    /// The module, for any change at all. The next splice reads it afresh.
    pub fn module_mut(&mut self) -> &mut Module {
        self.earlier.index = DeclarationIndex::default();
        self.earlier.value_types.reset(&self.earlier.callers);
        self.builder.borrow_mut().module_mut()
    }

    /// Gives the builder back.
    pub fn into_inner(self) -> B {
        self.builder
    }
}

impl<B: BorrowMut<Builder>> Deref for Splicer<B> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder.borrow()
    }
}

impl<B: BorrowMut<Builder>> DerefMut for Splicer<B> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.earlier.index.annotations_may_differ = true;
        self.earlier.value_types.is_complete = false;
        self.builder.borrow_mut()
    }
}

impl<B> fmt::Debug for Splicer<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Splicer").finish_non_exhaustive()
    }
}
