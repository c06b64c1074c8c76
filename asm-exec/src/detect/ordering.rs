//! Happens-before, as Vulkan's "Memory Model" appendix defines it. The other memory models are that one with less to ask for.
//!
//! A batch has a time, which advances at each barrier and each release. An invocation's [`Knowledge`] says up to which time the
//! accesses of another invocation, or of a whole subgroup or workgroup, happen before its own. A barrier thus adds one entry,
//! which all its invocations share. Only releases and acquires through atomics give them clocks of their own.

use std::ops::Range;
use std::slice;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::agents::{Agent, Agents};
use super::knowledge::{Knowledge, LastJoins, Needs, OwnTimes};
use super::per_lane::PerLane;
use crate::checks::{Level, MemoryClass, Semantics};
use crate::code::{Grid, GroupScope};
use crate::lanes::Mask;
use spirv_asm_ir::Handle;

/// The scopes through which invocations can synchronize.
const LEVELS: [Level; 3] = [Level::Subgroup, Level::Workgroup, Level::Dispatch];

/// Each of [`LEVELS`] up to this one, with its position.
fn levels_within(scope: Level) -> impl Iterator<Item = (usize, Level)> {
    LEVELS.into_iter().enumerate().take(scope as usize)
}

/// What a release passes on. It does not name its invocation, so that many can share it.
#[derive(Clone, Default)]
struct Release {
    knowledge: Knowledge,
    times: OwnTimes,
}

impl Release {
    fn is_empty(&self) -> bool {
        self.times.released == 0 && self.knowledge.is_empty()
    }
}

/// An invocation's state for one class of memory.
#[derive(Clone, Default)]
struct ClassState {
    known: Knowledge,
    /// The time of its last `MakeAvailable`.
    available: u32,
    /// For each of [`LEVELS`], its last release barrier of at least that scope. An atomic write or a control barrier passes it on.
    fenced: [Release; 3],
    /// For each of [`LEVELS`], what atomic reads and control barriers have brought, and an acquire barrier has yet to take.
    pending: [Knowledge; 3],
}

impl ClassState {
    fn release(&mut self, semantics: Semantics, now: u32) -> Release {
        if semantics.makes_available {
            self.available = now;
            self.known.make_available();
        }
        Release {
            knowledge: self.known.clone(),
            times: OwnTimes { released: now, available: self.available },
        }
    }

    fn release_barrier(&mut self, semantics: Semantics, class: usize, now: u32) {
        if !semantics.releases || !semantics.classes[class] || semantics.scope == Level::Invocation {
            return;
        }
        // GLSL's `memoryBarrierShared` has `Device` scope, though no other workgroup has a use for what it releases.
        let widest =
            if class == MemoryClass::Workgroup as usize { Level::Workgroup } else { Level::Dispatch };
        let release = self.release(semantics, now);
        self.fenced[..semantics.scope.min(widest) as usize].fill(release);
    }

    fn acquire_barrier(&mut self, semantics: Semantics, class: usize) {
        if !semantics.acquires || !semantics.classes[class] {
            return;
        }
        for pending in &mut self.pending[..semantics.scope as usize] {
            self.known.join(&std::mem::take(pending));
        }
        self.make_visible(semantics);
    }

    fn make_visible(&mut self, semantics: Semantics) {
        if semantics.makes_visible {
            self.known.make_visible();
        }
    }
}

/// A control barrier that an invocation has passed.
#[derive(Clone, Copy)]
pub struct PassedBarrier {
    pub instruction: Handle,
    pub scope: GroupScope,
    pub semantics: Semantics,
    pub time: u32,
}

#[derive(Clone, Default)]
struct State {
    classes: [ClassState; 2],
    /// The last of each [`GroupScope`].
    barriers: [Option<PassedBarrier>; 2],
}

impl State {
    /// What a barrier acquires, it also releases.
    fn fence(&mut self, semantics: Semantics, now: u32) {
        for (class, own) in self.classes.iter_mut().enumerate() {
            own.acquire_barrier(semantics, class);
            own.release_barrier(semantics, class, now);
        }
    }
}

/// What the release sequences of one atomic location pass on: for each group that may acquire it, and for each class of memory.
#[derive(Default)]
pub struct Released(HashMap<u64, [Knowledge; 2]>);

/// What each invocation of a batch knows.
pub struct Ordering {
    pub agents: Agents,
    /// It starts at 1. If it ever reaches its maximum, all later accesses count as ordered.
    pub now: u32,
    /// For each lane.
    pub of_lanes: Vec<Agent>,
    states: PerLane<State>,
    grid: Grid,
    workgroup_size: usize,
    /// For each class. All that spin on a lock acquire the same again and again.
    last_joins: [LastJoins; 2],
    /// Whether a control barrier acquires only what its semantics name. GLSL's `memoryBarrierBuffer(); barrier();` relies on more.
    is_strict: bool,
}

impl Ordering {
    pub fn new(grid: Grid, is_strict: bool) -> Self {
        Self {
            agents: Agents::of(grid),
            now: 1,
            of_lanes: Vec::new(),
            states: PerLane::new(),
            grid,
            workgroup_size: grid.workgroup_size(),
            last_joins: Default::default(),
            is_strict,
        }
    }

    pub fn start(&mut self, workgroups: Range<u32>) {
        let agents = self.agents;
        self.now = 1;
        self.of_lanes.clear();
        for workgroup in workgroups {
            self.of_lanes
                .extend((0..self.grid.workgroup_size() as u32).map(|index| agents.agent(workgroup, index)));
        }
        self.states.reset(self.of_lanes.len());
    }

    pub fn advance(&mut self) {
        self.now = self.now.saturating_add(1);
    }

    #[inline(always)]
    pub fn known(&self, lane: usize, class: MemoryClass) -> &Knowledge {
        &self.states[lane].classes[class as usize].known
    }

    /// Whether an acquire barrier would order an access before a lane's next.
    pub fn is_pending(&self, lane: usize, class: MemoryClass, agent: Agent, time: u32) -> bool {
        let pending = &self.states[lane].classes[class as usize].pending;
        pending.iter().any(|pending| pending.covers(self.agents, agent, time, Needs::default()))
    }

    pub fn last_barrier(&self, lane: usize, scope: GroupScope) -> Option<PassedBarrier> {
        self.states[lane].barriers[scope as usize]
    }

    /// The lanes from the start of a range on that are in one workgroup and know the same.
    #[inline(always)]
    pub fn first_run(&self, lanes: Range<usize>) -> Range<usize> {
        let (_, index) = self.agents.workgroup_and_index(self.of_lanes[lanes.start]);
        let end_of_workgroup = lanes.start - index as usize + self.workgroup_size;
        self.states.first_run(lanes.start..lanes.end.min(end_of_workgroup))
    }

    fn change(&mut self, lanes: &[Range<usize>], mut change: impl FnMut(&mut State)) {
        for range in lanes {
            self.states.change(range.clone(), &mut change);
        }
    }

    pub fn fence(&mut self, mask: &Mask, semantics: Semantics) {
        let now = self.now;
        self.change(&mask.ranges_in(0..self.of_lanes.len()), |state| state.fence(semantics, now));
        self.advance();
    }

    /// A workgroup counts as whole even if it is not. That has a finding of its own, which no race should repeat.
    pub fn barrier(&mut self, mask: &Mask, instruction: Handle, scope: GroupScope, semantics: Semantics) {
        let barrier = PassedBarrier { instruction, scope, semantics, time: self.now };
        for group in self.grid.groups_of(scope).filter(|group| mask.has_any_of(group.clone())) {
            let lanes = match scope {
                GroupScope::Workgroup => smallvec![group.clone()],
                GroupScope::Subgroup => mask.ranges_in(group.clone()),
            };
            self.change(&lanes, |state| state.fence(semantics, barrier.time));
            if scope == GroupScope::Workgroup && self.has_subgroup_release(group.clone(), semantics) {
                let size = self.grid.subgroup_size as usize;
                for first in group.clone().step_by(size) {
                    let subgroup = first..group.end.min(first + size);
                    self.exchange(slice::from_ref(&subgroup), true, Level::Subgroup, barrier);
                }
            }
            self.exchange(&lanes, lanes[0] == group, scope.into(), barrier);
        }
        self.advance();
    }

    /// Whether a control barrier itself acquires what its invocations have released at this level.
    fn acquires_at_once(&self, semantics: Semantics, class: usize, level: Level) -> bool {
        !self.is_strict || semantics.acquires && semantics.classes[class] && semantics.scope >= level
    }

    /// Whether the subgroups of a workgroup have something to exchange that the exchange of the whole would not cover.
    fn has_subgroup_release(&self, workgroup: Range<usize>, semantics: Semantics) -> bool {
        self.states.runs(workgroup).any(|(_, state)| {
            state.classes.iter().enumerate().any(|(class, own)| {
                let [narrow, wide, _] = &own.fenced;
                let is_covered =
                    narrow.times == wide.times && self.acquires_at_once(semantics, class, Level::Workgroup);
                !narrow.is_empty() && !is_covered
            })
        })
    }

    /// Lets the lanes of one group at a control barrier acquire what they have released to each other.
    fn exchange(&mut self, lanes: &[Range<usize>], is_whole: bool, level: Level, barrier: PassedBarrier) {
        let PassedBarrier { semantics, time, .. } = barrier;
        let position = level as usize - 1;
        let runs =
            SmallVec::<[_; 2]>::from_iter(lanes.iter().flat_map(|range| self.states.runs(range.clone())));
        let whole = is_whole.then_some(level);
        let released = [0, 1].map(|class| self.pooled(&runs, whole, class, position));
        let at_once = [0, 1].map(|class| self.acquires_at_once(semantics, class, level));
        // In GLSL and OpenCL C, one invocation's atomic may stand for the memory barriers that the others have on the far
        // side of a control barrier.
        let mut wider = <[[[Knowledge; 2]; 3]; 2]>::default();
        for (class, wider) in wider.iter_mut().enumerate().filter(|_| !self.is_strict) {
            for (position, [fenced, pending]) in wider.iter_mut().enumerate().skip(position + 1) {
                *fenced = self.pooled(&runs, whole, class, position);
                for (_, state) in &runs {
                    pending.join(&state.classes[class].pending[position]);
                }
            }
        }
        drop(runs);
        self.change(lanes, |state| {
            for (class, own) in state.classes.iter_mut().enumerate() {
                let target = if at_once[class] { &mut own.known } else { &mut own.pending[position] };
                target.join(&released[class]);
                for (position, [fenced, pending]) in wider[class].iter().enumerate().skip(position + 1) {
                    own.fenced[position].knowledge.join(fenced);
                    own.pending[position].join(pending);
                }
            }
            state.fence(semantics, time);
            // All that could acquire these have done so, and relaxed atomics need not pass them on.
            for class in (0..2).filter(|&class| at_once[class] && is_whole) {
                state.classes[class].fenced[..=position].fill(Release::default());
            }
            state.barriers[barrier.scope as usize] = Some(barrier);
        });
    }

    /// What some lanes have released through barriers, at the level with this position. `whole` is set if they are a whole group.
    fn pooled(
        &self,
        runs: &[(Range<usize>, &State)],
        whole: Option<Level>,
        class: usize,
        position: usize,
    ) -> Knowledge {
        let releases = runs.iter().map(|(lanes, state)| (lanes, &state.classes[class].fenced[position]));
        let mut pooled = Knowledge::default();
        let mut of_all = OwnTimes::default();
        if let Some(level) = whole {
            let times = releases.clone().map(|(_, release)| release.times);
            of_all.released = times.clone().map(|times| times.released).min().unwrap_or(0);
            of_all.available = times.map(|times| times.available).min().unwrap_or(0);
            pooled.add(self.agents.key(self.of_lanes[runs[0].0.start], level), of_all);
        }
        for (lanes, release) in releases {
            pooled.join(&release.knowledge);
            if release.times != of_all {
                for &agent in &self.of_lanes[lanes.clone()] {
                    pooled.add(self.agents.key(agent, Level::Invocation), release.times);
                }
            }
        }
        pooled
    }

    /// A lane reads an atomic location. `released` is what the value that it finds passes on.
    pub fn read_atomic(&mut self, lane: usize, semantics: Semantics, released: Option<&Released>) {
        let agent = self.of_lanes[lane];
        for (position, level) in levels_within(semantics.scope) {
            let Some(found) = released.and_then(|released| released.0.get(&self.agents.key(agent, level)))
            else {
                continue;
            };
            for (class, own) in self.states.own(lane).classes.iter_mut().enumerate() {
                let acquires = semantics.acquires && semantics.classes[class];
                let target = if acquires { &mut own.known } else { &mut own.pending[position] };
                target.join_again(&found[class], &mut self.last_joins[class]);
            }
        }
        for class in (0..2).filter(|&class| semantics.makes_visible && semantics.classes[class]) {
            self.states.own(lane).classes[class].make_visible(semantics);
        }
    }

    /// Whether an atomic write of this lane would pass anything on.
    #[inline]
    pub fn has_release(&self, lane: usize, semantics: Semantics) -> bool {
        semantics.releases
            || self.states[lane].classes.iter().flat_map(|own| &own.fenced).any(|fence| !fence.is_empty())
    }

    /// A lane writes an atomic location. Returns how far it releases each class. No acquire is narrower than `narrowest`.
    pub fn write_atomic(
        &mut self,
        lane: usize,
        semantics: Semantics,
        narrowest: Level,
        released: &mut Released,
    ) -> [Level; 2] {
        let agent = self.of_lanes[lane];
        [0, 1].map(|class| {
            let own_release = (semantics.releases && semantics.classes[class])
                .then(|| self.states.own(lane).classes[class].release(semantics, self.now));
            let fenced = &self.states[lane].classes[class].fenced;
            let release_at = |position: usize| own_release.as_ref().unwrap_or(&fenced[position]);
            let mut widest = Level::Invocation;
            for (position, level) in levels_within(semantics.scope) {
                let release @ Release { knowledge, times } = release_at(position);
                let has_wider = level < semantics.scope && release_at(position + 1).times == *times;
                if release.is_empty() || has_wider && level < narrowest {
                    continue;
                }
                let target = &mut released.0.entry(self.agents.key(agent, level)).or_default()[class];
                target.join(knowledge);
                target.add(self.agents.key(agent, Level::Invocation), *times);
                widest = level;
            }
            widest
        })
    }
}
