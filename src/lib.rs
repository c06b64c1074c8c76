//! The SPIR-V assembler for Rust: word for word `spirv-as`, with errors in the manner of rustc's.
//!
//! | To | Use |
//! |---|---|
//! | write a module in Rust source | [`spirv_asm!`], [`include_spvasm!`] |
//! | get a shader's bindings and structs as Rust items | [`spirv_asm!`], [`typed`] |
//! | get them at run time | [`mod@reflect`] |
//! | assemble, check or arrange text at run time | [`assemble`], [`Assembler`] |
//! | check a binary module | [`check`], [`Checker`] |
//! | get merge instructions, phis and capabilities written | [`legalize`], [`Legalizer`], [`Assembler::legalize`] |
//! | leave out declarations, result types and layout | [`Assembler::infer`] |
//! | join modules by their imports and exports | [`link`], [`Linker`] |
//! | assemble or link files in `build.rs` | [`build`] |
//! | disassemble | [`disassemble`], [`Disassembler`] |
//! | test a compiler's output | [`assert_spirv_eq!`], [`assert_spirv_contains!`] |
//! | add instructions to an rspirv `Builder` | [`spirv_asm!`] and `splice`, with the feature `rspirv` |
//! | write inline assembly in a rust-gpu shader | [`spirv_asm!`] |
//! | walk or rewrite a module's instructions | [`instructions()`], [`mod@instructions`] |
//! | highlight assembly | [`tokenizer`] |
//! | look up an opcode | [`mod@reference`] |
//!
//! ```
//! use spirv_asm::{assert_spirv_eq, spirv_asm};
//!
//! const LIMIT: u32 = 640;
//! const MODULE: &[u32] = &spirv_asm! {
//!     OpCapability Shader
//!     OpCapability Linkage
//!     OpMemoryModel Logical GLSL450
//!     %u32 = OpTypeInt 32 0
//!     %limit = OpConstant %u32 #LIMIT
//! };
//!
//! let text = spirv_asm::disassemble(MODULE)?;
//! assert!(text.contains("%uint_640 = OpConstant %uint 640"));
//! assert_spirv_eq!(MODULE, text);
//! # Ok::<(), spirv_asm::NotSpirv>(())
//! ```
//!
//! On the SPIR-V target, on targets without an operating system, and with `default-features = false`,
//! the crate is `no_std` and has only [`spirv_asm!`], [`include_spvasm!`], [`typed`] and [`mod@reference`].

// This crate holds the public API: re-exports, the macros' entry points, splicing into rspirv, and the helper for
// build scripts. Code that the macros run while compiling belongs in `spirv-asm-compile` or an earlier crate.

#![cfg_attr(not(all(feature = "std", not(any(target_arch = "spirv", target_os = "none")))), no_std)]

mod expansion;
mod macros;
pub mod typed;

// rustfmt does not follow a `mod` inside a macro, so these state the condition of `with_library!` themselves.
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
mod assertions;
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
#[path = "build_script.rs"]
pub mod build;
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
pub mod reflect;
#[cfg(all(feature = "rspirv", not(any(target_arch = "spirv", target_os = "none"))))]
pub mod splice;

/// Gives each item the condition under which there is a run-time library.
macro_rules! with_library {
    ($($item:item)*) => {$(
        #[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
        $item
    )*};
}

with_library! {
    pub use spirv_asm_compile::{
        Assembler, Assembly, Checked, Checker, InstructionSource, Legalizer, SourceMap, assemble, check, legalize,
    };
    pub use spirv_asm_core::{
        BinaryWarning, Check, Diagnostic, Disassembler, Disassembly, Error, Label, NotSpirv, Severity, TargetEnv, UnknownName,
        instructions, tokenizer,
    };
    pub use spirv_asm_core::disassemble::disassemble;
    pub use spirv_asm_ir::BlockLayout;
    pub use spirv_asm_link::{Linker, link};
    pub use spirv_asm_compile::{reflect, reflect_file};
}

/// Every opcode, with its signature and what it needs. An item's value is the opcode's number.
///
/// ```
/// assert_eq!(spirv_asm::reference::OpIAdd, 128);
/// ```
#[allow(non_upper_case_globals)]
pub mod reference {
    include!(concat!(env!("OUT_DIR"), "/reference.rs"));
}

/// What the macros expand to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use spirv_asm_macro::{expand_include_spvasm, expand_spirv_asm};

    pub use crate::expansion::shader_types::{Indexed, Pointer, element, pointee, pointer_to, same_type};
    pub use crate::expansion::values::{NarrowFloat, NarrowFloatInput, Number, fail, is_bits};
    pub use crate::expansion::writer::Writer;
    pub use crate::{__by_target as by_target, __needs_rspirv as needs_rspirv};

    with_library! {
        pub use spirv_asm_compare::{Extent, compare};

        #[cfg(feature = "rspirv")]
        pub use crate::splice::runtime::{
            AnyInput, ConstantInput, ExtendedInput, FloatInput, IdInput, Inputs, IntegerInput, ListInput, NameInput, NumberInput,
            OptionalNameInput, ScopeInput, SemanticsInput, StaticFragment, Target, TextInput, last_result,
            named_result, spirv,
        };
    }
}

/// Runs the examples of the README and the manual as doctests.
#[cfg(all(doctest, feature = "rspirv"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/language.md")]
    struct Language;
    #[doc = include_str!("../docs/instructions.md")]
    struct Instructions;
    #[doc = include_str!("../docs/legalize.md")]
    struct Legalizing;
    #[doc = include_str!("../docs/link.md")]
    struct Linking;
    #[doc = include_str!("../docs/macros.md")]
    struct Macros;
    #[doc = include_str!("../docs/parts.md")]
    struct Parts;
    #[doc = include_str!("../docs/reflection.md")]
    struct Reflection;
    #[doc = include_str!("../docs/splicing.md")]
    struct Splicing;
    #[doc = include_str!("../docs/shaders.md")]
    struct Shaders;
    #[doc = include_str!("../docs/typed.md")]
    struct TypedModules;
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;
}
