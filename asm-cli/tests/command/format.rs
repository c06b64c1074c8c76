//! `spvasm fmt`.

use std::fs::{self, File};
use std::time::SystemTime;

use crate::support::{bytes_of, run};
use crate::{SHADER, command, folder_with, spvasm, stderr};

const LOOSE: &[u8] = b"; note\r\n%t  =  OpTypeBool OpNop\r\n";
const TIDY: &[u8] = b"; note\r\n          %t = OpTypeBool\r\n               OpNop\r\n";

#[test]
fn standard_input_goes_to_standard_output() {
    for (arguments, text) in [("fmt", LOOSE), ("fmt -", LOOSE), ("fmt", TIDY)] {
        let output = spvasm(arguments, text);
        assert_eq!((output.status.code(), &output.stdout[..], stderr(&output)), (Some(0), TIDY, ""));
    }
}

#[test]
fn files_are_formatted_in_place_and_a_bad_one_stops_no_other() {
    let binary = bytes_of(&SHADER);
    let folder =
        folder_with(&[("loose", LOOSE), ("tidy", TIDY), ("binary", &binary), ("glsl", b"#version 450")]);
    let path = |name| folder.path().join(name);
    File::options().write(true).open(path("tidy")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let output = run(&mut command(folder.path(), "fmt absent binary glsl loose tidy"), b"");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert_eq!(stderr(&output).lines().filter(|line| line.starts_with("error")).count(), 3);
    let contents = ["loose", "tidy", "binary", "glsl"].map(|name| fs::read(path(name)).unwrap());
    assert_eq!(contents, [TIDY, TIDY, &binary, b"#version 450"]);
    assert_eq!(fs::metadata(path("tidy")).unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
}

#[test]
fn check_names_the_first_line_that_would_change_and_writes_nothing() {
    let folder = folder_with(&[("loose", LOOSE), ("tidy", TIDY), ("old", b"; a\r; b\rOpNop\r")]);
    let output = run(&mut command(folder.path(), "fmt --check loose tidy old -"), LOOSE);
    let expected =
        ["loose:2", "old:3", "<stdin>:2"].map(|place| format!("error: {place}: the text is not formatted\n"));
    assert_eq!(
        (output.status.code(), output.stdout.len(), stderr(&output)),
        (Some(1), 0, &*expected.concat())
    );
    assert_eq!(fs::read(folder.path().join("loose")).unwrap(), LOOSE);
    assert!(run(&mut command(folder.path(), "fmt --check tidy"), b"").status.success());
}

#[test]
fn a_line_that_does_not_parse_gets_a_warning() {
    let output = spvasm("fmt", "OpNop\n OpNope  1\n");
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(0), &b"               OpNop\n OpNope  1\n"[..])
    );
    assert!(stderr(&output).starts_with("warning: <stdin>:2: "));
}

#[test]
fn utf16_becomes_utf8() {
    let text = format!("\u{feff}{}", str::from_utf8(LOOSE).unwrap());
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let output = spvasm("fmt", Vec::from_iter(text.encode_utf16().flat_map(to_bytes)));
        assert_eq!(output.stdout, TIDY);
    }
}
