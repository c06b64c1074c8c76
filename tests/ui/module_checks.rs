fn main() {
    let words = spirv_asm::spirv_asm! {
        #![target_env = "spv1.0"]
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        %a = OpTypeInt 16 0
        %b = OpTypeInt 16 0
        OpName %a "late"
    };
    println!("{}", words.len());
}
