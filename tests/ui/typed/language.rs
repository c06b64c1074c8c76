use spirv_asm::spirv_asm;

struct Light {
    range: f32,
}

fn blocks<T>(light: &Light, byte: u8, any: T, x: f32) {
    unsafe {
        spirv_asm!(-> f32 { %p = OpAccessChain _ #light rang  %r = OpLoad _ %p });
        spirv_asm!(-> () { %r = OpIAdd _ #byte 256 });
        spirv_asm!(-> () { %r = OpFMul _ #x const(2.0) });
        spirv_asm!(-> T { %r = OpFMul _ #any 2 });
        spirv_asm!(-> () { %r = OpLoad _ #x  %s = OpFAdd _ %r 1 });
        spirv_asm!(-> () { %r = OpCompositeExtract _ #(*light) 0  %s = OpFAdd _ %r 1 });
    }
}

fn constants() {
    spirv_asm! { #![infer] OpCapability Linkage  %on = OpSpecConstant %bool #(1u32) };
    spirv_asm! { #![infer] OpCapability Linkage  %t = OpConstant %v2f32 #([1u32, 2]) };
}

const SHORT: &[u32] = &spirv_asm! { #![infer] OpCapability Linkage  %t = OpConstant %v3f32 #([1.0, 2.0]) };

fn main() {}
