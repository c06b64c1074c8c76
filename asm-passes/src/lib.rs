//! The passes that change a module: [`place`] arranges it, [`infer`] adds what its text leaves out, and [`legalize`] makes it valid.
//!
//! A pass belongs here if it rewrites one module. No pass calls the checks or reads an option: `spirv-asm-compile` does both, and
//! decides which passes run.

#![allow(missing_docs)]

pub mod infer;
pub mod legalize;
pub mod place;
