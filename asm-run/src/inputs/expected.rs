//! What the buffers must hold after a dispatch.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;

use super::settings::encoder_for;
use super::{Planner, Scope};
use crate::Error;
use crate::error::{Failure, failure};
use crate::options::{ExpectedValue, Origin};
use crate::plan::{BufferId, Expectation, Memory, Pointer, Step};
use crate::program::{ArgumentPassing, Count, Delivery, Variable};
use crate::value::{Encoded, Leeway, Part, Tolerance, View, compares_a_number, differences};

/// An [`ExpectedValue`] that fits its variable, and whose variable a run can change.
pub(super) struct Expected {
    name: String,
    group: usize,
    part: Part,
    /// Whether it is about all buffers of an array of buffers, and not about `part` of one.
    is_array: bool,
    /// Whether it is about all of a buffer, which may go on after its type.
    is_whole: bool,
    /// The size of the first buffer at this dispatch. A later one may need it larger.
    size: usize,
    buffers: Vec<Encoded>,
    /// The targets of the addresses in `buffers`, in their order.
    pointers: Vec<Pointer>,
    has_floats: bool,
    tolerance: Option<Tolerance>,
    leeway: Leeway,
    origin: Origin,
    /// The number of the dispatch that it follows, if there are several.
    dispatch: Option<usize>,
}

/// An expectation whose variable is known.
struct Target<'t> {
    given: &'t ExpectedValue,
    variable: &'t Variable,
    group: usize,
    part: Part,
    is_whole: bool,
}

impl Planner<'_> {
    /// Adds the expectations of the dispatch that was planned last.
    pub(super) fn expect(
        &mut self,
        expectations: &[ExpectedValue],
        tolerance: Option<Tolerance>,
    ) -> Result<(), Failure> {
        let mut targets = Vec::new();
        for given in expectations {
            let (scope, position, path) = Scope::find_in_latest(&self.plan.scopes, &given.name)?;
            let group = scope.group_of_buffer(&given.name, position)?;
            let part = scope.part(position, &given.name, path)?;
            targets.push(Target {
                given,
                variable: scope.variable(position),
                group,
                part,
                is_whole: path.is_empty(),
            });
        }
        drop_overridden(&mut targets);
        let mut room = self.room_for_expected;
        let encoded = targets.into_iter().map(|target| self.encode_expected(target, tolerance, &mut room));
        for expected in encoded.collect::<Result<Vec<_>, _>>()? {
            self.plan.steps.push(Step::Expect(self.expected.len()));
            self.expected.push(expected);
        }
        self.room_for_expected = room;
        Ok(())
    }

    fn encode_expected(
        &self,
        target: Target<'_>,
        tolerance: Option<Tolerance>,
        room: &mut u64,
    ) -> Result<Expected, Failure> {
        let Target { given: ExpectedValue { name, value, origin }, variable, group, part, is_whole } = target;
        if !self.changeable.contains(&group) {
            return Err(cannot_change(name, variable));
        }
        let part_size = part.bytes_in(name, &self.plan.memory.groups[group])?.len() as u64;
        let sizes = if is_whole { self.sizes_of(group) } else { vec![part_size] };
        let mut encoder = encoder_for(variable, name, *room).for_sizes(sizes);
        let buffers = match is_whole {
            true => encoder.buffers(&part.shape, variable.delivery.count(), value)?,
            false => vec![encoder.part(&part.shape, value)?],
        };
        if !buffers.iter().any(|buffer| compares_a_number(&part.shape, buffer)) {
            return Err(failure!("the expected value of `{name}` has no number, so it compares nothing"));
        }
        // The only warning is about a size, which the comparison reports as a difference.
        *room = encoder.finish(&mut Vec::new());
        let scope = self.plan.scopes.last().expect("a dispatch has been planned");
        let mut pointers = Vec::new();
        for address in buffers.iter().flat_map(|buffer| &buffer.addresses) {
            let pointer = self.pointer_to(scope, &address.target)?;
            if !self.plan.addressed.contains(&pointer.buffer) {
                return Err(failure!(
                    "`{name}` cannot hold `&{}`: no input has an address in that buffer",
                    address.target
                ));
            }
            pointers.push(pointer);
        }
        Ok(Expected {
            name: name.clone(),
            group,
            is_array: is_whole && variable.delivery.count() != Count::One,
            is_whole,
            size: self.plan.memory.groups[group][0].len(),
            part,
            buffers,
            pointers,
            has_floats: variable.shape.as_ref().is_some_and(|shape| shape.has_floats),
            tolerance,
            leeway: Leeway::Exact,
            origin: *origin,
            dispatch: self.number,
        })
    }

    /// A tolerance holds for integers only if no expected buffer of the whole run has floats.
    pub(super) fn finish_expectations(&mut self) {
        let has_floats = self.expected.iter().any(|expected| expected.has_floats);
        for expected in mem::take(&mut self.expected) {
            let leeway = match expected.tolerance {
                None => Leeway::Exact,
                Some(tolerance) if has_floats => Leeway::Floats(tolerance),
                Some(tolerance) => Leeway::Integers(tolerance),
            };
            self.plan.expectations.push(Box::new(Expected { leeway, ..expected }));
        }
    }
}

/// Keeps an expectation unless one of a later [`Origin`] replaces it.
fn drop_overridden(targets: &mut Vec<Target<'_>>) {
    let key = |target: &Target<'_>| (target.group, (!target.is_whole).then(|| target.part.key()));
    let mut on_command_line = HashSet::new();
    let mut latest = HashMap::new();
    for target in targets.iter() {
        let origin = target.given.origin;
        if origin == Origin::CommandLine {
            on_command_line.insert(target.group);
        }
        latest.entry(key(target)).and_modify(|known| *known = origin.max(*known)).or_insert(origin);
    }
    targets.retain(|target| match target.given.origin {
        Origin::CommandLine => true,
        origin => !on_command_line.contains(&target.group) && latest[&key(target)] == origin,
    });
}

impl Expectation for Expected {
    fn reads(&self, memory: &Memory) -> Vec<(BufferId, Range<u64>)> {
        let Part { buffer: index, offset, ref shape, .. } = self.part;
        match self.is_whole || shape.tail().is_some() {
            true => memory.buffers_of(self.group).map(|buffer| (buffer, 0..u64::MAX)).collect(),
            false => vec![(BufferId { group: self.group, index }, offset..offset + shape.size)],
        }
    }

    fn check(&self, memory: &Memory, address_of: &dyn Fn(Pointer) -> u64) -> Result<(), Error> {
        let mut expected = Cow::Borrowed(&self.buffers[..]);
        if !self.pointers.is_empty() {
            let mut pointers = self.pointers.iter();
            for Encoded { bytes, addresses, .. } in expected.to_mut() {
                for (address, &pointer) in addresses.iter().zip(&mut pointers) {
                    bytes[address.offset as usize..][..8].copy_from_slice(&address_of(pointer).to_le_bytes());
                }
            }
        }
        let buffers = &memory.groups[self.group];
        let found = match (self.is_array, self.is_whole) {
            (true, _) => View::Buffers(&self.part.shape, buffers),
            (false, true) => View::of(&self.part.shape, &buffers[0][..self.size]),
            (false, false) => View::of(&self.part.shape, self.part.bytes_in(&self.name, buffers)?),
        };
        let Some(mut failure) = differences(&self.name, found, &expected, self.leeway) else { return Ok(()) };
        if let Some(number) = self.dispatch {
            failure.message += &format!(" after dispatch {number}");
        }
        Err(failure.into())
    }

    fn is_default(&self) -> bool {
        self.origin != Origin::CommandLine
    }
}

fn cannot_change(name: &str, variable: &Variable) -> Failure {
    let reason = match variable.delivery {
        Delivery::PushConstant => "holds push constants",
        Delivery::Descriptor { is_uniform: true, .. } => "is a uniform buffer",
        Delivery::Argument { passing: ArgumentPassing::Value, .. } => "is passed by value",
        Delivery::Unbound => "has its address in no input",
        _ if !variable.is_used => "is not used by the entry point",
        _ => "is read-only",
    };
    failure!("`{name}` {reason}, so a run cannot change it")
        .note("an expectation on it would only compare the input with itself")
}
