//! `--infer`, the `; spvasm:` line and `--emit`.

use std::fs;

use crate::support::{bytes_of, files_in, root, run, spirv_as, words_of};
use crate::{command, folder_with, spvasm, stderr};

const BARE: &str = "OpEntryPoint Vertex %main \"main\"\n%main = OpFunction %void None _\n\
    %size = OpCopyObject %float 1\n%size = OpFMul _ %size 2\nOpStore %gl_PointSize %size\nOpReturn\nOpFunctionEnd\n";

#[test]
fn the_flag_and_the_comment_do_the_same_and_the_flag_wins() {
    let commented = format!("; spvasm: --infer --target-env vulkan1.1\n{BARE}");
    let words = spvasm("as -o - --infer --target-env vulkan1.1", BARE).stdout;
    assert_eq!(words_of(&words)[1], 0x0001_0300);
    assert_eq!(spvasm("as -o -", &commented).stdout, words);
    assert_eq!(spvasm("legalize -o -", &commented).stdout, words);
    assert_eq!(words_of(&spvasm("as -o - --target-env vulkan1.2", &commented).stdout)[1], 0x0001_0500);
    let code = |arguments, text: &str| spvasm(arguments, text).status.code().unwrap();
    assert_eq!([code("check --infer -", BARE), code("check -", &commented)], [0, 0]);
    assert_eq!(
        [code("check -", BARE), code("check --infer=false -", &commented), code("as", "; spvasm: --nothing")],
        [1, 1, 1]
    );
}

#[test]
fn a_no_break_space_does_not_hide_the_comment() {
    let module = spvasm("as -o -", "; \u{a0} spvasm: --target-env vulkan1.1\nOpNop").stdout;
    assert_eq!(words_of(&module)[1], 0x0001_0300);
}

#[test]
fn emitted_text_keeps_the_names_and_needs_no_option() {
    let folder = folder_with(&[("a.spvasm", BARE.as_bytes())]);
    let text =
        String::from_utf8(run(&mut command(folder.path(), "as --infer --emit text a.spvasm"), b"").stdout)
            .unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert!(
        text.contains("%size_0 = OpFMul %float %float_1 %float_2\n") && !text.contains("OpName"),
        "{text}"
    );
    let binary = spvasm("as --infer -o -", BARE).stdout;
    assert_eq!(spvasm("as -o -", text).stdout, binary);
    assert_eq!(spvasm("legalize --emit text", &binary).stdout, spvasm("dis", &binary).stdout);
}

#[test]
fn emitted_names_stay_apart_whatever_the_text_calls_its_ids() {
    let text = "%2 = OpTypeBool\n%bool = OpTypeInt 32 0\n%1 = OpTypeFloat 32\n%x = OpTypeVector %1 2\n";
    let emitted = spvasm("as --emit text", text).stdout;
    assert!(String::from_utf8_lossy(&emitted).contains("%x = OpTypeVector %1 2"));
    assert_eq!(spvasm("as -o -", emitted).stdout, spvasm("as -o -", text).stdout);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_reference_assembles_the_emitted_text_of_each_example() {
    for example in files_in(&root().join("examples")) {
        let text = spvasm("as --validate --emit text", &example.text).stdout;
        assert_eq!(
            bytes_of(&spirv_as(&text, &[]).unwrap()),
            spvasm("as -o -", &example.text).stdout,
            "{}",
            example.name
        );
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_validator_gets_the_options_of_the_comment() {
    let buffer =
        "%Data = OpTypeStruct %float %v4float\n%data = OpVariable %_ptr_PushConstant_Data PushConstant\n";
    let text = |flags: &str| {
        format!(
            "; spvasm: --infer --target-env vulkan1.2 {flags}\n{BARE}{buffer}OpMemberDecorate %Data 1 Offset 4"
        )
    };
    assert!(spvasm("check --validate -", text("--scalar-block-layout")).status.success());
    assert!(
        stderr(&spvasm("check --validate -", text("--allow explicit_layout"))).contains("error[validator]")
    );
}
