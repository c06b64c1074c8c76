//! Applies placement to a whole module.

use super::Plan;
use super::merge::{Identities, Identity, WholeModule};
use crate::diagnostic::{Log, Sources};
use crate::module::analysis::Features;
use crate::module::{Module, Source};
use crate::parse::Ids;

/// Puts each instruction in its place, and leaves equal declarations apart.
pub(crate) fn sort(module: &mut Module, sources: &Sources<'_>, ids: &Ids, log: &mut Log) {
    let plan = Plan::new(Source::text(module, sources, ids), log);
    module.set_order(plan.order.iter().map(|placed| placed.handle).collect());
}

/// Puts each instruction in its place, and merges equal declarations. The ids keep their numbers.
pub(crate) fn arrange(module: &mut Module, sources: &Sources<'_>, ids: &Ids, log: &mut Log) {
    let mut plan = Plan::new(Source::text(module, sources, ids), log);
    let mut identities: Identities = module.ids().map(Identity::Own).collect();
    let types_may_repeat = Features::of(module).has_extension(Features::TYPES_MAY_REPEAT);
    plan.merge(module, &mut identities, &mut WholeModule { types_may_repeat });
    module.merge_ids(|id| match identities[id] {
        Identity::Own(survivor) => survivor,
        Identity::Held(_) => unreachable!("a whole module joins no other"),
    });
    module.set_order(plan.order.iter().map(|placed| placed.handle).collect());
}
