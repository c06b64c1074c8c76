use spirv_asm::spirv_asm;

fn splices(builder: &mut spirv_asm::splice::Splicer, x: u32, op: rspirv::spirv::Op) {
    let _ = spirv_asm!(builder => { %r = OpIAdd %u32 #x 1.5 });
    let _ = spirv_asm!(builder => { %r = OpIAdd %u8 1 256 });
    let _ = spirv_asm!(builder => { %r = OpIAdd _ 1 2 });
    let _ = spirv_asm!(builder => { %r = OpLoad _ %gl_FragCord });
    let _ = spirv_asm!(builder => { %r = OpFAdd _ %u32_1 %u32_2 });
    let _ = spirv_asm!(builder => { %r = OpIAdd _ #x const });
    let _ = spirv_asm!(builder => { #![infer] OpNop });
    let _ = spirv_asm!(builder => {
        #[cfg(test)] OpDecorate #x Flat
        #op
    });
}

fn main() {}
