//! Finds a type or a constant among those that the module has, or else declares it.

use foldhash::{HashMap, HashSet};

use super::{Builder, Term};
use crate::analysis::AppliedDecoration;
use crate::module::{Instruction, Module, Number, Section};
use crate::terms;
use crate::typing::Numbers;
use spirv_asm_core::binary::push_string;
use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Decoration, Entry, Opcode, Role, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::Scalar;

/// A type that the module may not have yet.
#[derive(Clone, Debug)]
pub enum NewType {
    Declared(Id),
    Void,
    Numbers(Numbers),
    Pointer(StorageClass, Box<Self>),
    Array(Box<Self>, u32),
    Pair([Numbers; 2]),
    SampledImage(Id),
}

/// Types, constants and undefined values, by their key: the opcode, and the operands without the result.
pub(super) type Reusable = HashMap<Vec<u32>, Id>;

impl Builder<'_> {
    pub fn declare_type(&mut self, new_type: &NewType, span: Span) -> Id {
        match *new_type {
            NewType::Declared(id) => id,
            NewType::Void => self.type_with(op::TypeVoid, span, &[]),
            NewType::Numbers(shape) => self.numbers(shape, span),
            NewType::Pointer(class, ref pointee) => {
                let pointee = self.declare_type(pointee, span);
                self.type_with(op::TypePointer, span, terms![class, pointee])
            }
            NewType::Array(ref element, length) => {
                let element = self.declare_type(element, span);
                let length = self.unsigned(Number::Bits(length.into()), span, None);
                self.type_with(op::TypeArray, span, terms![element, length])
            }
            NewType::Pair([first, second]) => {
                let members = terms![self.numbers(first, span), self.numbers(second, span)];
                self.type_with(op::TypeStruct, span, members)
            }
            NewType::SampledImage(image) => self.type_with(op::TypeSampledImage, span, terms![image]),
        }
    }

    /// A scalar, a vector or a matrix type.
    pub fn numbers(&mut self, Numbers { scalar, count, columns }: Numbers, span: Span) -> Id {
        let mut id = match scalar {
            Scalar::Bool => self.type_with(op::TypeBool, span, &[]),
            Scalar::Int { width, signed } => self.type_with(op::TypeInt, span, terms![width, signed as u32]),
            float => self.type_with(op::TypeFloat, span, terms![float.width()]),
        };
        if count > 1 {
            id = self.type_with(op::TypeVector, span, terms![id, u32::from(count)]);
        }
        if columns > 1 { self.type_with(op::TypeMatrix, span, terms![id, u32::from(columns)]) } else { id }
    }

    /// The type that has `terms` after its result.
    pub fn type_with(&mut self, opcode: Opcode, span: Span, terms: &[Term<'_>]) -> Id {
        self.declare(opcode, span, None, terms, None)
    }

    /// A 32-bit constant. `original` is as for [`Self::new_id`].
    pub fn unsigned(&mut self, number: Number, span: Span, original: Option<Id>) -> Id {
        let type_id = self.numbers(Numbers::new(Scalar::U32, 1), span);
        self.declare(op::Constant, span, Some(type_id), &[Term::Number(Scalar::U32, number)], original)
    }

    /// The type, constant or `OpUndef` that has `terms` after its result. `original` is as for [`Self::new_id`].
    pub fn declare(
        &mut self,
        opcode: Opcode,
        span: Span,
        result_type: Option<Id>,
        terms: &[Term<'_>],
        original: Option<Id>,
    ) -> Id {
        let key = key_of_terms(opcode, result_type, terms);
        let reusable = self.reusable.get_or_insert_with(|| reusable_in(self.module, self.is_arranged));
        if let Some(&id) = key.as_ref().and_then(|key| reusable.get(key)) {
            return id;
        }
        let id = self.new_id(original);
        self.add(opcode, span, &[terms![result_type.as_slice(), id], terms].concat());
        if let Some(key) = key {
            self.reusable.get_or_insert_default().insert(key, id);
        }
        id
    }
}

/// `None` if an operand's value is not known yet, so that the declaration equals no other.
fn key_of_terms(opcode: Opcode, result_type: Option<Id>, terms: &[Term<'_>]) -> Option<Vec<u32>> {
    let mut key = vec![opcode.0.into()];
    key.extend_from_slice(result_type.map(Id::to_word).as_slice());
    for term in terms {
        match *term {
            Term::Id(id) => key.push(id.to_word()),
            Term::Ids(ids) => key.extend(ids.iter().map(|id| id.to_word())),
            Term::Word(word) => key.push(word),
            Term::Words(words) => key.extend_from_slice(words),
            Term::Number(scalar, Number::Bits(bits)) => scalar.push(bits, &mut key),
            Term::String(bytes) => push_string(&mut key, bytes),
            Term::Number(_, Number::Input(_)) => return None,
        }
    }
    Some(key)
}

/// `None` if some of the declaration's words are not known.
fn key_of(declaration: Instruction<'_>) -> Option<Vec<u32>> {
    let mut key = vec![declaration.opcode().0.into()];
    key.extend_from_slice(declaration.result_type().map(|operand| operand.id.to_word()).as_slice());
    for argument in declaration.arguments() {
        key.extend_from_slice(argument.words);
    }
    (declaration.is_readable() && !declaration.has_hole()).then_some(key)
}

/// Of equal declarations, the last counts in a module that `is_arranged`. In any other, it is the first,
/// which is the one that arranging keeps.
fn reusable_in(module: &Module, is_arranged: bool) -> Reusable {
    let mut decorated = HashSet::default();
    for annotation in module.section(Section::Annotations) {
        decorated.extend(annotation.decorated().map(|decorated| decorated.target.id));
    }
    let mut reusable = Reusable::default();
    for declaration in module.section(Section::Declarations) {
        let opcode = declaration.opcode();
        let is_candidate =
            declaration.has_role(Role::Type) || declaration.has_role(Role::Constant) || opcode == op::Undef;
        let Some(id) = declaration.result().filter(|_| is_candidate) else { continue };
        // A decoration may make a declaration mean more than its words say, unless it cannot be declared twice.
        let is_plain = declaration.entry().is_some_and(Entry::is_unique_type) || !decorated.contains(&id);
        let is_whole = opcode != op::TypeStruct || module.type_parts(id).count() == module.part_count(id);
        if let Some(key) = key_of(declaration).filter(|_| is_plain && is_whole) {
            let chosen = reusable.entry(key).or_insert(id);
            if is_arranged {
                *chosen = id;
            }
        }
    }
    add_strided_pointers(module, &mut reusable);
    reusable
}

/// Adds each pointer type whose `ArrayStride` is that of every other strided pointer to, and array of, its pointee.
/// An access chain takes such a type if there is no plain one to reuse, so that `OpPtrAccessChain` can step from it.
fn add_strided_pointers(module: &Module, reusable: &mut Reusable) {
    let mut agreed = DenseMap::filled(module.id_count(), None);
    let mut pointers = Vec::new();
    for annotation in module.section(Section::Annotations) {
        if let Some(given) = AppliedDecoration::given_by(annotation)
            && given.kind == Decoration::ArrayStride
            && let Some(declaration) = annotation.target().and_then(|named| module.definition(named.id))
            && let Some((id, part)) = declaration.result().zip(declaration.used_ids().next())
        {
            let agreed = agreed[part.id].get_or_insert(given.value());
            *agreed = agreed.filter(|_| *agreed == given.value());
            if declaration.opcode() == op::TypePointer {
                pointers.push((id, part.id));
            }
        }
    }
    for &(id, pointee) in &pointers {
        if let (Some(key), Some(Some(_))) = (module.definition(id).and_then(key_of), agreed[pointee]) {
            reusable.entry(key).or_insert(id);
        }
    }
}
