//! Writes `spirv_asm::reference`: one documented item for each opcode.

use std::fmt::Write as _;
use std::path::PathBuf;

use spirv_asm_core::internal::grammar::{CORE, Entry};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut source = String::new();
    for entry in CORE.entries {
        for name in [&entry.name].into_iter().chain(entry.aliases) {
            writeln!(
                source,
                "#[doc = {:?}]\npub const {name}: u16 = {};",
                documentation(entry, name),
                entry.value
            )
            .unwrap();
        }
    }
    std::fs::write(out_dir.join("reference.rs"), source).expect("OUT_DIR is writable");
}

fn documentation(entry: &Entry, name: &str) -> String {
    let alias =
        if name == entry.name { String::new() } else { format!("- Other name for: [`{}`]\n", entry.name) };
    format!("`{}`\n\n{alias}{}\n{}", entry.signature(), entry.requirements(), entry.specification_link())
}
