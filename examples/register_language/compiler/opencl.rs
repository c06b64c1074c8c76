//! An OpenCL kernel, whose parameters are those of its function.

use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use super::{Kernel, Result, Scalar, Target};

pub struct OpenCl;

impl Target for OpenCl {
    fn begin(&self, builder: &mut Splicer, kernel: &Kernel<'_>) -> Result<Word> {
        builder.set_version(1, 0);
        let mut types = Vec::new();
        for parameter in &kernel.parameters {
            let scalar = parameter.scalar;
            let type_id =
                if parameter.is_array { self.array_type(builder, scalar) } else { scalar.id(builder) };
            types.push(type_id?);
        }
        let (size, position, invocation) = spirv_asm!(builder => {
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %kernel #(kernel.name)
            OpDecorate %invocation BuiltIn GlobalInvocationId
            %size = OpTypeInt 64 0
            %position = OpTypeVector %size 3
            %position_pointer = OpTypePointer Input %position
            %invocation = OpVariable %position_pointer Input
            %void = OpTypeVoid
            %signature = OpTypeFunction %void #(#types)*
            %kernel = OpFunction %void None %signature
        } -> (%size, %position, %invocation))?;
        for (parameter, parameter_type) in kernel.parameters.iter().zip(types) {
            let id = builder.id_for(parameter.name);
            spirv_asm!(builder => { OpName #id #(parameter.name)  #id = OpFunctionParameter #parameter_type })?;
        }
        Ok(spirv_asm!(builder => {
            %entry = OpLabel
            %all = OpLoad #position #invocation
            %first = OpCompositeExtract #size %all 0
            %index = OpUConvert #(Scalar::U32.id(builder)?) %first
        })?)
    }

    fn array_type(&self, builder: &mut Splicer, element: Scalar) -> Result<Word> {
        Ok(spirv_asm!(builder => { %pointer = OpTypePointer CrossWorkgroup #(element.id(builder)?) })?)
    }

    fn element(&self, builder: &mut Splicer, array: Word, element: Scalar, index: Word) -> Result<Word> {
        let pointer = self.array_type(builder, element)?;
        Ok(spirv_asm!(builder => { %element = OpInBoundsPtrAccessChain #pointer #array #index })?)
    }
}
