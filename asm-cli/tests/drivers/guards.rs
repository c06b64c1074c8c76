//! An access to a shader's buffer with a bad index touches no element, and a load gives zero.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::device::{Device, on_each_device, without_device_note};
use crate::{compile, finish, spvasm_run};

/// The first buffer after the run, and the errors.
fn run(device: Device, file: &Path, flags: &[&str]) -> (Value, String) {
    let ran = finish(spvasm_run(device).arg(file).arg("--json").args(flags));
    let output: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr));
    let errors = without_device_note(&ran.stderr);
    assert_eq!(ran.succeeded, errors.is_empty(), "{errors}");
    (output["buffers"]["0.0"].clone(), errors)
}

/// `far` is a push constant.
fn run_glsl(device: Device, source: &str, data: &str, far: i64) -> (Value, String) {
    let directory = tempdir().unwrap();
    let path = directory.path().join("shader.comp");
    let preamble = "#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_nonuniform_qualifier : require
        layout(push_constant) uniform P { int far; };";
    fs::write(&path, format!("{preamble}\n{source}")).unwrap();
    let flags = ["--set", &format!("0.0={data}"), "--set", &format!("push={far}")];
    run(device, &compile(&path, "vulkan1.1", directory.path()), &flags)
}

/// `%data` holds 1, 2, 3 and 4. In 32 bits, the byte offset of the index `%far` is that of element 0.
fn run_text(device: Device, declarations: &str, body: &str) -> (Value, String) {
    let directory = tempdir().unwrap();
    let path = directory.path().join("shader.spvasm");
    let text = format!(
        r#"; spvasm: --infer --target-env vulkan1.2
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Data = OpTypeStruct %_runtimearr_uint  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        {declarations}
        %main = OpFunction %void None _  %entry = OpLabel  %far = OpIAdd %uint 0x3fffffff 1
        {body}
        OpReturn  OpFunctionEnd"#
    );
    fs::write(&path, text).unwrap();
    run(device, &path, &["--set", "0.0=1..=4"])
}

on_each_device!(no_kind_of_access_wraps_around, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn no_kind_of_access_wraps_around(device: Device) {
    let cases = [
        ("d[far] = 99;", [1, 2, 3, 4]),
        ("d[3] = d[far];", [1, 2, 3, 0]),
        ("d[3] = atomicAdd(d[far], 99);", [1, 2, 3, 0]),
        ("for (int i = 0; i < 2; i++) d[1 + i * (far - 1)] += 10;", [1, 12, 3, 4]),
    ];
    for (statement, expected) in cases {
        for far in [4, 1 << 30, -(1 << 30), -1] {
            let source =
                format!("layout(binding = 0) buffer D {{ uint d[]; }};  void main() {{ {statement} }}");
            let (data, errors) = run_glsl(device, &source, "1..=4", far);
            assert_eq!(data, json!(expected), "{statement} {far}");
            assert!(errors.contains(&format!("index {far} is outside an array of length 4")), "{errors}");
        }
    }
}

on_each_device!(no_kind_of_array_in_a_buffer_is_touched, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn no_kind_of_array_in_a_buffer_is_touched(device: Device) {
    let cases = [
        ("uint d[2];", "d[far] = 9;", json!([1, 2])),
        ("uvec4 d[];", "d[far].x = 9;", json!([[1, 2, 3, 4]])),
        ("uint d[][2];", "d[0][far] = 9;", json!([[1, 2]])),
        ("uint8_t d[];", "d[far] = uint8_t(9);", json!([1, 2, 3, 4])),
    ];
    for (member, statement, before) in cases {
        let source = format!("layout(binding = 0) buffer D {{ {member} }};  void main() {{ {statement} }}");
        let (data, errors) = run_glsl(device, &source, &before.to_string(), 1 << 30);
        assert_eq!(data, before, "{member}");
        assert!(errors.contains("error[out_of_bounds]"), "{errors}");
    }
}

on_each_device!(each_of_an_array_of_buffers_has_its_own_length, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn each_of_an_array_of_buffers_has_its_own_length(device: Device) {
    let source = "layout(local_size_x = 2) in;  layout(binding = 0) buffer D { uint d[]; } all[2];
        void main() { all[nonuniformEXT(gl_GlobalInvocationID.x)].d[far] = 9; }";
    assert_eq!(run_glsl(device, source, "[[1, 2, 3], [4]]", 0), (json!([[9, 2, 3], [9]]), String::new()));
    let (data, errors) = run_glsl(device, source, "[[4], [1, 2, 3]]", 2);
    assert_eq!(data, json!([[4], [1, 2, 9]]));
    assert!(errors.contains("in invocation 0,0,0") && !errors.contains("more invocation"), "{errors}");
    let (data, errors) = run_glsl(device, source, "[[1, 2, 3], [4]]", 2);
    assert_eq!(data, json!([[1, 2, 9], [4]]));
    assert!(
        errors.contains("index 2 is outside an array of length 1 in `%all`, in invocation 1,0,0"),
        "{errors}"
    );
}

on_each_device!(steps_from_an_element_add_up, driver: "needs a Vulkan driver");
fn steps_from_an_element_add_up(device: Device) {
    let declarations = "OpCapability VariablePointers  %Cell = OpTypePointer StorageBuffer %uint  OpDecorate %Cell ArrayStride 4";
    let out = "%second = OpAccessChain %Cell %data 0 1  %out = OpPtrAccessChain %Cell %second %far";
    let (data, errors) = run_text(device, declarations, &format!("{out}  OpStore %out 99"));
    assert_eq!(data, json!([1, 2, 3, 4]));
    assert!(errors.contains("index 1073741825 is outside an array of length 4"), "{errors}");
    let and_back = "%back = OpISub _ 2 %far  %last = OpPtrAccessChain %Cell %out %back  OpStore %last 99";
    assert_eq!(
        run_text(device, declarations, &format!("{out}  {and_back}")),
        (json!([1, 2, 3, 99]), String::new())
    );
}

on_each_device!(an_untyped_access_chain_is_checked, driver: "needs a Vulkan driver with untyped pointers");
fn an_untyped_access_chain_is_checked(device: Device) {
    let declarations = "OpCapability UntypedPointersKHR  %Any = OpTypeUntypedPointerKHR StorageBuffer
        %same = OpUntypedVariableKHR %Any StorageBuffer %Data  OpDecorate %same DescriptorSet 0  OpDecorate %same Binding 0";
    let body = "%bad = OpUntypedAccessChainKHR %Any %Data %same %uint_0 %far  OpStore %bad %uint_99
        %good = OpUntypedAccessChainKHR %Any %Data %same %uint_0 %uint_3  OpStore %good %uint_40";
    let (data, errors) = run_text(device, declarations, body);
    assert_eq!(data, json!([1, 2, 3, 40]));
    assert!(errors.contains("index 1073741824 is outside an array of length 4"), "{errors}");
}

on_each_device!(an_access_in_the_header_of_a_loop_is_skipped_too, driver: "needs a Vulkan driver");
fn an_access_in_the_header_of_a_loop_is_skipped_too(device: Device) {
    // The first round adds 10 to element 1, and the second to element `%far` + 1.
    let header = |back: &str| {
        format!(
            "OpBranch %loop  %loop = OpLabel  %i = OpPhi %uint 1 %entry %next {back}
            %slot = OpAccessChain _ %data 0 %i  %old = OpLoad _ %slot  %new = OpIAdd _ %old 10  OpStore %slot %new
            %next = OpIAdd _ %i %far  %again = OpIEqual _ %i 1"
        )
    };
    let latch = "%latch = OpLabel  OpBranchConditional %again %loop %done";
    let loops = [
        ("%loop", "OpLoopMerge %done %loop None  OpBranchConditional %again %loop %done".into()),
        ("%latch", format!("OpLoopMerge %done %latch None  OpBranch %latch  {latch}")),
        (
            "%latch",
            format!("OpLoopMerge %done %latch None  OpBranchConditional %again %latch %done  {latch}"),
        ),
        (
            "%latch",
            format!(
                "OpLoopMerge %done %latch None  OpBranchConditional %again %left %right
                %left = OpLabel  OpBranch %latch  %right = OpLabel  OpBranch %latch  {latch}"
            ),
        ),
    ];
    for (back, rest) in loops {
        let (data, errors) = run_text(device, "", &format!("{}  {rest}  %done = OpLabel", header(back)));
        assert_eq!(data, json!([1, 12, 3, 4]), "{rest}");
        assert!(errors.contains("index 1073741825 is outside"), "{errors}");
    }
}

on_each_device!(a_pointer_that_is_copied_through_or_passed_on_does_not_wrap_around, driver: "needs a Vulkan driver");
fn a_pointer_that_is_copied_through_or_passed_on_does_not_wrap_around(device: Device) {
    let functions = "OpCapability VariablePointers
        %set = OpFunction %void None _  %to = OpFunctionParameter %_ptr_StorageBuffer_uint  OpStore %to 99  OpReturn  OpFunctionEnd
        %set_in = OpFunction %void None _  %block = OpFunctionParameter %_ptr_StorageBuffer_Data  %at = OpFunctionParameter %uint
        %cell = OpAccessChain _ %block 0 %at  OpStore %cell 99  OpReturn  OpFunctionEnd";
    let pointers = "%bad = OpAccessChain _ %data 0 %far  %good = OpAccessChain _ %data 0 3";
    let cases = [
        ("OpCopyMemory %bad %good", true),
        ("OpCopyMemory %good %bad", true),
        ("%wide = OpUConvert %ulong %far  %p = OpAccessChain _ %data 0 %wide  OpStore %p 99", true),
        ("%call = OpFunctionCall _ %set %bad", true),
        ("%call = OpFunctionCall _ %set_in %data %far", true),
        ("%same = OpPtrEqual %bool %bad %good  OpStore %bad 99", true),
        (
            "%is_far = OpINotEqual _ %far 0  %either = OpSelect _ %is_far %bad %good  OpStore %either 99",
            false,
        ),
    ];
    for (access, is_reported) in cases {
        let (data, errors) = run_text(device, functions, &format!("{pointers}  {access}"));
        assert_eq!(data, json!([1, 2, 3, 4]), "{access}");
        assert!(
            !is_reported || errors.contains("index 1073741824 is outside an array of length 4"),
            "{access}: {errors}"
        );
    }
}
