//! The types whose values may not go through a phi.

use crate::grammar::{Role, op};
use crate::id::Id;
use crate::lookup::{DenseMap, Key};
use crate::module::analysis::{Features, Type};
use crate::module::{Module, Section};

/// In rising order of restriction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Passage {
    Free,
    /// A logical pointer that the module's capabilities let depend on a value. Drivers do better without that.
    VariablePointer,
    /// Any other logical pointer, an image, a sampler or a like handle, or a type that holds one.
    Barred,
}

pub(in crate::legalize) struct Passages(DenseMap<Id, Passage>);

impl Passages {
    pub fn of(module: &Module) -> Self {
        let (features, addressing) = (Features::of(module), module.addressing_model());
        let is_logical = !matches!(addressing, Some("Physical32" | "Physical64"));
        let bars_handles = features.has_capability("Shader") && !features.has_capability("BindlessTextureNV");
        let mut table = DenseMap::filled(module.id_count(), Passage::Free);
        for declaration in
            module.outline().section(module, Section::Declarations).filter(|it| it.has_role(Role::Type))
        {
            let Some(id) = declaration.result() else { continue };
            table[id] = match module.as_type(id) {
                Some(Type::Pointer { storage_class, .. }) => match storage_class {
                    "PhysicalStorageBuffer" => Passage::Free,
                    _ if !is_logical => Passage::Free,
                    "StorageBuffer" if features.has_capability("VariablePointersStorageBuffer") => {
                        Passage::VariablePointer
                    }
                    "Workgroup" if features.has_capability("VariablePointers") => Passage::VariablePointer,
                    _ => Passage::Barred,
                },
                _ if declaration.opcode().is_opaque_type() && bars_handles => Passage::Barred,
                _ if declaration.opcode() == op::TypeSampledImage
                    && !features.has_capability("BindlessTextureNV") =>
                {
                    Passage::Barred
                }
                _ => module.type_parts(id).map(|part| table[part]).max().unwrap_or(Passage::Free),
            };
        }
        Self(table)
    }

    /// The types that passes declare later are plain numbers.
    pub(super) fn of_type(&self, type_id: Id) -> Passage {
        self.0.values().get(type_id.index()).copied().unwrap_or(Passage::Free)
    }
}
