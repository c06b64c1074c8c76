//! What the detectors remember, and the rules by which they judge. They only observe: a run computes the same without them.
//!
//! - Races: `history` has the last accesses of each location, and `ordering` says whether one happens before another, from
//!   what each invocation has learnt through barriers and atomics (`knowledge`, `clock`). `remedy` works out what would order two that race.
//! - Undefined values: `undefined` has a bit beside each bit of the registers and of workgroup memory.
//! - `causes` joins the findings that have one cause.
//!
//! `lower` adds the [checks](crate::checks) to the code, and `machine` feeds the detectors as it runs.

pub mod agents;
pub mod causes;
pub mod clock;
pub mod history;
mod knowledge;
pub mod ordering;
mod per_lane;
pub mod remedy;
pub mod undefined;
