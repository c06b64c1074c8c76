//! Puts modules end to end, each with ids of its own.

use super::{Handle, Module};
use spirv_asm_core::grammar::WordKind;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{Key, concatenate};
use spirv_asm_core::parse::Hole;
use spirv_asm_core::target::ChosenVersion;

impl Module {
    pub fn empty() -> Self {
        Self::new(ChosenVersion::DEFAULT, Default::default(), Default::default(), Default::default())
    }

    /// Appends a module whose input starts at the span `offset`. Its ids follow those of `self`, and keep their numbers.
    pub fn append(&mut self, mut other: Self, offset: u32) {
        if offset > 0 {
            other.shift_past(self, offset);
        }
        concatenate(&mut self.words, other.words);
        concatenate(&mut self.kinds, other.kinds);
        concatenate(&mut self.order, other.order);
        self.records.append(other.records);
        self.ids.append(other.ids);
        self.holes.append(&mut other.holes);
        self.decode_errors.append(&mut other.decode_errors);
        for (&id, &original) in &other.originals {
            self.originals.insert(id, original);
        }
        self.outline.take();
    }

    /// Moves every id, handle and span past those of `earlier`.
    fn shift_past(&mut self, earlier: &Self, offset: u32) {
        let new_id = |id: Id| Id::new(id.index() + earlier.id_count());
        let new_handle = |handle: Handle| Handle::new(handle.index() + earlier.handle_count());
        for (word, &kind) in self.words.iter_mut().zip(&self.kinds) {
            if kind.is_id() {
                *word = new_id(Id::from_word(*word)).to_word();
            } else if kind == WordKind::Hole {
                *word = Hole::stand_in(Hole::position(*word) + earlier.holes.len());
            }
        }
        for record in self.records.values_mut() {
            record.first_word += earlier.words.len() as u32;
            record.position += earlier.order.len() as u32;
            *record.origin.span_mut() = record.origin.span().shifted(offset);
        }
        for record in self.ids.values_mut() {
            record.first_definition = record.first_definition.map(new_handle);
            record.merged_into = record.merged_into.map(new_id);
        }
        for handle in self.order.iter_mut().chain(self.decode_errors.iter_mut().map(|(handle, _)| handle)) {
            *handle = new_handle(*handle);
        }
        for hole in &mut self.holes {
            hole.span = hole.span.shifted(offset);
        }
        for (&id, &original) in &std::mem::take(&mut self.originals) {
            self.originals.insert(new_id(id), new_id(original));
        }
    }
}
