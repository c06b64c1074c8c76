use spirv_asm::{include_spvasm, spirv_asm};

const UNSET: &[u32] = include_spvasm!(concat!(env!("SPIRV_ASM_NEVER_SET"), "/a.spvasm"));
const NO_COMMA: &[u32] = include_spvasm!("a.spvasm" "b.spvasm");
const LATE_OPTION: &[u32] = include_spvasm!("Cargo.toml", #![arrange]);
const NO_PATH: &[u32] = &spirv_asm! { #![infer] #![include = noise] OpEntryPoint Vertex %main "main" };
const OUTSIDE: &[u32] = &spirv_asm!("; spvasm: --include ../noise.spvasm");

fn main() {}
