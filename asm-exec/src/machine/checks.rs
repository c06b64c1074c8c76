//! Runs the operations that were added for the detectors.

use super::log::Cause;
use super::{Batch, World};
use crate::checks::{Check, Uninitialized};
use crate::detect::undefined::Undefined;
use crate::finding::{Behavior, Forbidden, Problem};
use crate::lanes::{Active, Mask, Register};
use spirv_asm_ir::{Handle, Place};

impl Batch<'_> {
    /// `position` is that of its operation.
    #[inline(never)]
    pub(super) fn check(&mut self, check: &Check, position: u32, mask: &Mask, world: &mut World<'_>) {
        let instruction = self.code.origins[position as usize];
        match *check {
            Check::Undefine { when, ref registers, source } => self.undefine(when, registers, source, mask),
            Check::Uninitialize { first, ref variable } => self.uninitialize(first, variable, mask),
            Check::Forbid { when, what } => self.forbid(when, what, instruction, mask, world),
            Check::Pointer(ref check) => self.check_pointer(check, mask, world),
            Check::Alias(ref alias) => self.check_alias(alias, mask, world),
            Check::ForgetAliases { group } => self.aliases.forget(group, mask),
            Check::Uniform(ref uniformity) => self.check_uniform(uniformity, mask, world),
            Check::Together { scope, needs_lockstep } => {
                self.check_together(scope, needs_lockstep, instruction, mask, world);
            }
            Check::Fence(_) | Check::Barrier { .. } if !world.looks_for_races() => {}
            Check::Fence(semantics) => self.races.ordering.fence(mask, semantics),
            Check::Barrier { scope, semantics } => {
                self.races.ordering.barrier(mask, instruction, scope, semantics)
            }
        }
    }

    /// The lanes of `mask` in which a Boolean is true, or `None` if there are none. It leaves out those in which the Boolean is
    /// itself undefined, since that has an earlier cause.
    fn where_true(&self, condition: Register, mask: &Mask) -> Option<Mask> {
        self.registers.has_bits(condition, u32::MAX, mask).then(|| {
            let mut active = Active::none(self.code.grid.lanes());
            active.set(mask);
            self.undefined.defined_lanes([condition], &active.where_true(&self.registers, condition))
        })
    }

    fn undefine(&mut self, when: Register, registers: &[(Register, u32)], source: u32, mask: &Mask) {
        let Some(lanes) = self.where_true(when, mask) else { return };
        for &(register, bits) in registers {
            self.undefined.fill(register, &lanes, Undefined::new(bits, source));
        }
    }

    fn uninitialize(&mut self, first: Register, variable: &Uninitialized, mask: &Mask) {
        for (word, bits) in (0..).zip(variable.words()) {
            self.undefined.fill(first.plus(word), mask, Undefined::new(bits, variable.source));
        }
    }

    /// Reports undefined behaviour in the lanes where a condition is true.
    fn forbid(
        &self,
        when: Register,
        what: Forbidden,
        instruction: Handle,
        mask: &Mask,
        world: &mut World<'_>,
    ) {
        let Some(lanes) = self.where_true(when, mask) else { return };
        if let Some(first) = lanes.lanes().next() {
            let place = Place { instruction, word: 0 };
            let finding =
                || self.finding(first, place, Problem::UndefinedBehavior(Behavior::Forbidden(what)));
            world.find(Cause::UndefinedBehavior(instruction), lanes.count(), finding);
        }
    }
}
