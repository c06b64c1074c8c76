//! `spvasm link`.

use super::*;

/// `a` as text and `b` as a binary, beside an old `out.spv`.
pub fn inputs(name: &str) -> TempDir {
    let [(_, a), (_, b)] = support::pair_of_files(&format!("link/reports/{name}"));
    folder_with(&[("a", &a), ("b", &bytes_of(&spirv_asm_compile::assemble(b).unwrap())), ("out.spv", b"old")])
}

fn link(folder: &TempDir, arguments: &str) -> Output {
    run(&mut command(folder.path(), &format!("link {arguments}")), b"")
}

#[test]
fn each_flag_turns_its_error_into_a_module() {
    for (name, flag, code) in [
        ("import-left-open-in-second-module", "--allow-partial-linkage", "unresolved_import"),
        ("parameter-points-to-another-type", "--allow-pointer-mismatch", "link_mismatch"),
        ("shader-older-than-library", "--use-highest-version", "link_clash"),
    ] {
        let folder = inputs(name);
        let (failed, output) = (link(&folder, "a b"), || fs::read(folder.path().join("out.spv")).unwrap());
        assert_eq!((failed.status.code(), output()), (Some(1), b"old".into()));
        assert!(stderr(&failed).contains(code) && stderr(&failed).contains(flag), "{}", stderr(&failed));
        assert_eq!(stderr(&link(&folder, &format!("a b --verify-ids {flag}"))), "");
        spirv_asm_compile::check(&support::words_of(&output())).unwrap();
    }
}

#[test]
fn exports_stay_in_a_library_and_unused_code_goes_when_pruning() {
    let folder = inputs("unused-library-function-needs-float64");
    let text = |flags| String::from_utf8(link(&folder, &format!("a b --emit text {flags}")).stdout).unwrap();
    assert!(text("--create-library --prune").contains("\"square_wide\" Export"));
    assert!(text("").contains("Float64") && !text("").contains("Export"));
    assert!(
        text("--prune").contains("%got = OpFunctionCall %u32 %square %seven")
            && !text("--prune").contains("64")
    );
}

#[test]
fn an_error_has_a_line_in_a_text_and_an_instruction_in_a_binary() {
    let output = link(&inputs("exported-twice-never-imported"), "a b --message-format json");
    let error: serde_json::Value = serde_json::from_str(stderr(&output)).unwrap();
    assert_eq!(error["instruction"], "OpDecorate %1 LinkageAttributes \"square\" Export");
    assert_eq!((&error["related"][0]["file"], &error["related"][0]["line"]), (&"a".into(), &7.into()));
}

#[test]
fn function_variants_are_refused() {
    let folder = inputs("link-once-function-in-both");
    for flag in ["--fnvar-targets a", "--fnvar-architectures=a", "--fnvar-capabilities"] {
        let output = link(&folder, &format!("a b {flag}"));
        assert_eq!(output.status.code(), Some(2));
        assert!(stderr(&output).contains("not supported"));
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn the_validator_blames_a_line_of_an_input() {
    let folder = inputs("library-global-missing-from-interface");
    assert!(link(&folder, "a b --validate").status.success());
    let wrong = String::from_utf8(case("link/reports/library-global-missing-from-interface/b")).unwrap();
    fs::write(folder.path().join("b"), wrong.replace("OpIAdd", "OpFAdd")).unwrap();
    let output = link(&folder, "a b --validate --allow type_mismatch --message-format short");
    assert!(stderr(&output).starts_with("b:15:1: error[validator]"), "{}", stderr(&output));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_part_to_be_linked_passes_the_validator() {
    let output =
        crate::spvasm("check --validate -", crate::support::case("faults/tutorial-math-fails-check"));
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), ""));
}
