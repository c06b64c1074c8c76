use spirv_asm::spirv_asm;

macro_rules! add {
    ($builder:ident, $x:ident, $y:expr) => {
        spirv_asm!($builder => { %sum = OpIAdd _ #$x #$y })
    };
}

fn main() {
    let mut builder = rspirv::dr::Builder::new();
    let x = builder.id();
    let _ = spirv_asm!(builder => { %sum = OpIAdd _ #x #(4) });
    let _ = spirv_asm!(builder => { %sum = OpIAdd _ #(4u32) #(-1) });
    let _ = spirv_asm!(builder => { %sum = OpIAdd _ #(x + 1) #((2 + 2) as u32) });
    let _ = spirv_asm!(builder => { OpMemoryBarrier #(2) #x });
    let _ = spirv_asm!(builder => { %pair = OpCompositeConstruct #x #(#([x, 4]))* });
    let _ = add!(builder, x, 4);
}
