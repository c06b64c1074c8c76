// No Vulkan driver takes a shader with an open import. A library is only ever linked, so it may have `Linkage`.
const SHADER: &[u32] = &spirv_asm::spirv_asm! {
    #![infer] #![target_env = "vulkan1.2"]
    OpEntryPoint Vertex %main "main"
    OpDecorate %f LinkageAttributes "f" Import
    %f = OpFunction %void None _  OpFunctionEnd
    %main = OpFunction %void None _  %call = OpFunctionCall _ %f  OpReturn  OpFunctionEnd
};

const LIBRARY: &[u32] = &spirv_asm::spirv_asm! {
    #![infer] #![target_env = "vulkan1.2"]
    OpDecorate %f LinkageAttributes "f" Export
    %f = OpFunction %void None _  OpReturn  OpFunctionEnd
};

fn main() {}
