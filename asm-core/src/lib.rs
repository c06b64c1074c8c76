//! The engine of [spirv-asm](https://docs.rs/spirv-asm): everything that knows SPIR-V.
//!
//! Depend on `spirv-asm`, not on this crate. Only what that one re-exports is stable.

mod assemble;
mod binary;
#[path = "build_script.rs"]
pub mod build;
mod check;
mod compare;
mod decode;
mod diagnostic;
mod disassemble;
mod grammar;
mod layout;
mod lookup;
mod lossless;
mod macro_support;
mod number;
mod parse;
mod place;
mod shader;
#[cfg(feature = "rspirv")]
pub mod splice;
mod target;
mod template;
pub mod tokenizer;

pub use assemble::{Assembler, Assembly, InstructionSource, SourceMap, assemble};
pub use diagnostic::{Check, Diagnostic, Error, Label, Severity, UnknownName};
pub use disassemble::{BinaryWarning, Disassembler, Disassembly, NotSpirv, disassemble};
pub use target::TargetEnv;

/// For the other crates of this workspace, which depend on this one's exact version.
#[doc(hidden)]
pub mod internal {
    pub use crate::assemble::{reference_assembler, validator_finding};
    pub use crate::binary::MAX_INPUT_BYTES;
    pub use crate::compare::{Extent, compare};
    pub use crate::diagnostic::{Span, printable};
    pub use crate::disassemble::{Binary, Destination, write_disassembly};
    pub use crate::grammar::{CORE, Entry, KINDS, Kind, Operand, Quantifier, Set, Table};
    pub use crate::macro_support::{Hole, fragment_shape, module_with_holes};
    pub use crate::number::{FloatFormat, NumberType};
    pub use crate::shader::{Lowered, Passing, Returns, Stands, lower};
    #[cfg(feature = "rspirv")]
    pub use crate::splice::runtime::*;
}
