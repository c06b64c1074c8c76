//! The SPIR-V module that every check and pass works on, and the facts that follow from it.
//!
//! What belongs here is what more than one later crate must agree on: the module and its builder, the analyses, types with their
//! rules and layouts, and the values of constants. Nothing here judges a module or decides how to change one.

#![allow(missing_docs)]

pub mod analysis;
pub mod builder;
pub mod constants;
pub mod layout;
pub mod module;
pub mod symbolic;
pub mod target;
pub mod typing;
