//! Takes a value apart into words, in the order of its shape under `LayoutRules::Words`.

use super::code::CodeWriter;
use super::probes::{Sample, SampleSource};
use crate::program::{Form, Shape};
use spirv_asm_core::grammar::{AddressingModel, Mask, MemorySemantics, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::Type;

pub(super) fn words_of(code: &mut CodeWriter<'_>, samples: &[Sample]) -> Vec<Id> {
    let mut words = Vec::new();
    for sample in samples {
        let value = match sample.reading {
            SampleSource::Itself => sample.id,
            SampleSource::Load => code.value(op::Load, sample.type_id, &[sample.id]),
            SampleSource::AtomicLoad(scope) => {
                let relaxed = code.constant(MemorySemantics::Relaxed.word());
                code.value(op::AtomicLoad, sample.type_id, &[sample.id, scope, relaxed])
            }
        };
        push_words(code, value, sample.type_id, &sample.shape, &mut words);
    }
    words
}

fn push_words(code: &mut CodeWriter<'_>, value: Id, type_id: Id, shape: &Shape, words: &mut Vec<Id>) {
    let (value, type_id) = widened(code, value, type_id).unwrap_or((value, type_id));
    let parts = match &shape.form {
        Form::Scalar(_) => return words.extend(scalar_words(code, value, type_id)),
        Form::List(list) => vec![&*list.element; list.length.unwrap_or(0) as usize],
        Form::Struct(members) => members.iter().map(|member| &*member.shape).collect(),
    };
    for (index, part) in parts.into_iter().enumerate() {
        let position = if matches!(shape.form, Form::Struct(_)) { index } else { 0 };
        if let Some(part_type) = code.module().type_part(type_id, position) {
            let part_value = code.extract(part_type, value, index as u32);
            push_words(code, part_value, part_type, part, words);
        }
    }
}

/// A narrow number as a 32-bit one. A shader's vector is converted whole, which is all that it may do with numbers
/// that it has only for storage. A kernel's is taken apart first, since PoCL cannot convert a vector of halves.
fn widened(code: &mut CodeWriter<'_>, value: Id, type_id: Id) -> Option<(Id, Id)> {
    use AddressingModel::{Physical32, Physical64};
    let is_kernel = matches!(code.module().addressing_model(), Some(Physical32 | Physical64));
    let (scalar, count) = match code.module().as_type(type_id)? {
        Type::Vector { .. } if is_kernel => return None,
        Type::Vector { component, count } => (code.module().as_type(component)?, count),
        scalar => (scalar, 1),
    };
    let (opcode, wide) = match scalar {
        Type::Scalar(Scalar::Int { width: ..32, signed: true }) => (op::SConvert, Scalar::I32),
        Type::Scalar(Scalar::Int { width: ..32, signed: false }) => (op::UConvert, Scalar::U32),
        Type::Scalar(Scalar::Float(format)) if format.width() < 32 => (op::FConvert, Scalar::F32),
        _ => return None,
    };
    let wide_type = code.numbers(wide, count);
    Some((code.value(opcode, wide_type, &[value]), wide_type))
}

/// The words of a scalar of 32 or 64 bits. The low word comes first.
pub(super) fn scalar_words(code: &mut CodeWriter<'_>, value: Id, type_id: Id) -> Vec<Id> {
    match code.module().as_type(type_id) {
        Some(Type::Scalar(Scalar::Bool)) => {
            let [one, zero] = code.constants([1, 0]);
            vec![code.word(op::Select, &[value, one, zero])]
        }
        Some(Type::Scalar(scalar)) if scalar.width() == 64 => {
            let word = code.unsigned_type(32, 1);
            let pair_type = code.unsigned_type(32, 2);
            let pair = code.value(op::Bitcast, pair_type, &[value]);
            vec![code.extract(word, pair, 0), code.extract(word, pair, 1)]
        }
        Some(Type::Scalar(Scalar::Int { signed: false, .. })) => vec![value],
        _ => vec![code.word(op::Bitcast, &[value])],
    }
}
