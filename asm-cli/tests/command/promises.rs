//! Holds the command to its listings in `tests/promises`.

use std::process::Output;

use serde_json::Value;

use crate::support::{assert_listed, bytes_of};
use crate::{SHADER, spvasm, stderr};

fn help(output: Output) -> String {
    let help = String::from_utf8(output.stdout).unwrap();
    assert!(help.contains("--help"), "{help}");
    help
}

/// Each flag in a short help, and each value from which a flag or an argument chooses.
fn flags_in(help: &str, command: &str) -> Vec<String> {
    let mut flags = Vec::new();
    for line in help.lines() {
        let names = line.split_whitespace().take_while(|word| word.starts_with('-'));
        let names = Vec::from_iter(names.map(|word| word.split([',', '[']).next().unwrap()));
        flags.extend(names.iter().map(|name| format!("{command} {name}")));
        let taker = names.last().map_or(command.into(), |name| format!("{command} {name}"));
        // The library's listings have the environments and the checks.
        if let Some((_, values)) = line.split_once("[possible values: ")
            && !matches!(names[..], ["--target-env" | "--allow"])
        {
            flags.extend(values.trim_end_matches(']').split(", ").map(|value| format!("{taker} {value}")));
        }
    }
    flags
}

#[test]
fn every_flag_stays() {
    let overview = help(spvasm("-h", ""));
    let mut flags = flags_in(&overview, "spvasm");
    let commands = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    for name in commands.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help") {
        flags.extend(flags_in(&help(spvasm(&format!("{name} -h"), "")), &format!("spvasm {name}")));
    }
    assert_listed("tests/promises/flags.txt", flags);
}

#[test]
#[cfg(unix)]
fn every_flag_under_the_names_of_the_reference_tools_stays() {
    use std::os::unix::process::CommandExt;

    let flags = ["spirv-as", "spirv-dis", "spirv-link"].map(|name| {
        let output = std::process::Command::new(crate::SPVASM).arg0(name).arg("-h").output();
        flags_in(&help(output.unwrap()), name)
    });
    assert_listed("tests/promises/reference_tool_flags.txt", flags.concat());
}

#[test]
fn every_field_of_a_json_message_stays() {
    // An `OpTypeBool` twice, so that the finding has a second place.
    let binary = bytes_of(&[&SHADER[..3], &[3, 0, 0x0002_0014, 1, 0x0002_0014, 2]].concat());
    let output = spvasm("check --message-format json --allow memory_model -", binary);
    let message: Value = serde_json::from_str(stderr(&output)).unwrap();
    let fields = [("", &message), ("related.", &message["related"][0])].map(|(prefix, object)| {
        Vec::from_iter(object.as_object().unwrap().keys().map(|key| format!("{prefix}{key}")))
    });
    assert_listed("tests/promises/message_fields.txt", fields.concat());
}
