//! Remembers the Rust line that spliced each instruction.
//!
//! The builder may insert and remove instructions in between, so each is known by what it is, not by where it is.

use std::collections::{VecDeque};
use std::hash::{BuildHasher, Hash};
use std::panic::{Location};

use foldhash::{HashMap};
use foldhash::fast::{FixedState};
use rspirv::binary::{Assemble};
use rspirv::dr::{Instruction, Module};
use rspirv::spirv::{Op, Word};

pub(super) type Caller = &'static Location<'static>;

#[derive(Default)]
pub struct Callers {
    /// In the order of the splices.
    written: Vec<SplicedInstruction>,
    words: Vec<u32>,
}

struct SplicedInstruction {
    fingerprint: CallerKey,
    result_type: Option<Word>,
    caller: Caller,
}

/// Identifies an instruction. Two keys are equal only within one block, where instructions keep the order of their splices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CallerKey {
    subject: InstructionIdentity,
    opcode: Op,
    /// The label of its block, or 0.
    label: Word,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum InstructionIdentity {
    /// Its operands may change, as when the builder completes a phi.
    Result(Word),
    /// A hash of an instruction without a result.
    Words(u64),
}

impl CallerKey {
    fn of(instruction: &Instruction, label: Option<Word>, words: &mut Vec<u32>) -> Self {
        let subject = instruction.result_id.map(InstructionIdentity::Result).unwrap_or_else(|| {
            words.clear();
            instruction.assemble_into(words);
            InstructionIdentity::Words(FixedState::default().hash_one(&*words))
        });
        Self { subject, opcode: instruction.class.opcode, label: label.unwrap_or(0) }
    }

    fn result(self) -> Option<Word> {
        if let InstructionIdentity::Result(id) = self.subject { Some(id) } else { None }
    }
}

impl Callers {
    /// `label` is that of the block that the instruction goes into.
    pub(super) fn record(&mut self, instruction: &Instruction, label: Option<Word>, caller: Caller) {
        let fingerprint = CallerKey::of(instruction, label, &mut self.words);
        self.written.push(SplicedInstruction { fingerprint, result_type: instruction.result_type, caller });
    }

    pub(super) fn len(&self) -> usize {
        self.written.len()
    }

    /// Each value with its type, from the instructions after the first `skipped`.
    pub(super) fn typed_results(&self, skipped: usize) -> impl Iterator<Item = (Word, Word)> {
        self.written[skipped..]
            .iter()
            .filter_map(|written| written.fingerprint.result().zip(written.result_type))
    }

    /// The caller of each instruction of the module, in the order of its binary.
    pub(super) fn of_each(&self, module: &Module) -> Vec<Option<Caller>> {
        let mut unclaimed = Vec::from_iter(self.written.iter().map(Some));
        let mut label = None;
        let mut words = Vec::new();
        let fingerprints = Vec::from_iter(module.all_inst_iter().map(|instruction| {
            if matches!(instruction.class.opcode, Op::Label | Op::FunctionEnd) {
                label = instruction.result_id;
            }
            CallerKey::of(instruction, label, &mut words)
        }));
        let mut callers = vec![None; fingerprints.len()];
        claim(&mut unclaimed, &fingerprints, &mut callers, Some);
        // An id may be assigned many times, so the result id alone is tried last, for moved instructions.
        claim(&mut unclaimed, &fingerprints, &mut callers, CallerKey::result);
        callers
    }
}

/// Gives each instruction that lacks a caller the first unclaimed one with the same key.
fn claim<Key: Hash + Eq>(
    unclaimed: &mut [Option<&SplicedInstruction>],
    fingerprints: &[CallerKey],
    callers: &mut [Option<Caller>],
    key: impl Fn(CallerKey) -> Option<Key>,
) {
    let mut by_key = HashMap::<_, VecDeque<_>>::default();
    for slot in unclaimed {
        if let Some(key) = slot.and_then(|written| key(written.fingerprint)) {
            by_key.entry(key).or_default().push_back(slot);
        }
    }
    for (&fingerprint, caller) in fingerprints.iter().zip(callers).filter(|(_, caller)| caller.is_none()) {
        let written = key(fingerprint).and_then(|key| by_key.get_mut(&key)?.pop_front()?.take());
        *caller = written.map(|written| written.caller);
    }
}
