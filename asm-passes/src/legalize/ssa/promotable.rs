//! Finds the `Function` variables that are only loaded and stored, whole or by constant indices.

use super::phi_types::{PhiSupport, PhiTypes};
use crate::legalize::annotations::VALUE_DECORATIONS;
use crate::legalize::declared_types;
use spirv_asm_core::grammar::{DebugInfo, Decoration, Mask, MemoryAccess, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, key_type};
use spirv_asm_ir::{Decorations, FunctionIndex, Handle, Instruction, Module, Type, Types};

/// The most indices that `OpCompositeExtract` may have.
const MAX_INDICES: usize = 255;

key_type! {
    /// A variable's position among those of its function that might be promoted.
    VariableIndex
}

/// For a pointer into a variable, its function and its position in [`FunctionVariables::pointers`].
type PointerIndices = DenseMap<Id, Option<(FunctionIndex, u32)>>;

pub(super) struct FunctionVariable {
    pub id: Id,
    pub value_type: Id,
    /// Whether some use keeps it from being promoted.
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

/// The variables of one function.
pub(super) struct FunctionVariables {
    pub function: FunctionIndex,
    pub candidates: DenseMap<VariableIndex, FunctionVariable>,
    pointers: Vec<Pointer>,
}

impl FunctionVariables {
    /// Debug information may name a pointer of another function.
    fn pointer_index(&self, indices: &PointerIndices, id: Id) -> Option<usize> {
        indices[id].filter(|&(function, _)| function == self.function).map(|(_, index)| index as usize)
    }
}

pub(in crate::legalize) struct Promotable {
    pub(super) functions: DenseMap<FunctionIndex, FunctionVariables>,
    /// For each id, one bit for each decoration of [`VALUE_DECORATIONS`] that it has.
    pub(super) value_decorations: DenseMap<Id, u8>,
    pointer_indices: PointerIndices,
}

impl Promotable {
    /// `None` unless the id points into one of the `variables` that does not stay.
    pub(super) fn pointer<'v>(&self, variables: &'v FunctionVariables, id: Id) -> Option<&'v Pointer> {
        Some(&variables.pointers[variables.pointer_index(&self.pointer_indices, id)?])
            .filter(|pointer| !variables.candidates[pointer.variable].stays)
    }

    pub fn of(module: &Module, phi_types: &PhiTypes) -> Self {
        let mut value_decorations = DenseMap::filled(module.id_count(), 0);
        let mut is_volatile = DenseMap::filled(module.id_count(), false);
        let decorations = Decorations::of(module);
        for target in module.ids().filter(|&id| !decorations.applications(id).is_empty()) {
            for decoration in decorations.on(target) {
                is_volatile[target] |= decoration.kind == Decoration::Volatile;
                let bit = VALUE_DECORATIONS.iter().position(|&kind| kind == decoration.kind);
                if let Some(bit) = bit.filter(|_| decoration.member.is_none()) {
                    value_decorations[target] |= 1 << bit;
                }
            }
        }
        for id in declared_types(module).filter_map(Instruction::result) {
            let is_aggregate = matches!(module.as_type(id), Some(Type::Struct | Type::Array { .. }));
            is_volatile[id] |= is_aggregate && module.type_parts(id).any(|part| is_volatile[part]);
        }
        let pointer_indices = DenseMap::filled(module.id_count(), None);
        let mut finder = Finder { module, types: Types::of(module), phi_types, is_volatile, pointer_indices };
        let functions =
            DenseMap::from_iter(module.outline().functions.keys().map(|index| finder.variables(index)));
        Self { functions, value_decorations, pointer_indices: finder.pointer_indices }
    }
}

struct Finder<'a> {
    module: &'a Module,
    types: Types<'a>,
    phi_types: &'a PhiTypes,
    is_volatile: DenseMap<Id, bool>,
    pointer_indices: PointerIndices,
}

impl Finder<'_> {
    fn variables(&mut self, function: FunctionIndex) -> FunctionVariables {
        let mut found = FunctionVariables { function, candidates: DenseMap::default(), pointers: Vec::new() };
        let module = self.module;
        let mut is_readable = true;
        let code = || module.outline().functions[function].handles().map(|handle| module.get(handle));
        for instruction in code() {
            is_readable &= instruction.is_readable();
            let pointer = match instruction.opcode() {
                op::Variable => self.candidate(instruction, &mut found),
                op::AccessChain | op::InBoundsAccessChain | op::CopyObject => self.part(instruction, &found),
                _ => continue,
            };
            if let Some((id, pointer)) = instruction.result().zip(pointer) {
                self.pointer_indices[id] = Some((function, found.pointers.len() as u32));
                found.pointers.push(pointer);
            }
        }
        // An instruction that cannot be read may use any variable.
        for candidate in found.candidates.values_mut() {
            candidate.stays = !is_readable;
        }
        for user in code() {
            self.note_uses(user, &mut found);
        }
        found
    }

    fn note_uses(&self, user: Instruction<'_>, found: &mut FunctionVariables) {
        for (position, used) in user.id_arguments().enumerate() {
            let Some(index) = found.pointer_index(&self.pointer_indices, used.id) else { continue };
            let pointer = &found.pointers[index];
            let candidate = &mut found.candidates[pointer.variable];
            let is_pointer = |id| self.pointer_indices[id].is_some();
            match (user.opcode(), position) {
                (op::Load | op::Store, 0) if !user.mask::<MemoryAccess>().has(MemoryAccess::Volatile) => {}
                (op::Load | op::Store, 0) => candidate.stays = true,
                (op::LifetimeStart | op::LifetimeStop, 0) => {}
                (op::ExtInst, 1) if self.declares_whole(user) && pointer.indices.is_empty() => {
                    candidate.declarations.push(user.handle)
                }
                (opcode, 0) if opcode != op::Variable && user.result().is_some_and(is_pointer) => {}
                _ => candidate.stays = true,
            }
        }
    }

    fn candidate(&self, variable: Instruction<'_>, found: &mut FunctionVariables) -> Option<Pointer> {
        let id = variable.result()?;
        let (_, value_type) = self.types.pointer(variable.result_type()?.id)?;
        let is_volatile = self.is_volatile[id] || self.is_volatile[value_type];
        if is_volatile || self.phi_types.of_type(value_type) != PhiSupport::Allowed {
            return None;
        }
        let candidate = FunctionVariable { id, value_type, stays: false, declarations: Vec::new() };
        let variable = found.candidates.push(candidate);
        Some(Pointer { variable, indices: Vec::new(), pointee: value_type })
    }

    /// `None` unless every index is a constant that lies within its composite.
    fn part(&self, chain: Instruction<'_>, found: &FunctionVariables) -> Option<Pointer> {
        let mut operands = chain.id_arguments();
        let mut pointer =
            found.pointers[found.pointer_index(&self.pointer_indices, operands.next()?.id)?].clone();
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
        let is_outside =
            |definition: Instruction<'_>| self.module.outline().function_of(definition.handle).is_none();
        let is_global = |id| self.module.definition(id).is_some_and(is_outside);
        instruction.extended() == Some(DebugInfo::DebugDeclare)
            && instruction.id_arguments().filter(|operand| !is_global(operand.id)).count() == 1
    }
}
