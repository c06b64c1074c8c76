//! What legalizing does to control flow.

use rspirv::spirv::Op;
use spirv_asm::{Legalizer, assemble, assert_spirv_contains, assert_spirv_eq};

use crate::executor::run;
use crate::gotos::{PRELUDE, count};
use crate::plain_flow::SHAPES;
use crate::slips::{for_env, legal_words};
use crate::support::{assert_saved, case, legalize_cases};

/// A whole shader, in which `%n` is the invocation's index and `%out` its word of the buffer.
pub fn shader(code: &str) -> String {
    let head = PRELUDE.replace("OpMemoryModel", "OpCapability Shader\nOpMemoryModel");
    let (variables, code) = code.split_once("; Code").unwrap_or(("", code));
    format!(
        "{}{variables}\n%n = OpLoad %u32 %lane\n%out = OpAccessChain %sb_u32 %data %c0 %n\n\
        %small = OpULessThan %bool %n %c3\n%tiny = OpULessThan %bool %n %c1\n{code}\nOpFunctionEnd\n",
        head.replace("\"main\"", "\"main\" %lane")
    )
}

pub fn legalized(text: impl AsRef<[u8]>) -> Vec<u32> {
    legal_words(text, false)
}

fn without_merges(text: &str) -> String {
    text.lines().filter(|line| !line.contains("Merge ")).flat_map(|line| [line, "\n"]).collect()
}

const PLAIN: [&str; 6] = [
    "OpSelectionMerge %end None
    OpBranchConditional %small %then %end
    %then = OpLabel  OpStore %out %c1  OpBranch %end
    %end = OpLabel  OpReturn",
    "OpSelectionMerge %end None
    OpBranchConditional %small %then %else
    %then = OpLabel  OpStore %out %c1  OpBranch %end
    %else = OpLabel  OpStore %out %c2  OpBranch %end
    %end = OpLabel  OpReturn",
    "OpBranch %test
    %test = OpLabel  %i = OpPhi %u32 %c0 %entry %next %body  %more = OpULessThan %bool %i %n
    OpLoopMerge %end %body None
    OpBranchConditional %more %body %end
    %body = OpLabel  %next = OpIAdd %u32 %i %c1  OpBranch %test
    %end = OpLabel  OpStore %out %i  OpReturn",
    "OpBranch %body
    %body = OpLabel  %i = OpPhi %u32 %c0 %entry %next %body
    %next = OpIAdd %u32 %i %c1  %more = OpULessThan %bool %i %n
    OpLoopMerge %end %body None
    OpBranchConditional %more %body %end
    %end = OpLabel  OpStore %out %i  OpReturn",
    "OpSelectionMerge %end None
    OpSwitch %n %other 1 %one 2 %two
    %one = OpLabel  OpStore %out %c1  OpBranch %two
    %two = OpLabel  OpStore %out %c2  OpBranch %end
    %other = OpLabel  OpStore %out %c3  OpBranch %end
    %end = OpLabel  OpReturn",
    "OpSelectionMerge %end None
    OpBranchConditional %small %then %end
    %then = OpLabel
    OpSelectionMerge %met None
    OpBranchConditional %tiny %inner %met
    %inner = OpLabel  OpStore %out %c1  OpBranch %met
    %met = OpLabel  OpStore %out %c2  OpBranch %end
    %end = OpLabel  OpReturn",
];

#[test]
fn a_plain_if_while_or_switch_gains_its_merge_instruction_and_nothing_else() {
    for text in PLAIN.map(shader) {
        assert_spirv_eq!(legalized(without_merges(&text)), text);
    }
}

#[test]
fn a_valid_module_keeps_its_words() {
    for text in PLAIN.map(shader) {
        let words = assemble(&text).unwrap();
        assert_eq!(legalized(&text), words);
        assert_eq!(spirv_asm::legalize(&words).unwrap(), words);
    }
}

#[test]
fn the_reported_cases_write_their_listed_words() {
    for (name, text, expected) in legalize_cases() {
        for promotes in [false, true] {
            let from_text = for_env("vulkan1.1").legalize(true).promote(promotes).assemble(&text).unwrap();
            let from_binary = Legalizer::new().promote(promotes).legalize(&assemble(&text).unwrap()).unwrap();
            assert_eq!(from_text.words(), from_binary.words(), "{name}");
            let run = run(from_text.words());
            assert_eq!((&run.words[..], run.has_uniform_barriers), (&expected[..], true), "{name}");
        }
    }
}

#[test]
fn the_reported_cases_gain_only_what_they_need() {
    let growth = |name: &str, opcode| {
        let text = case(&format!("legalize/{name}"));
        count(&legalized(&text), opcode) - count(&assemble(&text).unwrap(), opcode)
    };
    assert_eq!(growth("switch-falls-through-out-of-order", Op::Label), 0);
    assert_spirv_contains!(
        legalized(case("legalize/switch-falls-through-out-of-order")),
        "OpSelectionMerge %finish None  OpSwitch %n %other 0 %first 1 %second 4 %second 5 %alone"
    );
    assert_eq!(growth("barrier-in-loop-latch", Op::ControlBarrier), 0);
    assert_eq!(growth("barrier-in-loop-latch", Op::SelectionMerge), 1);
    assert_eq!(growth("loop-with-two-back-edges", Op::Label), 1);
    assert_eq!(growth("cycle-with-two-entries", Op::LoopMerge), 1);
    assert_eq!(growth("pointer-made-in-loop-used-after-it", Op::Phi), 0);
}

#[test]
fn two_loops_with_one_header_are_parted_at_a_barrier() {
    let text = shader(
        "%round = OpCopyObject %u32 %c0  %i = OpCopyObject %u32 %c0  OpBranch %top
        %top = OpLabel  %i = OpIAdd %u32 %i %c1  %more = OpULessThan %bool %i %n
        OpBranchConditional %more %top %wait
        %wait = OpLabel  OpControlBarrier %c2 %c2 %sync
        %round = OpIAdd %u32 %round %c1  %again = OpULessThan %bool %round %c2
        OpBranchConditional %again %top %end
        %end = OpLabel  OpStore %out %i  OpReturn",
    );
    let run = run(&legalized(text));
    assert_eq!((run.words, run.has_uniform_barriers), (vec![2, 2, 3, 4, 5, 6, 7, 8], true));
}

#[test]
fn a_barrier_between_each_two_of_three_back_edges_gets_a_loop_of_its_own() {
    let text = shader(
        "%i = OpCopyObject %u32 %c0  %round = OpCopyObject %u32 %c0  OpBranch %top
        %top = OpLabel  %i = OpIAdd %u32 %i %c1  %more = OpULessThan %bool %i %n
        OpBranchConditional %more %top %first
        %first = OpLabel  OpControlBarrier %c2 %c2 %sync
        %round = OpIAdd %u32 %round %c1  %again = OpULessThan %bool %round %c2
        OpBranchConditional %again %top %second
        %second = OpLabel  OpControlBarrier %c2 %c2 %sync  %again = OpULessThan %bool %round %c3
        OpBranchConditional %again %top %end
        %end = OpLabel  OpStore %out %round  OpReturn",
    );
    let legal = legalized(text);
    assert_eq!((count(&legal, Op::LoopMerge), run(&legal).words), (3, vec![3; 8]));
}

#[test]
fn a_barrier_after_a_loop_stays_there_when_only_the_break_has_its_merge_instruction() {
    for ending in [
        "OpBranchConditional %more %on %end  %on = OpLabel  OpBranch %top",
        "OpBranchConditional %more %top %end  %on = OpLabel  OpUnreachable",
    ] {
        let text = shader(&format!(
            "%i = OpCopyObject %u32 %c0  OpBranch %top
            %top = OpLabel  OpBranch %body
            %body = OpLabel  %i = OpIAdd %u32 %i %c1  %more = OpULessThan %bool %i %n
            OpSelectionMerge %on None  {ending}
            %end = OpLabel  OpControlBarrier %c2 %c2 %sync  OpStore %out %i  OpReturn"
        ));
        let run = run(&legalized(text));
        assert_eq!((run.words, run.has_uniform_barriers), (vec![1, 1, 2, 3, 4, 5, 6, 7], true));
    }
}

#[test]
fn an_unreachable_cycle_is_dropped() {
    let text = shader("OpStore %out %n  OpReturn  %again = OpLabel  OpBranch %again");
    assert_spirv_eq!(legalized(text), shader("OpStore %out %n  OpReturn"));
}

#[test]
fn from_1_6_on_a_conditional_branch_with_one_target_becomes_plain() {
    let text = shader("OpBranchConditional %small %end %end  %end = OpLabel  OpStore %out %n  OpReturn");
    let conditions =
        |env| count(for_env(env).legalize(true).assemble(&text).unwrap().words(), Op::BranchConditional);
    assert_eq!((conditions("vulkan1.2"), conditions("vulkan1.3")), (1, 0));
}

#[test]
fn a_kernel_gets_its_blocks_in_order_and_no_merge_instruction() {
    let kernel = |blocks: &str| {
        format!(
            "OpCapability Addresses  OpCapability Kernel  OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %main \"main\"
            %void = OpTypeVoid  %bool = OpTypeBool  %yes = OpConstantTrue %bool  %signature = OpTypeFunction %void
            %main = OpFunction %void None %signature  %entry = OpLabel  OpBranch %test  {blocks}  OpFunctionEnd"
        )
    };
    let (test, end) = ("%test = OpLabel  OpBranchConditional %yes %test %end ", "%end = OpLabel  OpReturn ");
    let legal = spirv_asm::legalize(&assemble(kernel(&[end, test].concat())).unwrap()).unwrap();
    assert_spirv_eq!(legal, kernel(&[test, end].concat()));
}

#[test]
fn no_size_or_depth_overflows_a_small_stack() {
    let legalize_all = || {
        for (name, shape) in SHAPES {
            let result = for_env("vulkan1.1").promote(true).assemble(shape(4000));
            let code = result.as_ref().err().map(|error| error.diagnostics()[0].code());
            assert_eq!(code, name.ends_with("past the limit").then_some("limit"), "{name}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(legalize_all).unwrap().join().unwrap();
}

#[test]
fn what_cannot_be_legalized_gets_its_saved_messages() {
    let (_, too_deep) = SHAPES[SHAPES.len() - 1];
    let mistakes = [
        // A path without an assignment.
        "OpBranchConditional %small %then %end
        %then = OpLabel
        OpBranchConditional %tiny %one %two
        %one = OpLabel
        %x = OpCopyObject %u32 %c1
        OpBranch %end
        %two = OpLabel
        %x = OpCopyObject %u32 %c2
        OpBranch %end
        %end = OpLabel
        OpStore %out %x
        OpReturn",
        // A name with two types, and a mistake that `check` finds.
        "%x = OpCopyObject %u32 %c1
        %x = OpULessThan %bool %n %c2
        %y = OpFAdd %u32 %n %n
        OpReturn",
        // A pointer that would need a phi.
        "%slot = OpAccessChain %sb_u32 %data %c0 %c0
        OpBranchConditional %small %then %end
        %then = OpLabel
        %slot = OpAccessChain %sb_u32 %data %c0 %c1
        OpBranch %end
        %end = OpLabel
        OpStore %slot %n
        OpReturn",
        // A loop's merge instruction on the second block of the loop.
        "OpBranch %top
        %top = OpLabel
        OpBranch %test
        %test = OpLabel
        OpLoopMerge %end %test None
        OpBranchConditional %small %top %end
        %end = OpLabel
        OpReturn",
        // A loop that ends before the block that it names is only a warning.
        "OpBranch %top
        %top = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %latch
        %latch = OpLabel
        OpBranchConditional %small %top %after
        %after = OpLabel
        OpBranch %end
        %end = OpLabel
        OpReturn",
        // So is a merge block at which the paths do not meet.
        "OpSelectionMerge %entry Flatten
        OpBranchConditional %small %then %end
        %then = OpLabel
        OpBranch %end
        %end = OpLabel
        OpReturn",
    ];
    let printed = |text: String| match for_env("vulkan1.1").legalize(true).assemble(text) {
        Ok(assembly) => assembly.warnings().iter().map(|warning| format!("{warning}\n\n")).collect(),
        Err(error) => format!("{error}\n\n"),
    };
    let texts =
        mistakes.map(|code| shader(&code.replace("\n        ", "\n"))).into_iter().chain([too_deep(2100)]);
    assert_saved("tests/snapshots/legalize.txt", &String::from_iter(texts.map(printed)));
}

#[test]
fn a_selector_may_be_defined_below_its_switch() {
    let text = String::from_utf8(case("faults/switch-selector-defined-lower")).unwrap();
    let wide = text.replace("OpTypeInt 32 0", "OpTypeInt 64 0");
    // A binary can have that order too, although `spirv-as` cannot make it.
    let binary = assemble(wide.replace("%end 1 %end", "%end !1 !0 %end")).unwrap();
    for legal in [legalized(&text), legalized(&wide), spirv_asm::legalize(&binary).unwrap()] {
        assert_spirv_contains!(legal, "%x = OpIAdd %t %one %one ... OpSwitch %x %end 1 %end");
    }
}
