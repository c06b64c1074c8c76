use spirv_asm::spirv_asm;

fn main() {
    let _ = spirv_asm! { #![infer] OpCapability Linkage  %c = OpConstant %half #(2) };
    let mut builder = rspirv::dr::Builder::new();
    let four = 4;
    let _ = spirv_asm!(builder => { %copy = OpCopyObject _ #four });
}
