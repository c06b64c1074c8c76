fn main() {
    spirv_asm::spirv_asm!(-> () { OpNop });
}
