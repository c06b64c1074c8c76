//! Finds where a buffer differs from what is expected.

use std::str::FromStr;

use spirv_asm_core::internal::run::Shape;

use super::encode::PADDING;
use super::{Encoded, Level, Number, Path, Step, View};
use crate::error::Failure;

const DIFFERENCES_SHOWN: usize = 8;

/// How far a number may lie from the expected one. [`str::parse`] takes `0.001` or `0.1%`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    amount: f64,
    /// If so, the amount is a fraction of the expected number.
    is_relative: bool,
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, is_relative) = text.strip_suffix('%').map_or((text, false), |number| (number, true));
        let amount = number.parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
        let amount = amount.ok_or("expected a distance such as 0.001, or a percentage such as 0.1%")?;
        Ok(Self { amount: if is_relative { amount / 100.0 } else { amount }, is_relative })
    }
}

impl Tolerance {
    fn allows(self, found: Number, expected: Number) -> bool {
        let distance = match (found, expected, found.as_f64(), expected.as_f64()) {
            (Number::Integer(a), Number::Integer(b), ..) => a.abs_diff(b) as f64,
            (.., a, b) if !a.is_finite() || !b.is_finite() => return a == b || a.is_nan() && b.is_nan(),
            (.., a, b) => (a - b).abs(),
        };
        distance <= if self.is_relative { self.amount * expected.as_f64().abs() } else { self.amount }
    }
}

/// `None` if there are none.
pub(crate) fn differences(
    name: &str,
    found: View<'_>,
    expected: &[Encoded],
    tolerance: Tolerance,
) -> Option<Failure> {
    let mut walk =
        Walk { path: Path { root: name, steps: Vec::new() }, tolerance, shown: Vec::new(), count: 0 };
    match found {
        View::Part { shape, bytes, .. } => {
            expected.iter().for_each(|it| walk.compare_buffer(shape, bytes, it))
        }
        View::Buffers(shape, buffers) => {
            walk.compare_lengths(buffers.len() as u64, expected.len() as u64);
            for (index, (bytes, it)) in (0..).zip(buffers.iter().zip(expected)) {
                walk.path.steps = vec![Step::Index(index)];
                walk.compare_buffer(shape, bytes, it);
            }
        }
    }
    let left_out = Some(walk.count - walk.shown.len())
        .filter(|&count| count > 0)
        .map(|count| format!("and {count} more"));
    (walk.count > 0)
        .then(|| Failure::new(format!("`{name}` is not what is expected")).notes(walk.shown).notes(left_out))
}

struct Walk<'a> {
    path: Path<'a>,
    tolerance: Tolerance,
    shown: Vec<String>,
    count: usize,
}

impl<'a> Walk<'a> {
    fn compare_buffer(&mut self, shape: &'a Shape, bytes: &'a [u8], expected: &'a Encoded) {
        let (before, unit) = (self.count, if shape.tail().is_some() { 1 } else { PADDING as usize });
        self.compare(View::of(shape, bytes), View::of(shape, &expected.bytes), expected);
        let (size, expected_size) = (bytes.len(), expected.bytes.len());
        if expected.is_raw
            && self.count == before
            && size.next_multiple_of(unit) != expected_size.next_multiple_of(unit)
        {
            self.report(|| format!("has {size} bytes, expected {expected_size}"));
        }
    }

    fn compare(&mut self, found: View<'a>, expected: View<'a>, encoded: &Encoded) {
        let descend = |walk: &mut Self, index, step: Option<Step<'a>>| {
            let depth = walk.path.steps.len();
            walk.path.steps.extend(step);
            walk.compare(found.part(index), expected.part(index), encoded);
            walk.path.steps.truncate(depth);
        };
        match (found.level(), expected.level()) {
            (Level::Number(found), Level::Number(expected)) if !self.tolerance.allows(found, expected) => {
                self.report(|| format!("is {found}, expected {expected}"));
            }
            (Level::List(length), Level::List(expected_length)) => {
                self.compare_lengths(length, expected_length);
                (0..length.min(expected_length))
                    .for_each(|index| descend(self, index, Some(Step::Index(index))));
            }
            (Level::Struct(members), _) => {
                let given =
                    encoded.given_members(expected).map_or_else(|| (0..members.len()).collect(), Vec::from);
                for index in given {
                    descend(
                        self,
                        index as u64,
                        (members.len() > 1).then(|| Step::to_member(&members[index], index)),
                    );
                }
            }
            _ => {}
        }
    }

    fn compare_lengths(&mut self, found: u64, expected: u64) {
        if found != expected {
            self.report(|| format!("has {found} elements, expected {expected}"));
        }
    }

    fn report(&mut self, difference: impl FnOnce() -> String) {
        self.count += 1;
        if self.shown.len() < DIFFERENCES_SHOWN {
            self.shown.push(format!("{} {}", self.path, difference()));
        }
    }
}
