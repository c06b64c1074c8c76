//! The Vulkan target of `examples/register_language`, written with `format!` and `--infer`.

use std::fmt::Write;

use super::compiler::Kernel;
use super::{Result, Target, Text};

pub struct Vulkan;

impl Target for Vulkan {
    fn begin(&self, text: &mut Text, kernel: &Kernel<'_>) -> Result<String> {
        let name = kernel.name.replace('\\', "\\\\").replace('"', "\\\"");
        writeln!(
            text,
            "; spvasm: --infer --target-env spv1.3
            OpEntryPoint GLCompute %kernel \"{name}\"
            OpExecutionMode %kernel LocalSize 1 1 1
            %kernel = OpFunction %void None _
            %position = OpLoad _ %gl_GlobalInvocationID
            %index = OpCompositeExtract _ %position 0"
        )?;
        for (binding, parameter) in kernel.parameters.iter().enumerate() {
            let id = text.id_for(parameter.name);
            let buffer = if parameter.is_array { id.clone() } else { text.id() };
            let scalar = format!("{:?}", parameter.scalar).to_lowercase();
            writeln!(
                text,
                "OpDecorate {buffer} DescriptorSet 0
                OpDecorate {buffer} Binding {binding}
                %Block{binding} = OpTypeStruct %_runtimearr_{scalar}
                {buffer} = OpVariable %_ptr_StorageBuffer_Block{binding} StorageBuffer"
            )?;
            if !parameter.is_array {
                writeln!(text, "%p{binding} = OpAccessChain _ {buffer} 0 0  {id} = OpLoad _ %p{binding}")?;
            }
        }
        Ok("%index".into())
    }

    fn element(&self, text: &mut Text, array: &str, index: &str) -> Result<String> {
        let element = text.id();
        writeln!(text, "{element} = OpAccessChain _ {array} 0 {index}")?;
        Ok(element)
    }
}
