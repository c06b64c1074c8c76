//! A kernel's parameters.

use super::{Argument, Passing, Reflector, Shape, Shapes};
use crate::analysis::{AppliedDecoration, Type};
use crate::module::Instruction;
use spirv_asm_core::grammar::FunctionParameterAttribute::{NoReadWrite, NoWrite};
use spirv_asm_core::grammar::{AccessQualifier, StorageClass, op};

impl Reflector<'_> {
    /// `shapes` follows OpenCL's rules. `None` if the parameter's type cannot be read.
    pub(super) fn argument(
        &mut self,
        parameter: Instruction<'_>,
        shapes: &mut Shapes<'_>,
    ) -> Option<Argument> {
        let facts = self.facts;
        let id = parameter.result()?;
        let type_id = parameter.result_type()?.id;
        let (class, data_type) = match facts.module.as_type(type_id)? {
            Type::Pointer { storage_class, pointee } => (Some(storage_class), pointee),
            _ => (None, Some(type_id)),
        };
        // Behind a pointer to one of these lie bytes of which the module says nothing.
        let data = data_type.and_then(|id| facts.module.definition(id));
        let data = data.filter(|data| !matches!(data.opcode(), op::TypeVoid | op::TypeOpaque));
        let passing = match class {
            None if data.is_none_or(|data| data.opcode().is_opaque_type()) => Passing::Object,
            // A struct that is passed by value arrives as a pointer to a private copy.
            None | Some(StorageClass::Function) => Passing::Value,
            Some(StorageClass::Workgroup) => Passing::Local,
            Some(_) => Passing::Buffer,
        };
        let data_type = data.and_then(Instruction::result).filter(|_| passing != Passing::Object);
        let shape = match (passing, data_type.map(|data_type| shapes.of(data_type))) {
            (Passing::Object, _) => None,
            (Passing::Value, Some(value)) => self.or_problem(id, value),
            (_, Some(element)) => {
                self.or_problem(id, element.map(|element| Shape::runtime_array_of(Some(element))))
            }
            (_, None) => Some(Shape::runtime_array_of(None)),
        };
        let forbids_writes =
            |decoration: AppliedDecoration<'_>| matches!(decoration.enumerant(), Some(NoWrite | NoReadWrite));
        let is_writable = match passing {
            Passing::Buffer => {
                class != Some(StorageClass::UniformConstant) && !facts.decorations.on(id).any(forbids_writes)
            }
            Passing::Object => {
                let access = data.and_then(Instruction::enumerant::<AccessQualifier>);
                access.is_some_and(|access| access != AccessQualifier::ReadOnly)
            }
            _ => false,
        };
        Some(Argument { name: facts.name(id), passing, shape, is_writable, id })
    }
}
