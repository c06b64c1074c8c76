//! The types that each instruction takes and gives.
//!
//! The rules form one table, keyed by opcode or extended instruction, which the checks, inference and the editor all
//! read. A [`Rule`] has a [`Constraint`] for the result and for each operand, often relative to another: `rule!(INTS;
//! ..INTS.like(R))` asks for an integer result, and integer operands with its width and component count.
//! A [`Site`] applies a rule to one instruction, and gives the types [`Expected`] in each [`Slot`].

mod built_ins;
mod core_rules;
mod derived;
mod describe;
mod expected;
mod extended_rules;
mod implied;
mod numbers;
mod rule;
mod site;
mod types;

pub use built_ins::{BuiltInRule, BuiltInType};
pub use derived::{BadIndex, IndexFault, image_operands};
pub use expected::{Expected, Pointee, Storage};
pub use numbers::{Classes, NumberSet, Numbers};
pub use rule::{Constraint, Derived, Rule, Slot};
pub use site::Site;
pub use types::{Meaning, TypeTable, Types};
