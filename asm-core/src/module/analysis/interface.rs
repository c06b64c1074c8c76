//! The global variables that an entry point uses, in its function or in any that it calls.

use foldhash::HashSet;

use super::call_graph::CallGraph;
use crate::id::Id;
use crate::lookup::{DenseLists, DenseMap};
use crate::module::{FunctionIndex, IdOperand, Instruction, Module};
use crate::target::Version;

/// Many entry points over one large call tree would cost their product. All searches together
/// stop after this many steps, and one more for each word of the module.
const STEPS: usize = 4_000_000;

pub(crate) struct GlobalUses<'m> {
    module: &'m Module,
    calls: CallGraph,
    /// Each function's own uses of the variables that an interface must list.
    uses: DenseLists<FunctionIndex, IdOperand>,
    steps_left: usize,
}

impl<'m> GlobalUses<'m> {
    pub fn of(module: &'m Module) -> Self {
        let is_listed: DenseMap<Id, bool> = module.ids().map(|id| interface_must_list(module, id)).collect();
        let mut uses = Vec::new();
        let outline = module.outline();
        for (index, function) in outline.functions.iter() {
            for instruction in function.handles().map(|handle| module.get(handle)) {
                if instruction.is_readable() && !instruction.is_remark() {
                    uses.extend(
                        instruction.ids().filter(|used| is_listed[used.id]).map(|used| (index, used)),
                    );
                }
            }
        }
        let uses = DenseLists::new(outline.functions.len(), &uses);
        let word_count: usize = module.instructions().map(|instruction| instruction.words().len()).sum();
        Self { module, calls: CallGraph::of(module), uses, steps_left: STEPS + word_count }
    }

    /// One use of each variable that an `OpEntryPoint` must list and does not. `None` once the steps have run out.
    pub fn omitted_by(&mut self, entry_point: Instruction<'_>) -> Option<Vec<IdOperand>> {
        let mut seen_variables: HashSet<_> = entry_point.interface().map(|listed| listed.id).collect();
        let root = entry_point
            .entry_function()
            .and_then(|it| self.module.outline().function_named(self.module, it.id));
        let (mut pending, mut seen_functions) = (Vec::from_iter(root), HashSet::from_iter(root));
        let mut omitted = Vec::new();
        while let Some(function) = pending.pop() {
            let (uses, callees) = (&self.uses[function], self.calls.callees(function));
            self.steps_left = self.steps_left.checked_sub(uses.len() + callees.len())?;
            omitted.extend(uses.iter().filter(|used| seen_variables.insert(used.id)));
            pending.extend(callees.iter().filter(|&&callee| seen_functions.insert(callee)));
        }
        Some(omitted)
    }
}

/// Before this version, an interface holds only `Input` and `Output` variables.
const EVERY_GLOBAL_SINCE: Version = Version::v1(4);

pub(crate) fn lists_every_global(version: Version) -> bool {
    version >= EVERY_GLOBAL_SINCE
}

/// The first version in which an entry point that uses the id must list it. `None` unless it is a global variable.
pub(crate) fn listed_since(module: &Module, id: Id) -> Option<Version> {
    match module.definition(id).filter(|definition| definition.opcode().is_variable())?.storage_class()? {
        "Function" => None,
        "Input" | "Output" => Some(Version::v1(0)),
        _ => Some(EVERY_GLOBAL_SINCE),
    }
}

/// Whether an id is a variable that belongs in the interface of an entry point that uses it.
pub(crate) fn interface_must_list(module: &Module, id: Id) -> bool {
    listed_since(module, id).is_some_and(|since| since <= module.version.version)
}
