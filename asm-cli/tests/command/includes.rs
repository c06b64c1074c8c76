//! Texts that include other files.

use std::fs;

use crate::support::run;
use crate::{command, folder_with, stderr};

const MAIN: &[u8] =
    b"; spvasm: --infer --include part.spvasm\nOpCapability Linkage  %Outer = OpTypeStruct %Inner";
const PART: &[u8] = b"%Inner = OpTypeStruct %u32\n";

#[test]
fn each_command_follows_an_include() {
    let folder = folder_with(&[("main.spvasm", MAIN), ("part.spvasm", PART)]);
    let commands =
        ["as main.spvasm", "check main.spvasm", "info main.spvasm", "link --create-library main.spvasm"];
    for arguments in commands {
        let output = run(&mut command(folder.path(), arguments), b"");
        assert!(output.status.success(), "{arguments}: {}", stderr(&output));
    }
    fs::write(folder.path().join("part.spvasm"), "\n%Inner = OpTypeStruct %u23").unwrap();
    for arguments in commands {
        let output = run(&mut command(folder.path(), arguments), b"");
        assert!(stderr(&output).contains("--> part.spvasm:2:23"), "{arguments}: {}", stderr(&output));
    }
}

#[test]
fn an_output_cannot_replace_a_part() {
    let folder = folder_with(&[("main.spvasm", MAIN), ("part.spvasm", PART)]);
    for start in ["as", "legalize", "link --create-library"] {
        let output = run(&mut command(folder.path(), &format!("{start} main.spvasm -o part.spvasm")), b"");
        assert!(!output.status.success(), "{start}");
        assert_eq!(fs::read(folder.path().join("part.spvasm")).unwrap(), PART);
    }
}

#[test]
fn a_part_in_a_folder_is_no_module_of_its_own() {
    let folder = folder_with(&[("main.spvasm", MAIN), ("part.spvasm", PART)]);
    let spvasm = |arguments| run(&mut command(folder.path(), arguments), b"");
    for arguments in ["check .", "info .", "as . --out-dir .out"] {
        let output = spvasm(arguments);
        assert_eq!((output.status.success(), stderr(&output)), (true, ""), "{arguments}");
    }
    assert_eq!(fs::read_dir(folder.path().join(".out")).unwrap().count(), 1);
    assert!(!spvasm("check main.spvasm part.spvasm").status.success());
}

#[test]
fn a_cycle_of_parts_in_a_folder_is_reported() {
    let folder = folder_with(&[
        ("a.spvasm", b"; spvasm: --include b.spvasm"),
        ("b.spvasm", b"; spvasm: --include a.spvasm"),
    ]);
    let output = run(&mut command(folder.path(), "check ."), b"");
    assert!(
        !output.status.success() && stderr(&output).contains("include each other"),
        "{}",
        stderr(&output)
    );
}

#[test]
fn standard_input_includes_nothing() {
    let folder = folder_with(&[("part.spvasm", PART)]);
    let output = run(&mut command(folder.path(), "as - -o -"), MAIN);
    assert!(stderr(&output).contains("this text is no file"), "{}", stderr(&output));
}
