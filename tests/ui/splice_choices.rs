use rspirv::spirv::{Op, StorageClass};
use spirv_asm::spirv_asm;

fn lower(builder: &mut rspirv::dr::Builder, op: Op, class: StorageClass, x: u32) {
    let _ = spirv_asm!(builder => {
        %f32 = OpTypeFloat 32
        %pointer = OpTypePointer #class
        %sum = #op %f23 #x #x
        OpNop #op #x
    });
    let _ = spirv_asm!(builder => { %sum = #op #x #x #x  %carry = OpNot #x %sum } -> (%sum, %cary, #x));
    let _ = spirv_asm!(builder => { %sum = #op #x #x #x } -> %sum);
    let _ = spirv_asm!(builder => { %x = OpUndef #x  %x = OpLabel });
    let _: u32 = unsafe { spirv_asm!(-> u32 { %r = #op _ #x }) };
}

fn main() {
    lower(&mut rspirv::dr::Builder::new(), Op::IAdd, StorageClass::Private, 1);
}
