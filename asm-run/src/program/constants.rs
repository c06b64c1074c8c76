//! Gives specialization constants their values, and evaluates the lengths and sizes that follow from them.

use foldhash::HashMap;

use super::{Program, Variable};
use spirv_asm_core::diagnostic::{Error, Message};
use spirv_asm_core::grammar::{Decoration, ExecutionMode, WordKind, op};
use spirv_asm_ir::{AppliedDecoration, Constants, Instruction, Number, Section, Specialization};

impl Program {
    /// Makes each value the default of its constant, and of all with the same `SpecId`. That works alike on every driver.
    /// It is an error if the module is then invalid.
    pub fn specialize(&mut self, values: &[(&Variable, u64)]) -> Result<(), Error> {
        let given = Vec::from_iter(values.iter().filter_map(|(variable, _)| variable.id));
        let decorations = self.module.decorations();
        // A constant without a `SpecId` is keyed by its own id.
        let key = |id| decorations.find(id, Decoration::SpecId).and_then(AppliedDecoration::value).ok_or(id);
        let values =
            HashMap::from_iter(values.iter().filter_map(|&(variable, bits)| Some((key(variable.id?), bits))));
        let chosen =
            |id| values.get(&key(id)).map_or(Specialization::Default, |&bits| Specialization::Given(bits));
        self.constants = Constants::specialized(&self.module, &chosen);
        let mut changes = Vec::new();
        for constant in self.section(Section::Declarations).filter(|constant| constant.is_specializable()) {
            if let Some((id, result_type)) = constant.result().zip(constant.result_type())
                && let Some(&bits) = values.get(&key(id))
            {
                changes.push((constant.handle, result_type.id, id, bits));
            }
        }
        for (handle, type_id, id, bits) in changes {
            let number_type = self.module.number_type(type_id);
            let mut draft = self.module.draft(match number_type {
                Some(_) => op::SpecConstant,
                None if bits == 0 => op::SpecConstantFalse,
                None => op::SpecConstantTrue,
            });
            draft.push_id(WordKind::ResultType, type_id);
            draft.push_id(WordKind::Result, id);
            if let Some(number_type) = number_type {
                draft.push_number(number_type, Number::Bits(number_type.extend(bits)));
            }
            draft.replace(handle);
        }
        self.check_specialized(&given)?;
        if values.is_empty() { Ok(()) } else { self.reflect() }
    }

    /// The size of a workgroup, if the module states it.
    pub fn local_size(&self) -> Result<Option<[u32; 3]>, Error> {
        let entry = self.reflected_entry();
        let Some(statement) = entry.size_statement.map(|handle| self.module.get(handle)) else {
            return Ok(None);
        };
        let text = match entry.local_size {
            Some(sizes) if !sizes.contains(&0) => return Ok(Some(sizes)),
            Some(_) => "a workgroup of this size has no invocations",
            None => "the size of a workgroup cannot be worked out",
        };
        Err(self.refuse(statement.span(), Message::new(text)))
    }

    /// The execution modes of the entry point, each with the instruction that declares it.
    pub(super) fn modes(&self) -> impl Iterator<Item = (ExecutionMode, Instruction<'_>)> {
        let function = self.module.get(self.entry.declaration).entry_function().map(|function| function.id);
        self.section(Section::ExecutionModes)
            .filter(move |mode| mode.mode_function().map(|function| function.id) == function)
            .filter_map(|mode| Some((mode.enumerant()?, mode)))
    }
}
