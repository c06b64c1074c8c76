//! Checks an instruction's operands and result against its rule.

use super::mismatches::{Mismatches, TypeMismatch};
use crate::{CheckResult, Context, OrUnknown, Stop, bail, require};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{
    Argument, BadIndex, Constraint, Derived, Expected, IdOperand, IndexFault, Instruction, Meaning, Rule,
    Site, Slot, Type,
};

#[inline(always)]
pub(super) fn check<'a>(
    cx: &'a Context<'a>,
    instruction: Instruction<'a>,
    mismatches: &mut Mismatches<'a>,
) -> CheckResult {
    let Some(rule) = Rule::of(instruction) else { return Ok(()) };
    let site = Site::new(&cx.types, instruction, rule);
    let mut fits = true;
    for (slot, operand) in site.operands() {
        match cx.types.meaning(operand.id) {
            Meaning::Value(found) if site.admits(slot, found) => {}
            Meaning::Value(found) if is_accepted_by_spirv_val(site, slot, Some(found)) => {
                cx.only_warn(&|| require_admitted(cx, operand, site.expected(slot).ok().or_unknown()?));
            }
            Meaning::Value(_) => fits = false,
            _ if matches!(rule.want(slot), Constraint::Unchecked) => {}
            _ if is_accepted_by_spirv_val(site, slot, None) => cx.only_warn(&|| require_value(cx, operand)),
            _ => require_value(cx, operand)?,
        }
    }
    if fits && site.result_type.is_none_or(|found| site.admits(Slot::Result, found)) {
        return Ok(());
    }
    // `spirv-val` does not follow the indices of an access chain that is a constant.
    if matches!(rule.want(Slot::Result), Constraint::Derived(Derived::Chain)) && instruction.is_constant() {
        return Ok(());
    }
    match first_mismatch(site) {
        Ok(mismatch) if cx.is_hypothetical() => {
            let TypeMismatch { slot, found, expected, .. } = mismatch.or_unknown()?;
            refuse_type(cx, site.operand(slot).or_unknown()?, expected, found)?
        }
        Ok(mismatch) => mismatches.push(mismatch.or_unknown()?),
        Err(index) => report_index(cx, index),
    }
    Err(Stop::Reported)
}

/// Whether `spirv-val` accepts an operand that the specification refuses. `found` is its type, if it is a value.
#[cold]
fn is_accepted_by_spirv_val(site: Site<'_>, slot: Slot, found: Option<Id>) -> bool {
    let instruction = site.instruction;
    let types = site.types;
    match (instruction.operation().unwrap_or(instruction.opcode()), slot) {
        (op::PtrAccessChain | op::InBoundsPtrAccessChain | op::GroupBroadcast, Slot::Operand(1)) => {
            found.is_some()
                || site.operand(slot).is_some_and(|operand| types.meaning(operand.id) == Meaning::Other)
        }
        (op::ImageRead | op::ImageSparseRead | op::ImageWrite, Slot::Operand(1)) => {
            found.and_then(|found| types.numbers(found)).is_some_and(|numbers| numbers.scalar.is_float())
        }
        // `spirv-val` takes a function for a value of the type that the function returns.
        (op::FunctionCall, _) => {
            let function = site.operand(slot).filter(|operand| types.is_function(operand.id));
            let returned = function.and_then(|function| types.module.definition(function.id)?.result_type());
            returned.is_some_and(|returned| site.admits(slot, returned.id))
        }
        (op::ConstantComposite | op::SpecConstantComposite, Slot::Result) => {
            matches!(found.and_then(|found| types.shape(found)), Some(Type::RuntimeArray { .. }))
        }
        _ => false,
    }
}

/// A slot that decides another is checked first, so the finding is on it.
#[cold]
fn first_mismatch(site: Site<'_>) -> Result<Option<TypeMismatch<'_>>, BadIndex> {
    let operands = site.operands().map(|(slot, operand)| (slot, site.types.of_value(operand.id)));
    let typed = collect_vec([(Slot::Result, site.result_type)].into_iter().chain(operands));
    // An extension that brings a type, such as a cooperative matrix, changes the rules of the instructions that take it.
    if typed.iter().any(|(_, found)| found.is_some_and(|id| site.types.meaning(id) == Meaning::Type(None))) {
        return Ok(None);
    }
    let wrong =
        typed.into_iter().filter_map(|(slot, found)| Some((slot, found?))).filter(|&(slot, found)| {
            !site.admits(slot, found) && !is_accepted_by_spirv_val(site, slot, Some(found))
        });
    let rank = |&(slot, _): &(Slot, Id)| site.rule.want(slot).depends_on().map(|_| slot == Slot::Result);
    let Some((slot, found)) = wrong.min_by_key(rank) else { return Ok(None) };
    Ok(Some(TypeMismatch { site, slot, found, expected: site.expected(slot)? }))
}

fn report_index(cx: &Context<'_>, BadIndex { place, into, fault }: BadIndex) {
    cx.reject(Check::Composite, place, &|| {
        let name = cx.describe(into);
        let parts = match cx.types.shape(into) {
            Some(Type::Struct) => "member",
            Some(Type::Matrix { .. }) => "column",
            Some(Type::Vector { .. }) => "component",
            _ => "element",
        };
        let message = match fault {
            IndexFault::NotComposite if cx.types.pointer(into).is_some() => {
                Message::new(format!("this index goes into the pointer {name}, which has no parts"))
                    .help("`OpLoad` the pointer first")
            }
            IndexFault::NotComposite => {
                Message::new(format!("this index goes into {name}, which has no parts"))
                    .label("one index too many")
            }
            IndexFault::OutOfRange { index, count } => {
                let plural = if count == Argument::Known(1) { "" } else { "s" };
                Message::new(format!("the index {index} is out of range: {name} has {count} {parts}{plural}"))
            }
            IndexFault::NotConstant => {
                Message::new(format!("an index into the struct {name} must be an `OpConstant`"))
            }
        };
        cx.show_definition(message, into)
    });
    cx.suspect_aggregate(into);
}

/// Reports that an operand is not `wanted`, such as "a value".
#[cold]
pub(super) fn refuse_kind(cx: &Context<'_>, operand: IdOperand, wanted: &str) -> CheckResult {
    let name = cx.name(operand.id);
    let found = match cx.types.meaning(operand.id) {
        Meaning::Unknown => return Err(Stop::Unknown),
        Meaning::Other => bail!(cx, OperandKind, operand.place, "{name} is not {wanted}"),
        Meaning::Value(_) => "a value",
        Meaning::Type(_) => "a type",
        Meaning::Function => "a function",
        Meaning::Label => "a label",
    };
    bail!(cx, OperandKind, operand.place, "expected {wanted}, but {name} is {found}")
}

pub(super) fn require_value(cx: &Context<'_>, operand: IdOperand) -> CheckResult {
    match cx.types.meaning(operand.id) {
        Meaning::Value(_) | Meaning::Unknown => Ok(()),
        _ => refuse_kind(cx, operand, "a value"),
    }
}

pub(super) fn require_type(cx: &Context<'_>, operand: IdOperand) -> CheckResult {
    match cx.types.meaning(operand.id) {
        Meaning::Type(_) | Meaning::Unknown => Ok(()),
        _ => refuse_kind(cx, operand, "a type"),
    }
}

/// A specialization constant will do.
pub(super) fn require_constant(cx: &Context<'_>, operand: IdOperand) -> CheckResult {
    require_value(cx, operand)?;
    let definition = cx.types.of_value(operand.id).and(cx.module.definition(operand.id));
    if definition.is_some_and(|made| !made.is_constant() && !made.opcode().is_from_extension()) {
        bail!(cx, OperandKind, operand.place, "{} must be a constant here", cx.name(operand.id));
    }
    Ok(())
}

/// Checks the type of an operand that the rules of `typing` do not cover.
pub(super) fn require_admitted(cx: &Context<'_>, operand: IdOperand, expected: Expected) -> CheckResult {
    require_value(cx, operand)?;
    match cx.types.of_value(operand.id) {
        Some(found) if !expected.admits(found, &cx.types) => refuse_type(cx, operand, expected, found),
        _ => Ok(()),
    }
}

#[cold]
fn refuse_type(cx: &Context<'_>, operand: IdOperand, expected: Expected, found: Id) -> CheckResult {
    let expected = cx.without_skipping(|| cx.source.describe_expected(expected));
    let found = cx.describe(found);
    bail!(cx, TypeMismatch, operand.place, "expected {expected}, found {found}")
}

/// The file of an `OpLine` or an `OpSource`, or the struct of an `OpMemberName`.
pub(super) fn check_debug_operand(cx: &Context<'_>, instruction: Instruction<'_>) -> CheckResult {
    let [operand] = instruction.first_ids().or_unknown()?;
    if instruction.opcode() == op::MemberName {
        return crate::decorations::check_member(cx, operand, instruction.numbers().next().or_unknown()?);
    }
    let is_string = cx.sound_definition(operand.id).or_unknown()?.opcode() == op::String;
    require!(cx, is_string, OperandKind, operand.place, "{} is not an `OpString`", cx.name(operand.id));
    Ok(())
}

/// Debug information computes nothing.
pub(super) fn check_remark(cx: &Context<'_>, extended: Instruction<'_>) -> CheckResult {
    let result_type = extended.result_type().or_unknown()?;
    let set = extended.extended_set().or_unknown()?;
    if cx.shape(result_type.id)? != Type::Void && set.is_non_semantic() && set.is_debug_info() {
        bail!(cx, TypeMismatch, result_type.place, "debug information has the result type `void`");
    }
    Ok(())
}
