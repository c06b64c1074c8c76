//! The orders that a seed chooses: of the batches, and of the invocations within one.
//!
//! Races are found by what orders two accesses, not by which ran first. But which accesses run at all can depend on the values
//! that atomics give. So before each atomic and after each barrier, a random part of the invocations sleeps while the others go on.

use fastrand::Rng;

use super::Batch;
use super::schedule::Strand;
use super::spinning::whole_subgroups;
use crate::code::GroupScope;

/// How often the invocations of one batch are parted. It bounds what a seeded order costs.
const PREEMPTIONS: u32 = 64;

/// The number of the batch that starts at this turn.
pub fn batch_at(turn: u32, count: u32, seed: u64) -> u32 {
    if seed == 0 {
        return turn;
    }
    // The multiples of a prime that is above any count take each remainder once.
    const STEPS: [u64; 4] = [4_294_967_291, 4_294_967_279, 4_294_967_231, 4_294_967_197];
    let mut random = Rng::with_seed(seed);
    let step = STEPS[random.u8(..4) as usize];
    let forward = ((u64::from(turn) * step + u64::from(random.u32(..count))) % u64::from(count)) as u32;
    if random.bool() { forward } else { count - 1 - forward }
}

pub struct Preemption {
    random: Rng,
    pub left: u32,
}

impl Preemption {
    pub fn new(seed: u64, batch: u32) -> Self {
        Self { random: Rng::with_seed(Rng::with_seed(seed).u64(..) ^ u64::from(batch)), left: PREEMPTIONS }
    }
}

impl Batch<'_> {
    /// Returns whether the strand stays whole. If not, it comes here again, and so may be parted further.
    pub(super) fn preempt(&mut self, strand: &mut Strand) -> bool {
        let Preemption { random, left } = &mut self.preemption;
        if *left == 0 || random.u8(..3) == 0 {
            return true;
        }
        *left -= 1;
        if random.u8(..3) == 0 {
            self.schedule.wake_all();
        }
        let grid = self.code.grid;
        let mut sleepers = strand.lanes.clone();
        // Parting a subgroup would change what its operations give.
        let keeps_subgroups = self.code.observes_convergence;
        match random.u8(..3) {
            0 if !keeps_subgroups => {
                for lane in strand.lanes.lanes() {
                    sleepers.set_range(lane..lane + 1, random.bool());
                }
            }
            1 if !keeps_subgroups => {
                let runner =
                    strand.lanes.lanes().nth(random.u32(..strand.lanes.count() as u32) as usize).unwrap_or(0);
                sleepers.set_range(runner..runner + 1, false);
            }
            _ => {
                let scope = if random.bool() { GroupScope::Subgroup } else { GroupScope::Workgroup };
                for group in grid.groups_of(scope).filter(|_| random.bool()) {
                    sleepers.set_range(group, false);
                }
            }
        }
        self.schedule.put_to_sleep(&if keeps_subgroups {
            whole_subgroups(&sleepers, grid)
        } else {
            sleepers
        });
        strand.next -= 1;
        false
    }
}

#[test]
fn each_batch_starts_once() {
    for (count, seed) in (1..40).flat_map(|count| (0..20).map(move |seed| (count, seed))) {
        let mut numbers = Vec::from_iter((0..count).map(|turn| batch_at(turn, count, seed)));
        numbers.sort();
        assert!(numbers.into_iter().eq(0..count), "{count} batches with seed {seed}");
    }
}
