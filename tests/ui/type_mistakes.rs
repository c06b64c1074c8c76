use spirv_asm::spirv_asm;

fn main() {
    let _ = spirv_asm! {
        OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450  %f32 = OpTypeFloat 32
        %true = OpConstantTrue %f32
    };
    let mut builder = rspirv::dr::Builder::new();
    let _ = spirv_asm!(builder => { %f32 = OpTypeFloat 32  %matrix = OpTypeMatrix %f32 4 });
    let _ = spirv_asm!(#![strict] r#"OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 %s = OpString "a""b""#);
    let _ = spirv_asm! {
        #![infer]
        OpCapability Linkage
        %a = OpTypeVector %float #N  %b = OpTypeVector %uint #N  %c = OpTypeVector %int #N  %d = OpTypeVector %bool #N
        %e = OpTypeVector %double #N
    };
    let _ = spirv_asm! {
        #![infer]
        OpEntryPoint GLCompute %main "a"  OpEntryPoint GLCompute %other "b"
        OpExecutionMode %main LocalSize #N 1 1  OpExecutionMode %other LocalSize #N 1 1
        %main = OpFunction %void None _  %x = OpCompositeExtract _ %gl_WorkGroupSize 0  OpReturn  OpFunctionEnd
        %other = OpFunction %void None _  OpReturn  OpFunctionEnd
    };
}
