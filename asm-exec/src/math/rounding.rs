//! Rounding to any float format, in any direction.
//!
//! A result is computed as an `f64`, together with the side on which the exact result lies. That decides every rounding.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::Bits;
use spirv_asm_core::grammar::FPRoundingMode::{self, RTE, RTN, RTP, RTZ};
use spirv_asm_core::number::FloatFormat;

/// A float format, with the modes that hold for it.
#[derive(Clone, Copy)]
pub struct FloatType {
    pub format: FloatFormat,
    pub rounding: FPRoundingMode,
    /// Whether denormal operands and results count as zero.
    pub flushes: bool,
}

/// The `f64` that is nearest to an exact result.
#[derive(Clone, Copy)]
pub struct Rounded {
    pub value: f64,
    /// How the exact result compares with `value`.
    pub exact_is: Ordering,
}

impl FloatType {
    pub fn plain(format: FloatFormat) -> Self {
        Self { format, rounding: RTE, flushes: false }
    }

    /// The format, if its modes are those of the processor.
    pub fn native(self) -> Option<FloatFormat> {
        (self.rounding == RTE && !self.flushes).then_some(self.format)
    }

    pub fn width(self) -> u32 {
        self.format.width()
    }

    pub fn sign_bit(self) -> u64 {
        self.format.sign_bit()
    }

    /// Whether the exponent is zero, as in a denormal number or a zero.
    pub fn is_below_normal(self, bits: u64) -> bool {
        bits & self.format.top_exponent() == 0
    }

    fn flushed(self, bits: u64) -> u64 {
        if self.flushes && self.is_below_normal(bits) { bits & self.sign_bit() } else { bits }
    }

    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self.native() {
            Some(FloatFormat::F32) => f32::from_register_bits(bits).into(),
            Some(FloatFormat::F64) => f64::from_bits(bits),
            _ => self.format.value(self.flushed(bits)),
        }
    }

    /// The bits of a value, rounded.
    #[inline]
    pub fn bits(self, value: f64) -> u64 {
        match self.native() {
            Some(FloatFormat::F32) => (value as f32).register_bits(),
            Some(FloatFormat::F64) => value.register_bits(),
            _ => self.round(Rounded { value, exact_is: Equal }),
        }
    }

    pub fn round(self, result: Rounded) -> u64 {
        if result.value.is_nan() {
            return self.format.bits_of(f64::NAN).unwrap_or_default();
        }
        let (nearest, exact_is) = self.nearest(result);
        let away_from_zero = if nearest & self.sign_bit() == 0 { Greater } else { Less };
        let direction = match self.rounding {
            RTE => return self.flushed(nearest),
            RTZ => away_from_zero.reverse(),
            RTP => Greater,
            RTN => Less,
        };
        self.flushed(match exact_is == direction {
            true if direction == away_from_zero => nearest + 1,
            true => nearest - 1,
            false => nearest,
        })
    }

    /// The nearest bits, and how the exact result compares with their value.
    fn nearest(self, Rounded { value, exact_is }: Rounded) -> (u64, Ordering) {
        if self.format == FloatFormat::F64 {
            return (value.to_bits(), exact_is);
        }
        // An inexact value with an odd last bit is no midpoint of a narrower format, so rounding twice does no harm.
        let odd = match exact_is {
            Greater if value.to_bits() % 2 == 0 => value.next_up(),
            Less if value.to_bits() % 2 == 0 => value.next_down(),
            _ => value,
        };
        match self.format.nearest(odd) {
            Some(bits) => (bits, sign_of(odd - self.format.value(bits))),
            None => {
                let sign = if odd < 0.0 { self.sign_bit() } else { 0 };
                ((self.format.largest_bits() + 1) | sign, if odd.is_finite() { sign_of(-odd) } else { Equal })
            }
        }
    }
}

/// `Equal` for NaN.
fn sign_of(value: f64) -> Ordering {
    value.partial_cmp(&0.0).unwrap_or(Equal)
}

/// The rounded sum, and what it lacks of the exact one.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    let sum = a + b;
    (sum, small - (sum - large))
}

impl Rounded {
    /// `error` gives a number with the sign of the exact result less `value`. It is called only if all are finite.
    fn new(value: f64, operands: &[f64], error: impl FnOnce() -> f64) -> Self {
        let exact_is = match operands.iter().all(|operand| operand.is_finite()) {
            true if value.is_finite() => sign_of(error()),
            true => sign_of(-value),
            false => Equal,
        };
        Self { value, exact_is }
    }

    pub fn integer(integer: i128) -> Self {
        let value = integer as f64;
        Self { value, exact_is: integer.cmp(&(value as i128)) }
    }

    pub fn sum(a: f64, b: f64) -> Self {
        Self::new(a + b, &[a, b], || two_sum(a, b).1)
    }

    /// The exponents are set aside, so that the error cannot underflow.
    pub fn product(a: f64, b: f64) -> Self {
        Self::new(a * b, &[a, b], || {
            let [(first, first_exponent), (second, second_exponent)] = [a, b].map(libm::frexp);
            first.mul_add(second, -libm::scalbn(a * b, -first_exponent - second_exponent))
        })
    }

    pub fn quotient(a: f64, b: f64) -> Self {
        if b == 0.0 {
            return Self { value: a / b, exact_is: Equal };
        }
        Self::new(a / b, &[a, b], || {
            let [(dividend, dividend_exponent), (divisor, divisor_exponent)] = [a, b].map(libm::frexp);
            libm::scalbn(-a / b, divisor_exponent - dividend_exponent).mul_add(divisor, dividend) * divisor
        })
    }

    /// `a * b + c`, with the error as Boldo and Muller compute it in "Exact and approximated error of the FMA".
    pub fn fused(a: f64, b: f64, c: f64) -> Self {
        /// An addend that is this many binary places below the other counts only by its sign.
        const NEGLIGIBLE: i32 = 200;
        let value = a.mul_add(b, c);
        if c == 0.0 || a == 0.0 || b == 0.0 {
            return Self { value, exact_is: if c == 0.0 { Self::product(a, b).exact_is } else { Equal } };
        }
        Self::new(value, &[a, b, c], || {
            let [(a, a_exponent), (b, b_exponent), (c, c_exponent)] = [a, b, c].map(libm::frexp);
            let top = c_exponent.max(a_exponent + b_exponent);
            let a = libm::scalbn(a, (a_exponent + b_exponent - top).max(-NEGLIGIBLE));
            let c = libm::scalbn(c, (c_exponent - top).max(-NEGLIGIBLE));
            let product = a * b;
            let (low, lowest) = two_sum(c, a.mul_add(b, -product));
            let (high, rest) = two_sum(product, low);
            (high - libm::scalbn(value, -top)) + rest + lowest
        })
    }

    /// `value * 2^exponent`.
    pub fn scaled(value: f64, exponent: i32) -> Self {
        let scaled = libm::scalbn(value, exponent);
        Self::new(scaled, &[value], || value - libm::scalbn(scaled, exponent.saturating_neg()))
    }
}

/// The operands are whole numbers, so `i128` has each exact result.
#[test]
fn directed_rounding_brackets_the_exact_result() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let [a, b, c] = [(); 3].map(|()| i128::from(random.i64(..) >> random.u32(11..60)));
        let [x, y, z] = [a, b, c << 50].map(|integer| integer as f64);
        let results = [
            (Rounded::sum(z, x), (c << 50) + a),
            (Rounded::product(x, y), a * b),
            (Rounded::fused(x, y, z), a * b + (c << 50)),
            (Rounded::integer(a * b), a * b),
        ];
        for format in [FloatFormat::BFloat16, FloatFormat::F32, FloatFormat::F64] {
            for (result, exact) in results.into_iter().filter(|&(_, exact)| exact != 0) {
                let [down, up, inward] = [RTN, RTP, RTZ]
                    .map(|rounding| FloatType { format, rounding, flushes: false }.round(result));
                let [below, above] = [down, up].map(|bits| format.value(bits) as i128);
                assert!(below <= exact && exact <= above, "{a} {b} {c}");
                assert_eq!(down.abs_diff(up), u64::from(below != exact));
                assert_eq!(inward, if exact < 0 { up } else { down });
            }
        }
    }
}

#[test]
fn overflow_and_underflow_follow_the_direction() {
    let round = |format, rounding, result| FloatType { format, rounding, flushes: false }.round(result);
    let huge = Rounded::product(f64::MAX, 2.0);
    assert_eq!(
        [RTZ, RTP].map(|mode| round(FloatFormat::F64, mode, huge)),
        [f64::MAX, f64::INFINITY].map(f64::to_bits)
    );
    assert_eq!(
        [RTZ, RTE].map(|mode| round(FloatFormat::F16, mode, Rounded::integer(-65520))),
        [0xfbff, 0xfc00]
    );
    let tiny = Rounded::quotient(f64::from_bits(1), 3.0);
    assert_eq!([RTZ, RTP].map(|mode| round(FloatFormat::F64, mode, tiny)), [0, 1]);
}
