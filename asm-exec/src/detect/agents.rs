//! Numbers the invocations of a dispatch, so that their groups are runs of bits.

use crate::checks::Level;
use crate::code::Grid;

/// An invocation of a dispatch. The low bits are its local index, and the others the number of its workgroup.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Agent(pub u32);

/// How the agents of a dispatch are numbered.
#[derive(Clone, Copy)]
pub struct Agents {
    /// For each [`Level`], the low bits in which the agents of one group differ.
    bits: [u32; 4],
}

impl Agents {
    pub fn of(grid: Grid) -> Self {
        let local = grid.workgroup_size().next_power_of_two().ilog2();
        Self { bits: [0, grid.subgroup_size.ilog2().min(local), local, u32::BITS] }
    }

    pub fn agent(self, workgroup: u32, local_index: u32) -> Agent {
        Agent(workgroup << self.bits[Level::Workgroup as usize] | local_index)
    }

    /// The inverse of [`Self::agent`].
    pub fn workgroup_and_index(self, Agent(agent): Agent) -> (u32, u32) {
        let bits = self.bits[Level::Workgroup as usize];
        (agent >> bits, agent & ((1 << bits) - 1))
    }

    /// Stands for the group of this level that an agent is in.
    #[inline(always)]
    pub fn key(self, Agent(agent): Agent, level: Level) -> u64 {
        (level as u64) << 32 | u64::from(agent) >> self.bits[level as usize]
    }

    #[inline(always)]
    pub fn share_workgroup(self, first: Agent, second: Agent) -> bool {
        (first.0 ^ second.0) >> self.bits[Level::Workgroup as usize] == 0
    }

    /// The smallest group that holds both.
    #[inline(always)]
    pub fn distance(self, first: Agent, second: Agent) -> Level {
        let differences = first.0 ^ second.0;
        match differences {
            0 => Level::Invocation,
            _ if !self.share_workgroup(first, second) => Level::Dispatch,
            _ if differences >> self.bits[Level::Subgroup as usize] != 0 => Level::Workgroup,
            _ => Level::Subgroup,
        }
    }
}
