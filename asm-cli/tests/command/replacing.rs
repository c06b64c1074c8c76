//! Writing an output on Unix changes the contents of its file, and nothing else.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Output};

use crate::support::{bytes_of, run};
use crate::{SHADER, SPVASM, command, folder_with, stderr};

const TEXT: &[u8] = b"OpCapability Shader";

/// `$0` is the command.
fn shell(folder: &Path, script: &str) -> Output {
    run(Command::new("sh").current_dir(folder).args(["-c", script, SPVASM]), b"")
}

#[test]
fn other_hard_links_get_the_new_contents() {
    for old in [&b"short"[..], &[b'x'; 100]] {
        let folder = folder_with(&[("out.spv", old)]);
        let link = folder.path().join("link");
        fs::hard_link(folder.path().join("out.spv"), &link).unwrap();
        assert!(run(&mut command(folder.path(), "as"), TEXT).status.success());
        assert_eq!(fs::read(&link).unwrap(), bytes_of(&SHADER));
        assert_eq!(fs::metadata(&link).unwrap().nlink(), 2);
    }
}

#[test]
fn a_failed_write_leaves_a_text_with_hard_links_whole() {
    let text = "OpNop\n".repeat(80);
    let folder = folder_with(&[("first", text.as_bytes())]);
    fs::hard_link(folder.path().join("first"), folder.path().join("second")).unwrap();
    // The old text fits into one block, and the formatted one does not.
    let output = shell(folder.path(), "trap '' XFSZ; ulimit -f 1; exec \"$0\" fmt first");
    assert!(output.status.code() == Some(1) && stderr(&output).contains("cannot write first"));
    assert_eq!(fs::read_to_string(folder.path().join("second")).unwrap(), text);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs a temporary directory with extended attributes"]
fn extended_attributes_stay() {
    let folder = folder_with(&[("out.spv", b"old")]);
    let output = folder.path().join("out.spv");
    xattr::set(&output, "user.origin", b"kept").unwrap();
    assert!(run(&mut command(folder.path(), "as"), TEXT).status.success());
    assert_eq!(fs::read(&output).unwrap(), bytes_of(&SHADER));
    assert_eq!(xattr::get(&output, "user.origin").unwrap().unwrap(), b"kept");
}

#[test]
#[ignore = "needs root, to give a file away"]
fn the_owner_and_the_group_stay() {
    let folder = folder_with(&[("out.spv", b"old")]);
    let output = folder.path().join("out.spv");
    std::os::unix::fs::chown(&output, Some(1234), Some(5678)).unwrap();
    assert!(run(&mut command(folder.path(), "as"), TEXT).status.success());
    assert_eq!(fs::read(&output).unwrap(), bytes_of(&SHADER));
    let metadata = fs::metadata(&output).unwrap();
    assert_eq!([metadata.uid(), metadata.gid()], [1234, 5678]);
}

#[test]
fn a_descriptor_keeps_what_its_file_holds() {
    for script in [
        "printf '<' > log; \"$0\" as in -o /dev/stdout >> log; printf '>' >> log",
        "printf '<' > log; \"$0\" as in -o /dev/stderr 2>> log; printf '>' >> log",
        "printf '<' > log; \"$0\" as in -o /dev/fd/3 3>> log; printf '>' >> log",
        "{ printf '<'; \"$0\" as in -o /dev/stdout; printf '>'; } > log",
    ] {
        let folder = folder_with(&[("in", TEXT)]);
        shell(folder.path(), script);
        let expected = [&b"<"[..], &bytes_of(&SHADER), b">"].concat();
        assert_eq!(fs::read(folder.path().join("log")).unwrap(), expected, "{script}");
    }
}

#[test]
fn a_descriptor_is_not_formatted_in_place() {
    let folder = folder_with(&[("in", TEXT)]);
    let output = shell(folder.path(), "\"$0\" fmt /dev/stdin < in");
    assert!(output.status.code() == Some(1) && stderr(&output).contains("`spvasm fmt -`"));
    assert_eq!(fs::read(folder.path().join("in")).unwrap(), TEXT);
}
