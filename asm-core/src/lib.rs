//! The engine of [spirv-asm](https://docs.rs/spirv-asm): everything that knows SPIR-V.
//!
//! Depend on `spirv-asm`, not on this crate. Only what that one re-exports is stable.

mod assemble;
mod binary;
#[path = "build_script.rs"]
pub mod build;
mod check;
mod compare;
mod compiled_once;
mod decode;
mod diagnostic;
#[cfg(feature = "tools")]
mod diff;
mod disassemble;
#[cfg(feature = "tools")]
mod editor;
mod foreign;
#[cfg(feature = "tools")]
mod format;
mod grammar;
mod id;
mod infer;
mod legalize;
mod link;
mod lookup;
mod lossless;
mod macro_support;
mod module;
mod number;
mod parse;
mod place;
mod printf;
#[cfg(feature = "run")]
mod run;
mod shader;
#[cfg(feature = "rspirv")]
pub mod splice;
mod symbolic;
mod target;
mod template;
pub mod tokenizer;
mod typing;

pub use assemble::{Assembler, Assembly, InstructionSource, SourceMap, assemble};
pub use check::{BlockLayout, Checked, Checker, check};
pub use diagnostic::{Check, Diagnostic, Error, Label, Severity, UnknownName};
pub use disassemble::{BinaryWarning, Disassembler, Disassembly, NotSpirv, disassemble};
pub use legalize::{Legalizer, legalize};
pub use link::{Linker, link};
pub use target::TargetEnv;

/// For the other crates of this workspace, which depend on this one's exact version.
#[doc(hidden)]
pub mod internal {
    /// For `spirv-asm`: what its macros expand to.
    pub mod expansion {
        pub use crate::compare::{Extent, compare};
        #[cfg(feature = "rspirv")]
        pub use crate::splice::runtime::*;
    }

    /// For the build script of `spirv-asm`, which writes `reference`, and for tests that go through the whole grammar.
    pub mod grammar {
        pub use crate::grammar::{CORE, Entry, KINDS, Kind, Operand, Quantifier, Set, Table};
    }

    /// For `spirv-asm-macro`.
    pub mod macros {
        pub use crate::assemble::checking_to_embed;
        pub use crate::macro_support::{
            FragmentError, FragmentInput, FragmentShape, TakesIds, fragment_shape, module_with_holes,
        };
        pub use crate::number::{FloatFormat, NarrowFloat, NumberType};
        pub use crate::shader::{Lowered, Passing, Returns, Stands, TypeBound, lower, rust_number_type};
        pub use crate::symbolic::{Argument, Assertion, Assertions, Operator, Step};
        pub use crate::tokenizer::window::is_name_byte;
    }

    /// For `spirv-asm-run`.
    #[cfg(feature = "run")]
    pub mod run {
        pub use crate::diagnostic::printable;
        pub use crate::grammar::{
            AddressingModel, Capability, CooperativeMatrixUse, Enumerant, ExecutionMode, Scope,
        };
        pub use crate::printf::{Conversion, conversions};
        pub use crate::run::*;
    }

    /// For `spirv-asm-lsp`.
    #[cfg(feature = "tools")]
    pub mod editor {
        pub use crate::diagnostic::line_ends;
        pub use crate::editor::*;
    }

    /// For `spirv-asm-cli`.
    pub mod cli {
        pub use crate::assemble::{
            assembly_target, reference_assembler, validator_finding, validator_finding_in_binary, write_text,
        };
        pub use crate::binary::{MAGIC, MAX_INPUT_BYTES};
        pub use crate::diagnostic::{BinaryOffset, printable, printable_lines};
        #[cfg(feature = "tools")]
        pub use crate::diff::{Diff, DiffLine, diff};
        pub use crate::disassemble::{Binary, Destination, write_disassembly};
        pub use crate::foreign::holds_binary;
        #[cfg(feature = "tools")]
        pub use crate::format::format;
        pub use crate::link::reference_linker;
        pub use crate::parse::too_large;
    }
}
