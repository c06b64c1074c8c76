//! A script's expectations.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use super::data::{DataType, number};
use super::words::{Word, Words};
use super::{Mistake, Parsed, ScriptFile, buffer_id};
use crate::Error;
use crate::plan::{BufferId, Expectation, Memory, Pointer};
use crate::value::{Differences, Number, Tolerance};
use spirv_asm_core::diagnostic::{Code, Span, quoted};
use spirv_asm_core::number::{FloatFormat, Scalar};

/// Amber's default tolerance for floats, 0.000001%. It is less than the distance between two 32-bit floats.
const DEFAULT_TOLERANCE: Tolerance = Tolerance::Relative(1e-8);
/// Its default for a colour component, which runs from 0 to 1.
const COLOUR_TOLERANCE: Tolerance = Tolerance::Absolute(0.002);

/// One expectation about a buffer.
#[derive(Clone)]
pub(super) struct Probe {
    pub span: Span,
    pub buffer: usize,
    pub data_type: Rc<DataType>,
    pub test: Rc<Test>,
}

pub(super) enum Test {
    /// The scalars from a byte offset on. One tolerance holds for all, and of several each holds for one component.
    Values { offset: u64, comparison: Comparison, tolerances: Vec<Tolerance>, expected: Vec<Number> },
    /// Each pixel of a rectangle, in a buffer of this width. `expected` has red, green, blue and perhaps alpha, from 0 to 255.
    Colour { width: u64, corner: [u64; 2], size: [u64; 2], tolerances: Vec<Tolerance>, expected: Vec<f64> },
    /// The other buffer has the same size.
    SameBytes { other: usize },
    /// The other buffer has the same size and type.
    Near { other: usize, measure: Measure, most: f64 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    RootMeanSquareError,
    /// Between the histograms of each component, which must have 8 bits. The largest counts.
    EarthMoversDistance,
}

/// One to four distances or percentages.
pub(super) fn tolerances(words: &mut Words<'_>) -> Parsed<Vec<Tolerance>> {
    let mut tolerances = Vec::new();
    while tolerances.is_empty()
        || words.peek().is_some_and(|word| !word.text.starts_with(char::is_alphabetic))
    {
        let word = words.word("a tolerance")?;
        let digits = word.text.strip_suffix('%');
        let amount = amount(Word { text: digits.unwrap_or(word.text), ..word })?;
        if tolerances.len() == 4 {
            return Err(Mistake::new(word.span, "there are at most four tolerances, one for each component"));
        }
        let is_percentage = digits.is_some() || words.take("%");
        tolerances.push(if is_percentage {
            Tolerance::Relative(amount / 100.0)
        } else {
            Tolerance::Absolute(amount)
        });
    }
    Ok(tolerances)
}

/// A number that is neither negative nor infinite.
pub(super) fn amount(word: Word<'_>) -> Parsed<f64> {
    let amount = number(word).ok().map(Number::as_f64).filter(|amount| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| word.is_not("a tolerance"))
}

fn tolerance_of(tolerances: &[Tolerance], component: usize) -> Option<Tolerance> {
    if let [only] = tolerances { Some(*only) } else { tolerances.get(component).copied() }
}

/// A probe with what its message needs.
pub(super) struct LocatedProbe {
    pub probe: Probe,
    pub file: Rc<ScriptFile>,
    pub buffer_name: String,
}

impl Expectation for LocatedProbe {
    fn reads(&self, _: &Memory) -> Vec<(BufferId, Range<u64>)> {
        let Probe { buffer, ref data_type, .. } = self.probe;
        let whole = |buffer| (buffer_id(buffer), 0..u64::MAX);
        match *self.probe.test {
            Test::Values { offset, ref expected, .. } => {
                vec![(buffer_id(buffer), offset..offset + data_type.size_of(expected.len() as u64))]
            }
            Test::SameBytes { other } | Test::Near { other, .. } => vec![whole(buffer), whole(other)],
            Test::Colour { .. } => vec![whole(buffer)],
        }
    }

    fn check(&self, memory: &Memory, _: &dyn Fn(Pointer) -> u64) -> Result<(), Error> {
        let lines = self.probe.differences(memory).into_lines();
        if lines.is_empty() {
            return Ok(());
        }
        let text = format!("{} is not what is expected", quoted(self.buffer_name.as_bytes()));
        let Mistake { span, message, .. } = Mistake::new(self.probe.span, text);
        let message = lines.into_iter().fold(message, |message, line| message.note(line));
        Err(self.file.error(Mistake { code: Code::EXPECTATION, span, message }))
    }
}

impl Probe {
    fn differences(&self, memory: &Memory) -> Differences {
        let found = &memory[buffer_id(self.buffer)];
        let mut differences = Differences::default();
        match &*self.test {
            Test::Values { offset, comparison, tolerances, expected } => {
                for (scalar, &expected) in (0..).zip(expected) {
                    let at = offset.saturating_add(self.data_type.offset_of(scalar));
                    let tolerance = tolerance_of(tolerances, (scalar % self.data_type.rows) as usize);
                    let Some(number) = self.number_at(found, at) else {
                        differences.add(|| {
                            format!("there is no value at byte {at}: the buffer has {} bytes", found.len())
                        });
                        break;
                    };
                    let expected = self.rounded(expected, tolerance.is_some());
                    if !comparison.holds(number, expected, tolerance) {
                        differences.add(|| {
                            format!("at byte {at} it is {number}, expected {}{expected}", comparison.phrase())
                        });
                    }
                }
            }
            &Test::Colour {
                width,
                corner: [left, top],
                size: [columns, rows],
                ref tolerances,
                ref expected,
            } => {
                for (x, y) in (top..top + rows).flat_map(|y| (left..left + columns).map(move |x| (x, y))) {
                    let colour = self.colour_at(found, y * width + x, expected.len());
                    let is_near = |(channel, (found, expected)): (usize, (&f64, &f64))| {
                        let [found, expected] = [found, expected].map(|value| Number::Double(value / 255.0));
                        tolerance_of(tolerances, channel)
                            .unwrap_or(COLOUR_TOLERANCE)
                            .allows(found, expected, None)
                    };
                    if !colour.iter().zip(expected).enumerate().all(is_near) {
                        differences.add(|| format!("the pixel {x},{y} is {colour:?}, expected {expected:?}"));
                    }
                }
            }
            &Test::SameBytes { other } => {
                self.compare_bytes(found, &memory[buffer_id(other)], &mut differences)
            }
            &Test::Near { other, measure, most } => {
                let other = &memory[buffer_id(other)];
                let (name, distance) = match measure {
                    Measure::RootMeanSquareError => {
                        ("root mean square error", self.root_mean_square_error(found, other))
                    }
                    Measure::EarthMoversDistance => {
                        ("earth mover's distance", self.earth_movers_distance(found, other))
                    }
                };
                if distance > most || distance.is_nan() {
                    differences.add(|| format!("the {name} is {distance}, expected at most {most}"));
                }
            }
        }
        differences
    }

    fn number_at(&self, bytes: &[u8], offset: u64) -> Option<Number> {
        Some(Number::from_bits(self.data_type.scalar, self.data_type.bits_at(bytes, offset)?))
    }

    /// An expected number as the buffer would hold it. A tolerance is measured from a 16-bit float as it was written.
    fn rounded(&self, expected: Number, has_tolerance: bool) -> Number {
        match self.data_type.scalar {
            Scalar::Float(FloatFormat::F16) if has_tolerance => Number::Single(expected.as_f64() as f32),
            scalar => Number::from_bits(scalar, self.data_type.bits_of(expected)),
        }
    }

    /// The first `count` of red, green, blue and alpha, from 0 to 255. A format that lacks one has 0, or 255 for alpha.
    fn colour_at(&self, bytes: &[u8], pixel: u64, count: usize) -> Vec<f64> {
        let DataType { scalar, rows, format, .. } = &*self.data_type;
        let (letters, numeric) =
            format.as_ref().map_or((&"RGBA"[..*rows as usize], ""), |(letters, numeric)| (letters, numeric));
        let largest = |bits: u32| 2_f64.powi(bits as i32) - 1.0;
        let scale = match numeric {
            _ if scalar.is_float() => 255.0,
            "UNORM" | "SRGB" => 255.0 / largest(scalar.width()),
            "SNORM" => 255.0 / largest(scalar.width() - 1),
            _ => 1.0,
        };
        let channel = |letter: char| {
            let offset = letters
                .find(letter)
                .map(|component| self.data_type.offset_of(pixel * rows + component as u64));
            let number = offset.and_then(|offset| self.number_at(bytes, offset));
            number.map_or(if letter == 'A' { 255.0 } else { 0.0 }, |number| number.as_f64() * scale)
        };
        "RGBA".chars().take(count).map(channel).collect()
    }

    fn compare_bytes(&self, found: &[u8], expected: &[u8], differences: &mut Differences) {
        if found == expected {
            return;
        }
        let data_type = &self.data_type;
        let pairs = data_type.all_bits(found).zip(data_type.all_bits(expected));
        let mut differing = pairs.filter(|(found, expected)| found != expected).peekable();
        if differing.peek().is_none() {
            let at = found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
            differences.add(|| format!("the padding differs, first at byte {at}"));
        }
        for ((at, found), (_, expected)) in differing {
            differences.add(|| {
                match [found, expected].map(|bits| Number::from_bits(data_type.scalar, bits).to_string()) {
                    [first, second] if first != second => {
                        format!("at byte {at} it is {first}, expected {second}")
                    }
                    _ => format!("at byte {at} it is bits:{found:#x}, expected bits:{expected:#x}"),
                }
            });
        }
    }

    fn root_mean_square_error(&self, first: &[u8], second: &[u8]) -> f64 {
        let data_type = &self.data_type;
        let value = |(_, bits)| Number::from_bits(data_type.scalar, bits).as_f64();
        let errors = data_type
            .all_bits(first)
            .zip(data_type.all_bits(second))
            .map(|(first, second)| value(first) - value(second));
        (errors.map(|error| error * error).sum::<f64>() / data_type.scalars_in(first.len()) as f64).sqrt()
    }

    /// It runs from 0, for equal histograms, to nearly 1, for one at each end.
    fn earth_movers_distance(&self, first: &[u8], second: &[u8]) -> f64 {
        let components = self.data_type.rows as usize;
        let mut surpluses = vec![[0_i64; 256]; components];
        for (bytes, weight) in [(first, 1), (second, -1)] {
            for (scalar, (_, bits)) in self.data_type.all_bits(bytes).enumerate() {
                surpluses[scalar % components][bits as usize] += weight;
            }
        }
        let moved = |surplus: &[i64; 256]| {
            let carried = surplus.iter().scan(0, |carried, bin| {
                *carried += bin;
                Some(carried.abs())
            });
            carried.sum::<i64>()
        };
        let pixels = self.data_type.scalars_in(first.len()) / components as u64;
        surpluses.iter().map(moved).max().unwrap_or(0) as f64 / pixels as f64 / 256.0
    }
}

impl Comparison {
    /// The two zeros are equal, and so are any two NaNs.
    fn holds(self, found: Number, expected: Number, tolerance: Option<Tolerance>) -> bool {
        let order = match (found, expected) {
            (Number::Integer(found), Number::Integer(expected)) => Some(found.cmp(&expected)),
            _ => found.as_f64().partial_cmp(&expected.as_f64()),
        };
        let default = (!matches!(found, Number::Integer(_))).then_some(DEFAULT_TOLERANCE);
        match (self, tolerance.or(default)) {
            (Self::Equal, Some(tolerance)) => tolerance.allows(found, expected, None),
            (Self::Equal, None) => order.is_some_and(Ordering::is_eq),
            (Self::NotEqual, _) => !Self::Equal.holds(found, expected, tolerance),
            (Self::Less, _) => order.is_some_and(Ordering::is_lt),
            (Self::LessOrEqual, _) => order.is_some_and(Ordering::is_le),
            (Self::Greater, _) => order.is_some_and(Ordering::is_gt),
            (Self::GreaterOrEqual, _) => order.is_some_and(Ordering::is_ge),
        }
    }

    /// What stands before the expected number in a message.
    fn phrase(self) -> &'static str {
        match self {
            Self::Equal => "",
            Self::NotEqual => "anything but ",
            Self::Less => "less than ",
            Self::LessOrEqual => "at most ",
            Self::Greater => "more than ",
            Self::GreaterOrEqual => "at least ",
        }
    }
}
