//! Remembers the Rust line that spliced each instruction.
//!
//! The builder may insert and remove instructions in between, so each is known by what it is, not by where it is.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::panic::Location;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rspirv::binary::Assemble;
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
    identity: InstructionIdentity,
    result_type: Option<Word>,
    caller: Caller,
}

/// Identifies an instruction. Two keys are equal only within one block, where instructions keep the order of their splices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct InstructionIdentity {
    subject: Subject,
    opcode: Op,
    /// The label of its block, or 0.
    label: Word,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    /// Its operands may change, as when the builder completes a phi.
    Result(Word),
    /// A hash of an instruction without a result.
    Words(u64),
}

impl InstructionIdentity {
    fn of(instruction: &Instruction, label: Option<Word>, words: &mut Vec<u32>) -> Self {
        let subject = instruction.result_id.map(Subject::Result).unwrap_or_else(|| {
            words.clear();
            instruction.assemble_into(words);
            Subject::Words(FixedState::default().hash_one(&*words))
        });
        Self { subject, opcode: instruction.class.opcode, label: label.unwrap_or(0) }
    }

    fn result(self) -> Option<Word> {
        if let Subject::Result(id) = self.subject { Some(id) } else { None }
    }
}

impl Callers {
    /// `label` is that of the block that the instruction goes into.
    pub(super) fn record(&mut self, instruction: &Instruction, label: Option<Word>, caller: Caller) {
        let identity = InstructionIdentity::of(instruction, label, &mut self.words);
        self.written.push(SplicedInstruction { identity, result_type: instruction.result_type, caller });
    }

    pub(super) fn len(&self) -> usize {
        self.written.len()
    }

    /// Each value with its type, from the instructions after the first `skipped`.
    pub(super) fn typed_results(&self, skipped: usize) -> impl Iterator<Item = (Word, Word)> {
        let unread = self.written[skipped..].iter();
        unread.filter_map(|written| written.identity.result().zip(written.result_type))
    }

    /// The caller of each instruction of the module, in the order of its binary.
    pub(super) fn of_each(&self, module: &Module) -> Vec<Option<Caller>> {
        let mut unclaimed = Vec::from_iter(self.written.iter().map(Some));
        let mut label = None;
        let mut words = Vec::new();
        let identities = Vec::from_iter(module.all_inst_iter().map(|instruction| {
            if matches!(instruction.class.opcode, Op::Label | Op::FunctionEnd) {
                label = instruction.result_id;
            }
            InstructionIdentity::of(instruction, label, &mut words)
        }));
        let mut callers = vec![None; identities.len()];
        claim(&mut unclaimed, &identities, &mut callers, Some);
        // An id may be assigned many times, so the result id alone is tried last, for moved instructions.
        claim(&mut unclaimed, &identities, &mut callers, InstructionIdentity::result);
        callers
    }
}

/// Gives each instruction that lacks a caller the first unclaimed one with the same key.
fn claim<Key: Hash + Eq>(
    unclaimed: &mut [Option<&SplicedInstruction>],
    identities: &[InstructionIdentity],
    callers: &mut [Option<Caller>],
    key: impl Fn(InstructionIdentity) -> Option<Key>,
) {
    let mut by_key = HashMap::<_, VecDeque<_>>::default();
    for slot in unclaimed {
        if let Some(key) = slot.and_then(|written| key(written.identity)) {
            by_key.entry(key).or_default().push_back(slot);
        }
    }
    for (&identity, caller) in identities.iter().zip(callers).filter(|(_, caller)| caller.is_none()) {
        let written = key(identity).and_then(|key| by_key.get_mut(&key)?.pop_front()?.take());
        *caller = written.map(|written| written.caller);
    }
}
