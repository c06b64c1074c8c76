use spirv_asm::{Assembler, assemble, assert_spirv_eq};

use crate::support::{SUM, case};

fn arranged(text: impl AsRef<[u8]>) -> Vec<u32> {
    Assembler::new().arrange(true).assemble(text).unwrap().into_words()
}

#[test]
fn a_module_in_order_stays_word_for_word() {
    assert_eq!(arranged(SUM), assemble(SUM).unwrap());
    let structs = case("reports/same-shape-structs-differ-by-decoration");
    assert_eq!(arranged(&structs), assemble(&structs).unwrap());
}

#[test]
fn everything_moves_to_its_place() {
    let loose = r#"
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %root = OpExtInst %f64 %glsl Sqrt %half
        %half = OpConstant %f64 0.5
        OpBranch %next
        %next = OpLabel
        %cell = OpVariable %pointer Function
        OpName %cell "cell"
        OpReturn
        OpFunctionEnd
        %imported = OpFunction %void None %signature
        OpFunctionEnd
        %pointer = OpTypePointer Function %f64
        %f64 = OpTypeFloat 64
        %glsl = OpExtInstImport "GLSL.std.450"
        %signature = OpTypeFunction %void
        %void = OpTypeVoid
        OpMemoryModel Logical GLSL450
        OpCapability Shader"#;
    let ordered = r#"
        OpCapability Shader
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpName %cell "cell"
        %f64 = OpTypeFloat 64
        %half = OpConstant %f64 0.5
        %pointer = OpTypePointer Function %f64
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %imported = OpFunction %void None %signature
        OpFunctionEnd
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %cell = OpVariable %pointer Function
        %root = OpExtInst %f64 %glsl Sqrt %half
        OpBranch %next
        %next = OpLabel
        OpReturn
        OpFunctionEnd"#;
    assert_eq!(arranged(loose), assemble(ordered).unwrap());
}

#[test]
fn equal_declarations_merge_and_those_with_an_identity_do_not() {
    let words = arranged(
        "OpCapability Shader OpCapability Shader
         %a = OpTypeInt 32 0  %b = OpTypeInt 32 0  %f = OpTypeFloat 32
         %a0 = OpConstant %a 0  %b0 = OpConstant %b 0  %f0 = OpConstant %f 0
         %s1 = OpSpecConstant %a 1  %s2 = OpSpecConstant %b 1
         %r1 = OpTypeArray %a %a0  %r2 = OpTypeArray %b %b0  %r3 = OpTypeArray %b %b0  OpDecorate %r3 ArrayStride 4
         %t1 = OpTypeStruct %r2  %t2 = OpTypeStruct %r1",
    );
    let expected = "OpCapability Shader OpDecorate %strided ArrayStride 4
         %u = OpTypeInt 32 0  %f = OpTypeFloat 32  %u0 = OpConstant %u 0  %f0 = OpConstant %f 0
         %s1 = OpSpecConstant %u 1  %s2 = OpSpecConstant %u 1
         %r = OpTypeArray %u %u0  %strided = OpTypeArray %u %u0  %t1 = OpTypeStruct %r  %t2 = OpTypeStruct %r";
    assert_eq!(words, assemble(expected).unwrap());
}

#[test]
fn the_two_types_of_a_logical_copy_stay_two() {
    let text = "%u = OpTypeInt 32 0  %n = OpConstant %u 2  %a = OpTypeArray %u %n  %b = OpTypeArray %u %n
        %x = OpUndef %a  %y = OpCopyLogical %b %x";
    assert_eq!(arranged(text), assemble(text).unwrap());
}

#[test]
fn a_non_semantic_instruction_follows_the_function_it_names_and_precedes_its_users() {
    let head =
        "%set = OpExtInstImport \"NonSemantic.Notes\"  %void = OpTypeVoid  %signature = OpTypeFunction %void";
    let function = |name: &str, body: &str| {
        format!(
            "%{name} = OpFunction %void None %signature  %{name}_top = OpLabel {body} OpReturn  OpFunctionEnd"
        )
    };
    let note = "%note = OpExtInst %void %set 1 %first";
    let (first, user) = (function("first", ""), function("second", "%use = OpExtInst %void %set 2 %note"));
    let in_order = format!("{head} {first} {note} {user}");
    assert_eq!(arranged(&in_order), assemble(&in_order).unwrap());
    assert_spirv_eq!(arranged(format!("{head} {note} {first}")), format!("{head} {first} {note}"));
}

#[test]
fn a_forward_pointer_breaks_a_cycle() {
    let words = arranged(
        "%next = OpTypePointer Generic %list  %list = OpTypeStruct %next  OpTypeForwardPointer %next Generic",
    );
    assert_spirv_eq!(
        words,
        "OpTypeForwardPointer %next Generic  %list = OpTypeStruct %next  %next = OpTypePointer Generic %list"
    );
}

#[test]
fn strings_and_decoration_groups_precede_their_uses() {
    let words = arranged(
        "OpGroupDecorate %g %a  %g = OpDecorationGroup  OpDecorate %g Flat  OpSource GLSL 450 %file  %file = OpString \"f\"",
    );
    assert_spirv_eq!(
        words,
        "%file = OpString \"f\"  OpSource GLSL 450 %file  OpDecorate %g Flat  %g = OpDecorationGroup  OpGroupDecorate %g %a"
    );
}

#[test]
fn the_id_in_a_decoration_precedes_its_target() {
    let words = arranged(
        "%u = OpTypeInt 32 0  %a = OpTypeRuntimeArray %u  %n = OpConstant %u 8  OpDecorateId %a ArrayStrideIdEXT %n",
    );
    spirv_asm::assert_spirv_contains!(words, "%n = OpConstant %u 8  %a = OpTypeRuntimeArray %u");
}

#[test]
fn scope_names_declare_their_constants() {
    let words = arranged(case("reports/scope-names-as-operands"));
    spirv_asm::assert_spirv_contains!(
        words,
        "%u32 = OpTypeInt 32 0  %workgroup = OpConstant %u32 2  %semantics = OpConstant %u32 0x108
         %work = OpFunction %unit None %sig  %top = OpLabel  OpControlBarrier %workgroup %workgroup %semantics"
    );
}

#[test]
fn files_share_their_names_and_may_repeat_a_declaration() {
    let shared =
        "OpMemoryModel Logical GLSL450 %f32 = OpTypeFloat 32 %s = OpTypeStruct %f32 OpDecorate %s Block\n";
    let files = [
        ("a", format!("\u{feff}{shared}%one = OpConstant %f32 1 ; no line end")),
        ("b", format!("\u{feff}; Version: 1.2\n{shared}%v = OpConstantComposite %s %one")),
    ];
    let assembler = Assembler::new().arrange(true);
    assert_spirv_eq!(
        assembler.assemble_files(&files).unwrap().words(),
        "; Version: 1.2
         OpMemoryModel Logical GLSL450 OpDecorate %s Block
         %f32 = OpTypeFloat 32 %s = OpTypeStruct %f32 %one = OpConstant %f32 1 %v = OpConstantComposite %s %one"
    );
    let error = assembler.assemble_files(&[("a", "OpNop\nOpNop"), ("b", "OpNop\n  OpNope")]).unwrap_err();
    let place = error.diagnostics()[0].location();
    assert_eq!((place.file(), place.line(), place.column(), place.range()), ("b", 2, 3, 8..14));
}

#[test]
fn preserved_numbers_survive() {
    let assembly = Assembler::new()
        .arrange(true)
        .preserve_numeric_ids(true)
        .assemble("%7 = OpUndef %5  %5 = OpTypeBool")
        .unwrap();
    assert_eq!(assembly.words()[3..], [8, 0, 0x0002_0014, 5, 0x0003_0001, 5, 7]);
}

#[test]
fn debug_names_are_added_where_there_is_none() {
    let text = "OpCapability Shader OpName %kept \"mine\" OpDecorate %kept Flat %flag = OpTypeBool %kept = OpUndef %flag %3 = OpUndef %flag";
    for arrange in [false, true] {
        let assembly = Assembler::new().arrange(arrange).debug_names(true).assemble(text).unwrap();
        assert_spirv_eq!(assembly.words(), text.replace("OpDecorate", "OpName %flag \"flag\" OpDecorate"));
    }
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    let link = |index: usize| format!("%t{index} = OpTypeRuntimeArray %t{}\n", index + 1);
    let chain: String = (0..30_000).map(link).collect();
    let words = arranged(format!("{chain}%t30000 = OpTypeBool"));
    assert_eq!(words[5..13], [0x0002_0014, 1, 0x0003_001d, 2, 1, 0x0003_001d, 3, 2]);
    let error = Assembler::new()
        .arrange(true)
        .assemble(format!("{chain}%t30000 = OpTypeRuntimeArray %t0"))
        .unwrap_err();
    assert_eq!(Vec::from_iter(error.diagnostics().iter().map(|it| it.code())), ["declaration_cycle"]);
}

/// The text of a case, with the line that starts with `moved` put before the one that starts with `before`.
fn with_line_moved(name: &str, moved: &str, before: &str) -> String {
    let text = String::from_utf8(case(name)).unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    let line = lines.remove(lines.iter().position(|line| line.starts_with(moved)).unwrap());
    lines.insert(lines.iter().position(|line| line.starts_with(before)).unwrap(), line);
    lines.join("\n")
}

#[test]
fn one_line_moves_and_the_rest_stay() {
    for (name, moved, before) in [
        ("variable-after-printf", "%cell", "%call"),
        ("variable-after-debug-line", "%cell", "%line"),
        ("continued-after-declaration", "%f32", "%s"),
        ("line-before-function", "OpName", "%void"),
    ] {
        let name = format!("faults/{name}");
        assert_eq!(arranged(case(&name)), assemble(with_line_moved(&name, moved, before)).unwrap(), "{name}");
    }
    for name in ["faults/alias-declarations", "faults/line-after-function"] {
        assert_eq!(arranged(case(name)), assemble(case(name)).unwrap(), "{name}");
    }
}

#[test]
fn aliasing_declarations_are_sorted_and_precede_the_annotations() {
    assert_spirv_eq!(
        arranged(
            "%t = OpTypeBool  OpDecorate %t Flat  %scope = OpAliasScopeDeclINTEL %domain  %domain = OpAliasDomainDeclINTEL"
        ),
        "%domain = OpAliasDomainDeclINTEL  %scope = OpAliasScopeDeclINTEL %domain  OpDecorate %t Flat  %t = OpTypeBool"
    );
}

#[test]
fn a_continuation_stays_with_its_declaration() {
    spirv_asm::assert_spirv_contains!(
        arranged(case("faults/continued-after-name")),
        "%s = OpTypeStruct %u32  OpTypeStructContinuedINTEL %u32  %outer = OpTypeStruct %s"
    );
    let start = "%t = OpTypeBool  %x = OpUndef %t  %short = OpConstantComposite %t %x";
    assert_spirv_eq!(
        arranged(format!(
            "{start}  %long = OpConstantComposite %t %x  %y = OpUndef %t  OpConstantCompositeContinuedINTEL %y"
        )),
        format!(
            "{start}  %y = OpUndef %t  %long = OpConstantComposite %t %x  OpConstantCompositeContinuedINTEL %y"
        )
    );
}

#[test]
fn a_type_that_may_be_declared_only_once_merges_though_it_is_decorated() {
    assert_spirv_eq!(
        arranged(
            "%void = OpTypeVoid  %a = OpTypeFunction %void  %b = OpTypeFunction %void  OpDecorateString %b UserSemantic \"f\""
        ),
        "OpDecorateString %a UserSemantic \"f\"  %void = OpTypeVoid  %a = OpTypeFunction %void"
    );
    let words = arranged(case("faults/decorated-function-type"));
    assert_eq!(spirv_asm::disassemble(&words).unwrap().matches("OpTypeFunction").count(), 1);
}

#[test]
fn functions_and_undefined_values_leave_a_place_where_they_cannot_stand() {
    let types = "%void = OpTypeVoid  %fn = OpTypeFunction %void  %bool = OpTypeBool";
    let inner = "%g = OpFunction %void None %fn  %top = OpLabel  OpReturn  OpFunctionEnd";
    let (start, end) = (
        "%f = OpFunction %void None %fn  %a = OpLabel  OpBranch %b",
        "%b = OpLabel  OpReturn  OpFunctionEnd",
    );
    assert_spirv_eq!(
        arranged(format!("{types} {start} %u = OpUndef %bool {inner} {end}")),
        format!("{types} %u = OpUndef %bool {start} {end} {inner}")
    );
}

#[test]
fn a_syntax_error_hides_no_finding_and_causes_none() {
    let codes = |text: &[u8]| {
        let error = Assembler::new().arrange(true).check(true).assemble(text).unwrap_err();
        Vec::from_iter(error.diagnostics().iter().map(|it| it.code()))
    };
    assert_eq!(codes(&case("faults/syntax-error-hides-checks")), ["missing_capability", "unknown_opcode"]);
    // The preamble comes last, where only arranging can put it right.
    let lines: Vec<_> = SUM.lines().filter(|line| line.contains(" Op")).collect();
    let (preamble, rest) = lines.split_at(lines.iter().position(|line| line.contains("OpType")).unwrap());
    for misspelt in 0..lines.len() {
        let mut lines: Vec<_> = rest.iter().chain(preamble).map(|line| line.to_string()).collect();
        lines[misspelt] = lines[misspelt].replacen(" Op", " Opx", 1);
        assert_eq!(
            codes(format!("; Version: 1.3\n{}", lines.join("\n")).as_bytes()),
            ["unknown_opcode"],
            "{}",
            lines[misspelt]
        );
    }
}

#[test]
fn a_value_that_may_only_be_stored_gets_no_debug_name() {
    let text = String::from_utf8(case("faults/debug-names-16-bit-storage")).unwrap();
    let has_name = |text: &str, name: &str| {
        let words = Assembler::new().debug_names(true).assemble(text).unwrap().into_words();
        spirv_asm::disassemble(&words).unwrap().contains(&format!("\"{name}\""))
    };
    let text = text.replace(
        "%one =",
        "%pair = OpTypeVector %f16 2  %s = OpTypeStruct %pair  %whole = OpUndef %s
        %pointer = OpTypePointer Input %s  %input = OpVariable %pointer Input  %one =",
    );
    assert_eq!(
        ["narrow", "whole", "input", "f16"].map(|name| has_name(&text, name)),
        [false, false, true, true]
    );
    assert!(has_name(&format!("OpCapability Float16 {text}"), "narrow"));
}

#[test]
fn a_raw_word_may_not_stand_for_an_id_that_gets_a_new_number() {
    let text = "%1 = OpTypeFloat 32  %2 = OpTypeVector !1 4  OpName %2 \"vector\"";
    let arranging = spirv_asm::Assembler::new().arrange(true);
    assert_eq!(arranging.assemble(text).unwrap_err().diagnostics()[0].code(), "raw_words");
    assert!(arranging.preserve_numeric_ids(true).assemble(text).unwrap().words().ends_with(&[2, 1, 4]));
}
