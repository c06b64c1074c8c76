//! The shaders in `reports/`, each modelled on a public report of a valid shader that went wrong.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use spirv_asm_run::Check::*;
use spirv_asm_run::Runner;

use crate::twins::{Found, lines_with};
use crate::{executor, findings, outcome_of, shown};

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/findings/reports").join(file)
}

/// The name and the value of each `--set` or `--expect` in the comments of a text.
fn flags<'t>(text: &'t str, flag: &str) -> Vec<(&'t str, &'t str)> {
    let words = Vec::from_iter(
        text.lines().filter_map(|line| line.strip_prefix("; spvasm run:")).flat_map(str::split_whitespace),
    );
    words.chunks(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].split_once('=').unwrap()).collect()
}

/// A runner with the inputs of a report, and its text.
fn report(name: &str) -> (Runner, String) {
    let text = fs::read_to_string(path(&format!("{name}.spvasm"))).unwrap();
    let set = |runner: Runner, (name, value): (&str, &str)| match value.strip_prefix('@') {
        Some(file) => runner.set_bytes(name, fs::read(path(file)).unwrap()),
        None => runner.set(name, value),
    };
    (flags(&text, "--set").into_iter().fold(executor(), set), text)
}

#[test]
fn each_faulty_shader_has_its_finding() {
    // The counts follow from the inputs.
    let reports = [
        ("barrier-in-one-branch", DivergentBarrier, Some(1), "OpBranchConditional"),
        ("divides-first-and-selects-after", UndefinedBehavior, Some(1), "; <-- here"),
        ("local-sum-never-zeroed", UndefinedValue, Some(2), "; <-- here"),
        ("nonuniform-on-index-but-not-on-pointer", NonUniform, Some(1), "%value = OpLoad"),
        ("reduced-shader-stores-undef", UndefinedValue, Some(2), "; <-- here"),
        ("remainder-of-negative-number", UndefinedValue, Some(2), "; <-- here"),
        ("shift-count-not-masked", UndefinedValue, Some(2), "; <-- here"),
        ("store-to-non-writable", UndefinedBehavior, Some(4), "NonWritable"),
        ("tile-refilled-while-still-read", DataRace, None, "; <-- here"),
        ("unreachable-is-reached", UndefinedBehavior, Some(2), "OpUnreachable"),
    ];
    for (name, check, count, marker) in reports {
        let (runner, text) = report(name);
        let found = Found::only(check, &runner, &text);
        found.showing(lines_with(&text, marker));
        if let Some(count) = count {
            found.count(count);
        }
        match check {
            UndefinedValue => _ = found.on_line(lines_with(&text, "OpStore").pop_last().unwrap()),
            DivergentBarrier => _ = found.on_line(16).says("2 of the 4"),
            DataRace => {
                let &[[reader, ..], [writer, ..]] = found.finding.invocations() else {
                    panic!("{}", found.finding)
                };
                assert_eq!(reader + writer, 15, "{}", found.finding);
            }
            _ => {}
        }
    }
}

#[test]
fn each_fixed_twin_is_clean_and_meets_its_expectation() {
    let names = [
        "divides-first-and-selects-after",
        "local-sum-never-zeroed",
        "nonuniform-on-index-but-not-on-pointer",
        "packed-points-read-with-stride-16",
        "remainder-of-negative-number",
        "shift-count-not-masked",
        "tile-refilled-while-still-read",
        "workgroup-taken-for-one-subgroup",
    ];
    let numbers = |value: Value| match value {
        Value::Array(numbers) => Vec::from_iter(numbers.iter().map(|number| number.as_f64().unwrap())),
        other => panic!("{other} is no array"),
    };
    for name in names {
        let (runner, text) = report(&format!("{name}.fixed"));
        let outcome = runner.all_subgroup_sizes().schedules(2).run_file(name, &text).unwrap();
        assert!(outcome.findings().is_empty() && outcome.warnings().is_empty(), "{name}: {outcome:?}");
        let [(buffer, expected)] = flags(&text, "--expect")[..] else { panic!("{name} has no expectation") };
        assert_eq!(numbers(outcome.value(buffer).unwrap()), numbers(expected.parse().unwrap()), "{name}");
    }
}

#[test]
fn a_workgroup_that_is_taken_for_a_subgroup_depends_on_the_size() {
    let (runner, text) = report("workgroup-taken-for-one-subgroup");
    let found = findings(&runner, &text);
    assert!(found.is_empty(), "{}", shown(&found, &text));
    let error = runner.all_subgroup_sizes().run_file("test", &text).unwrap_err().to_string();
    assert!(error.contains("differ between subgroup sizes") && error.contains("528"), "{error}");
}

#[test]
fn packed_points_get_a_warning_about_padding() {
    let (runner, text) = report("packed-points-read-with-stride-16");
    let result = runner.run_file("test", &text);
    let outcome = outcome_of(&result, &text);
    assert!(matches!(outcome.warnings(), [warning] if warning.contains("padding")), "{outcome:?}");
}

/// The even inputs never come to 7.
#[test]
fn an_endless_loop_shows_where_it_is_and_its_values_so_far() {
    let (runner, text) = report("endless-loop");
    let runner =
        runner.set("data", "0..4").watch("%r").invocation([1, 0, 0]).timeout(Duration::from_millis(300));
    let error = runner.run_file("test", &text).unwrap_err();
    let [timeout] = error.diagnostics() else { panic!("{error}") };
    assert_eq!(timeout.code(), "timeout");
    assert!((13..=16).contains(&timeout.location().line()), "{error}");
    assert_eq!(
        Vec::from_iter(error.outcome().unwrap().watched().map(|watched| watched.value())),
        [1, 3, 5, 7]
    );
}
