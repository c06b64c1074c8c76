//! An OpenCL kernel, whose parameters are those of its function.

use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use super::{Kernel, Result, Target};

pub struct OpenCl;

impl Target for OpenCl {
    fn begin(&self, builder: &mut Splicer, kernel: &Kernel<'_>) -> Result<Word> {
        builder.set_version(1, 0);
        let mut types = Vec::new();
        for parameter in &kernel.parameters {
            let scalar = parameter.scalar.id(builder)?;
            types.push(match parameter.is_array {
                true => spirv_asm!(builder => { %pointer = OpTypePointer CrossWorkgroup #scalar })?,
                false => scalar,
            });
        }
        spirv_asm!(builder => {
            OpEntryPoint Kernel %kernel #(kernel.name)
            %signature = OpTypeFunction %void #(#types)*
            %kernel = OpFunction %void None %signature
        })?;
        for (parameter, parameter_type) in kernel.parameters.iter().zip(types) {
            spirv_asm!(builder => { #(builder.id_for(parameter.name)) = OpFunctionParameter #parameter_type })?;
        }
        Ok(spirv_asm!(builder => {
            %position = OpLoad _ %gl_GlobalInvocationID
            %first = OpCompositeExtract _ %position 0
            %index = OpUConvert %u32 %first
        })?)
    }

    fn element(&self, builder: &mut Splicer, array: Word, index: Word) -> Result<Word> {
        Ok(spirv_asm!(builder => { %element = OpInBoundsPtrAccessChain _ #array #index })?)
    }
}
