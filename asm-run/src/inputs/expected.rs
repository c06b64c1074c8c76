//! What the buffers must hold after a run.

use std::collections::BTreeSet;

use super::{Inputs, MAX_BYTES, count_of};
use crate::error::Failure;
use crate::steps::Expectation;
use crate::value::{Encoded, Tolerance, differences};

/// An [`Expectation`] that fits its variable.
pub(crate) struct Expected {
    variable: usize,
    name: String,
    buffers: Vec<Encoded>,
    pub is_default: bool,
}

impl Inputs {
    pub fn expected(&self, expectations: &[Expectation]) -> Result<Vec<Expected>, Failure> {
        let found = expectations.iter().map(|it| Ok((self.directory.find(&it.name)?, it)));
        let found = found.collect::<Result<Vec<_>, Failure>>()?;
        let given = BTreeSet::from_iter(
            found.iter().filter(|(_, it)| !it.is_default).map(|&(own, _)| self.owners[own]),
        );
        let is_overruled = |own: usize| given.contains(&self.owners[own]);
        let (mut room, mut all) = (MAX_BYTES, Vec::new());
        for &(position, Expectation { name, value, is_default }) in
            found.iter().filter(|&&(own, it)| !(it.is_default && is_overruled(own)))
        {
            let ((variable, shape), mut encoder) =
                (self.shaped(position)?, self.encoder(name, room, position));
            let buffers = encoder.buffers(shape, count_of(variable.delivery), value)?;
            if !buffers.is_empty() && buffers.iter().all(|it| !it.gives_anything) {
                return Err(Failure::new(format!(
                    "the expected value of `{name}` leaves out every member, so it compares nothing"
                )));
            }
            room = encoder.finish(&mut Vec::new());
            all.push(Expected { variable: position, name: name.clone(), buffers, is_default: *is_default });
        }
        Ok(all)
    }

    /// `None` if the expectation is met.
    pub fn compare(&self, expected: &Expected, tolerance: Tolerance) -> Option<Failure> {
        differences(&expected.name, self.view(expected.variable)?, &expected.buffers, tolerance)
    }
}
