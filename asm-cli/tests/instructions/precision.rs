//! How far the executor's result may lie from the driver's.
//!
//! The bounds are those of "Precision and Operation of SPIR-V Instructions" in Vulkan's specification, and of "ULP Values
//! for Math Instructions - Full Profile" in OpenCL's. The driver may use all of a bound, and the executor one more ulp.

use std::f64::consts::PI;

use spirv_asm_core::number::FloatFormat;

use crate::case::Api;
use crate::sample::{Sample, Value};
use crate::undefined::{is_undefined, may_flush, preserves_specials};
use crate::values::{epsilon, least_normal};

const UNBOUNDED: f64 = f64::INFINITY;

pub fn agree(sample: &Sample<'_>, ours: Value, theirs: Value) -> bool {
    match ours.format() {
        _ if ours.bits == theirs.bits || is_undefined(sample) => true,
        Some(format) => floats_agree(sample, format, ours.number(), theirs.number()),
        // Only the sign and the low seven bits of the quotient are defined.
        None if sample.case.instruction == "remquo" => {
            (ours.signed() - theirs.signed()) % 128 == 0 && ours.signed() * theirs.signed() >= 0
        }
        None => false,
    }
}

fn floats_agree(sample: &Sample<'_>, format: FloatFormat, ours: f64, theirs: f64) -> bool {
    let name = sample.case.instruction.to_lowercase();
    let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_shader = sample.case.api == Api::Shader;
    let ignores_specials = is_shader && !preserves_specials(&sample.case.instruction);
    let is_free_zero = ignores_specials || has_any(&["group", "min", "max", "clamp", "opfrem", "opfmod"]);
    // A group's minimum or maximum of only NaNs is undefined, and may be the identity.
    let is_of_nans = has_any(&["group"]) && has_any(&["fmin", "fmax"]) && (ours.is_nan() || theirs.is_nan());
    let flushed = if may_flush(sample.case) { least_normal(format) } else { 0.0 };
    if ours.is_nan() && theirs.is_nan()
        || ours == theirs && is_free_zero
        || !theirs.is_finite() && (ignores_specials || is_of_nans && !ours.is_finite())
        || ours != theirs && ours.abs() <= flushed && theirs == 0.0
    {
        return true;
    }
    let bounds = Bounds { sample, format, result: theirs };
    let bound = bounds.of_both().or_else(|| if is_shader { bounds.of_glsl() } else { bounds.of_opencl() });
    // Within a bound, an infinity counts as the greatest float.
    let finite = |value: f64| value.clamp(-format.largest(), format.largest());
    let distance = (finite(ours) - finite(theirs)).abs();
    bound.is_some_and(|bound| !bound.is_finite() || distance <= bound + bounds.ulps(1.0) + flushed)
}

/// Each method gives an absolute error, or `None` if the result is exact or correctly rounded.
struct Bounds<'a> {
    sample: &'a Sample<'a>,
    format: FloatFormat,
    result: f64,
}

impl Bounds<'_> {
    fn ulps(&self, count: f64) -> f64 {
        let magnitude = self.result.abs().min(self.format.largest()).max(least_normal(self.format));
        let power_of_two = f64::from_bits(magnitude.to_bits() >> 52 << 52);
        power_of_two * epsilon(self.format) * count
    }

    fn by_width(&self, half: f64, others: f64) -> f64 {
        if self.format == FloatFormat::F16 { half } else { others }
    }

    /// The error of a formula with this many roundings, none of whose terms exceeds `magnitude`.
    fn formula(&self, roundings: f64, magnitude: f64) -> f64 {
        match magnitude * roundings < self.format.largest() {
            true => roundings * (magnitude * epsilon(self.format) + least_normal(self.format)),
            false => UNBOUNDED,
        }
    }

    /// A bound that holds unless the squares of a length overflow or underflow.
    fn with_squares(&self, squares: f64, bound: f64) -> f64 {
        let range = least_normal(self.format) / epsilon(self.format).sqrt()..self.format.largest() / 2.0;
        if range.contains(&squares) { bound } else { UNBOUNDED }
    }

    fn squared_distance(&self) -> f64 {
        let operands = self.sample.operands;
        let other = |index: usize| operands.get(1).map_or(0.0, |other| other[index].number());
        operands[0].iter().enumerate().map(|(index, value)| (value.number() - other(index)).powi(2)).sum()
    }

    #[rustfmt::skip]
    fn of_both(&self) -> Option<f64> {
        let sample = self.sample;
        let [x, y, _] = sample.numbers();
        let normal = least_normal(self.format);
        Some(match (sample.case.api, &*sample.case.instruction) {
            (Api::Shader, "OpFDiv") if y.is_finite() && y != 0.0 && !(normal..=1.0 / normal).contains(&y.abs()) => UNBOUNDED,
            (_, "OpFDiv") if self.format != FloatFormat::F64 && self.result.is_normal() => self.ulps(2.5),
            // The quotient may be rounded across an integer.
            (Api::Shader, "OpFRem" | "OpFMod") => {
                let quotient = x / y;
                let is_near_integer = (quotient - quotient.round()).abs() <= self.formula(4.0, quotient.abs());
                match (normal..=1.0 / normal).contains(&y.abs()) && quotient.abs() < self.format.largest() {
                    true => self.formula(4.0, x.abs() + y.abs()) + if is_near_integer { y.abs() } else { 0.0 },
                    false => UNBOUNDED,
                }
            }
            (_, "OpDot" | "OpVectorTimesMatrix" | "OpMatrixTimesVector" | "OpMatrixTimesMatrix" | "Cross" | "cross") => {
                self.formula(7.0, sample.greatest(0) * sample.greatest(1))
            }
            (_, "OpQuantizeToF16") if x.abs() < least_normal(FloatFormat::F16) => least_normal(FloatFormat::F16),
            (_, "OpQuantizeToF16") if x.abs() <= 65504.0 => self.ulps(8192.0),
            (_, "OpQuantizeToF16") if x.abs() < 65536.0 => UNBOUNDED,
            (_, "Fma" | "mad") => self.formula(2.0, (x * y).abs().max(sample.numbers()[2].abs())),
            (_, "FMix" | "mix") => self.formula(4.0, (x.abs() + y.abs()) * (1.0 + sample.numbers()[2].abs())),
            (_, "SmoothStep" | "smoothstep") if (normal..=1.0 / normal).contains(&(y - x)) => self.formula(16.0, 1.0),
            (_, "SmoothStep" | "smoothstep") => UNBOUNDED,
            _ => return None,
        })
    }

    /// The bounds that Vulkan inherits from a formula are worked out to first order.
    #[rustfmt::skip]
    fn of_glsl(&self) -> Option<f64> {
        let sample = self.sample;
        let [x, y, z] = sample.numbers();
        let result = self.result.abs();
        let count = sample.operands.first()?.len() as f64;
        let sine = if x.abs() <= PI { self.by_width(2f64.powi(-7), 2f64.powi(-11)) } else { UNBOUNDED };
        let logarithm = self.by_width(2f64.powi(-7), 2f64.powi(-21));
        let arc = self.ulps(self.by_width(5.0, 4096.0));
        let exponential = |power: f64| self.by_width(1.0, 3.0) + 2.0 * power.abs();
        Some(match &*sample.case.instruction {
            "Radians" | "Degrees" | "InverseSqrt" => self.ulps(2.0),
            "Sqrt" => self.ulps(4.5),
            "Sin" | "Cos" => sine,
            "Tan" if x.cos().abs() > 2.0 * sine => 2.0 * sine * (1.0 + result) / x.cos().abs() + self.ulps(2.5),
            "Tan" => UNBOUNDED,
            "Atan" => arc,
            "Atan2" => if y.abs() > 1.0 / least_normal(self.format) { UNBOUNDED } else { arc },
            "Asin" | "Acos" => arc + self.formula(4.0, 1.0) / (1.0 - x * x).sqrt().max(epsilon(self.format).sqrt()),
            "Exp" | "Exp2" => self.ulps(exponential(x)),
            "Log" | "Log2" => if (0.5..=2.0).contains(&x) { logarithm } else { self.ulps(3.0) },
            "Pow" => self.ulps(exponential(4.0 * y * x.log2())) + result * (y.abs() * logarithm).exp_m1(),
            "Sinh" | "Cosh" => self.formula(exponential(x) + 1.0, x.cosh()),
            "Tanh" => self.formula(2.0 * exponential(x) + 4.5, x.cosh()) / x.cosh(),
            "Asinh" => logarithm + self.ulps(3.0) + self.formula(6.0, x * x + 1.0) / if x > 0.0 { x * x + 1.0 } else { 0.5 },
            "Acosh" => logarithm + self.ulps(3.0) + self.formula(6.0, x * x) / (x * (x * x - 1.0).sqrt()),
            "Atanh" => logarithm + self.ulps(3.0) + self.formula(4.0, 1.0),
            "Length" | "Distance" | "Normalize" => self.with_squares(self.squared_distance(), self.ulps(5.0 + count)),
            "FaceForward" if sample.dot(1, 2).abs() > self.formula(7.0, sample.greatest(1) * sample.greatest(2)) => 0.0,
            "FaceForward" => UNBOUNDED,
            "Reflect" => self.formula(20.0, sample.greatest(0) * (1.0 + sample.greatest(1)).powi(2)),
            // A wider `eta` may be a denormal in the result's type.
            "Refract" if z != 0.0 && z.abs() < least_normal(self.format) => UNBOUNDED,
            "Refract" => {
                let dot = count * sample.greatest(0) * sample.greatest(1);
                let k = 1.0 - z * z * (1.0 - sample.dot(0, 1).powi(2));
                let k_error = self.formula(16.0, (1.0 + z * z) * (1.0 + dot * dot));
                let terms = (z * x).abs() + (z.abs() * dot + k.abs().sqrt()) * y.abs();
                if k.abs() > k_error { self.formula(16.0, terms) + y.abs() * k_error / k.abs().sqrt() } else { UNBOUNDED }
            }
            // Vulkan gives these no precision. The bounds are those of the usual formulas.
            "Determinant" => self.formula(count * count, sample.greatest(0).powf(count.sqrt())),
            "MatrixInverse" => self.formula(64.0, result.max(1.0)),
            "UnpackSnorm4x8" | "UnpackUnorm4x8" | "UnpackSnorm2x16" | "UnpackUnorm2x16" => self.ulps(2.5),
            _ => return None,
        })
    }

    #[rustfmt::skip]
    fn of_opencl(&self) -> Option<f64> {
        let name = &*self.sample.case.instruction;
        let count = self.sample.operands.first()?.len() as f64;
        let (half, others) = match name {
            "cbrt" | "degrees" | "radians" | "log1p" => (2.0, 2.0),
            // A half's reference is a double, which may be rounded up to 1.
            "fract" if self.format == FloatFormat::F16 && self.result == 1.0 => (0.0, 0.0),
            "rsqrt" => (1.0, 2.0),
            "sqrt" if self.format != FloatFormat::F64 => (1.5, 3.0),
            "exp" | "exp2" | "exp10" | "expm1" | "log" | "log2" | "log10" => (2.0, 3.0),
            "acos" | "acosh" | "asin" | "asinh" | "cos" | "cosh" | "cospi" | "hypot" | "sin" | "sincos" | "sinh"
            | "sinpi" => (2.0, 4.0),
            "acospi" | "asinpi" | "atan" | "atanh" | "atanpi" | "tanh" => (2.0, 5.0),
            "tan" => (2.5, 5.0),
            "atan2" | "atan2pi" | "tanpi" => (2.0, 6.0),
            "erf" | "erfc" | "pow" | "pown" | "powr" | "rootn" | "tgamma" => (4.0, 16.0),
            "length" | "normalize" => (1.0 + count, 5.5 + count),
            "distance" => (2.0 * count, 5.5 + 2.0 * count),
            // OpenCL gives `lgamma` and the `native_` functions no precision.
            "lgamma" | "lgamma_r" => return Some(self.ulps(16.0) + self.formula(16.0, 1.0)),
            _ if name.starts_with("native_") => return Some(self.ulps(8192.0) + self.formula(8192.0, 1.0)),
            _ if name.starts_with("half_") => (8192.0, 8192.0),
            _ if name.starts_with("fast_") => return Some(self.with_squares(self.squared_distance(), self.ulps(8200.0))),
            _ => return None,
        };
        // A zero or an infinity that comes from another is exact, sign included.
        let is_exact = [self.result, self.sample.numbers()[0]].iter().all(|value| *value == 0.0 || value.is_infinite());
        (!is_exact).then(|| self.ulps(self.by_width(half, others)))
    }
}
