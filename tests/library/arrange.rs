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
