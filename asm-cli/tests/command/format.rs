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

fn utf16(text: &[u8], to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}; é😀\r\n", str::from_utf8(text).unwrap()).encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn utf16_keeps_its_encoding_and_its_byte_order() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let loose = utf16(LOOSE, to_bytes);
        let tidy = utf16(TIDY, to_bytes);
        assert_eq!(spvasm("fmt", &loose).stdout, tidy);
        let folder = folder_with(&[("wide", &loose)]);
        assert!(run(&mut command(folder.path(), "fmt wide"), b"").status.success());
        assert_eq!(fs::read(folder.path().join("wide")).unwrap(), tidy);
    }
}

#[test]
fn damaged_utf16_is_refused_and_stays_as_it_is() {
    let lone_surrogate = [b';', 0, 0x3d, 0xd8, b'\n', 0];
    for ending in [&lone_surrogate[..], b";"] {
        let damaged = [&utf16(LOOSE, u16::to_le_bytes), ending].concat();
        let folder = folder_with(&[("wide", &damaged)]);
        for arguments in ["fmt wide", "as wide"] {
            let output = run(&mut command(folder.path(), arguments), b"");
            assert!(output.status.code() == Some(1) && stderr(&output).contains("UTF-16"), "{arguments}");
        }
        assert_eq!(fs::read(folder.path().join("wide")).unwrap(), damaged);
    }
}

#[test]
fn hard_links_stay_one_file() {
    let shrinking = [LOOSE, b";", &[b' '; 100]].concat();
    for (loose, tidy) in [(LOOSE, TIDY), (&shrinking, &[TIDY, b";\r\n"].concat())] {
        for arguments in ["fmt first", "fmt first second"] {
            let folder = folder_with(&[("first", loose)]);
            let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
            fs::hard_link(&first, &second).unwrap();
            assert!(run(&mut command(folder.path(), arguments), b"").status.success());
            assert_eq!(fs::read(&second).unwrap(), tidy);
            fs::write(&second, "edited").unwrap();
            assert_eq!(fs::read(&first).unwrap(), b"edited");
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}
