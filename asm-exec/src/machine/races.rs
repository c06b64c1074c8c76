//! Shows the race detector each access to shared memory, and reports what it finds.

use std::ops::Range;

use super::access::Reached;
use super::lane_access::Location;
use super::log::Cause;
use super::{Batch, World, coordinates};
use crate::checks::{AccessKind, Level, MemoryClass, Site};
use crate::code::{Access, Atomic, Code, GroupScope, Part, Pointer};
use crate::detect::agents::Agent;
use crate::detect::clock;
use crate::detect::history::{Conflict, Current, History, Record, Room, Signal};
use crate::detect::ordering::Ordering;
use crate::detect::remedy::{Past, Received, remedy};
use crate::finding::{Problem, Race, RacingAccess};
use crate::lanes::{CHUNK, ChunkMask, Mask, lanes_of};
use crate::objects::Space;
use crate::report::RaceLimit;

/// The nodes of clocks that a run may join, and how many more for each atomic of each invocation. A lock needs about 50.
const CLOCK_BUDGET: u64 = 1 << 24;
const CLOCK_BUDGET_PER_ATOMIC: u64 = 256;

impl World<'_> {
    #[inline(always)]
    pub(super) fn looks_for_races(&self) -> bool {
        self.log.report.race_limit.is_none()
    }

    fn pay_for_clocks(&mut self, atomics: usize) {
        let work = clock::take_work();
        let Some(budget) = &mut self.clock_budget else { return };
        match (*budget + CLOCK_BUDGET_PER_ATOMIC * atomics as u64).checked_sub(work) {
            Some(left) => *budget = left,
            None => self.log.report.race_limit = Some(RaceLimit::Synchronization),
        }
    }
}

/// The race detector's state for one batch.
pub struct Races {
    pub ordering: Ordering,
    /// That of the batch's workgroup memory.
    history: History,
    /// For each lane.
    received: Vec<Option<Received>>,
    /// Those of the access that is being looked at.
    conflicts: Vec<Conflict>,
}

impl Races {
    pub fn new(code: &Code) -> Self {
        let ordering = Ordering::new(code.grid, code.tables.needs_availability);
        Self { ordering, history: History::default(), received: Vec::new(), conflicts: Vec::new() }
    }

    pub fn start(&mut self, code: &Code, workgroups: Range<u32>, room: &mut Room) {
        if code.detectors.races {
            self.ordering.start(workgroups);
            self.history.clear(room);
            self.received.clear();
        }
    }
}

#[inline(always)]
fn class_of(space: Space) -> MemoryClass {
    if space == Space::Workgroup { MemoryClass::Workgroup } else { MemoryClass::Buffer }
}

#[inline(always)]
fn history_of<'h>(
    space: Space,
    of_workgroups: &'h mut History,
    of_buffers: &'h mut [History],
) -> &'h mut History {
    if let Space::Buffer(buffer) = space { &mut of_buffers[buffer] } else { of_workgroups }
}

#[inline(always)]
fn current<'c>(
    code: &'c Code,
    ordering: &'c Ordering,
    site: u32,
    location: Location,
    value: u32,
) -> Current<'c> {
    let agent = ordering.of_lanes[location.lane];
    let known = ordering.known(location.lane, class_of(location.space));
    Current {
        record: Record { agent, time: ordering.now, site, value },
        site: &code.tables.sites[site as usize],
        known,
        summary: known.summary(ordering.agents, agent),
        agents: ordering.agents,
        tables: &code.tables,
    }
}

impl Batch<'_> {
    #[inline(always)]
    fn can_race(&self, space: Space) -> bool {
        match space {
            Space::Private(_) => false,
            Space::Workgroup => true,
            Space::Buffer(buffer) => self.code.tables.is_tracked[buffer],
        }
    }

    /// For a load or a store that has run.
    #[inline(always)]
    pub(super) fn note_access(&mut self, access: &Access, mask: &Mask, world: &mut World<'_>) {
        if let Some(site) = access.site
            && world.looks_for_races()
            && access.pointer.space.is_none_or(|space| self.can_race(space))
        {
            self.note_lanes(access, site, mask, world);
        }
    }

    #[inline(never)]
    fn note_lanes(&mut self, access: &Access, site: u32, mask: &Mask, world: &mut World<'_>) {
        let mask = &self.with_defined_address(&access.pointer, mask);
        self.for_each_reached(access, mask, |this, reached| {
            if !this.can_race(reached.space) {
                return;
            }
            let mut counted = 0;
            for part in &access.parts {
                let mut left = reached;
                while let Some(location) = this.record_lanes(site, part, &mut left, world) {
                    let lane = 1 << (location.lane % CHUNK);
                    this.report_races(
                        site,
                        &access.pointer,
                        location,
                        part.bytes,
                        counted & lane == 0,
                        world,
                    );
                    counted |= lane;
                }
            }
        });
    }

    /// Records one part of an access for the lanes of a chunk, and takes them out of `left`. It stops after one that has conflicts.
    #[inline(always)]
    fn record_lanes(
        &mut self,
        site: u32,
        part: &Part,
        left: &mut Reached<'_>,
        world: &mut World<'_>,
    ) -> Option<Location> {
        let Races { ordering, history, conflicts, .. } = &mut self.races;
        let reached = *left;
        let left = &mut left.lanes;
        let history = history_of(reached.space, history, &mut world.histories);
        let values = self.registers.chunk(part.register, reached.chunk);
        let first = reached.chunk * CHUNK;
        let location = |lane: usize| reached.location(lane).plus(part.offset);
        while let Some(start) = lanes_of(*left).next() {
            let run = ordering.first_run(first + start..first + left.ilog2() as usize + 1);
            let mut current = current(self.code, ordering, site, location(start), 0);
            for lane in lanes_of(*left & ChunkMask::MAX >> (first + CHUNK - run.end)) {
                *left &= !(1 << lane);
                current.record.agent = ordering.of_lanes[first + lane];
                current.record.value = values[lane];
                history.add(location(lane).address, part.bytes, &current, &mut world.room, conflicts);
                if !conflicts.is_empty() {
                    return Some(location(lane));
                }
            }
        }
        None
    }

    /// For some bytes of one lane, with the value that is written to them.
    pub(super) fn note_piece(
        &mut self,
        site: Option<u32>,
        pointer: &Pointer,
        location: Location,
        (bytes, value): (u32, u32),
        world: &mut World<'_>,
    ) {
        if let Some(site) = site.filter(|_| self.can_race(location.space) && world.looks_for_races()) {
            let Races { ordering, history, conflicts, .. } = &mut self.races;
            let current = current(self.code, ordering, site, location, value);
            let history = history_of(location.space, history, &mut world.histories);
            history.add(location.address, bytes, &current, &mut world.room, conflicts);
            if !conflicts.is_empty() {
                self.report_races(site, pointer, location, bytes, true, world);
            }
        }
    }

    /// For an atomic that has run. Its lanes acquire and release in the order in which they have run it.
    #[inline(never)]
    pub(super) fn note_atomic(&mut self, atomic: &Atomic, mask: &Mask, world: &mut World<'_>) {
        let Access { pointer, extent, site: Some(own_site), .. } = &atomic.access else { return };
        if !world.looks_for_races() {
            return;
        }
        world.pay_for_clocks(mask.count());
        let tables = &self.code.tables;
        self.for_each_reached(&atomic.access, mask, |this, reached| {
            if !this.can_race(reached.space) {
                return;
            }
            for location in reached.locations() {
                let value_of = |pair| this.registers.get_wide(pair, location.lane);
                let number = match atomic.unequal_site {
                    Some(unequal) if value_of(atomic.result) != value_of(atomic.operands[1]) => unequal,
                    _ => *own_site,
                };
                let site = &tables.sites[number as usize];
                let is_signal = tables.uses_atomic_results
                    && site.kind.writes()
                    && atomic
                        .new_value([atomic.result, atomic.operands[0], atomic.operands[1]].map(value_of))
                        .is_some();
                if site.kind.reads() {
                    this.acquire(number, location, atomic.is_result_used, world);
                }
                this.note_piece(Some(number), pointer, location, (*extent, 0), world);
                if site.kind.writes() {
                    this.release(number, location, is_signal, world);
                }
                // Threads would not see that two workgroups race through atomics.
                world.is_order_dependent |= reached.space != Space::Workgroup && site.reach < Level::Dispatch;
            }
        });
        if tables.sites[*own_site as usize].semantics.releases {
            self.races.ordering.advance();
        }
    }

    #[inline(always)]
    fn acquire(&mut self, site: u32, location: Location, is_result_used: bool, world: &mut World<'_>) {
        let Races { ordering, history, received, .. } = &mut self.races;
        let history = history_of(location.space, history, &mut world.histories);
        let semantics = self.code.tables.sites[site as usize].semantics;
        let released = history.released.get(&location.address);
        if released.is_some() || semantics.makes_visible {
            ordering.read_atomic(location.lane, semantics, released);
        }
        if is_result_used
            && let Some(&signal) = history.signals.get(&location.address)
            && signal.agent != ordering.of_lanes[location.lane]
        {
            received.resize(ordering.of_lanes.len(), None);
            received[location.lane] = Some(Received { signal, site });
        }
    }

    #[inline(always)]
    fn release(&mut self, site: u32, location: Location, is_signal: bool, world: &mut World<'_>) {
        let Races { ordering, history, .. } = &mut self.races;
        let history = history_of(location.space, history, &mut world.histories);
        let tables = &self.code.tables;
        let Site { kind, semantics, .. } = tables.sites[site as usize];
        // Only an update continues a release sequence.
        if kind == AccessKind::AtomicWrite && !history.released.is_empty() {
            history.released.remove(&location.address);
        }
        let mut reach = [Level::Invocation; 2];
        if ordering.has_release(location.lane, semantics) {
            let released = history.released.entry(location.address).or_default();
            reach = ordering.write_atomic(location.lane, semantics, tables.narrowest_scope, released);
            if location.space != Space::Workgroup {
                world.is_order_dependent = true;
                world.clock_budget.get_or_insert(CLOCK_BUDGET);
            }
        }
        if is_signal {
            history.signals.insert(
                location.address,
                Signal { agent: ordering.of_lanes[location.lane], site, reach, time: ordering.now },
            );
        }
    }

    /// Takes the conflicts of an access. However many it has, it counts at most once.
    #[cold]
    fn report_races(
        &mut self,
        site: u32,
        pointer: &Pointer,
        location: Location,
        bytes: u32,
        mut counts: bool,
        world: &mut World<'_>,
    ) {
        let sites = &self.code.tables.sites;
        for &conflict in &self.races.conflicts {
            let mut instructions =
                [conflict.earlier.site, site].map(|site| sites[site as usize].pointer.instruction);
            instructions.sort();
            let ordering = &self.races.ordering;
            let is_across_workgroups =
                !ordering.agents.share_workgroup(conflict.earlier.agent, ordering.of_lanes[location.lane]);
            world.find(
                Cause::Race(instructions, conflict.is_same_value, is_across_workgroups),
                std::mem::take(&mut counts).into(),
                || {
                    let race = self.describe_race(site, pointer, location, bytes, conflict);
                    self.finding(location.lane, pointer.place, Problem::Race(Box::new(race)))
                },
            );
        }
        self.races.conflicts.clear();
    }

    fn describe_race(
        &self,
        site: u32,
        pointer: &Pointer,
        location: Location,
        bytes: u32,
        conflict: Conflict,
    ) -> Race {
        let Conflict { earlier, is_same_value } = conflict;
        let ordering = &self.races.ordering;
        let current = current(self.code, ordering, site, location, 0);
        let class = class_of(location.space);
        let past = Past {
            barriers: [GroupScope::Workgroup, GroupScope::Subgroup]
                .map(|scope| ordering.last_barrier(location.lane, scope)),
            is_pending: ordering.is_pending(location.lane, class, earlier.agent, earlier.time),
            received: self.races.received.get(location.lane).copied().flatten(),
        };
        let access = |record: Record| {
            let Site { pointer, kind, .. } = self.code.tables.sites[record.site as usize];
            RacingAccess { pointer, kind, invocation: self.global_id_of(record.agent) }
        };
        Race {
            element: self.element_at(pointer, location, bytes),
            class,
            accesses: [earlier, current.record].map(access),
            distance: ordering.agents.distance(earlier.agent, current.record.agent),
            is_same_value,
            remedy: remedy(earlier, &current, class, &past),
            others: Vec::new(),
        }
    }

    fn global_id_of(&self, agent: Agent) -> [u32; 3] {
        let grid = self.code.grid;
        let (workgroup, index) = self.races.ordering.agents.workgroup_and_index(agent);
        let [workgroup, local] = [coordinates(workgroup, grid.groups), coordinates(index, grid.local)];
        std::array::from_fn(|axis| workgroup[axis] * grid.local[axis] + local[axis])
    }
}
