//! The capabilities, extensions and interfaces that legalizing adds. The expected ones are the specification's.

use spirv_asm::disassemble;

use crate::slips::for_env;

fn module(stage: &str, annotations: &str, declarations: &str, code: &str) -> String {
    let mode = match stage {
        "Fragment" => "OpExecutionMode %main OriginUpperLeft",
        "GLCompute" => "OpExecutionMode %main LocalSize 1 1 1",
        _ => "",
    };
    format!(
        "OpMemoryModel Logical GLSL450  OpEntryPoint {stage} %main \"main\"  {mode}  {annotations}
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %u32 = OpTypeInt 32 0  %one = OpConstant %u32 1
        {declarations}
        %main = OpFunction %void None %signature  %entry = OpLabel  {code}  OpReturn  OpFunctionEnd"
    )
}

/// The capabilities and then the extensions, but for `Shader`.
fn features(env: &str, text: &str) -> Vec<String> {
    let legal = for_env(env).legalize(true).assemble(text).unwrap_or_else(|error| panic!("{error}"));
    let text = disassemble(legal.words()).unwrap();
    let lines = text.lines().map(str::trim);
    let names =
        lines.filter_map(|line| line.strip_prefix("OpCapability ").or(line.strip_prefix("OpExtension ")));
    names.filter(|&name| name != "Shader").map(|name| name.trim_matches('"').into()).collect()
}

#[test]
fn a_number_type_gets_the_capability_of_its_width() {
    let text = module(
        "Vertex",
        "",
        "%f64 = OpTypeFloat 64  %i16 = OpTypeInt 16 1",
        "%x = OpSConvert %i16 %one  %y = OpIAdd %i16 %x %x",
    );
    assert_eq!(features("vulkan1.1", &text), ["Float64", "Int16"]);
}

/// `%slot` points to a 16-bit integer in a buffer.
fn with_narrow_slot(code: &str) -> String {
    module(
        "GLCompute",
        "OpDecorate %Data Block  OpMemberDecorate %Data 0 Offset 0  OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0",
        "%u16 = OpTypeInt 16 0  %zero = OpConstant %u32 0  %Data = OpTypeStruct %u16
        %to_Data = OpTypePointer StorageBuffer %Data  %to_u16 = OpTypePointer StorageBuffer %u16
        %data = OpVariable %to_Data StorageBuffer  %bool = OpTypeBool  %maybe = OpSpecConstantTrue %bool",
        &format!("%slot = OpAccessChain %to_u16 %data %zero  {code}"),
    )
}

#[test]
fn a_narrow_type_that_is_only_stored_gets_the_capability_of_its_storage_class() {
    let text = with_narrow_slot("%x = OpUConvert %u16 %one  OpStore %slot %x");
    assert_eq!(features("vulkan1.1", &text), ["StorageBuffer16BitAccess"]);
    let on_1_0 =
        ["StorageBuffer16BitAccess", "SPV_KHR_storage_buffer_storage_class", "SPV_KHR_16bit_storage"];
    assert_eq!(features("vulkan1.0", &text), on_1_0);
}

#[test]
fn a_narrow_type_that_gets_a_phi_gets_the_capability_of_its_width_too() {
    let text = with_narrow_slot(
        "%x = OpLoad %u16 %slot  OpBranchConditional %maybe %then %end
        %then = OpLabel  %x = OpUConvert %u16 %one  OpBranch %end
        %end = OpLabel  OpStore %slot %x",
    );
    assert_eq!(features("vulkan1.1", &text), ["StorageBuffer16BitAccess", "Int16"]);
}

#[test]
fn dot_products_and_float_atomics_get_the_capabilities_of_their_numbers() {
    let dot = module("Vertex", "", "", "%x = OpUDot %u32 %one %one PackedVectorFormat4x8Bit");
    assert_eq!(features("vulkan1.3", &dot), ["DotProduct", "DotProductInput4x8BitPacked"]);
    let cell = |width| {
        format!(
            "%f{width} = OpTypeFloat {width}  %zero{width} = OpConstantNull %f{width}
            %to{width} = OpTypePointer Workgroup %f{width}  %cell{width} = OpVariable %to{width} Workgroup "
        )
    };
    let add = |width| format!("%x{width} = OpAtomicFAddEXT %f{width} %cell{width} %one %none %zero{width} ");
    let atomics =
        module("GLCompute", "", &(cell(32) + &cell(64) + "%none = OpConstant %u32 0"), &(add(32) + &add(64)));
    let expected =
        ["Float64", "AtomicFloat32AddEXT", "AtomicFloat64AddEXT", "SPV_EXT_shader_atomic_float_add"];
    assert_eq!(features("vulkan1.3", &atomics), expected);
}

#[test]
fn plain_and_clustered_reductions_each_get_their_capability() {
    let plain = "%all = OpGroupNonUniformIAdd %u32 %subgroup Reduce %one ";
    let clustered = "%some = OpGroupNonUniformIAdd %u32 %subgroup ClusteredReduce %one %one ";
    let of = |code: &[&str]| {
        let mut found =
            features("vulkan1.1", &module("GLCompute", "", "%subgroup = OpConstant %u32 3", &code.concat()));
        found.sort();
        found
    };
    assert_eq!(of(&[plain]), ["GroupNonUniformArithmetic"]);
    assert_eq!(of(&[clustered]), ["GroupNonUniformClustered"]);
    for both in [[plain, clustered], [clustered, plain]] {
        assert_eq!(of(&both), ["GroupNonUniformArithmetic", "GroupNonUniformClustered"]);
    }
}

#[test]
fn an_extension_is_added_only_where_the_version_lacks_it() {
    let text = module("Fragment", "", "", "OpDemoteToHelperInvocation");
    assert_eq!(
        features("vulkan1.2", &text),
        ["DemoteToHelperInvocation", "SPV_EXT_demote_to_helper_invocation"]
    );
    assert_eq!(features("vulkan1.3", &text), ["DemoteToHelperInvocation"]);
}

#[test]
fn of_several_capabilities_the_one_that_fits_the_stage_is_added() {
    let layer = |stage, class, code| {
        let declarations =
            format!("%pointer = OpTypePointer {class} %u32  %layer = OpVariable %pointer {class}");
        let flat = if class == "Input" { "OpDecorate %layer Flat" } else { "" };
        module(stage, &format!("OpDecorate %layer BuiltIn Layer  {flat}"), &declarations, code)
    };
    let written = layer("Vertex", "Output", "OpStore %layer %one");
    assert_eq!(features("vulkan1.2", &written), ["ShaderLayer"]);
    assert_eq!(
        features("vulkan1.1", &written),
        ["ShaderViewportIndexLayerEXT", "SPV_EXT_shader_viewport_index_layer"]
    );
    assert_eq!(features("vulkan1.2", &layer("Fragment", "Input", "%x = OpLoad %u32 %layer")), ["Geometry"]);
}

#[test]
fn where_no_capability_fits_better_the_error_lists_them() {
    let text = module("GLCompute", "", "%pointer = OpTypePointer CallableDataKHR %u32", "");
    let error = for_env("vulkan1.2").legalize(true).assemble(text).unwrap_err();
    assert!(error.diagnostics()[0].message().ends_with("`RayTracingNV` or `RayTracingKHR`"), "{error}");
}

#[test]
fn an_interface_lists_what_its_version_asks_for() {
    let text = module(
        "Vertex",
        "OpDecorate %result Location 0  OpDecorate %unused Location 1",
        "%to_output = OpTypePointer Output %u32  %result = OpVariable %to_output Output  %unused = OpVariable %to_output Output
        %to_private = OpTypePointer Private %u32  %state = OpVariable %to_private Private",
        "OpStore %state %one  OpStore %result %one",
    );
    let interface = |env| {
        let legal = for_env(env).legalize(true).debug_names(true).assemble(&text).unwrap();
        let text = disassemble(legal.words()).unwrap();
        text.lines().find_map(|line| Some(line.split_once("\"main\" ")?.1.to_owned())).unwrap()
    };
    assert_eq!([interface("vulkan1.1"), interface("vulkan1.2")], ["%result", "%state %result"]);
}
