//! The runs that judge the legalizer follow illegal modules, and fail where they should.

use spirv_asm::assemble;

use crate::executor::{Run, run};
use crate::legalize_structure::shader;
use crate::slips::legal_words;

const BARRIER: &str = "OpControlBarrier %c2 %c2 %sync";

fn run_as_written(code: &str) -> Run {
    run(&assemble(shader(code)).unwrap())
}

#[test]
fn phis_read_reassigned_ids_on_the_edge_and_all_at_once() {
    let run = run_as_written(
        "%a = OpCopyObject %u32 %c1  %b = OpCopyObject %u32 %c7  %i = OpCopyObject %u32 %c0  OpBranch %top
        %top = OpLabel  %a = OpPhi %u32 %a %entry %b %top  %b = OpPhi %u32 %b %entry %a %top
        %more = OpULessThan %bool %i %n  %i = OpIAdd %u32 %i %c1  OpBranchConditional %more %top %end
        %end = OpLabel  OpStore %out %a  OpReturn",
    );
    assert_eq!(run.words, [1, 7, 1, 7, 1, 7, 1, 7]);
}

#[test]
fn a_definition_need_not_dominate_its_use() {
    let run = run_as_written(
        "OpStore %out %c7  OpBranchConditional %small %define %test
        %use = OpLabel  OpStore %slot %x  OpReturn
        %define = OpLabel  %x = OpIAdd %u32 %n %c1  %slot = OpAccessChain %sb_u32 %data %c0 %n  OpBranch %test
        %test = OpLabel  OpBranchConditional %small %use %end
        %end = OpLabel  OpReturn",
    );
    assert_eq!(run.words, [1, 2, 3, 7, 7, 7, 7, 7]);
}

#[test]
fn a_barrier_is_uniform_only_after_a_declared_merge_block() {
    let is_uniform = |merge: &str| {
        let code = format!(
            "{merge}  OpBranchConditional %small %then %met
            %then = OpLabel  OpBranch %met
            %met = OpLabel  {BARRIER}  OpBranch %end
            %end = OpLabel  OpStore %out %n  OpReturn"
        );
        run_as_written(&code).has_uniform_barriers
    };
    assert!(is_uniform("OpSelectionMerge %met None"));
    assert!(!is_uniform("OpSelectionMerge %end None"));
    assert!(!is_uniform(""));
}

#[test]
fn a_barrier_in_a_loop_is_not_uniform_after_different_numbers_of_iterations() {
    let run = run_as_written(&format!(
        "%i = OpCopyObject %u32 %c0  OpBranch %top
        %top = OpLabel  %more = OpULessThan %bool %i %n
        OpLoopMerge %end %latch None  OpBranchConditional %more %latch %wait
        %latch = OpLabel  %i = OpIAdd %u32 %i %c1  OpBranch %top
        %wait = OpLabel  {BARRIER}  OpBranch %end
        %end = OpLabel  OpStore %out %i  OpReturn"
    ));
    assert!(!run.has_uniform_barriers);
}

#[test]
fn a_barrier_that_some_invocations_skip_is_not_uniform() {
    let run = run_as_written(&format!(
        "OpStore %out %n  OpSelectionMerge %end None  OpBranchConditional %small %then %end
        %then = OpLabel  {BARRIER}  OpBranch %end
        %end = OpLabel  OpReturn"
    ));
    assert!(!run.has_uniform_barriers);
}

const UNINITIALIZED: &str =
    "%v = OpVariable %fn_u32 Function ; Code\n%x = OpLoad %u32 %v  OpStore %out %x  OpReturn";

#[test]
#[should_panic(expected = "the buffer holds an undefined value")]
fn an_uninitialized_variable_fails_a_run() {
    run_as_written(UNINITIALIZED);
}

#[test]
#[should_panic(expected = "the buffer holds an undefined value")]
fn the_undefined_value_that_promotion_declares_fails_a_run() {
    run(&legal_words(shader(UNINITIALIZED), true));
}

#[test]
#[should_panic(expected = "the buffer holds an undefined value")]
fn uninitialized_workgroup_memory_fails_a_run() {
    run_as_written(
        "%shared = OpTypePointer Workgroup %u32  %x = OpLoad %u32 %tile  OpStore %out %x  OpReturn
        OpFunctionEnd  %tile = OpVariable %shared Workgroup  %unused = OpFunction %void None %signature",
    );
}

#[test]
#[should_panic(expected = "the buffer holds an undefined value")]
fn an_id_that_a_path_does_not_assign_fails_a_run() {
    run_as_written(
        "OpBranchConditional %small %then %end
        %then = OpLabel  %x = OpCopyObject %u32 %c0  OpBranch %end
        %end = OpLabel  OpStore %out %x  OpReturn",
    );
}

#[test]
#[should_panic(expected = "the buffer holds an undefined value")]
fn a_word_that_is_not_written_fails_a_run() {
    run_as_written("OpReturn");
}

#[test]
#[should_panic(expected = "a branch depends on an undefined value")]
fn a_branch_on_an_undefined_value_fails_a_run_even_if_the_buffer_is_the_same() {
    run_as_written(
        "%either = OpUndef %bool  OpBranchConditional %either %then %end
        %then = OpLabel  OpBranch %end
        %end = OpLabel  OpStore %out %n  OpReturn",
    );
}
