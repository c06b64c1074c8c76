//! What the builder's module already holds, found by a search or through an index.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Instruction, Module};

use crate::binary::Id;
use crate::decode::imported_set;
use crate::grammar::{Opcode, Set, op};
use crate::layout::Section;
use crate::number::NumberType;
use crate::place::{Identity, Surroundings};

pub(super) struct Host<'b> {
    builder: &'b Builder,
    index: Option<&'b Index>,
    /// Statements whose result the caller holds, and which equal a declaration of the module.
    pub kept_apart: Vec<usize>,
    words: Vec<u32>,
}

impl<'b> Host<'b> {
    pub fn new(builder: &'b Builder, index: Option<&'b mut Index>) -> Self {
        let index = index.map(|index| index.updated(builder.module_ref()));
        Self { builder, index, kept_apart: Vec::new(), words: Vec::new() }
    }

    fn module(&self) -> &'b Module {
        self.builder.module_ref()
    }

    fn declaration(&self, id: Id) -> Option<&'b Instruction> {
        let declarations = &self.module().types_global_values;
        let has_id = |instruction: &&Instruction| instruction.result_id == Some(id.0);
        let indexed = self.index.and_then(|index| declarations.get(*index.by_id.get(&id)?));
        indexed.filter(has_id).or_else(|| declarations.iter().find(has_id))
    }

    pub fn number_type(&self, id: Id) -> Option<NumberType> {
        let words = self.declaration(id)?.assemble();
        NumberType::declared_by(Opcode::of(words[0]), &words[2..])
    }

    pub fn set(&self, id: Id) -> Option<Set> {
        let import = self.module().ext_inst_imports.iter().find(|import| import.result_id == Some(id.0))?;
        Some(imported_set(&import.assemble()))
    }

    /// Searches the selected function from its end, where a selector usually is.
    pub fn type_of_value(&self, id: Id) -> Option<Id> {
        let function = self.builder.selected_function().and_then(|index| self.module().functions.get(index));
        let local = function.and_then(|function| {
            let code = function.blocks.iter().flat_map(|block| &block.instructions);
            function.parameters.iter().chain(code).rfind(|instruction| instruction.result_id == Some(id.0))
        });
        local.or_else(|| self.declaration(id))?.result_type.map(Id)
    }

    fn is_decorated(&self, id: Id) -> bool {
        match self.index {
            Some(index) => index.decorated.contains(&id),
            None => self.module().annotations.iter().flat_map(targets).any(|target| target == id),
        }
    }

    fn as_equal(&mut self, candidate: &Instruction, wanted: &[u32]) -> Option<Identity> {
        if candidate.class.opcode as u16 != Opcode::of(wanted[0]).0 {
            return None;
        }
        anonymous_words(candidate, &mut self.words);
        let id = Id(candidate.result_id.unwrap_or(0));
        (self.words == wanted && !self.is_decorated(id)).then_some(Identity::Held(id))
    }
}

impl Surroundings for Host<'_> {
    fn find(&mut self, section: Section, words: &[u32]) -> Option<Identity> {
        let module = self.module();
        let candidates = match (section, self.index) {
            (Section::Declarations, Some(index)) => {
                let mut candidates =
                    index.with_hash_of(words).filter_map(|position| module.types_global_values.get(position));
                return candidates.find_map(|candidate| self.as_equal(candidate, words));
            }
            (Section::Declarations, None) => &module.types_global_values,
            (Section::Capabilities, _) => &module.capabilities,
            (Section::Extensions, _) => &module.extensions,
            (Section::Imports, _) => &module.ext_inst_imports,
            (Section::MemoryModel, _) => module.memory_model.as_slice(),
            _ => return None,
        };
        candidates.iter().rev().find_map(|candidate| self.as_equal(candidate, words))
    }

    fn kept_apart(&mut self, index: usize) {
        self.kept_apart.push(index);
    }
}

/// Leaves an instruction's words in `words`, with 0 for its result id.
fn anonymous_words(instruction: &Instruction, words: &mut Vec<u32>) {
    words.clear();
    instruction.assemble_into(words);
    if instruction.result_id.is_some() {
        words[1 + usize::from(instruction.result_type.is_some())] = 0;
    }
}

/// The ids that an annotation decorates.
fn targets(annotation: &Instruction) -> impl Iterator<Item = Id> {
    let is_group =
        matches!(Opcode(annotation.class.opcode as u16), op::GroupDecorate | op::GroupMemberDecorate);
    annotation
        .operands
        .iter()
        .take(if is_group { usize::MAX } else { 1 })
        .filter_map(|operand| operand.id_ref_any().map(Id))
}

/// Where the module's declarations are, by their words and by their ids. It holds only positions,
/// and what it finds is compared with the module, so a stale index cannot cause a wrong merge.
#[derive(Debug, Default)]
pub(crate) struct Index {
    hasher: RandomState,
    /// The last declaration with each hash, and for each declaration the one before it with its hash.
    latest: HashMap<u64, usize>,
    earlier: Vec<Option<usize>>,
    by_id: HashMap<Id, usize>,
    decorated: HashSet<Id>,
    declarations: Bookmark,
    annotations: Bookmark,
    words: Vec<u32>,
}

/// How far a section has been read, and the hash of the instruction there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bookmark {
    length: usize,
    last: Option<u64>,
}

impl Index {
    fn bookmark(&self, section: &[Instruction], length: usize) -> Bookmark {
        Bookmark {
            length,
            last: section
                .get(..length)
                .and_then(<[_]>::last)
                .map(|last| self.hasher.hash_one((last.result_id, &last.operands))),
        }
    }

    /// Reads what was appended since the last call. If anything was inserted or removed, it starts again.
    fn updated(&mut self, module: &Module) -> &Self {
        let (declarations, annotations) = (&module.types_global_values, &module.annotations);
        if self.bookmark(declarations, self.declarations.length) != self.declarations
            || self.bookmark(annotations, self.annotations.length) != self.annotations
        {
            *self = Self::default();
        }
        for (position, declaration) in declarations.iter().enumerate().skip(self.declarations.length) {
            anonymous_words(declaration, &mut self.words);
            self.earlier.push(self.latest.insert(self.hasher.hash_one(&self.words[..]), position));
            self.by_id.extend(declaration.result_id.map(|id| (Id(id), position)));
        }
        self.decorated.extend(annotations[self.annotations.length..].iter().flat_map(targets));
        self.declarations = self.bookmark(declarations, declarations.len());
        self.annotations = self.bookmark(annotations, annotations.len());
        self
    }

    fn with_hash_of(&self, words: &[u32]) -> impl Iterator<Item = usize> + use<'_> {
        std::iter::successors(self.latest.get(&self.hasher.hash_one(words)).copied(), |&position| {
            self.earlier[position]
        })
    }
}
