use spirv_asm::{include_spvasm, spirv_asm};

const STRING: &[u32] = &spirv_asm!(
    "OpCapability Shader
    OpMemoryModel Logical GLSL540"
);
const NO_PATH: &[u32] = include_spvasm!(stringify!(a));

fn main() {}
