//! Float modes, the formats that the tested drivers lack, and cooperative matrices.

use serde_json::json;

use crate::{data_after, executor, shader};

/// The bits of `%a OPERATION %b`, for two singles with these bits.
fn single(mode: &str, operation: &str, [a, b]: [u32; 2]) -> u32 {
    let body = format!(
        "%a = OpBitcast %float %uint_{a}  %given = OpLoad _ %slot  %b = OpBitcast %float %given
        %c = {operation} _ %a %b  %bits = OpBitcast %uint %c  OpStore %slot %bits"
    );
    let text = shader(1, &format!("OpExecutionMode %main {mode} 32"), &body);
    data_after(executor().set("data", format!("[{b}]")), &text)[0].as_u64().unwrap() as u32
}

#[test]
fn rounding_and_denormal_modes_hold() {
    let [one, three, largest] = [1.0, 3.0, f32::MAX].map(f32::to_bits);
    let tiny = (-1e-30f32).to_bits();
    for (operation, operands, nearest, toward_zero) in [
        ("OpFDiv", [one, three], 0x3eaa_aaab, 0x3eaa_aaaa),
        ("OpFAdd", [one, tiny], one, one - 1),
        ("OpFMul", [largest, three], 0x7f80_0000, largest),
    ] {
        assert_eq!(single("RoundingModeRTE", operation, operands), nearest, "{operation}");
        assert_eq!(single("RoundingModeRTZ", operation, operands), toward_zero, "{operation}");
    }
    let smallest_normal = f32::MIN_POSITIVE.to_bits();
    for (operation, operands, preserved) in
        [("OpFMul", [smallest_normal, 0.5f32.to_bits()], 0x40_0000), ("OpFAdd", [1, 2], 3)]
    {
        assert_eq!(single("DenormPreserve", operation, operands), preserved);
        assert_eq!(single("DenormFlushToZero", operation, operands), 0);
    }
}

#[test]
fn narrow_formats_round_to_nearest_and_may_saturate() {
    let through = |declaration: &str, value: f32| {
        let body =
            "%bits = OpLoad _ %slot  %value = OpBitcast %float %bits  %narrowed = OpFConvert %narrow %value
            %back = OpFConvert %float %narrowed  %bits = OpBitcast %uint %back  OpStore %slot %bits";
        let data = data_after(
            executor().set("data", format!("[{}]", value.to_bits())),
            &shader(1, declaration, body),
        );
        f32::from_bits(data[0].as_u64().unwrap() as u32)
    };
    let bfloat = "%narrow = OpTypeFloat 16 BFloat16KHR";
    assert_eq!(
        [257.0, 259.0, 1e38].map(|value| through(bfloat, value)),
        [256.0, 260.0, f32::from_bits(0x7e96_0000)]
    );
    let e4m3 = "%narrow = OpTypeFloat 8 Float8E4M3EXT";
    assert_eq!(through(e4m3, 19.0), 20.0);
    assert!(through(e4m3, 1000.0).is_nan());
    assert_eq!(
        through(&format!("{e4m3} OpDecorate %narrowed SaturatedToLargestFloat8NormalConversionEXT"), -1000.0),
        -448.0
    );
    assert_eq!(through("%narrow = OpTypeFloat 8 Float8E5M2EXT", 1e9), f32::INFINITY);
}

/// `%data` has A, of 4 by 6, row by row; B, of 6 by 5, column by column; and C, whose rows lie 8 apart.
#[test]
fn a_cooperative_product_is_the_same_for_any_subgroup_size() {
    let declarations = "OpMemoryModel Logical Vulkan  OpCapability CooperativeMatrixKHR
        %A = OpTypeCooperativeMatrixKHR %uint %uint_3 %uint_4 %uint_6 %uint_0
        %B = OpTypeCooperativeMatrixKHR %uint %uint_3 %uint_6 %uint_5 %uint_1
        %C = OpTypeCooperativeMatrixKHR %uint %uint_3 %uint_4 %uint_5 %uint_2";
    let body = "%at_a = OpAccessChain _ %data 0 0  %at_b = OpAccessChain _ %data 0 24  %at_c = OpAccessChain _ %data 0 54
        %a = OpCooperativeMatrixLoadKHR %A %at_a %uint_0 %uint_6  %b = OpCooperativeMatrixLoadKHR %B %at_b %uint_1 %uint_6
        %c = OpCooperativeMatrixLoadKHR %C %at_c %uint_0 %uint_8  %ones = OpCompositeConstruct %C %uint_1
        %product = OpCooperativeMatrixMulAddKHR %C %a %b %c  %sum = OpIAdd %C %product %ones
        OpCooperativeMatrixStoreKHR %at_c %sum %uint_0 %uint_8";
    let mut expected = Vec::from_iter(0..83);
    for (row, column) in (0..4).flat_map(|row| (0..5).map(move |column| (row, column))) {
        expected[54 + 8 * row + column] +=
            1 + (0..6).map(|k| (6 * row + k) * (24 + 6 * column + k)).sum::<usize>();
    }
    for width in [1, 4, 8, 32] {
        assert_eq!(
            data_after(executor().set("data", "0..83"), &shader(width, declarations, body)),
            json!(expected),
            "{width}"
        );
    }
    let error = executor().set("data", "0..82").run_file("test", shader(8, declarations, body)).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "out_of_bounds");
}
