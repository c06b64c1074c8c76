//! Modules from each form of the macro, and legalized ones, give the right numbers.

use std::process::Command;

use spirv_asm::{Assembler, include_spvasm, spirv_asm};

use crate::common::support::{self, spirv_val};
use crate::common::{bits, compiler, first_buffer, run_the_register_language};
use crate::device::{Device, on_each_device};
use crate::gotos::Gotos;

fn run(device: Device, module: &[u32], workgroups: usize, buffers: &[&[u32]]) -> Vec<u32> {
    first_buffer(device.runner().groups([workgroups as u32, 1, 1]), module, "0.", buffers)
}

on_each_device!(a_compute_shader_runs, builtin: "needs spirv-val", driver: "needs a Vulkan driver and spirv-val");
fn a_compute_shader_runs(device: Device) {
    const WORKGROUP: u32 = 8;
    // Replaces each number by the result of taking its square root `rounds` times.
    let shader = |rounds: u32| {
        spirv_asm! {
            #![target_env = "vulkan1.2"]
            #![arrange]
            OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %invocation %buffer
            OpExecutionMode %main LocalSize #WORKGROUP 1 1
            %glsl = OpExtInstImport "GLSL.std.450"
            %void = OpTypeVoid  %signature = OpTypeFunction %void
            %bool = OpTypeBool  %u32 = OpTypeInt 32 0  %f32 = OpTypeFloat 32
            %zero = OpConstant %u32 0  %one = OpConstant %u32 1  %rounds = OpConstant %u32 #rounds

            %uvec3 = OpTypeVector %u32 3  %uvec3_ptr = OpTypePointer Input %uvec3
            %invocation = OpVariable %uvec3_ptr Input  OpDecorate %invocation BuiltIn GlobalInvocationId
            %numbers = OpTypeRuntimeArray %f32  OpDecorate %numbers ArrayStride 4
            %block = OpTypeStruct %numbers  OpDecorate %block Block  OpMemberDecorate %block 0 Offset 0
            %block_ptr = OpTypePointer StorageBuffer %block  %f32_ptr = OpTypePointer StorageBuffer %f32
            %buffer = OpVariable %block_ptr StorageBuffer  OpDecorate %buffer DescriptorSet 0  OpDecorate %buffer Binding 0

            %main = OpFunction %void None %signature
            %entry = OpLabel
            %position = OpLoad %uvec3 %invocation
            %index = OpCompositeExtract %u32 %position 0
            %slot = OpAccessChain %f32_ptr %buffer %zero %index
            %start = OpLoad %f32 %slot
            OpBranch %header
            %header = OpLabel
            %round = OpPhi %u32 %zero %entry %next %body
            %value = OpPhi %f32 %start %entry %root %body
            %more = OpULessThan %bool %round %rounds
            OpLoopMerge %done %body None
            OpBranchConditional %more %body %done
            %body = OpLabel
            %root = OpExtInst %f32 %glsl Sqrt %value
            %next = OpIAdd %u32 %round %one
            OpBranch %header
            %done = OpLabel
            OpStore %slot %value
            OpReturn
            OpFunctionEnd
        }
    };
    spirv_val(&shader(2), &["--target-env", "vulkan1.2"]).unwrap();
    let powers = bits((0..20).map(|n| (n as f32).powi(4)));
    // Two workgroups reach 16 numbers and leave the rest.
    let expected = bits((0..20).map(|n| (n as f32).powi(if n < 2 * WORKGROUP { 1 } else { 4 })));
    assert_eq!(run(device, &shader(2), 2, &[&powers]), expected);
}

on_each_device!(a_watch_and_a_finding_name_the_rust_line, driver: "needs a Vulkan driver");
fn a_watch_and_a_finding_name_the_rust_line(device: Device) {
    let line = line!() as usize;
    let words = spirv_asm! {
        #![debug_info] #![target_env = "vulkan1.2"] #![include = "../tests/cases/parts/noise.spvasm"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Data = OpTypeStruct %_runtimearr_u32  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        %main = OpFunction %void None _
        %index = OpFunctionCall _ %noise 1
        %slot = OpAccessChain _ %data 0 %index
        OpStore %slot 1  OpReturn  OpFunctionEnd
    };
    let outcome = device.runner().set("data", "zeros:5").watch("index").watch("scaled").run(&words).unwrap();
    let watched = Vec::from_iter(outcome.watched());
    assert_eq!(watched[0].source_line(), Some(("../tests/cases/parts/noise.spvasm", 7)));
    assert_eq!(watched[1].to_string(), format!("{}:{}: %index = 4, in invocation 0,0,0", file!(), line + 7));

    let finding = device.runner().set("data", "zeros:4").run(&words).unwrap_err().to_string();
    assert!(finding.contains(&format!("written at {}:{}", file!(), line + 8)), "{finding}");
}

on_each_device!(the_inferred_examples_run, driver: "needs a Vulkan driver");
fn the_inferred_examples_run(device: Device) {
    let numbers = Vec::from_iter((0..128_u32).map(|n| n.pow(4) / 3 % 100_000));
    let halvings = run(device, include_spvasm!("../examples/halvings.spvasm"), 32, &[&numbers]);
    assert_eq!(halvings, Vec::from_iter(numbers.iter().map(|n| n.checked_ilog2().unwrap_or(0))));
    let totals = run(device, include_spvasm!("../examples/prefix_sum.spvasm"), 2, &[&numbers]);
    assert_eq!(
        totals,
        Vec::from_iter((0..128).map(|last| numbers[last / 64 * 64..=last].iter().sum::<u32>()))
    );
}

on_each_device!(legalized_shaders_compute_the_same_with_and_without_promotion, driver: "needs a Vulkan driver");
fn legalized_shaders_compute_the_same_with_and_without_promotion(device: Device) {
    let run_legal = |device, text: &[u8], promotes| {
        let legal = Assembler::new().legalize(true).promote(promotes).assemble(text).unwrap();
        run(device, legal.words(), 1, &[&[0; 8]])
    };
    for (name, text, expected) in support::legalize_cases() {
        assert_eq!([false, true].map(|promotes| run_legal(device, &text, promotes)), [expected; 2], "{name}");
    }
    for (seed, mut random) in support::seeds(40) {
        let size = random.usize(4..20);
        let text = match seed % 4 {
            0 => Gotos::without_returns(&mut random, size).shader_with_barrier(&mut random),
            _ => Gotos::any(&mut random, size).shader(&mut random),
        };
        let promotes = random.bool();
        let expected = run_legal(Device::BuiltIn, text.as_bytes(), !promotes);
        assert_eq!(run_legal(device, text.as_bytes(), promotes), expected, "seed {seed}");
    }
}

on_each_device!(the_register_language_runs, builtin: "needs spirv-val", driver: "needs a Vulkan driver and spirv-val");
fn the_register_language_runs(device: Device) {
    run_the_register_language(&compiler::Vulkan, "vulkan1.1", |module, buffers| {
        run(device, module, buffers[0].len(), buffers)
    });
    let source = "kernel shift out:*u32 by:u32 \n i = index \n by = by + i \n store out i by";
    let shift = compiler::compile(source, &compiler::Vulkan).unwrap();
    assert_eq!(run(device, &shift, 3, &[&[0; 3], &[40]]), [40, 41, 42]);
}

#[test]
#[ignore = "needs rust-gpu: SPIRV_ASM_RUST_GPU_BUILD is a command that takes a crate's folder and prints its module's path"]
fn the_rust_gpu_shader_runs_on_vulkan() {
    let command = std::env::var("SPIRV_ASM_RUST_GPU_BUILD").expect("SPIRV_ASM_RUST_GPU_BUILD is set");
    let mut build = Command::new("sh");
    let output = support::run(
        build.args(["-c", &format!("{command} \"$0\"")]).arg(support::root().join("examples/shader")),
        b"",
    );
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let module = support::words_of(&std::fs::read(String::from_utf8(output.stdout).unwrap().trim()).unwrap());
    spirv_val(&module, &["--target-env", "vulkan1.2"]).unwrap();

    let results = run(Device::Driver, &module, 1, &[&[0; 1 + 4 * 7]]);
    assert_eq!(run(Device::BuiltIn, &module, 1, &[&[0; 1 + 4 * 7]]), results);
    assert_eq!(results[0], 1 + 2 + 3 + 4, "the atomic counter");
    for (lane, results) in (0..).zip(results[1..].chunks(7)) {
        let expected = [
            5 * lane,
            1 + 2 + 3 + 4,
            if lane < 2 { 100 } else { lane * 16 },
            lane,
            2 * lane,
            [13, 21, 34, 55][lane as usize],
            // 6 (lane + 0.5), the table's entry, and 2 (lane + 0.5).
            8 * lane + 4 + 10 * (lane + 1),
        ];
        assert_eq!(results, expected, "lane {lane}");
    }
}
