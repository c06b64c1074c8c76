//! The global variables that an entry point uses, in its function or in any that it calls.

use crate::module::{FunctionIndex, Handle, IdOperand, Instruction, Module, Section};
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
    follows_callbacks: bool,
    /// Filled when an entry point first reaches a function. Most functions of a library are never reached.
    functions: DenseMap<FunctionIndex, Option<OwnUses>>,
    /// For each variable and function, the number of the last search that has seen it.
    seen_in: DenseMap<Id, u32>,
    search: u32,
    steps_left: usize,
}

/// All that an entry point reaches.
#[derive(Default)]
pub struct Reached {
    /// Its own function comes first.
    pub functions: Vec<FunctionIndex>,
    /// The first use of each variable that an interface must list.
    pub variables: Vec<IdOperand>,
    /// The instructions that are not readable, and so may use any other variable.
    pub unreadable: Vec<Handle>,
    /// Whether a callee is no function, or a function has no end.
    pub lacks_code: bool,
}

#[derive(Clone, Default)]
struct OwnUses {
    /// The uses of the variables that an interface must list.
    variables: Vec<IdOperand>,
    /// The id that each call names.
    callees: Vec<Id>,
    callbacks: Vec<Id>,
    unreadable: Vec<Handle>,
}

impl OwnUses {
    fn of(module: &Module, function: FunctionIndex, is_listed: &DenseMap<Id, bool>) -> Self {
        let mut uses = Self::default();
        for instruction in module.outline().functions[function].handles().map(|handle| module.get(handle)) {
            uses.callees.extend(instruction.callee().map(|callee| callee.id));
            uses.callbacks.extend(instruction.callbacks().map(|callback| callback.id));
            if instruction.only_describes() {
                continue;
            } else if !instruction.is_readable() {
                uses.unreadable.push(instruction.handle);
                continue;
            }
            uses.variables.extend(instruction.ids().filter(|used| is_listed[used.id]));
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

    /// Follows only `OpFunctionCall`, as `spirv-val` does when it checks an interface.
    pub fn without_callbacks(self) -> Self {
        Self { follows_callbacks: false, ..self }
    }

    fn for_version(module: &'m Module, version: Version) -> Self {
        let mut is_listed = DenseMap::filled(module.id_count(), false);
        let variables =
            module.section(Section::Declarations).filter(|declaration| declaration.opcode().is_variable());
        for id in variables.filter_map(Instruction::result) {
            is_listed[id] = listed_since(module, id).is_some_and(|since| since <= version);
        }
        let functions = DenseMap::filled(module.outline().functions.len(), None);
        let seen_in = DenseMap::filled(module.id_count(), 0);
        Self {
            module,
            is_listed,
            follows_callbacks: true,
            functions,
            seen_in,
            search: 0,
            steps_left: MAX_STEPS + module.stored_words(),
        }
    }

    /// What an `OpEntryPoint` reaches. `None` once the steps have run out.
    pub fn reached_by(&mut self, entry_point: Instruction<'_>) -> Option<Reached> {
        self.search += 1;
        self.go_on_from(entry_point)
    }

    /// One use of each variable that an `OpEntryPoint` must list and does not. `None` once the steps have run out.
    pub fn omitted_by(&mut self, entry_point: Instruction<'_>) -> Option<Vec<IdOperand>> {
        self.search += 1;
        for listed in entry_point.interface().filter(|listed| self.is_listed[listed.id]) {
            self.seen_in[listed.id] = self.search;
        }
        Some(self.go_on_from(entry_point)?.variables)
    }

    /// Leaves out what the current search has seen already.
    fn go_on_from(&mut self, entry_point: Instruction<'_>) -> Option<Reached> {
        let module = self.module;
        let mut is_new = |id| std::mem::replace(&mut self.seen_in[id], self.search) != self.search;
        let mut reached = Reached::default();
        let mut pending = Vec::new();
        pending.extend(entry_point.entry_function().map(|root| root.id).filter(|&root| is_new(root)));
        while let Some(id) = pending.pop() {
            let Some(function) = module.outline().function_named(module, id) else {
                reached.lacks_code = true;
                continue;
            };
            let OwnUses { variables, callees, callbacks, unreadable } = self.functions[function]
                .get_or_insert_with(|| OwnUses::of(module, function, &self.is_listed));
            let steps = variables.len() + callees.len() + callbacks.len() + unreadable.len();
            self.steps_left = self.steps_left.checked_sub(steps)?;
            reached.functions.push(function);
            reached.lacks_code |= module.outline().functions[function].end.is_none();
            reached.variables.extend(variables.iter().filter(|used| is_new(used.id)));
            reached.unreadable.extend_from_slice(unreadable);
            pending.extend(callees.iter().filter(|&&callee| is_new(callee)));
            pending.extend(callbacks.iter().filter(|&&callback| self.follows_callbacks && is_new(callback)));
        }
        Some(reached)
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
