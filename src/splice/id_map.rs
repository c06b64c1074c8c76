//! Maps a fragment's ids to the builder's id numbers, and back.

use foldhash::HashMap;

use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_passes::place::{Identities, Identity};

pub(super) struct IdMap {
    /// One for each id of the fragment.
    pub identities: Identities,
    /// One id for each of the builder's numbers, even if several inputs have that number.
    pub ids: HashMap<IdNumber, Id>,
}

impl IdMap {
    pub fn number(&self, id: Id) -> Option<IdNumber> {
        if let Identity::External(number) = self.identities[id] { Some(number) } else { None }
    }

    /// `new_id` adds an id to the fragment, if it has none for the number yet.
    pub fn id(&mut self, number: IdNumber, new_id: impl FnOnce() -> Id) -> Id {
        *self.ids.entry(number).or_insert_with(|| {
            self.identities.push(Identity::External(number));
            new_id()
        })
    }
}
