use spirv_asm::spirv_asm;

fn main() {
    let (x, mut out) = (1.0f32, 0.0f32);
    unsafe {
        spirv_asm!(-> f32 { %set = OpExtInstImport "GLSL.std.450"  %r = OpExtInst _ %set FAbz #x });
        spirv_asm!(-> () {
            %pointer = OpTypePointer Function type(f32)
            OpSwitch #x %next 1 %next
            %next = OpLabel
            OpNoLine !7
            OpDecorate #x NonUniform
            OpReturn
        });
        spirv_asm!(-> () {
            %half = OpTypeFloat 16
            %small = OpConstant %half 0.5
            %negated = OpFNegate #x #x
            %texel = OpImageFetch _ #x #x Nontemporal
            #out = OpCopyObject _ #x
        });
        spirv_asm!(-> () { %pair = OpTypeStruct %f32 %f32 });
        spirv_asm!(-> () { %one = OpConstant _ 1 });
        spirv_asm!(-> f32 { %negated = OpFNegate _ _ });
        spirv_asm!(-> f32 { OpBranch %next  %next = OpLabel  %r = OpPhi _ #x %next });
        spirv_asm!(-> f32 { OpNop });
        spirv_asm!(-> () { OpKill });
        spirv_asm!(-> ! { OpNop });
        spirv_asm!(-> { OpNop });
    }
}
