//! The layout of the log, and the code that writes to it.
//!
//! The log is an array of words: two counters, the faults, and the chunks. A fault is a bound's number plus one, an
//! invocation, and two words of an index. A chunk is an invocation, its own length, and then the number and the
//! words of each probe that the invocation has passed since its last flush. A probe that always follows
//! another has no number there.

use super::code::CodeWriter;
use super::guards::Verdict;
use super::state::{State, StateMember};
use spirv_asm_core::grammar::{
    Decoration, Enumerant, Mask, MemoryModel, MemorySemantics, Scope, StorageClass, op,
};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Number, Term, terms};

/// The room for watched values and prints.
pub const LOG_BYTES: u32 = 16 << 20;

pub(super) const FAULT_COUNTER: u32 = 0;
pub(super) const CHUNK_COUNTER: u32 = 1;
pub(super) const FIRST_FAULT: u32 = 2;
pub(super) const FAULT_WORDS: u32 = 4;
pub(super) const MOST_FAULTS: u32 = 4096;
pub(super) const FIRST_CHUNK: u32 = FIRST_FAULT + MOST_FAULTS * FAULT_WORDS;
pub(super) const CHUNK_HEADER_WORDS: u32 = 2;
pub(super) const ROOM_FOR_CHUNKS: u32 = LOG_BYTES / 4;

pub(super) fn log_words(has_probes: bool) -> u32 {
    FIRST_CHUNK + if has_probes { ROOM_FOR_CHUNKS } else { 0 }
}

/// Declares the block that holds the log's array of `size` bytes.
pub(super) fn declare_log_type(code: &mut CodeWriter<'_>, class: StorageClass, size: u64) -> Id {
    let word = code.unsigned_type(32, 1);
    let length = code.unsigned(32, size / 4);
    let span = code.span;
    let [words, block] = code.new_ids();
    let builder = &mut code.builder;
    builder.add(op::TypeArray, span, terms![words, word, length]);
    builder.add(op::TypeStruct, span, terms![block, words]);
    if class != StorageClass::CrossWorkgroup {
        let kind = if class == StorageClass::Uniform { Decoration::BufferBlock } else { Decoration::Block };
        builder.decorate(words, span, terms![Decoration::ArrayStride, 4]);
        builder.decorate(block, span, terms![kind]);
        builder.add(op::MemberDecorate, span, terms![block, 0, Decoration::Offset, 0]);
    }
    block
}

/// The functions that the added code calls. `own` is always the caller's pointer to the state.
pub(super) struct Logger<'s> {
    state: &'s State,
    flush: Option<Id>,
    /// The function that notes a fault, and the one that reports it.
    faults: Option<(Id, Id)>,
}

pub(super) const FAULT_FIELDS: [StateMember; 3] =
    [StateMember::Fault, StateMember::IndexLow, StateMember::IndexHigh];

impl<'s> Logger<'s> {
    pub fn define(code: &mut CodeWriter<'_>, state: &'s State, has_probes: bool, has_bounds: bool) -> Self {
        let word = code.unsigned_type(32, 1);
        let flag = code.bool_type();
        let flush =
            has_probes.then(|| state.function(code, &[], |code, own, _| write_flush(code, state, own)));
        let faults = has_bounds.then(|| {
            let types = [flag, word, word, word];
            let note = state.function(code, &types, |code, own, fault| write_note(code, state, own, fault));
            (note, state.function(code, &[], |code, own, _| write_report(code, state, own)))
        });
        Self { state, flush, faults }
    }

    pub fn gather(&self, code: &mut CodeWriter<'_>, own: Id, probe: Option<usize>, words: &[Id]) {
        let number = probe.map(|number| code.constant(number as u32));
        let one = code.constant(1);
        let mut position = self.state.get(code, own, StateMember::Gathered);
        for &word in number.iter().chain(words) {
            let slot = self.state.gathered_word(code, own, position);
            code.effect(op::Store, &[slot, word]);
            position = code.word(op::IAdd, &[position, one]);
        }
        self.state.set(code, own, StateMember::Gathered, position);
    }

    pub fn flush(&self, code: &mut CodeWriter<'_>, own: Id) {
        if let Some(flush) = self.flush {
            self.state.call(code, flush, own, &[]);
        }
    }

    pub fn note_fault(&self, code: &mut CodeWriter<'_>, own: Id, bound: usize, verdict: Verdict) {
        let (is_inside, [low, high]) = verdict;
        let number = code.constant(bound as u32 + 1);
        if let Some((note, _)) = self.faults {
            self.state.call(code, note, own, &[is_inside, number, low, high]);
        }
    }

    /// Writes an invocation's last words and its fault to the log.
    pub fn finish(&self, code: &mut CodeWriter<'_>, own: Id) {
        self.flush(code, own);
        if let Some((_, report)) = self.faults {
            self.state.call(code, report, own, &[]);
        }
    }
}

fn write_flush(code: &mut CodeWriter<'_>, state: &State, own: Id) {
    let [zero, one, header, first, room, full] =
        code.constants([0, 1, CHUNK_HEADER_WORDS, FIRST_CHUNK, ROOM_FOR_CHUNKS, ROOM_FOR_CHUNKS + 1]);
    let length = state.get(code, own, StateMember::Gathered);
    let logs = state.get(code, own, StateMember::Logs);
    state.set(code, own, StateMember::Gathered, header);
    let conditions =
        [code.condition(op::INotEqual, &[logs, zero]), code.condition(op::INotEqual, &[length, header])];
    let has_work = code.condition(op::LogicalAnd, &conditions);
    code.only_if(has_work, |code| {
        let invocation = state.get(code, own, StateMember::Invocation);
        for (position, word) in [(zero, invocation), (one, length)] {
            let slot = state.gathered_word(code, own, position);
            code.effect(op::Store, &[slot, word]);
        }
        let counter = counter_operands(code, state, own, CHUNK_COUNTER);
        let start = code.word(op::AtomicIAdd, &[&counter[..], &[length]].concat());
        let end = code.word(op::IAdd, &[start, length]);
        let is_full = code.condition(op::UGreaterThan, &[end, room]);
        // Otherwise the invocations that find the log full could make its counter wrap.
        code.only_if(is_full, |code| {
            code.effect(op::AtomicStore, &[&counter[..], &[full]].concat());
            state.set(code, own, StateMember::Logs, zero);
        });
        let start = code.word(op::IAdd, &[first, start]);
        let count = code.word(op::Select, &[is_full, zero, length]);
        code.count_to(count, |code, index| {
            let from = state.gathered_word(code, own, index);
            let position = code.word(op::IAdd, &[start, index]);
            let word = code.word(op::Load, &[from]);
            let to = state.log_word(code, own, position);
            code.effect(op::Store, &[to, word]);
        });
    });
}

/// An invocation keeps only its first fault, since later ones may follow from it. The parameters are those
/// of `note_fault`.
fn write_note(code: &mut CodeWriter<'_>, state: &State, own: Id, parameters: &[Id]) {
    let earlier = FAULT_FIELDS.map(|field| state.get(code, own, field));
    let zero = code.constant(0);
    let has_earlier = code.condition(op::INotEqual, &[earlier[0], zero]);
    let keeps = code.condition(op::LogicalOr, &[parameters[0], has_earlier]);
    for ((field, earlier), &new) in FAULT_FIELDS.into_iter().zip(earlier).zip(&parameters[1..]) {
        let value = code.word(op::Select, &[keeps, earlier, new]);
        state.set(code, own, field, value);
    }
}

fn write_report(code: &mut CodeWriter<'_>, state: &State, own: Id) {
    let [zero, one, most, size, first] = code.constants([0, 1, MOST_FAULTS, FAULT_WORDS, FIRST_FAULT]);
    let [number, low, high] = FAULT_FIELDS.map(|field| state.get(code, own, field));
    let has_fault = code.condition(op::INotEqual, &[number, zero]);
    code.only_if(has_fault, |code| {
        let counter = counter_operands(code, state, own, FAULT_COUNTER);
        let earlier = code.word(op::AtomicIAdd, &[&counter[..], &[one]].concat());
        let fits = code.condition(op::ULessThan, &[earlier, most]);
        code.only_if(fits, |code| {
            let offset = code.word(op::IMul, &[earlier, size]);
            let mut position = code.word(op::IAdd, &[first, offset]);
            for word in [number, state.get(code, own, StateMember::Invocation), low, high] {
                let slot = state.log_word(code, own, position);
                code.effect(op::Store, &[slot, word]);
                position = code.word(op::IAdd, &[position, one]);
            }
        });
    });
}

/// The pointer, the scope and the semantics of an atomic instruction.
fn counter_operands(code: &mut CodeWriter<'_>, state: &State, own: Id, counter: u32) -> [Id; 3] {
    let [position, relaxed] = code.constants([counter, MemorySemantics::Relaxed.word()]);
    [state.log_word(code, own, position), state.log_scope, relaxed]
}

/// The scope of the log's atomic instructions. Nothing else uses this constant, so its value can be changed to suit a device.
pub(super) fn declare_log_scope(code: &mut CodeWriter<'_>) -> Id {
    // Under Vulkan's memory model, `Device` needs a capability of its own.
    let model = code.module().memory_model().and_then(|model| model.enumerant());
    let scope = if model == Some(MemoryModel::Vulkan) { Scope::QueueFamily } else { Scope::Device };
    let word = code.unsigned_type(32, 1);
    let id = code.new_id();
    let value = Term::Number(Scalar::U32, Number::Bits(scope.word().into()));
    code.builder.add(op::Constant, code.span, terms![word, id, value]);
    id
}
