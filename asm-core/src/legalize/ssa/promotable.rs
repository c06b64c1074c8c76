//! Finds the `Function` variables that are only loaded and stored, whole or by constant indices.

use foldhash::HashMap;

use super::passage::{Passage, Passages};
use crate::grammar::{Role, kind, op};
use crate::id::Id;
use crate::legalize::annotations::OF_THE_VALUE;
use crate::lookup::{DenseMap, key_type};
use crate::module::analysis::{Decorations, Type};
use crate::module::{Function, FunctionIndex, Handle, Instruction, Module, Section};
use crate::typing::Types;

/// The most indices that `OpCompositeExtract` may have.
const MAX_INDICES: usize = 255;

key_type! {
    /// A variable's position among those of its function that might be promoted.
    VariableIndex
}

pub(super) struct Candidate {
    pub id: Id,
    pub value_type: Id,
    pub stays: bool,
    /// The `DebugDeclare`s that say which variable of the source it is.
    pub declarations: Vec<Handle>,
}

/// A variable, or a part of one.
#[derive(Clone)]
pub(super) struct Pointer {
    pub variable: VariableIndex,
    pub indices: Vec<u32>,
    pointee: Id,
}

/// Those of one function.
#[derive(Default)]
pub(super) struct Variables {
    pub candidates: DenseMap<VariableIndex, Candidate>,
    pub pointers: HashMap<Id, Pointer>,
}

pub(in crate::legalize) struct Promotable {
    pub(super) functions: DenseMap<FunctionIndex, Variables>,
    /// For each id, one bit for each decoration of [`OF_THE_VALUE`] that it has.
    pub(super) qualities: DenseMap<Id, u8>,
}

impl Promotable {
    pub fn of(module: &Module, passages: &Passages) -> Self {
        let (mut qualities, mut is_volatile) =
            (DenseMap::filled(module.id_count(), 0), DenseMap::filled(module.id_count(), false));
        let (outline, decorations) = (module.outline(), Decorations::of(module));
        for target in module.ids().filter(|&id| !decorations.applications(id).is_empty()) {
            for decoration in decorations.on(target) {
                is_volatile[target] |= decoration.name == "Volatile";
                let quality = OF_THE_VALUE
                    .iter()
                    .position(|&name| name == decoration.name && decoration.member.is_none());
                qualities[target] |= quality.map_or(0, |bit| 1 << bit);
            }
        }
        for id in outline
            .section(module, Section::Declarations)
            .filter(|it| it.has_role(Role::Type))
            .filter_map(|it| it.result())
        {
            let is_aggregate = matches!(module.as_type(id), Some(Type::Struct | Type::Array { .. }));
            is_volatile[id] |= is_aggregate && module.type_parts(id).any(|part| is_volatile[part]);
        }
        let finder = Finder { module, types: Types::of(module), passages, is_volatile };
        Self {
            functions: outline.functions.values().iter().map(|it| finder.variables(it)).collect(),
            qualities,
        }
    }
}

struct Finder<'a> {
    module: &'a Module,
    types: Types<'a>,
    passages: &'a Passages,
    is_volatile: DenseMap<Id, bool>,
}

impl Finder<'_> {
    fn variables(&self, function: &Function) -> Variables {
        let mut found = Variables::default();
        let code = || function.handles().map(|handle| self.module.get(handle));
        for instruction in code() {
            let pointer = match instruction.opcode() {
                // An instruction that cannot be read may use any variable.
                _ if !instruction.is_readable() => return Variables::default(),
                op::Variable => self.candidate(instruction, &mut found),
                op::AccessChain | op::InBoundsAccessChain | op::CopyObject => self.part(instruction, &found),
                _ => continue,
            };
            found.pointers.extend(instruction.result().zip(pointer));
        }
        for user in code() {
            for (position, used) in user.id_arguments().enumerate() {
                let Some(pointer) = found.pointers.get(&used.id) else { continue };
                let candidate = &mut found.candidates[pointer.variable];
                match (user.opcode(), position) {
                    (op::Load | op::Store, 0) => {
                        let mask = user.mask(&kind::MemoryAccess).map_or(0, |mask| mask.word());
                        candidate.stays |= kind::MemoryAccess.has_bit(mask, "Volatile");
                    }
                    (op::LifetimeStart | op::LifetimeStop, 0) => {}
                    (op::ExtInst, 1) if self.declares_whole(user) && pointer.indices.is_empty() => {
                        candidate.declarations.push(user.handle)
                    }
                    (opcode, 0)
                        if opcode != op::Variable
                            && user.result().is_some_and(|part| found.pointers.contains_key(&part)) => {}
                    _ => candidate.stays = true,
                }
            }
        }
        found.pointers.retain(|_, pointer| !found.candidates[pointer.variable].stays);
        found
    }

    fn candidate(&self, variable: Instruction<'_>, found: &mut Variables) -> Option<Pointer> {
        let (id, (_, value_type)) = (variable.result()?, self.types.pointer(variable.result_type()?.id)?);
        let is_volatile = self.is_volatile[id] || self.is_volatile[value_type];
        (!is_volatile && self.passages.of_type(value_type) == Passage::Free).then_some(())?;
        let variable =
            found.candidates.push(Candidate { id, value_type, stays: false, declarations: Vec::new() });
        Some(Pointer { variable, indices: Vec::new(), pointee: value_type })
    }

    /// `None` unless every index is a constant that lies within its composite.
    fn part(&self, chain: Instruction<'_>, found: &Variables) -> Option<Pointer> {
        let mut operands = chain.id_arguments();
        let mut pointer = found.pointers.get(&operands.next()?.id)?.clone();
        for index in operands {
            let index = u32::try_from(self.types.integer(index.id)?).ok()?;
            pointer.pointee = match self.types.shape(pointer.pointee)? {
                Type::Struct => self.module.type_part(pointer.pointee, index as usize),
                Type::Vector { component: part, count } | Type::Matrix { column: part, count } => {
                    (index < count).then_some(part)
                }
                Type::Array { element, length } => {
                    (i128::from(index) < self.types.integer(length)?).then_some(element)
                }
                _ => None,
            }?;
            pointer.indices.push(index);
        }
        (pointer.indices.len() <= MAX_INDICES).then_some(pointer)
    }

    /// Whether it is a `DebugDeclare` whose other operands may be named anywhere in the function.
    fn declares_whole(&self, instruction: Instruction<'_>) -> bool {
        let is_global = |id| {
            self.module
                .definition(id)
                .is_some_and(|it| self.module.outline().function_of(it.handle).is_none())
        };
        instruction.own_name() == "DebugDeclare"
            && instruction.id_arguments().filter(|it| !is_global(it.id)).count() == 1
    }
}
