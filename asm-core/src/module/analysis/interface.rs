//! The global variables that an entry point uses, in its function or in any that it calls.

use foldhash::HashSet;

use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::{FunctionIndex, IdOperand, Instruction, Module, Section};
use crate::target::Version;

/// Many entry points over one large call tree would cost their product. All searches together
/// stop after this many steps, and one more for each word of the module.
const STEPS: usize = 4_000_000;

pub(crate) struct GlobalUses<'m> {
    module: &'m Module,
    is_listed: DenseMap<Id, bool>,
    /// A function is read when an entry point first reaches it, which most of a library's never are.
    functions: DenseMap<FunctionIndex, Option<OwnUses>>,
    steps_left: usize,
}

#[derive(Clone, Default)]
struct OwnUses {
    /// The uses of the variables that an interface must list.
    variables: Vec<IdOperand>,
    callees: Vec<FunctionIndex>,
}

impl OwnUses {
    fn of(module: &Module, function: FunctionIndex, is_listed: &DenseMap<Id, bool>) -> Self {
        let (outline, mut uses) = (module.outline(), Self::default());
        for instruction in outline.functions[function].handles().map(|handle| module.get(handle)) {
            uses.callees.extend(instruction.callee().and_then(|it| outline.function_named(module, it.id)));
            if instruction.is_readable() && !instruction.is_remark() {
                uses.variables.extend(instruction.ids().filter(|used| is_listed[used.id]));
            }
        }
        uses
    }
}

impl<'m> GlobalUses<'m> {
    pub fn of(module: &'m Module) -> Self {
        Self::as_of(module, module.version.version)
    }

    /// Counts every global variable as one to list, whatever the module's version.
    pub fn of_every_version(module: &'m Module) -> Self {
        Self::as_of(module, EVERY_GLOBAL_SINCE)
    }

    fn as_of(module: &'m Module, version: Version) -> Self {
        let (outline, mut is_listed) = (module.outline(), DenseMap::filled(module.id_count(), false));
        for id in outline.section(module, Section::Declarations).filter_map(Instruction::result) {
            is_listed[id] = listed_since(module, id).is_some_and(|since| since <= version);
        }
        let functions = DenseMap::filled(outline.functions.len(), None);
        Self { module, is_listed, functions, steps_left: STEPS + module.word_count() }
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
            let OwnUses { variables: uses, callees } = self.functions[function]
                .get_or_insert_with(|| OwnUses::of(self.module, function, &self.is_listed));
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
