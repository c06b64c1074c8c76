//! Finds where a buffer differs from what is expected.

use std::str::FromStr;

use super::{Encoded, Level, Number, Path, Step, View};
use crate::error::{Failure, failure};
use crate::program::Shape;

const DIFFERENCES_SHOWN: usize = 8;

/// How far a number may lie from the expected one. [`str::parse`] takes `0.001`, `0.1%` or `2 ulp`.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    /// A distance.
    Absolute(f64),
    /// A fraction of the expected number.
    Relative(f64),
    /// A number of steps from one float to the next. It never holds for integers.
    Ulps(u64),
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let amount =
            |number: &str| number.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        let parsed = if let Some(percentage) = text.strip_suffix('%') {
            amount(percentage).map(|percentage| Self::Relative(percentage / 100.0))
        } else if let Some(count) = text.to_ascii_lowercase().trim_end_matches('s').strip_suffix("ulp") {
            count.trim_end().parse().ok().map(Self::Ulps)
        } else {
            amount(text).map(Self::Absolute)
        };
        parsed.ok_or("expected a distance such as 0.001, a percentage such as 0.1%, or a count such as 2ulp")
    }
}

impl Tolerance {
    /// Whether a number is near enough. `steps` counts the floats from the one to the other, if they are floats.
    pub(crate) fn allows(self, found: Number, expected: Number, steps: Option<u64>) -> bool {
        let distance = match (found, expected) {
            (Number::Integer(found), Number::Integer(expected)) => found.abs_diff(expected) as f64,
            _ => (found.as_f64() - expected.as_f64()).abs(),
        };
        match self {
            _ if !found.as_f64().is_finite() || !expected.as_f64().is_finite() => is_same(found, expected),
            Self::Absolute(most) => distance <= most,
            Self::Relative(fraction) => distance <= fraction * expected.as_f64().abs(),
            Self::Ulps(most) => steps.map_or(distance == 0.0, |steps| steps <= most),
        }
    }
}

/// Zeros differ by their sign, and all NaNs are the same.
fn is_same(found: Number, expected: Number) -> bool {
    let [first, second] = [found, expected].map(Number::as_f64);
    match found {
        Number::Integer(_) | Number::Bool(_) => found == expected,
        _ => first.to_bits() == second.to_bits() || first.is_nan() && second.is_nan(),
    }
}

/// How many steps lead from one float to another of the same type. The two zeros count as one float.
fn steps_between(first: View<'_>, second: View<'_>) -> Option<u64> {
    let View::Part { shape, .. } = first else { return None };
    let sign = 1 << (8 * shape.size - 1);
    let rank = |bits: u64| if bits & sign == 0 { i128::from(bits) } else { -i128::from(bits ^ sign) };
    rank(first.bits()).abs_diff(rank(second.bits())).try_into().ok()
}

/// Which numbers may differ from the expected ones.
#[derive(Clone, Copy, Debug)]
pub enum Leeway {
    /// None may. Zeros differ by their sign, and raw bytes by any bit.
    Exact,
    /// Integers stay exact, since a tolerance for rounding errors would hide a wrong count.
    Floats(Tolerance),
    /// For a run whose expected buffers have no floats.
    Integers(Tolerance),
}

/// Whether [`differences`] would compare any scalar. Lengths do not count, since a run cannot change them.
pub(crate) fn compares_a_number(shape: &Shape, expected: &Encoded) -> bool {
    fn has_number(view: View<'_>, expected: &Encoded) -> bool {
        let part_has_number = |index| has_number(view.part(index), expected);
        !expected.is_open(view)
            && (matches!(view.level(), Level::Number(_)) || expected.given_parts(view).any(part_has_number))
    }
    has_number(View::of(shape, &expected.bytes), expected)
}

/// The first few differences of a comparison, and the count of all.
#[derive(Default)]
pub(crate) struct Differences {
    shown: Vec<String>,
    count: usize,
}

impl Differences {
    pub fn add(&mut self, describe: impl FnOnce() -> String) {
        self.count += 1;
        if self.shown.len() < DIFFERENCES_SHOWN {
            self.shown.push(describe());
        }
    }

    /// A line for each that is shown, and one for the rest. It is empty if there are none.
    pub fn into_lines(mut self) -> Vec<String> {
        if self.count > DIFFERENCES_SHOWN {
            self.shown.push(format!("and {} more", self.count - DIFFERENCES_SHOWN));
        }
        self.shown
    }
}

/// Lists where `found` differs from `expected`. `None` if it does not.
pub fn differences(name: &str, found: View<'_>, expected: &[Encoded], leeway: Leeway) -> Option<Failure> {
    let mut walk = Walk::new(name, leeway, None);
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
    let lines = walk.differences.into_lines();
    (!lines.is_empty()).then(|| failure!("`{name}` is not what is expected").notes(lines))
}

/// Where the values of two runs differ.
pub(crate) struct Disagreement<'a> {
    pub lines: Vec<String>,
    /// The first scalar, in the first run.
    pub first: Option<View<'a>>,
}

/// `None` if they agree. `sides` are such as "on the driver". Addresses are not compared, since each device has its own.
pub(crate) fn disagreement<'a>(
    name: &'a str,
    [first, second]: [View<'a>; 2],
    sides: [&'a str; 2],
    leeway: Leeway,
) -> Option<Disagreement<'a>> {
    let mut walk = Walk::new(name, leeway, Some(sides));
    walk.compare(first, second, &Encoded::default());
    let lines = walk.differences.into_lines();
    (!lines.is_empty()).then_some(Disagreement { lines, first: walk.first })
}

struct Walk<'a> {
    path: Path<'a>,
    leeway: Leeway,
    /// Set if the expected value is that of another run.
    sides: Option<[&'a str; 2]>,
    differences: Differences,
    /// The first scalar that differs.
    first: Option<View<'a>>,
}

impl<'a> Walk<'a> {
    fn new(name: &'a str, leeway: Leeway, sides: Option<[&'a str; 2]>) -> Self {
        let path = Path { root: name, steps: Vec::new() };
        Self { path, leeway, sides, differences: Differences::default(), first: None }
    }

    fn compare_buffer(&mut self, shape: &'a Shape, bytes: &'a [u8], expected: &'a Encoded) {
        let count_before = self.differences.count;
        self.compare(View::of(shape, bytes), View::of(shape, &expected.bytes), expected);
        if expected.is_raw && self.differences.count == count_before {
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
            _ if encoded.is_open(expected) => {}
            _ if self.sides.is_some() && matches!(found, View::Part { shape, .. } if shape.is_address) => {}
            (Level::Number(number), Level::Number(expected_number)) => {
                let is_met = match (self.leeway, number) {
                    (Leeway::Integers(tolerance), Number::Integer(_)) => {
                        tolerance.allows(number, expected_number, None)
                    }
                    (Leeway::Floats(tolerance), Number::Single(_) | Number::Double(_)) => {
                        tolerance.allows(number, expected_number, steps_between(found, expected))
                    }
                    _ => is_same(number, expected_number),
                };
                if !is_met && let Some([here, there]) = self.sides {
                    self.first.get_or_insert(found);
                    self.report(|| format!("is {number} {here}, and {expected_number} {there}"));
                } else if !is_met {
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
                for index in encoded.given_parts(expected) {
                    let step = (members.len() > 1)
                        .then(|| Step::to_member(&members[index as usize], index as usize));
                    descend(self, index, step);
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
        self.differences.add(|| format!("{} {}", self.path, difference()));
    }
}
