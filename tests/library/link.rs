//! Linking. `tests/reference` holds the same results to `spirv-val`.

use spirv_asm::{Assembler, Assembly, Check, Diagnostic, Error, Linker, assemble, check, link};

use crate::links::{REPORTS_THAT_LINK, link_cases, linker, listing};
use crate::support::{assert_saved, bytes_of, pair_of_files, seeds};

fn report(name: &str, flags: &str) -> Result<Assembly, Error> {
    linker(flags).link_files(&pair_of_files(&format!("link/reports/{name}")))
}

fn binaries(name: &str) -> [Vec<u32>; 2] {
    pair_of_files(&format!("link/reports/{name}")).map(|(_, text)| assemble(text).unwrap())
}

/// Its code, and then the file and the line of each label.
fn places(diagnostic: &Diagnostic) -> Vec<String> {
    let labels = [diagnostic.location()].into_iter().chain(diagnostic.related());
    [diagnostic.code().into()]
        .into_iter()
        .chain(labels.map(|it| format!("{}:{}", it.file(), it.line())))
        .collect()
}

fn count(listing: &str, text: &str) -> usize {
    listing.lines().filter(|line| line.contains(text)).count()
}

#[test]
fn each_case_gives_what_its_comments_say() {
    let mut messages = String::new();
    for case in link_cases() {
        let name = &case.name;
        match case.link() {
            Ok(linked) => {
                let listing = listing(&linked);
                assert!(case.said("has").count() > 0 && case.said("error").count() == 0, "{name}\n{listing}");
                for (wanted, text) in case.said("has").map(|it| it.split_once(' ').unwrap()) {
                    assert_eq!(count(&listing, text).to_string(), wanted, "{name}: {text}\n{listing}");
                }
                assert_eq!(linked.warnings(), [], "{name}");
                check(linked.words()).unwrap_or_else(|error| panic!("{name}: {error}"));
            }
            Err(error) => {
                let errors =
                    error.diagnostics().iter().filter(|it| it.severity() == spirv_asm::Severity::Error);
                let found = Vec::from_iter(errors.map(places));
                assert_eq!(found.len(), case.said("error").count(), "{name}\n{error}");
                for wanted in case.said("error").map(|it| Vec::from_iter(it.split(' '))) {
                    let fits = |found: &Vec<String>| found.iter().take(wanted.len()).eq(&wanted);
                    assert!(found.iter().any(fits), "{name}: {wanted:?} is not among {found:?}\n{error}");
                }
                messages += &format!("{name}\n\n{error}\n\n");
            }
        }
    }
    assert_saved("tests/snapshots/link.txt", &messages);
}

#[test]
fn reported_disagreements_show_both_places() {
    let only_error = |name| match report(name, "").unwrap_err().diagnostics() {
        [only] => places(only).join(" "),
        several => panic!("{several:?}"),
    };
    assert_eq!(only_error("import-left-open-in-second-module"), "unresolved_import b:6");
    assert_eq!(only_error("exported-twice-never-imported"), "link_clash b:5 a:7");
    assert_eq!(only_error("shader-older-than-library"), "link_clash b:1 a:1");
    assert_eq!(only_error("parameter-points-to-another-type"), "link_mismatch a:8 b:6 a:10 b:8");
}

#[test]
fn reported_links_give_their_listed_results() {
    let linked = |name, flags| listing(&report(name, flags).unwrap());
    let partial = linked("import-left-open-in-second-module", "--allow-partial-linkage");
    assert!(
        partial.find("%noise = OpFunction") < partial.find("OpLabel")
            && partial.contains("OpCapability Linkage")
    );
    let once = linked("link-once-function-in-both", "");
    assert_eq!(
        [count(&once, "OpIMul"), count(&once, "OpFunctionCall %u32 %square "), count(&once, "Linkage")],
        [1, 3, 0]
    );
    let raised = linked("shader-older-than-library", "--use-highest-version");
    assert!(raised.contains("; Version: 1.5") && raised.contains("\"main\" %area\n"));
    assert!(linked("library-global-missing-from-interface", "").contains("\"main\" %total\n"));
    let stages = linked("one-uniform-block-in-two-stages", "");
    assert_eq!([count(&stages, "\"main\""), count(&stages, "Binding")], [2, 1]);
    assert_eq!(count(&linked("builtin-imported-by-both", ""), "OpVariable"), 1);
    let pruned = linked("unused-library-function-needs-float64", "--prune");
    assert_eq!([count(&pruned, "64"), count(&pruned, "square_wide")], [0, 0]);
}

#[test]
fn a_text_links_as_its_binary_does() {
    for (name, flags) in REPORTS_THAT_LINK {
        let ([a, b], from_texts) = (binaries(name), report(name, flags).unwrap());
        assert_eq!(linker(flags).link(&[&a, &b]).unwrap().words(), from_texts.words(), "{name}");

        let [(_, text), _] = pair_of_files(&format!("link/reports/{name}"));
        let as_saved = format!("\u{feff}{}", String::from_utf8(text).unwrap().replace('\n', "\r\n"));
        let big_endian = bytes_of(&Vec::from_iter(b.iter().map(|word| word.swap_bytes())));
        let mixed = linker(flags).link_files(&[("a", as_saved.into_bytes()), ("b", big_endian)]).unwrap();
        assert_eq!(mixed.words(), from_texts.words(), "{name}");
    }
}

#[test]
fn an_error_in_a_binary_shows_its_instruction() {
    let error = link(&binaries("parameter-points-to-another-type")).unwrap_err();
    let [import, export] = [error.diagnostics()[0].location(), &error.diagnostics()[0].related()[0]];
    assert_eq!(
        (import.file(), import.line(), export.file(), export.line()),
        ("<input 1>", 7, "<input 2>", 5)
    );
    assert_eq!(export.instruction(), Some("OpDecorate %1 LinkageAttributes \"clear\" Export"));
    assert_eq!(export.instruction_offset(), Some(4 * (5 + 2 + 2 + 2 + 3)));
}

#[test]
fn a_library_links_again() {
    let [a, b] = binaries("link-once-function-in-both");
    let library = Linker::new().create_library(true).link(&[&b]).unwrap();
    assert_eq!(link(&[&a[..], library.words()]).unwrap(), link(&[a, b]).unwrap());
}

#[test]
fn the_environment_gives_a_version_only_to_a_text_that_states_none() {
    let version = |start: &str| {
        let text =
            format!("{start}\nOpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450");
        let linker = Linker::new().create_library(true).target_env("vulkan1.1".parse().unwrap());
        let linked = linker.link_files(&[("a", text)]).map_err(|error| error.diagnostics()[0].code());
        linked.map(|linked| (linked.words()[1] >> 8 & 0xff, linked.warnings().len()))
    };
    assert_eq!(
        ["", "; Version: 1.0", "; spvasm: --target-env spv1.2", "; Version: 1.5"].map(version),
        [Ok((3, 0)), Ok((0, 0)), Ok((2, 0)), Err("wrong_version")]
    );
}

#[test]
fn a_mistake_of_an_input_that_is_left_in_the_result_is_an_error() {
    let [(_, a), (_, b)] = pair_of_files("link/reports/library-global-missing-from-interface");
    let wrong = String::from_utf8(b).unwrap().replace("OpIAdd", "OpFAdd");
    for (b, line) in [(bytes_of(&assemble(&wrong).unwrap()), 14), (wrong.into_bytes(), 15)] {
        let files = [("a", &a), ("b", &b)];
        let error = Linker::new().link_files(&files).unwrap_err();
        assert_eq!(
            Vec::from_iter(error.diagnostics().iter().map(|it| places(it)[..2].join(" "))),
            [format!("type_mismatch b:{line}")]
        );
        assert_eq!(Linker::new().allow(Check::TypeMismatch).link_files(&files).unwrap().warnings(), []);
    }
}

#[test]
fn a_result_without_entry_points_or_exports_gets_a_warning() {
    let [_, library] = binaries("link-once-function-in-both");
    let linked = Linker::new().link(&[library]).unwrap();
    assert_eq!(linked.warnings()[0].code(), "entry_point");
    check(linked.words()).unwrap();
    assert_eq!(link(&[] as &[&[u32]]).unwrap_err().diagnostics()[0].code(), "link");
}

#[test]
fn the_source_map_leads_into_each_input() {
    let [(_, a), _] = pair_of_files("link/reports/library-global-missing-from-interface");
    let [_, b] = binaries("library-global-missing-from-interface");
    let linked = linker("").link_files(&[("a", a.clone()), ("b", bytes_of(&b))]).unwrap();
    let instructions = linked.source_map().unwrap().instructions();
    let (first, last) = (&instructions[0], instructions.last().unwrap());
    assert_eq!((first.file(), &a[first.range()]), (0, &b"OpCapability Shader"[..]));
    assert_eq!((last.file(), last.range()), (1, 4 * b.len() - 4..4 * b.len()));
}

#[test]
fn deep_types_are_compared_without_recursion() {
    let module = |linkage: &str, innermost: &str| {
        let types = String::from_iter((0..50_000).map(|n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1)));
        let text = format!(
            "OpCapability Kernel  OpCapability Addresses  OpCapability Linkage  OpMemoryModel Physical32 OpenCL
            OpDecorate %v LinkageAttributes \"v\" {linkage}  %t0 = {innermost}  {types}
            %pointer = OpTypePointer CrossWorkgroup %t50000  %v = OpVariable %pointer CrossWorkgroup"
        );
        assemble(text).unwrap()
    };
    let (import, linker) = (module("Import", "OpTypeFloat 32"), Linker::new().create_library(true));
    assert_eq!(
        linker.link(&[&import, &module("Export", "OpTypeFloat 32")]).unwrap().words().len(),
        import.len()
    );
    let error = linker.link(&[import, module("Export", "OpTypeInt 32 0")]).unwrap_err();
    assert!(error.diagnostics()[0].notes()[0].len() < 300, "{error}");
}

/// Whatever the damage, there is no panic. If the inputs pass the checks, so does the result.
#[test]
fn damaged_inputs_give_an_error_or_a_module() {
    let (cases, mut linked_count) = (link_cases(), 0);
    let assembler = Assembler::new().allow(Check::Environment);
    for (seed, mut random) in seeds(3000) {
        let case = &cases[random.usize(..cases.len())];
        let mut files =
            Vec::from_iter(case.files.iter().map(|(name, text)| (name, text.clone().into_bytes())));
        for (_, contents) in &mut files {
            match (random.u8(..4), assembler.assemble(&contents)) {
                (0, Ok(assembly)) => {
                    let mut words = assembly.into_words();
                    let at = random.usize(..words.len());
                    words[at] ^= 1 << random.u32(..5);
                    *contents = bytes_of(&words);
                }
                (1, _) => {
                    let mut lines = Vec::from_iter(contents.split(|&byte| byte == b'\n'));
                    let line = lines.remove(random.usize(..lines.len()));
                    (0..random.u8(..3)).for_each(|_| lines.insert(random.usize(1..=lines.len()), line));
                    *contents = lines.join(&b'\n');
                }
                _ => {}
            }
        }
        random.shuffle(&mut files);
        let linker = case.linker().prune(random.bool()).allow_partial_linkage(random.bool());
        let is_valid = |(_, contents): &(_, Vec<u8>)| {
            spirv_asm::Checker::new().check_file("", contents).is_ok()
                || assembler.clone().check(true).assemble(contents).is_ok()
        };
        if let (Ok(linked), true) = (linker.link_files(&files), files.iter().all(is_valid)) {
            check(linked.words()).unwrap_or_else(|error| panic!("seed {seed}, {}: {error}", case.name));
            linked_count += 1;
        }
    }
    assert!(linked_count > 0);
}

#[test]
fn one_spec_id_for_two_different_constants_gets_a_warning() {
    let warnings = |defaults: [u32; 2]| {
        let text = |default| {
            format!(
                "; spvasm: --infer\nOpCapability Linkage\nOpDecorate %n SpecId 3\n%n = OpSpecConstant %uint {default}"
            )
        };
        let linked =
            linker("--create-library").link_files(&[("a", text(defaults[0])), ("b", text(defaults[1]))]);
        Vec::from_iter(linked.unwrap().warnings().iter().map(|it| places(it).join(" ")))
    };
    assert!(warnings([1, 1]).is_empty());
    assert_eq!(warnings([1, 2]), ["link_clash b:3 a:3"]);
}

#[test]
fn a_binary_that_is_not_whole_is_refused() {
    let code = |text: &str| link(&[assemble(text).unwrap()]).unwrap_err().diagnostics()[0].code();
    assert_eq!(code("OpCapability Linkage"), "memory_model");
    assert_eq!(code("OpMemoryModel Logical GLSL450  OpReturn"), "code_outside_block");
    let unclosed =
        "OpMemoryModel Logical GLSL450  %v = OpTypeVoid  %t = OpTypeFunction %v  %f = OpFunction %v None %t";
    assert_eq!(code(unclosed), "unclosed_function");
    assert_eq!(code("OpMemoryModel Logical GLSL450  OpUnknown(4000, 2) 1"), "unknown_opcode");
}
