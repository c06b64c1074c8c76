//! Writes the comparisons that `find_bounds` has planned, and redirects or skips each access that fails one.

use foldhash::HashMap;

use super::bounds::{BlockPointer, Bound, BoundedValue, Bounds, Length, Substitute};
use super::code::CodeWriter;
use super::flatten::scalar_words;
use super::log::Logger;
use super::skips::Skips;
use super::state::State;
use crate::program::value_type;
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Anchor, Type, terms};

/// Whether an index or an offset is inside, and its words. The second word of a 32-bit index is the length if that is measured.
pub(super) type Verdict = (Id, [Id; 2]);

/// The room after a buffer is aligned for any type of OpenCL C.
pub(super) fn spare_room_offset(buffer_size: u64) -> u64 {
    buffer_size.next_multiple_of(128)
}

pub(super) fn write(code: &mut CodeWriter<'_>, state: &State, logger: &Logger<'_>, bounds: &Bounds) {
    let mut verdicts = HashMap::default();
    let mut skips = Skips::default();
    // `OpCopyMemory` has two pointers.
    for accesses in bounds.accesses.chunk_by(|a, b| a.instruction == b.instruction) {
        let instruction = accesses[0].instruction;
        let own = state.pointer_in(accesses[0].function);
        let mut conditions = Vec::new();
        for access in accesses {
            for &number in &access.bounds {
                let verdict =
                    *verdicts.entry(number).or_insert_with(|| compare(code, state, own, &bounds.all[number]));
                let Some(verdict @ (is_inside, _)) = verdict else { continue };
                code.go_to(Anchor::Before(instruction));
                logger.note_fault(code, own, number, verdict);
                conditions.extend(access.is_skipped.then_some(is_inside));
            }
        }
        code.go_to(Anchor::Before(instruction));
        let all_inside = conditions.into_iter().reduce(|a, b| code.condition(op::LogicalAnd, &[a, b]));
        if let Some(all_inside) = all_inside {
            skips.skip_unless(code, instruction, all_inside);
        }
    }
    for &(number, function) in &bounds.passed_on {
        let own = state.pointer_in(function);
        verdicts.entry(number).or_insert_with(|| compare(code, state, own, &bounds.all[number]));
    }
    skips.reconnect_phis(code.builder.module);
}

/// The length of a runtime array, as a `u32`.
fn measure(code: &mut CodeWriter<'_>, block: BlockPointer, member: u32) -> Option<Id> {
    let word = code.unsigned_type(32, 1);
    let length_in = |code: &mut CodeWriter<'_>, pointer| {
        code.value_of_terms(op::ArrayLength, word, terms![pointer, member])
    };
    let Some((index, count)) = block.choice else { return Some(length_in(code, block.base)) };

    // Each buffer is measured by a constant index. With one that differs between invocations, lavapipe gives all of
    // them the length of the first one's buffer.
    let module = code.module();
    let Type::Pointer { storage_class, pointee } = value_type(module, block.base)? else { return None };
    let Type::Scalar(Scalar::Int { width, .. }) = value_type(module, index)? else { return None };
    let block_type = module.type_part(pointee?, 0)?;
    let pointer_type = code.pointer_type(storage_class, block_type);
    let index = if width == 32 { index } else { code.word(op::SConvert, &[index]) };
    let mut length = code.constant(0);
    for position in 0..count {
        let position = code.constant(position);
        let pointer = code.value(op::AccessChain, pointer_type, &[block.base, position]);
        let own_length = length_in(code, pointer);
        let is_chosen = code.condition(op::IEqual, &[index, position]);
        length = code.word(op::Select, &[is_chosen, own_length, length]);
    }
    Some(length)
}

/// Writes one comparison. Where the plan says so, it also replaces the operand by one that is safe if the check fails.
fn compare(code: &mut CodeWriter<'_>, state: &State, own: Id, bound: &Bound) -> Option<Verdict> {
    let operand = bound.operand.id;
    let type_id = code.module().type_of(bound.operand.id)?;
    code.go_to(Anchor::Before(bound.operand.place.instruction));
    let mut measured = None;
    let (number, is_inside, safe) = match bound.subject {
        BoundedValue::Index { width, substitute, is_non_uniform, .. } => {
            // An access chain takes every index as signed.
            let index = if width < 32 { code.word(op::SConvert, &[operand]) } else { operand };
            let index = bound.steps_from.iter().fold(index, |sum, &term| code.word(op::IAdd, &[sum, term]));
            let length = match bound.length {
                Length::Known(length) => code.unsigned(width.max(32), length),
                Length::Measured(block, member) if width > 32 => {
                    let length = measure(code, block, member)?;
                    let wide = code.unsigned_type(width, 1);
                    code.value(op::UConvert, wide, &[length])
                }
                Length::Measured(block, member) => *measured.insert(measure(code, block, member)?),
            };
            let is_inside = code.condition(op::ULessThan, &[index, length]);
            let safe = substitute.and_then(|substitute| {
                let index_type = code.module().type_of(index)?;
                let other = match substitute {
                    Substitute::Zero => code.null(index_type),
                    Substitute::Length if code.module().type_of(length) == Some(index_type) => length,
                    Substitute::Length => code.value(op::Bitcast, index_type, &[length]),
                };
                Some(code.value(op::Select, index_type, &[is_inside, index, other]))
            });
            if let Some(safe) = safe.filter(|_| is_non_uniform) {
                code.builder.decorate(safe, code.span, terms![Decoration::NonUniform]);
            }
            (index, is_inside, safe)
        }
        BoundedValue::Address { buffer, buffer_size, access_size, .. } => {
            let width = state.address_width;
            let start = state.address(code, own, buffer);
            let size_type = code.unsigned_type(width, 1);
            let address = code.value(op::ConvertPtrToU, size_type, &[operand]);
            let offset = code.value(op::ISub, size_type, &[address, start]);
            let limit = code.unsigned(width, (buffer_size + 1).saturating_sub(access_size));
            let is_inside = code.condition(op::ULessThan, &[offset, limit]);
            let to_spare_room = code.unsigned(width, spare_room_offset(buffer_size));
            let spare_room = code.value(op::IAdd, size_type, &[start, to_spare_room]);
            let spare_room = code.value(op::ConvertUToPtr, type_id, &[spare_room]);
            (offset, is_inside, Some(code.value(op::Select, type_id, &[is_inside, operand, spare_room])))
        }
    };
    if let Some(safe) = safe {
        code.builder.module.set_id(bound.operand.place, safe);
    }
    let number_type = code.module().type_of(number)?;
    let words = scalar_words(code, number, number_type);
    Some((is_inside, [words[0], words.get(1).copied().or(measured).unwrap_or_else(|| code.constant(0))]))
}
