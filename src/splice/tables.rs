//! Makes a composite constant of a list of numbers, or of a list of such lists.

use super::fill::{Filler, InputError, bits_of, wrong_input};
use super::input::Supplied;
use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span};
use spirv_asm_core::grammar::{WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Builder, Handle, Number, Term, Type};

/// Rewrites the `OpConstant` at `handle`, whose input is a list.
pub(super) fn declare(filler: &Filler<'_>, builder: &mut Builder<'_>, handle: Handle, log: &mut Log) {
    let constant = builder.module.get(handle);
    let hole = filler.template.module.get(handle).holes().next();
    let (Some(type_id), Some(result), Some((_, hole))) = (constant.result_type(), constant.result(), hole)
    else {
        return;
    };
    let type_id = type_id.id;
    match filler.input(hole.span).and_then(|value| constituents(builder, type_id, value, hole.span)) {
        Ok(parts) => {
            let mut draft = builder.module.draft(op::ConstantComposite);
            draft.push_id(WordKind::ResultType, type_id);
            draft.push_id(WordKind::Result, result);
            for part in parts {
                draft.push_id(WordKind::Id, part);
            }
            draft.replace(handle);
        }
        Err((code, message)) => log.error(code, hole.span, || message),
    }
}

fn constituents(
    builder: &mut Builder<'_>,
    type_id: Id,
    value: &Supplied,
    span: Span,
) -> Result<Vec<Id>, InputError> {
    let module = &*builder.module;
    let shape = match module.as_type(type_id) {
        Some(Type::Array { element, length }) => module.fixed_bits(length).map(|count| (element, count)),
        Some(Type::Vector { component: part, count } | Type::Matrix { column: part, count }) => {
            Some((part, count.into()))
        }
        _ => None,
    };
    let Some((part, count)) = shape else {
        let message = Message::new("a list can fill only a vector, a matrix, or an array of a fixed length");
        return Err((Code::BAD_INPUT, message));
    };
    let items = match value {
        Supplied::List(items) if items.len() as u64 == count => items,
        Supplied::List(items) => {
            return Err(wrong_input(&format!("a list of {count} items, and has {}", items.len())));
        }
        _ => return Err(wrong_input(&format!("a list of {count} items"))),
    };
    if items.len() + 3 > MAX_INSTRUCTION_WORDS {
        return Err((
            Code::LIMIT,
            Message::new(format!("an `OpConstantComposite` cannot hold {count} items")),
        ));
    }
    let number_type = module.number_type(part);
    let declare = |item| {
        Ok(match number_type {
            Some(scalar) => {
                let number = Term::Number(scalar, Number::Bits(bits_of(item, scalar)?));
                builder.declare(op::Constant, span, Some(part), &[number], None)
            }
            None => {
                let inner = constituents(builder, part, item, span)?;
                builder.declare(op::ConstantComposite, span, Some(part), &[Term::Ids(&inner)], None)
            }
        })
    };
    items.iter().map(declare).collect()
}
