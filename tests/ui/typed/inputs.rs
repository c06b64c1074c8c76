use spirv_asm::spirv_asm;

fn main() {
    let (double, text) = (1.0f64, "a");
    let _ = spirv_asm! {
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        %f32 = OpTypeFloat 32
        %c = OpConstant %f32 #double
    };
    let mut builder = rspirv::dr::Builder::new();
    let _ = spirv_asm!(builder => { OpName #text #double });
    let _: u32 = unsafe { spirv_asm!(-> u32 { %r = OpNot _ #(text.no_such_method()) }) };
}
