//! SPIR-V as text and as words.

pub mod tokenizer;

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
pub use diagnostic::{Check, Diagnostic, Error, Label, Severity, UnknownName};
#[doc(inline)]
pub use disassemble::{BinaryWarning, Disassembler, Disassembly, NotSpirv, disassemble};
#[doc(inline)]
pub use target::TargetEnv;
