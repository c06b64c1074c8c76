fn main() {
    let single = 1.0f32;
    unsafe {
        spirv_asm::spirv_asm!(-> () {
            %ten = OpConstant typeof(single) 010
            %large = OpConstant typeof(single) 1e39
        })
    }
}
