//! `spvasm diff`: its files, exit codes and colours.

use crate::support::{SUM, run};
use crate::{command, folder_with, spvasm, stderr};

#[test]
fn the_exit_code_tells_equal_from_different_from_trouble() {
    let (binary, words) = (spvasm("as -o -", SUM).stdout, spvasm("as --emit hex -o -", SUM).stdout);
    let (saved, other) =
        (format!("\u{feff}{}", SUM.replace('\n', "\r\n")), SUM.replace("OpULessThan", "OpSLessThan"));
    let files: [(&str, &[u8]); 5] = [
        ("text", saved.as_bytes()),
        ("binary", &binary),
        ("words", &words),
        ("other", other.as_bytes()),
        ("broken", b"OpNope"),
    ];
    let folder = folder_with(&files);
    let diff =
        |arguments: &str| run(&mut command(folder.path(), &format!("diff {arguments}")), SUM.as_bytes());
    for (code, all) in [
        (0, &["text binary", "words text", "- binary"][..]),
        (1, &["text other", "other binary"]),
        (2, &["text broken", "absent text", "- -", "text", "text ."]),
    ] {
        for (arguments, output) in all.iter().map(|arguments| (arguments, diff(arguments))) {
            assert_eq!(output.status.code(), Some(code), "{arguments}");
            assert_eq!(
                (output.stdout.is_empty(), stderr(&output).is_empty()),
                (code != 1, code != 2),
                "{arguments}"
            );
        }
    }
    let shown = |arguments| String::from_utf8(diff(arguments).stdout).unwrap();
    assert!(shown("binary other").contains("\n-%more = OpULessThan %bool %counter %limit\n"));
    assert!(shown("--color text other").contains("\x1b[32m+%more = OpSLessThan"));
    assert!(!shown("--color --no-color text other").contains('\x1b'));
}
