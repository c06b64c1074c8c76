//! The types of ids, and what each type consists of.

use crate::decode::declared_number_type;
use crate::grammar::{Role, WordKind, op};
use crate::id::Id;
use crate::module::{Instruction, Module};
use crate::number::NumberType;

/// One level of a type. Its parts are ids, so reading a type costs the same however deep it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Void,
    Bool,
    Int {
        width: u32,
        is_signed: bool,
    },
    Float {
        width: u32,
    },
    Vector {
        component: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    /// `length` is the id of a constant.
    Array {
        element: Id,
        length: Id,
    },
    RuntimeArray {
        element: Id,
    },
    /// [`Module::type_parts`] gives the members.
    Struct,
    /// An untyped pointer has no pointee.
    Pointer {
        storage_class: &'static str,
        pointee: Option<Id>,
    },
    /// [`Module::type_parts`] gives the return type, then the parameters' types.
    Function,
    /// An image, a sampler, an event or any other type.
    Other,
}

impl Module {
    /// The result type of the instruction that defines a value.
    pub fn type_of(&self, value: Id) -> Option<Id> {
        Some(self.first_definition(value)?.result_type()?.id)
    }

    /// `None` unless a readable instruction without holes declares the id as a type.
    pub fn as_type(&self, id: Id) -> Option<Type> {
        let declaration =
            self.definition(id).filter(|it| it.has_role(Role::Type) && it.is_readable() && !it.has_hole())?;
        let id = Id::from_word;
        let [_opcode, _result, ref operands @ ..] = *declaration.words() else { return None };
        Some(match (declaration.opcode(), operands) {
            (op::TypeVoid, _) => Type::Void,
            (op::TypeBool, _) => Type::Bool,
            (op::TypeInt, &[width, signedness]) => Type::Int { width, is_signed: signedness != 0 },
            (op::TypeFloat, &[width, ..]) => Type::Float { width },
            (op::TypeVector, &[component, count]) => Type::Vector { component: id(component), count },
            (op::TypeMatrix, &[column, count]) => Type::Matrix { column: id(column), count },
            (op::TypeArray, &[element, length]) => Type::Array { element: id(element), length: id(length) },
            (op::TypeRuntimeArray, &[element]) => Type::RuntimeArray { element: id(element) },
            (op::TypeStruct, _) => Type::Struct,
            (op::TypePointer | op::TypeUntypedPointerKHR, &[_, ref pointee @ ..]) => Type::Pointer {
                storage_class: declaration.storage_class()?,
                pointee: pointee.first().copied().map(id),
            },
            (op::TypeFunction, _) => Type::Function,
            _ => Type::Other,
        })
    }

    /// The ids that a type's declaration names, those in its continuations included.
    pub fn type_parts(&self, id: Id) -> impl Iterator<Item = Id> {
        let declarations =
            self.definition(id).into_iter().flat_map(|it| self.outline().with_continuations(it.handle));
        declarations.flat_map(|handle| self.get(handle).used_ids()).map(|part| part.id)
    }

    /// How the literals of a type are read, if it has any.
    pub fn number_type(&self, id: Id) -> Option<NumberType> {
        declared_number_type(self.first_definition(id).filter(|declaration| !declaration.has_hole())?.words())
    }

    /// The type that decides how the numbers of a constant or of an `OpSwitch` are read.
    pub fn type_of_literals(&self, instruction: Instruction<'_>) -> Option<Id> {
        match instruction.selector() {
            Some(selector) => self.type_of(selector.id),
            None => Some(instruction.result_type()?.id),
        }
    }

    /// The bits of a scalar constant. For a specialization constant, they are those of its default.
    pub fn constant_bits(&self, id: Id) -> Option<u64> {
        let constant =
            self.definition(id).filter(|it| matches!(it.opcode(), op::Constant | op::SpecConstant))?;
        let value = constant.arguments().next().filter(|value| value.kind == WordKind::TypedNumber)?;
        Some(NumberType::bits(value.words))
    }
}
