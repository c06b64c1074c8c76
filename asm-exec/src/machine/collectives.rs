//! Runs the operations across a group, and follows undefined bits through them.

use smallvec::SmallVec;

use super::Batch;
use crate::code::{Collective, Group};
use crate::detect::undefined::UndefinedNumber;
use crate::lanes::{Mask, Register};
use crate::math::extremes;

impl Batch<'_> {
    pub(super) fn collective(&mut self, collective: &Collective, position: u32, mask: &Mask) {
        let mut own = std::mem::take(&mut self.group);
        let group = &mut own;
        for &result in &collective.results {
            self.undefined.define_wide(result, mask);
        }
        let operands = collective.operands.iter().flat_map(|operand| [operand.low, operand.high]);
        let undefined = self.undefined.lanes_among(operands, mask);
        let size = self.code.grid.size_of(collective.scope);
        group.size = size;
        for lanes in self.code.grid.groups_of(collective.scope).filter(|lanes| mask.has_any_of(lanes.clone()))
        {
            let first = lanes.start;
            let has_undefined =
                undefined.as_ref().is_some_and(|undefined| undefined.has_any_of(lanes.clone()));
            group.without_result.clear();
            group.sources.clear();
            group.active.clear();
            group.active.extend(lanes.filter(|&lane| mask.contains(lane)).map(|lane| lane - first));
            for (values, count) in [
                (&mut group.operands, collective.operands.len()),
                (&mut group.results, collective.results.len()),
            ] {
                values.clear();
                values.resize(count * size, 0);
            }
            for (values, &operand) in group.operands.chunks_mut(size).zip(&collective.operands) {
                for &invocation in &group.active {
                    values[invocation] = self.registers.get_wide(operand, first + invocation);
                }
            }
            (collective.function)(group);
            for (values, &result) in group.results.chunks(size).zip(&collective.results) {
                for &invocation in &group.active {
                    self.registers.set_wide(result, first + invocation, values[invocation]);
                }
            }
            match has_undefined {
                true if group.sources.is_empty() => {
                    self.spread_through_group(collective, group, first, position)
                }
                true => self.spread_through_shuffle(collective, group, first, position),
                false => {}
            }
            if let Some(undefined) = collective.undefined {
                for &result in &collective.results {
                    for &invocation in &group.without_result {
                        self.undefined.set_wide(result, first + invocation, undefined);
                    }
                }
            }
        }
        self.group = own;
    }

    /// `group` has run, and its lanes start at `first`. A bit of a result is undefined if other values of the undefined bits change it.
    fn spread_through_group(&mut self, collective: &Collective, group: &Group, first: usize, position: u32) {
        let mut inputs = Vec::new();
        for (number, &operand) in collective.operands.iter().enumerate() {
            let of_lanes = group
                .active
                .iter()
                .map(|&own| (number * group.size + own, self.undefined.get_wide(operand, first + own)));
            inputs.extend(of_lanes.filter(|(_, undefined)| undefined.bits != 0));
        }
        let Some(origin) = inputs.first().map(|(_, undefined)| undefined.origin.used_at(position)) else {
            return;
        };
        let mut varying = vec![0; group.results.len()];
        let mut trial = group.clone();
        // The last two trials are a large float of each sign, and so a new minimum or maximum.
        for choice in 0..6 {
            for &(index, UndefinedNumber { bits, .. }) in &inputs {
                let [.., sign, magnitude] = extremes(bits);
                let large = magnitude & !(sign >> 4);
                let chosen = extremes(bits).into_iter().chain([large, large | sign]).nth(choice).unwrap_or(0);
                trial.operands[index] = group.operands[index] & !bits | chosen;
            }
            trial.results.fill(0);
            (collective.function)(&mut trial);
            for (varying, (tried, actual)) in varying.iter_mut().zip(trial.results.iter().zip(&group.results))
            {
                *varying |= tried ^ actual;
            }
        }
        for (varying, &result) in varying.chunks(group.size).zip(&collective.results) {
            for &own in &group.active {
                self.undefined.set_wide(result, first + own, UndefinedNumber { bits: varying[own], origin });
            }
        }
    }

    /// As [`Self::spread_through_group`], where each invocation has taken its results from one other.
    fn spread_through_shuffle(
        &mut self,
        collective: &Collective,
        group: &Group,
        first: usize,
        position: u32,
    ) {
        let (parameters, values) =
            collective.operands.split_at(collective.operands.len() - collective.results.len());
        let parameters =
            SmallVec::<[Register; 4]>::from_iter(parameters.iter().map(|parameter| parameter.low));
        for (&own, &source) in
            group.active.iter().zip(&group.sources).filter(|&(_, &source)| group.is_active(source))
        {
            let choice = self.undefined.first_among(&parameters, first + own);
            for (&value, &result) in values.iter().zip(&collective.results) {
                let mut taken = self.undefined.get_wide(value, first + source);
                if let Some(whole) = collective.undefined.filter(|_| choice.is_some()) {
                    taken = UndefinedNumber { origin: choice, ..whole };
                }
                self.undefined.set_wide(
                    result,
                    first + own,
                    UndefinedNumber { origin: taken.origin.used_at(position), ..taken },
                );
            }
        }
    }
}
