//! The built-in executor: an implementation of SPIR-V's compute shaders and kernels, in safe Rust.
//!
//! It knows no file, flag or driver. [`Executable::new`] lowers an entry point, or names what it lacks, and
//! [`Executable::run`] runs the dispatch on a [`Memory`].
//!
//! 1. `lower` turns the module into `code`: flat operations on numbered registers of 32 bits. `math` has their functions.
//! 2. `machine` runs one batch of workgroups in lockstep. A register has an element for each invocation (`lanes`), and an
//!    operation is one loop over those that are active.
//! 3. `dispatch` runs the batches, on several threads where that gives the same result as one.
//! 4. `detect` looks for races and undefined values meanwhile. `checks` are the operations that `lower` adds for the detectors.

#![allow(missing_docs)]

mod checks;
mod code;
mod detect;
mod dispatch;
mod finding;
mod lanes;
mod launch;
mod lower;
mod machine;
mod math;
mod memory;
mod objects;
mod report;

pub use checks::{AccessKind, Level, MemoryClass};
pub use code::GroupScope;
pub use dispatch::{Control, Executable, MAX_HISTORY_BYTES};
pub use finding::{
    Behavior, Demand, Detectors, Divergence, Effect, Element, Finding, Forbidden, Problem, Race,
    RacingAccess, Reason, Remedy, Source, UndefinedValue,
};
pub use launch::{
    BufferView, DEFAULT_SUBGROUP_SIZE, Launch, MAX_SUBGROUP_SIZE, Probe, Sample, full_subgroup_size,
};
pub use lower::{Lack, is_lacking, is_lacking_glsl};
pub use memory::{Memory, OutOfMemory};
pub use report::{Fault, Outside, Position, PrintArgument, Printed, RaceLimit, Report, Seen, Stopped, rank};
