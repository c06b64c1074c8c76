//! The last accesses of each location of one memory, and which of them a new access races with.
//!
//! A location keeps two each of reads, writes, atomic reads and atomic writes. An access replaces those of its kind that happen
//! before it. Of three that are not ordered, the two stay whose invocations are furthest apart. So if a barrier leaves any of the
//! three unordered with a later access, it also leaves one of the two.

use foldhash::HashMap;

use super::agents::{Agent, Agents};
use super::knowledge::{Knowledge, Need, Needs, Summary};
use super::ordering::Released;
use crate::checks::{AccessKind, CheckTables, Level, Site};
use crate::lanes::lanes_of;
use crate::memory::part_of;

/// The bytes of memory whose records are allocated together.
const PAGE: u32 = 1 << 11;
/// A location is a word, until its page is accessed in smaller parts.
const WORD_SHIFT: u32 = 2;

/// Each kind of access has two planes. These are their bits in [`Page::present`].
const READS: u16 = 0b11;
const WRITES: u16 = READS << 2;
const FIRST_WRITE: u16 = 1 << WRITES.trailing_zeros();
const ATOMIC_READS: u16 = READS << 4;
const ATOMIC_WRITES: u16 = READS << 6;
const PLANES: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Record {
    pub agent: Agent,
    /// 0 if there is no access.
    pub time: u32,
    /// Its position in [`CheckTables::sites`].
    pub site: u32,
    /// What a plain write has written.
    pub value: u32,
}

/// An earlier access that nothing orders before the current one.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub earlier: Record,
    pub is_same_value: bool,
}

/// The access that is being made.
#[derive(Clone, Copy)]
pub struct Current<'c> {
    pub record: Record,
    pub site: &'c Site,
    pub known: &'c Knowledge,
    pub summary: Summary,
    pub agents: Agents,
    pub tables: &'c CheckTables,
}

impl Current<'_> {
    #[inline(always)]
    pub fn happens_after(&self, earlier: Record) -> bool {
        let Summary { workgroup_time, is_all } = self.summary;
        earlier.agent == self.record.agent
            || earlier.time <= workgroup_time && self.agents.share_workgroup(earlier.agent, self.record.agent)
            || !is_all && self.known.covers(self.agents, earlier.agent, earlier.time, Needs::default())
    }

    /// In GLSL and OpenCL C, the last workgroup to finish resets their counter with a plain write. It has acquired what the others
    /// released before their atomics, though strictly not those atomics themselves.
    #[cold]
    fn follows_counter(&self, earlier: Record) -> bool {
        self.tables.sites[earlier.site as usize].kind.is_atomic()
            && !self.site.kind.is_atomic()
            && !self.agents.share_workgroup(earlier.agent, self.record.agent)
            && self.known.covers(self.agents, earlier.agent, 1, Needs::default())
    }

    /// What an earlier access needs, if it and the current one are available and visible within these scopes by themselves.
    pub fn needs(&self, earlier: Record, [available, visible]: [Level; 2]) -> Needs {
        let distance = self.agents.distance(earlier.agent, self.record.agent);
        let is_write = self.tables.sites[earlier.site as usize].kind.writes();
        let need = |is_needed: bool, reach: Level| match reach {
            _ if !is_needed || reach >= distance => Need::Nothing,
            Level::Invocation => Need::OwnInvocation,
            _ => Need::AnyInvocation,
        };
        Needs {
            availability: need(is_write, available),
            visibility: need(is_write && self.site.kind.reads(), visible),
        }
    }
}

struct Page {
    /// A location has 2 to this power bytes.
    shift: u32,
    /// A bit for each plane that has a record. The others are not allocated.
    present: u16,
    record_counts: [u16; PLANES],
    planes: [Box<[Record]>; PLANES],
}

/// The memory for the records of all histories of a thread.
pub struct Room {
    bytes_left: u64,
    /// Planes of words that have no record any more.
    spare: Vec<Box<[Record]>>,
    /// Whether some accesses were not recorded for lack of it.
    pub has_run_out: bool,
}

impl Room {
    pub fn new(bytes: u64) -> Self {
        Self { bytes_left: bytes, spare: Vec::new(), has_run_out: false }
    }

    fn take(&mut self, shift: u32) -> Option<Box<[Record]>> {
        if let Some(plane) = self.spare.pop_if(|_| shift == WORD_SHIFT) {
            return Some(plane);
        }
        let count = (PAGE >> shift) as usize;
        let left = self.bytes_left.checked_sub((count * size_of::<Record>()) as u64);
        self.has_run_out |= left.is_none();
        self.bytes_left = left?;
        Some(vec![Record::default(); count].into())
    }

    /// The plane must have no record.
    fn give_back(&mut self, plane: Box<[Record]>) {
        if plane.len() == (PAGE >> WORD_SHIFT) as usize {
            self.spare.push(plane);
        } else {
            self.bytes_left += size_of_val(&*plane) as u64;
        }
    }
}

/// The atomic that last changed a location.
#[derive(Clone, Copy)]
pub struct Signal {
    pub agent: Agent,
    pub site: u32,
    /// How far it has released each class of memory.
    pub reach: [Level; 2],
    pub time: u32,
}

#[derive(Default)]
pub struct History {
    pages: Vec<Option<Box<Page>>>,
    /// By the addresses of atomics.
    pub released: HashMap<u32, Released>,
    pub signals: HashMap<u32, Signal>,
}

impl History {
    pub fn clear(&mut self, room: &mut Room) {
        for page in self.pages.iter_mut().flatten() {
            page.clear(room);
        }
        self.released.clear();
        self.signals.clear();
    }

    /// The position of each word that has a record, and whether that is of a write.
    pub fn touched_words(&self) -> impl Iterator<Item = (usize, bool)> {
        let pages = self.pages.iter().enumerate().filter_map(|(number, page)| Some((number, page.as_ref()?)));
        pages.flat_map(|(number, page)| {
            lanes_of(page.present).flat_map(move |plane| {
                let is_write = 1 << plane & (WRITES | ATOMIC_WRITES) != 0;
                let recorded = page.planes[plane].iter().enumerate().filter(|(_, record)| record.time != 0);
                recorded.map(move |(location, _)| {
                    ((number * PAGE as usize + (location << page.shift)) / 4, is_write)
                })
            })
        })
    }

    /// Records an access of up to 8 bytes, and adds the earlier ones that it races with to `conflicts`.
    #[inline(always)]
    pub fn add(
        &mut self,
        address: u32,
        bytes: u32,
        current: &Current<'_>,
        room: &mut Room,
        conflicts: &mut Vec<Conflict>,
    ) {
        if bytes == 4
            && address.is_multiple_of(4)
            && let Some(Some(page)) = self.pages.get_mut((address / PAGE) as usize)
            && page.shift == WORD_SHIFT
        {
            let location = (address % PAGE / 4) as usize;
            match current.site.kind {
                AccessKind::Read => page.add(location, AccessKind::Read, current, room, conflicts),
                AccessKind::Write => page.add(location, AccessKind::Write, current, room, conflicts),
                atomic => page.add(location, atomic, current, room, conflicts),
            }
        } else {
            self.add_in_parts(address, bytes, *current, room, conflicts);
        }
    }

    #[inline(never)]
    fn add_in_parts(
        &mut self,
        address: u32,
        bytes: u32,
        whole: Current<'_>,
        room: &mut Room,
        conflicts: &mut Vec<Conflict>,
    ) {
        let earlier_conflicts = conflicts.len();
        let mut done = 0;
        while done < bytes {
            let number = ((address + done) / PAGE) as usize;
            if self.pages.len() <= number {
                self.pages.resize_with(number + 1, || None);
            }
            let page = self.pages[number].get_or_insert_with(Page::empty);
            page.divide((address | bytes).trailing_zeros(), room);
            let size = 1 << page.shift;
            let value = part_of(whole.record.value.unbounded_shr(8 * done), 0, size);
            let part = Current { record: Record { value, ..whole.record }, ..whole };
            page.add(
                (((address + done) % PAGE) >> page.shift) as usize,
                part.site.kind,
                &part,
                room,
                conflicts,
            );
            done += size;
        }
        // Two writes of which only some bytes are equal are no writes of the same value.
        let found = &mut conflicts[earlier_conflicts..];
        let are_all_same = found.iter().all(|conflict| conflict.is_same_value);
        for conflict in found {
            conflict.is_same_value = are_all_same;
        }
    }
}

impl Page {
    fn empty() -> Box<Self> {
        Box::new(Self {
            shift: WORD_SHIFT,
            present: 0,
            record_counts: [0; PLANES],
            planes: Default::default(),
        })
    }

    fn clear(&mut self, room: &mut Room) {
        for plane in lanes_of(std::mem::take(&mut self.present)) {
            self.planes[plane].fill(Record::default());
            room.give_back(std::mem::take(&mut self.planes[plane]));
        }
        self.record_counts = [0; PLANES];
    }

    /// Makes the locations as small as `shift` says, if they are larger.
    fn divide(&mut self, shift: u32, room: &mut Room) {
        let Some(steps @ 1..) = self.shift.checked_sub(shift) else { return };
        let mut whole = std::mem::replace(self, Self { shift, ..*Self::empty() });
        for plane in lanes_of(whole.present) {
            for location in 0..(PAGE >> shift) as usize {
                let record = whole.planes[plane][location >> steps];
                if record.time != 0 {
                    let value = part_of(record.value, (location as u32 % (1 << steps)) << shift, 1 << shift);
                    self.put(plane, location, Record { value, ..record }, room);
                }
            }
        }
        whole.clear(room);
    }

    #[inline(always)]
    fn get(&self, plane: usize, location: usize) -> Option<Record> {
        self.planes[plane].get(location).copied().filter(|record| record.time != 0)
    }

    #[inline(always)]
    fn put(&mut self, plane: usize, location: usize, record: Record, room: &mut Room) {
        if self.present & 1 << plane == 0 {
            let Some(records) = room.take(self.shift) else { return };
            self.planes[plane] = records;
            self.present |= 1 << plane;
        }
        let slot = &mut self.planes[plane][location];
        self.record_counts[plane] += u16::from(slot.time == 0);
        *slot = record;
    }

    /// There must be a record.
    #[inline(always)]
    fn remove(&mut self, plane: usize, location: usize, room: &mut Room) {
        self.planes[plane][location].time = 0;
        self.record_counts[plane] -= 1;
        if self.record_counts[plane] == 0 {
            self.present &= !(1 << plane);
            room.give_back(std::mem::take(&mut self.planes[plane]));
        }
    }

    /// `kind` is that of `current`. The compiler makes a version for each that is a constant.
    #[inline(always)]
    fn add(
        &mut self,
        location: usize,
        kind: AccessKind,
        current: &Current<'_>,
        room: &mut Room,
        conflicts: &mut Vec<Conflict>,
    ) {
        let (own_planes, conflicting) = match kind {
            AccessKind::Read => (READS, WRITES | ATOMIC_WRITES),
            AccessKind::AtomicRead => (ATOMIC_READS, WRITES | ATOMIC_WRITES),
            AccessKind::Write => (WRITES, u16::MAX),
            AccessKind::AtomicWrite | AccessKind::AtomicUpdate => (ATOMIC_WRITES, u16::MAX),
        };
        let mut planes = self.present & conflicting;
        // Most reads have only one earlier write to look at.
        if kind == AccessKind::Read
            && planes == FIRST_WRITE
            && !current.tables.needs_availability
            && self
                .get(FIRST_WRITE.ilog2() as usize, location)
                .is_none_or(|write| current.happens_after(write))
        {
            planes = 0;
        }
        for plane in lanes_of(planes) {
            let Some(earlier) = self.get(plane, location) else { continue };
            if self.races(location, earlier, current) {
                let are_writes = kind == AccessKind::Write && 1 << plane & WRITES != 0;
                conflicts.push(Conflict {
                    earlier,
                    is_same_value: are_writes && earlier.value == current.record.value,
                });
            } else if kind == AccessKind::Write && 1 << plane & WRITES == 0 {
                // What is not ordered after the earlier access is not ordered after this write either.
                self.remove(plane, location, room);
            }
        }

        let first_plane = own_planes.trailing_zeros() as usize;
        let second_plane = first_plane + 1;
        let mut record = current.record;
        let second = self.get(second_plane, location);
        // Searching a clock at each try of a lock would take most of the run. So here the latest stay, which are least likely to be ordered.
        if kind.is_atomic() && !current.summary.is_all {
            let distance = |other: Record| current.agents.distance(other.agent, record.agent);
            let first = self.get(first_plane, location);
            if let Some(second) =
                second.filter(|&second| first.is_none_or(|first| distance(second) >= distance(first)))
            {
                self.put(first_plane, location, second, room);
            }
            return self.put(second_plane, location, record, room);
        }
        if current.tables.needs_availability && kind == AccessKind::Read {
            record.site = self.site_to_keep(location, current);
            // A private access races even with a read that happens before it, so another invocation's read stays while there is room.
            let is_of_other = |other: Record| other.agent != record.agent;
            if self.get(first_plane, location).is_some_and(is_of_other) && !second.is_some_and(is_of_other) {
                return self.put(second_plane, location, record, room);
            }
        }
        let Some(first) = self.get(first_plane, location).filter(|&first| !current.happens_after(first))
        else {
            self.put(first_plane, location, record, room);
            if second.is_some_and(|second| current.happens_after(second)) {
                self.remove(second_plane, location, room);
            }
            return;
        };
        let from_first = |other: Record| current.agents.distance(first.agent, other.agent);
        if second
            .is_none_or(|second| from_first(record) > from_first(second) || current.happens_after(second))
        {
            self.put(second_plane, location, record, room);
        }
    }

    #[inline(always)]
    fn races(&self, location: usize, earlier: Record, current: &Current<'_>) -> bool {
        if earlier.agent == current.record.agent {
            return false;
        }
        let site = current.site;
        if site.kind.is_atomic() {
            let earlier_site = &current.tables.sites[earlier.site as usize];
            let distance = current.agents.distance(earlier.agent, current.record.agent);
            if earlier_site.kind.is_atomic() && earlier_site.reach.min(site.reach) >= distance {
                return false;
            }
        }
        match current.tables.needs_availability {
            true => !self.is_location_ordered(location, earlier, current),
            false => !current.happens_after(earlier) && !current.follows_counter(earlier),
        }
    }

    /// As Vulkan's memory model defines it, for two invocations.
    fn is_location_ordered(&self, location: usize, earlier: Record, current: &Current<'_>) -> bool {
        let sites = &current.tables.sites;
        let earlier_site = &sites[earlier.site as usize];
        let is_ordered_with = |reaches| {
            current.known.covers(current.agents, earlier.agent, earlier.time, current.needs(earlier, reaches))
        };
        // Another access of the same invocation may have made the location available or visible.
        let reach_of = |agent: Agent, planes: u16, least: Level| {
            self.records_of(agent, planes, location)
                .map(|record| sites[record.site as usize].reach)
                .fold(least, Level::max)
        };
        !earlier_site.is_private
            && !current.site.is_private
            && (is_ordered_with([earlier_site.reach, current.site.reach])
                || is_ordered_with([
                    reach_of(earlier.agent, ATOMIC_WRITES, earlier_site.reach),
                    reach_of(current.record.agent, READS | ATOMIC_READS | ATOMIC_WRITES, current.site.reach),
                ]))
    }

    /// The site to record for a read, from those of its invocation. A private one stays, since nothing can order it. So does one
    /// that has made the location visible, since that holds for later reads too.
    fn site_to_keep(&self, location: usize, current: &Current<'_>) -> u32 {
        let earlier = self.records_of(current.record.agent, READS, location).map(|record| record.site);
        let rank = |site: &u32| {
            let site = &current.tables.sites[*site as usize];
            (site.is_private, site.reach)
        };
        earlier.chain([current.record.site]).max_by_key(rank).unwrap_or(current.record.site)
    }

    fn records_of(&self, agent: Agent, planes: u16, location: usize) -> impl Iterator<Item = Record> {
        let records = lanes_of(self.present & planes).filter_map(move |plane| self.get(plane, location));
        records.filter(move |record| record.agent == agent)
    }
}
