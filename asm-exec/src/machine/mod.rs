//! Runs one batch of workgroups in lockstep.
//!
//! `schedule` says which invocations run next, and `spinning` makes those that wait for others give way. `access` and
//! `lane_access` reach memory, `marks` notes where, and `log` keeps what is watched and found.
//! `seeded` changes the order, and `world` has what all batches share.
//!
//! `races`, `undefined` and `undefined_memory` show the detectors each operation after it has run. `checks` runs the detectors'
//! own operations, with `pointer_checks` and `group_checks`.

mod access;
mod checks;
mod collectives;
mod group_checks;
mod indexes;
mod lane_access;
mod log;
mod marks;
mod pointer_checks;
mod races;
mod schedule;
mod seeded;
mod spinning;
mod undefined;
mod undefined_memory;
mod world;

pub use log::Log;
pub use marks::{DEFERRED, Deferred, Marks, PAGE, READ, WRITTEN};
pub use world::World;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use smallvec::{SmallVec, smallvec};

use crate::code::{Code, Edge, Flow, Group, GroupScope, Operation};
use crate::detect::undefined::{UndefinedRegisters, UndefinedWords};
use crate::lanes::{Active, CHUNK, Mask, Register, Registers};
use crate::memory::{OutOfMemory, Words, zeroed};
use crate::report::Position;
use group_checks::Convergence;
use pointer_checks::Aliases;
use races::Races;
use schedule::{Schedule, Strand};
use seeded::Preemption;
use spinning::SpinDetector;

/// A batch pauses after about this many operations, so that its caller can read the clock.
const WORK_BETWEEN_PAUSES: u64 = 1 << 14;
/// A wide batch pauses sooner.
const WORK_IN_ALL_LANES: u64 = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Finished,
    /// It can go on at once.
    Paused,
    /// Its invocations may be waiting for those of another batch.
    Yielded {
        has_changed_memory: bool,
    },
}

pub struct Batch<'c> {
    code: &'c Code,
    registers: Registers,
    workgroup_memory: Words,
    schedule: Schedule,
    spins: SpinDetector,
    /// The workgroups that it has now.
    pub groups: Range<u32>,
    /// By site and lane: the bits of the last bad index there, and the length that it was compared with.
    bad_indexes: HashMap<(u32, usize), (u64, u32)>,
    /// The lanes that have had a fault.
    has_faulted: Mask,
    /// The work since the start, which is also the clock that the code reads.
    pub work: u64,
    group: Group,
    preemption: Preemption,
    undefined: UndefinedRegisters,
    undefined_words: UndefinedWords,
    races: Races,
    convergence: Convergence,
    aliases: Aliases,
}

/// The coordinates of a position in a box of these sizes, with x changing fastest.
fn coordinates(position: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [position % width, position / width % height, position / width / height]
}

impl<'c> Batch<'c> {
    /// The memory that a batch takes.
    pub fn bytes(code: &Code) -> u64 {
        let register_bytes = 4 * code.grid.lanes().next_multiple_of(CHUNK) as u64;
        u64::from(code.register_count) * register_bytes
            + u64::from(code.workgroup_bytes) * u64::from(code.grid.groups_per_batch)
    }

    pub fn new(code: &'c Code) -> Result<Self, OutOfMemory> {
        let grid = code.grid;
        let mut registers = Registers::new(code.register_count, grid.lanes())?;
        for &(register, value) in &code.constants {
            registers.all_mut(register).fill(value);
        }
        for lane in 0..grid.lanes() {
            let index = (lane % grid.workgroup_size()) as u32;
            registers.set(Register::LOCAL_INDEX, lane, index);
            for (register, value) in Register::LOCAL_ID.into_iter().zip(coordinates(index, grid.local)) {
                registers.set(register, lane, value);
            }
            let group = (lane / grid.workgroup_size()) as u32;
            registers.set(Register::WORKGROUP_START, lane, group * code.workgroup_bytes);
        }
        Ok(Self {
            code,
            registers,
            workgroup_memory: zeroed(code.workgroup_bytes as usize / 4 * grid.groups_per_batch as usize)?,
            schedule: Schedule::new(grid.lanes()),
            spins: SpinDetector::new(code),
            groups: 0..0,
            bad_indexes: HashMap::default(),
            has_faulted: Mask::none(grid.lanes()),
            work: 0,
            group: Group::default(),
            preemption: Preemption::new(code.seed, 0),
            undefined: UndefinedRegisters::new(code.register_count, grid.lanes(), &code.tables),
            undefined_words: UndefinedWords::new(code.workgroup_bytes, &code.tables),
            races: Races::new(code),
            convergence: Convergence::new(grid),
            aliases: Aliases::default(),
        })
    }

    /// Takes the workgroups of the batch that comes at this turn.
    pub fn start(&mut self, turn: u32, world: &mut World<'_>) {
        let grid = self.code.grid;
        let number = seeded::batch_at(turn, grid.batch_count(), self.code.seed);
        let size = grid.workgroup_size();
        let first = number * grid.groups_per_batch;
        self.groups = first..grid.group_count().min(first + grid.groups_per_batch);
        for (position, group) in self.groups.clone().enumerate() {
            for (register, value) in Register::WORKGROUP_ID.into_iter().zip(coordinates(group, grid.groups)) {
                self.registers.all_mut(register)[position * size..][..size].fill(value);
            }
        }
        self.workgroup_memory.fill_with(AtomicU32::default);
        self.schedule.start(self.code.labels[self.code.start.0 as usize], self.groups.len() * size);
        self.spins = SpinDetector::new(self.code);
        self.bad_indexes.clear();
        self.has_faulted.clear();
        self.work = 0;
        self.preemption = Preemption::new(self.code.seed, number);
        self.undefined_words.start(self.groups.len());
        self.races.start(self.code, self.groups.clone(), &mut world.room);
        self.convergence = Convergence::new(grid);
        self.aliases.clear();
    }

    /// A hash of its state, if each invocation has run since the last call or waits at a barrier, and whether some have read shared
    /// memory. With memory unchanged, the same hash a second time means that none will ever go on.
    pub fn waiting_state(&mut self) -> Option<(u64, bool)> {
        let has_read = self.spins.take_reads();
        self.schedule.take_has_run_all().then(|| {
            let places = Vec::from_iter(self.schedule.places());
            (FixedState::default().hash_one((self.registers.words(), places, self.preemption.left)), has_read)
        })
    }

    /// Whether some invocations stand before a subgroup operation.
    pub fn awaits_sleepers(&self) -> bool {
        self.schedule
            .places()
            .any(|(_, next, _)| matches!(self.code.operations[next as usize], Operation::AwaitSleepers))
    }

    pub fn finished_groups(&self) -> u64 {
        let groups = self.code.grid.groups_of(GroupScope::Workgroup).take(self.groups.len());
        groups.filter(|lanes| !self.schedule.has_live(lanes.clone())).count() as u64
    }

    fn global_id(&self, lane: usize) -> [u32; 3] {
        std::array::from_fn(|axis| {
            self.registers.get(Register::WORKGROUP_ID[axis], lane) * self.code.grid.local[axis]
                + self.registers.get(Register::LOCAL_ID[axis], lane)
        })
    }

    /// Where each invocation stands that has not ended.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.schedule.lanes().map(|(lane, next, is_waiting)| Position {
            instruction: self.code.origins[next as usize],
            is_waiting,
            invocation: self.global_id(lane),
            invocations: 1,
        })
    }

    pub fn run(&mut self, world: &mut World<'c>) -> Status {
        self.registers.processor.with_vectors(
            #[inline(always)]
            move || self.run_strands(world),
        )
    }

    #[inline(always)]
    fn run_strands(&mut self, world: &mut World<'c>) -> Status {
        let pause = self.work + WORK_BETWEEN_PAUSES.min(WORK_IN_ALL_LANES / self.code.grid.lanes() as u64);
        let active = &mut Active::none(self.code.grid.lanes());
        while self.work < pause {
            let Some(mut strand) = self.schedule.take_next() else {
                match self.schedule.wake_all() {
                    true if self.spins.should_yield() => {
                        return Status::Yielded { has_changed_memory: self.spins.take_changes() };
                    }
                    true => continue,
                    false => return Status::Finished,
                }
            };
            // A strand goes on by itself for as long as no other is behind it.
            while let Some(flow) = self.run_to_flow(&mut strand, active, world) {
                if !self.follow(flow, &mut strand, active, world)
                    || self.work >= pause
                    || !self.schedule.is_before_all(&strand)
                {
                    break;
                }
            }
            if !strand.lanes.is_empty() {
                self.schedule.insert(strand);
            }
        }
        Status::Paused
    }

    /// Leaves the strand just after the operation that it returns. With `None`, others should go first.
    #[inline(always)]
    fn run_to_flow(
        &mut self,
        strand: &mut Strand,
        active: &mut Active,
        world: &mut World<'c>,
    ) -> Option<&'c Flow> {
        let code = self.code;
        let first = strand.next as usize;
        let mask = &strand.lanes;
        active.set(mask);
        let mut next = first;
        let flow = loop {
            let operation = &code.operations[next];
            next += 1;
            let registers = &mut self.registers;
            match operation {
                Operation::Compute { function, operands, result } => {
                    function.apply_to_lanes(registers, active, operands, *result);
                }
                Operation::Copy(moves) => {
                    for copy in moves {
                        registers.copy(copy.from, copy.to, active);
                    }
                }
                &Operation::Clear { first, count } => {
                    for offset in 0..count {
                        registers.copy(Register::ZERO, first.plus(offset), active);
                    }
                }
                Operation::Index(index) => self.index(index, mask),
                &Operation::CheckIndex { blame } => self.check_index(blame, mask, world),
                &Operation::Describe { object, property, result } => {
                    for lane in mask.lanes() {
                        registers.set(
                            result,
                            lane,
                            code.objects.property(registers.get(object, lane), property),
                        );
                    }
                }
                &Operation::ToAddress { object, offset, address } => {
                    for lane in mask.lanes() {
                        let value = code
                            .objects
                            .address(registers.get(object, lane), registers.get_wide(offset, lane));
                        registers.set_wide(address, lane, value);
                    }
                }
                &Operation::FromAddress { address, object, offset } => {
                    for lane in mask.lanes() {
                        let (number, distance) = code.objects.pointer(registers.get_wide(address, lane));
                        registers.set(object, lane, number);
                        registers.set_wide(offset, lane, distance);
                    }
                }
                Operation::Load(access) => {
                    self.load(access, mask, world);
                    self.note_access(access, mask, world);
                }
                Operation::Store(access) => {
                    self.store(access, mask, world);
                    self.note_access(access, mask, world);
                }
                Operation::CopyBytes(copy) => self.copy_bytes(copy, next as u32 - 1, mask, world),
                Operation::Atomic(atomic) => {
                    self.atomic(atomic, mask, world);
                    self.note_atomic(atomic, mask, world);
                }
                &Operation::Poll { is_of_buffer } => self.spins.note_poll(is_of_buffer),
                Operation::AwaitSleepers => {
                    if let Some(parted) = self.schedule.parted_from_sleepers(mask, code.grid)
                        && !std::mem::take(&mut world.is_stalled)
                    {
                        self.schedule.put_to_sleep(&parted);
                        next -= 1;
                        break None;
                    }
                }
                Operation::Collective(collective) => self.collective(collective, next as u32 - 1, mask),
                &Operation::Clock { result } => {
                    let now = self.work + code.work_before[next] - code.work_before[first];
                    for lane in mask.lanes() {
                        registers.set_wide(result, lane, now);
                    }
                }
                Operation::Log { probe, overhead, words } => {
                    self.log_values(*probe, *overhead, words, mask, world)
                }
                Operation::Print { format, arguments } => self.print(format, arguments, mask, world),
                Operation::Check(check) => self.check(check, next as u32 - 1, mask, world),
                Operation::Flow(flow) => break Some(flow),
            }
            if !(self.undefined.are_all_defined() && self.undefined_words.are_all_defined()) {
                self.spread_undefined(operation, next as u32 - 1, mask, world);
            }
        };
        self.work += code.work_before[next] - code.work_before[first];
        strand.next = next as u32;
        flow
    }

    /// Returns whether the strand can go on by itself. If not, the caller must give it to the schedule, unless it has no lanes.
    #[inline(always)]
    fn follow(
        &mut self,
        flow: &Flow,
        strand: &mut Strand,
        active: &mut Active,
        world: &mut World<'_>,
    ) -> bool {
        match flow {
            Flow::Jump(edge) => return self.take_edge(edge, strand, active),
            Flow::Branch { condition, edges } => {
                self.check_decision([*condition], strand, world);
                let taken = active.where_true(&self.registers, *condition);
                let has_takers = !taken.is_empty();
                if has_takers && taken != strand.lanes {
                    self.send(&edges[1], strand, strand.lanes.without(&taken), active);
                    strand.lanes = taken;
                }
                return self.take_edge(&edges[usize::from(!has_takers)], strand, active);
            }
            Flow::Switch { selector, cases, edges } => {
                self.check_decision([selector.low, selector.high], strand, world);
                let mut by_edge: SmallVec<[Option<Mask>; 8]> = smallvec![None; edges.len()];
                for lane in strand.lanes.lanes() {
                    let value = self.registers.get_wide(*selector, lane);
                    let edge =
                        cases.binary_search_by_key(&value, |&(case, _)| case).map_or(0, |at| cases[at].1);
                    by_edge[edge].get_or_insert_with(|| Mask::none(self.code.grid.lanes())).insert(lane);
                }
                for (edge, lanes) in edges.iter().zip(by_edge) {
                    if let Some(lanes) = lanes {
                        self.send(edge, strand, lanes, active);
                    }
                }
                strand.lanes.clear();
                return false;
            }
            Flow::Meet => {}
            Flow::Call(callee) => {
                strand.calls.push(strand.next - 1);
                strand.next = self.code.labels[callee.0 as usize];
            }
            Flow::Return => strand.next = strand.calls.pop().expect("the entry point is called too") + 1,
            Flow::Exit => {
                self.schedule.end(&strand.lanes, self.code.grid);
                strand.lanes.clear();
                return false;
            }
            Flow::Barrier => return self.schedule.arrive_at_barrier(&strand.lanes, self.code.grid),
            Flow::Preempt => return self.preempt(strand),
        }
        true
    }

    /// Some lanes of a strand take an edge, and are given to the schedule.
    #[inline(always)]
    fn send(&mut self, edge: &Edge, from: &Strand, lanes: Mask, active: &mut Active) {
        if self.code.tables.wants_branches {
            self.convergence.note_branch(from, edge.target, &lanes);
        }
        let mut strand = Strand { calls: SmallVec::from_slice(&from.calls), lanes, ..*from };
        self.take_edge(edge, &mut strand, active);
        self.schedule.insert(strand);
    }

    /// Returns whether the strand stays awake.
    #[inline(always)]
    fn take_edge(&mut self, edge: &Edge, strand: &mut Strand, active: &mut Active) -> bool {
        if !edge.moves.is_empty() {
            active.set(&strand.lanes);
        }
        for copy in &edge.moves {
            self.registers.copy(copy.from, copy.to, active);
            self.undefined.copy(copy.from, copy.to, &strand.lanes, None);
        }
        let target = self.code.labels[edge.target.0 as usize];
        let is_back_edge = target < strand.next;
        strand.next = target;
        strand.has_looped = is_back_edge;
        if is_back_edge && let Some(sleepers) = self.spins.sleepers(self.code, strand, &self.registers) {
            self.schedule.put_to_sleep(&sleepers);
            return false;
        }
        true
    }
}
