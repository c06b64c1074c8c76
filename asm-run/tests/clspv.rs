//! The push constants in which a module from clspv expects the sizes of its dispatch.

use spirv_asm_run::Runner;

const DECLARATIONS: &str = "
    %a = OpExtInst %void %clspv PushConstantGlobalSize %uint_0 %uint_12
    %b = OpExtInst %void %clspv PushConstantNumWorkgroups %uint_16 %uint_12
    %c = OpExtInst %void %clspv PushConstantEnqueuedLocalSize %uint_32 %uint_12
    %d = OpExtInst %void %clspv PushConstantRegionOffset %uint_48 %uint_12";

/// Each dispatch copies its push constants to the element of `%seen` that their last member chooses.
fn module(declarations: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env vulkan1.3
        %clspv = OpExtInstImport "NonSemantic.ClspvReflection.5"
        OpEntryPoint GLCompute %main "main"  OpExecutionModeId %main LocalSizeId %width %uint_2 %uint_1
        %width = OpSpecConstant %uint 4  OpDecorate %width SpecId 0
        %Sizes = OpTypeStruct %v3uint %v3uint %v3uint %v3uint
        %Push = OpTypeStruct %Sizes %uint  OpMemberName %Push 0 "sizes"  OpMemberName %Push 1 "slot"
        %push = OpVariable %_ptr_PushConstant_Push PushConstant
        %Seen = OpTypeStruct %_arr_Sizes_uint_3  %seen = OpVariable %_ptr_StorageBuffer_Seen StorageBuffer
        OpDecorate %seen DescriptorSet 0  OpDecorate %seen Binding 0
        {declarations}
        %main = OpFunction %void None _
        %id = OpLoad _ %gl_GlobalInvocationID  %zero = OpConstantNull %v3uint
        %equal = OpIEqual _ %id %zero  %is_first = OpAll _ %equal  OpBranchConditional %is_first %copy %done
        %copy = OpLabel
        %all = OpLoad _ %push  %sizes = OpCompositeExtract _ %all 0  %slot = OpCompositeExtract _ %all 1
        %to = OpAccessChain _ %seen 0 %slot  OpStore %to %sizes
        %done = OpLabel  OpReturn  OpFunctionEnd"#
    )
}

fn seen(runner: Runner, declarations: &str) -> [[[u32; 3]; 4]; 3] {
    let outcome = runner.device("builtin").run_file("clspv", module(declarations)).unwrap();
    serde_json::from_value(outcome.value("seen").unwrap()).unwrap()
}

#[test]
fn each_dispatch_gets_its_own_sizes() {
    let first = Runner::new().groups([3, 1, 2]);
    let second = first.then().groups([5, 1, 1]).set("push.slot", 1);
    let third = second.then().set("spec0", 7).set("push", r#"{"slot": 2}"#);
    assert_eq!(
        seen(third, DECLARATIONS),
        [
            [[12, 2, 2], [3, 1, 2], [4, 2, 1], [0; 3]],
            [[20, 2, 1], [5, 1, 1], [4, 2, 1], [0; 3]],
            [[35, 2, 1], [5, 1, 1], [7, 2, 1], [0; 3]],
        ]
    );
}

#[test]
fn a_given_value_wins_also_in_later_dispatches() {
    let first = Runner::new().set("push", "[[[0, _, 9], _, _, [1, 2, 3]], 0]").set("push.sizes[1][1]", 8);
    let second = first.then().groups([5, 1, 1]).set("push.slot", 1).set("push.sizes[2]", "[6, 6, 6]");
    let [first, second, _] = seen(second, DECLARATIONS);
    assert_eq!(first, [[0, 2, 9], [1, 8, 1], [4, 2, 1], [1, 2, 3]]);
    assert_eq!(second, [[0, 2, 9], [5, 8, 1], [6, 6, 6], [1, 2, 3]]);
}

#[test]
fn raw_bytes_give_every_size() {
    assert_eq!(seen(Runner::new().set_bytes("push", [0; 68]), DECLARATIONS)[0], [[0; 3]; 4]);
}

#[test]
fn odd_offsets_and_sizes_write_only_what_fits() {
    let with = |operands: &str| {
        let declaration = format!("%a = OpExtInst %void %clspv PushConstantEnqueuedLocalSize {operands}");
        seen(Runner::new().set("push.slot", 0), &declaration)[0][0]
    };
    assert_eq!(with("%uint_0 %uint_4"), [4, 0, 0]);
    assert_eq!(with("%uint_0 %uint_4294967295"), [4, 2, 1]);
    assert_eq!(with("%uint_1 %uint_5"), [4 << 8, 2 << 8, 0]);
    for operands in [
        "%uint_0 %uint_0",
        "%uint_66 %uint_12",
        "%uint_68 %uint_12",
        "%uint_4294967295 %uint_12",
        "%ulong_18446744073709551615 %uint_12",
        "%uint %uint_12",
    ] {
        assert_eq!(with(operands), [0; 3], "{operands}");
    }
}
