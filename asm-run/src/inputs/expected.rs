//! What the buffers must hold after a run.

use std::collections::BTreeSet;

use super::{Inputs, MAX_BYTES, count_of};
use crate::error::{Failure, failure};
use crate::program::{ArgumentPassing, Delivery};
use crate::steps::Expectation;
use crate::value::{Encoded, Leeway, Tolerance, compares_a_number, differences};

/// An [`Expectation`] whose value fits its variable, and whose variable a run can change.
pub(crate) struct Expected {
    variable: usize,
    name: String,
    buffers: Vec<Encoded>,
    leeway: Leeway,
    pub is_default: bool,
}

impl Inputs {
    pub fn expected(
        &self,
        expectations: &[Expectation],
        tolerance: Option<Tolerance>,
    ) -> Result<Vec<Expected>, Failure> {
        let mut found = Vec::new();
        let mut overridden = BTreeSet::new();
        for expectation in expectations {
            let position = self.directory.find(&expectation.name)?;
            overridden.extend((!expectation.is_default).then_some(self.owners[position]));
            found.push((position, expectation));
        }
        // A default is dropped if another expectation is about its buffer.
        found.retain(|&(position, given)| !given.is_default || !overridden.contains(&self.owners[position]));

        let has_floats = |position| self.shaped(position).is_ok_and(|(_, shape)| shape.has_floats);
        let leeway = match tolerance {
            None => Leeway::Exact,
            Some(tolerance) if found.iter().any(|&(position, _)| has_floats(position)) => {
                Leeway::Floats(tolerance)
            }
            Some(tolerance) => Leeway::Integers(tolerance),
        };
        let variables = self.directory.variables.iter().zip(&self.owners);
        let writable = variables.filter(|(variable, _)| variable.is_used && variable.is_writable);
        let writable_owners = BTreeSet::from_iter(writable.map(|(_, &owner)| owner));

        let mut room = MAX_BYTES;
        let mut all = Vec::new();
        for (position, Expectation { name, value, is_default }) in found {
            if !writable_owners.contains(&self.owners[position]) {
                return Err(self.cannot_change(name, position));
            }
            let (variable, shape) = self.shaped(position)?;
            let mut encoder = self.encoder(name, room, position);
            let buffers = encoder.buffers(shape, count_of(variable.delivery), value)?;
            if !buffers.iter().any(|buffer| compares_a_number(shape, buffer)) {
                return Err(failure!("the expected value of `{name}` has no number, so it compares nothing"));
            }
            // The only warning is about a size, which the comparison reports as a difference.
            room = encoder.finish(&mut Vec::new());
            let is_default = *is_default;
            all.push(Expected { variable: position, name: name.clone(), buffers, leeway, is_default });
        }
        Ok(all)
    }

    /// `None` if the expectation is met.
    pub fn compare(&self, expected: &Expected) -> Option<Failure> {
        match self.view(expected.variable) {
            Some(found) => differences(&expected.name, found, &expected.buffers, expected.leeway),
            None => Some(failure!("the run has left no buffer `{}` to compare", expected.name)),
        }
    }

    fn cannot_change(&self, name: &str, position: usize) -> Failure {
        let variable = &self.directory.variables[position];
        let reason = match variable.delivery {
            Delivery::PushConstant => "holds push constants",
            Delivery::Descriptor { is_uniform: true, .. } => "is a uniform buffer",
            Delivery::Argument { passing: ArgumentPassing::Value, .. } => "is passed by value",
            _ if !variable.is_used => "is not used by the entry point",
            _ => "is read-only",
        };
        failure!("`{name}` {reason}, so a run cannot change it")
            .note("an expectation on it would only compare the input with itself")
    }
}
