//! Runs shaders on the executor, and on a Vulkan driver in this process.

mod assembled;
#[path = "../common/mod.rs"]
mod common;
mod compiled;
#[path = "../../../tests/support/crates.rs"]
mod crates;
#[path = "../common/device.rs"]
mod device;
#[path = "../../../tests/support/gotos.rs"]
mod gotos;
mod random_blocks;
mod typed;

use spirv_asm_run::Runner;

use common::inside::Kind;
use common::support::{self, seeds};
use device::{Device, on_each_device};
use gotos::Gotos;

const KIND: Kind = Kind {
    preamble: r#"; spvasm: --infer --target-env vulkan1.1
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Data = OpTypeStruct %_runtimearr_uint  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0"#,
    start: "%main = OpFunction %void None _  %first = OpLabel  %id = OpLoad _ %gl_GlobalInvocationID  %x = OpCompositeExtract _ %id 0",
    element: "OpAccessChain _ %data 0",
};

on_each_device!(tracing_changes_nothing_of_what_random_control_flow_computes, driver: "needs a Vulkan driver");
fn tracing_changes_nothing_of_what_random_control_flow_computes(device: Device) {
    for (seed, mut random) in seeds(12) {
        let size = random.usize(4..14);
        let text = match seed % 3 {
            0 => Gotos::without_returns(&mut random, size).shader_with_barrier(&mut random),
            _ => Gotos::any(&mut random, size).shader(&mut random),
        };
        let text = format!("; spvasm: --promote\n{text}");
        let run = |runner: Runner| runner.set_bytes("0.0", [0; 32]).run_file("gotos", &text).unwrap();
        let untraced = run(Device::BuiltIn.runner());
        let outcome = run(device.runner().trace(true));
        assert_eq!(outcome.value("0.0").unwrap(), untraced.value("0.0").unwrap(), "seed {seed}");
        assert!(outcome.watched().any(|it| it.invocation() == [7, 0, 0]), "seed {seed}");
    }
}

on_each_device!(a_phi_that_legalizing_reconnects_shows_only_its_own_values, driver: "needs a Vulkan driver");
fn a_phi_that_legalizing_reconnects_shows_only_its_own_values(device: Device) {
    let body = "%again = OpLabel
        %i = OpPhi %uint 0 %first %next %even %next %odd
        %next = OpIAdd _ %i 1  %bit = OpBitwiseAnd _ %i 1  %is_odd = OpIEqual _ %bit 1  %more = OpULessThan _ %next 4
        OpBranchConditional %is_odd %odd %even
        %even = OpLabel  OpBranchConditional %more %again %done
        %odd = OpLabel  OpBranchConditional %more %again %done
        %done = OpLabel";
    let outcome = device.runner().watch("i").run_file("phi", KIND.text("", body)).unwrap();
    assert_eq!(Vec::from_iter(outcome.watched().map(|it| it.value())), [0, 1, 2, 3]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn what_a_device_lacks_is_named() {
    let refusal = |runner: Runner, declarations| {
        runner.run_file("lacks", KIND.text(declarations, "")).unwrap_err().to_string()
    };
    let vendors = r#"OpCapability CoreBuiltinsARM  OpExtension "SPV_ARM_core_builtins"  OpExtension "SPV_AMD_gcn_shader""#;
    let lacks = refusal(Device::Driver.runner(), vendors);
    assert!(
        lacks.contains("lacks `shaderCoreBuiltins`, which the capability `CoreBuiltinsARM` needs")
            || lacks.contains("lacks `VK_AMD_gcn_shader`"),
        "{lacks}"
    );
    assert!(
        refusal(Device::Driver.runner().groups([1, 1 << 30, 1]), "")
            .contains("workgroups along y, not 1073741824")
    );
    let shared = "%shared = OpVariable %_ptr_Workgroup__arr_uint_uint_1000000 Workgroup  %cell = OpAccessChain _ %shared %x";
    let error = Device::Driver.runner().run_file("shared", KIND.text("", shared)).unwrap_err().to_string();
    assert!(error.contains("bytes of `Workgroup` memory, not 4000000"), "{error}");
    assert!(
        Device::Driver
            .runner()
            .run_file("wraps", KIND.text(r#"OpExtension "SPV_KHR_no_integer_wrap_decoration""#, ""))
            .is_ok()
    );
    assert!(refusal(Runner::new().device("no such device"), "").contains("0: "));
}
