//! The errors for a `_` or a number whose type the text does not decide.

use super::Text;
use super::accesses::is_kernel;
use super::constants::NoType;
use super::result_types::site_of;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span, one_of, quoted};
use spirv_asm_core::grammar::{Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{
    Classes, Constraint, Expected, Handle, IdOperand, Instruction, Numbers, Rule, Site, Slot, Type, Types,
};

const CANDIDATES_SHOWN: usize = 6;

pub(super) fn report_blank(
    types: &Types<'_>,
    text: Text<'_>,
    handle: Handle,
    are_numbers_sound: bool,
    log: &mut Log,
) {
    let instruction = types.module.get(handle);
    let Some(span) = instruction.result_type().map(|blank| text.mention(blank.id)) else { return };
    let name = instruction.own_name();
    let site = site_of(types, instruction, None);
    let message = || {
        if let Some(message) = site.and_then(|site| operand_error(&site, text)) {
            return message;
        }
        let mut message = Message::new(format!("the operands of `{name}` do not decide its result type"));
        let mut candidates = site.map_or_else(Vec::new, |site| candidates(&site, text));
        if site.is_some_and(|site| has_mixed_signs(&site)) {
            message = message.note("one operand is signed, and another is not");
        }
        if !instruction.is_readable() {
            message = message.note("the instruction has raw words");
        }
        let more = if candidates.len() > CANDIDATES_SHOWN { ", among others" } else { "" };
        candidates.truncate(CANDIDATES_SHOWN);
        if candidates.is_empty() {
            return message.help("write the type in the place of `_`");
        }
        let candidates = one_of(candidates.iter().map(String::as_str));
        message.help(format!("write the type: it could be {candidates}{more}"))
    };
    let is_own_mistake = are_numbers_sound
        && site
            .is_none_or(|site| has_fitting_operand_types(&site, text) && site.expected(Slot::Result).is_ok());
    report(is_own_mistake, Code::INFER, span, log, &message);
}

/// The message for a `_` that stays open because an operand has no type, or a wrong one. Writing the result type would not help.
fn operand_error(site: &Site<'_>, text: Text<'_>) -> Option<Message> {
    let source = text.source(site.types.module);
    let name = site.instruction.own_name();
    let mut operands = site.operands().filter(|(_, operand)| !text.is_number(operand.id));
    operands.find_map(|(slot, operand)| {
        let value = || source.name(operand.id);
        let message = match site.type_in(slot) {
            None if site.types.module.first_definition(operand.id).is_some() => return None,
            None => Message::new(format!("{} has no type yet, so `_` cannot be worked out", value()))
                .help("assign it first, or write the type in the place of `_`"),
            Some(found) => {
                let expected =
                    expected_of_operand(site, slot).filter(|wanted| !wanted.admits(found, site.types))?;
                let expected = source.describe_expected(expected);
                let found = source.describe(found);
                Message::new(format!("`{name}` takes {expected} here, but {} is {found}", value()))
                    .label(format!("expected {expected}"))
            }
        };
        Some(message.at(source.span(operand.place)))
    })
}

/// While the result type is open, an operand that must have that type must meet the rule for the result.
fn expected_of_operand(site: &Site<'_>, slot: Slot) -> Option<Expected> {
    let has_result_type = matches!(site.rule.want(slot), Constraint::Same(Slot::Result));
    site.expected(if has_result_type { Slot::Result } else { slot }).ok()
}

pub(super) fn report_number(
    types: &Types<'_>,
    text: Text<'_>,
    (slot, number): (Option<Slot>, IdOperand),
    reason: NoType,
    are_operands_sound: bool,
    log: &mut Log,
) {
    let instruction = types.module.get(number.place.instruction);
    let span = text.mention(number.id);
    let name = instruction.own_name();
    let token = quoted(text.at(span));
    let source = text.source(types.module);
    let message = || match reason {
        NoType::NoNumber(expected) => {
            let wanted = source.describe_expected(expected);
            let message = Message::new(format!("`{name}` takes {wanted} here, not a number"));
            let is_bool = |id: Id| types.shape(id) == Some(Type::Scalar(Scalar::Bool));
            match (expected, text.at(span)) {
                (Expected::Type(id), _) if !is_bool(id) => message,
                (Expected::Numbers(set), _) if !set.has_any(Classes::BOOL) => message,
                (Expected::Type(_) | Expected::Numbers(_), b"0") => message.suggest("%false"),
                (Expected::Type(_) | Expected::Numbers(_), b"1") => message.suggest("%true"),
                _ => message,
            }
        }
        NoType::Open(expected) => {
            let message = Message::new(format!("`{name}` does not decide the type of {token}"));
            let message = match expected {
                Expected::Any => message,
                _ => message.note(format!("it takes {}", source.describe_expected(expected))),
            };
            message.help("write an id; a constant's name can say its type, as `%uint_1` and `%float_0_5` do")
        }
    };
    let want = Rule::of(instruction).zip(slot).map(|(rule, slot)| rule.want(slot));
    let is_known = match reason {
        NoType::NoNumber(Expected::Type(id)) => is_type(types, id),
        // A call, a return or a composite decides, unless the number is an operand too many.
        NoType::Open(Expected::Any) => !matches!(want, Some(Constraint::Derived(_))),
        _ => true,
    };
    report(is_known && are_operands_sound, Code::INFER, span, log, &message);
}

/// Reports an error. Unless its cause `is_known` to lie here, it is shown only if nothing else explains it.
pub(super) fn report(is_known: bool, code: Code, span: Span, log: &mut Log, message: &dyn Fn() -> Message) {
    if is_known { log.error(code, span, message) } else { log.fallback_error(code, span, message) }
}

fn is_type(types: &Types<'_>, id: Id) -> bool {
    types.module.definition(id).is_some_and(|definition| definition.has_role(Role::Type))
}

/// Whether every operand but the numbers has a type, and one that the instruction takes.
pub(super) fn has_fitting_operand_types(site: &Site<'_>, text: Text<'_>) -> bool {
    let types = site.types;
    let is_typed = |(slot, operand): (Slot, IdOperand)| {
        text.is_number(operand.id)
            || matches!(site.rule.want(slot), Constraint::Unchecked)
                && types.module.type_of(operand.id).is_some_and(|id| is_type(types, id))
            || types.of_value(operand.id).is_some_and(|id| is_type(types, id))
    };
    site.result_type.is_none_or(|id| is_type(types, id)) && site.operands().all(is_typed) && site.fits()
}

fn has_mixed_signs(site: &Site<'_>) -> bool {
    let tied = || site.operands().filter(|&(slot, _)| site.are_related(slot, Slot::Result));
    let has = |class| {
        tied().filter_map(|(slot, _)| site.numbers_in(slot)).any(|shape| Classes::of(shape.scalar) == class)
    };
    site.operands().count() <= 3 && has(Classes::SIGNED) && has(Classes::UNSIGNED)
}

/// The types that the result could have, as the text would name them.
fn candidates(site: &Site<'_>, text: Text<'_>) -> Vec<String> {
    let types = site.types;
    let source = text.source(site.types.module);
    let usual_name = |shape: Numbers| format!("%{}", shape.friendly_name().unwrap_or_default());
    let name = |shape: Numbers| {
        let mut declared = types.all().filter(|known| known.numbers == Some(shape));
        match declared.find(|known| source.written_name(known.id).is_some()) {
            Some(known) => source.bare_name(known.id),
            None => usual_name(shape),
        }
    };
    match site.implied(Slot::Result) {
        Ok(Expected::Numbers(set)) => {
            let own = site.numbers_in(Slot::Operand(0)).filter(|_| site.instruction.opcode() == op::Bitcast);
            let is_allowed =
                |shape: Numbers| Classes::of(shape.scalar) != Classes::SIGNED || !is_kernel(types.module);
            let others = set.usual().into_iter().filter(|&shape| Some(shape) != own && is_allowed(shape));
            collect_vec(others.take(CANDIDATES_SHOWN + 1).map(name))
        }
        Ok(Expected::Composite) if is_construct(site.instruction) => {
            let count = site.operands().count();
            let has_parts = |id: Id| match types.shape(id) {
                Some(Type::Matrix { count: columns, .. }) => columns as usize == count,
                Some(Type::Array { length, .. }) => types.integer(length) == Some(count as i128),
                Some(Type::Struct) => types.module.part_count(id) == count,
                _ => false,
            };
            let all = types.all().map(|known| known.id);
            let declared = all.filter(|&id| has_parts(id) && source.written_name(id).is_some());
            let fitting =
                declared.take(MOST_TRIED).filter(|&id| Site { result_type: Some(id), ..*site }.fits());
            collect_vec(joined(site).map(name).into_iter().chain(fitting.map(|id| source.bare_name(id))))
        }
        _ => Vec::new(),
    }
}

/// How many composite types are tried as a result type. Each try reads every operand.
const MOST_TRIED: usize = 64;

fn is_construct(instruction: Instruction<'_>) -> bool {
    matches!(instruction.opcode(), op::CompositeConstruct | op::ConstantComposite | op::SpecConstantComposite)
}

/// The vector that has the components of all operands. A number counts as one.
fn joined(site: &Site<'_>) -> Option<Numbers> {
    let shapes = collect_vec(site.operands().take(5).map(|(slot, _)| site.numbers_in(slot)));
    let first = shapes.iter().find_map(|&known| known)?;
    let count = shapes.iter().map(|known| known.map_or(1, |shape| shape.count)).sum();
    let scalar = Numbers::new(first.scalar, 1);
    let agree = shapes.iter().all(|known| known.is_none_or(|shape| Numbers { count: 1, ..shape } == scalar));
    (agree && (2..=4).contains(&count)).then_some(Numbers { count, ..first })
}
