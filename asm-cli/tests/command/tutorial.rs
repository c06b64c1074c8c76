//! Follows `docs/tutorial.md`.
//!
//! A block that opens with `spvasm FILE` is that file, and one with `diff FILE` is an edit of it.
//! A `console` block has commands and what they print.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::device::{Device, on_each_device};
use crate::manual::assert_prints;

const PAGE: &str = include_str!("../../../docs/tutorial.md");

on_each_device!(all_steps_print_what_they_show, driver: "needs a Vulkan driver");
fn all_steps_print_what_they_show(device: Device) {
    let (folder, mut commands) = (tempdir().unwrap(), 0);
    for block in PAGE.replace("\r\n", "\n").split("```").skip(1).step_by(2) {
        let (opening, body) = block.split_once('\n').unwrap();
        match opening.split_once(' ') {
            Some(("spvasm", file)) => fs::write(folder.path().join(file), body).unwrap(),
            Some(("diff", file)) => edit(&folder.path().join(file), body),
            None if opening == "console" => {
                let steps = body.strip_prefix("$ spvasm ").unwrap().split("$ spvasm ");
                for (arguments, shown) in steps.map(|step| step.split_once('\n').unwrap()) {
                    assert_prints(device, folder.path(), arguments, shown);
                    commands += 1;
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
