//! A run passes only for what it has compared, and says when it has nothing to show.

use std::fs;
use std::time::Duration;

use spirv_asm_run::Runner;

use crate::device::{Device, on_each_device, without_device_note};
use crate::running::{refusal, stdout};
use crate::support::run;
use crate::{SPVASM, folder_with, spvasm, stderr};

const HALVINGS: &str = include_str!("../../../examples/halvings.spvasm");

/// Only invocations above 1 reach `%large`, and none reaches `%huge`.
const BRANCHES: &str = r#"; spvasm: --infer --target-env vulkan1.2
    OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 4 1 1
    %main = OpFunction %void None _  %x = OpLoad _ %gl_LocalInvocationIndex
    %is_large = OpUGreaterThan _ %x 1  OpBranchConditional %is_large %first %end
    %first = OpLabel  %large = OpIAdd _ %x 1
    %is_huge = OpUGreaterThan _ %x 20  OpBranchConditional %is_huge %second %end
    %second = OpLabel  %huge = OpIAdd _ %x 2  OpBranch %end
    %end = OpLabel  OpReturn  OpFunctionEnd"#;

#[test]
fn a_second_value_for_one_dispatch_is_refused() {
    let cases = [
        ("", "; spvasm run: --set data=[0,0,0,0] --expect data=[0,0,0,0]", "`data` is set twice"),
        ("", "; spvasm run: --set 0.0=0..4", "`0.0` is set twice, also as `data`"),
        ("--set data=0..4", "; spvasm run: --set data=0..4", "`data` is set twice"),
        ("--set data=0..4 --set data=0..8", "", "`data` is set twice"),
        (
            "",
            "; spvasm run: --groups 1\n; spvasm run: --groups 2",
            "`--groups` is given twice, as `1` and as `2`",
        ),
        ("", "; spvasm run: --entry main\n; spvasm run: --entry other", "`--entry` is given twice"),
        ("", "; spvasm run: --tolerance 0 --tolerance 10%", "`--tolerance` is given twice"),
    ];
    for (flags, comments, expected) in cases {
        let error = refusal(flags, &format!("{HALVINGS}{comments}"));
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn a_runner_checks_for_its_target_environment() {
    // SPIR-V 1.5 is too new for Vulkan 1.0.
    let binary = spvasm("as -o -", HALVINGS).stdout;
    let runner = Runner::new().set("0.0", "0..4").target_env("vulkan1.0".parse().unwrap());
    let error = runner.run_file("halvings", binary).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "wrong_version", "{error}");
}

on_each_device!(a_file_without_an_expectation_has_run_and_not_passed, driver: "needs a Vulkan driver");
fn a_file_without_an_expectation_has_run_and_not_passed(device: Device) {
    let wrong = HALVINGS.replace("4,9]", "4,8]");
    let folder = folder_with(&[
        ("test", HALVINGS.as_bytes()),
        ("bare", BRANCHES.as_bytes()),
        ("wrong", wrong.as_bytes()),
    ]);
    let summary = |files: &str| {
        let output = run(&mut device.command(folder.path(), &format!("run {files}")), b"");
        (output.status.code().unwrap(), without_device_note(stderr(&output)))
    };
    let lines = " passed test\n    ran bare: nothing is compared\n";
    assert_eq!(
        summary("test bare"),
        (0, format!("{lines}note: 1 passed, 0 failed, 0 skipped, 1 ran with nothing compared\n"))
    );
    let (code, messages) = summary("test bare --no-expect");
    assert!(
        code == 0 && messages.ends_with("note: 0 passed, 0 failed, 0 skipped, 2 ran with nothing compared\n")
    );
    let (code, messages) = summary("wrong bare");
    assert!(
        code == 1 && messages.ends_with("note: 0 passed, 1 failed, 0 skipped, 1 ran with nothing compared\n")
    );
}

on_each_device!(a_watch_that_is_never_reached_says_so, driver: "needs a Vulkan driver");
fn a_watch_that_is_never_reached_says_so(device: Device) {
    let warnings = |flags: &str| {
        let output = device.spvasm(&format!("run - {flags}"), BRANCHES);
        assert!(output.status.success(), "{}", stderr(&output));
        without_device_note(stderr(&output))
    };
    let huge = "warning: `%huge` was never reached, so it has no value to show\n";
    assert_eq!(warnings("--watch %large --watch %huge"), huge);
    assert_eq!(warnings("--trace --watch huge"), huge);
    assert_eq!(warnings("--trace"), "");
    assert!(warnings("--watch %large --invocation 1").contains("never reached by invocation 1,0,0"));
    assert!(stdout(&device.spvasm("run - --watch %large --invocation 2", BRANCHES)).contains("%large = 3"));
}

on_each_device!(a_watch_shows_its_part_and_only_a_trace_its_opcodes, driver: "needs a Vulkan driver");
fn a_watch_shows_its_part_and_only_a_trace_its_opcodes(device: Device) {
    let text =
        HALVINGS.replace("OpStore", r#"%least = OpExtInst %uint "GLSL.std.450" UMin %steps 3  OpStore"#);
    let shows = |flags: &str, expected: &[&str]| {
        let output = device.spvasm(&format!("run - --invocation 2 --watch %data {flags}"), &text);
        let shown = stdout(&output);
        assert!(expected.iter().all(|part| shown.contains(part)), "{shown}{}", stderr(&output));
    };
    shows("", &["  line 25: %data[2] = 4\n"]);
    shows(
        "--trace",
        &["  line 15: %n = 20  ; OpLoad\n", "%least = 3  ; UMin\n", "%data[2] = 4  ; OpStore\n"],
    );
    shows("--json", &[r#"{"id":"%data","part":"[2]","line":25,"invocation":[2,0,0],"value":4}"#]);
    shows("--json --trace", &[r#"{"id":"%n","line":15,"opcode":"OpLoad","invocation":[2,0,0],"value":20}"#]);
}

on_each_device!(an_outcome_carries_the_warnings, driver: "needs a Vulkan driver");
fn an_outcome_carries_the_warnings(device: Device) {
    let runner = device.runner().isolate(SPVASM, Duration::from_secs(300));
    let text = BRANCHES.replace(
        "%main = OpFunction",
        "%One = OpTypeStruct %uint  %one = OpVariable %_ptr_StorageBuffer_One StorageBuffer
        OpDecorate %one DescriptorSet 0  OpDecorate %one Binding 0  %main = OpFunction",
    );
    let text = format!("; Version: 9.9\n{}", text.replace(" --target-env vulkan1.2", ""));
    let outcome = runner.set_bytes("one", [0; 64]).watch("huge").run_file("branches", text).unwrap();
    assert_eq!(
        outcome.warnings(),
        ["`one` takes 4 bytes and is given 64", "`%huge` was never reached, so it has no value to show"]
    );
    assert_eq!(outcome.diagnostics()[0].location().line(), 1);
}

on_each_device!(nothing_is_saved_after_an_index_out_of_bounds, driver: "needs a Vulkan driver");
fn nothing_is_saved_after_an_index_out_of_bounds(device: Device) {
    let folder = folder_with(&[("in", HALVINGS.as_bytes()), ("out", b"old")]);
    let output = run(&mut device.command(folder.path(), "run in --groups 2 --save data=out"), b"");
    assert!(output.status.code() == Some(1) && stderr(&output).contains("nothing is saved"));
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");
}
