//! Where a builder's declarations are, by their words and by their ids, and which of them are decorated.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use rspirv::dr;

use super::convert::{anonymous_words, opcode};
use super::surroundings::SectionIndexes;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::IdNumber;

/// Comparing this many annotations takes about as long as a small splice.
const ANNOTATIONS_PER_SPLICE: usize = 256;

/// The index holds only positions, and each hit is compared with the module, so a declaration that
/// changes unnoticed cannot cause a wrong merge.
#[derive(Debug, Default)]
pub struct DeclarationIndex {
    hasher: RandomState,
    /// The first and the last of the declarations with each hash.
    chains: HashMap<u64, (usize, usize)>,
    /// For each declaration, the next one with its hash.
    next: Vec<Option<usize>>,
    by_id: HashMap<IdNumber, usize>,
    decorated: HashSet<IdNumber>,
    /// The same ids, as the annotations name them.
    decorated_in_order: Vec<IdNumber>,
    /// Whether the builder has been borrowed mutably since the annotations were last compared, so that any may differ.
    pub annotations_may_differ: bool,
    /// How many annotations may be compared before a merge demands it. This grows with the work done, so those comparisons take linear time.
    allowance: usize,
    declarations: Bookmark,
    annotations: Bookmark,
    words: Vec<u32>,
    pub(super) sections: SectionIndexes,
}

/// How far a section has been read, and the hash of the instruction there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bookmark {
    length: usize,
    last: Option<u64>,
}

impl DeclarationIndex {
    /// Reads what was appended since the last call. If anything was inserted or removed, it starts again.
    pub(super) fn update(&mut self, module: &dr::Module) {
        if self.bookmark(&module.types_global_values, self.declarations.length) != self.declarations
            || self.bookmark(annotations(module), self.annotations.length) != self.annotations
        {
            *self = Self::default();
        }
        self.read_appended(module);
        self.allowance = self.allowance.saturating_add(ANNOTATIONS_PER_SPLICE);
        let count = annotations(module).len();
        if self.annotations_may_differ && count <= self.allowance {
            self.allowance -= count;
            self.reread_if_decorations_changed(module);
        }
    }

    /// Notices what the bookmarks cannot: an annotation that has taken the place of another.
    pub(super) fn reread_if_decorations_changed(&mut self, module: &dr::Module) {
        let has_changed = std::mem::take(&mut self.annotations_may_differ)
            && !decorated_ids(annotations(module)).eq(self.decorated_in_order.iter().copied());
        if has_changed {
            *self = Self::default();
            self.read_appended(module);
        }
    }

    /// Whether any declaration may have these words, be it decorated or not.
    pub(super) fn may_have(&self, words: &[u32]) -> bool {
        self.chains.contains_key(&self.hasher.hash_one(words))
    }

    pub(super) fn position_of(&self, id: IdNumber) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// The first declaration with the hash of `words` whose position `equal_at` gives an id for.
    pub(super) fn find(
        &mut self,
        words: &[u32],
        must_be_undecorated: bool,
        mut equal_at: impl FnMut(usize) -> Option<IdNumber>,
    ) -> Option<IdNumber> {
        let (first, _) = self.chains.get_mut(&self.hasher.hash_one(words))?;
        for position in std::iter::successors(Some(*first), |&position| self.next[position]) {
            match equal_at(position) {
                // It stays decorated until the index starts again, so no later search need pass it.
                Some(id) if must_be_undecorated && self.decorated.contains(&id) => {
                    *first = self.next[position].filter(|_| *first == position).unwrap_or(*first);
                }
                Some(id) => return Some(id),
                None => {}
            }
        }
        None
    }

    fn bookmark(&self, section: &[dr::Instruction], length: usize) -> Bookmark {
        let last = section.get(..length).and_then(<[_]>::last);
        Bookmark { length, last: last.map(|last| self.hasher.hash_one((last.result_id, &last.operands))) }
    }

    fn read_appended(&mut self, module: &dr::Module) {
        let declarations = &module.types_global_values;
        let annotations = annotations(module);
        for (position, declaration) in declarations.iter().enumerate().skip(self.declarations.length) {
            anonymous_words(declaration, &mut self.words);
            self.next.push(None);
            match self.chains.entry(self.hasher.hash_one(&self.words[..])) {
                Entry::Vacant(chain) => _ = chain.insert((position, position)),
                Entry::Occupied(chain) => {
                    let (_, last) = chain.into_mut();
                    self.next[std::mem::replace(last, position)] = Some(position);
                }
            }
            self.by_id.extend(declaration.result_id.map(|id| (IdNumber(id), position)));
        }
        for id in decorated_ids(&annotations[self.annotations.length..]) {
            self.decorated.insert(id);
            self.decorated_in_order.push(id);
            self.allowance = self.allowance.saturating_add(ANNOTATIONS_PER_SPLICE);
        }
        self.declarations = self.bookmark(declarations, declarations.len());
        self.annotations = self.bookmark(annotations, annotations.len());
    }
}

/// The ids that annotations decorate, directly or through a group.
pub(super) fn decorated_ids(annotations: &[dr::Instruction]) -> impl Iterator<Item = IdNumber> {
    annotations.iter().flat_map(|annotation| {
        let applies_group = matches!(opcode(annotation), op::GroupDecorate | op::GroupMemberDecorate);
        let targets = annotation.operands.iter().take(if applies_group { usize::MAX } else { 1 });
        targets.filter_map(|operand| operand.id_ref_any().map(IdNumber))
    })
}

/// The module's annotations, without the aliasing declarations that splices insert before them.
pub(super) fn annotations(module: &dr::Module) -> &[dr::Instruction] {
    let all = &module.annotations;
    let is_aliasing = |annotation: &dr::Instruction| opcode(annotation).is_aliasing_declaration();
    if all.first().is_some_and(is_aliasing) { &all[all.partition_point(is_aliasing)..] } else { all }
}
