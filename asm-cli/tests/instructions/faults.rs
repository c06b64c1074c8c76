//! What lavapipe and PoCL lack or get wrong, and what the executor is compared with instead.

use spirv_asm_core::number::{FloatFormat, Scalar, low_bits, sign_extended};

use crate::case::{Api, Case, output};
use crate::sample::Sample;
use crate::values::least_normal;

pub enum Reference {
    /// A driver's results for this case.
    Driver(Case),
    /// The bits that the specification gives for each scalar.
    Specified(fn(&Sample<'_>) -> u64),
}

#[rustfmt::skip]
pub fn reference(case: &Case) -> Reference {
    use Api::{Kernel, Shader};
    use Reference::{Driver, Specified};
    let has_halves = case.variant.contains("f16");
    let on = |api| Driver(Case { api, ..case.clone() });
    let halves_as = |scalar| Driver(retyped(case, "f16", scalar));
    let in_doubles = || Driver(retyped(&Case { code: case.code.replace("half_", ""), ..case.clone() }, "f32", "f64"));
    match (case.api, &*case.instruction) {
        // Neither driver has SPV_KHR_fma.
        (_, "OpFmaKHR") => Specified(fused_multiply_add),

        // Lavapipe crashes on these with halves.
        (Shader, "Sin" | "Cos" | "Tan" | "Sinh" | "Cosh" | "Tanh" | "Asinh" | "Acosh" | "Atanh" | "Pow" | "Exp" | "Exp2"
            | "Log" | "Log2" | "OpGroupNonUniformFMin" | "OpGroupNonUniformFMax") if has_halves => halves_as("f32"),
        // Lavapipe makes a NaN of a double that is too large for a half.
        (Shader, "OpFConvert") if has_halves && case.variant.ends_with("f64") => Specified(convert),
        // Lavapipe's -1 for a 64-bit zero has only 32 bits.
        (Shader, "FindILsb") if case.variant.contains("64") => Specified(lowest_bit),

        // PoCL lacks these instructions.
        (Kernel, "OpSDot" | "OpUDot" | "OpSUDot" | "OpSDotAccSat" | "OpUDotAccSat" | "OpSUDotAccSat" | "OpIAddCarry"
            | "OpISubBorrow" | "OpUMulExtended" | "OpSMulExtended") => on(Shader),
        (Kernel, "OpBitFieldInsert" | "OpBitFieldSExtract" | "OpBitFieldUExtract") => Specified(bit_field),
        (Kernel, "OpBitReverse") => Specified(|s| s.operand(0).bits.reverse_bits() >> (64 - s.result.width())),
        // PoCL cannot build these with mixed widths, with a vector in a struct, or with floats.
        (Kernel, "OpShiftLeftLogical" | "OpShiftRightLogical" | "OpShiftRightArithmetic" | "OpCompositeInsert"
            | "OpExpectKHR") => on(Shader),
        (Kernel, "OpBitCount") => Specified(|s| s.operand(0).bits.count_ones().into()),
        (Kernel, "OpPtrDiff") if case.has("u32") => Specified(|s| s.operand(0).bits.wrapping_sub(s.operand(1).bits)),
        // A large component of a vector spoils the others in PoCL's range reduction.
        (Kernel, "sin" | "cos" | "tan" | "sincos" | "half_sin" | "half_cos" | "half_tan")
            if case.has("v3f32") || case.has("v4f32") => in_doubles(),
        // PoCL's `tgamma` misses its bound where the result is a denormal float.
        (Kernel, "tgamma") if case.variant.contains("f32") => in_doubles(),

        // PoCL has no built-in functions for halves.
        (Kernel, "OpFConvert" | "OpConvertSToF" | "OpConvertUToF") if has_halves => Specified(convert),
        (Kernel, "OpIsNormal") if has_halves => {
            Specified(|s| (least_normal(HALF)..=HALF.largest()).contains(&s.numbers()[0].abs()).into())
        }
        (Kernel, "nextafter") if has_halves => Specified(next_half),
        (Kernel, "nan") if has_halves => Specified(|_| HALF_NAN),
        (Kernel, "bitselect" | "select" | "shuffle" | "shuffle2" | "vloadn" | "vstoren") if has_halves => halves_as("u16"),
        (Kernel, "OpConvertFToS" | "OpConvertFToU" | "OpDot" | "OpIsNan" | "OpIsInf" | "OpIsFinite"
            | "OpSignBitSet" | "OpFMod") if has_halves => halves_as("f64"),
        (Kernel, name) if has_halves && !name.starts_with("Op") && !name.contains("_half") => halves_as("f64"),
        _ => on(case.api),
    }
}

/// The specified result for single operands on which a driver is wrong.
pub fn correction(case: &Case) -> Option<fn(&Sample<'_>) -> Option<u64>> {
    match &*case.instruction {
        // Lavapipe takes NaNs for equal, where the comparison must be ordered.
        "OpGroupNonUniformAllEqual" => Some(|s| s.operand(0).number().is_nan().then_some(0)),
        // PoCL loses the sign of zero.
        "atanpi" => Some(|s| (s.numbers()[0] == 0.0).then_some(s.operand(0).bits)),
        "fract" => Some(|s| {
            let x = s.numbers()[0];
            let sign = s.operand(0).bits & 1 << (s.result.width() - 1);
            (x == 0.0 || x.is_infinite() && s.output == 0).then_some(sign)
        }),
        // PoCL gives 0 for a scalar NaN.
        "normalize" | "fast_normalize" => Some(|s| s.numbers()[0].is_nan().then_some(s.operand(0).bits)),
        _ => None,
    }
}

const HALF: FloatFormat = FloatFormat::F16;
const HALF_NAN: u64 = 0x7e00;

/// The case with the scalar type `to` in place of `from`, and a conversion of each such input and output.
fn retyped(case: &Case, from: &str, to: &str) -> Case {
    let opcode = if to.starts_with('f') { "OpFConvert" } else { "OpBitcast" };
    // PoCL converts no vectors of halves.
    let conversion = |source: &str, target: &str, count: u8, scalar: &str| {
        if count == 1 {
            return format!("{target} = {opcode} %{scalar} {source}\n");
        }
        let part = |i| {
            format!(
                "{target}_{i} = OpCompositeExtract _ {source} {i}  {target}_to{i} = {opcode} %{scalar} {target}_{i}\n"
            )
        };
        let parts = String::from_iter((0..count).map(part));
        let ids = String::from_iter((0..count).map(|i| format!(" {target}_to{i}")));
        format!("{parts}{target} = OpCompositeConstruct %v{count}{scalar}{ids}\n")
    };
    let mut code = String::new();
    let mut body = case.code.clone();
    for input in case.inputs().iter().filter(|input| input.name.contains(from)) {
        let converted = format!("${}", input.name.replace(from, to));
        code += &conversion(&format!("@{}", input.name), &converted, input.numbers.count, to);
        body = body.replace(&format!("@{}", input.name), &converted);
    }
    for line in body.lines() {
        code += &match output(line) {
            Some((numbers, id)) if line.contains(from) => {
                format!("{}{line}_back\n", conversion(id, &format!("{id}_back"), numbers.count, from))
            }
            _ => line.replace(from, to) + "\n",
        };
    }
    Case { code, ..case.clone() }
}

fn fused_multiply_add(sample: &Sample<'_>) -> u64 {
    let [x, y, z] = sample.numbers();
    match sample.operand(0).format().unwrap() {
        FloatFormat::F32 => (x as f32).mul_add(y as f32, z as f32).to_bits().into(),
        format => nearest_or_infinite(format, x.mul_add(y, z)),
    }
}

fn nearest_or_infinite(format: FloatFormat, value: f64) -> u64 {
    format.nearest(value).or(format.nearest(f64::INFINITY.copysign(value))).unwrap()
}

fn lowest_bit(sample: &Sample<'_>) -> u64 {
    match sample.operand(0).bits {
        0 => u64::MAX,
        bits => bits.trailing_zeros().into(),
    }
}

fn bit_field(sample: &Sample<'_>) -> u64 {
    let last = sample.operands.len() - 1;
    let base = sample.operand(0).bits;
    let offset = sample.operand(last - 1).bits % 64;
    let count = sample.operand(last).bits as u32;
    match &*sample.case.instruction {
        "OpBitFieldInsert" if count == 0 => base,
        _ if count == 0 => 0,
        "OpBitFieldInsert" => {
            base & !(low_bits(u64::MAX, count) << offset) | low_bits(sample.operand(1).bits, count) << offset
        }
        "OpBitFieldSExtract" => sign_extended(base >> offset, count) as u64,
        _ => low_bits(base >> offset, count),
    }
}

/// A conversion to or from a half, by its rounding mode or else to nearest.
fn convert(sample: &Sample<'_>) -> u64 {
    let operand = sample.operand(0);
    let value =
        if sample.case.instruction == "OpConvertUToF" { operand.bits as f64 } else { operand.number() };
    let Scalar::Float(format) = sample.result.scalar else { unreachable!() };
    let nearest = nearest_or_infinite(format, value);
    let [toward_zero, away_from_zero] = match value > 0.0 {
        true => ["RTN", "RTP"],
        false => ["RTP", "RTN"],
    };
    match format.value(nearest).abs() {
        rounded if rounded > value.abs() && (sample.case.has("RTZ") || sample.case.has(toward_zero)) => {
            nearest - 1
        }
        rounded if rounded < value.abs() && sample.case.has(away_from_zero) => nearest + 1,
        _ => nearest,
    }
}

fn next_half(sample: &Sample<'_>) -> u64 {
    let [x, y, _] = sample.numbers();
    match sample.operand(0).bits {
        _ if x.is_nan() || y.is_nan() => HALF_NAN,
        _ if x == y => sample.operand(1).bits,
        _ if x == 0.0 => sample.operand(1).bits & 0x8000 | 1,
        bits if (x < y) == (x > 0.0) => bits + 1,
        bits => bits - 1,
    }
}
