use spirv_asm::spirv_asm;

fn negate(builder: &mut rspirv::dr::Builder, x: u32) -> Result<u32, spirv_asm::Error> {
    spirv_asm!(builder => { #![arrange] OpNop })?;
    spirv_asm!(builder => {
        #![strict]
        #![allow(type_declaration)]
        %u32 = OpTypeInt 32 0
        %vec1 = OpTypeVector %u32 1
        %one = OpConstant %u32 1
        %unknown = OpIAdd %u32 %one #x
        %negated = OpFNegate %u32 %one
    })
}

macro_rules! straddling {
    ($($options:tt)*) => {
        spirv_asm! {
            #![strict]
            #![target_env = "vulkan1.1"]
            $($options)*
            OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpDecorate %Push Block
            OpMemberDecorate %Push 0 Offset 8
            %f32 = OpTypeFloat 32
            %vec3 = OpTypeVector %f32 3
            %Push = OpTypeStruct %vec3
            %pointer = OpTypePointer PushConstant %Push
            %push = OpVariable %pointer PushConstant
        }
    };
}

fn main() {
    let _ = straddling!();
    let _ = straddling!(#![scalar_block_layout]);
    let _ = spirv_asm!(#![strict] "OpCapability Shader OpMemoryModel Logical GLSL450 %t = OpTypeFloat 24");
    let _ = negate;
}
