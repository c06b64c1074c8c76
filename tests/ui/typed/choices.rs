use rspirv::spirv::{Decoration, OpenclStd100Op};
use spirv_asm::spirv_asm;

fn main() {
    let (mut builder, x) = (rspirv::dr::Builder::new(), 1u32);
    let _ = spirv_asm!(builder => {
        %glsl = OpExtInstImport "GLSL.std.450"
        %pointer = OpTypePointer #(Decoration::Flat) #x
        %sum = #x #x #x #('a')
        %root = OpExtInst #x %glsl #(OpenclStd100Op::sqrt) #x
        OpStore #x #x #x
    });
}
