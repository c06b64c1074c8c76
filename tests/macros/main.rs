//! The forms of the macro, and what stands behind them.

mod crates;
#[path = "../support/demotion.rs"]
mod demotion;
#[path = "../support/dispatch.rs"]
mod dispatch;
#[path = "../support/executor.rs"]
mod executor;
mod module;
mod narrow_floats;
mod one_language;
mod register_language;
mod rust_values;
#[path = "../support/samples.rs"]
mod samples;
mod shader;
mod splice;
mod splice_blanks;
mod splice_checks;
mod splice_choices;
mod splice_inference;
mod splice_parts;
mod splice_values;
#[path = "../support/mod.rs"]
mod support;
mod typed;
#[path = "../support/undefined.rs"]
mod undefined;
#[path = "../support/crates.rs"]
mod user_crates;

/// The messages are ours, so any compiler prints them alike.
#[test]
fn mistakes_are_reported_on_their_tokens() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    cases.pass("tests/ui/pass/*.rs");
}

#[test]
#[ignore = "the snapshots hold the wording of rustc 1.95"]
fn rustc_checks_the_types_of_inputs() {
    trybuild::TestCases::new().compile_fail("tests/ui/typed/*.rs");
}
