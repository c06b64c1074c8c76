const STRING: &[u32] = &spirv_asm::spirv_asm!(
    "OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpCapability Linkage ; let `--arrange` be"
);
const TOKENS: &[u32] = &spirv_asm::spirv_asm! {
    #![target_env = "vulkan1.0"]
    OpCapability Shader
    OpCapability GroupNonUniform
    OpMemoryModel Logical GLSL450
};

fn main() {}
