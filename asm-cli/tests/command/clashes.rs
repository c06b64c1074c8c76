//! No output destroys an input or another output.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::device::{Device, on_each_device};
use crate::running::without_drivers;
use crate::support::SUM;
use crate::{command, folder_with, spvasm, stderr};

/// `hard-text` and `hard-binary` are hard links, and `out.spv` holds text.
fn inputs() -> TempDir {
    let binary = spvasm("as -o -", SUM).stdout;
    let folder = folder_with(&[
        ("text", SUM.as_bytes()),
        ("out.spv", SUM.as_bytes()),
        ("binary", &binary),
        ("words.h", &spvasm("as --emit hex -o -", SUM).stdout),
        ("library", b"OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450"),
        ("expected", &[0; 256]),
        ("commented", format!("{SUM}; spvasm run: --link library --expect data=@expected").as_bytes()),
    ]);
    for (file, link) in [("text", "hard-text"), ("binary", "hard-binary"), ("text", "text.spv")] {
        fs::hard_link(folder.path().join(file), folder.path().join(link)).unwrap();
    }
    folder
}

fn contents(folder: &Path) -> BTreeMap<OsString, Option<Vec<u8>>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).ok())).collect()
}

fn assert_refused(folder: &TempDir, command: &mut Command) {
    let before = contents(folder.path());
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {}", stderr(&output));
    assert!(stderr(&output).contains("would replace"), "{command:?}: {}", stderr(&output));
    assert!(contents(folder.path()) == before, "{command:?}");
}

#[test]
fn an_output_that_is_an_input_is_bad_usage() {
    let folder = inputs();
    for arguments in [
        "as text -o text",
        "as text -o ./text --emit text",
        "as text -o hard-text --emit hex",
        "as out.spv",
        "as --arrange library text -o text",
        "as text --out-dir .",
        "legalize text -o text",
        "legalize binary -o binary --emit text",
        "legalize binary -o hard-binary --emit hex",
        "legalize words.h -o words.h",
        "link binary library -o library",
        "link out.spv",
        "link binary -o binary --emit text",
        "dis binary -o binary",
        "dis binary -o hard-binary",
        "dis words.h -o words.h",
        "run text --save data=text",
        "run text --save data=hard-text",
        "run binary --save 0.0=binary",
        "run text --link library --save data=library",
        "run text --expect data=@expected --save data=expected",
        "run commented --save data=library",
        "run commented --save data=expected",
        "run text --save data=new --save 0.0=./new",
        "run commented --save data=text --save 0.0=hard-text",
    ] {
        assert_refused(&folder, &mut without_drivers(folder.path(), arguments));
    }
}

#[test]
fn a_redirected_stream_counts_as_its_file() {
    let folder = inputs();
    for (arguments, input) in [
        ("as -o text", "text"),
        ("as", "out.spv"),
        ("legalize - -o hard-text", "text"),
        ("link binary - -o library", "library"),
        ("dis -o binary", "binary"),
        ("run - --save data=text", "text"),
    ] {
        let input = File::open(folder.path().join(input)).unwrap();
        assert_refused(&folder, without_drivers(folder.path(), arguments).stdin(input));
    }
    for (arguments, output) in
        [("as text -o -", "text"), ("dis binary", "binary"), ("link binary -o -", "binary")]
    {
        let output = File::options().append(true).open(folder.path().join(output)).unwrap();
        assert_refused(&folder, command(folder.path(), arguments).stdout(output));
    }
}

#[test]
fn a_binary_may_replace_a_binary() {
    let folder = inputs();
    let expected = command(folder.path(), "link binary -o -").output().unwrap().stdout;
    for arguments in ["link binary -o binary", "legalize binary -o hard-binary"] {
        assert!(command(folder.path(), arguments).status().unwrap().success(), "{arguments}");
        assert_eq!(fs::read(folder.path().join("binary")).unwrap(), expected);
    }
}

#[test]
fn outputs_under_a_folder_may_not_be_hard_links_of_each_other() {
    let folder = inputs();
    fs::hard_link(folder.path().join("binary"), folder.path().join("library.spv")).unwrap();
    fs::hard_link(folder.path().join("binary"), folder.path().join("commented.spv")).unwrap();
    let output = command(folder.path(), "as library commented --out-dir .").output().unwrap();
    assert!(output.status.code() == Some(2) && stderr(&output).contains("would both be written"));
}

#[test]
#[cfg(unix)]
fn symbolic_links_and_the_names_of_the_reference_tools_change_nothing() {
    use std::os::unix::fs::symlink;
    use std::os::unix::process::CommandExt;

    let folder = inputs();
    for (target, link) in [("text", "soft"), (".", "here"), ("new", "dangling")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    for (name, arguments) in [
        ("spvasm", "as text -o soft"),
        ("spvasm", "as soft -o here/text"),
        ("spvasm", "run text --save data=dangling --save data=here/new"),
        ("spirv-as", "text -o text"),
        ("spirv-as", "out.spv"),
        ("spirv-dis", "binary -o here/binary"),
        ("spirv-link", "binary text -o soft"),
    ] {
        assert_refused(&folder, without_drivers(folder.path(), arguments).arg0(name));
    }
}

on_each_device!(a_saved_buffer_may_replace_the_file_that_it_was_set_from, driver: "needs a Vulkan driver");
fn a_saved_buffer_may_replace_the_file_that_it_was_set_from(device: Device) {
    let halvings = include_bytes!("../../../examples/halvings.spvasm");
    let folder = folder_with(&[("in", halvings), ("state", &crate::bytes_of(&[2, 4, 8, 16]))]);
    let mut step = device.command(folder.path(), "run in --no-expect --set data=@state --save data=state");
    assert!(step.output().unwrap().status.success());
    assert_eq!(fs::read(folder.path().join("state")).unwrap(), crate::bytes_of(&[1, 2, 3, 4]));
}
