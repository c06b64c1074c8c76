const FILE: &[u32] = spirv_asm::include_spvasm!("no/such.spvasm");

fn main() {}
