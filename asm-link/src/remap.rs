//! Records which ids linking merges, and which it removes.

use foldhash::HashSet;

use spirv_asm_core::grammar::Decoration;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::Module;

pub(super) struct IdRemap {
    /// The id that replaces each id in the result. A canonical id maps to itself.
    pub canonical: DenseMap<Id, Id>,
    /// The ids that are removed without a replacement.
    pub is_dropped: DenseMap<Id, bool>,
    /// The replaced imports and duplicate `LinkOnceODR` exports. Only their replacement's decorations count.
    pub replaced_symbols: HashSet<Id>,
    /// The decorations to remove, each with its target.
    pub removed_decorations: HashSet<(Id, Decoration)>,
}

impl IdRemap {
    /// Every id stays as it is.
    pub fn of(module: &Module) -> Self {
        Self {
            canonical: module.ids().collect(),
            is_dropped: DenseMap::filled(module.id_count(), false),
            replaced_symbols: HashSet::default(),
            removed_decorations: HashSet::default(),
        }
    }

    /// Adds an id to the module and to this map. It gets its number when the module is renumbered.
    pub fn add_id(&mut self, module: &mut Module, original: Option<Id>) -> Id {
        let id = module.add_id(IdNumber::default(), original);
        self.canonical.push(id);
        self.is_dropped.push(false);
        id
    }

    pub fn replace_symbol(&mut self, id: Id, canonical: Id) {
        self.canonical[id] = canonical;
        self.replaced_symbols.insert(id);
    }

    /// Whether the instruction that defines the id stays.
    pub fn keeps(&self, id: Id) -> bool {
        self.canonical[id] == id && !self.is_dropped[id]
    }

    /// Whether the result has neither the id nor a replacement for it.
    pub fn is_removed(&self, id: Id) -> bool {
        self.is_dropped[self.canonical[id]]
    }
}
