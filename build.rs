//! Writes `spirv_asm::reference`: one documented item for each opcode.

use std::fmt::Write as _;
use std::path::PathBuf;

use spirv_asm_core::internal::grammar::{CORE, Entry};

const SPECIFICATION: &str = "https://registry.khronos.org/SPIR-V/specs/unified1/SPIRV.html";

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
    let list =
        |names: Vec<&str>| names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ");
    let needs = entry.needs;
    let capabilities = list(needs.capabilities().map(|capability| capability.name).collect());
    let version = match (needs.since, needs.until) {
        (Some(since), Some(until)) => format!("{since} to {until}"),
        (Some(since), None) => format!("{since} and later"),
        (None, _) => "only by extension".into(),
    };
    let facts = [
        ("Other name for", if name == entry.name { String::new() } else { format!("[`{}`]", entry.name) }),
        ("SPIR-V version", version),
        ("Capability", capabilities),
        ("Extension", list(needs.extensions.to_vec())),
    ];
    let facts: String = facts
        .iter()
        .filter(|(_, fact)| !fact.is_empty())
        .map(|(title, fact)| format!("- {title}: {fact}\n"))
        .collect();
    format!("`{}`\n\n{facts}\n[Specification]({SPECIFICATION}#{})", entry.signature(), entry.name)
}
