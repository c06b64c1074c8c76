//! Conversions between numbers. One that does not fit saturates, and NaN becomes the integer 0.

use super::integers::IntegerType;
use super::rounding::{FloatType, Rounded};
use super::{Function, Spread};
use spirv_asm_core::grammar::FPRoundingMode::{self, RTE, RTN, RTP, RTZ};
use spirv_asm_core::number::FloatFormat::{F16, F32, F64};
use spirv_asm_core::number::low_bits;

pub fn integer_to_float(from: IntegerType, to: FloatType) -> Function {
    match (from.width, from.is_signed, to.native()) {
        (32, true, Some(F32)) => Function::vectorized(|[x]: [i32; 1]| x as f32),
        (..=32, false, Some(F32)) => Function::vectorized(|[x]: [u32; 1]| x as f32),
        (32, true, Some(F64)) => Function::vectorized(|[x]: [i32; 1]| f64::from(x)),
        (..=32, false, Some(F64)) => Function::vectorized(|[x]: [u32; 1]| f64::from(x)),
        (..=32, ..) => Function::per_lane(to.width(), move |[x]| to.bits(from.value(x) as i64 as f64)),
        (_, true, Some(F32)) => Function::vectorized(|[x]: [u64; 1]| x as i64 as f32),
        (_, false, Some(F32)) => Function::vectorized(|[x]: [u64; 1]| x as f32),
        _ => Function::per_lane(to.width(), move |[x]| to.round(Rounded::integer(from.value(x)))),
    }
}

pub fn float_to_integer(from: FloatType, to: IntegerType, rounding: FPRoundingMode) -> Function {
    match (from.native(), to.width, to.is_signed, rounding) {
        (Some(F32), 32, true, RTZ) => Function::vectorized(|[x]: [f32; 1]| x as i32),
        (Some(F32), 32, false, RTZ) => Function::vectorized(|[x]: [f32; 1]| x as u32),
        _ => Function::per_lane(to.width, move |[x]| {
            let value = from.value(x);
            let whole = match rounding {
                RTE => value.round_ties_even(),
                RTZ => value,
                RTP => value.ceil(),
                RTN => value.floor(),
            };
            to.saturated(if to.is_signed { (whole as i64).into() } else { (whole as u64).into() }) as u64
        }),
    }
}

/// With `saturates`, a value that is too large becomes the largest finite one.
pub fn float_to_float(from: FloatType, to: FloatType, saturates: bool) -> Function {
    let limit = if saturates { to.format.largest() } else { f64::INFINITY };
    match (from.native(), to.native()) {
        (Some(F32), Some(F64)) => Function::vectorized(|[x]: [f32; 1]| f64::from(x)),
        (Some(F64), Some(F32)) => Function::vectorized(|[x]: [f64; 1]| x as f32),
        _ => Function::per_lane(to.width(), move |[x]| to.bits(from.value(x).clamp(-limit, limit))),
    }
}

/// It wraps, and extends with the sign if `from` has one.
pub fn integer_to_integer(from: IntegerType, width: u32) -> Function {
    let mask = low_bits(u64::MAX, width);
    let spare = if from.is_signed { 32 - from.width.min(32) } else { 0 };
    match (from.width, from.is_signed, width) {
        (.., ..=32) => Function::vectorized(move |[x]: [i32; 1]| x << spare >> spare & mask as i32),
        (..=32, true, _) => Function::vectorized(move |[x]: [i32; 1]| i64::from(x << spare >> spare) as u64),
        _ => Function::vectorized(|[x]: [u64; 1]| x),
    }
    .spreading(Spread::Bitwise(1))
}

pub fn saturating(from: IntegerType, to: IntegerType) -> Function {
    Function::per_lane(to.width, move |[x]| to.saturated(from.value(x)) as u64)
}

/// `OpQuantizeToF16`.
pub fn quantize(float: FloatType) -> Function {
    let half = FloatType { flushes: true, ..FloatType::plain(F16) };
    float.function(move |[x]| half.value(half.bits(x)))
}

/// From a float between 0 or -1 and 1 to the whole range of an integer.
pub fn normalize(from: FloatType, to: IntegerType) -> Function {
    let scale = to.highest() as f32;
    let lowest = if to.is_signed { -1.0 } else { 0.0 };
    Function::per_lane(to.width, move |[x]| {
        ((from.value(x) as f32).clamp(lowest, 1.0) * scale).round_ties_even() as i64 as u64
    })
}

/// The inverse of [`normalize`].
pub fn denormalize(from: IntegerType, to: FloatType) -> Function {
    Function::per_lane(to.width(), move |[x]| {
        to.bits((from.value(x) as f64 / from.highest() as f64).max(-1.0))
    })
}
