//! An instruction's operands, with a refusal for any that it lacks.

use smallvec::SmallVec;

use super::{Lowered, Lowering, malformed, refuse};
use spirv_asm_core::grammar::{Decoration, Opcode};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, IdOperand, Instruction};

pub(super) struct Operands<'m> {
    pub instruction: Instruction<'m>,
    /// For an `OpSpecConstantOp`, that of its operation.
    pub opcode: Opcode,
    /// The ids after the result and after an extended instruction's set, with scopes and memory semantics.
    pub ids: SmallVec<[IdOperand; 6]>,
}

impl Operands<'_> {
    pub fn at(&self, position: usize) -> Lowered<IdOperand> {
        self.ids.get(position).copied().ok_or_else(malformed)
    }

    pub fn id(&self, position: usize) -> Lowered<Id> {
        Ok(self.at(position)?.id)
    }

    pub fn result_type(&self) -> Lowered<Id> {
        Ok(self.instruction.result_type().ok_or_else(malformed)?.id)
    }

    pub fn integers(&self) -> impl Iterator<Item = u64> {
        self.instruction.integers().map(|integer| integer.word().into())
    }
}

impl<'m> Lowering<'m> {
    pub(super) fn operands(&self, instruction: Instruction<'m>) -> Lowered<Operands<'m>> {
        if !instruction.is_readable() {
            return refuse("an instruction that has no known grammar");
        }
        let mut ids = SmallVec::new();
        for handle in self.module.outline().with_continuations(instruction.handle) {
            let arguments =
                self.module.get(handle).arguments().skip(instruction.opcode().is_extended().into());
            ids.extend(
                arguments
                    .filter_map(|argument| Some(IdOperand { id: argument.id()?, place: argument.place })),
            );
        }
        Ok(Operands { instruction, opcode: instruction.operation().unwrap_or(instruction.opcode()), ids })
    }

    /// A decoration of an instruction's result.
    pub(super) fn decoration(
        &self,
        operands: &Operands<'_>,
        kind: Decoration,
    ) -> Option<AppliedDecoration<'m>> {
        self.launch.decorations.find(operands.instruction.result()?, kind)
    }
}
