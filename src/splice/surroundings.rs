//! What inference asks of the builder's module, beside its types.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::fast::FixedState;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass};

use super::convert::anonymous_words;
use super::host::Host;
use super::positions::Positions;
use spirv_asm_core::id::IdNumber;

/// A table for each section that is searched by a key. They are filled behind a shared reference, and a splicer is `Sync`.
#[derive(Debug, Default)]
pub(super) struct SectionIndexes {
    entry_points: Mutex<Positions>,
    modes: Mutex<Positions>,
    strings: Mutex<Positions>,
    member_names: Mutex<Positions>,
    built_ins: Mutex<Positions>,
    functions: Mutex<Positions>,
}

impl<'b> Host<'b> {
    /// The items whose key is `wanted`, through a table if there is an index, and otherwise by a search.
    fn with_key<T>(
        &self,
        table: fn(&SectionIndexes) -> &Mutex<Positions>,
        items: &'b [T],
        wanted: u64,
        key_of: &dyn Fn(&T) -> Option<u64>,
    ) -> Vec<&'b T> {
        match self.section_indexes() {
            Some(indexes) => {
                table(indexes).lock().unwrap_or_else(PoisonError::into_inner).find(items, wanted, key_of)
            }
            None => items.iter().filter(|item| key_of(item) == Some(wanted)).collect(),
        }
    }

    pub fn memory_model(&self) -> Option<&'b dr::Instruction> {
        self.module().memory_model.as_ref()
    }

    /// Whether a capability or the first entry point is that of a kernel.
    pub fn is_kernel(&self) -> bool {
        let module = self.module();
        module.capabilities.iter().chain(module.entry_points.first()).any(|instruction| {
            matches!(
                instruction.operands.first(),
                Some(
                    Operand::Capability(Capability::Kernel) | Operand::ExecutionModel(ExecutionModel::Kernel)
                )
            )
        })
    }

    /// The `OpFunction` that defines an id.
    pub fn function(&self, id: IdNumber) -> Option<&'b dr::Instruction> {
        let key_of = |function: &dr::Function| function.def_id().map(u64::from);
        self.with_key(|all| &all.functions, &self.module().functions, id.0.into(), &key_of)
            .first()?
            .def
            .as_ref()
    }

    pub fn member_names(&self, structure: IdNumber) -> Vec<&'b dr::Instruction> {
        let key_of =
            |naming: &dr::Instruction| first_id(naming).filter(|_| naming.class.opcode == Op::MemberName);
        self.with_key(|all| &all.member_names, &self.module().debug_names, structure.0.into(), &key_of)
    }

    /// The debug instructions that may have these words, but for their results.
    pub fn strings_like(&self, words: &[u32]) -> Vec<&'b dr::Instruction> {
        let key_of = |string: &dr::Instruction| {
            let mut words = Vec::new();
            anonymous_words(string, &mut words);
            Some(FixedState::default().hash_one(&words[..]))
        };
        self.with_key(
            |all| &all.strings,
            &self.module().debug_string_source,
            FixedState::default().hash_one(words),
            &key_of,
        )
    }

    /// The entry points of the selected function. If it has none, one of each execution model.
    pub fn entry_points_of_selection(&self) -> Vec<&'b dr::Instruction> {
        let all = &self.module().entry_points;
        let mut found = self.of_selection(|all| &all.entry_points, all);
        if found.is_empty() {
            for entry_point in all {
                if found.iter().all(|earlier| earlier.operands.first() != entry_point.operands.first()) {
                    found.push(entry_point);
                }
            }
        }
        found
    }

    /// The execution modes of the selected function. If it has none, all of them.
    pub fn modes_of_selection(&self) -> Vec<&'b dr::Instruction> {
        let all = &self.module().execution_modes;
        let found = self.of_selection(|all| &all.modes, all);
        if found.is_empty() { all.iter().collect() } else { found }
    }

    fn of_selection(
        &self,
        table: fn(&SectionIndexes) -> &Mutex<Positions>,
        all: &'b [dr::Instruction],
    ) -> Vec<&'b dr::Instruction> {
        let function = self.selected_function().and_then(dr::Function::def_id);
        function.map_or_else(Vec::new, |function| self.with_key(table, all, function.into(), &first_id))
    }

    /// The decorations that make something this built-in, and the declarations that may be it or have it as a member.
    pub fn built_in(&self, built_in: u32) -> Vec<&'b dr::Instruction> {
        let key_of = |annotation: &dr::Instruction| match annotation.operands[..] {
            [.., Operand::Decoration(Decoration::BuiltIn), Operand::BuiltIn(built_in)] => {
                Some(built_in as u64)
            }
            _ => None,
        };
        let mut found =
            self.with_key(|all| &all.built_ins, &self.module().annotations, built_in.into(), &key_of);
        let (on_members, on_ids): (Vec<&dr::Instruction>, _) =
            found.iter().partition(|annotation| annotation.class.opcode == Op::MemberDecorate);
        found.extend(
            on_ids
                .iter()
                .filter_map(|annotation| self.any_declaration(IdNumber(first_id(annotation)? as u32))),
        );
        if !on_members.is_empty() {
            found.extend(self.module().types_global_values.iter().filter(|declaration| {
                declaration.class.opcode == Op::Variable
                    && matches!(
                        declaration.operands.first(),
                        Some(Operand::StorageClass(StorageClass::Input | StorageClass::Output))
                    )
            }));
        }
        found
    }
}

fn first_id(instruction: &dr::Instruction) -> Option<u64> {
    instruction.operands.iter().find_map(Operand::id_ref_any).map(u64::from)
}
