//! Several cases and several dispatches in one file.

use std::time::Duration;

use serde_json::{Value, json};

use crate::device::{Device, on_each_device, without_device_note};
use crate::{REDUCE, Ran, SPVASM, run, with_comments};

/// `add` makes `to` one more than `from`. `scale` has its buffer as its second argument.
const KERNELS: &str = r#"; spvasm: --infer
    OpEntryPoint Kernel %add "add"  OpEntryPoint Kernel %scale "scale"  OpName %numbers "to"
    %add = OpFunction %void None _
    %from = OpFunctionParameter %_ptr_CrossWorkgroup_uint  %to = OpFunctionParameter %_ptr_CrossWorkgroup_uint
    %old = OpLoad _ %from  %new = OpIAdd _ %old 1  OpStore %to %new  OpReturn  OpFunctionEnd
    %scale = OpFunction %void None _
    %factor = OpFunctionParameter %uint  %numbers = OpFunctionParameter %_ptr_CrossWorkgroup_uint
    %number = OpLoad _ %numbers  %scaled = OpIMul _ %number %factor  OpStore %numbers %scaled  OpReturn  OpFunctionEnd"#;

fn reduce(device: Device, comments: &str, flags: &str) -> Ran {
    device.run(&with_comments(REDUCE, comments), flags)
}

#[test]
fn a_comment_that_would_lose_a_case_is_refused() {
    let mistakes = [
        ("case:", "has no name"),
        ("case: --set data=0..4", "has no name"),
        ("case: a --expect total=1", "a part of the case's name"),
        ("case: a\ncase: a ; again", "already a case `a`"),
        ("cas: a", "start it with `; spvasm case:`"),
        ("case a", "start it with `; spvasm case:`"),
        ("Case: a", "start it with `; spvasm case:`"),
        ("than: --entry sum", "start it with `; spvasm then:`"),
        ("run: --set data=[1,\ncase: a\nrun: 2]", "is not closed"),
        ("case: a\nrun: --groups 1\nrun: --groups 2", "`--groups` is given twice"),
        ("run: --device 0\nthen: --device 1", "`--device` is given twice"),
    ];
    for (comments, message) in mistakes {
        reduce(Device::BuiltIn, comments, "").assert(1, "error[run_comment]").assert(1, message);
    }
    reduce(Device::BuiltIn, "case: a", "--case b").assert(1, "`b` matches no test");
    reduce(Device::BuiltIn, "case: a", "--case a --case b").assert(1, "`b` matches no test");
    reduce(Device::BuiltIn, "case: a\ncase: b", "--save data=out").assert(2, "choose with --case");
}

#[test]
fn a_finding_of_a_check_can_be_expected() {
    let invalid = REDUCE.replace("OpIMul", "OpFMul");
    let verdict =
        |flags: &str| run(&with_comments(&invalid, &format!("case: bad\nrun: --entry scale {flags}")), "");
    assert!(!verdict("--expect-finding type_mismatch").assert(0, "1 passed").stderr.contains("error"));
    verdict("--expect-finding dominance").assert(1, "error[type_mismatch]");
    verdict("--expect-finding type_mismatch --expect-finding dominance").assert(1, "`dominance` is expected");
    verdict("--expect-finding type_mismatch --expect total=1").assert(1, "no `--expect` can be compared");
}

on_each_device!(each_case_has_fresh_buffers_and_the_common_flags, driver: "needs a Vulkan driver");
fn each_case_has_fresh_buffers_and_the_common_flags(device: Device) {
    let comments = "run: --entry sum --set data=0..4 --expect total=6
        case: common
        case: other input
        run: --set data=fill:4:5 --expect total=20
        case: one part
        run: --set data[3]=4 --expect total=7
        case: wrong
        run: --set data=fill:4:5";
    let ran = reduce(device, comments, "--json");
    ran.assert(
        1,
        "error: in::wrong: `total` is not what is expected\n  total is 20, expected 6\n failed in::wrong\n",
    );
    ran.assert(1, "note: 3 passed, 1 failed, 0 skipped\n");
    let lines = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let totals = Vec::from_iter(lines.map(|line| json!([line["case"], line["buffers"]["total"]])));
    assert_eq!(json!(totals), json!([["common", 6], ["other input", 20], ["one part", 7], ["wrong", 20]]));

    reduce(device, comments, "--filter mmon --filter part").assert(0, "2 passed, 0 failed");
    reduce(device, comments, "--case wrong --expect total=20").assert(0, "1 passed, 0 failed");
}

on_each_device!(dispatches_share_their_buffers_and_keep_their_flags, driver: "needs a Vulkan driver");
fn dispatches_share_their_buffers_and_keep_their_flags(device: Device) {
    let comments = "run: --entry scale --groups 2 --set data=0..8 --set factor=3 --expect data[7]=21
        then: --expect data[7]=63
        then: --set factor=10 --set data=[1, _, _, _, _, _, _, _] --groups 1 --expect data=[10, 90, _, _, 36, _, _, _]
        then: --entry sum --expect total=550
        then: --set data=fill:4:1 --expect total=554";
    reduce(device, comments, "").assert(0, "");
    let ran = reduce(device, &comments.replace("=63", "=64"), "--watch %scaled --invocation 7");
    assert_eq!(
        without_device_note(&ran.stderr),
        "error: `data[7]` is not what is expected after dispatch 2\n  data[7] is 63, expected 64\n"
    );
    let watched = Vec::from_iter(ran.stdout.lines().take(4).map(|line| line.rsplit(": ").next().unwrap()));
    assert_eq!(
        watched,
        ["dispatch 1, invocation 7,0,0", "%scaled = 21", "dispatch 2, invocation 7,0,0", "%scaled = 63"]
    );
    reduce(device, comments, "--watch %absent").assert(1, "there is no `%absent` to watch");
}

on_each_device!(an_index_out_of_bounds_can_be_expected_and_is_found_in_its_own_dispatch, driver: "needs a Vulkan driver");
fn an_index_out_of_bounds_can_be_expected_and_is_found_in_its_own_dispatch(device: Device) {
    let comments = "run: --entry scale --set data=0..4\nthen: --groups 2\nthen: --groups 1";
    assert_eq!(
        reduce(device, comments, "").assert(1, "this was in dispatch 2").stderr.matches("error").count(),
        1
    );
    let expected = reduce(device, comments, "--expect-finding out_of_bounds");
    assert_eq!(without_device_note(&expected.assert(0, "").stderr), "");
    reduce(device, comments, "--expect-finding out_of_bounds --groups 1")
        .assert(1, "is expected, and there is none");
    reduce(device, comments, "--expect-finding out_of_bounds --unchecked").assert(0, "1 skipped");

    let in_second = comments.replace("--groups 2", "--groups 2 --expect-finding out_of_bounds");
    reduce(device, &in_second, "").assert(0, "");
    reduce(device, &in_second.replace("--groups 1", "--groups 3"), "").assert(1, "this was in dispatch 3");
}

on_each_device!(kernels_share_an_argument_by_its_name_and_can_swap_two, driver: "needs an OpenCL driver");
fn kernels_share_an_argument_by_its_name_and_can_swap_two(device: Device) {
    let comments = "run: --entry add --set from=[1] --set to=[0] --set factor=10
        then: --entry scale --expect to=[20]
        then: --entry add --set from=&to --set to=&from --expect to=[21] --expect from=[20]
        then: --set from=&to --set to=&from --expect to=[22] --expect from=[21]";
    device.run(&with_comments(KERNELS, comments), "").assert(0, "");
    device
        .run(&with_comments(KERNELS, &comments.replace("[22]", "[23]")), "")
        .assert(1, "to[0] is 22, expected 23");
}

on_each_device!(a_kernel_gets_the_latest_value_of_a_name_and_no_other_changes, driver: "needs an OpenCL driver");
fn a_kernel_gets_the_latest_value_of_a_name_and_no_other_changes(device: Device) {
    let passing = [
        // Another kernel replaces the buffer.
        "run: --entry scale --set to=[1] --set factor=2\nthen: --entry add --set from=[4] --set to=[0, 0]
        then: --entry scale --expect numbers=[10, 0]",
        // A name in an expectation does not make two kernels share.
        "run: --entry scale --set to=[1] --set factor=2 --expect arg1=[2]\nthen: --entry add --set from=[7] --set arg1=[0]
        run: --expect numbers=[2]",
        // Two arguments that had one buffer get their own again.
        "run: --entry add --set from=[1] --set to=&from\nthen: --set to=[9] --expect from=[2] --expect to=[3]",
        "run: --entry add --set from=[1] --set to=[0]\nthen: --set from=&to --set to=[0] --expect to=[3]",
    ];
    for comments in passing {
        device.run(&with_comments(KERNELS, comments), "").assert(0, "");
    }
    let later = "run: --entry add --set from=[1] --set to=[0]\nthen: --entry scale --set factor=2";
    device.run(&with_comments(KERNELS, later), "--set factor=5 --expect to=[10]").assert(0, "");
}

#[test]
fn an_argument_is_not_kept_as_another_type() {
    let comments = "run: --entry add --set arg0=[1] --set to=[0]\nthen: --entry scale";
    run(&with_comments(KERNELS, comments), "").assert(1, "`arg0` has another type here");
    let misspelt = "run: --entry add --set from=[1] --set to=[0] --set fator=2\nthen: --entry scale";
    run(&with_comments(KERNELS, misspelt), "").assert(1, "did you mean `factor`?");
}

on_each_device!(a_runner_dispatches_several_times, driver: "needs a Vulkan driver");
fn a_runner_dispatches_several_times(device: Device) {
    let first = device.runner().isolate(SPVASM, Duration::from_secs(300)).entry("scale").set("data", "0..4");
    let outcome = first
        .clone()
        .then()
        .set("data[0]", 100)
        .entry("sum")
        .watch("term")
        .run_file("reduce", REDUCE)
        .unwrap();
    assert_eq!((outcome.value("total").unwrap(), outcome.value("data[3]").unwrap()), (json!(112), json!(6)));
    assert!(outcome.watched().map(|watched| watched.dispatch()).eq([2; 4]));
    assert!(first.subgroup_size(1024).run_file("reduce", REDUCE).unwrap_err().is_unsupported());
}
