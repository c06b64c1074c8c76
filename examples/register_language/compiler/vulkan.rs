//! A Vulkan compute shader with one invocation in each workgroup.
//!
//! Each parameter is a storage buffer of set 0, bound at its position. A number is the first element of its buffer.

use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use super::{Kernel, Result, Scalar, Target};

pub struct Vulkan;

impl Target for Vulkan {
    fn begin(&self, builder: &mut Splicer, kernel: &Kernel<'_>) -> Result<Word> {
        builder.set_version(1, 3);
        for scalar in Scalar::ALL {
            spirv_asm!(builder => {
                OpDecorate %elements ArrayStride 4
                OpDecorate %block Block
                OpMemberDecorate %block 0 Offset 0
                %elements = OpTypeRuntimeArray #(scalar.id(builder)?)
                %block = OpTypeStruct %elements
                #(self.array_type(builder, scalar)?) = OpTypePointer StorageBuffer %block
            })?;
        }
        let (index, zero) = spirv_asm!(builder => {
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %kernel #(kernel.name)
            OpExecutionMode %kernel LocalSize 1 1 1
            OpDecorate %invocation BuiltIn GlobalInvocationId
            %u32 = OpTypeInt 32 0
            %zero = OpConstant %u32 0
            %position = OpTypeVector %u32 3
            %position_pointer = OpTypePointer Input %position
            %invocation = OpVariable %position_pointer Input
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %kernel = OpFunction %void None %signature
            %entry = OpLabel
            %all = OpLoad %position %invocation
            %index = OpCompositeExtract %u32 %all 0
        } -> (%index, %zero))?;
        for (binding, parameter) in kernel.parameters.iter().enumerate() {
            let id = builder.id_for(parameter.name);
            let scalar = parameter.scalar;
            let buffer = if parameter.is_array { id } else { builder.id() };
            spirv_asm!(builder => {
                OpName #id #(parameter.name)
                OpDecorate #buffer DescriptorSet 0
                OpDecorate #buffer Binding #binding
                #buffer = OpVariable #(self.array_type(builder, scalar)?) StorageBuffer
            })?;
            if !parameter.is_array {
                let first = self.element(builder, buffer, scalar, zero)?;
                spirv_asm!(builder => { #id = OpLoad #(scalar.id(builder)?) #first })?;
            }
        }
        Ok(index)
    }

    /// Struct types are never merged, so this type is looked up by name. The name has spaces, so no program can use it.
    fn array_type(&self, builder: &mut Splicer, element: Scalar) -> Result<Word> {
        Ok(builder.id_for(&format!("buffer of {element:?}")))
    }

    fn element(&self, builder: &mut Splicer, array: Word, element: Scalar, index: Word) -> Result<Word> {
        Ok(spirv_asm!(builder => {
            %u32 = OpTypeInt 32 0
            %zero = OpConstant %u32 0
            %pointer = OpTypePointer StorageBuffer #(element.id(builder)?)
            %element = OpAccessChain %pointer #array %zero #index
        })?)
    }
}
