//! `spvasm run`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

use super::device::{Device, on_each_device, without_device_note};
use super::support::{self, SUM, bytes_of, root, run};
use super::{command, folder_with, spvasm, stderr};

pub const HALVINGS: &str = include_str!("../../../examples/halvings.spvasm");
pub const KERNEL: &str = include_str!("../../../examples/kernel.spvasm");

/// PoCL takes seconds to compile, and much longer beside other tests.
pub const PATIENT: &str = "run --timeout 300";

pub fn stdout(output: &Output) -> &str {
    str::from_utf8(&output.stdout).unwrap()
}

pub fn without_drivers(folder: &Path, arguments: &str) -> Command {
    let mut command = command(folder, arguments);
    command.envs(
        ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "OCL_ICD_VENDORS"].map(|name| (name, folder.join("none"))),
    );
    command.env_remove("OCL_ICD_FILENAMES");
    command
}

/// The error of a run that needs no driver to fail.
pub fn refusal(flags: &str, text: &str) -> String {
    let folder = folder_with(&[("in", text.as_bytes())]);
    let output = run(&mut without_drivers(folder.path(), format!("run in {flags}").trim()), b"");
    assert_eq!((output.status.code(), stdout(&output)), (Some(1), ""), "{flags}: {}", stderr(&output));
    stderr(&output).into()
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_the_error_says_what_to_install() {
    assert!(refusal("--device driver", HALVINGS).contains("lavapipe"));
    assert!(refusal("--device driver", KERNEL).contains("PoCL"));
}

#[test]
fn what_cannot_run_is_refused_before_any_device() {
    let image = "%Image = OpTypeImage %float 2D 0 0 0 2 R32f  %image = OpVariable %_ptr_UniformConstant_Image UniformConstant
        OpDecorate %image DescriptorSet 0  OpDecorate %image Binding 1  %loaded = OpLoad _ %image  OpReturn";
    let uniform = "%One = OpTypeStruct %uint  %one = OpVariable %_ptr_Uniform_One Uniform
        OpDecorate %one DescriptorSet 0  OpDecorate %one Binding 0  %loaded = OpLoad _ %one  OpReturn";
    let second = format!("{HALVINGS} OpEntryPoint GLCompute %main \"other\"");
    let cases = [
        ("", HALVINGS.replace("OpIAdd", "OpFAdd"), "error[type_mismatch]"),
        ("", SUM.replace("OpDecorate %data Binding 0", ""), "error[resource]"),
        ("", include_str!("../../../examples/vertex.spvasm").into(), "a `Vertex` shader cannot be run"),
        ("", HALVINGS.replace("OpReturn", image), "`%image` is an image"),
        ("", HALVINGS.replace("OpReturn", uniform), "both as a uniform buffer and as a storage buffer"),
        ("", second.clone(), "give `--entry` with `main` or `other`"),
        ("--entry third", second, "no entry point is called `third`"),
        ("", HALVINGS.replace("spvasm run", "remark"), "add `--set data=zeros:64`"),
        ("", format!("{HALVINGS};\u{a0}spvasm\u{a0}run: --expect other=1"), "nothing is called `other`"),
        ("--set dat=1", HALVINGS.into(), "data (0.0): array<u32>"),
        ("--set data=zeros:999999999999", HALVINGS.into(), "limit of 1 GiB"),
        ("--set data=@absent", HALVINGS.into(), "cannot read absent"),
        ("--save other=out", HALVINGS.into(), "nothing is called `other`"),
        ("--watch %stesp", HALVINGS.into(), "did you mean `%steps`?"),
        ("--watch %done", HALVINGS.into(), "`%done` is no value"),
        ("--invocation 4", HALVINGS.into(), "there is no invocation 4,0,0"),
        ("--local 2", HALVINGS.into(), "fixes the size of a workgroup at 4,1,1"),
        ("--groups 65535,65535", HALVINGS.into(), "past the limit of 2147483647"),
    ];
    for (flags, text, expected) in cases {
        let error = refusal(flags, &text);
        assert!(error.contains(expected), "{expected}: {error}");
    }
    for usage in [
        "run",
        "run - --set data",
        "run - --groups 0",
        "run - --groups 1,2,3,4",
        "run - --timeout 0",
        "run a b --save x=y",
        "run - --subgroup-size 3",
        "run - --jobs 0",
    ] {
        assert_eq!(spvasm(usage, HALVINGS).status.code(), Some(2), "{usage}");
    }
}

#[test]
fn a_comment_writes_no_file_and_reads_none_outside_its_folder() {
    let outer = folder_with(&[("secret", &[0; 16])]);
    let inner = outer.path().join("inner");
    fs::create_dir(&inner).unwrap();
    let absolute = format!("--set data=@{}", outer.path().join("secret").display());
    let cases = [
        ("--save data=out", "cannot write a file"),
        ("--set data=@../secret", "inside its own folder"),
        ("--expect data=@../secret", "inside its own folder"),
        ("--link ../secret", "inside its own folder"),
        (&absolute, "inside its own folder"),
        ("--set data=@.", "no regular file"),
        ("--set data=@-", "cannot read -"),
        ("--grups 2", "did you mean `--groups`?"),
        ("--set 'data=[1", "a `'` in this comment is not closed"),
    ];
    #[cfg(unix)]
    let cases = {
        std::os::unix::fs::symlink("../secret", inner.join("link")).unwrap();
        cases.into_iter().chain([("--set data=@link", "inside its own folder")])
    };
    for (flags, expected) in cases {
        fs::write(inner.join("in"), format!("{HALVINGS}; spvasm run: {flags}")).unwrap();
        let output = run(&mut without_drivers(outer.path(), "run inner/in"), b"");
        assert!(
            stderr(&output).starts_with("error[run_comment]") && stderr(&output).contains(expected),
            "{}",
            stderr(&output)
        );
    }
    assert!(!inner.join("out").exists() && !outer.path().join("out").exists());
    assert!(
        stderr(&spvasm("run -", format!("; spvasm run: --set data=@in\n{HALVINGS}")))
            .contains("standard input has none")
    );
}

#[test]
fn a_comment_that_is_nearly_a_run_line_is_an_error() {
    let is_refused =
        |comment| refusal("--watch %last", &format!("{HALVINGS}{comment}")).contains("error[run_comment]");
    for comment in [
        ";; spvasm run: --trace",
        "; spvasm run --trace",
        "; Spvasm run : --trace",
        "; spvasm-run: --trace",
        "; spvasm rnu: --trace",
        ";     --expect data=[1]",
        "; test: --expect data=[1]",
    ] {
        assert!(is_refused(comment), "{comment}");
    }
    for remark in [
        "; spvasm run in.spvasm --trace",
        "; spvasm run --trace in.spvasm",
        "; $ spvasm run --trace in",
        "; without --expect it only prints",
    ] {
        assert!(!is_refused(remark), "{remark}");
    }
}

/// Its interface is that of 1.3 and earlier.
#[test]
fn a_text_without_a_version_is_judged_in_the_one_that_suits_it() {
    let text = SUM.replace("; Version: 1.3", "");
    assert!(refusal("--entry other", &text).starts_with("error[run]: no entry point"));
    let slip = refusal("--message-format short", &text.replace("%counter %one", "%counter %oen"));
    assert!(slip.lines().count() == 1 && slip.contains("undefined_id"), "{slip}");
}

/// A watch of an unknown id is the last mistake that is found before the run.
#[test]
fn every_stored_run_comment_is_still_read() {
    let stored = fs::read_to_string(root().join("tests/promises/run_comment.txt")).unwrap();
    let folder = folder_with(&[
        ("two words.bin", &[0; 16]),
        (
            "library",
            b"; Version: 1.5\nOpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450",
        ),
    ]);
    for comment in stored.split("\n\n") {
        let without_own_flags = HALVINGS.replace("spvasm run", "remark");
        let sized = if comment.contains("--set") { "" } else { "; spvasm run: --set data=zeros:4\n" };
        fs::write(folder.path().join("in"), format!("{without_own_flags}{sized}{comment}")).unwrap();
        let output = run(&mut without_drivers(folder.path(), "run in --watch %last"), b"");
        assert!(stderr(&output).contains("there is no `%last` to watch"), "{comment}: {}", stderr(&output));
    }
}

#[test]
fn the_examples_that_need_no_other_tool_pass_without_a_driver() {
    let names = ["halvings", "kernel", "prefix_sum", "sum", "tests/addresses", "tests/reduce"];
    let mut command = without_drivers(root(), PATIENT);
    let output = run(command.args(names.map(|name| format!("examples/{name}.spvasm"))), b"");
    assert!(stderr(&output).ends_with("note: 8 passed, 0 failed, 0 skipped\n"), "{}", stderr(&output));
}

on_each_device!(each_example_that_computes_passes_its_own_run_line, builtin: "needs glslang and libclc", driver: "needs a Vulkan and an OpenCL driver, glslang and libclc");
fn each_example_that_computes_passes_its_own_run_line(device: Device) {
    let output = run(&mut device.command(root(), &format!("{PATIENT} examples")), b"");
    // Two are graphics shaders. `erfc` imports a function, which an OpenCL driver has and the executor must be given.
    let summary = match device {
        Device::BuiltIn => "note: 9 passed, 0 failed, 3 skipped\n",
        Device::Driver => "note: 10 passed, 0 failed, 2 skipped\n",
    };
    assert!(stderr(&output).ends_with(summary), "{}", stderr(&output));
    assert_eq!(stderr(&output).contains("`_Z4erfcf`, which is imported"), device == Device::BuiltIn);

    let mut linked =
        device.command(root(), &format!("{PATIENT} examples/erfc.spvasm --watch %tail --invocation 1"));
    let output = run(linked.arg("--link").arg(std::env::var("SPIRV_ASM_LIBCLC").unwrap()), b"");
    assert!(output.status.success() && stdout(&output).contains(": %tail = 1.0\n"), "{}", stderr(&output));
}

on_each_device!(a_binary_takes_raw_bytes_and_gives_json_and_raw_bytes, driver: "needs a Vulkan driver");
fn a_binary_takes_raw_bytes_and_gives_json_and_raw_bytes(device: Device) {
    // The first number starts with the bytes of a UTF-16 byte order mark.
    let (binary, numbers) = (spvasm("as -o -", HALVINGS).stdout, bytes_of(&[0xfeff, 2, 4, 8]));
    let folder = folder_with(&[("in.spv", &binary), ("numbers", &numbers), ("out", b"old")]);
    let failed = run(
        &mut device
            .command(folder.path(), "run in.spv --set 0.0=@numbers --save 0.0=out --expect 0.0=[15,1,7,3]"),
        b"",
    );
    assert_eq!(
        (failed.status.code(), fs::read(folder.path().join("out")).unwrap()),
        (Some(1), bytes_of(&[15, 1, 2, 3]))
    );
    assert_eq!(
        without_device_note(stderr(&failed)),
        "error: `0.0` is not what is expected\n  0.0[2] is 2, expected 7\n"
    );
    fs::remove_file(folder.path().join("out")).unwrap();
    let output =
        run(&mut device.command(folder.path(), "run in.spv --set 0.0=@numbers --save 0.0=out --json"), b"");
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap(),
        json!({ "buffers": { "0.0": [15, 1, 2, 3] }, "watch": [], "printed": [] })
    );
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), bytes_of(&[15, 1, 2, 3]));
}

on_each_device!(the_command_line_wins_over_comments_and_a_bad_file_stops_no_other, driver: "needs a Vulkan driver");
fn the_command_line_wins_over_comments_and_a_bad_file_stops_no_other(device: Device) {
    let code = |flags: &str| device.spvasm(&format!("run - {flags}"), HALVINGS).status.code().unwrap();
    let flags = [
        "--set 0.0=0..4",
        "--set 0.0=0..4 --no-expect",
        "--set 0.0=0..4 --expect 0.0=[0,0,1,1]",
        "--groups 2",
        "--groups 2 --unchecked",
    ];
    assert_eq!(flags.map(code), [1, 0, 0, 1, 0]);
    let windows = format!("\u{feff}{}", HALVINGS.replace('\n', "\r\n"));
    let folder =
        folder_with(&[("bad", HALVINGS.replace("4,9]", "4,8]").as_bytes()), ("good", windows.as_bytes())]);
    let output = run(&mut device.command(folder.path(), "run bad absent good --json"), b"");
    let files = Vec::from_iter(
        stdout(&output).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["file"].clone()),
    );
    assert_eq!((output.status.code(), files), (Some(1), vec![json!("bad"), json!("good")]));
    assert!(
        without_device_note(stderr(&output)).ends_with(
            "error: 2 of 3 tests have failed:\n  bad\n  absent\nnote: 1 passed, 2 failed, 0 skipped\n"
        ),
        "{}",
        stderr(&output)
    );
}

on_each_device!(prints_past_their_limit_are_cut_with_a_warning, driver: "needs a Vulkan driver");
fn prints_past_their_limit_are_cut_with_a_warning(device: Device) {
    // 1,024 prints of this text fill the 64 MiB.
    let format = "x".repeat(64 << 10);
    let text = format!(
        "{}%printf = OpExtInstImport \"NonSemantic.DebugPrintf\"  %format = OpString \"{format}\"",
        HALVINGS.replace("OpReturn", "%print = OpExtInst %void %printf DebugPrintf %format  OpReturn")
    );
    let printed_and_warned = |flags: &str| {
        let output = device.spvasm(&format!("{PATIENT} - --no-expect --set data=zeros:1200 {flags}"), &text);
        assert!(output.status.success(), "{}", stderr(&output));
        let prints = stdout(&output).lines().filter(|line| line.len() >= format.len());
        (prints.count(), stderr(&output).contains("64 MiB of text"))
    };
    assert_eq!(
        ["--groups 300", "--groups 300 --invocation 7"].map(printed_and_warned),
        [(1024, true), (1, false)]
    );
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn an_endless_loop_and_a_crash_in_a_driver_are_errors() {
    let endless = HALVINGS.replace("OpShiftRightLogical _ %n 1", "OpAtomicOr %uint %slot Device None 2");
    let output = Device::Driver.spvasm("run - --timeout 1.5", endless);
    assert_eq!(
        (output.status.code(), stderr(&output).lines().next()),
        (Some(1), Some("error: the run has timed out after 1.5 s"))
    );
    let wild = KERNEL.replace(
        "OpInBoundsPtrAccessChain _ %numbers %index",
        "OpConvertUToPtr %_ptr_CrossWorkgroup_float %index",
    );
    let output = Device::Driver.spvasm(&format!("{PATIENT} -"), wild);
    assert!(
        output.status.code() == Some(1) && stderr(&output).starts_with("error: the driver has crashed"),
        "{}",
        stderr(&output)
    );
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn a_rust_test_can_use_both_drivers_through_the_command() {
    let runner = Device::Driver.runner().isolate(super::SPVASM, std::time::Duration::from_secs(300));
    assert_eq!(
        runner.clone().set("data", "4..8").run_file("shader", HALVINGS).unwrap().value("data").unwrap(),
        json!([2, 2, 2, 2])
    );
    let bytes =
        runner.set("numbers", json!([4])).run_file("kernel", KERNEL).unwrap().bytes("numbers").unwrap();
    assert_eq!(support::words_of(&bytes), [5_f32.to_bits()]);
    let listed = spvasm(&format!("{PATIENT} --list-devices"), "");
    assert!(stdout(&listed).contains("\nVulkan 0: ") && stdout(&listed).contains("\nOpenCL 0: "));
}
