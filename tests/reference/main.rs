//! Comparisons with SPIRV-Tools 2026.2 and glslang, which must be on `PATH`.

mod assertions;
mod checks;
mod foreign;
mod format;
#[path = "../support/formatting.rs"]
mod formatting;
mod generated;
#[path = "../support/gotos.rs"]
mod gotos;
mod infer;
mod infer_layout;
mod instructions;
mod legalize;
mod link;
#[path = "../support/links.rs"]
mod links;
mod modules;
#[path = "../support/operands.rs"]
mod operands;
#[path = "../support/recording.rs"]
mod recording;
mod reflect;
mod rules;
#[path = "../support/slips.rs"]
mod slips;
#[path = "../support/split.rs"]
mod split;
#[path = "../support/strip.rs"]
mod strip;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/verdicts.rs"]
mod verdicts;

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_reference_is_the_release_that_matches_our_grammar() {
    let version = support::tool("spirv-as", &["--version"], b"").unwrap();
    assert!(String::from_utf8_lossy(&version).contains("2026.2"));
}
