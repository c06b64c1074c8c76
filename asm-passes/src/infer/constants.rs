//! Makes a constant of a number that stands for an id.

use super::Text;
use super::accesses::is_kernel;
use super::literals::read_number;
use spirv_asm_core::diagnostic::{Code, Log, Reported, Span};
use spirv_asm_core::grammar::{AddressingModel, Opcode, OpenClStd, Role, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{NumberError, Scalar, parse_integer_text};
use spirv_asm_core::parse::number_error;
use spirv_asm_ir::{
    Builder, Classes, Constraint, Derived, Expected, IdOperand, Instruction, NewType, Number, NumberSet,
    Numbers, Site, Slot, Term, Type,
};

/// Scopes, semantics, and the operands of types, modes, decorations and debug information are 32-bit unsigned
/// integers. Their constants are declared first, since an array's length is part of its type.
pub(super) fn declare_plain_unsigned(builder: &mut Builder<'_>, text: Text<'_>, log: &mut Log) {
    let mut numbers = Vec::new();
    for user in builder.module.instructions() {
        for operand in user.ids().filter(|operand| text.is_number(operand.id)) {
            let word = operand.place.word as usize;
            let annotates =
                matches!(user.opcode(), op::ExecutionModeId | op::DecorateId | op::MemberDecorateIdEXT);
            let is_plain = matches!(user.kinds()[word], WordKind::Scope | WordKind::Semantics)
                || user.has_role(Role::Type)
                || annotates && word > 1
                || user.extended_set().is_some_and(|set| set.is_debug_info());
            let awaits_splice =
                builder.module.is_fragment() && text.at(text.mention(operand.id)).starts_with(b"#");
            numbers.extend((is_plain && !awaits_splice).then_some(operand));
        }
    }
    for IdOperand { id, place } in numbers {
        let span = text.mention(id);
        let constant = match read_number(text, span, Scalar::U32, log) {
            Ok(number) => builder.unsigned(number, span, Some(id)),
            // An id that nothing defines, so that the number gets no second error.
            Err(Reported) => builder.new_id(Some(id)),
        };
        builder.module.set_id(place, constant);
    }
}

/// The type of a number's constant.
pub(super) struct ConstantType {
    new_type: NewType,
    /// The sign with which the instruction reads an integer, whatever its type's. The number must fit that reading.
    read_as: Option<Classes>,
}

/// Why a number has no type.
#[derive(Clone, Copy)]
pub(super) enum NoType {
    /// Several types would do.
    Open(Expected),
    /// The operand cannot be a number.
    NoNumber(Expected),
}

/// The type of a number's constant. If `may_choose`, a width or sign that the instruction leaves free is the usual one.
pub(super) fn type_of_number(
    site: &Site<'_>,
    slot: Slot,
    token: &[u8],
    may_choose: bool,
) -> Result<ConstantType, NoType> {
    let module = site.types.module;
    let expected = site.implied(slot).unwrap_or(Expected::Any);
    let instruction_sign = sign_of_operand(site.instruction, slot);
    let is_negative = token.starts_with(b"-");
    let is_kernel = is_kernel(module);
    // A kernel has only unsigned types, so there a negative number is its two's complement.
    let read_as = instruction_sign.or((is_negative && is_kernel).then_some(Classes::SIGNED));
    let exactly = |new_type| Ok(ConstantType { new_type, read_as });
    let set = match expected {
        Expected::Type(id) => {
            let scalar =
                if let Some(Type::Vector { component, .. }) = module.as_type(id) { component } else { id };
            module.number_type(scalar).ok_or(NoType::NoNumber(expected))?;
            return exactly(NewType::Declared(id));
        }
        Expected::Numbers(set) if set.has_numbers() => set,
        Expected::Any => return Err(NoType::Open(expected)),
        _ => return Err(NoType::NoNumber(expected)),
    };
    if let Some(shape) = set.only() {
        return exactly(NewType::Numbers(shape));
    }
    let sign = instruction_sign.or(is_negative.then_some(Classes::SIGNED)).filter(|_| !is_kernel);
    let shape = usual_shape(site, slot, set, sign).filter(|&shape| may_choose && set.contains(shape));
    // Most instructions read an integer of any width as signed, as access chains do.
    let may_be_signed = set.has_any(Classes::SIGNED) && (is_negative || !set.has_one_width());
    let read_as = instruction_sign.or(may_be_signed.then_some(Classes::SIGNED));
    Ok(ConstantType { new_type: NewType::Numbers(shape.ok_or(NoType::Open(expected))?), read_as })
}

/// The bits that a number in an instruction's `slot` has as a `number_type`. `None` if it does not fit.
pub fn number_bits(
    instruction: Instruction<'_>,
    slot: Slot,
    token: &[u8],
    number_type: Scalar,
) -> Option<u64> {
    let read_type = match (number_type, sign_of_operand(instruction, slot)) {
        (Scalar::Int { width, .. }, Some(sign)) => Scalar::Int { width, signed: sign == Classes::SIGNED },
        _ => number_type,
    };
    Some(number_type.extend(read_type.parse(token).ok()?))
}

/// An integer has the same value at any width that holds it. A float does not, so it takes the width of the result or none.
fn usual_shape(site: &Site<'_>, slot: Slot, set: NumberSet, sign: Option<Classes>) -> Option<Numbers> {
    let is_texel = matches!(site.rule.want(slot), Constraint::Derived(Derived::Texel(..)));
    let is_address = site.instruction.opcode() == op::ConvertUToPtr
        && site.types.module.addressing_model() != Some(AddressingModel::Physical32);
    let set = set.with_count(if is_texel { 4 } else { 1 });
    let set = if is_address { set.with_width(64) } else { set };
    let is_integer = set.has_any(Classes::INTEGERS);
    match (set.has_any(Classes::FLOAT), is_integer) {
        (true, true) => None,
        (true, false) => {
            let result = site.numbers_in(Slot::Result).filter(|result| result.scalar.is_float());
            result.map_or(set, |result| set.with_width(result.width())).only()
        }
        (false, _) => set
            .with_class(sign.unwrap_or(Classes::UNSIGNED))
            .with_class(Classes::UNSIGNED)
            .with_width(32)
            .only(),
    }
}

/// How an instruction such as `OpConvertSToF`, `OpULessThan` or `OpAtomicSMin` reads an integer operand.
fn sign_of_operand(instruction: Instruction<'_>, slot: Slot) -> Option<Classes> {
    let operation = instruction.operation();
    let opcode = operation.unwrap_or(instruction.opcode());
    let is_mixed = matches!(opcode, op::SUDot | op::SUDotAccSat)
        || instruction.extended() == Some(OpenClStd::s_upsample);
    let mut name = operation.and_then(Opcode::entry).map_or(instruction.own_name(), |entry| entry.name);
    for prefix in ["Op", "Sat", "Convert", "Atomic", "Group", "NonUniform", "Find"] {
        name = name.strip_prefix(prefix).unwrap_or(name);
    }
    match (name.as_bytes(), slot) {
        (_, Slot::Operand(0)) if opcode == op::ShiftRightArithmetic => Some(Classes::SIGNED),
        (_, Slot::Operand(1)) if is_mixed => Some(Classes::UNSIGNED),
        ([b'S', b'A'..=b'Z', ..] | [b's', b'_', ..], _) => Some(Classes::SIGNED),
        ([b'U', b'A'..=b'Z', ..] | [b'u', b'_', ..], _) => Some(Classes::UNSIGNED),
        _ => None,
    }
}

/// Declares the constant for a number. A vector has the number in every component.
/// `None` if the type cannot be read, or if the number does not fit it, which is reported.
pub(super) fn declare_constant(
    builder: &mut Builder<'_>,
    text: Text<'_>,
    placeholder: Id,
    constant_type: &ConstantType,
    log: &mut Log,
) -> Option<Id> {
    let span = text.mention(placeholder);
    let token = text.at(span);
    let type_id = builder.declare_type(&constant_type.new_type, span);
    let (scalar, count) = match builder.module.as_type(type_id)? {
        Type::Vector { component, count } => (component, Some(count)),
        _ => (type_id, None),
    };
    let number_type = builder.module.number_type(scalar)?;
    let is_read_otherwise =
        |signed| constant_type.read_as.is_some_and(|class| signed != (class == Classes::SIGNED));
    let value = match number_type {
        Scalar::Int { width, signed } if is_read_otherwise(signed) => {
            let value = read_with_other_sign(text, span, width, signed, log).ok()?;
            if let Number::Input(_) = value {
                builder.module.inputs_of_other_sign.push((span, width));
            }
            value
        }
        // The usual advice is a raw word, which would be an id's number here.
        Scalar::Float(_) if token.starts_with(b"0x") && parse_integer_text(token).is_ok() => {
            log.error(Code::BAD_NUMBER, span, || {
                number_error(number_type, NumberError::Malformed, token)
                    .help("a hex float needs an exponent, as in `0x1.8p+1`; for these very bits, declare an `OpConstant`")
            });
            return None;
        }
        _ => read_number(text, span, number_type, log).ok()?,
    };
    let number = Term::Number(number_type, value);
    let mut id = builder.declare(op::Constant, span, Some(scalar), &[number], Some(placeholder));
    if let Some(count) = count {
        let components = vec![Term::Id(id); count.min(LONGEST_VECTOR) as usize];
        id = builder.declare(op::ConstantComposite, span, Some(type_id), &components, Some(placeholder));
    }
    Some(id)
}

/// Reads a number for an integer type that is `signed` or not, where the instruction takes it as the opposite.
fn read_with_other_sign(
    text: Text<'_>,
    span: Span,
    width: u32,
    signed: bool,
    log: &mut Log,
) -> Result<Number, Reported> {
    let token = text.at(span);
    let read_type = Scalar::Int { width, signed: !signed };
    if read_type.parse(token) == Err(NumberError::OutOfRange) {
        log.error(Code::OUT_OF_RANGE, span, || {
            let sign = if signed { "unsigned" } else { "signed" };
            number_error(read_type, NumberError::OutOfRange, token)
                .label(format!("the instruction reads this as {sign}"))
        });
        return Err(Reported);
    }
    // A constant's bits are extended as its own type's sign says.
    Ok(match read_number(text, span, read_type, log)? {
        Number::Bits(bits) => Number::Bits(Scalar::Int { width, signed }.extend(bits)),
        input => input,
    })
}

/// No capability allows more components, so the checks refuse the type.
const LONGEST_VECTOR: u32 = 1024;
