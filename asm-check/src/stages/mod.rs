//! Entry points, their execution modes, and the instructions, scopes and storage classes that each stage may use.

mod entry_points;
mod limits;
mod modes;
mod reach;

pub(super) use reach::{EntryPoint, EntryPoints};

use crate::Context;

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    entry_points::check(cx, entry_points);
    modes::check(cx, entry_points);
    limits::check(cx, entry_points);
}
