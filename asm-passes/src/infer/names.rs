//! Declares the types and constants that undefined names spell, and reports the names that spell nothing.

use foldhash::{HashMap, HashSet};

use super::built_in_names::{BuiltInNames, NamedBuiltIn};
use super::spelling::{NameSort, SpelledPart, Speller, Spelling};
use super::{Text, misspelt};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Check, Log, Span};
use spirv_asm_core::grammar::{Decoration, Role};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Builder, Instruction, Module, Number, Term};

/// The undefined ids that stand only as the target of a debug name or a decoration. A mistyped target
/// must not declare what it happens to spell, as `%double` for `%doubled` would.
pub(super) fn only_annotated(module: &Module, text: Text<'_>) -> HashSet<Id> {
    let targets_of = |instruction: Instruction<'_>| {
        let decorated = instruction.decorated().map(|decorated| decorated.target);
        collect_vec(decorated.chain(instruction.target()))
    };
    let targets = module.instructions().flat_map(targets_of).map(|target| target.id);
    let mut ids = HashSet::from_iter(targets.filter(|&id| !text.ids[id].is_defined()));
    // A pointer type with a stride counts as used: the access chains whose type is `_` may take it.
    for given in module.instructions().filter_map(AppliedDecoration::given_by) {
        if given.kind == Decoration::ArrayStride
            && let Some(target) = given.annotation.target()
            && text.name(target.id).is_some_and(|name| name.starts_with("_ptr_"))
        {
            ids.remove(&target.id);
        }
    }
    for instruction in module.instructions() {
        // An instruction with a syntax error has lost its operands, any of which may be a use.
        if ids.is_empty() || instruction.origin().is_erroneous_text() {
            return HashSet::default();
        }
        let targets = targets_of(instruction);
        let is_target = |operand| instruction.applied_group().is_some() || targets.contains(&operand);
        for operand in instruction.used_ids().filter(|&operand| !is_target(operand)) {
            ids.remove(&operand.id);
        }
    }
    ids
}

/// Declares what the undefined names spell, and returns those that are built-ins, in the order of the text.
/// A name that is `only_annotated` is declared only as a part of another name.
pub(super) fn declare_spelled(
    builder: &mut Builder<'_>,
    text: Text<'_>,
    only_annotated: &HashSet<Id>,
    log: &mut Log,
) -> Vec<(Id, NamedBuiltIn)> {
    let named = || text.ids.all().filter_map(|id| Some((text.name(id)?, id)));
    let mut undefined = collect_vec(named().filter(|&(_, id)| !text.ids[id].is_defined()));
    if undefined.is_empty() {
        return Vec::new();
    }
    let defined = defined_names(builder.module, text);
    let ids = HashMap::from_iter(named());
    let declared =
        HashSet::from_iter(named().filter(|&(_, id)| text.ids[id].is_defined()).map(|(name, _)| ids[name]));
    let mut names = SpelledNames { speller: Speller::new(&defined), ids, declared };
    let built_in_names = BuiltInNames::new();
    let mut built_ins = Vec::new();
    sort_by_key(&mut undefined, |(_, id)| only_annotated.contains(id));
    for (name, id) in undefined {
        let span = text.mention(id);
        let is_unused = only_annotated.contains(&id) && !names.declared.contains(&names.ids[name]);
        match (built_in_names.get(name), names.speller.spell(name)) {
            (Some(_), _) | (_, Ok(_)) if is_unused => {
                log.finding(Check::UndefinedId, span, || misspelt::unused_target(text, id));
            }
            (Some(built_in), _) => built_ins.push((id, built_in)),
            (None, Ok(_)) => _ = names.declare(builder, name, span),
            (None, Err(_)) if text.ids[id].may_be_defined_elsewhere => {}
            (None, Err(reason)) => log.finding(Check::UndefinedId, span, || {
                misspelt::message(text, id, reason, &defined, &built_in_names)
            }),
        }
    }
    built_ins
}

fn defined_names<'t>(module: &Module, text: Text<'t>) -> HashMap<&'t str, NameSort> {
    let defined = text.ids.all().filter(|&id| text.ids[id].is_defined());
    HashMap::from_iter(
        defined.filter_map(|id| Some((text.name(id)?, sort_of(module, module.representative(id))))),
    )
}

/// For each name that spells a declaration, where the names that the text defines stand in it, as `Light` does
/// in `_ptr_Uniform_Light`. No name has its `%`.
#[inline] // Only the language server calls it, so only that crate compiles it.
pub fn defined_parts<'t>(module: &Module, text: Text<'t>) -> HashMap<&'t str, Vec<std::ops::Range<usize>>> {
    let defined = defined_names(module, text);
    let mut speller = Speller::new(&defined);
    let undefined = text.ids.all().filter_map(|id| text.name(id)).filter(|name| !defined.contains_key(name));
    let mut parts_of = |whole: &'t str| {
        let mut found = Vec::new();
        let mut pending = vec![(0, whole)];
        while let Some((start, name)) = pending.pop() {
            if defined.contains_key(name) {
                found.push(start..start + name.len());
            } else if let Ok(spelling) = speller.spell(name) {
                pending.extend(spelling.names_in(name).map(|(offset, part)| (start + offset, part)));
            }
        }
        found
    };
    undefined.map(|name| (name, parts_of(name))).collect()
}

/// An instruction with an error may be a type, so the names that are made of it get no error of their own.
fn sort_of(module: &Module, id: Id) -> NameSort {
    match module.first_definition(id) {
        Some(definition) if definition.is_constant() => NameSort::Constant,
        Some(definition) if !definition.has_role(Role::Type) => NameSort::Other,
        _ => NameSort::Type(module.number_type(id)),
    }
}

struct SpelledNames<'w, 't> {
    speller: Speller<'w, 't>,
    /// A name that is only a part of others gets an id too, so that it means one type in all of them.
    ids: HashMap<&'t str, Id>,
    declared: HashSet<Id>,
}

impl<'t> SpelledNames<'_, 't> {
    /// Declares `name` and its parts, unless that is done. `span` is that of the first name that needs it.
    fn declare(&mut self, builder: &mut Builder<'_>, name: &'t str, span: Span) -> Id {
        let id = *self.ids.entry(name).or_insert_with(|| builder.new_id(None));
        if self.declared.insert(id)
            && let Ok(Spelling { opcode, result_type, parts, .. }) = self.speller.spell(name)
        {
            let mut terms = collect_vec(result_type.map(|name| Term::Id(self.declare(builder, name, span))));
            terms.push(Term::Id(id));
            terms.extend(parts.into_iter().map(|part| match part {
                SpelledPart::Name(name) => Term::Id(self.declare(builder, name, span)),
                SpelledPart::Word(word) => Term::Word(word),
                SpelledPart::Number(number_type, bits) => Term::Number(number_type, Number::Bits(bits)),
            }));
            builder.add(opcode, span, &terms);
        }
        id
    }
}
