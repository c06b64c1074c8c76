//! Makes a constant of a number that stands for an id.

use super::accesses::is_kernel;
use super::declarer::NewType;
use super::literals::read_number;
use super::{Declarer, Text};
use crate::diagnostic::{Code, Log, Span};
use crate::grammar::{Role, WordKind, op};
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{IdOperand, Instruction, Number, Term};
use crate::number::{NumberError, NumberType, parse_integer_text};
use crate::parse::number_error;
use crate::typing::{Class, Derived, Expected, NumberSet, NumberShape, Site, Slot, Want};

/// Scopes, semantics, and the operands of types, modes, decorations and debug information are 32-bit unsigned
/// integers. They come first, since an array's length is part of its type.
pub(super) fn declare_plain_unsigned(declarer: &mut Declarer<'_>, text: Text<'_>, log: &mut Log) {
    let is_plain = |it: Instruction<'_>, word: usize| {
        matches!(it.kinds()[word], WordKind::Scope | WordKind::Semantics)
            || it.has_role(Role::Type)
            || word > 1
                && matches!(it.opcode(), op::ExecutionModeId | op::DecorateId | op::MemberDecorateIdEXT)
            || it.extended_set().is_some_and(|set| set.is_debug_info())
    };
    let numbers = declarer.module.instructions().flat_map(|it| {
        it.ids()
            .filter(move |operand| text.is_number(operand.id) && is_plain(it, operand.place.word as usize))
    });
    for IdOperand { id, place } in Vec::from_iter(numbers) {
        let span = text.mention(id);
        let constant = match read_number(text, span, NumberType::U32, log) {
            Some(number) => declarer.unsigned(number, span, Some(id)),
            // An id that nothing defines, so that the number gets no second error.
            None => declarer.new_id(Some(id)),
        };
        declarer.module.set_id(place, constant);
    }
}

/// The type of a number's constant.
pub(super) struct ConstantType {
    new_type: NewType,
    /// The sign with which the instruction reads an integer, whatever its type's. The number must fit that reading.
    read_as: Option<Class>,
}

/// Why a number has no type.
#[derive(Clone, Copy)]
pub(super) enum NoType {
    Open(Expected),
    /// No number is of what is expected.
    NoNumber(Expected),
}

/// Where `may_choose`, an integer whose width or sign the instruction leaves free gets the usual one.
pub(super) fn type_of_number(
    site: &Site<'_>,
    slot: Slot,
    token: &[u8],
    may_choose: bool,
) -> Result<ConstantType, NoType> {
    let (module, expected) = (site.types.module, site.implied(slot).unwrap_or(Expected::Any));
    let instruction_sign = sign_of_operand(site.instruction, slot);
    let is_negative = token.starts_with(b"-");
    let is_kernel = is_kernel(module);
    // A kernel has only unsigned types, so there a negative number is its two's complement.
    let read_as = instruction_sign.or((is_negative && is_kernel).then_some(Class::Signed));
    let exactly = |new_type| Ok(ConstantType { new_type, read_as });
    let set = match expected {
        Expected::Type(id) => {
            let scalar =
                if let Some(Type::Vector { component, .. }) = module.as_type(id) { component } else { id };
            return module
                .number_type(scalar)
                .map_or(Err(NoType::NoNumber(expected)), |_| exactly(NewType::Declared(id)));
        }
        Expected::Numbers(set) if set.has_numbers() => set,
        Expected::Any => return Err(NoType::Open(expected)),
        _ => return Err(NoType::NoNumber(expected)),
    };
    if let Some(shape) = set.only() {
        return exactly(NewType::Numbers(shape));
    }
    let sign = instruction_sign.or(is_negative.then_some(Class::Signed)).filter(|_| !is_kernel);
    let shape = usual_shape(site, slot, set, sign).filter(|&shape| may_choose && set.holds_shape(shape));
    // Most instructions read an integer of any width as signed, as access chains do.
    let may_be_signed = set.has_class(Class::Signed) && (is_negative || !set.has_one_width());
    let read_as = instruction_sign.or(may_be_signed.then_some(Class::Signed));
    Ok(ConstantType { new_type: NewType::Numbers(shape.ok_or(NoType::Open(expected))?), read_as })
}

/// An integer has the same value at any width that holds it. A float does not, so it takes the width of the result or none.
fn usual_shape(site: &Site<'_>, slot: Slot, set: NumberSet, sign: Option<Class>) -> Option<NumberShape> {
    let is_texel = matches!(site.rule.want(slot), Want::Derived(Derived::Texel(..)));
    let is_address = site.instruction.opcode() == op::ConvertUToPtr
        && site.types.module.addressing_model() != Some("Physical32");
    let set = set.with_count(if is_texel { 4 } else { 1 });
    let (set, is_integer) = (
        if is_address { set.with_width(64) } else { set },
        set.has_class(Class::Unsigned) || set.has_class(Class::Signed),
    );
    match (set.has_class(Class::Float), is_integer) {
        (true, true) => None,
        (true, false) => {
            let result =
                site.result_type.and_then(|it| site.types.numbers(it)).filter(|it| it.class == Class::Float);
            result.map_or(set, |result| set.with_width(result.width)).only()
        }
        (false, _) => {
            set.with_class(sign.unwrap_or(Class::Unsigned)).with_class(Class::Unsigned).with_width(32).only()
        }
    }
}

/// How an instruction such as `OpConvertSToF`, `OpULessThan` or `OpAtomicSMin` reads an integer operand.
fn sign_of_operand(instruction: Instruction<'_>, slot: Slot) -> Option<Class> {
    let operation = instruction.operation().and_then(|operation| operation.entry());
    let mut name = operation.map_or(instruction.own_name(), |entry| entry.name);
    for prefix in ["Op", "Sat", "Convert", "Atomic", "Group", "NonUniform", "Find"] {
        name = name.strip_prefix(prefix).unwrap_or(name);
    }
    match (name, slot) {
        ("ShiftRightArithmetic", Slot::Operand(0)) => Some(Class::Signed),
        ("SUDot" | "SUDotAccSat" | "s_upsample", Slot::Operand(1)) => Some(Class::Unsigned),
        _ => match name.as_bytes() {
            [b'S', b'A'..=b'Z', ..] | [b's', b'_', ..] => Some(Class::Signed),
            [b'U', b'A'..=b'Z', ..] | [b'u', b'_', ..] => Some(Class::Unsigned),
            _ => None,
        },
    }
}

/// A vector has the number in every component. `None` if it does not fit, which is reported.
pub(super) fn declare_constant(
    declarer: &mut Declarer<'_>,
    text: Text<'_>,
    placeholder: Id,
    constant_type: &ConstantType,
    log: &mut Log,
) -> Option<Id> {
    let span = text.mention(placeholder);
    let type_id = declarer.declare_type(&constant_type.new_type, span);
    let (scalar, count) = match declarer.module.as_type(type_id)? {
        Type::Vector { component, count } => (component, Some(count)),
        _ => (type_id, None),
    };
    let number_type = declarer.module.number_type(scalar)?;
    let value = read_value(text, span, number_type, constant_type.read_as, log)?;
    if let (Number::Input(_), NumberType::Integer { width, signed }) = (value, number_type)
        && constant_type.read_as.is_some_and(|class| signed != (class == Class::Signed))
    {
        declarer.module.inputs_of_other_sign.push((span, width));
    }
    let number = Term::Number(number_type, value);
    let mut id = declarer.declare(op::Constant, span, Some(scalar), &[number], Some(placeholder));
    if let Some(count) = count {
        let components = vec![Term::Id(id); count.min(LONGEST_VECTOR) as usize];
        id = declarer.declare(op::ConstantComposite, span, Some(type_id), &components, Some(placeholder));
    }
    Some(id)
}

fn read_value(
    text: Text<'_>,
    span: Span,
    number_type: NumberType,
    read_as: Option<Class>,
    log: &mut Log,
) -> Option<Number> {
    let token = text.at(span);
    match number_type {
        NumberType::Integer { width, signed }
            if read_as.is_some_and(|class| signed != (class == Class::Signed)) =>
        {
            let read_type = NumberType::Integer { width, signed: !signed };
            if read_type.parse(token) == Err(NumberError::OutOfRange) {
                log.error(Code::OUT_OF_RANGE, span, || {
                    let sign = if signed { "unsigned" } else { "signed" };
                    number_error(read_type, NumberError::OutOfRange, token)
                        .label(format!("the instruction reads this as {sign}"))
                });
                return None;
            }
            // A constant's bits are extended as its own type's sign says.
            let spare = 64 - width;
            Some(match read_number(text, span, read_type, log)? {
                Number::Bits(bits) if signed => Number::Bits(((bits << spare) as i64 >> spare) as u64),
                Number::Bits(bits) => Number::Bits(bits << spare >> spare),
                input => input,
            })
        }
        // The usual advice is a raw word, which would be an id's number here.
        NumberType::Float(_) if token.starts_with(b"0x") && parse_integer_text(token).is_ok() => {
            log.error(Code::BAD_NUMBER, span, || {
                number_error(number_type, NumberError::Malformed, token)
                    .help("a hex float needs an exponent, as in `0x1.8p+1`; for these very bits, declare an `OpConstant`")
            });
            None
        }
        _ => read_number(text, span, number_type, log),
    }
}

/// No capability allows more components, so the checks refuse the type.
const LONGEST_VECTOR: u32 = 1024;
