use spirv_asm::{Assembler, Check};

use crate::support::SUM;

fn findings(text: &str) -> Vec<(usize, &'static str)> {
    let error = Assembler::new().check(true).assemble(text).err();
    error.iter().flat_map(|error| error.diagnostics()).map(|it| (it.location().line(), it.code())).collect()
}

fn codes(text: &str) -> Vec<&'static str> {
    findings(text).into_iter().map(|(_, code)| code).collect()
}

/// Text to find in `sum.spvasm`, what replaces it on its line, and the code that the line must then get.
const MISTAKES: &[(&str, &str, &str)] = &[
    ("LocalSize 64 1 1", "LocalSize 64 1", "missing_operand"),
    ("BuiltIn Global", "BuiltIn global", "unknown_name"),
    ("ArrayStride 4", "ArrayStride -4", "out_of_range"),
    ("OpDecorate %block Block", "OpDecorate %blokc Block", "undefined_id"),
    ("DescriptorSet 0", "DescriptorSet 0 1", "extra_operand"),
    ("OpDecorate %data Binding 0", "OpDecorate %data XfbBuffer 0", "missing_capability"),
    ("OpTypeBool", "OpTypeBoool", "unknown_opcode"),
    ("OpTypeInt 32 0", "OpTypeInt 32 zero", "bad_number"),
    ("%uvec3 = OpTypeVector %u32 3", "%uvec3 = OpTypeVector %u32 3 %again = OpTypeVoid", "duplicate_type"),
    ("%one = OpConstant %u32 1", "%one = OpConstant %u32 1 OpName %one \"one\"", "layout"),
    ("OpLoad %uvec3", "OpLoad %main", "result_type"),
    (
        "%limit = OpLoad %u32 %slot",
        "%limit = OpLoad %u32 %slot %late = OpVariable %u32_ptr Function",
        "variable_position",
    ),
    ("%entry %sum %body", "%entry %sum %done", "phi_parents"),
    ("%body None", "%body None OpNop", "merge_position"),
    ("%counter %one", "%counter 1", "wrong_operand"),
    ("OpStore", "%stored = OpStore", "result_id"),
];

#[test]
fn planted_mistakes_are_found_on_their_lines_and_nothing_else_is() {
    assert_eq!(findings(SUM), []);
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..400 {
        let mut chosen: Vec<_> =
            (0..random.usize(1..6)).map(|_| MISTAKES[random.usize(..MISTAKES.len())]).collect();
        chosen.sort_by_key(|(sound, ..)| SUM.find(sound).unwrap());
        chosen.dedup();
        let text =
            chosen.iter().fold(SUM.to_owned(), |text, (sound, wrong, _)| text.replacen(sound, wrong, 1));
        let line = |sound: &str| SUM.lines().position(|line| line.contains(sound)).unwrap() + 1;
        assert_eq!(
            findings(&text),
            Vec::from_iter(chosen.iter().map(|(sound, _, code)| (line(sound), *code))),
            "{text}"
        );
    }
}

#[test]
fn an_allowed_mistake_does_not_come_back_as_another() {
    for (sound, wrong, code) in MISTAKES {
        let Ok(check) = code.parse() else { continue };
        let allowed = Assembler::new().check(true).allow(check).assemble(SUM.replacen(sound, wrong, 1));
        assert!(allowed.is_ok(), "{wrong}\n{}", allowed.unwrap_err());
    }
}

#[test]
fn one_slip_in_any_opcode_is_one_message() {
    for (index, line) in SUM.lines().enumerate().filter(|(_, line)| line.contains(" Op")) {
        for slip in [" Opx", " op", " OpQ"] {
            let mut lines: Vec<_> = SUM.lines().map(String::from).collect();
            lines[index] = line.replacen(" Op", slip, 1);
            assert_eq!(findings(&lines.join("\n")), [(index + 1, "unknown_opcode")], "{}", lines[index]);
        }
    }
}

#[test]
fn a_misspelt_opcode_hides_no_other_mistake_in_its_function() {
    let text = SUM.replacen("OpLoad", "OpLod", 1).replacen("OpReturn", "", 1);
    assert_eq!(codes(&text), ["unknown_opcode", "missing_terminator"]);
}

#[test]
fn a_label_as_other_languages_write_it_is_one_message() {
    assert_eq!(codes(&SUM.replacen("%header = OpLabel", "%header:", 1)), ["expected_instruction"]);
    assert_eq!(codes(&SUM.replacen("%header = OpLabel", "OpLabel %header", 1)), ["result_id"]);
    assert_eq!(codes(&SUM.replacen("%u32 = OpTypeInt", "OpTypeInt %u32", 1)), ["result_id"]);
}

#[test]
fn what_the_validator_refuses_around_merges_phis_and_widths_is_found() {
    assert_eq!(codes(&SUM.replacen("%body None", "%body None OpNoLine", 1)), ["merge_position"]);
    assert_eq!(codes(&SUM.replacen("%entry %sum %body", "%entry %sum", 1)), ["phi_parents"]);
    assert_eq!(
        codes(&SUM.replacen("OpTypeBool", "OpTypeBool %u4 = OpTypeInt 4 0", 1)),
        ["missing_capability"]
    );
}

#[test]
fn one_missing_line_is_one_finding() {
    let without = |line: &str| codes(&SUM.replacen(line, "", 1));
    assert_eq!(without("OpCapability Shader"), ["missing_capability"]);
    assert_eq!(without("OpMemoryModel Logical GLSL450"), ["memory_model"]);
    assert_eq!(without("OpBranch %header"), ["missing_terminator"]);
    assert_eq!(without("OpBranchConditional %more %body %done"), ["missing_terminator"]);
    assert_eq!(without("OpFunctionEnd"), ["unclosed_function"]);
    assert_eq!(without(" %invocation"), ["missing_interface"]);
}

#[test]
fn an_instruction_that_comes_too_early_is_blamed_alone() {
    assert_eq!(
        findings(&SUM.replacen("OpCapability Shader", "%early = OpTypeFloat 32\nOpCapability Shader", 1)),
        [(3, "layout")]
    );
}

#[test]
fn the_interface_lists_every_global_from_version_1_4() {
    let later = SUM.replace("Version: 1.3", "Version: 1.4");
    assert_eq!(findings(&later), [(5, "missing_interface")]);
    assert_eq!(findings(&later.replace("\"main\"", "\"main\" %data")), []);
}

#[test]
fn capabilities_may_be_implied_or_raw() {
    assert_eq!(findings(&SUM.replace("OpCapability Shader", "OpCapability Geometry")), []);
    assert_eq!(findings(&SUM.replace("OpCapability Shader", "OpCapability !1")), []);
}

#[test]
fn assembling_only_warns_and_only_of_ids() {
    let text = "%a = OpUndef %nothing %a = OpLabel %b = OpTypeInt 16 0";
    let warnings = |assembler: Assembler| {
        Vec::from_iter(assembler.assemble(text).unwrap().warnings().iter().map(|it| it.code()))
    };
    assert_eq!(warnings(Assembler::new()), ["undefined_id", "duplicate_id"]);
    assert_eq!(warnings(Assembler::new().allow(Check::UndefinedId)), ["duplicate_id"]);
}
