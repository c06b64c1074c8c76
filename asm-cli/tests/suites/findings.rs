//! The flags for a run's findings, and what they find in public suites.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};

use crate::device::Device;
use crate::{command, finish, folder_with, run, with_comments};

const RACE: &str = include_str!("../../../docs/findings/reverse.spvasm");
const WARNING: &str = include_str!("../../../docs/findings/flag.spvasm");
const DEADLOCK: &str = include_str!("../../../docs/findings/lock.spvasm");
const MAILBOX: &str = include_str!("../../../docs/findings/mailbox.spvasm");
const SUBGROUP_SUM: &str = include_str!("../../../docs/findings/subgroup-sum.spvasm");

fn first_finding(text: &str, flags: &str) -> Value {
    serde_json::from_str::<Value>(&run(text, &format!("--json {flags}")).stdout).unwrap()["findings"][0]
        .take()
}

#[test]
fn a_finding_is_turned_off_on_the_command_line_or_in_either_comment() {
    run(RACE, "--allow undefined_value").assert(1, "error[data_race]");
    for flags in ["--allow data_race", "--allow undefined_value,data-race", "--unchecked"] {
        assert!(!run(RACE, flags).assert(0, "").stderr.contains("data_race"));
    }
    run(&RACE.replace("--infer", "--infer --allow data_race"), "").assert(0, "");
    let cases = "run: --set data=0..4\ncase: allowed\nrun: --allow data_race --expect data=[3,2,1,0]\ncase: found\nrun: --expect-finding data_race";
    run(&with_comments(RACE, cases), "").assert(0, "2 passed");
    run(RACE, "--expect-finding data_race --unchecked").assert(0, "which `--unchecked` turns off");
}

#[test]
fn only_a_warning_lets_a_buffer_be_saved() {
    let folder = folder_with(&[("race", RACE), ("warning", WARNING), ("old", "old")]);
    finish(&mut command(folder.path(), "race --save data=old")).assert(1, "nothing is saved after a finding");
    assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"old");
    finish(&mut command(folder.path(), "warning --save data=old")).assert(0, "warning[same_value_race]");
    assert_eq!(fs::read(folder.path().join("old")).unwrap(), [1, 0, 0, 0]);
}

#[test]
fn a_deadlock_leaves_no_buffer() {
    assert_eq!(run(DEADLOCK, "").assert(1, "error[deadlock]").stdout, "");
    assert_eq!(serde_json::from_str::<Value>(&run(DEADLOCK, "--json").stdout).unwrap().get("buffers"), None);
    run(DEADLOCK, "--expect-finding deadlock").assert(0, "");
    run(DEADLOCK, "--expect-finding deadlock --expect data=[1]").assert(1, "leaves no buffer to compare");
    run(DEADLOCK, "--allow deadlock --timeout 0.2").assert(1, "error[timeout]");
}

#[test]
fn the_seed_of_a_finding_repeats_it() {
    run(MAILBOX, "").assert(0, "");
    let found = first_finding(MAILBOX, "--schedules 16");
    assert_eq!([&found["code"], &found["element"]], ["data_race", "%data[1]"]);
    assert_eq!(found["invocations"], json!([[0, 0, 0], [1, 0, 0]]));
    assert_eq!(first_finding(MAILBOX, &format!("--seed {}", found["seed"])), found);
    run(MAILBOX, "--schedules 2 --device driver").assert(1, "need the built-in executor");
}

#[test]
fn every_schedule_and_every_subgroup_size_must_meet_the_expectations() {
    run(MAILBOX, "--allow data_race --expect data=[1,7,0]").assert(0, "");
    run(MAILBOX, "--allow data_race --expect data=[1,7,0] --schedules 16")
        .assert(1, "data[2] is 7, expected 0")
        .assert(1, "`--seed ");
    run(SUBGROUP_SUM, "--subgroup-size all --expect data=fill:8:36")
        .assert(1, "this was with `--subgroup-size 1`");
    run(SUBGROUP_SUM, "--subgroup-size all --set data=zeros:8")
        .assert(0, "the results are the same with subgroups of 1, 2, 4,");
}

#[test]
fn a_script_that_requires_maintenance8_may_take_the_remainder_of_a_negative_number() {
    let module = include_str!("../../../asm-run/tests/findings/reports/remainder-of-negative-number.spvasm");
    let script = |requirement| {
        format!(
            "#!amber\n{requirement}\nSHADER compute s SPIRV-ASM\n{}END\nBUFFER b DATA_TYPE int32 DATA 9 -9 -1 14 END
            PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND
            RUN p 1 1 1\nEXPECT b IDX 0 EQ 2 -2 -1 0",
            with_comments(module, "")
        )
    };
    run(&script(""), "").assert(1, "error[undefined_value]");
    run(&script("DEVICE_EXTENSION VK_KHR_maintenance8"), "").assert(0, "");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_driver_runs_its_own_subgroup_sizes_and_skips_a_test_that_expects_a_race() {
    Device::Driver.run(SUBGROUP_SUM, "--subgroup-size all --set data=zeros:8").assert(0, "with subgroups of");
    Device::Driver
        .run(RACE, "--expect-finding data_race")
        .assert(0, "which only the built-in executor finds");
}

/// The file's name and the code of each diagnostic.
fn codes_in(files: &[PathBuf], flags: &str) -> BTreeSet<[String; 2]> {
    let ran =
        finish(Device::BuiltIn.command(".".as_ref(), &format!("--message-format json {flags}")).args(files));
    let messages = ran.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let code_of = |message: Value| {
        let file = PathBuf::from(message["file"].as_str()?);
        Some([file.file_stem()?.to_str()?.into(), message["code"].as_str()?.into()])
    };
    messages.filter_map(code_of).collect()
}

#[test]
#[ignore = "needs SPIRV_ASM_RACES_SUITE, a folder with Dartagnan's programs in `clean` and `racy`"]
fn the_verdicts_of_dartagnan_are_found() {
    let suite = PathBuf::from(env::var_os("SPIRV_ASM_RACES_SUITE").expect("SPIRV_ASM_RACES_SUITE is set"));
    for (folder, is_racy) in [("clean", false), ("racy", true)] {
        let files =
            Vec::from_iter(fs::read_dir(suite.join(folder)).unwrap().map(|entry| entry.unwrap().path()));
        assert!(files.len() >= 20);
        // Some are given too short a buffer.
        let found = codes_in(&files, "--schedules 16 --allow out_of_bounds");
        let races = files
            .iter()
            .map(|file| [file.file_stem().unwrap().to_str().unwrap(), "data_race"].map(String::from));
        assert_eq!(found, races.filter(|_| is_racy).collect(), "{folder}");
    }
}

#[test]
#[ignore = "needs glslang and SPIRV_ASM_AMBER_SUITE, a folder of Khronos's scripts with their index.tsv"]
fn the_findings_in_the_scripts_of_khronos_are_those_that_the_manual_explains() {
    let suite = PathBuf::from(env::var_os("SPIRV_ASM_AMBER_SUITE").expect("SPIRV_ASM_AMBER_SUITE is set"));
    let index = fs::read_to_string(suite.join("index.tsv")).unwrap();
    let scripts = index.lines().filter_map(|line| Some(suite.join(line.split_once("\tbuffers\t")?.0)));
    let (_, table) =
        include_str!("../../../docs/findings.md").split_once("| Script | Finding | Why |").unwrap();
    let mut listed = BTreeSet::new();
    for row in table.lines().filter(|row| row.starts_with("| `")) {
        let cells = Vec::from_iter(row.split('|').map(|cell| cell.replace(['`', ' '], "")));
        listed.extend(cells[1].split(',').map(|script| [script.into(), cells[2].clone()]));
    }
    assert_eq!(codes_in(&Vec::from_iter(scripts), "--no-expect"), listed);
}
