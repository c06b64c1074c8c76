//! Which accesses of other invocations happen before some point, and which of them are available and visible there.

use super::agents::{Agent, Agents};
use super::clock::{Clock, LastJoin};
use crate::checks::Level;

/// One for each clock that passes between invocations.
pub type LastJoins = [LastJoin; 6];

/// What a write needs from barriers and atomics to be available, or to be visible, beyond happening before another access.
#[derive(Clone, Copy, Default)]
pub enum Need {
    /// The access sees to that itself.
    #[default]
    Nothing,
    /// The access does so in too narrow a scope, and another invocation can go on from there.
    AnyInvocation,
    OwnInvocation,
}

#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub availability: Need,
    pub visibility: Need,
}

/// The accesses to one class of memory that happen before some point.
///
/// Availability and visibility pass on with any release, whatever its scope. That takes in every chain of them, and a few orders
/// that Vulkan does not promise.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// By the [`Need`] of visibility that has been met, and then by that of availability.
    clocks: [[Clock; 3]; 3],
}

/// What some [`Knowledge`] says about the own workgroup as a whole.
#[derive(Clone, Copy)]
pub struct Summary {
    pub workgroup_time: u32,
    /// Whether it says nothing else, as when there have been only barriers of whole workgroups.
    pub is_all: bool,
}

impl Knowledge {
    /// A summary for the agents of one workgroup, which answers most questions without a search.
    #[inline(always)]
    pub fn summary(&self, agents: Agents, agent: Agent) -> Summary {
        let clock = &self.clocks[0][0];
        let workgroup_time = clock.get(agents.key(agent, Level::Workgroup));
        Summary { workgroup_time, is_all: clock.is_empty() || workgroup_time != 0 && clock.has_one_key() }
    }

    /// Whether it has the access that an agent made at this time.
    #[inline(always)]
    pub fn covers(&self, agents: Agents, agent: Agent, time: u32, needs: Needs) -> bool {
        let clock = &self.clocks[needs.visibility as usize][needs.availability as usize];
        !clock.is_empty()
            && (clock.get(agents.key(agent, Level::Workgroup)) >= time
                || clock.get(agents.key(agent, Level::Invocation)) >= time
                || clock.get(agents.key(agent, Level::Subgroup)) >= time)
    }

    pub fn is_empty(&self) -> bool {
        self.clocks[0][0].is_empty()
    }

    /// The clocks that pass from one invocation to another.
    fn shared(&self) -> &[Clock] {
        self.clocks[..Need::OwnInvocation as usize].as_flattened()
    }

    pub fn join(&mut self, other: &Self) {
        for (own, other) in self.clocks.as_flattened_mut().iter_mut().zip(other.shared()) {
            own.join(other);
        }
    }

    /// As [`Self::join`], with the last join of each clock.
    pub fn join_again(&mut self, other: &Self, last_joins: &mut LastJoins) {
        for ((own, other), last) in
            self.clocks.as_flattened_mut().iter_mut().zip(other.shared()).zip(last_joins)
        {
            last.join(own, other);
        }
    }

    pub fn make_available(&mut self) {
        self.clocks[0][Need::AnyInvocation as usize] = self.clocks[0][0].clone();
    }

    pub fn make_visible(&mut self) {
        let [known, visible @ ..] = &mut self.clocks;
        visible.fill(known.clone());
    }

    pub fn add(&mut self, key: u64, times: OwnTimes) {
        self.clocks[0][0].raise(key, times.released);
        for clock in &mut self.clocks[0][1..] {
            clock.raise(key, times.available);
        }
    }
}

/// Up to when an invocation's own accesses are released, and up to when they are available. 0 stands for never.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct OwnTimes {
    pub released: u32,
    pub available: u32,
}
