//! The names that `OpName` and `OpMemberName` give.

use crate::module::{Handle, Module, Section};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseLists;

/// An empty name counts as none. Of several names, the last counts. It does not borrow the module, so it can be stored beside it.
pub struct DebugNames {
    /// For each id, the instructions that name it or its members.
    namings: DenseLists<Id, Handle>,
}

impl DebugNames {
    pub fn of(module: &Module) -> Self {
        let mut members = Vec::with_capacity(module.outline().items.len());
        let mut own = Vec::with_capacity(module.outline().items.len());
        for naming in module.section(Section::Names).filter(|naming| naming.is_readable()) {
            let is_member = naming.opcode() == op::MemberName;
            let first_word = naming.words().get(2 + usize::from(is_member));
            if let Some(target) = naming.target()
                && first_word.is_some_and(|word| word.to_le_bytes()[0] != 0)
            {
                if is_member { &mut members } else { &mut own }.push((target.id, naming.handle));
            }
        }
        // An id's own names come last, where `of_id` finds them in one step.
        members.append(&mut own);
        Self { namings: DenseLists::new(module.id_count(), &members) }
    }

    /// `module` must be the one that was indexed. An id that it has gained since has no name.
    pub fn of_id(&self, module: &Module, id: Id) -> Option<String> {
        let naming = module.get(*self.namings.get(id).last()?);
        if naming.opcode() == op::Name { naming.text() } else { None }
    }

    /// The name of each of a struct's `count` members.
    pub fn of_members(&self, module: &Module, id: Id, count: usize) -> Vec<Option<String>> {
        let mut names = vec![None; count];
        for naming in module.each(self.namings.get(id)) {
            if let Some(member) = naming.integers().next()
                && let Some(name) = names.get_mut(member.word() as usize)
            {
                *name = naming.text();
            }
        }
        names
    }
}
