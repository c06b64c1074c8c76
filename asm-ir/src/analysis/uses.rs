//! Where each id is used.

use crate::module::{Instruction, Module, Place};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseLists;

pub struct Uses(DenseLists<Id, Place>);

impl Uses {
    pub fn of(module: &Module) -> Self {
        let uses = module.instructions().flat_map(Instruction::used_ids).map(|used| (used.id, used.place));
        Self(DenseLists::new(module.id_count(), &collect_vec(uses)))
    }

    /// Every operand that names the id, in the module's order. Names and decorations count; its definition does not.
    pub fn places(&self, id: Id) -> &[Place] {
        &self.0[id]
    }
}
