//! From a user's input to a finished module: options, loading, and the order of the checks and passes.
//!
//! Fragments and the lines for rust-gpu are also made here, so this is the last crate that the macros need. Code that they do not
//! need belongs in a later one, since every user of the macros waits for this one to build.

mod assemble;
mod checker;
mod legalize;
mod legalizer;
pub mod macro_support;
pub mod shader;
pub mod template;

pub use assemble::*;
pub use checker::{Checked, Checker, check};
pub use legalizer::{Legalizer, legalize};
