//! The global variables that an entry point uses, in its function or in any that it calls.

use foldhash::HashSet;

use crate::module::{FunctionIndex, IdOperand, Instruction, Module, Section};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::target::Version;

/// Bounds the cost of many entry points over one large call tree, which is their product. All searches together stop
/// after this many steps, plus one for each word of the module.
const MAX_STEPS: usize = 4_000_000;

pub struct GlobalUses<'m> {
    module: &'m Module,
    is_listed: DenseMap<Id, bool>,
    /// Filled when an entry point first reaches a function. Most functions of a library are never reached.
    functions: DenseMap<FunctionIndex, Option<OwnUses>>,
    steps_left: usize,
}

#[derive(Clone, Default)]
struct OwnUses {
    /// The uses of the variables that an interface must list.
    variables: Vec<IdOperand>,
    /// The id of the function that each call names.
    callees: Vec<Id>,
}

impl OwnUses {
    fn of(module: &Module, function: FunctionIndex, is_listed: &DenseMap<Id, bool>) -> Self {
        let outline = module.outline();
        let mut uses = Self::default();
        for instruction in outline.functions[function].handles().map(|handle| module.get(handle)) {
            let callee = instruction.callee().map(|callee| callee.id);
            uses.callees.extend(callee.filter(|&id| outline.function_named(module, id).is_some()));
            if instruction.is_readable() && !instruction.only_describes() {
                uses.variables.extend(instruction.ids().filter(|used| is_listed[used.id]));
            }
        }
        uses
    }
}

impl<'m> GlobalUses<'m> {
    pub fn of(module: &'m Module) -> Self {
        Self::for_version(module, module.version.version)
    }

    /// Treats every global variable as one that an interface must list, whatever the module's version.
    pub fn of_every_version(module: &'m Module) -> Self {
        Self::for_version(module, EVERY_GLOBAL_SINCE)
    }

    fn for_version(module: &'m Module, version: Version) -> Self {
        let mut is_listed = DenseMap::filled(module.id_count(), false);
        for id in module.section(Section::Declarations).filter_map(Instruction::result) {
            is_listed[id] = listed_since(module, id).is_some_and(|since| since <= version);
        }
        let functions = DenseMap::filled(module.outline().functions.len(), None);
        Self { module, is_listed, functions, steps_left: MAX_STEPS + module.word_count() }
    }

    /// One use of each variable that an `OpEntryPoint` must list and does not. `None` once the steps have run out.
    pub fn omitted_by(&mut self, entry_point: Instruction<'_>) -> Option<Vec<IdOperand>> {
        let mut seen_variables: HashSet<_> = entry_point.interface().map(|listed| listed.id).collect();
        let mut pending = collect_vec(entry_point.entry_function().map(|root| root.id));
        let mut seen_functions = HashSet::default();
        let mut omitted = Vec::new();
        while let Some(id) = pending.pop() {
            let Some(function) = self.module.outline().function_named(self.module, id) else { continue };
            seen_functions.insert(id);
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

pub fn lists_every_global(version: Version) -> bool {
    version >= EVERY_GLOBAL_SINCE
}

/// The first version in which an entry point that uses the id must list it. `None` unless it is a global variable.
pub fn listed_since(module: &Module, id: Id) -> Option<Version> {
    match module.definition(id).filter(|definition| definition.opcode().is_variable())?.storage_class()? {
        StorageClass::Function => None,
        StorageClass::Input | StorageClass::Output => Some(Version::v1(0)),
        _ => Some(EVERY_GLOBAL_SINCE),
    }
}

/// Whether an id is a variable that belongs in the interface of an entry point that uses it.
pub fn interface_must_list(module: &Module, id: Id) -> bool {
    listed_since(module, id).is_some_and(|since| since <= module.version.version)
}
