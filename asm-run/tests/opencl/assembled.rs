//! Kernels from the macro and from splices give the right numbers.

use spirv_asm::{Linker, spirv_asm};

use crate::common::support::{erfc_and_libclc, spirv_val};
use crate::common::{bits, compiler, first_buffer, run_the_register_language};
use crate::device::{Device, on_each_device};

/// With a work-item for each word of the first buffer.
fn run(device: Device, module: &[u32], buffers: &[&[u32]]) -> Vec<u32> {
    first_buffer(device.runner().groups([buffers[0].len() as u32, 1, 1]), module, "arg", buffers)
}

on_each_device!(a_kernel_runs, builtin: "needs spirv-val", driver: "needs an OpenCL driver and spirv-val");
fn a_kernel_runs(device: Device) {
    const KERNEL: &[u32] = &spirv_asm! {
        #![target_env = "opencl2.1"]
        OpCapability Addresses  OpCapability Kernel  OpCapability Int64
        %opencl = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %kernel "raise" %invocation
        OpDecorate %invocation BuiltIn GlobalInvocationId
        %void = OpTypeVoid  %u64 = OpTypeInt 64 0  %f32 = OpTypeFloat 32
        %floor = OpConstant %f32 #(5.0 / 2.0)
        %ulong3 = OpTypeVector %u64 3  %ulong3_ptr = OpTypePointer Input %ulong3
        %f32_ptr = OpTypePointer CrossWorkgroup %f32
        %signature = OpTypeFunction %void %f32_ptr
        %invocation = OpVariable %ulong3_ptr Input

        %kernel = OpFunction %void None %signature
        %numbers = OpFunctionParameter %f32_ptr
        %entry = OpLabel
        %position = OpLoad %ulong3 %invocation
        %index = OpCompositeExtract %u64 %position 0
        %slot = OpInBoundsPtrAccessChain %f32_ptr %numbers %index
        %value = OpLoad %f32 %slot Aligned 4
        %raised = OpExtInst %f32 %opencl fmax %value %floor
        OpStore %slot %raised Aligned 4
        OpReturn
        OpFunctionEnd
    };
    spirv_val(KERNEL, &["--target-env", "opencl2.1"]).unwrap();
    assert_eq!(run(device, KERNEL, &[&bits([-1.0, 2.0, 3.0, 9.5])]), bits([2.5, 2.5, 3.0, 9.5]));
}

on_each_device!(the_register_language_runs, builtin: "needs spirv-val", driver: "needs an OpenCL driver and spirv-val");
fn the_register_language_runs(device: Device) {
    run_the_register_language(&compiler::OpenCl, "opencl2.1", |module, buffers| run(device, module, buffers));
}

on_each_device!(a_kernel_that_is_linked_with_libclc_runs, builtin: "needs libclc", driver: "needs an OpenCL driver and libclc");
fn a_kernel_that_is_linked_with_libclc_runs(device: Device) {
    // From Python's `math.erfc`.
    let table: [(f32, f64); 7] = [
        (-2.0, 1.99532227e+00),
        (0.0, 1.00000000e+00),
        (0.125, 8.59683795e-01),
        (0.5, 4.79500122e-01),
        (1.0, 1.57299207e-01),
        (2.0, 4.67773498e-03),
        (4.0, 1.54172579e-08),
    ];
    let linked = Linker::new().prune(true).link_files(&erfc_and_libclc()).unwrap();
    let tails = run(device, linked.words(), &[&bits(table.map(|(x, _)| x))]);
    assert_eq!(tails.len(), table.len());
    for (found, (x, wanted)) in tails.into_iter().map(f32::from_bits).zip(table) {
        assert!((f64::from(found) / wanted - 1.0).abs() < 2e-6, "erfc({x}) is {wanted}, not {found}");
    }
}
