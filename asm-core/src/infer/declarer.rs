//! What inference and instrumenting add to a module through. It reuses the declarations that the module has.

use foldhash::{HashMap, HashSet};

use crate::diagnostic::Span;
use crate::grammar::{Opcode, Role, kind, op};
use crate::id::{Id, IdNumber};
use crate::module::analysis::Decoration;
use crate::module::{Handle, Instruction, Module, Number, Term};
use crate::number::NumberType;
use crate::typing::{Class, NumberShape};

/// A type that the module may not have yet.
#[derive(Clone, Debug)]
pub(crate) enum NewType {
    Declared(Id),
    Void,
    Numbers(NumberShape),
    Pointer(&'static str, Box<Self>),
    Array(Box<Self>, u32),
    Pair([NumberShape; 2]),
    SampledImage(Id),
}

pub(crate) struct Declarer<'m> {
    pub module: &'m mut Module,
    next_number: u32,
    /// Types and constants, by their opcode and their words without the result. It is filled at the first search.
    reusable: Option<HashMap<Vec<u32>, Id>>,
    added: Vec<Handle>,
}

impl Declarer<'_> {
    /// What a pass adds defines its result at once, and joins the end of the module when the pass ends.
    pub fn lend<T>(module: &mut Module, pass: impl FnOnce(&mut Declarer<'_>) -> T) -> T {
        let mut declarer =
            Declarer { next_number: module.bound(), module, reusable: None, added: Vec::new() };
        let outcome = pass(&mut declarer);
        let Declarer { module, added, .. } = declarer;
        let end = module.instructions().len();
        module.insert(end, added);
        outcome
    }

    /// Messages call it by the name of `original`, if that is given.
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
                let class = kind::StorageClass.by_name(class.as_bytes()).map_or(0, |class| class.value);
                (op::TypePointer, vec![Term::Word(class), Term::Id(self.declare_type(pointee, span))])
            }
            NewType::Array(ref element, length) => {
                let parts = [
                    self.declare_type(element, span),
                    self.unsigned(Number::Bits(length.into()), span, None),
                ];
                (op::TypeArray, parts.map(Term::Id).into())
            }
            NewType::Pair(members) => {
                (op::TypeStruct, members.map(|it| Term::Id(self.numbers(it, span))).into())
            }
            NewType::SampledImage(image) => (op::TypeSampledImage, vec![Term::Id(image)]),
        };
        self.declare(opcode, span, None, &terms, None)
    }

    pub fn numbers(&mut self, NumberShape { class, width, count, columns }: NumberShape, span: Span) -> Id {
        let (width, is_signed) = (Term::Word(width.into()), Term::Word((class == Class::Signed).into()));
        let mut id = match class {
            Class::Bool => self.declare(op::TypeBool, span, None, &[], None),
            Class::Float => self.declare(op::TypeFloat, span, None, &[width], None),
            Class::Signed | Class::Unsigned => {
                self.declare(op::TypeInt, span, None, &[width, is_signed], None)
            }
        };
        for (opcode, count) in [(op::TypeVector, count), (op::TypeMatrix, columns)] {
            if count > 1 {
                id = self.declare(opcode, span, None, &[Term::Id(id), Term::Word(count.into())], None);
            }
        }
        id
    }

    /// A 32-bit constant.
    pub fn unsigned(&mut self, number: Number, span: Span, original: Option<Id>) -> Id {
        let type_id = self.numbers(NumberShape::U32, span);
        self.declare(op::Constant, span, Some(type_id), &[Term::Number(NumberType::U32, number)], original)
    }

    /// A type or a constant, whose operands after the result are `terms`. Enumerants are given by value.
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

/// `None` if a value is not known yet, and so equals no other.
fn key_of_terms(opcode: Opcode, result_type: Option<Id>, terms: &[Term<'_>]) -> Option<Vec<u32>> {
    let mut key = Vec::from_iter([opcode.0.into()].into_iter().chain(result_type.map(Id::to_word)));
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

/// A decoration may make a declaration mean more than its words say, unless it is a type that cannot be declared twice.
fn reusable_declarations(module: &Module) -> HashMap<Vec<u32>, Id> {
    let decorated: HashSet<_> =
        module.instructions().flat_map(Instruction::decorated).map(|it| it.target.id).collect();
    let declarations = module.instructions().filter(|it| {
        (it.has_role(Role::Type) || it.has_role(Role::Constant)) && it.is_readable() && !it.has_hole()
    });
    let entries = declarations.filter_map(|it| {
        let is_unique = it.entry()?.is_unique_type();
        let id = it.result().filter(|id| is_unique || !decorated.contains(id))?;
        (it.opcode() != op::TypeStruct || module.type_parts(id).count() == module.part_count(id))
            .then_some(())?;
        Some((key_of(it), id))
    });
    // The order is reversed, so that the map keeps the first of equal declarations.
    strided_pointers(module).into_iter().chain(entries.rev()).collect()
}

/// The pointer types with a stride that every such pointer and every array of their pointee has.
/// An access chain that has no plain type to reuse takes such a one, so that `OpPtrAccessChain` can step from it.
fn strided_pointers(module: &Module) -> Vec<(Vec<u32>, Id)> {
    let strides =
        module.instructions().filter_map(Decoration::given_by).filter(|it| it.name == "ArrayStride");
    let strided = strides.filter_map(|it| Some((module.definition(it.annotation.target()?.id)?, it.value())));
    let (mut agreed, mut pointers) = (HashMap::default(), Vec::new());
    for (declaration, stride) in strided {
        let Some((id, part)) = declaration.result().zip(declaration.used_ids().next()) else { continue };
        let agreed = agreed.entry(part.id).or_insert(stride);
        *agreed = agreed.filter(|_| *agreed == stride);
        if declaration.opcode() == op::TypePointer && declaration.is_readable() && !declaration.has_hole() {
            pointers.push((key_of(declaration), id, part.id));
        }
    }
    pointers
        .into_iter()
        .rev()
        .filter(|(.., part)| agreed[part].is_some())
        .map(|(key, id, _)| (key, id))
        .collect()
}

fn key_of(declaration: Instruction<'_>) -> Vec<u32> {
    let start = [declaration.opcode().0.into()]
        .into_iter()
        .chain(declaration.result_type().map(|it| it.id.to_word()));
    start.chain(declaration.arguments().flat_map(|it| it.words).copied()).collect()
}
