//! The types whose values may not go through a phi.

use crate::legalize::declared_types;
use spirv_asm_core::grammar::AddressingModel::{Physical32, Physical64};
use spirv_asm_core::grammar::StorageClass::{PhysicalStorageBuffer, StorageBuffer, Workgroup};
use spirv_asm_core::grammar::{Capability, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{Features, Module, Type};

/// Whether a type's values may go through a phi, in rising order of restriction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PhiSupport {
    Allowed,
    /// A logical pointer that a variable pointers capability allows in a phi. Drivers do better without such phis.
    VariablePointer,
    /// Any other logical pointer, an image, a sampler or a similar handle, or a type that holds one.
    Forbidden,
}

pub(in crate::legalize) struct PhiTypes(DenseMap<Id, PhiSupport>);

impl PhiTypes {
    pub fn of(module: &Module) -> Self {
        use PhiSupport::*;
        let features = Features::of(module);
        let has = |capability| features.has_capability(capability);
        let is_physical = matches!(module.addressing_model(), Some(Physical32 | Physical64));
        let mut table = DenseMap::filled(module.id_count(), Allowed);
        for declaration in declared_types(module) {
            let Some(id) = declaration.result() else { continue };
            let opcode = declaration.opcode();
            let is_handle =
                opcode == op::TypeSampledImage || opcode.is_opaque_type() && has(Capability::Shader);
            table[id] = match module.as_type(id) {
                Some(Type::Pointer { storage_class, .. }) => match storage_class {
                    _ if is_physical => Allowed,
                    PhysicalStorageBuffer => Allowed,
                    StorageBuffer if has(Capability::VariablePointersStorageBuffer) => VariablePointer,
                    Workgroup if has(Capability::VariablePointers) => VariablePointer,
                    _ => Forbidden,
                },
                _ if is_handle && !has(Capability::BindlessTextureNV) => Forbidden,
                _ => module.type_parts(id).fold(Allowed, |most, part| most.max(table[part])),
            };
        }
        Self(table)
    }

    /// The types that passes declare later are plain numbers.
    pub(super) fn of_type(&self, type_id: Id) -> PhiSupport {
        self.0.values().get(type_id.index()).copied().unwrap_or(PhiSupport::Allowed)
    }
}
