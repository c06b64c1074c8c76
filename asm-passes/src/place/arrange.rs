//! Applies placement to a whole module.

use super::Plan;
use super::merge::{Identities, Identity, WholeModule};
use spirv_asm_core::diagnostic::Log;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Features, Module, ReadFrom};

/// Puts each instruction in its place, and leaves equal declarations apart.
pub fn sort(module: &mut Module, input: ReadFrom<'_>, log: &mut Log) {
    let plan = Plan::new(input.source(module), log);
    module.set_order(plan.handles());
}

/// Puts each instruction in its place, and merges equal declarations. The ids keep their numbers.
pub fn arrange(module: &mut Module, input: ReadFrom<'_>, log: &mut Log) {
    let mut plan = Plan::new(input.source(module), log);
    let representatives = merge_declarations(module, &mut plan, &module.ids().collect());
    module.merge_ids(|id| representatives[id]);
    module.set_order(plan.handles());
}

/// Drops the plan's repeated declarations, and returns the id that stands for each id.
/// `representatives` gives the same for the ids that have merged already, whose declarations the plan lacks.
pub fn merge_declarations(
    module: &Module,
    plan: &mut Plan,
    representatives: &DenseMap<Id, Id>,
) -> DenseMap<Id, Id> {
    let mut identities: Identities = representatives.values().iter().copied().map(Identity::Own).collect();
    let types_may_repeat = Features::of(module).has_extension(Features::TYPES_MAY_REPEAT);
    plan.merge(module, &mut identities, &mut WholeModule { types_may_repeat });
    let own = |&id: &Id| match identities[id] {
        Identity::Own(representative) => representative,
        Identity::External(_) => unreachable!("a whole module joins no other"),
    };
    representatives.values().iter().map(own).collect()
}
