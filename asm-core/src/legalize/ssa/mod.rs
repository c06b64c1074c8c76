//! Static single assignment: one definition for each id, which dominates its uses.

mod dominance;
mod passage;
mod phis;
mod promotable;
mod promote;
mod reassigned;

pub(super) use dominance::restore_dominance;
pub(super) use passage::Passages;
pub(super) use phis::{Lifetime, Phis, SsaVariable, too_costly};
pub(super) use promotable::Promotable;
pub(super) use promote::promote;
pub(super) use reassigned::{Renamed, rename_assignments};
