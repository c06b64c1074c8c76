//! Finds where an invocation ends, which is where it writes its log out.

use super::code::CodeWriter;
use crate::program::{Api, Program};
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Anchor, Handle, IdOperand};

pub(super) enum InvocationEnding {
    /// Before each of a kernel's returns.
    Returns(Vec<Handle>),
    /// In a new entry function that calls the shader's own, and replaces it in these operands.
    /// A driver inlines every call, and so compiles the code once and not for each return.
    Caller(Vec<IdOperand>),
}

impl InvocationEnding {
    pub fn of(program: &Program) -> Self {
        let module = &program.module;
        let entry = &program.entry;
        if entry.api == Api::Vulkan {
            let mut operands = Vec::from_iter(module.get(entry.declaration).entry_function());
            operands.extend(program.modes().filter_map(|(_, mode)| mode.mode_function()));
            return Self::Caller(operands);
        }
        let blocks = module.outline().functions[entry.functions[0]].blocks.values();
        let terminators = blocks.iter().filter_map(|block| block.terminator);
        Self::Returns(terminators.filter(|&handle| module.get(handle).opcode() == op::Return).collect())
    }

    pub fn write(self, code: &mut CodeWriter<'_>, last: impl Fn(&mut CodeWriter<'_>)) {
        match self {
            Self::Returns(returns) => {
                for handle in returns {
                    code.go_to(Anchor::Before(handle));
                    last(code);
                }
            }
            Self::Caller(operands) => {
                let caller = code.function(&[], |code, _| {
                    code.call(operands[0].id, &[]);
                    last(code);
                });
                for operand in operands {
                    code.builder.module.set_id(operand.place, caller);
                }
            }
        }
    }
}
