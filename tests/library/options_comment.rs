//! The `; spvasm:` line.

use spirv_asm::{Assembler, assemble};

use crate::support::assert_saved;

const UNSORTED: &str = "%t = OpTypeBool\nOpCapability Shader\n";

#[test]
fn the_line_sets_options_as_people_write_and_save_it() {
    let wanted =
        Assembler::new().arrange(true).target_env("spv1.2".parse().unwrap()).assemble(UNSORTED).unwrap();
    let starts = [
        "; spvasm: --arrange --target-env spv1.2\n",
        "\u{feff};spvasm:\t--arrange\t--target-env=spv1.2 \r\n",
        "; A title\n\n; Version: 1.4\n  ; spvasm: --arrange ; and why\n; spvasm: --target-env spv1.2\n; spvasm:\n",
    ];
    for start in starts {
        assert_eq!(assemble(format!("{start}{UNSORTED}")).unwrap(), wanted.words(), "{start}");
    }
}

#[test]
fn the_line_counts_wherever_it_stands() {
    let wanted = Assembler::new().arrange(true).assemble(UNSORTED).unwrap();
    for text in
        [format!("{UNSORTED}; spvasm: --arrange"), UNSORTED.replacen('\n', " ; spvasm: --arrange\r\n", 1)]
    {
        assert_eq!(assemble(&text).unwrap(), wanted.words(), "{text}");
    }
    let after_string = assemble("OpSourceExtension \"a; b\" ; spvasm: --target-env spv1.2").unwrap();
    assert_eq!(after_string[1], 0x0001_0200);
}

#[test]
fn a_misspelt_marker_is_an_error_with_the_right_spelling() {
    let wanted = Assembler::new().arrange(true).assemble(UNSORTED).unwrap();
    for marker in
        ["; spvasm : ", ";; spvasm: ", "; Spvasm: ", "; spvasm ", "; spvsam:", ";spirv-asm: ", "; # SPVASM; "]
    {
        for mut text in [format!("{marker}--arrange\n{UNSORTED}"), format!("{UNSORTED}{marker}--arrange")] {
            let error = assemble(&text).expect_err(&text);
            let [only] = error.diagnostics() else { panic!("{error}") };
            text.replace_range(only.location().range(), only.replacement().unwrap());
            assert_eq!(assemble(&text).unwrap(), wanted.words(), "{text}");
        }
    }
}

#[test]
fn other_comments_set_nothing() {
    for remark in [
        "; spvasm run: --groups 1",
        "; use spvasm: it is quick",
        "; spvasm as --arrange this.spvasm",
        "; spvasm --help lists the flags",
        "; spirv-as --target-env spv1.0",
        "; `spvasm --arrange` would sort this",
    ] {
        assert_eq!(
            assemble(format!("{remark}\n{UNSORTED}")).unwrap(),
            assemble(UNSORTED).unwrap(),
            "{remark}"
        );
    }
    assert_eq!(assemble(format!("{UNSORTED}; spvasm: see the manual")).unwrap(), assemble(UNSORTED).unwrap());
    for flags in ["target-env spv1.0", "for the CI --arrange"] {
        assert!(assemble(format!("{UNSORTED}; spvasm: {flags}")).is_err(), "{flags}");
    }
    assert_eq!(assemble("OpSourceExtension \"\n; spvasm: --target-env spv1.0\n\"").unwrap()[1], 0x0001_0600);
}

#[test]
fn the_caller_wins() {
    let text = format!("; spvasm: --arrange --target-env spv1.2\n{UNSORTED}");
    let plain = Assembler::new().arrange(false).target_env("spv1.6".parse().unwrap());
    assert_eq!(plain.assemble(text).unwrap().words(), assemble(UNSORTED).unwrap());
}

#[test]
fn allowed_checks_add_to_the_callers() {
    let text = "; spvasm: --allow missing_capability\n%t = OpTypeInt 16 0";
    assert!(Assembler::new().check(true).assemble(text).is_err());
    let others = [spirv_asm::Check::MemoryModel, spirv_asm::Check::EntryPoint];
    others.into_iter().fold(Assembler::new().check(true), Assembler::allow).assemble(text).unwrap();
}

#[test]
fn a_wrong_flag_gets_a_saved_error() {
    let flags = [
        "--infr",
        "-o out.spv",
        "other.spvasm",
        "--target-env",
        "--target-env vulkan1.22",
        "--allow layout,nothing",
        "--infer=false",
        "--\u{1b}[2J",
    ];
    let errors = flags.map(|flags| assemble(format!("; spvasm: {flags}\n{UNSORTED}")).unwrap_err());
    let files = [("a", "; spvasm: --target-env vulkan1.1"), ("b", "; spvasm: --target-env vulkan1.2")];
    let errors = errors.into_iter().chain(Assembler::new().assemble_files(&files).err());
    assert_saved(
        "tests/snapshots/options_comment.txt",
        &String::from_iter(errors.map(|error| format!("{error}\n\n"))),
    );
    assert!(Assembler::new().target_env("vulkan1.3".parse().unwrap()).assemble_files(&files).is_ok());
}
