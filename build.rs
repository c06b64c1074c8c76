//! Writes the source that follows from the grammar: `spirv_asm::reference`, and the lists of rspirv's types for splicing.

use std::fmt::Write as _;
use std::path::PathBuf;

use spirv_asm_core::grammar::{CORE, Entry, KINDS, MASKS, Set, Table};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (file, source) in [
        ("reference.rs", reference()),
        ("rspirv_operand.rs", rspirv_operand()),
        ("rspirv_names.rs", rspirv_names()),
    ] {
        std::fs::write(out_dir.join(file), source).expect("OUT_DIR is writable");
    }
}

/// One documented item for each opcode.
fn reference() -> String {
    let mut source = String::new();
    for entry in CORE.entries {
        for name in [&entry.name].into_iter().chain(entry.aliases) {
            let documentation = documentation(entry, name);
            writeln!(source, "#[doc = {documentation:?}]\npub const {name}: u16 = {};", entry.value).unwrap();
        }
    }
    source
}

fn documentation(entry: &Entry, name: &str) -> String {
    let alias =
        if name == entry.name { String::new() } else { format!("- Other name for: [`{}`]\n", entry.name) };
    format!("`{}`\n\n{alias}{}\n{}", entry.signature(), entry.requirements(), entry.specification_link())
}

fn is_mask(kind: &Table) -> bool {
    MASKS.iter().any(|mask| mask.name == kind.name)
}

/// An expression that turns `kind` and `value` into rspirv's typed operand.
fn rspirv_operand() -> String {
    let mut source = String::from("match kind {\n");
    for kind in KINDS {
        let name = kind.name;
        let from_word = if is_mask(kind) { "from_bits" } else { "from_u32" };
        writeln!(source, "{name:?} => spirv::{name}::{from_word}(value).map(Operand::{name}),").unwrap();
    }
    source + "_ => None,\n}\n"
}

/// A call of the macro that makes each of rspirv's types an input.
fn rspirv_names() -> String {
    let enums = Vec::from_iter(KINDS.iter().filter(|kind| !is_mask(kind)).map(|kind| kind.name)).join(" ");
    let masks = Vec::from_iter(MASKS.iter().map(|kind| kind.name)).join(" ");
    let sets = Vec::from_iter(Set::listed().filter_map(|(set, _)| set.rspirv_type())).join(" ");
    format!("names!(enums: {enums}; masks: {masks}; sets: {sets});\n")
}
