//! Finds the accesses that may go against `Restrict`.
//!
//! An access is compared only with those of its group. One group has the global variables and the entry point's parameters. Each
//! function with a `Restrict` parameter or variable has another, which lasts for one call. An access whose pointer has gone through
//! a phi or through memory is in no group, since it may be based on any declaration.

use foldhash::{HashMap, HashSet};

use crate::checks::{AliasUse, Check};
use crate::launch::Launch;
use crate::lower::Lowering;
use crate::lower::pointers::Pointer;
use crate::objects::Space;
use spirv_asm_core::grammar::{Decoration, FunctionParameterAttribute, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, FunctionIndex, Section};

const GLOBAL: usize = 0;

/// A declaration with where its memory starts, if that is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Member {
    declaration: Id,
    is_restrict: bool,
    memory: Option<(Space, u32)>,
}

pub(super) struct AliasGroups {
    /// It is empty for a module without `Restrict`.
    members: Vec<HashSet<Member>>,
    /// The group of the function that is being lowered.
    own: Option<usize>,
}

fn is_restrict(decoration: AppliedDecoration<'_>) -> bool {
    matches!(decoration.kind, Decoration::Restrict | Decoration::RestrictPointer)
        || decoration.enumerant() == Some(FunctionParameterAttribute::NoAlias)
}

impl AliasGroups {
    pub fn new(launch: Launch<'_>) -> Self {
        let mut decorations =
            launch.module.section(Section::Annotations).filter_map(AppliedDecoration::given_by);
        let is_needed = launch.detectors.undefined_behavior && decorations.any(is_restrict);
        Self { members: Vec::from_iter(is_needed.then(HashSet::default)), own: None }
    }

    /// See [`CheckTables::may_overlap`](crate::checks::CheckTables::may_overlap).
    pub fn may_overlap(&self) -> Vec<bool> {
        let clashes = |members: &[&Member]| {
            members.iter().any(|member| member.is_restrict)
                && members.iter().any(|member| member.declaration != members[0].declaration)
        };
        let may_overlap = |members: &HashSet<Member>| {
            let mut by_memory = HashMap::<_, Vec<_>>::default();
            for member in members {
                by_memory.entry(member.memory).or_default().push(member);
            }
            match by_memory.contains_key(&None) {
                true => clashes(&Vec::from_iter(members)),
                false => by_memory.values().any(|sharing| clashes(sharing)),
            }
        };
        self.members.iter().map(may_overlap).collect()
    }
}

impl Lowering<'_> {
    /// Whether it is a variable or a parameter that says how the address in it may alias.
    pub(super) fn holds_pointer(&self, id: Id) -> bool {
        [Decoration::RestrictPointer, Decoration::AliasedPointer]
            .into_iter()
            .any(|kind| self.launch.decorations.has(id, kind))
    }

    fn is_restrict(&self, id: Id) -> bool {
        self.launch.decorations.on(id).any(is_restrict)
    }

    /// At the start of a function.
    pub(in crate::lower) fn start_alias_group(&mut self, function: FunctionIndex) {
        self.checking.aliases.own = None;
        if self.checking.aliases.members.is_empty() {
            return;
        }
        let handles = self.module.outline().functions[function].handles();
        let mut results = handles.filter_map(|handle| self.module.get(handle).result());
        if results.any(|id| self.is_restrict(id) && (function != self.entry || self.holds_pointer(id))) {
            let group = self.checking.aliases.members.len();
            self.checking.aliases.members.push(HashSet::default());
            self.checking.aliases.own = Some(group);
            self.emit_check(Check::ForgetAliases { group });
        }
    }

    pub(super) fn check_aliases(&mut self, pointer: Pointer, writes: bool, extent: u64) {
        let Some(declaration) =
            pointer.provenance.declaration.filter(|_| !self.checking.aliases.members.is_empty())
        else {
            return;
        };
        let Some(definition) = self.module.definition(declaration) else { return };
        let own_group = self.checking.aliases.own;
        let function = self.module.outline().function_of(definition.handle);
        let holds_pointer = self.holds_pointer(declaration);
        let is_to_holder = holds_pointer && pointer.class != StorageClass::PhysicalStorageBuffer;
        // What the variable has pointed to before says nothing about its new address.
        if let Some(group) = own_group.filter(|_| is_to_holder && writes) {
            self.emit_check(Check::ForgetAliases { group });
        }
        // No pointer that a function is given leads to its own variables.
        if is_to_holder || definition.is_function_variable() && !holds_pointer {
            return;
        }
        let is_global = !holds_pointer
            && function.is_none_or(|function| function == self.entry)
            && !matches!(pointer.class, StorageClass::Private | StorageClass::Input | StorageClass::Function);
        let object = pointer.object.constant().map(|number| self.objects.get(number));
        let memory = object
            .map(|object| (object.space, if object.space == Space::Workgroup { object.start } else { 0 }));
        let is_restrict = self.is_restrict(declaration);
        // A parameter may be based on a global `Restrict` variable.
        let in_own_group = own_group.map(|group| (group, is_restrict && function.is_some()));
        for (group, is_restrict) in is_global.then_some((GLOBAL, is_restrict)).into_iter().chain(in_own_group)
        {
            self.checking.aliases.members[group].insert(Member { declaration, is_restrict, memory });
            let pointer = self.pointer_in_registers(pointer);
            let extent = extent.try_into().unwrap_or(u32::MAX);
            self.emit_check(Check::Alias(AliasUse {
                group,
                pointer,
                extent,
                writes,
                declaration,
                is_restrict,
            }));
        }
    }
}
