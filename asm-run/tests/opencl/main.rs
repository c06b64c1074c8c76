//! Runs kernels on the executor, and on an OpenCL driver in this process.

mod assembled;
#[path = "../common/mod.rs"]
mod common;
#[path = "../common/device.rs"]
mod device;
mod symbols;
mod typed;

use serde_json::json;
use spirv_asm_run::Runner;

use common::inside::{Kind, writes};
use device::{Device, on_each_device};

const KIND: Kind = Kind {
    preamble: r#"; spvasm: --infer
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "work""#,
    start: "%main = OpFunction %void None _  %data = OpFunctionParameter %_ptr_CrossWorkgroup_uint  %first = OpLabel \
        %id = OpLoad _ %gl_GlobalInvocationID  %wide = OpCompositeExtract _ %id 0  %x = OpUConvert %uint %wide",
    element: "OpInBoundsPtrAccessChain _ %data",
};

on_each_device!(every_kind_of_argument_arrives, driver: "needs an OpenCL driver");
fn every_kind_of_argument_arrives(device: Device) {
    let text = r#"; spvasm: --infer
        OpEntryPoint Kernel %main "arguments"
        OpDecorate %by_value FuncParamAttr ByVal  OpDecorate %Packed CPacked  OpDecorate %bias SpecId 4
        %Mixed = OpTypeStruct %uchar %v3float %ushort %double  %Packed = OpTypeStruct %uchar %uint
        %bias = OpSpecConstant %ulong 1
        %main = OpFunction %void None _
        %out = OpFunctionParameter %_ptr_CrossWorkgroup_Mixed  %packed = OpFunctionParameter %_ptr_CrossWorkgroup_Packed
        %table = OpFunctionParameter %_ptr_UniformConstant_half  %scratch = OpFunctionParameter %_ptr_Workgroup_ulong
        %by_value = OpFunctionParameter %_ptr_Function_Mixed  %vector = OpFunctionParameter %v3float
        %byte = OpFunctionParameter %uchar  %big = OpFunctionParameter %ulong
        %copy = OpLoad _ %by_value  OpStore %out %copy
        %entry = OpExtInst %float "OpenCL.std" vload_half 1 %table  %scaled = OpVectorTimesScalar _ %vector %entry
        %changed = OpCompositeInsert _ %scaled %copy 1  %second = OpInBoundsPtrAccessChain _ %out 1  OpStore %second %changed
        %cell = OpInBoundsPtrAccessChain _ %scratch 2  %sum = OpIAdd _ %big %bias  OpStore %cell %sum  %kept = OpLoad _ %cell
        %shifted = OpShiftRightLogical _ %kept %ulong_32  %high = OpUConvert %uint %shifted
        %pair = OpCompositeConstruct %Packed %byte %high  %last = OpInBoundsPtrAccessChain _ %packed 1  OpStore %last %pair Aligned 1
        OpReturn  OpFunctionEnd"#;
    let values = [
        ("out", "zeros:2"),
        ("packed", "zeros:2"),
        ("table", "[9, 0.5]"),
        ("scratch", "zeros:3"),
        ("by_value", "[7, [1, 2, 3], 65535, 0.1]"),
        ("vector", "[2, 4, -6]"),
        ("byte", "-1"),
        ("big", "0x500000000"),
        ("bias", "8589934592"),
    ];
    let runner = values.iter().fold(device.runner(), |runner, (name, value)| runner.set(name, value));
    let outcome = runner.run_file("arguments", text).unwrap();
    assert_eq!(
        outcome.value("out").unwrap(),
        json!([[7, [1.0, 2.0, 3.0], 65535, 0.1], [7, [1.0, 2.0, -3.0], 65535, 0.1]])
    );
    assert_eq!(outcome.bytes("packed").unwrap(), [0, 0, 0, 0, 0, 255, 7, 0, 0, 0]);
}

on_each_device!(a_pointer_is_followed_through_variables_calls_and_loops, driver: "needs an OpenCL driver");
fn a_pointer_is_followed_through_variables_calls_and_loops(device: Device) {
    let clear = "%clear = OpFunction %void None _  %at = OpFunctionParameter %_ptr_CrossWorkgroup_uint
        OpStore %at 0  OpReturn  OpFunctionEnd";
    let body = |count| {
        format!(
            "%held = OpVariable %_ptr_Function__ptr_CrossWorkgroup_uint Function  OpStore %held %data
            %p = OpLoad _ %held  %end = OpPtrAccessChain _ %p {count}  %stop = OpConvertPtrToU %ulong %end
            %again = OpLabel  %call = OpFunctionCall _ %clear %p  %p = OpPtrAccessChain _ %p 1
            %here = OpConvertPtrToU %ulong %p  %more = OpINotEqual _ %here %stop  OpBranchConditional %more %again %done
            %done = OpLabel"
        )
    };
    let run = |count| device.runner().set("data", "1..4").run_file("walk", KIND.text(clear, &body(count)));
    assert_eq!(run(3).unwrap().value("data").unwrap(), json!([0, 0, 0]));
    let error = run(100_000).unwrap_err();
    assert_eq!(
        error.diagnostics()[0].message(),
        "index 3 is outside an array of length 3 in `%data`, in invocation 0,0,0"
    );
}

on_each_device!(workgroups_have_the_size_that_is_asked_for, driver: "needs an OpenCL driver");
fn workgroups_have_the_size_that_is_asked_for(device: Device) {
    let body = "%local = OpLoad _ %gl_LocalInvocationID";
    let runner = device.runner().set("data", "[0]").groups([1, 2, 1]).local([2, 1, 2]).watch("local");
    let outcome = runner.run_file("sizes", KIND.text("", body)).unwrap();
    let ids = (0..8).map(|n| [n % 2, n / 2 % 2, n / 4]);
    let expected = Vec::from_iter(ids.map(|id @ [x, _, z]| (id, json!([x, 0, z]))));
    assert_eq!(Vec::from_iter(outcome.watched().map(|it| (it.invocation(), it.value()))), expected);
}

on_each_device!(the_padding_of_a_vector_may_lie_outside_its_buffer, driver: "needs an OpenCL driver");
fn the_padding_of_a_vector_may_lie_outside_its_buffer(device: Device) {
    let body = "%three = OpBitcast %_ptr_CrossWorkgroup_v3uint %data  %all = OpLoad _ %three Aligned 4
        %last = OpCompositeExtract _ %all 2  %sum = OpIAdd _ %last %bias  OpStore %data %sum";
    let text = KIND.text("%bias = OpSpecConstant %uint 0  OpDecorate %bias SpecId 9", body);
    let outcome =
        device.runner().set("data", "[1, 2, 30]").set("spec9", -1).run_file("padding", text).unwrap();
    assert_eq!(outcome.value("data").unwrap(), json!([29, 2, 30]));
}

on_each_device!(the_steps_of_a_pointer_add_up_to_one_index, driver: "needs an OpenCL driver");
fn the_steps_of_a_pointer_add_up_to_one_index(device: Device) {
    let body = "OpStore %data 1
        %back = OpISub _ %wide 1  %far = ELEMENT 3  %near = OpPtrAccessChain _ %far %back  OpStore %near 2
        %cell = OpPtrAccessChain _ %shared %wide 2  %next = OpPtrAccessChain _ %cell 1  OpStore %next 3";
    let text = KIND.text("%shared = OpVariable %_ptr_Workgroup__arr_uint_uint_4 Workgroup", body);
    let runner =
        ["data", "far", "shared"].into_iter().fold(device.runner().set("data", "zeros:4"), Runner::watch);
    let outcome = runner.run_file("steps", text).unwrap();
    assert_eq!(writes(&outcome), "%data[0]=1 %data[2]=2 %far[-1]=2 %shared[3]=3");
}
