//! The operands for which a specification leaves the result undefined, or to the implementation.

use crate::case::{Api, Case};
use crate::sample::{Sample, Value};
use crate::values::least_normal;

#[rustfmt::skip]
pub fn is_undefined(sample: &Sample<'_>) -> bool {
    let [x, y, z] = sample.numbers();
    let bits = |position| sample.operand(position).bits;
    let width = sample.result.scalar.width();
    let is_shader = sample.case.api == Api::Shader;
    let is_outside = |value: f64, least: f64| !(least..least + 2f64.powi(width as i32)).contains(&value);
    let has_special = sample.any_float(|_, value| !value.is_finite());
    let is_outside_24_bits = |least: f64| [x, y].iter().any(|value| !(least..least + 16777216.0).contains(value));
    let by_instruction = match &*sample.case.instruction {
        "OpConvertFToU" | "OpConvertFToS" if sample.case.has("SaturatedConversion") => false,
        "OpConvertFToU" => is_outside(sample.round(x), 0.0),
        "OpConvertFToS" => is_outside(sample.round(x), -(2f64.powi(width as i32 - 1))),
        "OpBitFieldSExtract" | "OpBitFieldUExtract" => bits(1) + bits(2) > width.into(),
        "OpBitFieldInsert" => bits(2) + bits(3) > width.into(),
        "OpSRem" | "OpSMod" => is_shader && (x < 0.0 || y < 0.0),
        "OpFRem" | "OpFMod" => y == 0.0,
        "OpSDotAccSat" => overflows(sample, [true, true]),
        "OpUDotAccSat" => overflows(sample, [false, false]),
        "OpSUDotAccSat" => overflows(sample, [true, false]),

        "Round" => x.fract().abs() == 0.5,
        "Asin" | "Acos" => x.abs() > 1.0,
        "Acosh" => x < 1.0,
        "Atanh" => x.abs() >= 1.0,
        "Atan2" => x == 0.0 && y == 0.0,
        "Pow" => x < 0.0 || x == 0.0 && y <= 0.0,
        "Sqrt" => x < 0.0,
        "Log" | "Log2" | "InverseSqrt" => x <= 0.0,
        "Ldexp" => y > sample.operand(0).format().unwrap().largest().log2().round(),
        "FClamp" | "NClamp" => y > z,
        "SClamp" | "s_clamp" => sample.operand(1).signed() > sample.operand(2).signed(),
        "UClamp" | "u_clamp" => bits(1) > bits(2),
        "SmoothStep" | "smoothstep" => x >= y || !(y - x).is_finite() || z.is_nan(),

        "fclamp" => y > z,
        "fmax_common" | "fmin_common" => !x.is_finite() || !y.is_finite(),
        "mix" => !(0.0..=1.0).contains(&z),
        "length" | "distance" => sample.any_float(|_, x| x.is_nan()) && sample.any_float(|_, x| x.is_infinite()),
        "ilogb" => x == 0.0 || x.is_nan(),
        "lgamma_r" => sample.output == 1 && (!x.is_finite() || x <= 0.0 && x.fract() == 0.0),
        "half_cos" | "half_sin" | "half_tan" => x.abs() > 65536.0,
        "s_mul24" | "s_mad24" => is_outside_24_bits(-8388608.0),
        "u_mul24" | "u_mad24" => is_outside_24_bits(0.0),
        name if name.starts_with("native_") => has_special || !(1e-3..100.0).contains(&x),
        _ => false,
    };
    let has_denormal = sample.any_float(|format, value| value != 0.0 && value.abs() < least_normal(format));
    by_instruction
        || is_shader && has_special && !preserves_specials(&sample.case.instruction)
        || has_denormal && may_flush(sample.case)
}

/// Whether Vulkan's `SignedZeroInfNanPreserve` applies, or the instruction is defined by what it does with a NaN.
#[rustfmt::skip]
pub fn preserves_specials(instruction: &str) -> bool {
    match instruction {
        "OpFRem" | "OpFMod" => false,
        _ => instruction.starts_with("Op") || matches!(instruction, "NMin" | "NMax" | "NClamp"),
    }
}

/// Whether denormals may become zero. Vulkan allows that wherever floats are computed with, and PoCL keeps them.
#[rustfmt::skip]
pub fn may_flush(case: &Case) -> bool {
    let computing = ["OpF", "Times", "OpDot", "OpOuterProduct", "UniformF", "AllEqual", "OpAtomicF"];
    let name = &case.instruction;
    let computes = !name.starts_with("Op") || computing.iter().any(|part| name.contains(part));
    case.api == Api::Shader && computes && name != "OpFunctionCall"
}

/// Whether a product or a sum of a saturating dot product, other than the last, may leave the result's range.
fn overflows(sample: &Sample<'_>, signed: [bool; 2]) -> bool {
    let number = |value: &Value, signed| if signed { value.number() } else { value.bits as f64 };
    let pairs = sample.operands[0].iter().zip(&sample.operands[1]);
    let total: f64 = pairs.map(|(x, y)| (number(x, signed[0]) * number(y, signed[1])).abs()).sum();
    let is_packed = sample.operands[0].len() == 1;
    !is_packed && total >= 2f64.powi(sample.result.scalar.width() as i32 - i32::from(signed[0]))
}
