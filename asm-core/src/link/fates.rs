//! What linking does with each id.

use foldhash::HashSet;

use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::Module;

pub(super) struct Fates {
    /// The id that stands for each. A survivor stands for itself.
    pub survivors: DenseMap<Id, Id>,
    /// Ids that go with nothing in their place.
    pub is_dropped: DenseMap<Id, bool>,
    /// The imports and the spare copies among the ids that do not survive. Their definition alone says how they are decorated.
    pub replaced_symbols: HashSet<Id>,
    /// Each id with the name of a decoration that it loses.
    pub lost_decorations: HashSet<(Id, &'static str)>,
}

impl Fates {
    /// Every id stays as it is.
    pub fn of(module: &Module) -> Self {
        Self {
            survivors: module.ids().collect(),
            is_dropped: DenseMap::filled(module.id_count(), false),
            replaced_symbols: HashSet::default(),
            lost_decorations: HashSet::default(),
        }
    }

    /// Makes room for the id that was added to the module last.
    pub fn add(&mut self, id: Id) {
        self.survivors.push(id);
        self.is_dropped.push(false);
    }

    pub fn replace_symbol(&mut self, id: Id, survivor: Id) {
        self.survivors[id] = survivor;
        self.replaced_symbols.insert(id);
    }

    /// Whether the instruction that defines the id stays.
    pub fn keeps(&self, id: Id) -> bool {
        self.survivors[id] == id && !self.is_dropped[id]
    }

    /// Whether nothing stands for the id in the result.
    pub fn has_no_survivor(&self, id: Id) -> bool {
        self.is_dropped[self.survivors[id]]
    }
}
