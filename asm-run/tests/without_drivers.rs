//! What is left of the drivers without the feature `drivers`.

#![cfg(not(feature = "drivers"))]

use std::env;
use std::time::Duration;

use serde_json::json;
use spirv_asm_run::Runner;

const HALVINGS: &str = include_str!("../../examples/halvings.spvasm");

fn on_first_driver() -> Runner {
    Runner::new().device("0").set("data", "[1, 8, 20, 1000]")
}

#[test]
fn the_executor_still_runs() {
    let outcome = on_first_driver().device("builtin").run_file("halvings", HALVINGS).unwrap();
    assert_eq!(outcome.value("data"), Some(json!([0, 3, 4, 9])));
}

#[test]
fn opening_a_driver_names_the_feature() {
    let error = on_first_driver().run_file("halvings", HALVINGS).unwrap_err();
    assert!(error.to_string().contains("without its feature `drivers`"), "{error}");
    assert!(!error.is_unsupported());
}

#[test]
#[ignore = "needs a Vulkan driver and `spvasm` built in the same profile"]
fn a_child_process_still_loads_a_driver() {
    let spvasm = env::current_exe().unwrap().parent().unwrap().with_file_name("spvasm");
    let runner = on_first_driver().isolate(spvasm, Duration::from_secs(300));
    assert_eq!(runner.run_file("halvings", HALVINGS).unwrap().value("data"), Some(json!([0, 3, 4, 9])));
}
