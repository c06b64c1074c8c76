//! The types of ids, and what each type consists of.
//!
//! [`Module::type_of`] gives the id of a value's type, and [`Module::as_type`] reads that id as a [`Type`] to match on.

use crate::module::{IdOperand, Instruction, Module};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::decode::declared_number_type;
use spirv_asm_core::grammar::{Dim, Enumerant, ImageFormat, Role, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

/// One level of a type. Its parts are ids, so reading a type costs the same however deep it is.
///
/// An array's `length` is the id of a constant, and an untyped pointer has no `pointee`. [`Module::type_parts`] gives a struct's
/// members, and a function's return type followed by its parameters' types. `Other` is an event, a cooperative matrix or the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector { component: Id, count: u32 },
    Matrix { column: Id, count: u32 },
    Array { element: Id, length: Id },
    RuntimeArray { element: Id },
    Struct,
    Pointer { storage_class: StorageClass, pointee: Option<Id> },
    Function,
    Image(Image),
    Sampler,
    SampledImage { image: Id },
    Other,
}

impl Type {
    pub fn is_image_or_sampler(self) -> bool {
        matches!(self, Self::Image(_) | Self::Sampler | Self::SampledImage { .. })
    }
}

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub id: Id,
    pub sampled_type: Id,
    pub dim: Dim,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    /// 1 if it is used with a sampler, 2 if without, and 0 if that is known only at run time.
    pub sampled: u32,
    pub format: ImageFormat,
}

impl Image {
    /// The value of `sampled` for an image that is used without a sampler.
    pub const STORAGE: u32 = 2;

    /// Whether it can have levels of detail.
    pub fn has_levels(&self) -> bool {
        matches!(self.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::Cube) && !self.is_multisampled
    }

    /// The components of a coordinate within one layer.
    pub fn plane_size(&self) -> u8 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }
}

impl Module {
    /// The result type of the instruction that defines a value.
    pub fn type_of(&self, value: Id) -> Option<Id> {
        Some(self.first_definition(value)?.result_type()?.id)
    }

    /// The type that a value points to.
    pub fn pointee_of(&self, pointer: Id) -> Option<Id> {
        self.as_pointer(self.type_of(pointer)?)?.1
    }

    /// The storage class of a pointer type, and its pointee if it is typed.
    pub fn as_pointer(&self, type_id: Id) -> Option<(StorageClass, Option<Id>)> {
        let Type::Pointer { storage_class, pointee } = self.as_type(type_id)? else { return None };
        Some((storage_class, pointee))
    }

    /// `None` unless a readable instruction without holes declares the id as a type.
    pub fn as_type(&self, id: Id) -> Option<Type> {
        let declaration = self.definition(id).filter(|definition| definition.has_role(Role::Type))?;
        // A struct may be very wide, so it is searched for holes only in a fragment, where it can have some.
        let may_have_hole = declaration.opcode() != op::TypeStruct || self.is_fragment();
        if !declaration.is_readable() || may_have_hole && declaration.has_hole() {
            return None;
        }
        let part = Id::from_word;
        let [_opcode, _result, ref operands @ ..] = *declaration.words() else { return None };
        Some(match (declaration.opcode(), operands) {
            (op::TypeVoid, _) => Type::Void,
            (opcode @ (op::TypeBool | op::TypeInt | op::TypeFloat), _) => {
                Type::Scalar(Scalar::declared_by(opcode, operands)?)
            }
            (op::TypeVector, &[component, count]) => Type::Vector { component: part(component), count },
            (op::TypeMatrix, &[column, count]) => Type::Matrix { column: part(column), count },
            (op::TypeArray, &[element, size]) => Type::Array { element: part(element), length: part(size) },
            (op::TypeRuntimeArray, &[element]) => Type::RuntimeArray { element: part(element) },
            (op::TypeStruct, _) => Type::Struct,
            (op::TypePointer | op::TypeUntypedPointerKHR, &[_, ref pointee @ ..]) => Type::Pointer {
                storage_class: declaration.storage_class()?,
                pointee: pointee.first().copied().map(part),
            },
            (op::TypeFunction, _) => Type::Function,
            (op::TypeImage, &[sampled_type, dim, _depth, arrayed, multisampled, sampled, format, ..]) => {
                Type::Image(Image {
                    id,
                    sampled_type: part(sampled_type),
                    dim: Dim::from_word(dim)?,
                    is_arrayed: arrayed != 0,
                    is_multisampled: multisampled != 0,
                    sampled,
                    format: ImageFormat::from_word(format)?,
                })
            }
            (op::TypeSampler, _) => Type::Sampler,
            (op::TypeSampledImage, &[image]) => Type::SampledImage { image: part(image) },
            _ => Type::Other,
        })
    }

    /// An `OpTypeVectorIdEXT` as a [`Type::Vector`], if no specialization can change its length.
    pub fn as_long_vector(&self, id: Id) -> Option<Type> {
        let [component, count] = self
            .definition(id)
            .filter(|declaration| declaration.opcode() == op::TypeVectorIdEXT)?
            .first_ids()?;
        Some(Type::Vector { component: component.id, count: self.fixed_bits(count.id)?.try_into().ok()? })
    }

    /// The ids that a type's declaration names, those in its continuations included.
    pub fn type_parts(&self, id: Id) -> impl Iterator<Item = Id> {
        let mut declarations =
            self.definition(id).map(|first| self.outline().with_continuations(first.handle));
        let declarations = std::iter::from_fn(move || Some(self.get(declarations.as_mut()?.next()?)));
        opaque!(declarations.flat_map(Instruction::used_ids).map(|part| part.id))
    }

    /// One member of a struct, or the return type or a parameter of a function type. Continuations do not count.
    pub fn type_part(&self, id: Id, position: usize) -> Option<Id> {
        Some(self.type_part_operand(id, position)?.id)
    }

    pub fn type_part_operand(&self, id: Id, position: usize) -> Option<IdOperand> {
        self.definition(id)?.id_at(position.checked_add(2)?)
    }

    /// The number of positions that [`Self::type_part`] takes.
    pub fn part_count(&self, id: Id) -> usize {
        self.definition(id).map_or(0, |declaration| declaration.words().len().saturating_sub(2))
    }

    /// A scalar type, or the component of a vector type.
    pub fn component_type(&self, id: Id) -> Option<Scalar> {
        let component = if let Type::Vector { component, .. } = self.as_type(id)? { component } else { id };
        let Type::Scalar(scalar) = self.as_type(component)? else { return None };
        Some(scalar)
    }

    /// An image type, or the one inside a sampled image type.
    pub fn image_type(&self, id: Id) -> Option<Image> {
        let image_id = if let Type::SampledImage { image } = self.as_type(id)? { image } else { id };
        let Type::Image(image) = self.as_type(image_id)? else { return None };
        Some(image)
    }

    /// How the literals of a type are read, if it has any.
    pub fn number_type(&self, id: Id) -> Option<Scalar> {
        declared_number_type(self.first_definition(id).filter(|declaration| !declaration.has_hole())?.words())
    }

    /// The type that decides how the numbers of a constant or of an `OpSwitch` are read.
    pub fn type_of_literals(&self, instruction: Instruction<'_>) -> Option<Id> {
        match instruction.selector() {
            Some(selector) => self.type_of(selector.id),
            None => Some(instruction.result_type()?.id),
        }
    }
}
