//! What the builder's module already holds, found by a search or through an index.
//!
//! Making a [`Module`](spirv_asm_ir::Module) of it for each splice would cost the size of the builder.

use std::cell::LazyCell;

use foldhash::HashSet;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder};

use super::convert::{anonymous_words, opcode};
use super::index::{DeclarationIndex, decorated_ids};
use super::surroundings::SectionIndexes;
use spirv_asm_core::decode::{declared_number_type, imported_set};
use spirv_asm_core::grammar::{Enumerant, Opcode, Role, Set, StorageClass, op};
use spirv_asm_core::id::IdNumber;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Handle, Section};
use spirv_asm_passes::place::{Identity, Surroundings};

pub(super) struct Host<'b> {
    builder: &'b Builder,
    index: Option<&'b mut DeclarationIndex>,
    /// Declarations whose result id the caller supplied, and which equal one of the module.
    pub kept_apart: Vec<Handle>,
    words: Vec<u32>,
}

impl<'b> Host<'b> {
    pub fn new(builder: &'b Builder, mut index: Option<&'b mut DeclarationIndex>) -> Self {
        if let Some(index) = &mut index {
            index.update(builder.module_ref());
        }
        Self { builder, index, kept_apart: Vec::new(), words: Vec::new() }
    }

    pub fn has_selected_function(&self) -> bool {
        self.builder.selected_function().is_some()
    }

    pub fn selected_function(&self) -> Option<&'b dr::Function> {
        selected_function(self.builder)
    }

    pub fn section_indexes(&self) -> Option<&SectionIndexes> {
        Some(&self.index.as_ref()?.sections)
    }

    pub fn is_bool(&self, id: IdNumber) -> bool {
        self.declaration(id).is_some_and(|declaration| opcode(declaration) == op::TypeBool)
    }

    pub fn module(&self) -> &'b dr::Module {
        self.builder.module_ref()
    }

    fn declaration(&self, id: IdNumber) -> Option<&'b dr::Instruction> {
        let declarations = &self.module().types_global_values;
        let has_id = |instruction: &&dr::Instruction| instruction.result_id == Some(id.0);
        let indexed = self.index.as_ref().and_then(|index| declarations.get(index.position_of(id)?));
        indexed.filter(has_id).or_else(|| declarations.iter().find(has_id))
    }

    /// As [`Self::declaration`], for an id that may well be no declaration's. With an index, a miss costs no search.
    pub fn any_declaration(&self, id: IdNumber) -> Option<&'b dr::Instruction> {
        let may_exist = self.index.as_ref().is_none_or(|index| index.position_of(id).is_some());
        if may_exist { self.declaration(id) } else { None }
    }

    pub fn number_type(&self, id: IdNumber) -> Option<Scalar> {
        declared_number_type(&self.declaration(id)?.assemble())
    }

    pub fn set(&self, id: IdNumber) -> Option<Set> {
        let import = self.module().ext_inst_imports.iter().find(|import| import.result_id == Some(id.0))?;
        Some(imported_set(&import.assemble()))
    }

    /// Searches the selected function from its end, where an operand usually is. A function gives its return type.
    pub fn type_of_value(&self, id: IdNumber) -> Option<IdNumber> {
        let has_id = |instruction: &&dr::Instruction| instruction.result_id == Some(id.0);
        let local = selected_function(self.builder).and_then(|function| {
            let code = function.blocks.iter().flat_map(|block| &block.instructions);
            function.parameters.iter().chain(code).rfind(has_id)
        });
        let mut functions = self.module().functions.iter().filter_map(|function| function.def.as_ref());
        local.or_else(|| self.declaration(id)).or_else(|| functions.find(has_id))?.result_type.map(IdNumber)
    }

    /// Whether a declaration with these words means the same whatever decorates it. That holds for a pointer into
    /// memory that has no layout, and for any constant but three integers, which could be the `WorkgroupSize`.
    fn means_the_same_if_decorated(&self, words: &[u32]) -> bool {
        match (Opcode::of(words[0]), words) {
            (op::TypePointer, &[_, _result, class, _pointee]) => {
                use StorageClass::{Function, Input, Output, Private};
                matches!(StorageClass::from_word(class), Some(Function | Private | Input | Output))
            }
            (op::ConstantComposite, &[_, _type, _result, x, _y, _z]) => {
                let component_type =
                    self.declaration(IdNumber(x)).and_then(|x| self.number_type(IdNumber(x.result_type?)));
                !matches!(component_type, Some(Scalar::Int { .. }))
            }
            (opcode, _) => {
                matches!(opcode, op::Constant | op::ConstantTrue | op::ConstantFalse | op::ConstantComposite)
            }
        }
    }

    /// The first equal declaration, since a later one exists only because somebody wanted it apart.
    fn find_declaration(&mut self, wanted: &[u32]) -> Option<IdNumber> {
        let may_be_stale =
            self.index.as_ref().is_some_and(|index| index.annotations_may_differ && index.may_have(wanted));
        let must_be_certain = may_be_stale && !self.means_the_same_if_decorated(wanted);
        let module = self.module();
        let words = &mut self.words;
        let declarations = &module.types_global_values;
        let equal_at = |position: usize| {
            let is_continued =
                |next| opcode(next).entry().is_some_and(|entry| entry.role == Role::Continuation);
            equal_result(declarations.get(position)?, wanted, words)
                .filter(|_| !declarations.get(position + 1).is_some_and(is_continued))
        };
        let wanted_opcode = Opcode::of(wanted[0]);
        // A type that may be declared only once is the same type, whatever decorates it.
        let must_be_undecorated = !wanted_opcode.entry().is_some_and(|entry| entry.is_unique_type());
        let Some(index) = &mut self.index else {
            let mut equal = (0..declarations.len()).filter_map(equal_at);
            let first = equal.next()?;
            if !must_be_undecorated || !decorated_ids(&module.annotations).any(|id| id == first) {
                return Some(first);
            }
            let decorated = LazyCell::new(|| HashSet::from_iter(decorated_ids(&module.annotations)));
            return equal.find(|id| !decorated.contains(id));
        };
        if must_be_certain && must_be_undecorated {
            index.reread_if_decorations_changed(module);
        }
        index.find(wanted, must_be_undecorated, equal_at)
    }
}

impl Surroundings for Host<'_> {
    fn find(&mut self, section: Section, words: &[u32]) -> Option<Identity> {
        let module = self.module();
        let candidates = match section {
            Section::Declarations => return self.find_declaration(words).map(Identity::External),
            Section::Sources => {
                let equal = |string| equal_result(string, words, &mut Vec::new());
                return self.strings_like(words).into_iter().find_map(equal).map(Identity::External);
            }
            Section::Capabilities => &module.capabilities,
            Section::Extensions => &module.extensions,
            Section::Imports => &module.ext_inst_imports,
            Section::MemoryModel => module.memory_model.as_slice(),
            _ => return None,
        };
        let found = candidates.iter().find_map(|candidate| equal_result(candidate, words, &mut self.words));
        found.map(Identity::External)
    }

    fn kept_apart(&mut self, declaration: Handle) {
        self.kept_apart.push(declaration);
    }
}

pub(super) fn selected_function(builder: &Builder) -> Option<&dr::Function> {
    builder.module_ref().functions.get(builder.selected_function()?)
}

/// The candidate's result, or 0 if it has none, provided that its other words are the wanted ones.
fn equal_result(candidate: &dr::Instruction, wanted: &[u32], scratch: &mut Vec<u32>) -> Option<IdNumber> {
    if opcode(candidate) != Opcode::of(wanted[0]) {
        return None;
    }
    anonymous_words(candidate, scratch);
    (scratch == wanted).then(|| IdNumber(candidate.result_id.unwrap_or(0)))
}
