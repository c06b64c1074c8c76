//! The warning for raw bytes that are not zero and belong to no scalar.

use spirv_asm_run::Runner;
use spirv_asm_run::command::{DispatchOptions, ExpectedValue, Input, Options, Origin, without_driver};

const POINTS: &str = "%Block = OpTypeStruct %_runtimearr_v3float";
const WORLD: &str = r#"%Block = OpTypeStruct %float %v3float
    OpMemberName %Block 0 "mass"  OpMemberName %Block 1 "gravity""#;

/// A shader whose variable `%data` has this type. The declarations must give `%Block`.
fn shader_with(type_name: &str, declarations: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env vulkan1.2
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        {declarations}
        %data = OpVariable %_ptr_StorageBuffer_{type_name} StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        %main = OpFunction %void None _  %used = OpAccessChain _ %data 0  OpReturn  OpFunctionEnd"#
    )
}

fn shader(declarations: &str) -> String {
    shader_with("Block", declarations)
}

fn warnings(module: &str, name: &str, bytes: &[u8]) -> Vec<String> {
    let outcome = Runner::new().device("builtin").set_bytes(name, bytes).run_file("padding", module).unwrap();
    outcome.warnings().iter().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_warns(module: &str, name: &str, bytes: &[u8], expected: &str) {
    let warnings = warnings(module, name, bytes);
    assert!(matches!(&warnings[..], [only] if only.contains(expected)), "{warnings:?}");
}

#[track_caller]
fn assert_silent(module: &str, name: &str, bytes: &[u8]) {
    assert_eq!(warnings(module, name, bytes), [""; 0]);
}

/// Zeros, with ones at these offsets.
fn ones_at(size: usize, offsets: &[usize]) -> Vec<u8> {
    (0..size).map(|offset| offsets.contains(&offset).into()).collect()
}

#[test]
fn packed_points_do_not_suit_a_stride_of_16() {
    let packed = Vec::from_iter((1..=12_u8).flat_map(|number| f32::from(number).to_le_bytes()));
    let expected = "`data` is given 5 bytes other than zero in its padding, the first at offset 14, after \
        `data[0]`; the host may have laid the data out with another stride or other offsets";
    assert_warns(&shader(POINTS), "data", &packed, expected);
    assert_silent(&shader(POINTS), "data", &[&[7; 12][..], &[0; 4]].concat().repeat(3));
    let tight = shader(&format!("{POINTS}  OpDecorate %_runtimearr_v3float ArrayStride 12"));
    assert_silent(&tight.replace("--infer", "--infer --scalar-block-layout"), "data", &packed);
}

#[test]
fn the_warning_names_what_the_byte_follows() {
    let one = "a byte other than zero in its padding, at offset 5, after `data.mass`";
    assert_warns(&shader(WORLD), "data", &ones_at(28, &[0, 5, 27]), one);
    let late = shader("%Block = OpTypeStruct %float  OpMemberDecorate %Block 0 Offset 8");
    assert_warns(&late, "data", &ones_at(12, &[2]), "offset 2, before the members of `data`");
    let buffers = shader_with("_arr_Block_uint_3", WORLD);
    let in_two = "2 bytes other than zero in its padding, the first at offset 36, after `data[1].mass`";
    assert_warns(&buffers, "data", &ones_at(96, &[36, 70]), in_two);
    let rows = shader("%Block = OpTypeStruct %mat3v2float  OpMemberDecorate %Block 0 RowMajor");
    assert_warns(&rows, "data", &ones_at(32, &[8, 12, 16]), "padding, at offset 12, after `data[2][0]`");
}

#[test]
fn a_part_is_searched_too() {
    let module = shader("%Block = OpTypeStruct %uint %_runtimearr_v3float");
    assert_warns(&module, "data[1]", &ones_at(32, &[4, 28]), "padding, at offset 28, after `data[1][1]`");
}

#[test]
fn a_kernel_has_padding_after_three_components() {
    let kernel = r#"; spvasm: --infer
        OpEntryPoint Kernel %main "work"
        %main = OpFunction %void None _  %data = OpFunctionParameter %_ptr_CrossWorkgroup_v3float
        OpReturn  OpFunctionEnd"#;
    assert_warns(kernel, "data", &ones_at(32, &[11, 31]), "padding, at offset 31, after `data[1]`");
}

#[test]
fn bytes_after_a_fixed_size_are_not_padding() {
    assert_silent(&shader(WORLD), "data", &ones_at(32, &[28, 31]));
    assert_warns(&shader(WORLD), "data", &ones_at(48, &[28, 47]), "takes 28 bytes and is given 48");
}

#[test]
fn another_variable_of_the_binding_may_cover_the_bytes() {
    let with_other = |member: &str, binding: u32| {
        shader(&format!(
            "{POINTS}  %Other = OpTypeStruct {member}  %other = OpVariable %_ptr_StorageBuffer_Other StorageBuffer
            OpDecorate %other DescriptorSet 0  OpDecorate %other Binding {binding}"
        ))
    };
    assert_silent(&with_other("%_runtimearr_uint", 0), "data", &[1; 32]);
    assert_warns(&with_other("%_runtimearr_uint", 1), "data", &[1; 32], "8 bytes");
    assert_warns(&with_other("%v4float", 0), "data", &[1; 32], "first at offset 28");
}

#[test]
fn every_byte_of_a_large_buffer_counts_once() {
    // The stride of 48 does not divide the number of bytes that are searched at a time.
    let module =
        shader("%Item = OpTypeStruct %float %v3float %float %float  %Block = OpTypeStruct %_runtimearr_Item");
    let mut bytes = vec![1; 48 * 10_000];
    bytes[..48 * 2000].fill(0);
    let expected =
        "192000 bytes other than zero in its padding, the first at offset 96004, after `data[2000][0]`";
    assert_warns(&module, "data", &bytes, expected);
}

#[test]
fn an_expected_value_gets_no_warning() {
    let value = Input::Bytes(vec![1; 28]);
    let expectations = vec![ExpectedValue { name: "data".into(), value, origin: Origin::CommandLine }];
    let dispatch = DispatchOptions { expectations, ..DispatchOptions::default() };
    let finished = without_driver(&[("padding", shader(WORLD).as_bytes())], &[dispatch], &Options::default());
    assert!(finished.unwrap().outcome.warnings().is_empty());
}
