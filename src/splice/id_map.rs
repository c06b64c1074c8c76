//! Maps a fragment's ids to the builder's id numbers, and back.

use foldhash::HashMap;

use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_ir::Module;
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

    /// Gives an identity to each id that a pass has added.
    pub fn cover(&mut self, module: &Module) {
        self.identities.extend(module.ids().skip(self.identities.len()).map(Identity::Own));
    }

    /// The fragment's id for a number. It is added to the module if there is none yet.
    pub fn id_in(&mut self, module: &mut Module, number: IdNumber) -> Id {
        self.id(number, || module.add_id(number, None))
    }

    /// `new_id` adds an id to the fragment, if it has none for the number yet.
    pub fn id(&mut self, number: IdNumber, new_id: impl FnOnce() -> Id) -> Id {
        *self.ids.entry(number).or_insert_with(|| {
            self.identities.push(Identity::External(number));
            new_id()
        })
    }
}
