//! Snapshots of what people read.

use spirv_asm::{Assembler, Check};

use crate::support::{assert_saved, cases};

fn printed(assembler: &Assembler, name: &str, text: &[u8]) -> String {
    match assembler.assemble_files(&[(format!("{name}.spvasm"), text)]) {
        Ok(assembly) => assembly.warnings().iter().map(|warning| format!("{warning}\n\n")).collect(),
        Err(error) => format!("{error}\n\n"),
    }
}

#[test]
fn each_folder_of_cases_gives_its_saved_messages() {
    let quiet = Assembler::new().allow(Check::UndefinedId);
    let folders = [
        ("reject", quiet.clone()),
        ("quirks", quiet),
        ("mistakes", Assembler::new()),
        ("reports", Assembler::new().check(true)),
    ];
    for (folder, assembler) in folders {
        let text: String =
            cases(folder).iter().map(|case| printed(&assembler, &case.name, &case.text)).collect();
        assert_saved(&format!("tests/snapshots/{folder}.txt"), &text);
    }
}

#[test]
fn each_check_has_a_documented_example_that_gets_that_finding_alone() {
    let mut text = String::new();
    for check in Check::all().filter(|check| !check.is_of_runs()) {
        let section = include_str!("../../docs/checks.md").split_once(&format!("\n## {check}\n")).unwrap().1;
        let example = section.split_once("```spvasm\n").unwrap().1.split_once("```").unwrap().0;
        // The examples leave out the declarations that are beside their point.
        let beside = [Check::UndefinedId, Check::MemoryModel, Check::MissingCapability, Check::EntryPoint]
            .into_iter()
            .filter(|other| *other != check);
        let with_shader = match example.starts_with(';') {
            true => example.replacen('\n', "\nOpCapability Shader\n", 1),
            false => example.into(),
        };
        let mut assembler = beside.fold(Assembler::new().check(true), Assembler::allow);
        if example.starts_with("; For Vulkan") {
            assembler = assembler.target_env("vulkan1.1".parse().unwrap());
        }
        let codes = |assembler: &Assembler| match assembler.assemble(&with_shader) {
            Ok(assembly) => Vec::from_iter(assembly.warnings().iter().map(|it| it.code())),
            Err(error) => Vec::from_iter(error.diagnostics().iter().map(|it| it.code())),
        };
        assert_eq!(codes(&assembler), [check.name()]);
        assert!(codes(&assembler.clone().allow(check)).is_empty(), "{check}");
        text += &printed(&assembler, check.name(), with_shader.as_bytes());
    }
    assert_saved("tests/snapshots/checks.txt", &text);
}

#[test]
fn options_have_their_own_messages() {
    let old = Assembler::new().target_env("spv1.0".parse().unwrap());
    let arranging = Assembler::new().arrange(true);
    let text = [
        printed(&old, "old", &crate::support::case("reports/instruction-newer-than-target")),
        printed(&arranging, "cycle", b"%list = OpTypeStruct %next\n%next = OpTypePointer Generic %list"),
        printed(
            &arranging,
            "strides",
            b"%a = OpTypeRuntimeArray %t\nOpDecorate %a ArrayStride 4\n\
            %a = OpTypeRuntimeArray %t\nOpDecorate %a ArrayStride 8\n%t = OpTypeFloat 32",
        ),
        printed(&arranging, "twice", b"%t = OpTypeFloat 32\n%t = OpTypeFloat 64"),
        printed(
            &Assembler::new().preserve_numeric_ids(true),
            "numbers",
            b"%0 = OpLabel\n%1 = OpLabel\nOpBranch %01",
        ),
        "vulkan1.5x".parse::<spirv_asm::TargetEnv>().unwrap_err().to_string() + "\n",
        "undefined-ids".parse::<Check>().unwrap_err().to_string() + "\n",
    ];
    assert_saved("tests/snapshots/options.txt", &text.concat());
}

#[test]
fn every_code_is_documented() {
    let source = include_str!("../../asm-core/src/diagnostic/code.rs");
    let codes: Vec<_> = source.split("Self(\"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(codes.len() > 20);
    for code in codes {
        assert!(include_str!("../../docs/errors.md").contains(&format!("| `{code}` |")), "{code}");
    }
}

#[test]
fn past_a_hundred_diagnostics_are_counted_and_errors_come_before_warnings() {
    let undefined: String = (0..150).map(|index| format!("OpBranch %nowhere{index}\n")).collect();
    let error = spirv_asm::assemble(undefined + &"OpNope\n".repeat(120)).unwrap_err();
    assert_eq!((error.diagnostics().len(), error.omitted()), (100, 170));
    assert!(error.diagnostics().iter().all(|it| it.code() == "unknown_opcode"));
    assert!(error.to_string().ends_with("170 more not shown"));
}

#[test]
fn a_diagnostic_is_data_and_a_huge_line_is_trimmed() {
    let text = format!(
        "OpNop\nOpSourceExtension \"{}\" OpCapability Shadr {}",
        "é".repeat(50_000),
        "OpNop ".repeat(50_000)
    );
    let error = spirv_asm::assemble(&text).unwrap_err();
    let [diagnostic] = error.diagnostics() else { panic!("{error}") };
    let place = diagnostic.location();
    assert_eq!((&text[place.range()], place.line(), place.column()), ("Shadr", 2, 50_035));
    assert_eq!(diagnostic.replacement(), Some("Shader"));
    assert!(error.to_string().len() < 1000 && error.to_string().contains("<input>:2:50035"));
}

/// Without a bound on the work, this would take minutes.
#[test]
fn a_name_among_thousands_like_it_gets_its_suggestion() {
    let stem = "a".repeat(70);
    let labels = (0..7000).map(|index| format!("%{stem}{index:04} = OpLabel\n"));
    let branches = (0..100).map(|index| format!("OpBranch %{stem}x{index:03}\n"));
    let assembly = Assembler::new().assemble(String::from_iter(labels.chain(branches))).unwrap();
    assert_eq!(assembly.warnings()[42].replacement(), Some(&*format!("%{stem}0042")));
}

#[test]
fn an_unquoted_import_is_fixed_with_the_name_of_its_set() {
    for (written, set) in [
        ("GLSL", "GLSL.std.450"),
        ("glsl.std.450", "GLSL.std.450"),
        ("OpenCL", "OpenCL.std"),
        ("DebugPrintf", "NonSemantic.DebugPrintf"),
        ("NonSemantic.Mine", "NonSemantic.Mine"),
    ] {
        let error = spirv_asm::assemble(format!("%set = OpExtInstImport {written}")).unwrap_err();
        assert_eq!(error.diagnostics()[0].replacement(), Some(&*format!("\"{set}\"")));
    }
}
