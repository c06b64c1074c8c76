use spirv_asm::spirv_asm;

const ZERO: u32 = 0;
const SEVEN: u32 = 7;

const SIZE: &[u32] = &spirv_asm! {
    #![infer]
    OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize #ZERO 1 1
    %main = OpFunction %void None _  OpReturn  OpFunctionEnd
};

const VECTOR: &[u32] = &spirv_asm! { #![infer] OpCapability Linkage  %v = OpTypeVector %float #SEVEN };

const LARGE: &[u32] = &spirv_asm! { #![infer] OpCapability Linkage  %c = OpConstant %half #(1e6) };

fn main() {
    let _ = (SIZE, VECTOR, LARGE);
}
