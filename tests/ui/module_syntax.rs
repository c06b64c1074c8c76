use spirv_asm::spirv_asm;

const SYNTAX: &[u32] = &spirv_asm! {
    OpCapability Shadr
    OpMemoryModel Logical
    %f32 = OpTypeFlot 32
    %u8 = OpTypeInt 8 0
    %big = OpConstant %u8 -300
    %v = OpLoad %u8 %bgi Volatile|Alined 4
};

const COMMENT: [u32; 10] = spirv_asm! {
    OpCapability Shader ; not a comment here
    OpMemoryModel Logical GLSL450
};

fn main() {}
