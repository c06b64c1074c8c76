//! A module's instructions, one at a time: reading them with typed operands, looking up names, and rewriting.
//!
//! | To | Use |
//! |---|---|
//! | walk words of either byte order | [`instructions()`] |
//! | walk a text, with its lines and id names | [`Text`] |
//! | tell instructions apart | [`Instruction::opcode`], and the constants in [`op`] |
//! | read operands | [`Instruction::operands`], [`Value`] |
//! | look up a name or a number | [`Opcode`], [`Enumeration`] |
//! | drop, replace or insert instructions | [`Rewriter`], [`Draft`] |
//!
//! ```
//! use spirv_asm_core::instructions::{Value, instructions, op};
//!
//! let words = spirv_asm_core::assemble("%f16 = OpTypeFloat 16  %half = OpConstant %f16 0.5")?;
//! for instruction in instructions(&words) {
//!     let instruction = instruction?;
//!     if let (op::Constant, Some(Value::Number(number))) = (instruction.opcode(), instruction.operand(0)) {
//!         assert_eq!((instruction.result(), number.float()), (Some(2), Some(0.5)));
//!     }
//! }
//! # Ok::<(), spirv_asm_core::Error>(())
//! ```
//!
//! An opcode, an enumerant or an extended instruction that is newer than the grammar is no error: see
//! [`Instruction::is_known`]. Damage, such as a wrong word count, is an [`Error`](crate::Error) that ends the walk.

// Most functions here are `#[inline]`, also where speed does not matter. rustc then generates their code only in the
// crates that call them, and not for every user of the macros.

mod draft;
mod instruction;
mod literals;
mod names;
mod operands;
mod rewriter;
#[cfg(any(test, feature = "spirv"))]
mod spirv_types;
mod text;
mod walk;

#[doc(inline)]
pub use crate::grammar::{Opcode, op};
pub use draft::Draft;
pub use instruction::Instruction;
pub use literals::{LiteralString, Number};
pub use names::{Enumerant, Enumeration, Mask};
pub use operands::{Operand, Operands, Value};
pub use rewriter::Rewriter;
#[cfg(any(test, feature = "spirv"))]
pub use spirv_types::ConversionError;
pub use text::Text;
pub use walk::{Header, Instructions, instructions};
