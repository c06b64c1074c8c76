use spirv_asm::spirv_asm;

fn blocks(x: u32, lights: &[f32; 4]) {
    unsafe {
        spirv_asm!({ %r = OpIAdd _ #x 1 });
        spirv_asm!(%r = OpIAdd _ #x 1);
        spirv_asm!(u32 { %r = OpIAdd _ #x 1 });
        spirv_asm!(-> u32 { %r = OpIAdd _ #x 1.5 });
        spirv_asm!(-> u32 { %r = OpLoad _ %gl_SubgroupSize });
        spirv_asm!(-> f32 { %p = OpAccessChain _ #lights #x range  %r = OpLoad _ %p });
        spirv_asm!(-> u32 { %r = OpIAdd _ %r 1  %r = OpIAdd _ %r 1 });
        spirv_asm!(-> u32 { %a = OpBitcast _ #x  %a = OpBitcast _ %a  %r = OpBitcast _ %a });
        spirv_asm!(-> () { %r = OpExtInst _ "NonSemantic.DebugPrintf" DebugPrintf "{%u}" #x });
        spirv_asm!(-> u32 {
            OpBranchConditional #(x < 2) %small %end
            %small = OpLabel  %y = OpIAdd _ #x 1
            %end = OpLabel  %r = OpIAdd _ %y 1
        });
        spirv_asm!(-> f32 { %r = OpFMul _ #x const(2.0) });
        spirv_asm!(-> u32 { #![infer] %r = OpIAdd _ #x 1 });
    }
}

fn main() {}
