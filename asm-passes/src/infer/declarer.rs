//! Adds instructions to a module for inference and instrumenting, reusing the types and constants that it has.

use foldhash::{HashMap, HashSet};

use spirv_asm_core::diagnostic::Span;
use spirv_asm_core::grammar::{Decoration, Entry, Opcode, Role, StorageClass, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::analysis::AppliedDecoration;
use spirv_asm_ir::module::{Handle, Instruction, Module, Number, Term};
use spirv_asm_ir::typing::Numbers;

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

pub struct Declarer<'m> {
    pub module: &'m mut Module,
    next_number: u32,
    /// Types and constants, by their opcode and their words without the result. It is filled at the first search.
    reusable: Option<HashMap<Vec<u32>, Id>>,
    added: Vec<Handle>,
}

impl Declarer<'_> {
    /// Runs `pass`. An added instruction defines its result at once, and is appended to the module when the pass ends.
    pub fn lend<T>(module: &mut Module, pass: impl FnOnce(&mut Declarer<'_>) -> T) -> T {
        let mut declarer =
            Declarer { next_number: module.bound(), module, reusable: None, added: Vec::new() };
        let outcome = pass(&mut declarer);
        let end = declarer.module.instructions().len();
        declarer.module.insert(end, declarer.added);
        outcome
    }

    /// Messages call the new id by the name of `original`, if that is given.
    pub fn new_id(&mut self, original: Option<Id>) -> Id {
        let number = IdNumber(self.next_number);
        self.next_number = self.next_number.saturating_add(1);
        self.module.add_id(number, original)
    }

    pub fn add(&mut self, opcode: Opcode, span: Span, terms: &[Term<'_>]) {
        let handle = self.module.imply(opcode, span, terms);
        self.module.define_ahead(handle);
        self.added.push(handle);
    }

    pub fn decorate(&mut self, target: Id, span: Span, decoration: &[Term<'_>]) {
        self.add(op::Decorate, span, &[&[Term::Id(target)], decoration].concat());
    }

    pub fn declare_type(&mut self, new_type: &NewType, span: Span) -> Id {
        let (opcode, terms) = match *new_type {
            NewType::Declared(id) => return id,
            NewType::Numbers(shape) => return self.numbers(shape, span),
            NewType::Void => (op::TypeVoid, Vec::new()),
            NewType::Pointer(class, ref pointee) => {
                (op::TypePointer, vec![class.into(), Term::Id(self.declare_type(pointee, span))])
            }
            NewType::Array(ref element, length) => {
                let element = self.declare_type(element, span);
                let length = self.unsigned(Number::Bits(length.into()), span, None);
                (op::TypeArray, vec![Term::Id(element), Term::Id(length)])
            }
            NewType::Pair(members) => {
                (op::TypeStruct, members.map(|member| Term::Id(self.numbers(member, span))).into())
            }
            NewType::SampledImage(image) => (op::TypeSampledImage, vec![Term::Id(image)]),
        };
        self.declare(opcode, span, None, &terms, None)
    }

    pub fn numbers(&mut self, Numbers { scalar, count, columns }: Numbers, span: Span) -> Id {
        let (opcode, terms): (_, &[_]) = match scalar {
            Scalar::Bool => (op::TypeBool, &[]),
            Scalar::Int { width, signed } => (op::TypeInt, &[Term::Word(width), Term::Word(signed.into())]),
            float => (op::TypeFloat, &[Term::Word(float.width())]),
        };
        let mut id = self.declare(opcode, span, None, terms, None);
        for (opcode, count) in [(op::TypeVector, count), (op::TypeMatrix, columns)] {
            if count > 1 {
                id = self.declare(opcode, span, None, &[Term::Id(id), Term::Word(count.into())], None);
            }
        }
        id
    }

    /// A 32-bit constant.
    pub fn unsigned(&mut self, number: Number, span: Span, original: Option<Id>) -> Id {
        let type_id = self.numbers(Numbers::new(Scalar::U32, 1), span);
        self.declare(op::Constant, span, Some(type_id), &[Term::Number(Scalar::U32, number)], original)
    }

    /// A type or a constant, whose operands after the result are `terms`.
    pub fn declare(
        &mut self,
        opcode: Opcode,
        span: Span,
        result_type: Option<Id>,
        terms: &[Term<'_>],
        original: Option<Id>,
    ) -> Id {
        let key = key_of_terms(opcode, result_type, terms);
        let reusable = self.reusable.get_or_insert_with(|| reusable_declarations(self.module));
        if let Some(&id) = key.as_ref().and_then(|key| reusable.get(key)) {
            return id;
        }
        let id = self.new_id(original);
        let ids = result_type.into_iter().chain([id]).map(Term::Id);
        self.add(opcode, span, &Vec::from_iter(ids.chain(terms.iter().copied())));
        self.reusable.get_or_insert_default().extend(key.map(|key| (key, id)));
        id
    }
}

/// `None` if an operand's value is not known yet, so that the declaration equals no other.
fn key_of_terms(opcode: Opcode, result_type: Option<Id>, terms: &[Term<'_>]) -> Option<Vec<u32>> {
    let mut key = vec![opcode.0.into()];
    key.extend(result_type.map(Id::to_word));
    for term in terms {
        match *term {
            Term::Id(id) => key.push(id.to_word()),
            Term::Word(word) => key.push(word),
            Term::Number(number_type, Number::Bits(bits)) => number_type.push(bits, &mut key),
            _ => return None,
        }
    }
    Some(key)
}

/// The types and constants that may be reused, by their keys. Of equal declarations, the first counts.
fn reusable_declarations(module: &Module) -> HashMap<Vec<u32>, Id> {
    let decorated: HashSet<_> =
        module.instructions().flat_map(Instruction::decorated).map(|decorated| decorated.target.id).collect();
    let mut reusable = HashMap::default();
    for declaration in module.instructions() {
        let is_declaration = declaration.has_role(Role::Type) || declaration.has_role(Role::Constant);
        let Some(id) = declaration.result().filter(|_| is_declaration) else { continue };
        // A decoration may make a declaration mean more than its words say, unless it cannot be declared twice.
        let is_plain = declaration.entry().is_some_and(Entry::is_unique_type) || !decorated.contains(&id);
        let is_whole =
            declaration.opcode() != op::TypeStruct || module.type_parts(id).count() == module.part_count(id);
        if let Some(key) = key_of(declaration).filter(|_| is_plain && is_whole) {
            reusable.entry(key).or_insert(id);
        }
    }
    add_strided_pointers(module, &mut reusable);
    reusable
}

/// Adds each pointer type whose `ArrayStride` is that of every other strided pointer to, and array of, its pointee.
/// An access chain takes such a type if there is no plain one to reuse, so that `OpPtrAccessChain` can step from it.
fn add_strided_pointers(module: &Module, reusable: &mut HashMap<Vec<u32>, Id>) {
    let mut agreed = HashMap::default();
    let mut pointers = Vec::new();
    for given in module.instructions().filter_map(AppliedDecoration::given_by) {
        if given.kind == Decoration::ArrayStride
            && let Some(declaration) = given.annotation.target().and_then(|named| module.definition(named.id))
            && let Some((id, part)) = declaration.result().zip(declaration.used_ids().next())
        {
            let agreed = agreed.entry(part.id).or_insert(given.value());
            *agreed = agreed.filter(|_| *agreed == given.value());
            if declaration.opcode() == op::TypePointer {
                pointers.extend(key_of(declaration).map(|key| (key, id, part.id)));
            }
        }
    }
    for (key, id, _) in pointers.into_iter().filter(|(.., pointee)| agreed[pointee].is_some()) {
        reusable.entry(key).or_insert(id);
    }
}

/// `None` if some of the declaration's words are not known.
fn key_of(declaration: Instruction<'_>) -> Option<Vec<u32>> {
    let mut key = vec![declaration.opcode().0.into()];
    key.extend(declaration.result_type().map(|operand| operand.id.to_word()));
    key.extend(declaration.arguments().flat_map(|argument| argument.words));
    (declaration.is_readable() && !declaration.has_hole()).then_some(key)
}
