//! The values of the built-in variables.

use super::support::workgroup_size;
use super::values::{Number, Word, words};
use super::{Lowered, Lowering, malformed, refuse};
use crate::code::GroupScope;
use crate::lanes::Register;
use crate::math::Function;
use crate::math::integers::IntegerType;
use spirv_asm_core::grammar::{BuiltIn, op};
use spirv_asm_core::id::Id;

fn constant(value: u32) -> Number {
    Number::of(value.into())
}

impl Lowering<'_> {
    /// An invocation's position in its subgroup or its workgroup.
    pub(super) fn position_in(&mut self, scope: GroupScope) -> Number {
        match scope {
            GroupScope::Workgroup => Register::LOCAL_INDEX.into(),
            GroupScope::Subgroup => self.integer(
                op::BitwiseAnd,
                32,
                Register::LOCAL_INDEX,
                constant(self.modes.subgroup_size - 1),
            ),
        }
    }

    fn global_id(&mut self) -> [Number; 3] {
        std::array::from_fn(|axis| {
            let first =
                self.integer(op::IMul, 32, Register::WORKGROUP_ID[axis], constant(self.launch.local[axis]));
            self.integer(op::IAdd, 32, first, Register::LOCAL_ID[axis])
        })
    }

    /// A ballot of the invocations whose positions stand in some relation to the own.
    fn subgroup_mask(&mut self, mask: fn(u128) -> u128) -> Vec<Number> {
        let position = self.position_in(GroupScope::Subgroup);
        let all = u128::MAX >> (128 - self.modes.subgroup_size);
        let word = |word: u32| {
            Function::per_lane(32, move |[own]| ((mask(1 << (own % 128)) & all) >> (32 * word)) as u64)
        };
        (0..4).map(|index| self.compute(&word(index), &[position])).collect()
    }

    /// Returns the words of a value of the type `held`.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, held: Id) -> Lowered<Vec<Word>> {
        use BuiltIn::*;
        let launch = self.launch;
        let global_size = [0, 1, 2].map(|axis| launch.groups[axis] * launch.local[axis]);
        let workgroup_size = workgroup_size(launch) as u32;
        let subgroup_size = self.modes.subgroup_size;
        let components = match built_in {
            NumWorkgroups => launch.groups.map(constant).into(),
            WorkgroupSize | EnqueuedWorkgroupSize => launch.local.map(constant).into(),
            GlobalSize => global_size.map(constant).into(),
            GlobalOffset => vec![Number::ZERO; 3],
            WorkDim => vec![constant(launch.dimensions)],
            DeviceIndex => vec![Number::ZERO],
            WorkgroupId => Register::WORKGROUP_ID.map(Number::from).into(),
            LocalInvocationId => Register::LOCAL_ID.map(Number::from).into(),
            LocalInvocationIndex => vec![Register::LOCAL_INDEX.into()],
            GlobalInvocationId => self.global_id().into(),
            GlobalLinearId => {
                let [width, height, _] = global_size;
                let id = self.global_id();
                let linear = move |[x, y, z]: [u32; 3]| {
                    z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x)
                };
                vec![self.compute(&Function::vectorized(linear), &id)]
            }
            // A kernel is told the size of its own subgroup, of which the last may be smaller.
            SubgroupSize if self.modes.is_kernel => {
                let first =
                    self.integer(op::BitwiseAnd, 32, Register::LOCAL_INDEX, constant(!(subgroup_size - 1)));
                let rest = self.integer(op::ISub, 32, constant(workgroup_size), first);
                vec![self.compute(&IntegerType::unsigned(32).minimum(), &[rest, constant(subgroup_size)])]
            }
            SubgroupSize => vec![constant(subgroup_size)],
            SubgroupMaxSize => vec![constant(subgroup_size.min(workgroup_size))],
            NumSubgroups | NumEnqueuedSubgroups => vec![constant(workgroup_size.div_ceil(subgroup_size))],
            SubgroupId => vec![self.integer(
                op::ShiftRightLogical,
                32,
                Register::LOCAL_INDEX,
                constant(subgroup_size.ilog2()),
            )],
            SubgroupLocalInvocationId => vec![self.position_in(GroupScope::Subgroup)],
            SubgroupEqMask => self.subgroup_mask(|own| own),
            SubgroupLtMask => self.subgroup_mask(|own| own - 1),
            SubgroupLeMask => self.subgroup_mask(|own| own | (own - 1)),
            SubgroupGeMask => self.subgroup_mask(|own| !(own - 1)),
            SubgroupGtMask => self.subgroup_mask(|own| !(own | (own - 1))),
            _ => return refuse(format!("the built-in `{built_in}`")),
        };
        match self.types.scalar(held)?.width() {
            width @ (32 | 64) => Ok(words(width, &components)),
            _ => Err(malformed()),
        }
    }
}
