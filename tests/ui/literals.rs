fn main() {
    let _ = unsafe {
        spirv_asm::spirv_asm!(-> u8 {
            %large = OpConstant type(f32) 1e39
            %last = OpConstant _ 256
        })
    };
}
