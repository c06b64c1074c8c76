//! Checks that a group comes to a barrier as one, and that an operand is the same across it.

use std::ops::Range;

use foldhash::HashMap;

use super::log::Cause;
use super::schedule::Strand;
use super::{Batch, World};
use crate::checks::Uniformity;
use crate::code::{Grid, GroupScope, Label};
use crate::finding::{Demand, Divergence, Problem};
use crate::lanes::Mask;
use spirv_asm_ir::{Handle, Place};

/// What the checks remember of a batch.
pub struct Convergence {
    /// By the position of a branch and one of its targets: the last time that only some lanes went there.
    splits: HashMap<(u32, u32), Split>,
    split_count: u64,
    /// The lanes of the groups that have had a finding. What follows in those would only repeat it.
    has_diverged: Mask,
}

struct Split {
    /// How many came before it.
    turn: u64,
    sides: [Mask; 2],
}

impl Convergence {
    pub fn new(grid: Grid) -> Self {
        Self { splits: HashMap::default(), split_count: 0, has_diverged: Mask::none(grid.lanes()) }
    }

    /// `lanes` are those of a strand that go to `target`, from the branch that it has just come to.
    pub fn note_branch(&mut self, strand: &Strand, target: Label, lanes: &Mask) {
        let sides = [lanes.clone(), strand.lanes.without(lanes)];
        self.splits.insert((strand.next - 1, target.0), Split { turn: self.split_count, sides });
        self.split_count += 1;
    }

    /// The position of the last branch that has parted some lanes of `group` that have `arrived` from some that have not.
    fn parting_branch(&self, group: Range<usize>, arrived: &Mask) -> Option<u32> {
        let has_arrived =
            |side: &Mask| side.count_in(group.clone()) > side.without(arrived).count_in(group.clone());
        let has_missing = |side: &Mask| side.without(arrived).has_any_of(group.clone());
        let parts_them = |Split { sides: [first, second], .. }: &Split| {
            has_arrived(first) && has_missing(second) || has_arrived(second) && has_missing(first)
        };
        let parting = self.splits.iter().filter(|(_, split)| parts_them(split));
        parting.max_by_key(|(_, split)| split.turn).map(|(&(position, _), _)| position)
    }
}

impl Batch<'_> {
    fn is_in_lockstep(&self) -> bool {
        self.schedule.is_in_lockstep && self.convergence.has_diverged.is_empty()
    }

    pub(super) fn check_together(
        &mut self,
        scope: GroupScope,
        needs_lockstep: bool,
        instruction: Handle,
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        let grid = self.code.grid;
        if mask.count() == self.groups.len() * grid.workgroup_size()
            || needs_lockstep && !self.schedule.is_in_lockstep
        {
            return;
        }
        for group in grid.groups_of(scope) {
            let size = group.len();
            let arrived = mask.count_in(group.clone());
            if arrived == 0 || arrived == size || self.convergence.has_diverged.has_any_of(group.clone()) {
                continue;
            }
            self.convergence.has_diverged.set_range(group.clone(), true);
            let branch = self.convergence.parting_branch(group.clone(), mask);
            let branch = branch.map(|position| self.code.origins[position as usize]);
            world.find(Cause::Divergence(branch.unwrap_or(instruction)), 1, || {
                let [first, missing] = [true, false]
                    .map(|is_here| group.clone().find(|&lane| mask.contains(lane) == is_here).unwrap_or(0));
                let problem = Problem::Divergence(Divergence {
                    scope,
                    arrived,
                    size,
                    missing: self.global_id(missing),
                    branch,
                });
                self.finding(first, Place { instruction, word: 0 }, problem)
            });
        }
    }

    pub(super) fn check_uniform(&self, uniformity: &Uniformity, mask: &Mask, world: &mut World<'_>) {
        let &Uniformity { ref registers, size, operand, demand, needs_lockstep } = uniformity;
        if needs_lockstep && !self.is_in_lockstep() {
            return;
        }
        let differ = |first: usize, other: usize| {
            let value = |register, lane| self.registers.get(register, lane);
            match (demand, &registers[..]) {
                // Only the buffers of one array count, and none that a bad index has led to.
                (Demand::Descriptor, &[object, blame]) => {
                    let [root, other_root] =
                        [first, other].map(|lane| self.code.objects.get(value(object, lane)).root);
                    value(object, first) != value(object, other)
                        && root == other_root
                        && value(blame, first) | value(blame, other) == 0
                }
                _ => registers.iter().any(|&register| value(register, first) != value(register, other)),
            }
        };
        let mask = self.undefined.defined_lanes(registers.iter().copied(), mask);
        for group in self.code.grid.groups_of_size(size) {
            let mut lanes = group.filter(|&lane| mask.contains(lane));
            if let Some(first) = lanes.next()
                && let Some(other) = lanes.find(|&other| differ(first, other))
            {
                let problem = Problem::NonUniform { demand, other: self.global_id(other) };
                world.find(Cause::NonUniform(operand.instruction), 1, || {
                    self.finding(first, operand, problem)
                });
            }
        }
    }
}
