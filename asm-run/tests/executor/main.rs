//! What only the built-in executor promises, or what no tested driver has. Expected values follow from the specification.

mod memory;
mod numbers;
mod scheduling;

use serde_json::Value;
use spirv_asm_run::{Error, Runner};

fn executor() -> Runner {
    Runner::new().device("builtin").timeout(std::time::Duration::from_secs(60))
}

/// A shader with a buffer of numbers, `%data`. Its body has `%x`, the global id, and `%slot`, which points to that element.
fn shader(width: u32, declarations: &str, body: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env vulkan1.3
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize {width} 1 1
        %Data = OpTypeStruct %_runtimearr_uint  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        {declarations}
        %main = OpFunction %void None _
        %id = OpLoad _ %gl_GlobalInvocationID  %x = OpCompositeExtract _ %id 0  %slot = OpAccessChain _ %data 0 %x
        {body}
        OpReturn  OpFunctionEnd"#
    )
}

/// A kernel whose argument is `%data`. Its addresses have this many bits.
fn kernel(bits: u32, declarations: &str, body: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env spv1.4
        OpMemoryModel Physical{bits} OpenCL  OpEntryPoint Kernel %main "work"
        {declarations}
        %main = OpFunction %void None _  %data = OpFunctionParameter %_ptr_CrossWorkgroup_uint  %first = OpLabel
        {body}
        OpReturn  OpFunctionEnd"#
    )
}

fn data_after(runner: Runner, text: &str) -> Value {
    runner.run_file("test", text).unwrap().value("data").unwrap()
}

fn messages(error: &Error) -> Vec<&str> {
    error.diagnostics().iter().map(|found| found.message()).collect()
}
