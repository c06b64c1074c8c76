fn main() {
    spirv_asm::spirv_asm! {
        #![target_env = "vulkan12"]
        #![allow(memory_model, layuot)]
        #![optimize]
        OpCapability Shader
        #![arrange]
    };
}
