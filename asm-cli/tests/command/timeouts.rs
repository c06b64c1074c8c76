//! What the executor shows of a run that takes long.

use std::fs;
use std::ops::RangeInclusive;
use std::process::Command;

use serde_json::{Value, json};

use crate::running::{HALVINGS, stdout};
use crate::support::run;
use crate::{SPVASM, command, folder_with, spvasm, stderr};

/// The lines of the loop in [`endless`].
const LOOP: RangeInclusive<u64> = 17..=23;

/// An invocation whose number is above 1 never leaves the loop.
fn endless() -> String {
    HALVINGS.replace("OpShiftRightLogical _ %n 1", "OpBitwiseOr _ %n 2")
}

/// The standard output of a run that has timed out, and its messages.
fn time_out(text: &str, flags: &str) -> (String, Vec<Value>) {
    let output = spvasm(&format!("run - --timeout 1 --message-format json {flags}"), text);
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    // A pipe gets no progress line, so each line is a message.
    assert!(!stderr(&output).contains('\r'));
    let messages = stderr(&output).lines().map(|line| serde_json::from_str(line).unwrap());
    (stdout(&output).into(), messages.collect())
}

/// The line and the label of each place that a message shows, in the order of the lines.
fn places(message: &Value) -> Vec<(u64, &str)> {
    let all = [message].into_iter().chain(message["related"].as_array().unwrap());
    let mut places =
        Vec::from_iter(all.map(|place| (place["line"].as_u64().unwrap(), place["label"].as_str().unwrap())));
    places.sort_unstable();
    places
}

#[test]
fn a_timeout_shows_where_the_invocations_are_and_no_buffer() {
    let (shown, messages) = time_out(&endless(), "--set data=[1,8,20,1000]");
    let [timeout, note] = &messages[..] else { panic!("{messages:?}") };
    assert_eq!([&timeout["code"], &timeout["message"]], ["timeout", "the run has timed out after 1 s"]);
    assert_eq!(timeout["notes"], json!(["0 of 1 workgroups had finished"]));
    let (line, label) = places(timeout)[0];
    assert!(LOOP.contains(&line) && label == "invocation 1,0,0 and 2 more are here", "{timeout}");
    assert_eq!((shown.as_str(), note["message"].as_str()), ("", Some("ran on the built-in executor")));
}

#[test]
fn a_timeout_shows_the_one_invocation_that_keeps_a_workgroup_from_its_barrier() {
    let text = endless().replace("OpReturn", "OpControlBarrier Workgroup Workgroup None  OpReturn");
    let text = text.replace("LocalSize 4 ", "LocalSize 256 ");
    let (_, messages) = time_out(&text, "--no-expect --set data=zeros:256 --set data[200]=8");
    let [(line, looping), (later_line, others)] = places(&messages[0])[..] else { panic!("{messages:?}") };
    assert!(LOOP.contains(&line) && looping == "invocation 200,0,0 is here", "{messages:?}");
    assert!(later_line > *LOOP.end() && others.starts_with("invocation 0,0,0 and 254 more "), "{messages:?}");
}

#[test]
fn a_timeout_keeps_what_was_watched_and_printed() {
    let print = "%print = OpExtInst %void %printf DebugPrintf %format %n  %steps = OpCopyObject";
    let text = endless().replace("%steps = OpCopyObject", print)
        + r#"%printf = OpExtInstImport "NonSemantic.DebugPrintf"  %format = OpString "given %u""#;
    let (shown, _) = time_out(&text, "--watch %x --invocation 2");
    assert_eq!(shown, "given 20\ninvocation 2,0,0\n  line 13: %x = 2\n");

    let (shown, _) = time_out(&text, "--watch %x --invocation 2 --json");
    let watched = json!({ "id": "%x", "line": 13, "invocation": [2, 0, 0], "value": 2 });
    assert_eq!(
        serde_json::from_str::<Value>(&shown).unwrap(),
        json!({ "timed_out": true, "watch": [watched], "printed": ["given 20"] })
    );
}

#[test]
fn a_fault_before_a_timeout_is_reported_and_expecting_it_does_not_pass() {
    let (_, messages) = time_out(&endless(), "--set data=[8,8,8]");
    assert_eq!([&messages[0]["code"], &messages[1]["code"]], ["out_of_bounds", "timeout"]);
    assert_eq!(
        messages[0]["message"],
        "index 3 is outside an array of length 3 in `%data`, in invocation 3,0,0"
    );
    let (_, messages) = time_out(&endless(), "--set data=[8,8,8] --no-expect --expect-finding out_of_bounds");
    assert!(messages.iter().any(|message| message["code"] == "timeout"), "{messages:?}");
}

#[test]
fn nothing_is_saved_or_compared_after_a_timeout() {
    let folder = folder_with(&[("in", endless().as_bytes()), ("out", b"old")]);
    let output = run(&mut command(folder.path(), "run in --timeout 1 --save data=out"), b"");
    let errors = Vec::from_iter(stderr(&output).lines().filter(|line| line.starts_with("error")));
    assert_eq!(errors, ["error[timeout]: the run has timed out after 1 s"]);
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");
}

#[test]
#[ignore = "needs util-linux's `script`, for a terminal"]
fn a_terminal_shows_the_finished_workgroups_and_erases_them_before_a_message() {
    let folder = folder_with(&[("in", endless().as_bytes())]);
    let flags = "--device builtin --timeout 3 --message-format short";
    let inputs = "--groups 1000 --set data=zeros:4000 --set 'data[3999]=8'";
    let line = format!("NO_COLOR=1 '{SPVASM}' run in {flags} {inputs}");
    let output =
        run(Command::new("script").current_dir(folder.path()).args(["-qec", &line, "/dev/null"]), b"");
    let pieces = Vec::from_iter(stdout(&output).split('\r').filter(|piece| !piece.is_empty()));
    let drawn = pieces.iter().take_while(|piece| piece.trim_end().ends_with(" of 1000 workgroups")).count();
    assert!(drawn > 0 && !pieces[drawn - 1].starts_with("0 "), "{pieces:?}");
    assert_eq!(pieces[drawn], " ".repeat(pieces[drawn - 1].len()));
    assert!(pieces[drawn + 1].contains("error[timeout]"), "{pieces:?}");
    assert_eq!(output.status.code(), Some(1));
}
