//! Expected texts with `...`, with declarations beside their code, or with a `; spvasm:` line.

use spirv_asm::{assemble, assert_spirv_contains, assert_spirv_eq};
use spirv_asm_compare::{Extent, compare};

use crate::support::{assert_saved, files_in, root, seeds};

const SHADER: &str = r#"; Version: 1.3
    OpCapability Shader
    %glsl = OpExtInstImport "GLSL.std.450"
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %coord %out
    OpExecutionMode %main OriginUpperLeft
    OpName %out "..."
    OpDecorate %coord BuiltIn FragCoord
    OpDecorate %out Location 0
    OpDecorate %tuned SpecId 0
    %void = OpTypeVoid  %f32 = OpTypeFloat 32  %i32 = OpTypeInt 32 1  %vec = OpTypeVector %f32 4
    %action = OpTypeFunction %void  %getter = OpTypeFunction %f32
    %input = OpTypePointer Input %vec  %output = OpTypePointer Output %vec  %local = OpTypePointer Function %i32
    %half = OpConstant %f32 0.5  %seven = OpConstant %i32 7  %tuned = OpSpecConstant %i32 3
    %halves = OpConstantComposite %vec %half %half %half %half
    %coord = OpVariable %input Input  %out = OpVariable %output Output
    %main = OpFunction %void None %action
    %start = OpLabel
    %count = OpVariable %local Function
    %at = OpLoad %vec %coord
    %wave = OpExtInst %vec %glsl Sin %at
    %dark = OpFMul %vec %wave %halves
    %sum = OpIAdd %i32 %seven %tuned
    OpStore %count %sum
    OpStore %out %dark
    OpReturn
    OpFunctionEnd
    %get = OpFunction %f32 None %getter
    %body = OpLabel
    OpReturnValue %half
    OpFunctionEnd"#;

fn verdict(text: &str, extent: Extent) -> Result<(), String> {
    compare(&assemble(SHADER).unwrap(), text.as_bytes(), extent)
}

/// Each text follows `first_line`. An absent one must be looked for, and not be refused.
#[track_caller]
fn assert_verdicts(first_line: &str, present: &[&str], absent: &[&str]) {
    let verdict = |text| verdict(&format!("{first_line}\n{text}"), Extent::Fragment);
    for text in present {
        verdict(text).unwrap_or_else(|message| panic!("{text}\n{message}"));
    }
    for text in absent {
        let message = verdict(text).expect_err(text);
        assert!(message.starts_with("the module does not contain"), "{text}\n{message}");
    }
}

#[test]
fn dots_skip_any_instructions_and_keep_order_and_names() {
    assert_verdicts(
        "",
        &[
            "%a = OpLoad %t %p ... OpStore %q %b",
            "%a = OpLoad %t %p ... %b = OpExtInst %t %set Sin %a",
            "...\nOpCapability Shader\n... ; all the rest\n...\nOpFunctionEnd ...",
            "OpFunctionEnd ... OpFunctionEnd",
            "%m = OpFMul %t %a %b\r\n...\r\nOpStore %p %m",
            "OpName %x \"...\"",
        ],
        &[
            "%a = OpLoad %t %p  OpStore %q %b",
            "OpStore %q %b ... %a = OpLoad %t %p",
            "%a = OpLoad %t %p ... OpStore %q %a",
            "OpFunctionEnd ... OpFunctionEnd ... OpFunctionEnd",
            "%a = OpLoad %t %p ; ...\nOpStore %q %b",
        ],
    );
}

#[test]
fn the_macro_takes_dots_in_any_kind_of_text() {
    let (words, text) = (assemble(SHADER).unwrap(), "OpCapability Shader ... OpReturn");
    assert_spirv_contains!(words, text);
    assert_spirv_contains!(&words[..], String::from(text),);
    assert_spirv_contains!(words, b"OpCapability Shader ... OpReturn");
    assert_spirv_contains!(words, format!("\u{feff}... {text}").into_bytes());
}

#[test]
fn declarations_beside_code_match_in_their_sections() {
    assert_verdicts(
        "",
        &[
            "%c = OpConstant %t 7  %s = OpIAdd %t %c %x  %t = OpTypeInt 32 1  OpStore %p %s",
            "OpDecorate %p Location 0  %p = OpVariable %t Output  OpStore %p %x  OpReturn",
            "%v = OpVariable %t Function  OpStore %v %x",
            "%t = OpTypePointer Function %i  %l = OpLabel  %v = OpVariable %t Function  %a = OpLoad %u %p",
            "%c = OpSpecConstant %t 3  OpDecorate %c SpecId 0",
            "OpReturn  OpCapability Shader",
        ],
        &[
            "%c = OpConstant %t 7  %s = OpIAdd %t %x %c",
            "OpDecorate %p Location 0  %a = OpLoad %t %p",
            "%t = OpTypeInt 32 1  %a = OpLoad %t %p",
            "%s = OpIAdd %t %a %b  %t = OpTypeInt 32 1  OpReturn",
            "%c = OpConstant %t 7  OpDecorate %c SpecId 0",
            "OpReturn  OpCapability Kernel",
            // Without code, those of one section are still a run.
            "%v = OpTypeVoid  %i = OpTypeInt 32 1",
            "%i = OpTypeInt 32 1 ... %v = OpTypeVoid",
            // Only the first function has a variable.
            "OpFunctionEnd  %f = OpFunction %t None %s ... %v = OpVariable %p Function ... OpFunctionEnd",
        ],
    );
}

#[test]
fn under_infer_blanks_are_any_type_and_numbers_and_names_mean_what_they_spell() {
    assert_verdicts(
        "; spvasm: --infer",
        &[
            "%s = OpIAdd _ 7 %x",
            "%s = OpIAdd %int %int_7 %x",
            "%s = OpIAdd %t %int_7 %x",
            "%c = OpConstant %int 7  %s = OpIAdd _ %int_7 %x",
            "%a = OpLoad %v4float %gl_FragCoord  %w = OpExtInst _ \"GLSL.std.450\" Sin %a  %d = OpFMul _ %w 0.5",
            "%f = OpFunction %void None _ ... OpReturn",
            "%c = OpConstant %float 0.5  OpReturnValue %c",
            "%v = OpVariable %_ptr_Function_int Function",
            "%f = OpFunction %float None _  OpReturnValue 0.5  OpFunctionEnd",
        ],
        &[
            "%s = OpIAdd _ 8 %x",
            "%s = OpIAdd _ 7 3",
            "%s = OpIAdd _ 7.5 %x",
            "%s = OpIAdd %uint %a %b",
            "%s = OpIAdd _ %uint_7 %x",
            "%a = OpLoad _ %gl_PointCoord",
            "%w = OpExtInst _ \"GLSL.std.450\" Cos %a",
            "%w = OpExtInst _ \"OpenCL.std\" acospi %a",
            "%d = OpFMul _ %w 0.25",
            "%f = OpFunction %float None _  OpReturnValue 2  OpFunctionEnd",
        ],
    );
    assert_verdicts("", &["%s = OpIAdd %uint %a %b", "%a = OpLoad %t %gl_PointCoord"], &[]);
}

#[test]
fn a_whole_text_stands_for_what_its_options_make_of_it() {
    let texts = files_in(&root().join("examples"));
    let with_options = texts.iter().filter(|case| case.text.windows(9).any(|it| it == b"; spvasm:"));
    assert!(with_options.clone().count() >= 5);
    for case in with_options {
        let words = assemble(&case.text).unwrap();
        assert_spirv_eq!(words, case.text);
        assert_spirv_contains!(words, case.text);
        for extent in [Extent::Whole, Extent::Fragment] {
            let message = compare(&assemble(SHADER).unwrap(), &case.text, extent).unwrap_err();
            assert!(message.contains("\n- "), "{message}");
        }
    }
    let unsorted = "%c = OpConstantTrue %t  %t = OpTypeBool";
    let arranged = format!("; spvasm: --arrange\n{unsorted}");
    assert_spirv_eq!(assemble("%t = OpTypeBool  %c = OpConstantTrue %t").unwrap(), arranged);
    assert!(compare(&assemble(unsorted).unwrap(), arranged.as_bytes(), Extent::Whole).is_err());
}

#[test]
fn the_version_counts_only_with_its_comment() {
    let passes = |comments| verdict(&format!("{comments}\nOpReturn"), Extent::Fragment).is_ok();
    assert!(passes("; spvasm: --target-env vulkan1.3") && passes("; Version: 1.3\n; spvasm: --infer"));
    assert!(!passes("; Version: 1.4") && !passes("; Version: 1.3\n; spvasm: --target-env vulkan1.3"));
}

#[test]
fn a_failure_names_its_cause() {
    let failure = |text: &str, extent| format!("{}\n\n", verdict(text, extent).unwrap_err().trim_end());
    let in_runs = [
        "%a = OpLoad %t %p ... %b = OpFMul %t %a %c  %d = OpIAdd %i %x %y",
        "%t = OpTypeInt 32 0  %s = OpIAdd %t %a %b",
        "; spvasm: --infer\n%s = OpIAdd %uint 7 %x",
        "; spvasm: --infer\n%a = OpLoad _ %gl_PointCoord",
        "; spvasm: --infer\n%f = OpFunction %float None _  OpReturnValue 2  OpFunctionEnd",
        "; spvasm: --infer\n%s = OpIAdd %int 8 %x",
        "; spvasm: --infer\n%f = OpFunction %float None _  OpReturnValue %nothing  OpFunctionEnd",
        "OpEntryPoint Fragment %main \"main\" ...",
        "%s = OpTypeStruct %a ... %b",
        "%a = OpLoad %t ...",
        "...",
        "; spvasm: --infr\nOpReturn",
        "%s = OpIAdd _ %a %b\n;; spvasm: --infer",
    ];
    let failures = String::from_iter(in_runs.map(|text| failure(text, Extent::Fragment)));
    assert_saved("tests/snapshots/fragments.txt", &(failures + &failure("OpNop ...", Extent::Whole)));
}

/// The search skips places and prunes, so it is held to the definition, by trying every place for every piece.
#[test]
fn pieces_are_found_exactly_if_they_have_places() {
    type Store = [u8; 2];
    type IdPairs = [(u8, u8)];
    /// `holds` judges the pairs of ids once every piece has a place.
    fn fits(
        module: &[Store],
        pieces: &[Vec<Store>],
        pairs: &IdPairs,
        holds: &dyn Fn(&IdPairs) -> bool,
    ) -> bool {
        let Some((piece, rest)) = pieces.split_first() else { return holds(pairs) };
        module.windows(piece.len()).enumerate().any(|(start, run)| {
            let new = piece.as_flattened().iter().copied().zip(run.as_flattened().iter().copied());
            let pairs = Vec::from_iter(pairs.iter().copied().chain(new));
            pairs.iter().all(|a| pairs.iter().all(|b| (a.0 == b.0) == (a.1 == b.1)))
                && fits(&module[start + piece.len()..], rest, &pairs, holds)
        })
    }
    let (mut found, mut rounds) = (0, 0);
    for (seed, mut random) in seeds(3000) {
        // Results give the pieces previews.
        let line = |[a, b]: &Store| match seed % 3 {
            0 => format!("%v{a} = OpLoad %t %v{b}\n"),
            _ => format!("OpStore %v{a} %v{b}\n"),
        };
        let text = |stores: &[Store]| String::from_iter(stores.iter().map(line));
        let lengths = Vec::from_iter((0..random.usize(1..5)).map(|_| random.usize(1..3)));
        let mut stores = |count: usize| Vec::from_iter((0..count).map(|_| [random.u8(..3), random.u8(..3)]));
        let (module, pieces) = (stores(20), Vec::from_iter(lengths.into_iter().map(stores)));
        let mut expected = Vec::from_iter(pieces.iter().map(|piece| text(piece))).join("...\n");
        let marked = (seed % 2 == 0).then_some(pieces[pieces.len() - 1][0][1]);
        expected.extend(marked.map(|id| format!("OpDecorate %v{id} Flat")));
        let is_there = fits(&module, &pieces, &[], &|pairs| marked.is_none_or(|id| pairs.contains(&(id, 0))));
        let words = assemble(format!("OpDecorate %v0 Flat\n{}", text(&module))).unwrap();
        assert_eq!(compare(&words, expected.as_bytes(), Extent::Fragment).is_ok(), is_there, "seed {seed}");
        (found, rounds) = (found + usize::from(is_there), rounds + 1);
    }
    assert!((rounds / 5..rounds * 4 / 5).contains(&found), "{found}");
}

/// At a quadratic cost, this would not end.
#[test]
fn many_pieces_are_found_and_a_wrong_order_is_no_reason_to_give_up() {
    let words = assemble(format!("OpKill {}", "OpNop\n".repeat(100_000))).unwrap();
    assert_spirv_contains!(words, "OpNop OpNop ...\n".repeat(50_000));
    let message = compare(&words, b"OpNop ... OpNop ... OpNop ... OpKill", Extent::Fragment).unwrap_err();
    assert!(message.starts_with("the module does not contain"), "{message}");
}

/// Twelve names cannot pair with eleven ids, which the search would learn only by trying every order.
#[test]
fn a_search_without_end_gives_up_and_says_so() {
    let branches =
        |count, after| String::from_iter((0..count).map(|it| format!("OpBranch %l{it} {after}\n")));
    let words = assemble(branches(11, "").repeat(20)).unwrap();
    let message = compare(&words, branches(12, "...").as_bytes(), Extent::Fragment).unwrap_err();
    assert!(message.starts_with("the search gave up"), "{message}");
}

#[test]
fn operands_that_fit_many_places_are_found_from_their_use() {
    let loads = String::from_iter((0..3000).map(|it| format!("%v{it} = OpLoad %t %p{}\n", it % 3)));
    let words = assemble(loads + "%r = OpSelect %t %v2997 %v2998 %v2999").unwrap();
    let text = |operands| {
        format!(
            "%a = OpLoad %t %p ... %b = OpLoad %t %q ... %c = OpLoad %t %s ... %r = OpSelect %t {operands}"
        )
    };
    assert_spirv_contains!(words, text("%a %b %c"));
    let message = compare(&words, text("%b %a %c").as_bytes(), Extent::Fragment).unwrap_err();
    assert!(message.starts_with("the module does not contain"), "{message}");
}

#[test]
fn an_undefined_value_may_be_a_declaration_and_an_empty_composite_is_no_number() {
    let words =
        assemble("%u = OpUndef %t  %e = OpConstantComposite %s  %l = OpLabel  %a = OpIAdd %t %u %e").unwrap();
    assert_spirv_contains!(words, "%l = OpLabel  %u = OpUndef %t  %a = OpIAdd %t %u %x");
    assert!(compare(&words, b"; spvasm: --infer\n%a = OpIAdd _ %u 42", Extent::Fragment).is_err());
}
