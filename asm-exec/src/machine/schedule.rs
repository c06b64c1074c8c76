//! Where each invocation of a batch stands, and which run next.
//!
//! The invocations that are furthest behind run first, and those that meet at one place go on together. With the layout of
//! the code, that reconverges them at merge blocks in a shader, and at post-dominators at the latest in a kernel.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::SmallVec;

use crate::code::{Grid, GroupScope};
use crate::lanes::Mask;

/// Invocations that stand at one place, in one chain of calls.
pub struct Strand {
    /// The position of each call that has not returned, the outermost first.
    pub calls: SmallVec<[u32; 4]>,
    /// The position of the next operation.
    pub next: u32,
    pub lanes: Mask,
    /// Whether its last branch went back to the start of a loop.
    pub has_looped: bool,
}

impl Strand {
    /// The order that their places would have if every call were inlined.
    #[inline(always)]
    fn compare(&self, other: &Self) -> Ordering {
        let [own, others] = [&self.calls[..], &other.calls[..]];
        let shared = own.iter().zip(others).take_while(|(own, other)| own == other).count();
        let place = |calls: &[u32], next| (calls.get(shared).copied().unwrap_or(next), calls.len());
        place(own, self.next).cmp(&place(others, other.next))
    }
}

pub struct Schedule {
    /// One for each place. The one that is furthest behind comes last.
    strands: Vec<Strand>,
    /// The lanes that have not ended.
    live: Mask,
    /// Those that have passed a barrier which others of their workgroup have yet to reach.
    waiting: Mask,
    /// Those that have given way to the others.
    asleep: Mask,
    /// Those that have had a turn since [`Self::take_has_run_all`].
    has_run: Mask,
    /// Whether no lane has ever been asleep. Those that stand at one place are then in the same trip of each loop.
    pub is_in_lockstep: bool,
}

impl Schedule {
    pub fn new(lanes: usize) -> Self {
        let none = Mask::none(lanes);
        Self {
            strands: Vec::new(),
            live: none.clone(),
            waiting: none.clone(),
            asleep: none.clone(),
            has_run: none,
            is_in_lockstep: true,
        }
    }

    /// The first `count` lanes start at `position`.
    pub fn start(&mut self, position: u32, count: usize) {
        for mask in [&mut self.live, &mut self.waiting, &mut self.asleep, &mut self.has_run] {
            mask.clear();
        }
        self.live.set_range(0..count, true);
        self.is_in_lockstep = true;
        self.strands.clear();
        self.strands.push(Strand {
            calls: SmallVec::new(),
            next: position,
            lanes: self.live.clone(),
            has_looped: false,
        });
    }

    /// Each live lane with the operation at which it stands, and whether it waits there for others.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, u32, bool)> {
        self.strands.iter().rev().enumerate().flat_map(move |(turn, strand)| {
            strand.lanes.lanes().map(move |lane| match self.waiting.contains(lane) {
                true => (lane, strand.next - 1, true),
                false => (lane, strand.next, turn > 0 && !strand.has_looped),
            })
        })
    }

    pub fn has_live(&self, lanes: Range<usize>) -> bool {
        self.live.has_any_of(lanes)
    }

    /// The calls, the next operation and the lanes of each strand.
    pub fn places(&self) -> impl Iterator<Item = (&[u32], u32, &[u64])> {
        self.strands.iter().map(|strand| (&strand.calls[..], strand.next, strand.lanes.words()))
    }

    /// Whether each lane that does not wait at a barrier has had a turn since the last call.
    pub fn take_has_run_all(&mut self) -> bool {
        let has_run_all = self.live.without(&self.waiting).without(&self.has_run).is_empty();
        self.has_run.clear();
        has_run_all
    }

    /// `None` if no lane can run.
    pub fn take_next(&mut self) -> Option<Strand> {
        for position in (0..self.strands.len()).rev() {
            let strand = &mut self.strands[position];
            let mut ready = strand.lanes.without(&self.waiting);
            ready.remove(&self.asleep);
            self.has_run.add(&ready);
            if ready == strand.lanes {
                return Some(self.strands.remove(position));
            }
            if !ready.is_empty() {
                strand.lanes.remove(&ready);
                return Some(Strand { calls: strand.calls.clone(), lanes: ready, ..*strand });
            }
        }
        None
    }

    #[inline]
    pub fn is_before_all(&self, strand: &Strand) -> bool {
        self.strands.last().is_none_or(|earliest| strand.compare(earliest).is_lt())
    }

    pub fn insert(&mut self, strand: Strand) {
        match self.strands.binary_search_by(|other| strand.compare(other)) {
            Ok(position) => self.strands[position].lanes.add(&strand.lanes),
            Err(position) => self.strands.insert(position, strand),
        }
    }

    /// Returns whether the lanes are the whole batch, and so go on at once. An invocation that has ended counts as having arrived.
    pub fn arrive_at_barrier(&mut self, lanes: &Mask, grid: Grid) -> bool {
        let are_all = *lanes == self.live;
        if !are_all {
            self.waiting.add(lanes);
            self.release(grid);
        }
        are_all
    }

    pub fn end(&mut self, lanes: &Mask, grid: Grid) {
        self.live.remove(lanes);
        if !self.waiting.is_empty() {
            self.release(grid);
        }
    }

    /// Lets each workgroup go on in which all wait.
    fn release(&mut self, grid: Grid) {
        let on_their_way = self.live.without(&self.waiting);
        for lanes in grid.groups_of(GroupScope::Workgroup) {
            if !on_their_way.has_any_of(lanes.clone()) {
                self.waiting.set_range(lanes, false);
            }
        }
    }

    /// Those of `lanes` in whose subgroups others sleep, if there are any.
    pub fn parted_from_sleepers(&self, lanes: &Mask, grid: Grid) -> Option<Mask> {
        if self.asleep.is_empty() {
            return None;
        }
        let mut parted = lanes.clone();
        for subgroup in
            grid.groups_of(GroupScope::Subgroup).filter(|subgroup| !self.asleep.has_any_of(subgroup.clone()))
        {
            parted.set_range(subgroup, false);
        }
        (!parted.is_empty()).then_some(parted)
    }

    pub fn put_to_sleep(&mut self, lanes: &Mask) {
        self.asleep.add(lanes);
        self.is_in_lockstep = false;
    }

    /// Returns whether any lane was asleep.
    pub fn wake_all(&mut self) -> bool {
        let had_sleepers = !self.asleep.is_empty();
        self.asleep.clear();
        had_sleepers
    }
}
