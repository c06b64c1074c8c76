//! Which device a `Runner` takes, and what is left of a run that fails on the executor.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use serde_json::json;
use spirv_asm_run::{Error, Outcome, Runner};

const HALVINGS: &str = include_str!("../../examples/halvings.spvasm");
const EXECUTOR: &str = "the built-in executor";
const LACK: &str =
    "the built-in executor cannot run the capability `CooperativeMatrixPerElementOperationsNV`";

const NO_DRIVERS: [(&str, &str); 2] =
    [("VK_ICD_FILENAMES", "no such file"), ("VK_DRIVER_FILES", "no such file")];

fn halve(runner: Runner) -> Result<Outcome, Error> {
    runner.set("data", "[1, 8, 20, 1000]").run_file("halvings", HALVINGS)
}

/// With a capability that lavapipe has and the executor lacks.
fn halve_with_vendor_capability(runner: Runner) -> Result<Outcome, Error> {
    let text = format!("{HALVINGS}OpCapability CooperativeMatrixPerElementOperationsNV");
    runner.set("data", "[1, 8, 20, 1000]").run_file("halvings", text)
}

/// Starts the calling test again in a process with these variables and no other `SPVASM_DEVICE`, and calls `body` there.
fn with_environment(variables: &[(&str, &str)], body: fn()) {
    const MARKER: &str = "SPIRV_ASM_TEST_CHILD";
    if env::var_os(MARKER).is_some() {
        return body();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([thread::current().name().unwrap(), "--exact", "--include-ignored"]);
    child.env(MARKER, "1").env_remove("SPVASM_DEVICE").envs(variables.iter().copied());
    let output = child.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

#[test]
fn the_executor_is_the_default() {
    with_environment(&NO_DRIVERS, || {
        let outcome = halve(Runner::new()).unwrap();
        assert_eq!((outcome.device(), outcome.value("data")), (EXECUTOR, Some(json!([0, 3, 4, 9]))));
        assert_eq!(outcome.warnings(), [""; 0]);
    });
}

#[test]
fn the_variable_sets_the_default_and_the_method_wins() {
    with_environment(&[NO_DRIVERS[0], NO_DRIVERS[1], ("SPVASM_DEVICE", "driver")], || {
        assert!(halve(Runner::new()).is_err());
        assert_eq!(halve(Runner::new().device("builtin")).unwrap().device(), EXECUTOR);
    });
}

#[test]
fn without_a_driver_what_the_executor_lacks_is_unsupported() {
    with_environment(&NO_DRIVERS, || {
        for runner in [Runner::new(), Runner::new().device("builtin")] {
            let error = halve_with_vendor_capability(runner).unwrap_err();
            assert!(error.is_unsupported() && error.outcome().is_none(), "{error}");
            assert_eq!(error.diagnostics()[0].message(), LACK);
        }
    });
}

#[test]
#[ignore = "needs lavapipe"]
fn what_the_executor_lacks_goes_to_a_driver_with_a_warning() {
    with_environment(&[], || {
        let outcome = halve_with_vendor_capability(Runner::new()).unwrap();
        assert_eq!(outcome.value("data"), Some(json!([0, 3, 4, 9])));
        assert_eq!(
            outcome.warnings(),
            [format!(
                "{LACK} (line 28), so a driver runs this, and no race or undefined value is looked for"
            )]
        );
        assert!(outcome.device().starts_with("llvmpipe"), "{}", outcome.device());
        assert!(halve_with_vendor_capability(Runner::new().device("builtin")).unwrap_err().is_unsupported());
    });
}

#[test]
fn a_timeout_is_an_error_with_positions_and_an_outcome() {
    let endless = HALVINGS.replace("OpShiftRightLogical _ %n 1", "OpBitwiseOr _ %n 2");
    let runner = Runner::new().device("builtin").set("data", "[8, 8, 8]").watch("x");
    let second = Duration::from_secs(1);
    // The executor starts no child process, so that program need not exist.
    for runner in [runner.clone().timeout(second), runner.isolate("no such program", second)] {
        let error = runner.run_file("endless", &endless).unwrap_err();
        let [fault, timeout] = error.diagnostics() else { panic!("{error}") };
        assert_eq!([fault.code(), timeout.code()], ["out_of_bounds", "timeout"]);
        assert!((17..=23).contains(&timeout.location().line()) && !error.is_unsupported(), "{error}");
        let outcome = error.outcome().unwrap();
        assert_eq!(Vec::from_iter(outcome.watched().map(|watched| watched.value())), [0, 1, 2, 3]);
        assert_eq!(outcome.device(), EXECUTOR);
    }
}

#[test]
fn a_run_that_ends_in_time_is_not_stopped() {
    for timeout in [Duration::from_secs(300), Duration::MAX] {
        assert!(halve(Runner::new().device("builtin").timeout(timeout)).is_ok());
    }
}

#[test]
fn an_index_out_of_bounds_leaves_an_outcome_and_a_refusal_does_not() {
    let runner = Runner::new().device("builtin");
    let error = halve(runner.clone().groups([2, 1, 1])).unwrap_err();
    assert_eq!(error.outcome().unwrap().value("data"), Some(json!([0, 3, 4, 9])));
    assert!(halve(runner.watch("absent")).unwrap_err().outcome().is_none());
}

#[test]
fn an_unchecked_bad_read_gives_zero_and_a_bad_write_does_nothing() {
    let runner = Runner::new().device("builtin").groups([2, 1, 1]).unchecked(true);
    let outcome = halve(runner.watch("n").invocation([5, 0, 0])).unwrap();
    assert_eq!(Vec::from_iter(outcome.watched().map(|watched| watched.value())), [0]);
    assert_eq!(outcome.value("data"), Some(json!([0, 3, 4, 9])));
}
