//! The functions of GLSL.std.450 and OpenCL.std that are more than a few basic operations.
//!
//! Most are computed as an `f64`, so a narrower result is almost always correctly rounded. Special values follow OpenCL's
//! "Edge Case Behavior", which satisfies Vulkan too.

use std::f64::consts::PI;

use super::Function;
use super::rounding::{FloatType, Rounded};
use spirv_asm_core::grammar::OpenClStd;
use spirv_asm_core::number::{FloatFormat, sign_extended};

/// The instructions whose operands and result are all floats of one type. `None` for any other.
pub fn of_floats(instruction: OpenClStd, float: FloatType) -> Option<Function> {
    use OpenClStd::*;
    if let Some(function) = of_one_single(instruction).filter(|_| float.native() == Some(FloatFormat::F32)) {
        return Some(Function::scalar(move |[x]| function(x)));
    }
    if (instruction, float.native()) == (pow, Some(FloatFormat::F32)) {
        return Some(Function::scalar(|[x, y]| libm::powf(x, y)));
    }
    if let Some(function) = of_one_float(instruction) {
        return Some(float.function(move |[x]| function(x)));
    }
    if let Some(function) = of_two_floats(instruction) {
        return Some(float.function(move |[x, y]| function(x, y)));
    }
    Some(match instruction {
        ceil => float.ceiling(),
        floor => float.floor(),
        trunc => float.truncate(),
        rint => float.round_to_even(),
        fabs | copysign => float.copy_sign(),
        fma => float.fused_multiply_add(),
        mad => float.multiply_add(),
        fmax | fmax_common => float.maximum(),
        fmin | fmin_common => float.minimum(),
        sqrt | half_sqrt | native_sqrt => float.square_root(),
        rsqrt | half_rsqrt | native_rsqrt => float.inverse_square_root(),
        half_divide | native_divide => float.divide(),
        mix => float.interpolate(),
        step => float.step(),
        smoothstep => float.smooth_step(),
        sign => float.sign(),
        nextafter => next_after(float),
        _ => return None,
    })
}

/// The most common functions, for which `libm` has faster versions that are within one unit in the last place.
fn of_one_single(instruction: OpenClStd) -> Option<fn(f32) -> f32> {
    use OpenClStd::*;
    Some(match instruction {
        cos | half_cos | native_cos => libm::cosf,
        sin | half_sin | native_sin => libm::sinf,
        tan | half_tan | native_tan => libm::tanf,
        exp | half_exp | native_exp => libm::expf,
        exp2 | half_exp2 | native_exp2 => libm::exp2f,
        log | half_log | native_log => libm::logf,
        log2 | half_log2 | native_log2 => libm::log2f,
        _ => return None,
    })
}

fn of_one_float(instruction: OpenClStd) -> Option<fn(f64) -> f64> {
    use OpenClStd::*;
    Some(match instruction {
        acos => libm::acos,
        acosh => |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        acospi => |x| libm::acos(x) / PI,
        asin => libm::asin,
        asinh => libm::asinh,
        asinpi => |x| libm::asin(x) / PI,
        atan => libm::atan,
        atanh => libm::atanh,
        atanpi => |x| libm::atan(x) / PI,
        cbrt => libm::cbrt,
        cos | half_cos | native_cos => libm::cos,
        cosh => libm::cosh,
        cospi => cos_pi,
        erfc => libm::erfc,
        erf => libm::erf,
        exp | half_exp | native_exp => libm::exp,
        exp2 | half_exp2 | native_exp2 => libm::exp2,
        exp10 | half_exp10 | native_exp10 => |x| libm::pow(10.0, x),
        expm1 => libm::expm1,
        lgamma => libm::lgamma,
        log | half_log | native_log => libm::log,
        log2 | half_log2 | native_log2 => libm::log2,
        log10 | half_log10 | native_log10 => libm::log10,
        log1p => libm::log1p,
        logb => |x| if x == 0.0 || !x.is_finite() { libm::log2(x.abs()) } else { libm::ilogb(x).into() },
        round => libm::round,
        sin | half_sin | native_sin => libm::sin,
        sinh => libm::sinh,
        sinpi => sin_pi,
        tan | half_tan | native_tan => libm::tan,
        tanh => libm::tanh,
        tanpi => |x| sin_pi(x) / cos_pi(x),
        tgamma => libm::tgamma,
        half_recip | native_recip => |x| 1.0 / x,
        degrees => |x| x * (180.0 / PI),
        radians => |x| x * (PI / 180.0),
        _ => return None,
    })
}

fn of_two_floats(instruction: OpenClStd) -> Option<fn(f64, f64) -> f64> {
    use OpenClStd::*;
    Some(match instruction {
        atan2 => libm::atan2,
        atan2pi => |y, x| libm::atan2(y, x) / PI,
        fdim => |x, y| if x <= y { 0.0 } else { x - y },
        fmod => libm::fmod,
        hypot => libm::hypot,
        maxmag => |x, y| if x.is_nan() || (y.abs(), y) > (x.abs(), x) { y } else { x },
        minmag => |x, y| if x.is_nan() || (y.abs(), y) < (x.abs(), x) { y } else { x },
        pow => libm::pow,
        powr | half_powr | native_powr => positive_power,
        remainder => |x, y| libm::remquo(x, y).0,
        _ => return None,
    })
}

/// `sin(pi * x)`. The argument is reduced exactly.
fn sin_pi(x: f64) -> f64 {
    let turn = libm::fmod(x.abs(), 2.0);
    let (half_turn, sign) = if turn >= 1.0 { (turn - 1.0, -1.0) } else { (turn, 1.0) };
    let near_zero = if half_turn > 0.5 { 1.0 - half_turn } else { half_turn };
    let magnitude =
        if near_zero > 0.25 { libm::cos(PI * (0.5 - near_zero)) } else { libm::sin(PI * near_zero) };
    if magnitude == 0.0 { 0f64.copysign(x) } else { magnitude * sign * x.signum() }
}

fn cos_pi(x: f64) -> f64 {
    let turn = libm::fmod(x.abs(), 2.0);
    let half_turn = if turn > 1.0 { 2.0 - turn } else { turn };
    if half_turn < 0.25 { libm::cos(PI * half_turn) } else { sin_pi(0.5 - half_turn) }
}

/// `powr`, which is `exp(y * log(x))` in its special cases.
fn positive_power(x: f64, y: f64) -> f64 {
    if (y * libm::log(x)).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

/// `rootn`.
pub fn root(x: f64, n: i32) -> f64 {
    let is_odd = n % 2 != 0;
    if n == 0 || x < 0.0 && !is_odd {
        return f64::NAN;
    }
    // The rounding of `1 / n` would be magnified by a large exponent, so whole multiples of `n` are taken out of that first.
    let (fraction, exponent) = libm::frexp(x.abs());
    let whole = exponent / n;
    let rest = f64::from(exponent - whole * n) / f64::from(n);
    let magnitude = libm::scalbn(libm::pow(fraction, 1.0 / f64::from(n)) * libm::exp2(rest), whole);
    if is_odd { magnitude.copysign(x) } else { magnitude }
}

fn next_after(float: FloatType) -> Function {
    Function::per_lane(float.width(), move |[from, toward]| {
        let [x, y] = [from, toward].map(|bits| float.value(bits));
        match x {
            _ if x.is_nan() || y.is_nan() => float.bits(f64::NAN),
            _ if x == y => toward,
            0.0 => toward & float.sign_bit() | 1,
            _ if (x < y) == (x > 0.0) => from + 1,
            _ => from - 1,
        }
    })
}

/// `ldexp`, whose second operand is a signed integer of this width.
pub fn scale(float: FloatType, exponent_width: u32) -> Function {
    // Beyond this, every number of a format overflows or underflows. A narrow one must not do so as an `f64`.
    let limit = if float.width() == 64 { 2200 } else { 400 };
    Function::per_lane(float.width(), move |[x, exponent]| {
        float.round(Rounded::scaled(
            float.value(x),
            sign_extended(exponent, exponent_width).clamp(-limit, limit) as i32,
        ))
    })
}

/// A function of a float and a 32-bit integer.
pub fn with_integer(float: FloatType, function: fn(f64, i32) -> f64) -> Function {
    Function::per_lane(float.width(), move |[x, n]| float.bits(function(float.value(x), n as i32)))
}

/// A function of two floats whose result is a signed integer of this width.
pub fn to_integer(float: FloatType, width: u32, function: fn(f64, f64) -> i32) -> Function {
    Function::per_lane(width, move |[x, y]| i64::from(function(float.value(x), float.value(y))) as u64)
}

/// The two results of `frexp`.
pub fn fraction_and_exponent(float: FloatType, exponent_width: u32) -> [Function; 2] {
    [float.function(|[x]| libm::frexp(x).0), to_integer(float, exponent_width, |x, _| libm::frexp(x).1)]
}

/// The two results of `modf`.
pub fn fraction_and_whole(float: FloatType) -> [Function; 2] {
    [float.function(|[x]| libm::modf(x).0), float.truncate()]
}

/// OpenCL's `fract`, which stays below 1.
pub fn fraction_below_one(float: FloatType) -> Function {
    let highest = float.value(float.bits(1.0) - 1);
    float.function(move |[x]| match x {
        _ if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
        _ => (x - x.floor()).clamp(0.0, highest),
    })
}

/// The length of a vector, with no overflow or underflow on the way.
pub fn length(components: impl Iterator<Item = f64> + Clone) -> f64 {
    let squares: f64 = components.clone().map(|x| x * x).sum();
    if squares.is_normal() && squares > 1e-290 || squares.is_nan() {
        squares.sqrt()
    } else {
        components.fold(0.0, libm::hypot)
    }
}

/// One component of OpenCL's `normalize`.
pub fn normalized(components: impl Iterator<Item = f64> + Clone, own: f64) -> f64 {
    let largest = components.clone().fold(0.0, |largest, x| x.abs().max(largest));
    let scaled = |x: f64| match largest {
        _ if x.is_infinite() => x.signum(),
        0.0 => x,
        _ => x / largest,
    };
    match length(components.map(scaled)) {
        0.0 => own,
        length => scaled(own) / length,
    }
}

/// The second result of `lgamma_r`, which is 0 at a pole.
pub fn sign_of_gamma(x: f64, _: f64) -> i32 {
    if x <= 0.0 && x == x.floor() { 0 } else { libm::lgamma_r(x).1 }
}
