//! Finds where a buffer differs from what is expected.

use std::str::FromStr;

use super::{Encoded, Level, Number, Path, Step, View};
use crate::error::{Failure, failure};
use crate::program::Shape;

const DIFFERENCES_SHOWN: usize = 8;

/// How far a number may lie from the expected one. [`str::parse`] takes `0.001` or `0.1%`.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    amount: f64,
    /// If so, the amount is a fraction of the expected number.
    is_relative: bool,
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, is_relative) = text.strip_suffix('%').map_or((text, false), |number| (number, true));
        let amount = number.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        let amount = amount.ok_or("expected a distance such as 0.001, or a percentage such as 0.1%")?;
        Ok(Self { amount: if is_relative { amount / 100.0 } else { amount }, is_relative })
    }
}

impl Tolerance {
    fn allows(self, distance: f64, expected: f64) -> bool {
        distance <= if self.is_relative { self.amount * expected.abs() } else { self.amount }
    }
}

/// Which numbers may differ from the expected ones.
#[derive(Clone, Copy)]
pub(crate) enum Leeway {
    /// None may. Zeros differ by their sign, and raw bytes by any bit.
    Exact,
    /// Integers stay exact, since a tolerance for rounding errors would hide a wrong count.
    Floats(Tolerance),
    /// For a run whose expected buffers have no floats.
    Integers(Tolerance),
}

impl Leeway {
    fn allows(self, found: Number, expected: Number) -> bool {
        match (self, found, expected) {
            (Self::Integers(tolerance), Number::Integer(found), Number::Integer(expected)) => {
                tolerance.allows(found.abs_diff(expected) as f64, expected as f64)
            }
            (_, Number::Integer(_) | Number::Bool(_), _) => found == expected,
            _ => self.allows_float(found.as_f64(), expected.as_f64()),
        }
    }

    fn allows_float(self, found: f64, expected: f64) -> bool {
        match self {
            Self::Floats(tolerance) if found.is_finite() && expected.is_finite() => {
                tolerance.allows((found - expected).abs(), expected)
            }
            _ => found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(),
        }
    }
}

/// Whether [`differences`] would compare any scalar. Lengths do not count, since a run cannot change them.
pub(crate) fn compares_a_number(shape: &Shape, expected: &Encoded) -> bool {
    fn has_number(view: View<'_>, expected: &Encoded) -> bool {
        let part_has_number = |index| has_number(view.part(index), expected);
        match (view.level(), expected.given_members(view)) {
            (Level::Number(_), _) => true,
            (Level::List(length), _) => (0..length).any(part_has_number),
            (Level::Struct(_), Some(given)) => given.iter().any(|&index| part_has_number(index as u64)),
            (Level::Struct(members), None) => (0..members.len() as u64).any(part_has_number),
        }
    }
    has_number(View::of(shape, &expected.bytes), expected)
}

/// Lists where `found` differs from `expected`. `None` if it does not.
pub fn differences(name: &str, found: View<'_>, expected: &[Encoded], leeway: Leeway) -> Option<Failure> {
    let mut walk = Walk { path: Path { root: name, steps: Vec::new() }, leeway, shown: Vec::new(), count: 0 };
    match found {
        View::Part { shape, bytes, .. } => {
            for encoded in expected {
                walk.compare_buffer(shape, bytes, encoded);
            }
        }
        View::Buffers(shape, buffers) => {
            walk.compare_lengths(buffers.len() as u64, expected.len() as u64);
            for (index, (bytes, encoded)) in (0..).zip(buffers.iter().zip(expected)) {
                walk.path.steps = vec![Step::Index(index)];
                walk.compare_buffer(shape, bytes, encoded);
            }
        }
    }
    if walk.count > DIFFERENCES_SHOWN {
        walk.shown.push(format!("and {} more", walk.count - DIFFERENCES_SHOWN));
    }
    (walk.count > 0).then(|| failure!("`{name}` is not what is expected").notes(walk.shown))
}

struct Walk<'a> {
    path: Path<'a>,
    leeway: Leeway,
    shown: Vec<String>,
    count: usize,
}

impl<'a> Walk<'a> {
    fn compare_buffer(&mut self, shape: &'a Shape, bytes: &'a [u8], expected: &'a Encoded) {
        let count_before = self.count;
        self.compare(View::of(shape, bytes), View::of(shape, &expected.bytes), expected);
        if expected.is_raw && self.count == count_before {
            self.compare_bytes(bytes, &expected.bytes);
        }
    }

    /// Finds the differences that no scalar shows: in the size, and in the padding.
    fn compare_bytes(&mut self, found: &[u8], expected: &[u8]) {
        if found.len() != expected.len() {
            self.report(|| format!("has {} bytes, expected {}", found.len(), expected.len()));
        } else if matches!(self.leeway, Leeway::Exact) {
            for (offset, (found, expected)) in
                found.iter().zip(expected).enumerate().filter(|(_, (a, b))| a != b)
            {
                self.report(|| {
                    format!("has the padding byte {found:#04x} at offset {offset}, expected {expected:#04x}")
                });
            }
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
            (Level::Number(number), Level::Number(expected_number)) => {
                if !self.leeway.allows(number, expected_number) {
                    self.report(|| format!("is {number}, expected {expected_number}"));
                } else if matches!(self.leeway, Leeway::Exact)
                    && found.bits() != expected.bits()
                    && encoded.gives_bits(expected)
                {
                    // Two NaNs, which read alike as numbers.
                    self.report(|| {
                        format!("is bits:{:#x}, expected bits:{:#x}", found.bits(), expected.bits())
                    });
                }
            }
            (Level::List(length), Level::List(expected_length)) => {
                self.compare_lengths(length, expected_length);
                for index in 0..length.min(expected_length) {
                    descend(self, index, Some(Step::Index(index)));
                }
            }
            (Level::Struct(members), _) => {
                let given =
                    encoded.given_members(expected).map_or_else(|| (0..members.len()).collect(), Vec::from);
                for index in given {
                    let step = (members.len() > 1).then(|| Step::to_member(&members[index], index));
                    descend(self, index as u64, step);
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
