//! The values that stand for many scalars: a range, `fill:...` and `random:...`.

use std::ops::Range;

use super::Number;
use super::literal::{Literal, integer, is_hex};
use spirv_asm_core::number::{Scalar, integer_range};

/// A source of one literal for each scalar.
pub(super) enum Series {
    Counting { next: i128, is_hex: bool },
    Repeating(Literal),
    Random { generator: SplitMix, bounds: Option<Bounds> },
}

/// How much a series covers.
pub(super) enum Extent {
    Scalars(u64),
    Elements(u64),
    /// All of a value whose size is known.
    Whole,
}

/// `LOW..HIGH` or `LOW..=HIGH`.
pub(super) struct Bounds {
    low: f64,
    high: f64,
    includes_high: bool,
    /// The same, if both ends are integers.
    integers: Option<Range<i128>>,
}

impl Series {
    /// Whether a text starts as `fill:` or `random:` does.
    pub fn has_keyword(text: &str) -> bool {
        text.starts_with("fill:") || text.starts_with("random:")
    }

    /// `A..B`, `A..=B`, `fill:[N:]VALUE` or `random:[N:]SEED[:LOW..HIGH]`.
    pub fn parse(text: &str) -> Option<(Self, Extent)> {
        if let Some(rest) = text.strip_prefix("fill:") {
            let (extent, value) = with_count(rest);
            return Some((Self::Repeating(Literal::from_text(value)?), extent));
        }
        if let Some(rest) = text.strip_prefix("random:") {
            let (rest, bounds) = match rest.rsplit_once(':') {
                Some((rest, bounds)) if bounds.contains("..") => (rest, Some(Bounds::parse(bounds)?)),
                _ => (rest, None),
            };
            let (extent, seed) = with_count(rest);
            return Some((
                Self::Random { generator: SplitMix(integer(seed)?.try_into().ok()?), bounds },
                extent,
            ));
        }
        let range = integers(text)?;
        let count = u64::try_from(range.end - range.start).unwrap_or(u64::MAX);
        Some((Self::Counting { next: range.start, is_hex: is_hex(text) }, Extent::Scalars(count)))
    }

    #[inline(always)]
    pub fn next(&mut self, scalar: Scalar) -> Literal {
        match self {
            Self::Counting { next, is_hex } => {
                let value = std::mem::replace(next, *next + 1);
                if *is_hex { Literal::Hex(value) } else { Literal::Number(Number::Integer(value)) }
            }
            Self::Repeating(literal) => *literal,
            Self::Random { generator, bounds } => {
                Literal::Number(random(generator.next(), scalar, bounds.as_ref()))
            }
        }
    }
}

/// Splits off a leading `N:`.
fn with_count(text: &str) -> (Extent, &str) {
    let counted =
        text.split_once(':').and_then(|(count, rest)| Some((integer(count)?.try_into().ok()?, rest)));
    counted.map_or((Extent::Whole, text), |(count, rest)| (Extent::Elements(count), rest))
}

/// `A..B` or `A..=B`, which must not fall.
fn integers(text: &str) -> Option<Range<i128>> {
    let (start, end) = text.split_once("..")?;
    let end = end.strip_prefix('=').map_or_else(|| integer(end), |last| Some(integer(last)? + 1))?;
    Some(integer(start).filter(|&start| start <= end)?..end)
}

impl Bounds {
    const UNIT: Self = Self { low: 0.0, high: 1.0, includes_high: false, integers: None };

    fn parse(text: &str) -> Option<Self> {
        let (low, high) = text.split_once("..")?;
        let end = |text: &str| {
            integer(text).map(|value| value as f64).or(text.parse().ok()).filter(|end| end.is_finite())
        };
        let includes_high = high.starts_with('=');
        let bounds = Self {
            low: end(low)?,
            high: end(high.trim_start_matches('='))?,
            includes_high,
            integers: integers(text),
        };
        let is_empty = bounds
            .integers
            .as_ref()
            .map_or(bounds.low > bounds.high || bounds.low == bounds.high && !includes_high, Range::is_empty);
        (!is_empty).then_some(bounds)
    }
}

/// Turns 64 random bits into a number. Users store seeds, so this must give the same numbers in every release.
fn random(bits: u64, scalar: Scalar, bounds: Option<&Bounds>) -> Number {
    let between = |&Bounds { low, high, includes_high, .. }: &Bounds| {
        let fraction = (bits >> 11) as f64 / (1_u64 << 53) as f64;
        let value = Number::Double(low * (1.0 - fraction) + high * fraction);
        // Rounding to the type must not reach an upper bound that is excluded.
        let rounded = value.to_bits(scalar, false).map(|bits| Number::from_bits(scalar, bits).as_f64());
        if rounded.is_some_and(|rounded| rounded >= high && !includes_high) {
            Number::Double(low)
        } else {
            value
        }
    };
    let among = |low: i128, count: i128| Number::Integer(low + i128::from(bits) % count);
    match (bounds, scalar) {
        (Some(Bounds { integers: Some(range), .. }), Scalar::Int { .. } | Scalar::Bool) => {
            among(range.start, range.end - range.start)
        }
        (Some(bounds), _) => between(bounds),
        (None, Scalar::Int { width, signed }) => among(*integer_range(width, signed).start(), 1 << width),
        (None, Scalar::Bool) => among(0, 2),
        (None, _) => between(&Bounds::UNIT),
    }
}

/// The generator SplitMix64. It is written out since no library promises to keep its numbers across releases.
pub(super) struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}
