//! Static single assignment: one definition for each id, which dominates its uses.
//!
//! `phis` places the phis of one variable. The author's phis, reassigned ids, values whose definitions have stopped
//! dominating their uses, and promoted variables all go through it.

mod copies;
mod dominance;
mod phi_types;
mod phis;
mod promotable;
mod promote;
mod reassigned;

pub(super) use copies::{remove_copies, with_removable_copies};
pub(super) use dominance::restore_dominance;
pub(super) use phi_types::PhiTypes;
pub(super) use phis::{Lifetime, Phis, SsaVariable, extremes, too_costly};
pub(super) use promotable::Promotable;
pub(super) use promote::promote;
pub(super) use reassigned::{Renamed, rename_assignments};
