//! Barriers and group operations that not all reach, and operands that must be uniform.

use spirv_asm_run::Check::{DivergentBarrier, NonUniform};

use crate::twins::{Found, finds};
use crate::{kernel, shader, when, with_data};

const BARRIER: &str = "OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory";

/// In two workgroups of eight, each with two subgroups. The body has `%me`, the local id, and `%group`.
#[track_caller]
fn diverges(declarations: &str, body: &str) -> Found {
    let body = format!("%me = OpUMod _ %x 8  %group = OpUDiv _ %x 8\n{body}");
    finds(DivergentBarrier, &with_data().groups([2, 1, 1]).subgroup_size(4), &shader(8, declarations, &body))
}

#[test]
fn a_barrier_in_a_branch() {
    for (bound, arrived) in [(1, "only 1 of the 8"), (4, "only 4 of the 8"), (7, "only 7 of the 8")] {
        let body = format!(
            "%test = OpULessThan _ [[%me {bound} => %group 1]]\n OpBranchConditional %test %then %end ; there
            %then = OpLabel  {BARRIER} ; here
            %end = OpLabel"
        );
        diverges("", &body).count(2).invocations(&[0, bound]).says(arrived).advises("workgroup");
    }
}

#[test]
fn a_barrier_in_a_case_of_a_switch() {
    let body = format!(
        "OpSwitch [[%me => %group]] %end 1 %one ; there\n %one = OpLabel  {BARRIER} ; here\n %end = OpLabel"
    );
    diverges("", &body).count(2).invocations(&[0, 1]);
}

#[test]
fn two_barriers_in_the_arms_of_a_branch_do_not_meet() {
    let arms = |code: [&str; 2]| {
        let [first, second] = code;
        format!(
            "%test = OpULessThan _ [[%me 4 => %group 1]]\n OpBranchConditional %test %then %else ; there
            %then = OpLabel  {first}  OpBranch %end\n %else = OpLabel  {second}\n %end = OpLabel"
        )
    };
    diverges("", &arms([BARRIER; 2])).says("only 4 of the 8");
    let function = format!("%wait = OpFunction %void None _\n {BARRIER} ; here\n OpReturn  OpFunctionEnd");
    diverges(&function, &arms(["%first = OpFunctionCall _ %wait", "%second = OpFunctionCall _ %wait"]));
}

#[test]
fn a_barrier_in_a_loop_that_some_leave_earlier() {
    let body = format!(
        "%trips = OpUDiv _ [[%me 6 => %group 1]]  %trip = OpCopyObject %uint 0
        %again = OpLabel  {BARRIER} ; here
        %trip = OpIAdd _ %trip 1  %more = OpULessThanEqual _ %trip %trips
        OpBranchConditional %more %again %end ; there
        %end = OpLabel"
    );
    diverges("", &body).count(2).invocations(&[0, 6]).says("only 2 of the 8");
}

/// Each invocation passes the barrier once, but not in the same trip.
#[test]
fn a_barrier_that_is_reached_in_different_trips() {
    let body = format!(
        "%turn = OpUDiv _ [[%me 4 => %group 1]]  %trip = OpCopyObject %uint 0
        %again = OpLabel  {}
        %trip = OpIAdd _ %trip 1  %more = OpULessThan _ %trip 2  OpBranchConditional %more %again %end
        %end = OpLabel",
        when("turn", "OpIEqual _ %trip %turn", &format!("{BARRIER} ; here"))
    );
    diverges("", &body).says("only 4 of the 8");
}

#[test]
fn a_barrier_after_an_early_return() {
    let leaving = when("outside", "OpUGreaterThanEqual _ %x [[13 => 8]]", "OpReturn");
    diverges("", &format!("{leaving} {BARRIER} ; here"))
        .count(1)
        .invocations(&[8, 13])
        .says("only 5 of the 8");
}

#[test]
fn invocations_meet_again_after_a_branch_and_a_shader_may_part_a_subgroup() {
    let inside = format!(
        "OpControlBarrier Subgroup Subgroup AcquireRelease|WorkgroupMemory\n [[{BARRIER} =>]] ; here"
    );
    let body = when("some", "OpULessThan _ %me 3", &inside) + BARRIER;
    diverges("", &body);
}

#[test]
fn a_group_operation_of_a_kernel_needs_its_whole_scope() {
    let operations = [
        "OpControlBarrier SCOPE SCOPE SequentiallyConsistent|WorkgroupMemory",
        "%n = OpGroupIAdd %uint SCOPE Reduce %x",
        "%n = OpGroupUMax %uint SCOPE InclusiveScan %x",
        "%n = OpGroupBroadcast %uint SCOPE %x %uint_0",
        "%n = OpGroupAll %bool SCOPE %true",
        "%n = OpGroupAny %bool SCOPE %true",
    ];
    let runner = with_data().local([8, 1, 1]).subgroup_size(4);
    for (scope, bound, arrived) in
        [("Workgroup", "[[4 => 8]]", "only 4 of the 8"), ("Subgroup", "[[3 => 4]]", "only 3 of the 4")]
    {
        for operation in operations {
            let code = format!("{} ; here", operation.replace("SCOPE", scope));
            let body = when("some", &format!("OpULessThan _ %x {bound}"), &code);
            finds(DivergentBarrier, &runner, &kernel("", &body))
                .count(1)
                .says(arrived)
                .says(&scope.to_lowercase());
        }
    }
}

/// In two subgroups of eight. `%operand` is 0 or 1: it differs between neighbours, and in the twin only between the subgroups.
#[track_caller]
fn differs(declarations: &str, body: &str) -> Found {
    let body = format!("%operand = [[OpUMod _ %x 2 => OpUDiv _ %x 8]]\n{body}");
    finds(NonUniform, &with_data().subgroup_size(8), &shader(16, declarations, &body))
}

#[test]
fn the_lane_of_a_broadcast_or_a_rotation_must_be_uniform() {
    for opcode in ["OpGroupNonUniformBroadcast", "OpGroupNonUniformRotateKHR"] {
        differs("", &format!("%n = {opcode} %uint Subgroup %x %operand ; here"))
            .count(2)
            .invocations(&[0, 1])
            .says("%operand")
            .advises("OpGroupNonUniformShuffle");
    }
    differs("", "%n = OpSubgroupReadInvocationKHR %uint %x %operand ; here").count(2);
    let in_quads =
        "%lane = OpUDiv _ %x [[2 => 4]]  %n = OpGroupNonUniformQuadBroadcast %uint Subgroup %x %lane ; here";
    finds(NonUniform, &with_data(), &shader(8, "", in_quads)).count(2).invocations(&[0, 2]);
}

#[test]
fn only_the_active_invocations_must_agree() {
    let broadcast = "%lane = OpUDiv _ %x 3  %n = OpGroupNonUniformBroadcast %uint Subgroup %x %lane ; here";
    let body = when("some", "OpULessThan _ %x [[4 => 3]]", broadcast);
    finds(NonUniform, &with_data(), &shader(8, "", &body)).count(1).invocations(&[0, 3]);
}

#[test]
fn the_ballot_of_an_inverse_ballot_must_be_uniform() {
    let body = "%ballot = OpCompositeConstruct %v4uint %operand 0 0 0\n %n = OpGroupNonUniformInverseBallot %bool Subgroup %ballot ; here";
    differs("", body).count(2);
}

#[test]
fn an_index_into_push_constants_must_be_uniform() {
    let push =
        "%Push = OpTypeStruct %_arr_uint_uint_2  %push = OpVariable %_ptr_PushConstant_Push PushConstant";
    differs(push, "%cell = OpAccessChain _ %push 0 %operand  %n = OpLoad _ %cell ; here")
        .count(2)
        .advises("buffer");
}

#[test]
fn a_value_that_is_decorated_uniform_must_be() {
    let value = "%n = OpIAdd _ %operand 1 ; here";
    differs("OpDecorate %n Uniform", value).count(2).advises("Uniform");
    let body = "%n = OpUDiv _ %x 8 ; here";
    let text = shader(16, "OpDecorateId %n UniformId [[Workgroup => Subgroup]]", body);
    finds(NonUniform, &with_data().subgroup_size(8), &text).count(1).invocations(&[0, 8]);
}

#[test]
fn the_index_of_a_descriptor_must_be_uniform_or_its_pointer_decorated() {
    let banks = "%banks = OpVariable %_ptr_StorageBuffer__arr_Data_uint_2 StorageBuffer
        OpDecorate %banks DescriptorSet 0  OpDecorate %banks Binding 1";
    let runner = with_data().set("banks", r#"["zeros:4", "zeros:4"]"#).groups([2, 1, 1]);
    let accesses = ["%n = OpLoad _ %cell", "OpStore %cell 1", "%n = OpAtomicIAdd %uint %cell Device None 1"];
    let causes =
        [("[[=> OpDecorate %cell NonUniform]]", "OpUMod _ %x 2"), ("", "[[OpUMod => OpUDiv]] _ %x 2")];
    for access in accesses {
        for (decoration, index) in causes {
            let body =
                format!("%index = {index}  %cell = OpAccessChain _ %banks %index 0 %x\n {access} ; here");
            let text = shader(2, &format!("{banks} {decoration}"), &body);
            finds(NonUniform, &runner, &text)
                .count(2)
                .invocations(&[0, 1])
                .advises("OpDecorate %cell NonUniform");
        }
    }
}

#[test]
fn a_kernel_must_broadcast_and_copy_with_uniform_operands() {
    let declarations =
        "%tile = OpVariable %_ptr_Workgroup__arr_uint_uint_8 Workgroup  %none = OpConstantNull %Event";
    let copy = |source, count| {
        format!(
            "%event = OpGroupAsyncCopy %Event Workgroup %start {source} {count} %uint_1 %none ; here
            %events = OpVariable %_ptr_Function_Event Function  OpStore %events %event  OpGroupWaitEvents Workgroup %uint_1 %events"
        )
    };
    let uses = [
        "%n = OpGroupBroadcast %uint Workgroup %x %operand ; here".into(),
        copy("%data", "%operand"),
        copy("%from", "%uint_2"),
    ];
    for code in uses {
        let body = format!(
            "%operand = OpUDiv _ %x [[4 => 8]]  %from = OpInBoundsPtrAccessChain _ %data %operand  %start = OpAccessChain _ %tile 0\n{code}"
        );
        let runner = with_data().local([8, 1, 1]).subgroup_size(4);
        finds(NonUniform, &runner, &kernel(declarations, &body)).count(1).invocations(&[0, 4]);
    }
}

#[test]
fn a_cooperative_matrix_must_have_a_uniform_pointer_and_stride() {
    let matrix = "%Matrix = OpTypeCooperativeMatrixKHR %uint %uint_3 %uint_4 %uint_4 %uint_2";
    let operands = "%offset = OpIMul _ %operand 16  %cell = OpAccessChain _ %data 0 %offset  %start = OpAccessChain _ %data 0 0
        %extra = OpIMul _ %operand 4  %stride = OpIAdd _ %extra 4";
    for (pointer, stride) in [("%cell", "%uint_4"), ("%start", "%stride")] {
        differs(
            matrix,
            &format!(
                "{operands}\n %m = OpCooperativeMatrixLoadKHR %Matrix {pointer} %uint_0 {stride} ; here"
            ),
        )
        .count(2);
    }
}
