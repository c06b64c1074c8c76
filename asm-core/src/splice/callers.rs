//! Remembers the Rust line that spliced each instruction.
//!
//! The builder may insert and remove instructions in between, so each is known by what it is, not by where it is.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::panic::Location;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module};
use rspirv::spirv::{Op, Word};

pub(super) type Caller = &'static Location<'static>;

#[derive(Default)]
pub(crate) struct Callers {
    /// In the order of the splices.
    written: Vec<(Fingerprint, Caller)>,
    words: Vec<u32>,
}

/// A result id, or a hash of an instruction without one together with its block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fingerprint(u64);

impl Fingerprint {
    fn of(instruction: &Instruction, label: Option<Word>, words: &mut Vec<u32>) -> Self {
        Self(instruction.result_id.map(u64::from).unwrap_or_else(|| {
            words.clear();
            instruction.assemble_into(words);
            FixedState::default().hash_one((label, &*words))
        }))
    }
}

impl Callers {
    /// `label` is that of the block that the instruction goes into.
    pub(super) fn record(&mut self, instruction: &Instruction, label: Option<Word>, caller: Caller) {
        self.written.push((Fingerprint::of(instruction, label, &mut self.words), caller));
    }

    /// One for each instruction of the module, in the order of its binary.
    pub(super) fn of_each(&self, module: &Module) -> Vec<Option<Caller>> {
        let mut callers = HashMap::<_, VecDeque<_>>::default();
        self.written
            .iter()
            .for_each(|&(fingerprint, caller)| callers.entry(fingerprint).or_default().push_back(caller));
        let (mut label, mut words) = (None, Vec::new());
        let caller_of = |instruction: &Instruction| {
            if matches!(instruction.class.opcode, Op::Label | Op::FunctionEnd) {
                label = instruction.result_id;
            }
            callers.get_mut(&Fingerprint::of(instruction, label, &mut words))?.pop_front()
        };
        module.all_inst_iter().map(caller_of).collect()
    }
}
