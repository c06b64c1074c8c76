//! Which device a run takes, and what it says about that.

use std::process::Output;

use serde_json::Value;

use crate::device::Device;
use crate::running::{HALVINGS, KERNEL, PATIENT, refusal, stdout, without_drivers};
use crate::support::run;
use crate::{command, folder_with, spvasm, stderr};

const ON_EXECUTOR: &str = "note: ran on the built-in executor\n";
const HALVED: &str = "data: array<u32, 4> = [0, 3, 4, 9]\n";
const LACK: &str =
    "the built-in executor cannot run the capability `CooperativeMatrixPerElementOperationsNV`";

/// Its last line, 28, declares a capability that lavapipe has and the executor lacks.
fn with_vendor_capability() -> String {
    format!("{HALVINGS}OpCapability CooperativeMatrixPerElementOperationsNV")
}

/// `default` is the value of `SPVASM_DEVICE`.
fn run_without_drivers(text: &str, flags: &str, default: Option<&str>) -> Output {
    let folder = folder_with(&[("in", text.as_bytes())]);
    let mut command = without_drivers(folder.path(), format!("run in {flags}").trim());
    run(command.envs(default.map(|device| ("SPVASM_DEVICE", device))), b"")
}

/// A driver's name as a run gives it: its line in `--list-devices`, without the sizes of its subgroups.
pub fn first_listed(api: &str) -> String {
    let listed = spvasm(&format!("{PATIENT} --list-devices"), "");
    let name = stdout(&listed).lines().find_map(|line| line.strip_prefix(&format!("{api} 0: "))).unwrap();
    name.split_once(", subgroups of").map_or(name.into(), |(start, _)| format!("{start})"))
}

#[test]
fn the_executor_is_the_default_and_says_so_on_standard_error() {
    for (text, buffer) in [(HALVINGS, HALVED), (KERNEL, "numbers: array<f32, 4> = [5.0, 3.0, 5.0, 3.25]\n")] {
        for default in [None, Some(""), Some("builtin")] {
            let output = run_without_drivers(text, "", default);
            assert_eq!(
                (output.status.code(), stdout(&output), stderr(&output)),
                (Some(0), buffer, ON_EXECUTOR)
            );
        }
    }
    let output = run_without_drivers(HALVINGS, "--json --message-format json", None);
    let note: Value = serde_json::from_str(stderr(&output)).unwrap();
    assert_eq!([&note["severity"], &note["message"]], ["note", "ran on the built-in executor"]);
}

#[test]
fn a_failed_run_says_what_it_ran_on_and_a_refused_one_does_not() {
    for flags in ["--expect data[0]=1", "--groups 2"] {
        let output = run_without_drivers(HALVINGS, flags, None);
        assert!(!output.status.success() && stderr(&output).ends_with(ON_EXECUTOR), "{}", stderr(&output));
    }
    assert!(!refusal("--watch %absent", HALVINGS).contains("ran on"));
}

#[test]
fn the_flag_wins_over_a_comment_and_that_over_the_variable() {
    let runs_on_executor = |flags: &str, comment: Option<&str>, default| {
        let comment = comment.map(|device| format!("; spvasm run: --device {device}")).unwrap_or_default();
        let output = run_without_drivers(&format!("{HALVINGS}{comment}"), flags, default);
        let has_run = stderr(&output) == ON_EXECUTOR;
        assert!(has_run || !stderr(&output).contains("ran on the built-in"), "{}", stderr(&output));
        has_run
    };
    for driver in ["driver", "0", "llvmpipe"] {
        assert!(!runs_on_executor("", None, Some(driver)));
        assert!(runs_on_executor("", Some("builtin"), Some(driver)));
        assert!(!runs_on_executor("", Some(driver), Some("builtin")));
        assert!(runs_on_executor("--device builtin", Some(driver), Some(driver)));
        assert!(!runs_on_executor(&format!("--device {driver}"), Some("builtin"), Some("builtin")));
    }
}

#[test]
#[ignore = "needs lavapipe and an OpenCL driver"]
fn a_driver_is_chosen_by_its_kind_its_number_or_its_name() {
    let folder = folder_with(&[("shader", HALVINGS.as_bytes()), ("kernel", KERNEL.as_bytes())]);
    let note = |arguments: &str, default: &str| {
        let mut command = command(folder.path(), &format!("{PATIENT} {arguments}"));
        let output = run(command.env("SPVASM_DEVICE", default), b"");
        assert!(output.status.success(), "{}", stderr(&output));
        stderr(&output).to_owned()
    };
    let on_vulkan = format!("note: ran on {}\n", first_listed("Vulkan"));
    for device in ["driver", "0", "llvmpipe"] {
        assert_eq!(note("shader", device), on_vulkan);
        assert_eq!(note(&format!("shader --device {device}"), "builtin"), on_vulkan);
    }
    assert_eq!(note("kernel", "driver"), format!("note: ran on {}\n", first_listed("OpenCL")));
}

#[test]
#[cfg(target_os = "linux")]
fn the_executor_is_listed_without_any_driver() {
    let output = run(&mut without_drivers(folder_with(&[]).path(), "run --list-devices"), b"");
    assert_eq!(
        (output.status.code(), stdout(&output)),
        (Some(0), "builtin: the built-in executor, with subgroups of 1 to 128\n")
    );
    assert_eq!(stderr(&output).matches("warning: ").count(), 2, "{}", stderr(&output));
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_what_the_executor_lacks_is_unsupported() {
    let text = with_vendor_capability();
    let error = refusal("", &text);
    assert!(error.starts_with(&format!("error[unsupported]: {LACK}\n  --> in:28:1")), "{error}");
    assert!(error.contains("a driver might run it") && !error.contains("ran on"), "{error}");

    let folder = folder_with(&[("lacked", text.as_bytes()), ("plain", HALVINGS.as_bytes())]);
    let output = run(&mut without_drivers(folder.path(), "run lacked plain"), b"");
    let expected = format!(
        "skipped lacked: {LACK} (line 28)\n passed plain\n{ON_EXECUTOR}note: 1 passed, 0 failed, 1 skipped\n"
    );
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), expected.as_str()));
}

#[test]
fn insisting_on_the_executor_tries_no_driver() {
    let output = Device::BuiltIn.spvasm("run -", with_vendor_capability());
    assert_eq!((output.status.code(), stdout(&output)), (Some(1), ""));
    let error = stderr(&output);
    assert!(
        error.starts_with(&format!("error[unsupported]: {LACK}")) && !error.contains("driver"),
        "{error}"
    );
}

#[test]
#[ignore = "needs lavapipe"]
fn what_the_executor_lacks_goes_to_a_driver_with_a_warning() {
    let (text, driver) = (with_vendor_capability(), first_listed("Vulkan"));
    let output = spvasm(&format!("{PATIENT} -"), &text);
    let expected = format!(
        "warning: {LACK} (line 28), so a driver runs this, and no race or undefined value is looked for\nnote: ran on {driver}\n"
    );
    assert_eq!(
        (output.status.code(), stdout(&output), stderr(&output)),
        (Some(0), HALVED, expected.as_str())
    );

    let folder = folder_with(&[("lacked", text.as_bytes()), ("plain", HALVINGS.as_bytes())]);
    let output = run(&mut command(folder.path(), &format!("{PATIENT} lacked plain")), b"");
    for note in [&format!("1 ran on {driver}"), "1 ran on the built-in executor", "2 passed"] {
        assert!(stderr(&output).contains(&format!("\nnote: {note}")), "{}", stderr(&output));
    }

    let neither = spvasm(&format!("{PATIENT} - --subgroup-size 256 --no-skip"), HALVINGS);
    for reason in ["the built-in executor cannot run subgroups of 256", "cannot have subgroups of 256"] {
        assert!(!neither.status.success() && stderr(&neither).contains(reason), "{}", stderr(&neither));
    }
}

#[test]
fn a_subgroup_of_the_executor_has_any_listed_size_and_32_by_default() {
    let text =
        HALVINGS.replace("OpStore %slot %steps", "%size = OpLoad _ %gl_SubgroupSize  OpStore %slot %size");
    let chosen = (0..=7).map(|power| (format!("--subgroup-size {}", 1 << power), 1 << power));
    for (flags, size) in chosen.chain([(String::new(), 32)]) {
        let output = run_without_drivers(&text, &format!("--expect data=fill:4:{size} {flags}"), None);
        assert_eq!(stderr(&output), ON_EXECUTOR, "{flags}");
    }
}

#[test]
fn memory_past_a_limit_of_the_executor_is_refused_before_the_run() {
    let with_variable = |class: &str, words: u32| {
        let variable = format!("%big = OpVariable %_ptr_{class}__arr_uint_uint_{words} {class}");
        let store = "%cell = OpAccessChain _ %big %n  OpStore %cell 1  OpReturn";
        format!("{}{variable}", HALVINGS.replace("OpReturn", store))
    };
    let cases = [
        ("", with_variable("Workgroup", 1 << 29), "at least 2048 MiB, which is past its limit of 1024 MiB"),
        ("", with_variable("Private", 1 << 29), "which is past its limit of 1024 MiB"),
        // One invocation's 512 MiB would fit, and those of the workgroup's four do not.
        ("", with_variable("Private", 1 << 27), "which is past its limit of 1024 MiB"),
        ("--local 65537 --groups 1", KERNEL.into(), "65537 invocations, which is past its limit of 65536"),
    ];
    for (flags, text, reason) in cases {
        let error = refusal(&format!("--device builtin {flags}"), &text);
        assert!(error.starts_with("error[unsupported]") && error.contains(reason), "{reason}: {error}");
    }
    let buffers = refusal("--device builtin --set data=zeros:268435457", HALVINGS);
    assert!(buffers.contains("limit of 1 GiB"), "{buffers}");
    assert_eq!(stdout(&run_without_drivers(&with_variable("Workgroup", 1 << 20), "", None)), HALVED);
}
