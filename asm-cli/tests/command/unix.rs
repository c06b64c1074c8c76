//! What needs Unix: links, file modes, devices, pipes and scripts.

use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use super::*;

#[test]
fn under_the_names_of_the_reference_tools_it_is_those_tools() {
    let folder = tempdir().unwrap();
    let tool = |name: &str, arguments: &[&str], input: &[u8]| {
        let _ = symlink(SPVASM, folder.path().join(name));
        run(Command::new(folder.path().join(name)).args(arguments), input).stdout
    };
    let module = tool(
        "spirv-as",
        &["", "--target-env", "vulkan1.1spv1.5", "-o", "-", "--", "-"],
        b"; spvasm: --only-a-comment\nOpCapability Shader",
    );
    assert_eq!(support::words_of(&module)[1..3], [0x0001_0300, 0x0007_0000]);
    assert!(
        String::from_utf8(tool("spirv-dis", &["--raw-id"], &module))
            .unwrap()
            .contains("Khronos SPIR-V Tools Assembler; 0")
    );
    assert_eq!(
        tool("spirv-dis", &["--no-header=true", "--no-indent", "--offsets=false"], &module),
        b"OpCapability Shader\n"
    );
}

#[test]
fn the_case_of_a_reference_tools_name_does_not_matter() {
    use std::os::unix::process::CommandExt;

    for (name, tool) in
        [("SPIRV-AS.EXE", "spirv-as"), ("Spirv-Dis.exe", "spirv-dis"), ("SPIRV-LINK", "spirv-link")]
    {
        let version = Command::new(SPVASM).arg0(name).arg("--version").output().unwrap().stdout;
        assert!(version.starts_with(tool.as_bytes()), "{name}");
    }
}

#[test]
fn under_the_name_spirv_link_it_is_that_tool() {
    let folder = link::inputs("link-once-function-in-both");
    symlink(SPVASM, folder.path().join("spirv-link")).unwrap();
    let mut tool = Command::new(folder.path().join("spirv-link"));
    let output =
        run(tool.current_dir(folder.path()).args(["--create-library=true", "a", "b", "-o", "-"]), b"");
    let text = spirv_asm_core::disassemble(&support::words_of(&output.stdout)).unwrap();
    assert!(text.contains("Khronos SPIR-V Tools Linker; 0") && text.contains("\"fourth\" Export"));
}

#[test]
fn a_validator_that_refuses_its_flags_blames_no_line() {
    let folder =
        folder_with(&[("spirv-val", b"#!/bin/sh\necho \"error: Unrecognized target env: $2\" >&2; exit 1")]);
    fs::set_permissions(folder.path().join("spirv-val"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut check = command(folder.path(), "check --validate --target-env vulkan1.1 -");
    let output = run(check.env("PATH", folder.path()), SUM.as_bytes());
    assert!(stderr(&output).starts_with("error: spirv-val ended with"), "{}", stderr(&output));
    assert!(stderr(&output).ends_with("Unrecognized target env: vulkan1.1\n"));
}

#[test]
fn a_link_and_its_files_mode_survive() {
    let folder = folder_with(&[("real", b"old")]);
    let (real, link) = (folder.path().join("real"), folder.path().join("out.spv"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", &link).unwrap();
    run(&mut command(folder.path(), "as"), b"OpCapability Shader");
    assert!(link.is_symlink());
    assert_eq!(
        (fs::read(&real).unwrap(), fs::metadata(&real).unwrap().permissions().mode() & 0o777),
        (bytes_of(&SHADER), 0o640)
    );
}

#[test]
fn devices_and_pipes_are_written_and_a_failed_write_is_an_error() {
    assert!(spvasm("as -o /dev/null", "OpNop").status.success());
    assert_eq!(spvasm("as -o /dev/stdout", "OpCapability Shader").stdout, bytes_of(&SHADER));

    let folder = folder_with(&[("out.spv", b"old")]);
    let mut limited = Command::new("sh");
    limited.current_dir(folder.path()).args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" as", SPVASM]);
    assert_eq!(run(&mut limited, b"OpNop").status.code(), Some(1));
    assert_eq!(
        (fs::read(folder.path().join("out.spv")).unwrap(), fs::read_dir(folder.path()).unwrap().count()),
        (b"old".into(), 1)
    );
}

#[test]
fn a_closed_pipe_ends_the_disassembly_quietly() {
    let folder = folder_with(&[("long.spv", &bytes_of(&[&SHADER[..], &[0x0001_0000; 100_000]].concat()))]);
    let mut child =
        command(folder.path(), "dis long.spv").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 8]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), ""));
}
