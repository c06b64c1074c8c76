spirv_asm::spirv_asm! {
    pub mod mistaken {
        #![infer]
        OpEntryPoint GLCompute %mian "main"
        OpExecutionMode %main LocalSize 1 1 1
        %main = OpFunction %void None _
        OpReturn
        OpFunctionEnd
    }

    pub mod unbound {
        #![infer]
        OpCapability Linkage
        %Data = OpTypeStruct %uint
        %data = OpVariable %_ptr_Uniform_Data Uniform
    }

    pub mod without_offsets {
        #![allow(explicit_layout)]
        OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450
        OpDecorate %Data Block
        %uint = OpTypeInt 32 0
        %Data = OpTypeStruct %uint
        %pointer = OpTypePointer PushConstant %Data
        %data = OpVariable %pointer PushConstant
    }

    pub mod computed_from_rust {
        #![infer]
        OpCapability Linkage
        %count = OpSpecConstant %uint #(4)
        %twice = OpSpecConstantOp %uint IMul %count %uint_2
        %List = OpTypeArray %uint %twice
        %Data = OpTypeStruct %List
        %data = OpVariable %_ptr_PushConstant_Data PushConstant
    }

    pub mod sized_by_rust {
        #![infer] #![allow(explicit_layout)]
        OpCapability Linkage
        %vector = OpTypeVector %float #(3)
        %Data = OpTypeStruct %vector
        OpMemberDecorate %Data 0 Offset 0
        %data = OpVariable %_ptr_PushConstant_Data PushConstant
    }

    pub mod overlapping {
        #![infer]
        OpCapability Linkage
        %Data = OpTypeStruct %v2float %float
        OpMemberDecorate %Data 0 Offset 0
        OpMemberDecorate %Data 1 Offset 4
        %data = OpVariable %_ptr_PushConstant_Data PushConstant
    }

    pub mod misspelt_option = #![infre] "Cargo.toml.spv" extra;
}

spirv_asm::spirv_asm! { pub mod without_body; }

fn main() {
    let _ = (mistaken::WORDS, unbound::bindings::DATA);
}
