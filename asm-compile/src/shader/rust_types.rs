//! Infers `_` and numbers in a block, where most types are Rust's and only rustc knows them.
//!
//! Each such type gets an id that nothing defines, and a [`RustType`] that says how Rust code can name it. The type rules
//! pass those ids along like any others. The hooks here take over where a rule would have to look inside one.

use foldhash::HashMap;

use super::types::as_rust_type;
use super::{InputLookup, Returns, Stands};
use crate::template::Template;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Log, Span};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::WrittenId;
use spirv_asm_ir::{
    Builder, Constraint, Derived, Expected, Handle, Module, NewType, Numbers, Site, Slot, Source, Target,
    Types, terms,
};
use spirv_asm_passes::infer::{Outside, Text, TypeHooks, infer_types, known_site};
use spirv_asm_passes::place::Plan;

/// A type that is derived more often than this counts as unknown, which bounds the size of the expansion.
const MAX_DERIVATIONS: usize = 8;

/// A type as Rust code around the block can name it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RustType {
    /// That of the block's value.
    Result,
    /// That of an input, or the type that the input is, by its number.
    Input(usize),
    /// That of one of [`Lowered::members`](super::Lowered::members), by its position.
    Member(usize),
    /// What a reference or a pointer points to.
    Pointee(Box<Self>),
    /// The component of a vector or the element of an array. For a struct it does not compile.
    Element(Box<Self>),
    /// A pointer to a type.
    PointerTo(Box<Self>),
    /// A number type or `bool`, by its name.
    Named(&'static str),
    /// A vector of a named type.
    Vector(&'static str, u32),
    /// An array with its length.
    Array(Box<Self>, u64),
}

impl RustType {
    /// The type that this one is made from.
    pub fn part(&self) -> Option<&Self> {
        match self {
            Self::Pointee(part) | Self::Element(part) | Self::PointerTo(part) | Self::Array(part, _) => {
                Some(part)
            }
            _ => None,
        }
    }

    /// The types within it whose naming assumes that some composite is no struct, outermost first.
    pub(super) fn guesses(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |whole| whole.part())
            .filter(|part| matches!(part, Self::Element(_)))
    }

    pub(super) fn is_guess(&self) -> bool {
        self.guesses().next().is_some()
    }

    fn depth(&self) -> usize {
        self.part().map_or(0, |part| 1 + part.depth())
    }

    fn pointee(self) -> Self {
        if let Self::PointerTo(pointee) = self { *pointee } else { Self::Pointee(self.into()) }
    }

    fn element(self) -> Self {
        Self::Element(self.into())
    }
}

/// What inference has learnt of Rust's types.
#[derive(Default)]
pub(super) struct RustTypes {
    /// The ids that stand for them. It is `None` for a type that only the backend can infer.
    pub by_id: HashMap<Id, Option<RustType>>,
    /// The numbers that have one of them, by their placeholders.
    pub numbers: HashMap<Id, (Slot, Option<RustType>)>,
    /// The types that have been taken for scalars, each with the instruction that relies on it.
    pub scalars: Vec<(RustType, Span)>,
    /// An unused id for the type of each instruction with a `_`.
    spare_ids: HashMap<Handle, Id>,
}

/// `members` has the values that stand for members of Rust values.
pub(super) fn infer(
    template: &mut Template,
    returns: Returns,
    input: InputLookup<'_>,
    members: &[Id],
    log: &mut Log,
) -> RustTypes {
    let inputs =
        collect_vec(template.ids.all().filter_map(|id| Some((id, input(template.input_name(id)?)?))));
    let last = template.last_written().filter(|_| returns.is_value()).map(|last| last.handle);
    let Template { module, sources, ids, plan, .. } = template;
    let mut rust = RustTypes::default();
    let mut new_type = |rust_type| {
        let id = module.add_id(IdNumber::default(), None);
        rust.by_id.insert(id, Some(rust_type));
        id
    };
    let result_type = new_type(RustType::Result);
    let mut values = collect_vec(
        members.iter().enumerate().map(|(position, &id)| (id, new_type(RustType::Member(position)))),
    );
    for &(id, (number, _)) in inputs.iter().filter(|(_, (_, stands))| *stands == Stands::ForValue) {
        values.push((id, new_type(RustType::Input(number))));
    }
    // Where Rust's type is written as a number's, the rules can look inside it.
    let mut scalars = Vec::new();
    if let Returns::Number(scalar) = returns {
        scalars.push((result_type, scalar));
    }
    for &(id, (number, stands)) in inputs.iter().filter(|(_, (_, stands))| *stands != Stands::ForValue) {
        rust.by_id.insert(id, Some(RustType::Input(number)));
        if let Stands::ForNumberType(scalar) = stands {
            scalars.push((id, scalar));
        }
    }

    let type_of_value = HashMap::from_iter(values.iter().copied());
    for handle in module.order().to_vec() {
        let instruction = module.get(handle);
        let Some(blank) =
            instruction.result_type().filter(|operand| ids.written(operand.id) == WrittenId::Blank)
        else {
            continue;
        };
        let assigned = instruction.result().and_then(|id| type_of_value.get(&id).copied());
        match assigned.or((last == Some(handle)).then_some(result_type)) {
            Some(type_id) => module.set_id(blank.place, type_id),
            None => _ = rust.spare_ids.insert(handle, module.add_id(IdNumber::default(), None)),
        }
    }

    let mut builder = Builder::appending(module);
    let declarations = collect_vec(scalars.iter().map(|&(id, scalar)| match scalar {
        Scalar::Int { width, signed } => {
            builder.create(op::TypeInt, Span::default(), terms![id, width, signed as u32])
        }
        float => builder.create(op::TypeFloat, Span::default(), terms![id, float.width()]),
    }));
    for &declaration in &declarations {
        builder.module.define_ahead(declaration);
    }
    let text = Text::new(sources, ids);
    let mut hooks = Hooks { rust: &mut rust, text };
    let outside = Outside { values: &values, hooks: Some(&mut hooks), ..Outside::default() };
    infer_types(&mut builder, text, outside, Target::default(), log);
    builder.finish();
    // They are in no order, so they are not lowered. The literals of their constants are read by them.
    for &declaration in &declarations {
        module.define_ahead(declaration);
    }
    replace_guesses(module, Text::new(sources, ids), &values, &mut rust);
    *plan = Plan::new(Source::text(module, sources, ids), &mut Log::muted());
    rust
}

/// Gives the part of a composite the type that a later instruction takes it for. That holds for a struct's member too.
fn replace_guesses(module: &Module, text: Text<'_>, values: &[(Id, Id)], rust: &mut RustTypes) {
    let types = Types::of(module);
    for &(value, type_id) in values {
        types.assume(value, type_id);
    }
    for &handle in module.order().iter().rev() {
        let Some(site) = known_site(&types, text, handle) else { continue };
        for slot in slots(&site) {
            let is_guess = |id: &Id| matches!(rust.by_id.get(id), Some(Some(guess)) if guess.is_guess());
            let Some(guessed) = site.type_in(slot).filter(is_guess) else { continue };
            let certain = |id| match rust.by_id.get(&id) {
                Some(rust_type) => rust_type.clone().filter(|rust_type| !rust_type.is_guess()),
                None => as_rust_type(module, id).filter(|rust_type| matches!(rust_type, RustType::Named(_))),
            };
            let taken_for = slots(&site).into_iter().find_map(|other| {
                let known = certain(site.type_in(other)?)?;
                match (*site.rule.want(slot), *site.rule.want(other)) {
                    (Constraint::Same(from), _) if from == other => Some(known),
                    (_, Constraint::Same(from)) if from == slot => Some(known),
                    (Constraint::Same(from), Constraint::Same(others)) if from == others => Some(known),
                    (Constraint::PointeeOf(from), _) if from == other => Some(known.pointee()),
                    (_, Constraint::PointeeOf(from)) if from == slot => {
                        Some(RustType::PointerTo(known.into()))
                    }
                    _ => None,
                }
            });
            if taken_for.is_some() {
                rust.by_id.insert(guessed, taken_for);
            }
        }
    }
}

struct Hooks<'a> {
    rust: &'a mut RustTypes,
    text: Text<'a>,
}

/// The result and the first operands, which are all that a rule relates.
fn slots(site: &Site<'_>) -> Vec<Slot> {
    collect_vec([Slot::Result].into_iter().chain(site.operands().take(8).map(|(slot, _)| slot)))
}

impl Hooks<'_> {
    /// `None` if the rules can look inside the type. `Some(None)` if only the backend knows it.
    fn opaque(&self, types: &Types<'_>, type_id: Option<Id>) -> Option<Option<RustType>> {
        self.rust.by_id.get(&type_id.filter(|&id| types.get(id).is_none())?).cloned()
    }

    fn opaque_in(&self, site: &Site<'_>, slot: Slot) -> Option<Option<RustType>> {
        self.opaque(site.types, site.type_in(slot))
    }

    /// What the pointer in a slot points to. The text may have declared the pointer's type itself.
    fn pointee_in(&self, site: &Site<'_>, slot: Slot) -> Option<RustType> {
        match site.types.pointer(site.type_in(slot)?) {
            Some((_, pointee)) => self.opaque(site.types, Some(pointee))?,
            None => self.opaque_in(site, slot)?.map(RustType::pointee),
        }
    }

    fn require_scalar(&mut self, rust_type: Option<RustType>, site: &Site<'_>) {
        self.rust.scalars.extend(rust_type.map(|rust_type| (rust_type, site.instruction.span())));
    }

    /// A result that has the components of an operand, or is one of them, or is a Boolean for each.
    fn like_an_operand(&mut self, site: &Site<'_>) -> Option<Inferred> {
        let result = site.rule.want(Slot::Result);
        let follows = |slot, other| {
            let want = site.rule.want(slot);
            want.width_from() == Some(other) && want.count_from() == Some(other)
        };
        let operands = || slots(site).into_iter().skip(1);
        let twins = operands().filter(|&slot| follows(slot, Slot::Result) || follows(Slot::Result, slot));
        let twins = twins.filter_map(|slot| self.opaque_in(site, slot));
        if let Some(best) = twins.min_by_key(|twin| twin.as_ref().map_or(usize::MAX, RustType::depth)) {
            return Some(Inferred::Rust(best));
        }
        if let Some(vector) = result.width_from().filter(|_| result.is_scalar()) {
            return Some(Inferred::Rust(self.opaque_in(site, vector)?.map(RustType::element)));
        }
        let is_boolean =
            matches!(site.expected(Slot::Result), Ok(Expected::Numbers(set)) if !set.has_numbers());
        let compared = self.opaque_in(site, result.count_from().filter(|_| is_boolean)?)?;
        let known = operands().find_map(|slot| site.numbers_in(slot));
        if known.is_none() {
            self.require_scalar(compared, site);
        }
        Some(Inferred::Declared(NewType::Numbers(Numbers::new(
            Scalar::Bool,
            known.map_or(1, |shape| shape.count),
        ))))
    }

    fn infer_result(&mut self, site: &Site<'_>) -> Option<Inferred> {
        let first = Slot::Operand(0);
        let index_count = site.instruction.arguments().count().saturating_sub(1);
        let points_to_result = |&slot: &Slot| {
            matches!(site.rule.want(slot), Constraint::Pointer(_, Constraint::Same(Slot::Result)))
        };
        let rust_type = match (*site.rule.want(Slot::Result), slots(site).into_iter().find(points_to_result))
        {
            (Constraint::PointeeOf(pointer), _) | (_, Some(pointer)) => self.pointee_in(site, pointer),
            (Constraint::Numbers(_), _) => return self.like_an_operand(site),
            (Constraint::Derived(Derived::Chain), _) if index_count == 1 => {
                self.pointee_in(site, first).map(|array| RustType::PointerTo(array.element().into()))
            }
            (Constraint::Derived(Derived::Part(_)), _) if index_count == 1 => {
                self.opaque_in(site, first)?.map(RustType::element)
            }
            (Constraint::Derived(_) | Constraint::Declared(_) | Constraint::Pointer(..), _) => None,
            _ => return None,
        };
        Some(Inferred::Rust(rust_type))
    }

    /// `None` if the number's type does not depend on one of Rust's.
    fn type_of_number(&mut self, site: &Site<'_>, slot: Slot) -> Option<Option<RustType>> {
        if let Ok(Expected::Type(type_id)) = site.implied(slot) {
            return self.opaque(site.types, Some(type_id));
        }
        let want = site.rule.want(slot);
        match *want {
            Constraint::PointeeOf(pointer) => {
                return Some(self.opaque_in(site, pointer)?.map(RustType::pointee));
            }
            Constraint::Derived(Derived::Constituent) => {
                return Some(self.opaque_in(site, Slot::Result)?.map(RustType::element));
            }
            Constraint::Derived(Derived::Part(whole)) => {
                let has_one_index = site.instruction.numbers().count() == 1;
                return Some(self.opaque_in(site, whole)?.filter(|_| has_one_index).map(RustType::element));
            }
            _ => {}
        }
        let is_as_wide = |&other: &Slot| {
            let others = site.rule.want(other).width_from();
            other != slot
                && (want.width_from() == Some(other)
                    || others == Some(slot)
                    || others.is_some() && others == want.width_from())
        };
        let related =
            slots(site).into_iter().filter(is_as_wide).filter(|&other| site.type_in(other).is_some());
        // A guess comes first: once a number relies on it, the component of a vector has its type too.
        let is_guess = |other| self.opaque_in(site, other).flatten().is_some_and(|found| found.is_guess());
        match related.min_by_key(|&other| !is_guess(other)) {
            Some(other) if want.is_scalar() && !site.rule.want(other).is_scalar() => {
                Some(self.opaque_in(site, other)?.map(RustType::element))
            }
            Some(other) => self.opaque_in(site, other),
            None => {
                // A shift takes a number for each component of its base.
                let counted = self.opaque_in(site, want.count_from()?)?;
                self.require_scalar(counted, site);
                None
            }
        }
    }
}

enum Inferred {
    Declared(NewType),
    /// `None` leaves it to the backend.
    Rust(Option<RustType>),
}

impl TypeHooks for Hooks<'_> {
    fn result_type(&mut self, types: &Types<'_>, handle: Handle) -> Option<NewType> {
        let instruction = types.module.get(handle);
        let inferred = match known_site(types, self.text, handle) {
            Some(site) if site.expected(Slot::Result).is_ok() => self.infer_result(&site)?,
            // The backend has rules for some instructions that we have none for, but it crashes on a constant.
            None if !instruction.is_constant() && instruction.id_arguments().next().is_some() => {
                Inferred::Rust(None)
            }
            _ => return None,
        };
        match inferred {
            Inferred::Declared(new_type) => Some(new_type),
            Inferred::Rust(rust_type) => {
                let id = *self.rust.spare_ids.get(&handle)?;
                self.rust
                    .by_id
                    .insert(id, rust_type.filter(|rust_type| rust_type.depth() <= MAX_DERIVATIONS));
                Some(NewType::Declared(id))
            }
        }
    }

    fn takes_number(&mut self, site: &Site<'_>, slot: Slot, number: Id) -> bool {
        let Some(rust_type) = self.type_of_number(site, slot) else { return false };
        self.rust.numbers.insert(number, (slot, rust_type));
        true
    }
}
