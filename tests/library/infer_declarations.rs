//! The built-ins, the preamble and the layout that inference adds. The expected ones are Vulkan's and OpenCL's.

use spirv_asm::{Assembler, BlockLayout};

use crate::infer::{assert_has, assert_inferred, for_vulkan, listing, shader};

#[test]
fn names_are_made_of_the_texts_own_types_and_never_replace_them() {
    assert_inferred(
        "Vertex",
        &[
            (
                "%My_Light = OpTypeStruct %v3float  %p = OpVariable %_ptr_Function__arr_My_Light_uint_2 Function",
                "OpTypeArray %My_Light %uint_2",
            ),
            (
                "%N = OpSpecConstant %int 4  %p = OpVariable %_ptr_Private__arr_half_N Private",
                "OpTypeArray %half %N",
            ),
            ("%real = OpTypeFloat 64  %a = OpCopyObject %real %real_n1_5", "OpConstant %real -1.5"),
            ("%uint_7 = OpConstant %uint 8  %a = OpIAdd _ %u %uint_7", "%uint_7 = OpConstant %uint 8"),
            (
                "%a = OpSelect _ %true %false %true",
                "%true = OpConstantTrue %bool | %false = OpConstantFalse %bool",
            ),
        ],
    );
}

#[test]
fn a_built_in_has_the_type_and_the_class_of_its_stage() {
    assert_inferred(
        "Vertex",
        &[
            (
                "%a = OpLoad _ %gl_VertexIndex",
                "OpVariable %_ptr_Input_int Input | BuiltIn VertexIndex | \"main\" %gl_VertexIndex | no Flat",
            ),
            ("%a = OpLoad %uint %gl_VertexIndex", "OpVariable %_ptr_Input_uint Input"),
            ("OpStore %gl_Position 0  %a = OpLoad _ %gl_Position", "OpVariable %_ptr_Output_v4float Output"),
            ("OpStore %gl_Layer 1", "OpVariable %_ptr_Output_int Output | OpCapability ShaderLayer"),
            (
                "%p = OpAccessChain _ %gl_ClipDistance 2  OpStore %p %f",
                "OpTypeArray %float %uint_3 | OpCapability ClipDistance",
            ),
            (
                "%own = OpVariable %_ptr_Input_uint Input  OpDecorate %own BuiltIn VertexIndex  %a = OpLoad _ %gl_VertexIndex",
                "OpLoad %uint %own",
            ),
            (
                "%gl_PointSize = OpVariable %_ptr_Output_float Output  OpStore %gl_PointSize 1",
                "BuiltIn PointSize",
            ),
        ],
    );
    assert_inferred(
        "Fragment",
        &[
            ("%a = OpLoad _ %gl_SampleID", "OpDecorate %gl_SampleID Flat | OpCapability SampleRateShading"),
            (
                "%p = OpAccessChain _ %gl_SampleMask 0  %a = OpLoad _ %p",
                "OpVariable %_ptr_Input__arr_int_uint_1 Input",
            ),
            (
                "%p = OpAccessChain _ %gl_SampleMaskIn 0  %a = OpLoad _ %p  %q = OpAccessChain _ %gl_SampleMask 0  OpStore %q %a",
                "%p = OpAccessChain %_ptr_Input_int | %q = OpAccessChain %_ptr_Output_int",
            ),
        ],
    );
    assert_inferred(
        "GLCompute",
        &[
            (
                "%a = OpCompositeExtract _ %gl_WorkGroupSize 1",
                "OpConstantComposite %v3uint %uint_8 %uint_4 %uint_2",
            ),
            (
                "%a = OpLoad _ %gl_WorkgroupId  %b = OpLoad _ %gl_WorkGroupID",
                "%a = OpLoad %v3uint %gl_WorkGroupID | %b = OpLoad %v3uint %gl_WorkGroupID",
            ),
            ("%a = OpLoad _ %SubgroupLocalInvocationId", "OpLoad %uint | OpCapability GroupNonUniform"),
        ],
    );
    let control =
        "OpExecutionMode %main OutputVertices 3  %p = OpAccessChain _ %gl_TessLevelOuter 1  OpStore %p 1";
    assert_inferred(
        "TessellationControl",
        &[(
            control,
            "OpDecorate %gl_TessLevelOuter Patch | OpVariable %_ptr_Output__arr_float_uint_4 Output",
        )],
    );
}

#[test]
fn a_kernel_has_addresses_and_built_ins_of_their_width() {
    let kernel = |model: &str| {
        let text = format!(
            "{model}  OpEntryPoint Kernel %k \"k\"  %k = OpFunction _ None _  %a = OpLoad _ %GlobalSize  %b = OpLoad _ %WorkDim  OpReturn  OpFunctionEnd"
        );
        listing(Assembler::new().infer(true), &text)
    };
    assert_has(
        &kernel(""),
        "OpMemoryModel Physical64 OpenCL | OpLoad %v3ulong | OpLoad %uint | OpCapability Int64 | no Shader",
    );
    assert_has(&kernel("OpMemoryModel Physical32 OpenCL"), "OpLoad %v3uint | no Int64");
}

/// `%data` is a storage buffer of these members.
fn buffer(members: &str) -> String {
    format!(
        "%Data = OpTypeStruct {members}  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0\n"
    )
}

#[test]
fn the_preamble_follows_from_the_code() {
    assert_inferred(
        "Fragment",
        &[
            ("", "OpMemoryModel Logical GLSL450 | OpExecutionMode %main OriginUpperLeft | no DepthReplacing"),
            ("OpMemoryBarrier QueueFamily AcquireRelease|UniformMemory", "OpMemoryModel Logical Vulkan"),
            (
                "%S = OpTypeStruct %_runtimearr_uint  %p = OpUndef %_ptr_PhysicalStorageBuffer_S",
                "%S Block | ArrayStride 4",
            ),
            ("OpStore %gl_FragDepth 0.5", "OpExecutionMode %main DepthReplacing"),
            (
                &(buffer("%_ptr_PhysicalStorageBuffer_uint") + "%a = OpLoad _ %data"),
                "OpMemoryModel PhysicalStorageBuffer64 GLSL450",
            ),
            (
                &(buffer("%uint") + "%a = OpLoad _ %data MakePointerVisible|NonPrivatePointer QueueFamily"),
                "OpMemoryModel Logical Vulkan",
            ),
            (
                &(buffer("%uint %uint")
                    + "%p = OpAccessChain _ %data 0  %q = OpAccessChain _ %data 1  %r = OpSelect _ %true %p %q  OpStore %r 1"),
                "OpCapability VariablePointers",
            ),
        ],
    );
    let block = "%B = OpTypeStruct %v4float %_arr_float_uint_1  OpDecorate %B Block  OpMemberDecorate %B 0 BuiltIn Position
        OpMemberDecorate %B 1 BuiltIn ClipDistance  %out = OpVariable %_ptr_Output_B Output  %p = OpAccessChain _ %out";
    assert_inferred(
        "Vertex",
        &[
            (&format!("{block} 0"), "no OpCapability ClipDistance"),
            (&format!("{block} 1 0"), "OpCapability ClipDistance"),
            (
                "%a = OpExtInst %float \"SPV_AMD_shader_trinary_minmax\" FMin3AMD %f %f %f",
                "OpExtension \"SPV_AMD_shader_trinary_minmax\"",
            ),
        ],
    );
    let lower = shader("Fragment", "OpExecutionMode %main OriginLowerLeft");
    assert_has(&listing(Assembler::new().infer(true), &lower), "OriginLowerLeft | no OriginUpperLeft");
    let library = Assembler::new().infer(true).assemble("%S = OpTypeStruct %float").unwrap();
    assert_eq!(Vec::from_iter(library.warnings().iter().map(|it| it.code())), ["entry_point"]);
}

#[test]
fn a_buffer_is_laid_out_as_its_storage_class_asks() {
    let text = shader("Vertex", &buffer("%float %v3float %_arr_float_uint_2 %mat2v2float"));
    let offsets = |[a, b, c]: [u32; 3], stride: u32, matrix: u32| {
        format!(
            "%Data Block | 0 Offset 0 | 1 Offset {a} | 2 Offset {b} | 3 Offset {c} | ArrayStride {stride} | 3 MatrixStride {matrix} | 3 ColMajor"
        )
    };
    let uniform = text.replace("StorageBuffer", "Uniform");
    assert_has(&listing(for_vulkan(), &text), &offsets([16, 28, 40], 4, 8));
    assert_has(&listing(for_vulkan(), &uniform), &offsets([16, 32, 64], 16, 16));
    assert_has(
        &listing(for_vulkan().block_layout(BlockLayout::UniformBufferStandard), &uniform),
        &offsets([16, 28, 40], 4, 8),
    );
    assert_has(
        &listing(for_vulkan().block_layout(BlockLayout::Scalar), &uniform),
        &offsets([4, 16, 24], 4, 8),
    );
}

#[test]
fn what_is_written_of_a_layout_is_kept_and_the_rest_follows_it() {
    assert_inferred(
        "Vertex",
        &[
            (
                &(buffer("%float %float %v2float") + "OpMemberDecorate %Data 1 Offset 100"),
                "1 Offset 100 | 2 Offset 104",
            ),
            (
                &(buffer("%_arr_float_uint_2 %float") + "OpDecorate %_arr_float_uint_2 ArrayStride 32"),
                "1 Offset 64 | no ArrayStride 4",
            ),
            (
                &(buffer("%_arr_mat2v4float_uint_2 %float") + "OpMemberDecorate %Data 0 RowMajor"),
                "0 MatrixStride 8 | ArrayStride 32 | 1 Offset 64 | no ColMajor",
            ),
            (
                &buffer("%float").replace("StorageBuffer_Data", "StorageBuffer__arr_Data_uint_2"),
                "%Data Block | no ArrayStride",
            ),
        ],
    );
}

#[test]
fn two_layouts_share_a_type_where_they_agree_and_equal_types_may_differ() {
    let both = |own: &str, members: &str| {
        buffer(own)
            + &format!(
                "%Other = OpTypeStruct {members}  %other = OpVariable %_ptr_Uniform_Other Uniform  OpDecorate %other DescriptorSet 0  OpDecorate %other Binding 1"
            )
    };
    assert_inferred(
        "Vertex",
        &[
            (
                &both("%_arr_v4float_uint_2", "%_arr_v4float_uint_2"),
                "OpDecorate %_arr_v4float_uint_2 ArrayStride 16",
            ),
            (
                &(both("%Tight", "%Wide")
                    + "  %Tight = OpTypeArray %float 2  %Wide = OpTypeArray %float 2  %p = OpVariable %_ptr_Function__arr_float_uint_2 Function"),
                "%Tight ArrayStride 4 | %Wide ArrayStride 16 | %_arr_float_uint_2 = OpTypeArray",
            ),
        ],
    );
}
