use spirv_asm::spirv_asm;

fn add(builder: &mut rspirv::dr::Builder, x: u32, xs: &[u32]) -> Result<u32, spirv_asm::Error> {
    spirv_asm!(builder => {
        %a = OpTypeRuntimeArray %b
        %b = OpTypeRuntimeArray %a
        OpReturn
        OpNop
        %next = OpLabel
        OpBranch %a
        %open = OpLabel
        %last = OpLabel
    })?;
    spirv_asm!(builder => {
        %f32 = OpTypeFloat 32
        OpMemoryBarrier Workgroups Acquire
        %negated = OpFNegate %f32 #(#xs)*
        %sum = OpFAdd %f23 #x #x
    })
}

fn main() {
    add(&mut rspirv::dr::Builder::new(), 1, &[]).unwrap();
}
