//! SPIR-V as text and as words: the tokenizer, plain assembling and disassembling, and instructions one by one.
//!
//! This is the lowest layer of [`spirv-asm`](https://docs.rs/spirv-asm). A highlighter, a formatter or a test harness can
//! depend on it alone, and builds no checker, linker or procedural macro of ours.
//!
//! | To | Use |
//! |---|---|
//! | split a text into tokens | [`tokenizer`] |
//! | get the words that `spirv-as` gives | [`assemble()`] |
//! | get the text that `spirv-dis` gives | [`disassemble()`], [`Disassembler`] |
//! | walk the instructions of words or a text | [`instructions()`], [`instructions::Text`] |
//! | drop, replace or insert instructions | [`instructions::Rewriter`] |
//! | look up an opcode or an enumerant | [`instructions::Opcode`], [`instructions::Enumeration`] |
//! | show a mistake in your own way | [`Error`], [`Diagnostic`], [`Label`] |
//!
//! ```
//! use spirv_asm_core::tokenizer::{TokenKind, tokenize};
//!
//! let text = "%f32 = OpTypeFloat 32  %one = OpConstant %f32 1";
//! let ids = tokenize(text).filter(|token| token.kind() == TokenKind::Id);
//! assert_eq!(Vec::from_iter(ids.map(|id| &text[id.range()])), ["%f32", "%one", "%f32"]);
//!
//! let words = spirv_asm_core::assemble(text)?;
//! assert!(spirv_asm_core::disassemble(&words)?.ends_with("%float_1 = OpConstant %float 1\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The feature `spirv` converts opcodes and enumerants to and from the types of the crate `spirv` 0.4.
//!
//! # What belongs here
//!
//! Whatever reads or writes one instruction at a time: the grammar's tables, the tokenizer, the parser, the decoder, the
//! disassembler, the formatter, the rewriter, and diagnostics. Whatever needs the module as a whole, as checking, arranging, inferring,
//! legalizing and linking do, is in `spirv-asm`. So are the assembler's options and warnings.
//!
//! # Stable names
//!
//! The items in this documentation follow semantic versioning. Apart from [`assemble()`], each is the very item that `spirv-asm`
//! exports under that name. The hidden modules and methods are for the other crates of `spirv-asm`, which depend on this
//! crate's exact version, and may change in any release.

pub mod instructions;
pub mod tokenizer;

#[doc(hidden)]
pub mod assemble;
#[doc(hidden)]
pub mod binary;
#[doc(hidden)]
pub mod compiled_once;
#[doc(hidden)]
pub mod decode;
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod disassemble;
#[doc(hidden)]
pub mod foreign;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod grammar;
#[doc(hidden)]
pub mod id;
#[doc(hidden)]
pub mod lookup;
#[doc(hidden)]
pub mod lossless;
#[doc(hidden)]
pub mod number;
#[doc(hidden)]
pub mod parse;
#[doc(hidden)]
pub mod printf;
#[doc(hidden)]
pub mod target;

#[doc(inline)]
pub use assemble::assemble;
#[doc(inline)]
pub use diagnostic::{Check, Diagnostic, Error, Label, Severity, UnknownName};
#[doc(inline)]
pub use disassemble::{BinaryWarning, Disassembler, Disassembly, NotSpirv, disassemble};
#[doc(inline)]
pub use instructions::instructions;
#[doc(inline)]
pub use target::TargetEnv;
