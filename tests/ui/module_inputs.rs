use spirv_asm::spirv_asm;

const N: u32 = 1;

fn main() {
    spirv_asm! {
        OpCapability #N
        OpMemoryModel Logical GLSL450
        OpName #N "a"
        OpSourceExtension #N
        %t = OpTypeInt #(N * 32) 0
        %s = OpTypeStruct #(#N)*
    };
    spirv_asm! {
        #![allow(type_declaration)] OpCapability Shader
        OpMemoryModel Logical GLSL450
        %t = OpTypeInt 48 0
        %c = OpConstant %t #N
    };
}
