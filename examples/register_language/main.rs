//! Compiles a small register language to an OpenCL kernel or a Vulkan compute shader, and prints it.
//!
//! `cargo run --example register_language --features rspirv -- [--opencl | --vulkan] [FILE]`

mod compiler;

use compiler::{OpenCl, Target, Vulkan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut target: &dyn Target = &OpenCl;
    let mut source = include_str!("series.reg").into();
    for argument in std::env::args_os().skip(1) {
        match argument.to_str() {
            Some("--opencl") => target = &OpenCl,
            Some("--vulkan") => target = &Vulkan,
            Some(flag) if flag.starts_with("--") => return Err(format!("unknown flag `{flag}`").into()),
            _ => source = std::fs::read_to_string(argument)?,
        }
    }
    print!("{}", spirv_asm::disassemble(&compiler::compile(&source, target)?)?);
    Ok(())
}
