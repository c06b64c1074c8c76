//! Turns the Khronos grammar files into static tables.

#[path = "src/spec_gen/mod.rs"]
mod spec_gen;

fn main() {
    println!("cargo::rerun-if-changed=grammar");
    let out_dir = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    spec_gen::generate("grammar".as_ref(), out_dir.as_ref());
}
