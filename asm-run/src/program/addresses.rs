//! The memory that a shader reaches through buffer addresses.

use std::sync::Arc;

use super::{ListKind, Program, Shape, value_type};
use crate::error::{Failure, failure};
use spirv_asm_core::diagnostic::{Error, Message};
use spirv_asm_core::grammar::{Decoration, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::reflect::Shapes;
use spirv_asm_ir::{AppliedDecoration, Instruction, LayoutRules, Section, Type};

impl Program {
    /// Fails if the entry point reaches memory through an address. With no address among its inputs, a driver would crash.
    pub(crate) fn refuse_address_accesses(&self) -> Result<(), Error> {
        for pointer in self.entry.instructions(&self.module).flat_map(Instruction::accessed_pointers) {
            if let Some(Type::Pointer { storage_class: StorageClass::PhysicalStorageBuffer, .. }) =
                value_type(&self.module, pointer.id)
            {
                let message = Message::new(
                    "this reaches memory behind a `PhysicalStorageBuffer` address, and no input has one",
                );
                let help =
                    "give an address the value `&NAME`, and that buffer its contents with `--set NAME=VALUE`";
                return Err(self.refuse(self.source().span(pointer.place), message.help(help)));
            }
        }
        Ok(())
    }

    /// The shape of the buffer `name`, which an address of this type leads to. It is an array of what the address points
    /// to, unless that is a struct or an array and the pointer type has no `ArrayStride`.
    pub(crate) fn buffer_behind(&self, name: &str, pointer_type: Option<Id>) -> Result<Arc<Shape>, Failure> {
        let pointee = pointer_type.and_then(|pointer| match self.module.as_type(pointer)? {
            Type::Pointer { pointee, .. } => pointee,
            _ => None,
        });
        let Some((pointer, pointee)) = pointer_type.zip(pointee) else {
            return Err(failure!(
                "the address of `{name}` goes to a value that does not say what it points to"
            )
            .note(format!(
                "give the type of its elements, as in `--buffer {name}=f32` or `--buffer {name}=%Node`"
            )));
        };
        let shape = self.buffer_shape(name, pointee)?;
        let is_aggregate = matches!(self.module.as_type(pointee), Some(Type::Struct | Type::Array { .. }));
        Ok(match self.array_stride(pointer) {
            None if is_aggregate => shape,
            stride => array_of(shape, stride),
        })
    }

    /// The shape of the buffer `name`, whose elements have a scalar type such as `f32`, or a type of the module.
    /// `written` may end in `:STRIDE`.
    pub(crate) fn buffer_of(&self, name: &str, written: &str) -> Result<Arc<Shape>, Failure> {
        let with_stride = written
            .rsplit_once(':')
            .and_then(|(element, stride)| Some((element, Some(stride.parse().ok()?))));
        let (element, given_stride) = with_stride.unwrap_or((written, None));
        let (shape, declared_stride) = self.element_type(name, element)?;
        let is_plain = shape.members().is_empty() && shape.size.is_power_of_two();
        match given_stride.or(declared_stride) {
            Some(stride) if u64::from(stride) < shape.end_of_data().max(1) => Err(failure!(
                "the elements of `{name}` take {} bytes, so they cannot lie {stride} apart",
                shape.end_of_data()
            )),
            None if !is_plain && shape.tail().is_none() => Err(failure!(
                "the module does not say how far apart the elements of `{name}` lie"
            )
            .note(format!(
                "each takes {} bytes; add the shader's stride, as in `--buffer {name}={element}:STRIDE`",
                shape.size
            ))),
            stride => Ok(array_of(shape, stride)),
        }
    }

    /// Also returns the `ArrayStride` of a pointer to that type or of an array of it, if the module has one.
    fn element_type(&self, name: &str, element: &str) -> Result<(Arc<Shape>, Option<u32>), Failure> {
        let integers = [8, 16, 32, 64]
            .into_iter()
            .flat_map(|width| [false, true].map(|signed| Scalar::Int { width, signed }));
        let mut scalars = integers.chain([16, 32, 64].map(Scalar::ieee_float));
        if let Some(scalar) = scalars.find(|scalar| scalar.short_name() == element) {
            return Ok((Shape::of_scalar(scalar), None));
        }
        let wanted = Some(element.strip_prefix('%').unwrap_or(element));
        let types = || {
            let declared = self.section(Section::Declarations).filter_map(Instruction::result);
            declared.filter(|&id| self.module.as_type(id).is_some())
        };
        let by_id = types().find(|&id| self.id_name(id).as_deref() == wanted);
        let Some(type_id) = by_id.or_else(|| types().find(|&id| self.debug_name(id).as_deref() == wanted))
        else {
            return Err(failure!(
                "the elements of `{name}` are given the type `{element}`, which the module does not have"
            )
            .note("a type is the name of one in the module, or a scalar such as `u32`, `i64` or `f16`"));
        };
        let mut holders = types().filter(|&holder| match self.module.as_type(holder) {
            Some(Type::Pointer { pointee, .. }) => pointee == Some(type_id),
            Some(Type::RuntimeArray { element }) => element == type_id,
            _ => false,
        });
        Ok((self.buffer_shape(name, type_id)?, holders.find_map(|holder| self.array_stride(holder))))
    }

    fn buffer_shape(&self, name: &str, type_id: Id) -> Result<Arc<Shape>, Failure> {
        let facts = self.facts();
        let shape = Shapes::new(&facts, LayoutRules::Decorated).of_buffer(type_id);
        shape.map_err(|obstacle| failure!("`{name}` cannot be laid out: it holds {obstacle}"))
    }

    fn array_stride(&self, type_id: Id) -> Option<u32> {
        self.module.decorations().find(type_id, Decoration::ArrayStride).and_then(AppliedDecoration::value)
    }
}

/// A runtime array, unless the element ends in one already.
fn array_of(element: Arc<Shape>, stride: Option<u32>) -> Arc<Shape> {
    if element.tail().is_some() {
        return element;
    }
    let stride = stride.map_or(element.size, u64::from);
    Shape::of_list(ListKind::Array, element, None, stride)
}
