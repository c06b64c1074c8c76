//! A number from Rust gets the verdict that the same number gets as a literal.

use std::panic::catch_unwind;

use spirv_asm::{Assembler, Check, assert_spirv_contains, spirv_asm};

/// One module in two forms: built by the macro with values for `#A`, `#B`, `#C` and `#D`, and as text.
struct Twins {
    build: fn([u32; 4]) -> Vec<u32>,
    tokens: &'static str,
}

/// The tokens name four variables, and then give a module for Vulkan 1.2 under `#![infer]`.
macro_rules! twins {
    ($a:ident $b:ident $c:ident $d:ident: $($tokens:tt)*) => {
        Twins {
            build: |#[allow(non_snake_case, unused_variables)] [$a, $b, $c, $d]| {
                spirv_asm::spirv_asm! { #![infer] #![target_env = "vulkan1.2"] $($tokens)* }.into()
            },
            tokens: stringify!($($tokens)*),
        }
    };
}

/// As `twins!`, for a compute shader with these declarations and this code.
macro_rules! compute {
    ($a:ident $b:ident $c:ident $d:ident: { $($declarations:tt)* } $($code:tt)*) => {
        twins! { $a $b $c $d:
            OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
            $($declarations)*
            %main = OpFunction %void None _  $($code)*  OpReturn  OpFunctionEnd
        }
    };
}

/// As `compute!`, with a buffer in the storage class that holds `%Block`.
macro_rules! buffer {
    ($a:ident $b:ident $c:ident $d:ident: $class:ident $($declarations:tt)*) => {
        compute! { $a $b $c $d: {
            %pointer = OpTypePointer $class %Block  %buffer = OpVariable %pointer $class
            OpDecorate %buffer DescriptorSet 0  OpDecorate %buffer Binding 0
            $($declarations)*
        } }
    };
}

impl Twins {
    fn text(&self, values: [u32; 4]) -> String {
        let tokens =
            Vec::from_iter(self.tokens.split_whitespace()).join(" ").replace("% ", "%").replace("# ", "#");
        let names = ["#A", "#B", "#C", "#D"].into_iter().zip(values);
        names.fold(tokens, |text, (name, value)| text.replace(name, &value.to_string()))
    }

    /// Compares the two verdicts for random values among `choices`. Both verdicts must occur.
    #[track_caller]
    fn assert_same_verdicts(&self, choices: [&[u32]; 4]) {
        let env = "vulkan1.2".parse().unwrap();
        let mut random = fastrand::Rng::with_seed(28);
        let mut tried = std::collections::HashSet::new();
        let mut verdicts = [0, 0];
        for _ in 0..600 {
            let values = choices.map(|choices| random.choice(choices).copied().unwrap_or(0));
            if !tried.insert(values) {
                continue;
            }
            let text = self.text(values);
            let of_literals = Assembler::new().infer(true).target_env(env).assemble(&text);
            let of_rust = catch_unwind(|| (self.build)(values)).map_err(panic_message);
            verdicts[usize::from(of_rust.is_ok())] += 1;
            match (of_literals, of_rust) {
                (Ok(_), Ok(words)) => _ = spirv_asm::Checker::new().target_env(env).check(&words).unwrap(),
                (Err(_), Err(_)) => {}
                (Ok(_), Err(message)) => panic!("only Rust's values are refused: {message}\n{text}"),
                (Err(error), Ok(_)) => panic!("only the literals are refused: {error}\n{text}"),
            }
        }
        assert!(verdicts[0] > 0 && verdicts[1] > 0, "{verdicts:?} for {}", self.tokens);
    }
}

fn panic_message(payload: Box<dyn std::any::Any + Send>) -> String {
    *payload.downcast().unwrap()
}

const SMALL: &[u32] = &[0, 1, 2, 3, 4, 5, 7, 8, 16, 17, 300, 0x8000_0000, u32::MAX];
const BYTES: &[u32] = &[0, 2, 4, 8, 12, 16, 20, 24, 28, 32, 36, 48, 64, 80, 96, 128, 256];
const LENGTHS: &[u32] = &[0, 1, 2, 3, 4, 9];

#[test]
fn offsets_in_any_order() {
    for twins in [
        buffer! { A B C D: StorageBuffer
            %Block = OpTypeStruct %float %v3float %v2float %v4float
            OpMemberDecorate %Block 0 Offset #A  OpMemberDecorate %Block 1 Offset #B
            OpMemberDecorate %Block 2 Offset #C  OpMemberDecorate %Block 3 Offset #D
        },
        buffer! { A B C D: Uniform
            %Inner = OpTypeStruct %float %v2float  %Block = OpTypeStruct %float %Inner %float %float
            OpMemberDecorate %Inner 0 Offset #A  OpMemberDecorate %Inner 1 Offset #B
            OpMemberDecorate %Block 1 Offset #C  OpMemberDecorate %Block 2 Offset #D  OpMemberDecorate %Block 3 Offset 96
        },
    ] {
        twins.assert_same_verdicts([BYTES; 4]);
    }
}

#[test]
fn strides_and_lengths() {
    let arrays = buffer! { A B C D: StorageBuffer
        %Item = OpTypeStruct %float %v2float  OpMemberDecorate %Item 1 Offset #A
        %Items = OpTypeArray %Item #B  OpDecorate %Items ArrayStride #C
        %Block = OpTypeStruct %Items %float  OpMemberDecorate %Block 1 Offset #D
    };
    arrays.assert_same_verdicts([&[4, 8, 12, 16], LENGTHS, &[8, 12, 16, 24, 32, 40], BYTES]);
    let matrices = buffer! { A B C D: StorageBuffer
        %Matrices = OpTypeArray %mat3v2float #A  OpDecorate %Matrices ArrayStride #B
        %Block = OpTypeStruct %Matrices %float
        OpMemberDecorate %Block 0 MatrixStride #C  OpMemberDecorate %Block 1 Offset #D
    };
    matrices.assert_same_verdicts([LENGTHS, BYTES, &[4, 8, 16], BYTES]);
    let rows = buffer! { A B C D: Uniform
        %Block = OpTypeStruct %mat3v2float %float  OpMemberDecorate %Block 0 RowMajor
        OpMemberDecorate %Block 0 MatrixStride #A  OpMemberDecorate %Block 1 Offset #B
    };
    rows.assert_same_verdicts([BYTES, BYTES, &[], &[]]);
}

#[test]
fn workgroup_sizes() {
    let twins = twins! { A B C D:
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize #A 1 #B
        %main = OpFunction %void None _  %x = OpCompositeExtract _ %gl_WorkGroupSize #C  OpReturn  OpFunctionEnd
    };
    twins.assert_same_verdicts([SMALL, SMALL, LENGTHS, &[]]);
}

#[test]
fn indexes_and_shuffles() {
    let extracts = compute! { A B C D: {
        %Array = OpTypeArray %v3float #A  %Struct = OpTypeStruct %float %uint %Array %float  %null = OpConstantNull %Struct
    }
        %deep = OpCompositeExtract _ %null 2 #B #C  %member = OpCompositeExtract %float %null #D
    };
    extracts.assert_same_verdicts([LENGTHS; 4]);
    let chains = compute! { A B C D: {
        %Struct = OpTypeStruct %float %uint %v2float %float  %private = OpVariable %_ptr_Private_Struct Private
        %member = OpConstant %uint #A  %vector = OpConstantNull %v2float
    }
        %pointer = OpAccessChain %_ptr_Private_float %private %member
        %mixed = OpVectorShuffle _ %vector %vector #B 0 #C
        %changed = OpCompositeInsert _ 1.5 %vector #D
    };
    chains.assert_same_verdicts([LENGTHS, SMALL, SMALL, &[0, 1, 2]]);
}

#[test]
fn integers_that_are_read_as_signed() {
    let twins =
        compute! { A B C D: {} %less = OpSLessThan _ %uint_1 #A  %more = OpUGreaterThan _ %uint_1 #B };
    twins.assert_same_verdicts([SMALL, SMALL, &[], &[]]);
}

#[test]
fn counts_of_parts() {
    let twins = compute! { A B C D: {
        %Pair = OpTypeArray %float #A  %pair = OpConstantComposite %Pair %float_1 %float_2
        %Other = OpTypeArray %float #B  OpDecorate %Other ArrayStride 4
        %Block = OpTypeStruct %float %_runtimearr_float  OpMemberName %Block #C "named"
        %buffer = OpVariable %_ptr_StorageBuffer_Block StorageBuffer
        OpDecorate %buffer DescriptorSet 0  OpDecorate %buffer Binding 0
    }
        %copy = OpCopyLogical %Other %pair  %length = OpArrayLength _ %buffer #D
    };
    twins.assert_same_verdicts([&[0, 1, 2, 3], &[1, 2, 3], &[0, 1, 2], &[0, 1, 2]]);
    let built_in = twins! { A B C D:
        OpEntryPoint TessellationControl %main "main"  OpExecutionMode %main OutputVertices #B
        %Levels = OpTypeArray %float #A  %outer = OpVariable %_ptr_Output_Levels Output
        OpDecorate %outer BuiltIn TessLevelOuter  OpDecorate %outer Patch
        %main = OpFunction %void None _  %level = OpAccessChain _ %outer 0  OpStore %level 1  OpReturn  OpFunctionEnd
    };
    built_in.assert_same_verdicts([SMALL, SMALL, &[], &[]]);
}

#[test]
fn numbers_that_shape_types() {
    let unused =
        compute! { A B C D: { %Vector = OpTypeVector %float #A  %Matrix = OpTypeMatrix %Vector #B } };
    unused.assert_same_verdicts([SMALL, SMALL, &[], &[]]);
    let used = compute! { A B C D: { %Vector = OpTypeVector %uint #A  %null = OpConstantNull %Vector }
        %lane = OpCompositeExtract %uint %null #B  %three = OpVectorShuffle %Vector %null %null 0 1 #C
    };
    used.assert_same_verdicts([SMALL, LENGTHS, SMALL, &[]]);
    let image = compute! { A B C D: { %Image = OpTypeImage %float 2D #A #B 0 #C Rgba32f } };
    image.assert_same_verdicts([LENGTHS, LENGTHS, LENGTHS, &[]]);
    let members = buffer! { A B C D: StorageBuffer
        %Block = OpTypeStruct %float %float  OpMemberDecorate %Block #A NonWritable  OpMemberDecorate %Block #B NonWritable
    };
    members.assert_same_verdicts([SMALL, SMALL, &[], &[]]);
}

#[test]
fn scopes_semantics_and_alignments() {
    let semantics: &[u32] = &[0, 2, 4, 6, 8, 0x10, 0x40, 0x42, 0x44, 0x48, 0x50, 0x108, 0x148, 0x808, 0x88];
    let barrier = compute! { A B C D: {} OpControlBarrier #A #B #C };
    barrier.assert_same_verdicts([&[1, 2, 3, 9], &[0, 1, 2, 3, 4, 9], semantics, &[]]);
    let atomic = compute! { A B C D: { %shared = OpVariable %_ptr_Workgroup_uint Workgroup }
        %old = OpAtomicLoad _ %shared Workgroup #A  OpStore %shared %old Aligned #B
    };
    atomic.assert_same_verdicts([semantics, SMALL, &[], &[]]);
    let vertex = twins! { A B C D:
        OpEntryPoint Vertex %main "main"
        %main = OpFunction %void None _  OpMemoryBarrier #A AcquireRelease|UniformMemory  OpReturn  OpFunctionEnd
    };
    vertex.assert_same_verdicts([&[0, 1, 2, 3, 4, 9], &[], &[], &[]]);
}

#[test]
fn locations_and_components() {
    const NEAR: &[u32] = &[0, 1, 2, 3, 4, 5, 7, 9, 4095, u32::MAX];
    let outputs = twins! { A B C D:
        OpEntryPoint Vertex %main "main" %array %wide %scalar %fixed
        %Array = OpTypeArray %v2float #A  %array = OpVariable %_ptr_Output_Array Output  OpDecorate %array Location 1
        %wide = OpVariable %_ptr_Output_v3double Output  OpDecorate %wide Location #B
        %scalar = OpVariable %_ptr_Output_float Output  OpDecorate %scalar Location #C  OpDecorate %scalar Component #D
        %fixed = OpVariable %_ptr_Output_v4float Output  OpDecorate %fixed Location 7
        %main = OpFunction %void None _  OpReturn  OpFunctionEnd
    };
    outputs.assert_same_verdicts([LENGTHS, NEAR, NEAR, &[0, 1, 2, 3, 4]]);
    let blended = twins! { A B C D:
        OpEntryPoint Fragment %main "main" %first %second
        %first = OpVariable %_ptr_Output_v4float Output  OpDecorate %first Location #A
        %second = OpVariable %_ptr_Output_v4float Output  OpDecorate %second Location 0  OpDecorate %second Index #B
        %main = OpFunction %void None _  OpReturn  OpFunctionEnd
    };
    blended.assert_same_verdicts([&[0, 1], &[0, 1], &[], &[]]);
}

#[test]
fn raw_words_elsewhere_change_no_verdict() {
    let build = |count: u32| {
        spirv_asm! {
            OpCapability !1  OpCapability Linkage  OpMemoryModel Logical GLSL450
            %float = OpTypeFloat 32  %vector = OpTypeVector %float #count
        }
    };
    spirv_asm::check(&build(3)).unwrap();
    assert!(catch_unwind(|| build(7)).is_err());
}

#[repr(C)]
struct World {
    drag: f32,
    colour: [f32; 4],
}

const fn world_shader<const OFFSET: usize>() -> usize {
    let words = spirv_asm! {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %World = OpTypeStruct %float %v4float  OpMemberDecorate %World 1 Offset #(OFFSET as u32)
        %world = OpVariable %_ptr_Uniform_World Uniform  OpDecorate %world DescriptorSet 0  OpDecorate %world Binding 0
        %main = OpFunction %void None _  OpReturn  OpFunctionEnd
    };
    words.len()
}

#[test]
fn a_panic_names_the_rule_and_the_value() {
    const { world_shader::<16>() };
    let message =
        catch_unwind(world_shader::<{ std::mem::offset_of!(World, colour) }>).map_err(panic_message);
    let expected = "member 1 of `%World`, `vec4<f32>`, at offset 4 straddles a 16-byte boundary\n\
        note: `#(OFFSET as u32)` is 4\nnote: `#![allow(explicit_layout)]` turns this check off";
    assert_eq!(message, Err(expected.into()));
}

#[test]
fn allowing_a_check_drops_its_assertions_and_no_others() {
    let build = |size: u32, count: u32, length: u32| {
        spirv_asm! {
            #![infer] #![allow(execution_mode, type_declaration)]
            OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize #size 1 1
            %Vector = OpTypeVector %float #count
            %Array = OpTypeArray %float #length  %array = OpConstantComposite %Array %float_1
            %main = OpFunction %void None _  OpReturn  OpFunctionEnd
        }
    };
    assert_spirv_contains!(
        build(0, 77, 1),
        "OpExecutionMode %main LocalSize 0 1 1  %v = OpTypeVector %float 77"
    );
    let message = catch_unwind(|| build(1, 2, 2)).map_err(panic_message).unwrap_err();
    assert!(message.contains(Check::Composite.name()), "{message}");
}

#[test]
fn a_workgroup_size_from_rust_is_evaluated_once_and_fills_the_constant() {
    let mut calls = 0;
    let mut size = || {
        calls += 1;
        64
    };
    let words = spirv_asm! {
        #![infer]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize #(size()) 2 1
        %main = OpFunction %void None _  %x = OpCompositeExtract _ %gl_WorkGroupSize #(1)  OpReturn  OpFunctionEnd
    };
    assert_eq!(calls, 1);
    assert_spirv_contains!(
        words,
        "OpExecutionMode %main LocalSize 64 2 1  %x = OpConstant %uint 64  %y = OpConstant %uint 2  %z = OpConstant %uint 1
         %size = OpConstantComposite %v3uint %x %y %z  %lane = OpCompositeExtract %uint %size 1"
    );
}

#[test]
fn values_that_no_rule_restricts_may_be_anything() {
    let words = spirv_asm! {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Block = OpTypeStruct %uint  %buffer = OpVariable %_ptr_StorageBuffer_Block StorageBuffer
        OpDecorate %buffer DescriptorSet #(u32::MAX)  OpDecorate %buffer Binding #(0)
        %chosen = OpSpecConstant %uint #(0)  OpDecorate %chosen SpecId #(u32::MAX)
        %main = OpFunction %void None _  %sum = OpIAdd _ %chosen #(u32::MAX)  %more = OpULessThan _ %sum #(0)
        OpBranchConditional %more %yes %end 1 #(9)
        %yes = OpLabel  %end = OpLabel  OpReturn  OpFunctionEnd
    };
    spirv_asm::check(&words).unwrap();
}
