//! Follows `docs/tutorial.md`.
//!
//! A block that opens with `spvasm FILE` is that file, and one with `diff FILE` is an edit of it.
//! A `console` block has commands and all that they print.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::support::run;
use crate::{command, stderr};

const PAGE: &str = include_str!("../../../docs/tutorial.md");

#[test]
fn the_steps_that_need_no_driver_print_what_they_show() {
    follow(|arguments| !arguments.starts_with("run "));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn all_steps_print_what_they_show() {
    follow(|_| true);
}

fn follow(is_wanted: fn(&str) -> bool) {
    let (folder, mut commands) = (tempdir().unwrap(), 0);
    for block in PAGE.replace("\r\n", "\n").split("```").skip(1).step_by(2) {
        let (opening, body) = block.split_once('\n').unwrap();
        match opening.split_once(' ') {
            Some(("spvasm", file)) => fs::write(folder.path().join(file), body).unwrap(),
            Some(("diff", file)) => edit(&folder.path().join(file), body),
            None if opening == "console" => {
                let steps = body.strip_prefix("$ spvasm ").unwrap().split("$ spvasm ");
                for (arguments, shown) in steps.map(|step| step.split_once('\n').unwrap()) {
                    if is_wanted(arguments) {
                        assert_prints(folder.path(), arguments, shown);
                        commands += 1;
                    }
                }
            }
            _ => panic!("a block that opens with `{opening}` would go untested"),
        }
    }
    assert!(commands > 0);
}

fn edit(file: &Path, diff: &str) {
    let [old, new] = ['-', '+'].map(|sign| {
        String::from_iter(diff.split_inclusive('\n').filter_map(|line| line.strip_prefix([sign, ' '])))
    });
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(text.matches(&old).count(), 1, "{diff}");
    fs::write(file, text.replace(&old, &new)).unwrap();
}

fn assert_prints(folder: &Path, arguments: &str, shown: &str) {
    // The page's quotes only keep a shell from expanding brackets.
    let output = run(&mut command(folder, &arguments.replace('\'', "")), b"");
    let printed = format!("{}{}", str::from_utf8(&output.stdout).unwrap(), stderr(&output));
    assert_eq!(printed.trim_end(), shown.trim_end(), "{arguments}");
    assert_eq!(output.status.success(), !shown.lines().any(|line| line.starts_with("error")), "{arguments}");
}
