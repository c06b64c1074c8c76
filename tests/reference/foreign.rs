//! What glslang and `spirv-dis` really print, where a binary or a plain text is due.

use std::fs;

use spirv_asm::{Disassembler, assemble};

use crate::support::{root, tool};

/// What glslang prints, and the file that it writes.
fn glslang(flags: &[&str]) -> (Vec<u8>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let (source, output) = (root().join("tests/reference/shaders/lights.frag"), folder.path().join("out"));
    let files = [source.to_str().unwrap(), "-o", output.to_str().unwrap()];
    (tool("glslang", &[&["-V"], flags, &files].concat(), b"").unwrap(), fs::read(&output).unwrap())
}

#[test]
#[ignore = "needs glslang and SPIRV-Tools"]
fn the_word_lists_of_glslang_are_read_as_its_binary() {
    let expected = String::from_utf8(tool("spirv-dis", &["-"], &glslang(&[]).1).unwrap()).unwrap();
    for flags in [&["-x"][..], &["--vn", "lights"]] {
        assert_eq!(Disassembler::new().disassemble_bytes(&glslang(flags).1).unwrap().text(), expected);
    }
}

#[test]
#[ignore = "needs glslang and SPIRV-Tools"]
fn real_listings_get_one_error_that_names_them() {
    let printed = |flag| tool("spirv-dis", &[flag, "-"], &glslang(&["-g"]).1).unwrap();
    for (text, cause) in [
        (glslang(&["-H"]).0, "`glslang -H`"),
        (glslang(&["-H", "-g"]).0, "`glslang -H`"),
        (printed("--color"), "colour codes"),
        (printed("--raw-id").repeat(2), "a second module"),
    ] {
        let error = assemble(text).unwrap_err();
        assert!(matches!(error.diagnostics(), [only] if only.message().contains(cause)), "{error}");
    }
}
