//! The types that each instruction takes and gives.
//!
//! The rules are one table, keyed by opcode or extended instruction. A rule says what it [`Want`]s of the result
//! and of each operand, often by way of another. A [`Site`] turns that into the types [`Expected`] in one instruction.

mod built_ins;
mod core_rules;
mod derived;
mod describe;
mod expected;
mod extended_rules;
mod implied;
mod rule;
mod site;
mod types;

pub(crate) use built_ins::{BuiltIn, Holds};
pub(crate) use derived::{BadIndex, IndexFault, image_operands};
pub(crate) use expected::{Expected, NumberSet, Pointee, Storage};
pub(crate) use implied::NumberShape;
pub(crate) use rule::{Derived, Rule, Slot, Want};
pub(crate) use site::Site;
pub(crate) use types::{Class, Meaning, Numbers, TypeTable, Types};
