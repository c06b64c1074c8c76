//! Rust values for floats of 16 and 8 bits in a whole module.

use std::panic::catch_unwind;

use spirv_asm::spirv_asm;

/// The formats are half, bfloat16, E4M3 and E5M2.
fn narrow_float(format: usize, value: f64) -> u32 {
    macro_rules! bits {
        ($($encoding:tt)*) => {{
            let words = spirv_asm! {
                #![allow(memory_model, missing_capability, missing_extension, entry_point)]
                %float = OpTypeFloat $($encoding)*  %constant = OpConstant %float #value
            };
            words[words.len() - 1]
        }};
    }
    match format {
        0 => bits!(16),
        1 => bits!(16 BFloat16KHR),
        2 => bits!(8 Float8E4M3EXT),
        _ => bits!(8 Float8E5M2EXT),
    }
}

#[test]
fn a_narrow_float_is_rounded_as_a_literal_is() {
    let mut random = fastrand::Rng::with_seed(16);
    let edges = [
        0.0,
        -0.0,
        448.0,
        448.001,
        57344.0,
        65504.0,
        65535.9,
        65536.0,
        1e-40,
        1e39,
        f64::NAN,
        f64::NEG_INFINITY,
    ];
    let samples = (0..1500).map(|_| (random.f64() - 0.5) * 2f64.powi(random.i32(-30..20)));
    let extremes = Vec::from_iter((0..200u32).map(|step| f64::from(f32::from_bits(step * 0xa3_1234))));
    for value in samples.chain(edges).chain(extremes) {
        for (format, name) in
            ["16", "16 BFloat16KHR", "8 Float8E4M3EXT", "8 Float8E5M2EXT"].iter().enumerate()
        {
            let literal = format!("{value:e}").to_lowercase();
            let words = spirv_asm::assemble(format!("%t = OpTypeFloat {name}  %c = OpConstant %t {literal}"));
            let expected = words.ok().map(|words| words[words.len() - 1]);
            assert_eq!(catch_unwind(|| narrow_float(format, value)).ok(), expected, "{literal} as {name}");
        }
    }
}

#[test]
fn a_half_takes_a_float_or_its_bits() {
    const BITS: u16 = 0x4200;
    const WORDS: &[u32] = &spirv_asm! {
        #![infer]
        OpCapability Linkage
        %f = OpFunction %half None _  %x = OpFunctionParameter %half
        %a = OpFMul _ %x #(2.0)  %b = OpFMul _ %a #BITS  %c = OpFMul _ %b #(0.5f32)  OpReturnValue %c  OpFunctionEnd
    };
    let text = spirv_asm::disassemble(WORDS).unwrap();
    for constant in ["%half 0x1p+1\n", "%half 0x1.8p+1\n", "%half 0x1p-1\n"] {
        assert!(text.contains(constant), "{text}");
    }
}
