//! The expansions raise no lint.

#![deny(warnings, unused, unused_results, trivial_casts, unsafe_op_in_unsafe_fn)]

use spirv_asm::spirv_asm;

const SIZE: u32 = 4;
static MODULE: [u32; 17] = spirv_asm! {
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    %f32 = OpTypeFloat 32
    %vector = OpTypeVector %f32 #SIZE
};

fn barrier(counter: &mut u32) {
    unsafe { spirv_asm!(-> () { OpAtomicStore #counter Device None #(1u32) } else { *counter = 1 }) }
}

fn pick<const N: usize>(pair: [f32; 2]) -> f32 {
    unsafe { spirv_asm!(-> f32 { %r = OpCompositeExtract typeof(pair[0]) #pair #N } else { pair[N] }) }
}

fn stop() -> ! {
    unsafe { spirv_asm!(-> ! { OpKill } else { std::process::exit(0) }) }
}

fn main() {
    let mut builder = rspirv::dr::Builder::new();
    let mut counter = 0;
    barrier(&mut counter);
    assert_eq!((MODULE[16], counter, pick::<1>([1.0, 2.0])), (4, 1, 2.0));
    assert_eq!(spirv_asm!(builder => { #(builder.id()) = OpTypeBool }), Ok(1));
    stop()
}
