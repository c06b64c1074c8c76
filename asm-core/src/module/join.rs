//! Puts modules end to end, each with ids of its own.

use super::{Handle, IdRecord, Module, Record};
use crate::grammar::WordKind;
use crate::id::Id;
use crate::lookup::Key;
use crate::parse::Hole;
use crate::target::ChosenVersion;

impl Module {
    pub fn empty() -> Self {
        Self::new(ChosenVersion::DEFAULT, Default::default(), Default::default(), [].into_iter())
    }

    /// Adds the instructions of a module whose input starts at `offset`. Its ids come after ours, and keep their numbers.
    pub fn append(&mut self, other: Self, offset: u32) {
        let (word_count, hole_count, position) = (self.words.len(), self.holes.len(), self.order.len());
        let (id_count, handle_count) = (self.id_count(), self.handle_count());
        let new_id = |id: Id| Id::new(id.index() + id_count);
        let new_handle = |handle: Handle| Handle::new(handle.index() + handle_count);

        self.words.extend(other.words.iter().zip(&other.kinds).map(|(&word, &kind)| match kind {
            WordKind::Hole => Hole::stand_in(Hole::position(word) + hole_count),
            _ if kind.is_id() => new_id(Id::from_word(word)).to_word(),
            _ => word,
        }));
        self.kinds.extend(other.kinds);
        self.records.extend(other.records.values().iter().map(|&record| Record {
            first_word: record.first_word + word_count as u32,
            position: record.position + position as u32,
            origin: record.origin.shifted(offset),
            ..record
        }));
        self.order.extend(other.order.into_iter().map(new_handle));
        self.ids.extend(other.ids.values().iter().map(|&record| IdRecord {
            first_definition: record.first_definition.map(new_handle),
            merged_into: record.merged_into.map(new_id),
            ..record
        }));
        self.holes
            .extend(other.holes.into_iter().map(|hole| Hole { span: hole.span.shifted(offset), ..hole }));
        self.decode_errors.extend(other.decode_errors.into_iter().map(|(at, error)| (new_handle(at), error)));
        self.originals
            .extend(other.originals.into_iter().map(|(id, original)| (new_id(id), new_id(original))));
        self.outline.take();
    }
}
