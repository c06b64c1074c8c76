//! Writes the comparisons that `bounds` has planned, and leads a bad access to where it does no harm.

use foldhash::HashMap;

use super::bounds::{Bound, BoundedValue, Bounds, GuardedAccess};
use super::code::{Anchor, CodeWriter};
use super::flatten::scalar_words;
use super::log::Logger;
use super::state::State;
use crate::grammar::op;
use crate::id::Id;
use crate::module::Term;

/// Whether an index or an offset is inside, and its words.
type Verdict = (Id, [Id; 2]);

/// The room after a buffer is aligned for any type of OpenCL C.
pub(super) fn spare_room_offset(buffer_size: u64) -> u64 {
    buffer_size.next_multiple_of(128)
}

pub(super) fn write(code: &mut CodeWriter<'_, '_>, state: &State, logger: &Logger<'_>, bounds: &Bounds) {
    let mut verdicts = HashMap::default();
    for GuardedAccess { pointer, function, bounds: numbers } in &bounds.accesses {
        let own = state.pointer_in(*function);
        for &number in numbers {
            let verdict =
                *verdicts.entry(number).or_insert_with(|| compare(code, state, own, &bounds.all[number]));
            code.go_to(Anchor::Before(pointer.place.instruction));
            verdict
                .into_iter()
                .for_each(|(is_inside, words)| logger.note_fault(code, own, number, is_inside, words));
        }
    }
}

/// Puts a safe operand in the place of the bound's own, where the plan says so.
fn compare(code: &mut CodeWriter<'_, '_>, state: &State, own: Id, bound: &Bound) -> Option<Verdict> {
    let (operand, type_id) = (bound.operand.id, code.module().type_of(bound.operand.id)?);
    code.go_to(Anchor::Before(bound.operand.place.instruction));
    let (number, is_inside, safe) = match bound.subject {
        BoundedValue::Index { width, is_clamped, is_non_uniform, .. } => {
            // An access chain takes every index as signed.
            let index = if width < 32 { code.word(op::SConvert, &[operand]) } else { operand };
            let length = code.unsigned(width.max(32), bound.length);
            let is_inside = code.condition(op::ULessThan, &[index, length]);
            let safe = is_clamped.then_some(()).and_then(|()| {
                let index_type = code.module().type_of(index)?;
                let zero = code.null(index_type);
                Some(code.value(op::Select, index_type, &[is_inside, index, zero]))
            });
            if let Some(safe) = safe.filter(|_| is_non_uniform) {
                code.declarer.decorate(safe, code.span, &[Term::Name("NonUniform")]);
            }
            (index, is_inside, safe)
        }
        BoundedValue::Address { buffer, buffer_size, access_size, .. } => {
            let (width, start) = (state.address_width, state.address(code, own, buffer));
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
    safe.into_iter().for_each(|safe| code.declarer.module.set_id(bound.operand.place, safe));
    let number_type = code.module().type_of(number)?;
    let words = scalar_words(code, number, number_type);
    Some((is_inside, [words[0], words.get(1).copied().unwrap_or_else(|| code.constant(0))]))
}
