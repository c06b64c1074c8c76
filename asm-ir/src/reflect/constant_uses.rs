//! The constants through which a kernel uses a global variable, such as an `OpSpecConstantOp` that points into an array.

use foldhash::{HashMap, HashSet};

use crate::module::{FunctionIndex, Instruction, Module, Section};
use spirv_asm_core::grammar::AddressingModel::{Physical32, Physical64};
use spirv_asm_core::id::Id;

#[derive(Default)]
pub(super) struct ConstantUses {
    /// For each constant that holds the address of a variable: its operands that are variables, or such constants again.
    sources: HashMap<Id, Vec<Id>>,
    /// Those of these constants that each function names.
    by_function: HashMap<FunctionIndex, Vec<Id>>,
}

impl ConstantUses {
    pub fn of(module: &Module) -> Self {
        let mut uses = Self::default();
        // Only with physical addressing can a constant hold an address.
        if !matches!(module.addressing_model(), Some(Physical32 | Physical64)) {
            return uses;
        }
        let mut addresses = HashSet::default();
        for declaration in module.section(Section::Declarations) {
            let Some(id) = declaration.result() else { continue };
            if declaration.opcode().is_variable() {
                addresses.insert(id);
            } else if declaration.is_constant() {
                for operand in declaration.id_arguments().filter(|operand| addresses.contains(&operand.id)) {
                    uses.sources.entry(id).or_default().push(operand.id);
                }
                addresses.extend(uses.sources.contains_key(&id).then_some(id));
            }
        }
        if uses.sources.is_empty() {
            return uses;
        }
        for (index, function) in module.outline().functions.iter() {
            let code = function.handles().map(|handle| module.get(handle));
            for operand in code.filter(|instruction| !instruction.only_describes()).flat_map(Instruction::ids)
            {
                if uses.sources.contains_key(&operand.id) {
                    uses.by_function.entry(index).or_default().push(operand.id);
                }
            }
        }
        uses
    }

    pub fn in_function(&self, function: FunctionIndex) -> &[Id] {
        self.by_function.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn sources_of(&self, constant: Id) -> &[Id] {
        self.sources.get(&constant).map_or(&[], Vec::as_slice)
    }
}
