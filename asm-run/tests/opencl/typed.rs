//! A typed module's structs as the arguments of a kernel.

use spirv_asm::spirv_asm;
use spirv_asm_run::Runner;

use crate::device::{Device, on_each_device};

spirv_asm! {
    /// Stores `sample` with its direction replaced by `direction`, and then its tag by `tag + bias`, in the second of `samples`.
    mod kernel {
        #![infer] #![target_env = "spv1.2"]
        OpEntryPoint Kernel %main "replace"
        %bias = OpSpecConstant %uchar 0  OpDecorate %bias SpecId 4
        %Sample = OpTypeStruct %uchar %v3float %ushort
        OpMemberName %Sample 0 "tag"  OpMemberName %Sample 1 "direction"  OpMemberName %Sample 2 "weight"
        OpDecorate %sample FuncParamAttr ByVal

        %main = OpFunction %void None _
        %samples = OpFunctionParameter %_ptr_CrossWorkgroup_Sample
        %sample = OpFunctionParameter %_ptr_Function_Sample
        %direction = OpFunctionParameter %v3float
        %tag = OpFunctionParameter %uchar
        %scratch = OpFunctionParameter %_ptr_Workgroup_uchar
        %sum = OpIAdd _ %tag %bias  OpStore %scratch %sum  %kept = OpLoad _ %scratch
        %copy = OpLoad _ %sample
        %turned = OpCompositeInsert _ %direction %copy 1  %tagged = OpCompositeInsert _ %kept %turned 0
        %second = OpInBoundsPtrAccessChain _ %samples 1  OpStore %second %tagged
        OpReturn  OpFunctionEnd
    }
}

on_each_device!(typed_arguments_arrive, driver: "needs an OpenCL driver");
fn typed_arguments_arrive(device: Device) {
    use kernel::{Direction, Sample, Samples, Scratch, Tag, arguments};
    let first = Sample { tag: 1, direction: [2.0, 3.0, 4.0], weight: 5 };
    let runner = device
        .runner()
        .input(arguments::SAMPLES, &Samples { elements: [first; 2] })
        .input(arguments::SAMPLE, &Sample { weight: 600, ..first })
        .input(arguments::DIRECTION, &Direction { value: [7.0, 8.0, 9.0] })
        .input(arguments::TAG, &Tag { value: 10 })
        .input(arguments::SCRATCH, &Scratch { elements: [0] })
        .input(kernel::constants::BIAS, &200);
    let outcome = runner.run(kernel::WORDS).unwrap();
    let second = Sample { tag: 210, direction: [7.0, 8.0, 9.0], weight: 600 };
    assert_eq!(outcome.output(arguments::SAMPLES).unwrap().elements, [first, second]);
    assert_eq!(outcome.output(arguments::TAG).unwrap().value, 10);
    assert_eq!(outcome.warnings(), [""; 0]);
}

/// Push constants are rounded up to whole words, and an argument is not.
#[test]
fn a_wider_value_does_not_fit_an_argument_or_a_constant() {
    spirv_asm! {
        mod other {
            #![infer]
            OpEntryPoint Kernel %main "other"
            %bias = OpSpecConstant %uint 0  OpDecorate %bias SpecId 4
            %main = OpFunction %void None _
            %word = OpFunctionParameter %uint
            OpReturn  OpFunctionEnd
        }
    }
    let argument =
        Runner::new().input(kernel::arguments::TAG.cast::<other::Word>(), &other::Word { value: 256 });
    for runner in [argument, Runner::new().input(other::constants::BIAS, &256)] {
        let error = runner.run(kernel::WORDS).unwrap_err().to_string();
        assert!(error.contains("is u8, which a Rust value of 4 bytes does not fit"), "{error}");
    }
}
