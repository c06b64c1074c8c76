//! Runs on a Vulkan driver, in this process.

mod assembled;
#[path = "../common/mod.rs"]
mod common;
mod compiled;
#[path = "../../../tests/support/crates.rs"]
mod crates;
#[path = "../../../tests/support/gotos.rs"]
mod gotos;
#[path = "../../../tests/support/interpreter.rs"]
mod interpreter;
mod random_blocks;
mod typed;

use serde_json::json;
use spirv_asm_run::Runner;

use common::inside::Kind;
use common::support::{self, seeds};
use gotos::Gotos;

const KIND: Kind = Kind {
    preamble: r#"; spvasm: --infer --target-env vulkan1.1
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Data = OpTypeStruct %_runtimearr_uint  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0"#,
    start: "%main = OpFunction %void None _  %first = OpLabel  %id = OpLoad _ %gl_GlobalInvocationID  %x = OpCompositeExtract _ %id 0",
    element: "OpAccessChain _ %data 0",
};

#[test]
#[ignore = "needs a Vulkan driver"]
fn tracing_changes_nothing_of_what_random_control_flow_computes() {
    for (seed, mut random) in seeds(12) {
        let size = random.usize(4..14);
        let text = match seed % 3 {
            0 => Gotos::without_returns(&mut random, size).shader_with_barrier(&mut random),
            _ => Gotos::any(&mut random, size).shader(&mut random),
        };
        let expected = interpreter::run(&spirv_asm::assemble(&text).unwrap()).words;
        let runner = Runner::new().set_bytes("0.0", [0; 32]).trace(true);
        let outcome = runner.run_file("gotos", format!("; spvasm: --promote\n{text}")).unwrap();
        assert_eq!(outcome.value("0.0").unwrap(), json!(expected), "seed {seed}");
        assert!(outcome.watched().any(|it| it.invocation() == [7, 0, 0]), "seed {seed}");
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_phi_that_legalizing_reconnects_shows_only_its_own_values() {
    let body = "%again = OpLabel
        %i = OpPhi %uint 0 %first %next %even %next %odd
        %next = OpIAdd _ %i 1  %bit = OpBitwiseAnd _ %i 1  %is_odd = OpIEqual _ %bit 1  %more = OpULessThan _ %next 4
        OpBranchConditional %is_odd %odd %even
        %even = OpLabel  OpBranchConditional %more %again %done
        %odd = OpLabel  OpBranchConditional %more %again %done
        %done = OpLabel";
    let outcome = Runner::new().watch("i").run_file("phi", KIND.text("", body)).unwrap();
    assert_eq!(Vec::from_iter(outcome.watched().map(|it| it.value())), [0, 1, 2, 3]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn what_a_device_lacks_is_named() {
    let refusal = |runner: Runner, declarations| {
        runner.run_file("lacks", KIND.text(declarations, "")).unwrap_err().to_string()
    };
    let vendors = r#"OpCapability CoreBuiltinsARM  OpExtension "SPV_ARM_core_builtins"  OpExtension "SPV_AMD_gcn_shader""#;
    let lacks = refusal(Runner::new(), vendors);
    assert!(
        lacks.contains("lacks `shaderCoreBuiltins`, which the capability `CoreBuiltinsARM` needs")
            || lacks.contains("lacks `VK_AMD_gcn_shader`"),
        "{lacks}"
    );
    assert!(
        refusal(Runner::new().groups([1, 1 << 30, 1]), "").contains("workgroups along y, not 1073741824")
    );
    let shared = "%shared = OpVariable %_ptr_Workgroup__arr_uint_uint_1000000 Workgroup  %cell = OpAccessChain _ %shared %x";
    let error = Runner::new().run_file("shared", KIND.text("", shared)).unwrap_err().to_string();
    assert!(error.contains("bytes of `Workgroup` memory, not 4000000"), "{error}");
    assert!(
        Runner::new()
            .run_file("wraps", KIND.text(r#"OpExtension "SPV_KHR_no_integer_wrap_decoration""#, ""))
            .is_ok()
    );
    assert!(refusal(Runner::new().device("no such device"), "").contains("0: "));
}
