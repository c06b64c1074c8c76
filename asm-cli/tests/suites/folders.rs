//! Folders of tests: what is found, what is skipped, what a crash ends, and the JUnit report.

use std::fs;

use tempfile::TempDir;

use crate::device::Device;
use crate::{REDUCE, command, finish, folder_with, with_comments};

const HALVINGS: &str = include_str!("../../../examples/halvings.spvasm");
const COPY: &str = include_str!("../../../examples/tests/addresses.spvasm");
const VERTEX: &str = include_str!("../../../examples/vertex.spvasm");
const NEEDS_FEATURE: &str = include_str!("../../../asm-run/tests/modules/newer-capability.spvasm");

/// Each `testcase` of a report, with the element inside it.
fn junit_cases(xml: &str) -> Vec<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let inner = |case: roxmltree::Node<'_, '_>| {
        case.first_element_child().map_or("", |inner| inner.tag_name().name()).into()
    };
    cases.map(|case| (case.attribute("name").unwrap().into(), inner(case))).collect()
}

/// None of these tests gets as far as a device.
#[test]
fn a_folder_gives_a_line_for_each_test_and_a_report() {
    let name = "<a & \"b\"> \u{1b}[2J\u{ffff}";
    let expected = with_comments(
        &REDUCE.replace("OpIMul", "OpFMul"),
        &format!("case: {name}\nrun: --expect-finding type_mismatch"),
    );
    let folder = folder_with(&[
        ("tests/a/draws.amber", "#!amber\nSHADER vertex v PASSTHROUGH"),
        ("tests/b.spvasm", &expected),
        ("tests/c.vkscript", "[test]\nssbp 0 4"),
        ("tests/d.spvasm", VERTEX),
        ("tests/library.spvasm", "OpCapability Linkage"),
        ("tests/notes.txt", "no test"),
    ]);
    let ran = finish(&mut command(folder.path(), "tests --junit report.xml --message-format short"));
    let lines = Vec::from_iter(
        ran.stderr.lines().map(|line| line.split_whitespace().next().unwrap().replace('\\', "/")),
    );
    assert_eq!(lines, ["skipped", "passed", "tests/c.vkscript:2:1:", "failed", "skipped", "error:", "note:"]);
    ran.assert(1, "a `vertex` shader is not supported (line 2)").assert(1, "1 passed, 1 failed, 2 skipped\n");
    assert!(!ran.stderr.contains('\u{1b}'));

    let report = fs::read_to_string(folder.path().join("report.xml")).unwrap();
    let cases = junit_cases(&report);
    assert_eq!(Vec::from_iter(cases.iter().map(|(_, inner)| inner)), ["skipped", "", "failure", "skipped"]);
    assert!(cases[1].0.starts_with("<a & \"b\"> "), "{report}");
    assert!(
        report.contains(r#"tests="4" failures="1" errors="0" skipped="2""#)
            && report.contains("did you mean `ssbo`?")
    );

    finish(&mut command(folder.path(), "tests --filter draws")).assert(0, "0 passed, 0 failed, 1 skipped");
    finish(&mut command(folder.path(), "tests --filter draws --no-skip")).assert(1, "error[unsupported]");
    finish(&mut command(folder.path(), "tests --filter absent")).assert(1, "matches no test");
}

#[test]
fn a_report_replaces_no_input() {
    let script = "#!amber\nBUFFER b DATA_TYPE float SIZE 1 FILE TEXT numbers";
    let files = [
        ("a.amber", script),
        ("numbers", "1"),
        ("b.spvasm", &with_comments(HALVINGS, "run: --set data=@data")),
        ("data", "1234"),
    ];
    let folder = folder_with(&files);
    for (name, contents) in files {
        finish(&mut command(folder.path(), &format!(". --junit {name}"))).assert(2, name);
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), contents);
    }
    let skipped = "b.spvasm --unchecked --expect-finding out_of_bounds --junit data";
    finish(&mut command(folder.path(), skipped)).assert(2, "would replace the input");
}

#[test]
#[ignore = "needs lavapipe"]
fn a_test_is_skipped_for_a_feature_and_a_plain_run_is_not() {
    let test = with_comments(NEEDS_FEATURE, "run: --expect-finding out_of_bounds");
    Device::Driver.run(&test, "").assert(0, "lacks `shaderAbort`").assert(0, "0 passed, 0 failed, 1 skipped");
    Device::Driver.run(&test, "--no-skip").assert(1, "lacks `shaderAbort`");
    Device::Driver.run(NEEDS_FEATURE, "").assert(1, "lacks `shaderAbort`");
    Device::Driver
        .run("#!amber\nDEVICE_FEATURE sparseResidency16Samples", "")
        .assert(0, "lacks `sparseResidency16Samples`, which the test requires");
    Device::Driver.run("[require]\nVK_NONE_such", "").assert(0, "lacks `VK_NONE_such`");
}

#[test]
fn a_test_is_skipped_for_what_the_executor_lacks() {
    let script = "#!amber\nDEVICE_FEATURE sparseResidency16Samples";
    let lack = "the built-in executor lacks `sparseResidency16Samples`";
    Device::BuiltIn.run(script, "").assert(0, lack).assert(0, "0 passed, 0 failed, 1 skipped");
    Device::BuiltIn.run(script, "--no-skip").assert(1, lack);
    Device::BuiltIn.run("[require]\nVK_NONE_such", "").assert(0, "lacks `VK_NONE_such`");
}

/// The second has an endless loop, and the fourth writes through a stray address.
fn five_tests_of_which_two_go_astray() -> TempDir {
    let endless = HALVINGS.replace("OpShiftRightLogical _ %n 1", "OpAtomicOr %uint %slot Device None 2");
    folder_with(&[
        ("1.spvasm", HALVINGS),
        ("2.spvasm", &format!("{endless}; spvasm run: --timeout 1.5")),
        ("3.spvasm", HALVINGS),
        ("4.spvasm", &with_comments(COPY, "run: --set push=[&source, 16] --set source=0..4")),
        ("5.spvasm", HALVINGS),
    ])
}

#[test]
fn a_stray_address_and_a_timeout_on_the_executor_end_one_test_each() {
    let folder = five_tests_of_which_two_go_astray();
    for jobs in ["1", "3"] {
        let mut suite = std::process::Command::new(crate::SPVASM);
        suite.current_dir(folder.path()).args(["run", ".", "--device", "builtin", "--jobs", jobs]);
        let ran = finish(suite.args(["--message-format", "short"]));
        let has_error = |file: &str, code: &str| {
            ran.stderr.lines().any(|line| line.contains(file) && line.contains(&format!("error[{code}]")))
        };
        assert!(has_error("2.spvasm", "timeout") && has_error("4.spvasm", "out_of_bounds"), "{}", ran.stderr);
        ran.assert(1, "3 passed, 2 failed, 0 skipped");
    }
}

#[test]
#[ignore = "needs lavapipe, which crashes on a null address"]
fn a_crash_and_a_timeout_end_one_test_each() {
    let folder = five_tests_of_which_two_go_astray();
    for jobs in ["1", "3"] {
        let mut suite = std::process::Command::new(crate::SPVASM);
        let ran =
            finish(suite.current_dir(folder.path()).args(["run", ".", "--device", "driver", "--jobs", jobs]));
        ran.assert(1, "2.spvasm: the run has timed out").assert(1, "4.spvasm: the driver has crashed");
        ran.assert(1, "3 passed, 2 failed, 0 skipped");
    }
}

/// The driver's process is started through a script that notes its id.
#[test]
#[cfg(unix)]
#[ignore = "needs a Vulkan driver"]
fn one_process_serves_several_runs_and_its_death_fails_none() {
    use std::process::Command;

    let folder = folder_with(&[]);
    let [starter, ids] = ["starter", "ids"].map(|name| folder.path().join(name));
    // Another test's child could inherit a file that this process writes, which then could not be executed.
    let script = format!("#!/bin/sh\necho $$ >> '{}'\nexec '{}' \"$@\"", ids.display(), crate::SPVASM);
    let write = r#"printf %s "$1" > "$0" && chmod +x "$0""#;
    assert!(Command::new("sh").args(["-c", write]).arg(&starter).arg(script).status().unwrap().success());
    let runner = Device::Driver.runner().isolate(starter, std::time::Duration::from_secs(300));
    let processes_after_run = || {
        let outcome = runner.clone().set("data", "4..8").run_file("halvings", HALVINGS).unwrap();
        assert_eq!(outcome.value("data[3]").unwrap(), 2);
        let has_warned = outcome.warnings().iter().any(|warning| warning.contains("has crashed"));
        (Vec::from_iter(fs::read_to_string(&ids).unwrap().lines().map(String::from)), has_warned)
    };
    let (first, _) = processes_after_run();
    assert_eq!(processes_after_run(), (first.clone(), false));
    assert!(Command::new("sh").args(["-c", "kill -9 $0", &first[0]]).status().unwrap().success());
    let (processes, has_warned) = processes_after_run();
    assert_eq!((processes.len(), has_warned), (2, true));
}
