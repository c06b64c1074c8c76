//! The basic functions of floats. With the processor's own format and modes they are vectorized.

use super::integers::known;
use super::rounding::{FloatType, Rounded};
use super::{Function, Spread};
use crate::lanes::from_fn;
use spirv_asm_core::grammar::{Opcode, op};
use spirv_asm_core::number::FloatFormat::{F32, F64};

/// A function whose body is compiled for `f32` and for `f64`. Any other type computes with `f64` and rounds once.
macro_rules! of_floats {
    ($float:expr, |[$($name:ident),*]| $body:expr) => {
        match $float.native() {
            Some(F32) => Function::vectorized::<f32, f32, { [$(stringify!($name)),*].len() }>(|[$($name),*]| $body),
            Some(F64) => Function::vectorized::<f64, f64, { [$(stringify!($name)),*].len() }>(|[$($name),*]| $body),
            _ => $float.function(|[$($name),*]| $body),
        }
    };
}

impl FloatType {
    /// A function that computes with `f64`, and whose result is then rounded.
    pub fn function<const N: usize>(
        self,
        function: impl Fn([f64; N]) -> f64 + Send + Sync + 'static,
    ) -> Function {
        Function::per_lane(self.width(), move |operands: [u64; N]| {
            self.bits(function(from_fn(|position| self.value(operands[position]))))
        })
    }

    fn correctly_rounded<const N: usize>(self, function: fn([f64; N]) -> Rounded) -> Function {
        Function::per_lane(self.width(), move |operands: [u64; N]| {
            self.round(function(from_fn(|position| self.value(operands[position]))))
        })
    }

    fn is_single_or_double(self) -> bool {
        matches!(self.native(), Some(F32 | F64))
    }

    pub fn add(self) -> Function {
        match self.is_single_or_double() {
            true => of_floats!(self, |[a, b]| a + b),
            false => self.correctly_rounded(|[a, b]| Rounded::sum(a, b)),
        }
    }

    pub fn subtract(self) -> Function {
        match self.is_single_or_double() {
            true => of_floats!(self, |[a, b]| a - b),
            false => self.correctly_rounded(|[a, b]| Rounded::sum(a, -b)),
        }
    }

    pub fn multiply(self) -> Function {
        match self.is_single_or_double() {
            true => of_floats!(self, |[a, b]| a * b),
            false => self.correctly_rounded(|[a, b]| Rounded::product(a, b)),
        }
    }

    pub fn divide(self) -> Function {
        match self.is_single_or_double() {
            true => of_floats!(self, |[a, b]| a / b),
            false => self.correctly_rounded(|[a, b]| Rounded::quotient(a, b)),
        }
    }

    /// `a * b + c`, rounded once.
    pub fn fused_multiply_add(self) -> Function {
        match self.is_single_or_double() {
            true => of_floats!(self, |[a, b, c]| a.mul_add(b, c)),
            false => self.correctly_rounded(|[a, b, c]| Rounded::fused(a, b, c)),
        }
    }

    /// `a * b + c`, where the product may be rounded.
    pub fn multiply_add(self) -> Function {
        of_floats!(self, |[a, b, c]| a * b + c)
    }

    /// It changes only the sign, unless denormals are flushed.
    pub fn negate(self) -> Function {
        let sign = self.sign_bit();
        match (self.flushes, self.width()) {
            (true, _) => self.function(|[x]| -x),
            (false, 64) => Function::vectorized(move |[x]: [u64; 1]| x ^ sign),
            (false, _) => Function::vectorized(move |[x]: [u32; 1]| x ^ sign as u32),
        }
    }

    /// The first operand with the sign of the second. Without a second, it is the absolute value.
    pub fn copy_sign(self) -> Function {
        let sign = self.sign_bit();
        match (self.flushes, self.width()) {
            (true, _) => self.function(|[x, y]| x.copysign(y)),
            (false, 64) => Function::vectorized(move |[x, y]: [u64; 2]| x & !sign | y & sign),
            (false, _) => Function::vectorized(move |[x, y]: [u32; 2]| x & !sign as u32 | y & sign as u32),
        }
        .spreading(if self.flushes { Spread::Whole } else { Spread::Bitwise(2) })
    }

    /// A NaN gives way to a number, and -0 is less than 0.
    pub fn minimum(self) -> Function {
        of_floats!(self, |[x, y]| if y < x || x.is_nan() || x == y && y.is_sign_negative() { y } else { x })
    }

    pub fn maximum(self) -> Function {
        of_floats!(self, |[x, y]| if y > x || x.is_nan() || x == y && x.is_sign_negative() { y } else { x })
    }

    pub fn square_root(self) -> Function {
        of_floats!(self, |[x]| x.sqrt())
    }

    pub fn inverse_square_root(self) -> Function {
        of_floats!(self, |[x]| 1.0 / x.sqrt())
    }

    pub fn floor(self) -> Function {
        of_floats!(self, |[x]| x.floor())
    }

    pub fn ceiling(self) -> Function {
        of_floats!(self, |[x]| x.ceil())
    }

    pub fn truncate(self) -> Function {
        of_floats!(self, |[x]| x.trunc())
    }

    pub fn round_to_even(self) -> Function {
        of_floats!(self, |[x]| x.round_ties_even())
    }

    /// GLSL's `fract`, which may round to 1.
    pub fn fraction(self) -> Function {
        of_floats!(self, |[x]| x - x.floor())
    }

    /// 1, -1, or a zero as it is. NaN gives 0.
    pub fn sign(self) -> Function {
        self.function(|[x]| match x {
            _ if x.is_nan() => 0.0,
            0.0 => x,
            _ => x.signum(),
        })
    }

    /// GLSL's `mix`, which is exact at both ends.
    pub fn blend(self) -> Function {
        of_floats!(self, |[x, y, a]| x * (1.0 - a) + y * a)
    }

    /// OpenCL's `mix`.
    pub fn interpolate(self) -> Function {
        of_floats!(self, |[x, y, a]| x + (y - x) * a)
    }

    pub fn step(self) -> Function {
        of_floats!(self, |[edge, x]| if x < edge { 0.0 } else { 1.0 })
    }

    pub fn smooth_step(self) -> Function {
        of_floats!(self, |[low, high, x]| {
            let t = (x - low) / (high - low);
            let t = if t > 0.0 { t.min(1.0) } else { 0.0 };
            t * t * (3.0 - 2.0 * t)
        })
    }

    /// An arithmetic instruction or a comparison. `None` for any other opcode.
    #[allow(
        clippy::neg_cmp_op_on_partial_ord,
        clippy::double_comparisons,
        reason = "NaN makes the difference"
    )]
    pub fn basic(self, opcode: Opcode) -> Option<Function> {
        macro_rules! test {
            (|[$($name:ident),*]| $body:expr) => {
                match self.native() {
                    Some(F32) => Function::vectorized::<f32, u32, { [$(stringify!($name)),*].len() }>(|[$($name),*]| u32::from($body)),
                    Some(F64) => Function::vectorized::<f64, u32, { [$(stringify!($name)),*].len() }>(|[$($name),*]| u32::from($body)),
                    _ => self.test(|[$($name),*]| $body),
                }
                .spreading(Spread::Test)
            };
        }
        Some(match opcode {
            op::FNegate => self.negate(),
            op::FAdd => self.add(),
            op::FSub => self.subtract(),
            op::FMul | op::VectorTimesScalar | op::MatrixTimesScalar => self.multiply(),
            op::FDiv => self.divide(),
            op::FmaKHR => self.fused_multiply_add(),
            op::FRem => self.function(|[x, y]| libm::fmod(x, y)),
            op::FMod => self.function(|[x, y]| match libm::fmod(x, y) {
                0.0 => 0f64.copysign(y),
                rest if (rest < 0.0) != (y < 0.0) => rest + y,
                rest => rest,
            }),
            op::IsNan => test!(|[x]| x.is_nan()),
            op::IsInf => test!(|[x]| x.is_infinite()),
            op::IsFinite => self.test(|[x]| x.is_finite()),
            op::IsNormal => Function::per_lane(1, move |[x]| {
                (self.value(x).is_finite() && !self.is_below_normal(x)).into()
            })
            .spreading(Spread::Test),
            op::SignBitSet => known(op::SLessThan, self.width()),
            op::Ordered => self.test(|[x, y]| !x.is_nan() && !y.is_nan()),
            op::Unordered => self.test(|[x, y]| x.is_nan() || y.is_nan()),
            op::FOrdEqual => test!(|[x, y]| x == y),
            op::FUnordNotEqual => test!(|[x, y]| x != y),
            op::FOrdNotEqual | op::LessOrGreater => test!(|[x, y]| x < y || x > y),
            op::FUnordEqual => test!(|[x, y]| !(x < y || x > y)),
            op::FOrdLessThan => test!(|[x, y]| x < y),
            op::FOrdGreaterThan => test!(|[x, y]| x > y),
            op::FOrdLessThanEqual => test!(|[x, y]| x <= y),
            op::FOrdGreaterThanEqual => test!(|[x, y]| x >= y),
            op::FUnordLessThan => test!(|[x, y]| !(x >= y)),
            op::FUnordGreaterThan => test!(|[x, y]| !(x <= y)),
            op::FUnordLessThanEqual => test!(|[x, y]| !(x > y)),
            op::FUnordGreaterThanEqual => test!(|[x, y]| !(x < y)),
            _ => return None,
        })
    }

    /// A test of the values of its operands.
    pub fn test<const N: usize>(self, test: impl Fn([f64; N]) -> bool + Send + Sync + 'static) -> Function {
        match self.native() {
            Some(F32) => Function::vectorized(move |operands: [f32; N]| {
                u32::from(test(from_fn(|position| operands[position].into())))
            }),
            _ => Function::per_lane(1, move |operands: [u64; N]| {
                test(from_fn(|position| self.value(operands[position]))).into()
            }),
        }
        .spreading(Spread::Test)
    }
}
