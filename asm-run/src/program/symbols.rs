//! Removes the names that an OpenCL driver would take for symbols.
//!
//! Drivers translate a kernel to LLVM, where an `OpName` or an export becomes the symbol of a function or a global
//! variable, and equal symbols are merged or renamed. `llvm-spirv` gives each kernel's body the name of the entry
//! point that wraps it, and linking may join functions of one name. A run needs only its entry point and its imports.

use super::Program;
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_ir::{AppliedDecoration, Handle, Instruction};

impl Program {
    /// The exports, and the `OpName`s of functions and global variables.
    pub(super) fn needless_symbols(&self) -> impl Iterator<Item = Handle> {
        let module = &self.module;
        let is_symbol = |definition: Instruction<'_>| {
            definition.opcode() == op::Function
                || definition.opcode().is_variable() && !definition.is_function_variable()
        };
        let names_symbol = move |instruction: Instruction<'_>| {
            let named = instruction.target().filter(|_| instruction.opcode() == op::Name);
            named.and_then(|target| module.definition(target.id)).is_some_and(is_symbol)
        };
        let is_export = |decoration: AppliedDecoration<'_>| {
            decoration.kind == Decoration::LinkageAttributes && !decoration.is_import()
        };
        let is_needless = move |instruction: &Instruction<'_>| {
            names_symbol(*instruction) || AppliedDecoration::given_by(*instruction).is_some_and(is_export)
        };
        module.instructions().filter(is_needless).map(|instruction| instruction.handle)
    }
}
