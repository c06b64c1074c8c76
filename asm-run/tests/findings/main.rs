//! What the built-in executor finds in valid modules. Expected findings follow from the specifications, or from a model in the test.

#[path = "../../../tests/support/mod.rs"]
mod support;

mod behavior;
mod deadlocks;
mod deletion;
mod groups;
mod idioms;
mod options;
mod ordering;
mod races;
mod reports;
mod synchronization;
mod twins;
mod values;

use std::time::Duration;

use spirv_asm_run::{Check, Error, Finding, Outcome, Runner};

fn executor() -> Runner {
    Runner::new().device("builtin").timeout(Duration::from_secs(60))
}

/// The executor, with 64 zeros in `%data`.
fn with_data() -> Runner {
    executor().set("data", "zeros:64")
}

/// A shader with a buffer of numbers, `%data`. Its body has `%x`, the global id, and `%slot`, which points to that element.
fn shader(width: u32, declarations: &str, body: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env vulkan1.3
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize {width} 1 1
        %Data = OpTypeStruct %_runtimearr_uint  {}
        {declarations}
        %main = OpFunction %void None _
        %id = OpLoad _ %gl_GlobalInvocationID  %x = OpCompositeExtract _ %id 0  %slot = OpAccessChain _ %data 0 %x
        {body}
        OpReturn  OpFunctionEnd"#,
        buffer("data", "Data", 0)
    )
}

/// A kernel with the argument `%data`, and with `%x` and `%slot` as in a [`shader`].
fn kernel(declarations: &str, body: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env spv1.4
        OpMemoryModel Physical32 OpenCL  OpEntryPoint Kernel %main "work"
        {declarations}
        %main = OpFunction %void None _  %data = OpFunctionParameter %_ptr_CrossWorkgroup_uint  %entry = OpLabel
        %id = OpLoad _ %gl_GlobalInvocationID  %x = OpCompositeExtract _ %id 0  %slot = OpInBoundsPtrAccessChain _ %data %x
        {body}
        OpReturn  OpFunctionEnd"#
    )
}

/// Declares a storage buffer, on one line.
fn buffer(name: &str, block: &str, binding: u32) -> String {
    format!(
        "%{name} = OpVariable %_ptr_StorageBuffer_{block} StorageBuffer  \
        OpDecorate %{name} DescriptorSet 0  OpDecorate %{name} Binding {binding}"
    )
}

/// Code that runs only if a comparison such as `OpIEqual _ %x 0` holds. `name` is unique in its module.
fn when(name: &str, comparison: &str, code: &str) -> String {
    format!(
        "%is_{name} = {comparison}  OpBranchConditional %is_{name} %in_{name} %after_{name}  %in_{name} = OpLabel
        {code}
        %after_{name} = OpLabel\n"
    )
}

/// The outcome of a run, which must fail if and only if one of its findings is more than a warning.
#[track_caller]
fn outcome_of<'r>(result: &'r Result<Outcome, Error>, text: &str) -> &'r Outcome {
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) => error.outcome().unwrap_or_else(|| panic!("{error}\n{text}")),
    };
    let has_error = outcome.findings().iter().any(|finding| finding.check() != Check::SameValueRace);
    assert_eq!(result.is_err(), has_error, "{result:?}\n{text}");
    outcome
}

#[track_caller]
fn findings(runner: &Runner, text: &str) -> Vec<Finding> {
    outcome_of(&runner.run_file("test", text), text).findings().to_vec()
}

fn checks(findings: &[Finding]) -> Vec<Check> {
    findings.iter().map(Finding::check).collect()
}

/// The messages and the text that they are about, for a failed assertion.
fn shown(findings: &[Finding], text: &str) -> String {
    findings.iter().map(|finding| format!("\n{finding}")).chain([format!("\n{text}")]).collect()
}
