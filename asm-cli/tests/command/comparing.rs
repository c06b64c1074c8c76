//! `spvasm run --compare`.

use std::process::Output;

use serde_json::Value;

use crate::devices::first_listed;
use crate::running::{HALVINGS, KERNEL, PATIENT, stdout};
use crate::{spvasm, stderr};

/// Replaces each number by minus its half. Half of the third is a denormal, which lavapipe flushes to zero.
const HALVES: &str = r#"; spvasm: --infer --target-env vulkan1.2
    ; spvasm run: --set data=[1,2,2e-38,4]
    OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 4 1 1
    %Data = OpTypeStruct %_runtimearr_float  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
    OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
    %main = OpFunction %void None _  %x = OpLoad _ %gl_LocalInvocationIndex
    %slot = OpAccessChain _ %data 0 %x  %number = OpLoad _ %slot
    %halved = OpFMul _ %number 0.5
    %negated = OpFNegate _ %halved
    OpStore %slot %negated  OpReturn  OpFunctionEnd"#;

fn compare(text: &str, flags: &str) -> Output {
    spvasm(format!("{PATIENT} - --compare {flags}").trim(), text)
}

#[test]
#[cfg(target_os = "linux")]
fn comparing_without_a_driver_says_what_to_install() {
    assert!(crate::running::refusal("--compare", HALVINGS).contains("lavapipe"));
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn equal_buffers_are_shown_once_and_both_devices_are_named() {
    for (text, api) in [(HALVINGS, "Vulkan"), (KERNEL, "OpenCL")] {
        let output = compare(text, "");
        let note = format!("note: ran on the built-in executor and on {}\n", first_listed(api));
        assert_eq!((output.status.code(), stderr(&output)), (Some(0), note.as_str()));
        assert_eq!(stdout(&output), stdout(&spvasm("run -", text)));
    }
    let unmet = compare(HALVINGS, "--expect data[1]=7");
    assert!(!unmet.status.success() && stderr(&unmet).contains("data[1] is 3, expected 7"));
}

#[test]
#[ignore = "needs lavapipe"]
fn different_buffers_come_with_the_first_value_that_differs() {
    let output = compare(HALVES, "");
    let start = format!(
        "error: `data` differs between the built-in executor and {}\n  \
        data[2] is -1e-38 on the executor, and -0.0 on the driver\nerror[devices_differ]",
        first_listed("Vulkan")
    );
    assert!(output.status.code() == Some(1) && stderr(&output).starts_with(&start), "{}", stderr(&output));

    let output = compare(HALVES, "--message-format json");
    let mut messages = stderr(&output).lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let first = messages.find(|message| message["code"] == "devices_differ").unwrap();
    assert_eq!(first["message"], "the first value that differs is `%halved`, in invocation 2,0,0");
    assert_eq!(first["label"], "1e-38 on the executor, and 0.0 on the driver");
    assert_eq!(first["line"], 8);
}

#[test]
#[ignore = "needs lavapipe"]
fn a_tolerance_allows_for_a_difference_of_its_size() {
    let code = |flags| compare(HALVES, flags).status.code().unwrap();
    assert_eq!(["--tolerance 1e-37", "--tolerance 1e-39", "--set data=1..=4"].map(code), [0, 1, 0]);
}

#[test]
#[ignore = "needs lavapipe"]
fn the_executor_takes_the_subgroup_size_of_the_driver() {
    let text =
        HALVINGS.replace("OpStore %slot %steps", "%size = OpLoad _ %gl_SubgroupSize  OpStore %slot %size");
    let output = compare(&text, "--no-expect");
    assert!(output.status.success() && !stdout(&output).contains("[32, "), "{}", stderr(&output));
}
