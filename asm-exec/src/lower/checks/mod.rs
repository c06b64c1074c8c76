//! Adds what the detectors need to the code. With all of them off, it adds nothing.
//!
//! - `domains`: the operands for which an instruction's result or behaviour is undefined.
//! - `sources`: uninitialized variables and `OpUndef`.
//! - `accesses` and `aliases`: what a pointer must be, and how its access can race.
//! - `groups`: the memory ordering of barriers, and what a group must do as one.

mod accesses;
mod aliases;
mod domains;
mod groups;
mod sources;

pub(super) use accesses::{Provenance, Usage};

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::operands::Operands;
use super::values::Word;
use super::{Lowered, Lowering};
use crate::checks::{Check, CheckTables};
use crate::code::Operation;
use crate::finding::Forbidden;
use crate::lanes::Register;
use crate::launch::Launch;
use aliases::AliasGroups;
use spirv_asm_core::grammar::{Decoration, MemoryModel, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Handle, Instruction, Section};

/// What is gathered for the detectors while the code is lowered.
pub(super) struct Checking {
    pub tables: CheckTables,
    /// For the pointers that are made from others.
    pub provenances: HashMap<Id, Provenance>,
    aliases: AliasGroups,
    /// The buffers that a known pointer writes to, and whether a write may go to any that is writable.
    written: HashSet<usize>,
    has_unknown_write: bool,
    /// Likewise for the accesses that are not atomic across the dispatch. The flag includes workgroup memory.
    needing_order: HashSet<usize>,
    has_other_needing_order: bool,
    /// [`Object::is_alive`](crate::objects::Object::is_alive) for the variables of the function that is being lowered.
    pub is_alive: Option<Register>,
    /// Set while constants are lowered whose bytes are needed at once.
    pub needs_constants: bool,
    /// By the type of an element and its storage class.
    data_bits: HashMap<(Id, StorageClass), Arc<[u32]>>,
    /// The `NonWritable` of each struct's member that has one.
    read_only_members: HashMap<(Id, u32), Handle>,
    /// Whether a block in `Workgroup` memory has an initializer.
    pub has_zeroed_blocks: bool,
    has_packed_structs: bool,
    has_arrays_of_buffers: bool,
}

impl Checking {
    pub fn new(launch: Launch<'_>) -> Self {
        let module = launch.module;
        let mut decorations = module.section(Section::Annotations).filter_map(AppliedDecoration::given_by);
        let model = module.memory_model().and_then(|declaration| declaration.enumerant());
        Self {
            tables: CheckTables {
                needs_availability: model == Some(MemoryModel::Vulkan),
                ..CheckTables::default()
            },
            provenances: HashMap::default(),
            aliases: AliasGroups::new(launch),
            written: HashSet::default(),
            has_unknown_write: false,
            needing_order: HashSet::default(),
            has_other_needing_order: false,
            is_alive: None,
            needs_constants: false,
            data_bits: HashMap::default(),
            read_only_members: read_only_members(launch),
            has_zeroed_blocks: false,
            has_packed_structs: decorations.any(|decoration| decoration.kind == Decoration::CPacked),
            has_arrays_of_buffers: launch.inputs.values().any(|views| views.len() > 1),
        }
    }

    /// There are `buffer_count` buffers, of which the module says that it may change those in `writable`.
    pub fn finish(mut self, buffer_count: usize, writable: &HashSet<usize>) -> CheckTables {
        if self.has_zeroed_blocks {
            self.tables.uninitialized.clear();
        }
        let is_written =
            |buffer| self.written.contains(&buffer) || self.has_unknown_write && writable.contains(&buffer);
        let can_race = self.has_other_needing_order || self.needing_order.iter().copied().any(is_written);
        CheckTables {
            is_tracked: (0..buffer_count).map(|buffer| can_race && is_written(buffer)).collect(),
            may_overlap: self.aliases.may_overlap(),
            ..self.tables
        }
    }
}

fn read_only_members(launch: Launch<'_>) -> HashMap<(Id, u32), Handle> {
    let structs = launch
        .module
        .section(Section::Declarations)
        .filter(|declaration| declaration.opcode() == op::TypeStruct);
    let mut found = HashMap::default();
    for id in structs.filter_map(Instruction::result) {
        for (member, decorations) in (0..).zip(launch.decorations.by_member(id)) {
            let decoration = decorations.iter().find(|decoration| decoration.kind == Decoration::NonWritable);
            found.extend(decoration.map(|decoration| ((id, member), decoration.annotation.handle)));
        }
    }
    found
}

impl<'m> Lowering<'m> {
    fn emit_check(&mut self, check: Check) {
        self.emit(Operation::Check(Box::new(check)));
    }

    /// For an instruction that has been lowered to these words. Returns those that its result then has.
    pub(super) fn check_instruction(
        &mut self,
        operands: &Operands<'m>,
        words: Vec<Word>,
    ) -> Lowered<Vec<Word>> {
        if self.is_in_prologue {
            return Ok(words);
        }
        self.check_group_operands(operands, &words)?;
        self.check_domains(operands, words)
    }

    /// It is undefined behaviour to get here with `when` true.
    pub(super) fn forbid(&mut self, when: Word, what: Forbidden) {
        if self.launch.detectors.undefined_behavior && when != Word::ZERO {
            let when = self.register(when);
            self.emit_check(Check::Forbid { when, what });
        }
    }
}
