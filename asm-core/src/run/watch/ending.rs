//! Where an invocation ends, for the code that it runs last.

use super::code::{Anchor, CodeWriter};
use crate::grammar::op;
use crate::module::{Handle, IdOperand};
use crate::run::{Api, Program};

pub(super) enum InvocationEnding {
    /// Before each of a kernel's returns.
    Returns(Vec<Handle>),
    /// In a new entry function that calls a shader's own, whose place it takes in these operands.
    /// A driver inlines every call, and so compiles the code once and not for each return.
    Caller(Vec<IdOperand>),
}

impl InvocationEnding {
    pub fn of(program: &Program<'_>) -> Self {
        let (module, entry) = (&program.module, &program.entry);
        if entry.api == Api::Vulkan {
            let in_modes = program.modes().filter_map(|(_, mode)| mode.mode_function());
            return Self::Caller(
                module.get(entry.declaration).entry_function().into_iter().chain(in_modes).collect(),
            );
        }
        let terminators = module.outline().functions[entry.functions[0]]
            .blocks
            .values()
            .iter()
            .filter_map(|it| it.terminator);
        Self::Returns(terminators.filter(|&it| module.get(it).opcode() == op::Return).collect())
    }

    pub fn write(self, code: &mut CodeWriter<'_, '_>, last: impl Fn(&mut CodeWriter<'_, '_>)) {
        match self {
            Self::Returns(returns) => returns.into_iter().for_each(|handle| {
                code.go_to(Anchor::Before(handle));
                last(code);
            }),
            Self::Caller(operands) => {
                let caller = code.function(&[], |code, _| {
                    code.call(operands[0].id, &[]);
                    last(code);
                });
                operands.iter().for_each(|operand| code.declarer.module.set_id(operand.place, caller));
            }
        }
    }
}
