//! Compiles a small register language to an OpenCL kernel, and prints it.
//!
//! `cargo run --example register_language --features rspirv [-- FILE]`

mod compiler;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read_to_string(path)?,
        None => include_str!("series.reg").into(),
    };
    print!("{}", spirv_asm::disassemble(&compiler::compile(&source)?)?);
    Ok(())
}
