//! Changes a module's order, ids and words. A [`Builder`](crate::builder::Builder) adds instructions through these.

use std::ops::Range;

use super::{Handle, IdRecord, Module, Origin, Outline, Place, Record};
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Opcode, Operand, Set, WordKind};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::{Awaits, Hole};

/// The value of a constant or of a case.
#[derive(Clone, Copy)]
pub enum Number {
    Bits(u64),
    /// Rust supplies it, for the `#name` at this span.
    Input(Span),
}

/// An instruction being written at the end of the arena.
pub struct Draft<'m> {
    module: &'m mut Module,
    first_word: usize,
}

impl Module {
    /// Makes the module consist of these instructions.
    pub fn set_order(&mut self, order: Vec<Handle>) {
        for record in self.ids.values_mut() {
            record.first_definition = None;
            record.is_defined_again = false;
        }
        for (position, &handle) in order.iter().enumerate() {
            self.records[handle].position = position as u32;
            self.define_ahead(handle);
        }
        self.order = order;
        self.outline.take();
    }

    /// The outline, for a pass to edit and to give back through [`Self::set_order`].
    pub fn take_outline(&mut self) -> Outline {
        self.outline.take().unwrap_or_else(|| Outline::of(self))
    }

    /// Like [`Self::set_order`], but keeps `outline` and so avoids rebuilding it. Its functions must be complete.
    pub fn set_outline(&mut self, mut outline: Outline) {
        self.set_order(outline.order());
        outline.locate_code();
        self.outline = outline.into();
    }

    pub fn draft(&mut self, opcode: Opcode) -> Draft<'_> {
        let first_word = self.words.len();
        self.words.push(opcode.0.into());
        self.kinds.push(WordKind::NoOperand);
        Draft { module: self, first_word }
    }

    /// Adds an unused id. If `original` is given, messages call the new id by that one's name.
    pub fn add_id(&mut self, number: IdNumber, original: Option<Id>) -> Id {
        let id = self.ids.push(IdRecord { number, ..IdRecord::default() });
        if let Some(original) = original {
            self.originals.insert(id, self.original(original));
        }
        id
    }

    /// Replaces the id in one operand. Definitions are updated at the next [`Self::set_order`].
    pub fn set_id(&mut self, place: Place, id: Id) {
        self.set_word(place, id.to_word());
    }

    /// Overwrites one word. Its [`WordKind`] stays, so the new word must be of the same kind.
    pub fn set_word(&mut self, place: Place, word: u32) {
        self.words[(self.records[place.instruction].first_word + place.word) as usize] = word;
    }

    /// Puts a plain integer in the place of a hole of one word.
    pub fn set_integer(&mut self, place: Place, integer: u32) {
        self.set_word(place, integer);
        self.kinds[(self.records[place.instruction].first_word + place.word) as usize] = WordKind::Integer;
    }

    pub fn set_origin(&mut self, handle: Handle, origin: Origin) {
        self.records[handle].origin = origin;
    }

    /// As [`Self::set_id`], for every id of an instruction.
    pub fn map_ids(&mut self, handle: Handle, new_id: impl Fn(Id) -> Id) {
        self.map_ids_in(self.records[handle].word_range(), new_id);
    }

    fn map_ids_in(&mut self, range: Range<usize>, new_id: impl Fn(Id) -> Id) {
        for (word, kind) in self.words[range.clone()].iter_mut().zip(&self.kinds[range]) {
            if kind.is_id() {
                *word = new_id(Id::from_word(*word)).to_word();
            }
        }
    }

    /// A new instruction with the words and the origin of another.
    pub fn duplicate(&mut self, handle: Handle) -> Handle {
        let record = self.records[handle];
        let first_word = self.words.len() as u32;
        self.words.extend_from_within(record.word_range());
        self.kinds.extend_from_within(record.word_range());
        self.records.push(Record { first_word, ..record })
    }

    /// Replaces each id with `new_id(id)` everywhere. Definitions are updated at the next [`Self::set_order`].
    pub fn merge_ids(&mut self, new_id: impl Fn(Id) -> Id) {
        for id in self.ids.keys() {
            self.ids[id].merged_into = Some(new_id(self.representative(id))).filter(|&merged| merged != id);
        }
        self.map_ids_in(0..self.words.len(), new_id);
        self.outline.take();
    }

    /// Numbers the ids from 1 as the module first mentions them, which is how `spirv-as` numbers a text.
    pub fn renumber(&mut self) {
        for record in self.ids.values_mut() {
            record.number = IdNumber::default();
        }
        let mut count = 0;
        for &handle in &self.order {
            let range = self.records[handle].word_range();
            for (&word, kind) in self.words[range.clone()].iter().zip(&self.kinds[range]) {
                if kind.is_id() && self.ids[Id::from_word(word)].number == IdNumber::default() {
                    count += 1;
                    self.ids[Id::from_word(word)].number = IdNumber(count);
                }
            }
        }
    }
}

/// What only splicing needs.
impl Module {
    /// A copy of a fragment whose holes are about to be filled. It has room for every instruction to be rewritten, and for a few that inference adds.
    pub fn copy_to_fill(&self, starts_in_function: bool) -> Self {
        fn with_room<T: Copy>(items: &[T], room: usize) -> Vec<T> {
            let mut copy = Vec::with_capacity(items.len() + room);
            copy.extend_from_slice(items);
            copy
        }
        const ADDED_INSTRUCTIONS: usize = 4;
        let added_words = self.words.len() + 4 * ADDED_INSTRUCTIONS;
        Self {
            version: self.version,
            words: with_room(&self.words, added_words),
            kinds: with_room(&self.kinds, added_words),
            records: with_room(self.records.values(), ADDED_INSTRUCTIONS).into(),
            order: self.order.clone(),
            ids: with_room(self.ids.values(), ADDED_INSTRUCTIONS).into(),
            // A member's name stays a hole until inference, which comes after filling.
            holes: match self.holes.iter().any(|hole| hole.awaits == Awaits::Member) {
                true => self.holes.clone(),
                false => Vec::new(),
            },
            has_raw_words: self.has_raw_words,
            starts_in_function,
            may_reassign: self.may_reassign,
            ..Self::empty()
        }
    }

    /// Lets `read` see a filled copy as a fragment, which it is even where the builder has no function selected.
    pub fn as_fragment<T>(&mut self, read: impl FnOnce(&Self) -> T) -> T {
        let starts_in_function = std::mem::replace(&mut self.starts_in_function, true);
        self.outline.take();
        let outcome = read(self);
        self.starts_in_function = starts_in_function;
        self.outline.take();
        outcome
    }

    /// Works out the definitions again, after ids have merged.
    pub fn update_definitions(&mut self) {
        let order = std::mem::take(&mut self.order);
        self.set_order(order);
    }

    /// Says what set an id imports, where the import is in the module that a fragment joins.
    pub fn assume_set(&mut self, id: Id, set: Set) {
        self.ids[id].set = Some(set);
        self.outline.take();
    }
}

impl Draft<'_> {
    /// Adds an operand of one word or more.
    pub fn push(&mut self, kind: WordKind, words: &[u32]) {
        self.module.words.extend_from_slice(words);
        self.module.kinds.push(kind);
        self.module.kinds.resize(self.module.words.len(), WordKind::NoOperand);
    }

    pub fn push_id(&mut self, kind: WordKind, id: Id) {
        self.push(kind, &[id.to_word()]);
    }

    /// Adds a number, or a hole for one that Rust supplies. The hole records the number's type.
    pub fn push_number(&mut self, number_type: Scalar, number: Number) {
        let (kind, bits) = match number {
            Number::Bits(bits) => (WordKind::TypedNumber, bits),
            Number::Input(span) => {
                let hole = Hole { operand: Operand::RAW, span, awaits: Awaits::Input(Some(number_type)) };
                self.module.holes.push(hole);
                (WordKind::Hole, Hole::stand_in(self.module.holes.len() - 1).into())
            }
        };
        self.push(kind, &[bits as u32, (bits >> 32) as u32][..number_type.word_count()]);
    }

    /// The words so far. The caller must stay within [`MAX_INSTRUCTION_WORDS`](spirv_asm_core::binary::MAX_INSTRUCTION_WORDS).
    pub fn word_count(&self) -> usize {
        self.module.words.len() - self.first_word
    }

    /// Finishes the draft as a new instruction, which is part of the module once it is put in the order.
    pub fn create(mut self, origin: Origin) -> Handle {
        let record = self.finish(origin, true);
        self.module.records.push(record)
    }

    /// Finishes the draft as the new form of `handle`, which keeps its position and its origin.
    pub fn replace(mut self, handle: Handle) {
        let Record { origin, position, is_readable, .. } = self.module.records[handle];
        self.module.records[handle] = Record { position, ..self.finish(origin, is_readable) };
        self.module.define_ahead(handle);
        self.module.outline.take();
    }

    fn finish(&mut self, origin: Origin, is_readable: bool) -> Record {
        let word_count = self.word_count();
        let words = &mut self.module.words[self.first_word..];
        words[0] = Opcode::of(words[0]).with_count(word_count);
        Record::new(words, self.first_word, origin, is_readable)
    }

    pub fn module(&self) -> &Module {
        self.module
    }

    /// An id that nothing mentions yet, and that has no number.
    pub fn new_id(&mut self) -> Id {
        self.module.ids.push(IdRecord::default())
    }
}
