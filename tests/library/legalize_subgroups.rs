//! Legalizing asks for an `OpLoopMerge` where a subgroup operation could be inside a loop or after it.

use spirv_asm::assert_spirv_contains;

use crate::legalize_structure::{legalized, shader};
use crate::slips::for_env;

const SUM: &str = "%sum = OpGroupNonUniformIAdd %u32 %c3 Reduce %c1";

/// A loop with the header `%top`, where `SUM` stands for a subgroup operation.
fn looping(blocks: &str) -> String {
    shader(&format!("OpBranch %top  %top = OpLabel  {}", blocks.replace("SUM", SUM)))
}

const AMBIGUOUS: [&str; 6] = [
    // `if (small) { SUM; break; }`, in the order of a compiler and in that of a person.
    "OpBranchConditional %small %found %next  %found = OpLabel SUM OpBranch %end
    %next = OpLabel OpBranch %top  %end = OpLabel OpReturn",
    "OpBranchConditional %small %found %next  %next = OpLabel OpBranch %top
    %found = OpLabel SUM OpBranch %end  %end = OpLabel OpReturn",
    // `if (small) { SUM; return; }`
    "OpBranchConditional %small %found %next  %found = OpLabel SUM OpReturn  %next = OpLabel OpBranch %top",
    // The loop has a second way out, which passes the operation by.
    "OpBranchConditional %small %found %next  %next = OpLabel OpBranchConditional %tiny %top %end
    %found = OpLabel SUM OpBranch %end  %end = OpLabel OpReturn",
    "OpBranchConditional %small %found %next  %next = OpLabel OpBranchConditional %tiny %top %end
    %end = OpLabel OpReturn  %found = OpLabel SUM OpReturn",
    // The first branch back is a `continue`, or closes an inner loop.
    "OpBranchConditional %small %top %next  %next = OpLabel SUM OpBranchConditional %tiny %top %end
    %end = OpLabel OpReturn",
];

#[test]
fn two_readings_that_differ_are_refused() {
    for blocks in AMBIGUOUS {
        let text = looping(blocks);
        let error = for_env("vulkan1.1").legalize(true).assemble(&text).expect_err(blocks);
        let [only] = error.diagnostics() else { panic!("{error}") };
        assert_eq!((only.code(), &text[only.location().range()]), ("missing_merge", "OpGroupNonUniformIAdd"));
        assert!(only.help().unwrap().contains("OpLoopMerge"), "{error}");
    }
}

#[test]
fn a_call_counts_as_the_operation_that_it_leads_to() {
    let text = looping(&AMBIGUOUS[0].replace("SUM", "%call = OpFunctionCall %void %count"))
        + &format!(
            "%count = OpFunction %void None %signature  %start = OpLabel {SUM} OpReturn OpFunctionEnd"
        );
    let error = for_env("vulkan1.1").legalize(true).assemble(&text).unwrap_err();
    assert_eq!(&text[error.diagnostics()[0].location().range()], "OpFunctionCall");
}

#[test]
fn an_import_may_have_such_an_operation() {
    let text = looping(&AMBIGUOUS[0].replace("SUM", "%call = OpFunctionCall %void %count"))
        + "%count = OpFunction %void None %signature  OpFunctionEnd
        OpDecorate %count LinkageAttributes \"count\" Import";
    let error = spirv_asm::Assembler::new().infer(true).assemble(text).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "missing_merge", "{error}");
}

#[test]
fn the_loop_merge_decides() {
    let with_merge = |merge: &str| {
        legalized(looping(&format!(
            "OpLoopMerge {merge} %next None  OpBranch %test  %test = OpLabel {}",
            AMBIGUOUS[1]
        )))
    };
    assert_spirv_contains!(with_merge("%end"), "OpLoopMerge %end %next None ... %end = OpLabel OpReturn");
    assert_spirv_contains!(
        with_merge("%found"),
        format!("OpLoopMerge %found %next None ... %found = OpLabel {SUM}")
    );
}

#[test]
fn an_operation_that_can_only_follow_the_loop_stays_there() {
    for blocks in [
        "OpBranchConditional %small %next %end  %next = OpLabel OpBranch %top",
        "OpBranchConditional %small %next %end  %next = OpLabel OpBranchConditional %tiny %top %end",
        // `if (tiny) { store; break; }` and `if (tiny) return;`
        "OpBranchConditional %small %body %end  %body = OpLabel OpBranchConditional %tiny %found %next
        %next = OpLabel OpBranch %top  %found = OpLabel OpStore %out %c1 OpBranch %end",
        "OpBranchConditional %small %body %end  %body = OpLabel OpBranchConditional %tiny %found %next
        %found = OpLabel OpReturn  %next = OpLabel OpBranch %top",
    ] {
        let legal = legalized(looping(&format!("{blocks}  %end = OpLabel SUM OpReturn")));
        assert_spirv_contains!(legal, format!("OpLoopMerge %end %continue None ... %end = OpLabel {SUM}"));
    }
}

#[test]
fn a_barrier_has_one_valid_reading() {
    let legal = legalized(looping(&AMBIGUOUS[0].replace("SUM", "OpControlBarrier %c2 %c2 %sync")));
    assert_spirv_contains!(
        legal,
        "OpLoopMerge %found %next None ... %found = OpLabel OpControlBarrier %c %c %sync"
    );
}
