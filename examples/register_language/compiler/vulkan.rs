//! A Vulkan compute shader with one invocation in each workgroup.
//!
//! Each parameter is a storage buffer of set 0, bound at its position. A number is the first element of its buffer.

use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use super::{Kernel, Result, Target};

pub struct Vulkan;

impl Target for Vulkan {
    fn begin(&self, builder: &mut Splicer, kernel: &Kernel<'_>) -> Result<Word> {
        builder.set_version(1, 3);
        let index = spirv_asm!(builder => {
            OpEntryPoint GLCompute %kernel #(kernel.name)
            OpExecutionMode %kernel LocalSize 1 1 1
            %kernel = OpFunction %void None _
            %position = OpLoad _ %gl_GlobalInvocationID
            %index = OpCompositeExtract _ %position 0
        })?;
        for (binding, parameter) in kernel.parameters.iter().enumerate() {
            let id = builder.id_for(parameter.name);
            let buffer = if parameter.is_array { id } else { builder.id() };
            spirv_asm!(builder => {
                OpDecorate #buffer DescriptorSet 0
                OpDecorate #buffer Binding #binding
                %elements = OpTypeRuntimeArray #(parameter.scalar.id(builder)?)
                %Block = OpTypeStruct %elements
                #buffer = OpVariable %_ptr_StorageBuffer_Block StorageBuffer
            })?;
            if !parameter.is_array {
                spirv_asm!(builder => { %first = OpAccessChain _ #buffer 0 0  #id = OpLoad _ %first })?;
            }
        }
        Ok(index)
    }

    fn element(&self, builder: &mut Splicer, array: Word, index: Word) -> Result<Word> {
        Ok(spirv_asm!(builder => { %element = OpAccessChain _ #array 0 #index })?)
    }
}
