//! What each id stands for, in a table that is quick to ask.

use std::cell::Cell;

use super::Numbers;
use crate::analysis::{Image, Type};
use crate::module::{Instruction, Module};
use crate::symbolic::Value;
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::{Opcode, Role, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key, key_type};
use spirv_asm_core::number::{Scalar, sign_extended};

/// A fragment's types are compared by at most this many of their parts.
const MAX_COMPARED: usize = 32;

key_type! {
    /// A type's position among those that the rules know.
    TypeIndex
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It is undefined, an input of a fragment, or the result of an instruction with a mistake.
    Unknown,
    /// A value, with its type.
    Value(Id),
    /// `None` for a type that the rules say nothing about, such as a cooperative matrix.
    Type(Option<TypeIndex>),
    Function,
    Label,
    /// A string, an import, a decoration group, or the result of a non-semantic instruction.
    Other,
}

#[derive(Clone, Copy)]
pub struct KnownType {
    pub id: Id,
    pub opcode: Opcode,
    pub shape: Type,
    pub numbers: Option<Numbers>,
}

/// The meaning of each id of a module. An unknown id or type passes every rule.
pub struct Types<'m> {
    pub module: &'m Module,
    meanings: DenseMap<Id, Cell<Meaning>>,
    known: DenseMap<TypeIndex, KnownType>,
}

/// What [`Types`] knows, kept by a pass while it adds to the module.
#[derive(Default)]
pub struct TypeTable {
    meanings: DenseMap<Id, Cell<Meaning>>,
    known: DenseMap<TypeIndex, KnownType>,
}

impl<'m> Types<'m> {
    pub fn of(module: &'m Module) -> Self {
        Self::resume(module, TypeTable::default())
    }

    /// Reads only the ids that have been added since [`Self::suspend`].
    pub fn resume(module: &'m Module, TypeTable { mut meanings, mut known }: TypeTable) -> Self {
        let mut meaning = |id: Id| {
            let Some(definition) = module.first_definition(id) else { return Meaning::Unknown };
            let may_be_reassigned = module.may_reassign && definition.result_type().is_some();
            if !definition.is_readable() || module.definition(id).is_none() && !may_be_reassigned {
                return Meaning::Unknown;
            }
            match (definition.opcode(), definition.result_type()) {
                (op::Function, _) => Meaning::Function,
                (op::Label, _) => Meaning::Label,
                (op::ExtInst, _) if definition.extended_set().is_some_and(|set| set.is_non_semantic()) => {
                    Meaning::Other
                }
                (_, Some(result_type)) => Meaning::Value(result_type.id),
                _ if definition.has_role(Role::Type) => {
                    Meaning::Type(read_type(module, id, definition).map(|read| known.push(read)))
                }
                (op::String | op::ExtInstImport | op::DecorationGroup, _) => Meaning::Other,
                _ => Meaning::Unknown,
            }
        };
        meanings.extend((meanings.len()..module.id_count()).map(|index| Cell::new(meaning(Id::new(index)))));
        Self { module, meanings, known }
    }

    pub fn suspend(self) -> TypeTable {
        TypeTable { meanings: self.meanings, known: self.known }
    }

    /// Records a type for a value whose definition does not give one.
    pub fn assume(&self, value: Id, type_id: Id) {
        self.meanings[value].set(Meaning::Value(type_id));
    }

    #[inline]
    pub fn meaning(&self, id: Id) -> Meaning {
        self.meanings[id].get()
    }

    /// Makes an id unknown, so that a mistake in its definition is not found again at each use.
    pub fn forget(&self, id: Id) {
        self.meanings[id].set(Meaning::Unknown);
    }

    #[inline]
    pub fn get(&self, type_id: Id) -> Option<&KnownType> {
        match self.meaning(type_id) {
            Meaning::Type(index) => Some(&self.known[index?]),
            _ => None,
        }
    }

    #[inline]
    pub fn shape(&self, type_id: Id) -> Option<Type> {
        Some(self.get(type_id)?.shape)
    }

    #[inline]
    pub fn numbers(&self, type_id: Id) -> Option<Numbers> {
        self.get(type_id)?.numbers
    }

    /// The storage class and the pointee of a pointer type.
    #[inline]
    pub fn pointer(&self, type_id: Id) -> Option<(StorageClass, Id)> {
        let Type::Pointer { storage_class, pointee } = self.shape(type_id)? else { return None };
        Some((storage_class, pointee?))
    }

    /// The element of an array, or else the type itself.
    pub fn without_array(&self, type_id: Id) -> Id {
        match self.shape(type_id) {
            Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => element,
            _ => type_id,
        }
    }

    #[inline]
    pub fn of_value(&self, value: Id) -> Option<Id> {
        match self.meaning(value) {
            Meaning::Value(type_id) => Some(type_id),
            _ => None,
        }
    }

    pub fn is_function(&self, id: Id) -> bool {
        self.meaning(id) == Meaning::Function
    }

    /// An image type, or the one inside a sampled image type.
    pub fn image(&self, type_id: Id) -> Option<Image> {
        let image_id = if let Type::SampledImage { image } = self.shape(type_id)? { image } else { type_id };
        let Type::Image(image) = self.shape(image_id)? else { return None };
        Some(image)
    }

    /// The value of an integer `OpConstant` or `OpConstantNull`, sign-extended if its type is signed.
    pub fn integer(&self, value: Id) -> Option<i128> {
        let Type::Scalar(Scalar::Int { width, signed }) = self.shape(self.of_value(value)?)? else {
            return None;
        };
        let bits = match self.module.definition(value)?.opcode() {
            op::Constant => self.module.constant_bits(value)?,
            op::ConstantNull => 0,
            _ => return None,
        };
        Some(if signed { sign_extended(bits, width).into() } else { bits.into() })
    }

    /// As [`Self::integer`], but Rust may supply the value.
    #[inline]
    pub fn constant(&self, value: Id) -> Option<Value<'m>> {
        self.supplied_integer(value).or_else(|| self.integer(value).map(Value::Known))
    }

    fn supplied_integer(&self, value: Id) -> Option<Value<'m>> {
        self.module.explorer()?;
        let Type::Scalar(Scalar::Int { .. }) = self.shape(self.of_value(value)?)? else { return None };
        let constant = self.module.definition(value).filter(|constant| constant.opcode() == op::Constant)?;
        constant.supplied(constant.arguments().next()?)
    }

    /// Every known type, in the order of the ids.
    pub fn all(&self) -> impl Iterator<Item = &KnownType> {
        opaque!(self.known.values().iter().filter(|known| self.get(known.id).is_some()))
    }

    /// Whether both types are known and are different types.
    #[inline]
    pub fn differ(&self, a: Id, b: Id) -> bool {
        a != b
            && self.get(a).is_some()
            && self.get(b).is_some()
            && (!self.module.is_fragment() || self.differ_in_structure(a, b))
    }

    /// Whether two types would stay apart if equal declarations merged, whatever the unknown ids stand for.
    fn differ_in_structure(&self, a: Id, b: Id) -> bool {
        let mut pending = vec![(a, b)];
        for _ in 0..MAX_COMPARED {
            let Some((a, b)) = pending.pop() else { break };
            let is_complete = |found: &Instruction<'_>| found.is_readable() && !found.has_hole();
            let declaration = |id| self.module.definition(id).filter(is_complete);
            let (Some(a), Some(b)) = (declaration(a), declaration(b)) else { continue };
            let mut literals = a.literals().zip(b.literals());
            if a.words()[0] != b.words()[0] || literals.any(|(a, b)| a.words != b.words) {
                return true;
            }
            for (a, b) in a.used_ids().zip(b.used_ids()).take(MAX_COMPARED) {
                pending.push((a.id, b.id));
            }
        }
        false
    }
}

fn read_type(module: &Module, id: Id, declaration: Instruction<'_>) -> Option<KnownType> {
    let opcode = declaration.opcode();
    let shape = module.as_type(id)?;
    let is_continued = || module.outline().with_continuations(declaration.handle).nth(1).is_some();
    let numbers = match shape {
        Type::Scalar(_) => Some(Numbers::new(plain_scalar(module, id)?, 1)),
        Type::Vector { .. } => Some(vector(module, id)?),
        Type::Matrix { column, count } => {
            Some(Numbers { columns: small_count(count)?, ..vector(module, column)? })
        }
        Type::Pointer { pointee: None, .. } => return None,
        Type::Struct if is_continued() => return None,
        Type::Other if !opcode.is_opaque_type() => return None,
        _ => None,
    };
    Some(KnownType { id, opcode, shape, numbers })
}

/// A scalar of a width that literals can have. `None` for a float with an encoding, which has rules of its own.
fn plain_scalar(module: &Module, id: Id) -> Option<Scalar> {
    let Type::Scalar(scalar) = module.as_type(id)? else { return None };
    (!scalar.has_encoding() && matches!(scalar.width(), 1..=64)).then_some(scalar)
}

fn vector(module: &Module, id: Id) -> Option<Numbers> {
    let Type::Vector { component, count } = module.as_type(id)? else { return None };
    Some(Numbers::new(plain_scalar(module, component)?, small_count(count)?))
}

fn small_count(count: u32) -> Option<u8> {
    (2..=16).contains(&count).then_some(count as u8)
}
