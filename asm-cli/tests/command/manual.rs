//! The `console` blocks of the README and the manual.
//!
//! A block has commands and all that they print, but it may leave out the note that says what they ran on.

use std::path::Path;

use crate::device::{Device, on_each_device, without_device_note};
use crate::running::stdout;
use crate::support::{root, run};
use crate::{command, stderr};
use spirv_asm_core::Check;

const README: &str = include_str!("../../../README.md");
const AMBER: &str = include_str!("../../../docs/amber.md");
const FINDINGS: &str = include_str!("../../../docs/findings.md");
const PAGES: [&str; 6] = [
    README,
    FINDINGS,
    include_str!("../../../docs/executor.md"),
    include_str!("../../../docs/run.md"),
    include_str!("../../../docs/testing.md"),
    AMBER,
];

/// The arguments of each command, and what it prints.
fn commands() -> impl Iterator<Item = (&'static str, &'static str)> {
    let starts = PAGES.iter().flat_map(|page| page.split("```console\n").skip(1));
    let blocks = starts.filter_map(|rest| rest.split("```").next());
    blocks.flat_map(|block| block.split("$ spvasm ").skip(1)).filter_map(|step| step.split_once('\n'))
}

/// The example of a script is in GLSL.
fn needs_glslang(arguments: &str) -> bool {
    arguments.split(' ').any(|word| word.ends_with(".amber") || word == "examples/tests")
}

pub fn assert_prints(device: Device, folder: &Path, arguments: &str, shown: &str) {
    // A page's quotes only keep a shell from expanding brackets.
    let mut command = command(folder, &arguments.replace('\'', ""));
    let output = run(command.env("SPVASM_DEVICE", device.name()), b"");
    let printed = format!("{}{}", stdout(&output), stderr(&output));
    let shown_without_note = without_device_note(shown);
    // A note in a page names the executor.
    if device == Device::BuiltIn && shown != shown_without_note {
        assert_eq!(printed.trim_end(), shown.trim_end(), "{arguments}");
    }
    assert_eq!(without_device_note(&printed).trim_end(), shown_without_note.trim_end(), "{arguments}");
    assert_eq!(
        output.status.success(),
        !shown.lines().any(|line| line.starts_with("error") || line.contains(": error[")),
        "{arguments}"
    );
}

fn assert_all_print(device: Device, is_wanted: fn(&str) -> bool) {
    let wanted = Vec::from_iter(commands().filter(|(arguments, _)| is_wanted(arguments)));
    assert!(wanted.len() >= 2);
    for (arguments, shown) in wanted {
        assert_prints(device, root(), arguments, shown);
    }
}

on_each_device!(the_runs_of_modules_print_what_they_show, driver: "needs a Vulkan driver");
fn the_runs_of_modules_print_what_they_show(device: Device) {
    match device {
        Device::BuiltIn => assert_all_print(device, |arguments| !needs_glslang(arguments)),
        Device::Driver => assert_all_print(device, |arguments| {
            !needs_glslang(arguments) && !arguments.starts_with("run docs/findings/")
        }),
    }
}

on_each_device!(the_runs_of_scripts_print_what_they_show, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn the_runs_of_scripts_print_what_they_show(device: Device) {
    assert_all_print(device, needs_glslang);
}

#[test]
fn each_finding_of_a_run_has_an_example() {
    for check in Check::all().filter(|check| check.is_of_runs()) {
        assert!(FINDINGS.contains(&format!("| [`{check}`](")), "{check}");
        assert!(commands().any(|(_, shown)| shown.contains(&format!("[{check}]: "))), "{check}");
    }
}

#[test]
fn the_pages_show_the_examples_as_they_are() {
    assert!(README.contains(include_str!("../../../examples/halvings.spvasm")));
    assert!(AMBER.contains(include_str!("../../../examples/tests/double.amber")));
}
