//! Modules from each form of the macro give the right numbers on real drivers.

#[path = "../../examples/register_language/compiler/mod.rs"]
mod compiler;
#[path = "../../tests/support/gotos.rs"]
mod gotos;
#[path = "../../tests/support/interpreter.rs"]
mod interpreter;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::ffi::CString;
use std::process::Command;

use gotos::Gotos;
use spirv_asm::{Assembler, include_spvasm, spirv_asm};
use spirv_asm_device_tests::{opencl, vulkan};
use support::spirv_val;

fn bits(floats: impl IntoIterator<Item = f32>) -> Vec<u32> {
    floats.into_iter().map(f32::to_bits).collect()
}

#[test]
#[ignore = "needs a Vulkan driver and spirv-val"]
fn a_compute_shader_runs_on_vulkan() {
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
    assert_eq!(vulkan::run(&shader(2), c"main", 2, &powers), expected);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_example_file_runs_on_vulkan() {
    let sums = vulkan::run(include_spvasm!("../examples/sum.spvasm"), c"main", 1, &Vec::from_iter(0..64));
    assert_eq!(sums, Vec::from_iter((0..64).map(|n| n * (n + 1) / 2)));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn legalized_shaders_compute_on_vulkan_what_their_plain_forms_do() {
    let run = |text: &[u8], promotes| {
        let legal = Assembler::new().legalize(true).promote(promotes).assemble(text).unwrap();
        vulkan::run(legal.words(), c"main", 1, &[0; 8])
    };
    for (name, text, expected) in support::legalize_cases() {
        assert_eq!([run(&text, false), run(&text, true)], [expected; 2], "{name}");
    }
    for (seed, mut random) in support::seeds(40) {
        let size = random.usize(4..20);
        let text = match seed % 4 {
            0 => Gotos::without_returns(&mut random, size).shader_with_barrier(&mut random),
            _ => Gotos::any(&mut random, size).shader(&mut random),
        };
        let expected = interpreter::run(&spirv_asm::assemble(&text).unwrap()).words;
        assert_eq!(run(text.as_bytes(), random.bool()), expected, "seed {seed}");
    }
}

#[test]
#[ignore = "needs an OpenCL driver and spirv-val"]
fn a_kernel_runs_on_opencl() {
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
    assert_eq!(opencl::run(KERNEL, "raise", &[&bits([-1.0, 2.0, 3.0, 9.5])]), bits([2.5, 2.5, 3.0, 9.5]));
}

/// `run` takes a module, its kernel's name and its arguments, and gives the first argument back.
fn run_the_register_language(
    target: &dyn compiler::Target,
    env: &str,
    run: impl Fn(&[u32], &str, &[&[u32]]) -> Vec<u32>,
) {
    let compile = |source: &str| {
        let module = compiler::compile(source, target).unwrap();
        spirv_val(&module, &["--target-env", env]).unwrap();
        module
    };
    let series = compile(include_str!("../../examples/register_language/series.reg"));
    let sums = run(&series, "series", &[&bits([2.0, 0.5, 3.0, 7.0]), &[5, 3, 1, 0]]);
    assert_eq!(sums, bits([31.0, 1.75, 1.0, 0.0]));

    let collatz = compile(include_str!("../../examples/register_language/collatz.reg"));
    let numbers = Vec::from_iter(1..=32);
    let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let steps = |&n: &u32| std::iter::successors(Some(n), next).skip(1).take(100).count() as u32;
    let counted = run(&collatz, "collatz", &[&numbers, &[100; 32]]);
    assert_eq!(counted, Vec::from_iter(numbers.iter().map(steps)));
}

#[test]
#[ignore = "needs an OpenCL driver and spirv-val"]
fn the_register_language_runs_on_opencl() {
    run_the_register_language(&compiler::OpenCl, "opencl2.1", opencl::run);
}

#[test]
#[ignore = "needs a Vulkan driver and spirv-val"]
fn the_register_language_runs_on_vulkan() {
    run_the_register_language(&compiler::Vulkan, "vulkan1.1", |module, name, buffers| {
        vulkan::run_with_buffers(module, &CString::new(name).unwrap(), buffers[0].len() as u32, buffers)
    });
    let source = "kernel shift out:*u32 by:u32 \n i = index \n by = by + i \n store out i by";
    let shift = compiler::compile(source, &compiler::Vulkan).unwrap();
    assert_eq!(vulkan::run_with_buffers(&shift, c"shift", 3, &[&[0; 3], &[40]]), [40, 41, 42]);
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

    let results = vulkan::run(&module, c"main_cs", 1, &[0; 1 + 4 * 6]);
    assert_eq!(results[0], 1 + 2 + 3 + 4, "the atomic counter");
    for (lane, results) in (0..).zip(results[1..].chunks(6)) {
        let expected = [
            5 * lane,
            1 + 2 + 3 + 4,
            if lane < 2 { 100 } else { lane * 16 },
            lane,
            2 * lane,
            [13, 21, 34, 55][lane as usize],
        ];
        assert_eq!(results, expected, "lane {lane}");
    }
}
