//! Texts on which inference must not guess, and their neighbours that it must still take.

use spirv_asm::Diagnostic;

use crate::infer::{assert_has, assert_inferred, for_vulkan, listing, shader};
use crate::support::case;

fn text_of(name: &str) -> String {
    String::from_utf8(case(&format!("faults/{name}"))).unwrap()
}

#[track_caller]
fn only_error(text: &str) -> Diagnostic {
    let error = for_vulkan().assemble(text).expect_err(text);
    let [only] = error.diagnostics() else { panic!("{error}") };
    only.clone()
}

#[test]
fn what_follows_an_array_that_can_be_specialized_needs_a_written_offset() {
    let text = text_of("spec-length-array-overlaps");
    assert!(only_error(&text).help().unwrap().contains("`OpMemberDecorate %B 1 Offset N`"));
    assert_has(&listing(for_vulkan(), &format!("{text}OpMemberDecorate %B 1 Offset 64")), "%B 1 Offset 64");

    let with_members = |members: &str| {
        format!(
            "%N = OpSpecConstant %uint 2  OpDecorate %N SpecId 0  %Inner = OpTypeStruct %_arr_uint_N
            %B = OpTypeStruct {members}  %b = OpVariable %_ptr_PushConstant_B PushConstant\n{}",
            shader("Vertex", "")
        )
    };
    assert!(only_error(&with_members("%Inner %uint")).message().contains("`Offset` of member 1"));
    assert!(only_error(&with_members("%_arr_Inner_uint_2")).message().contains("`ArrayStride`"));
    assert_has(&listing(for_vulkan(), &with_members("%uint %Inner")), "%B 1 Offset 4");
    let without_spec_id = with_members("%Inner %uint").replace("OpDecorate %N SpecId 0", "");
    assert_has(&listing(for_vulkan(), &without_spec_id), "%B 1 Offset 8");
}

/// Each length is 6. glslang puts `after` of `{ uint cells[6]; uint after; }` at offset 24 under std430.
#[test]
fn a_computed_length_is_laid_out_unless_it_can_be_specialized() {
    let module = |length: &str| {
        format!(
            "%N = OpSpecConstant %uint 2  %three = OpConstant %uint 3  {length}
            %B = OpTypeStruct %_arr_uint_L %uint  %b = OpVariable %_ptr_PushConstant_B PushConstant\n{}",
            shader("Vertex", "")
        )
    };
    for length in [
        "%L = OpSpecConstantOp %uint IMul %N %three",
        "%L = OpSpecConstantOp _ IMul %N 3",
        "%both = OpSpecConstantComposite %v2uint %three %N  %n = OpSpecConstantOp %uint CompositeExtract %both 1
        %L = OpSpecConstantOp %uint IMul %n 3",
        "%small = OpSpecConstantOp _ ULessThan %N %three  %L = OpSpecConstantOp _ Select %small %uint_6 %three",
    ] {
        let text = module(length);
        assert_has(&listing(for_vulkan(), &text), "%B 1 Offset 24");
        let specializable = format!("{text}OpDecorate %N SpecId 0\n");
        assert!(only_error(&specializable).help().unwrap().contains("`OpMemberDecorate %B 1 Offset N`"), "{length}");
        assert_has(&listing(for_vulkan(), &format!("{specializable}OpMemberDecorate %B 1 Offset 64")), "%B 1 Offset 64");
    }
    for length in
        ["%uint UDiv %N 0", "%uint ISub %N 2", "%int ISub %N %three", "%uint ShiftLeftLogical %N 32"]
    {
        let error = only_error(&module(&format!("%L = OpSpecConstantOp {length}")));
        assert!(error.message().contains("depends on a size that is not known"), "{length}");
    }
}

#[test]
fn a_name_or_a_decoration_never_declares_its_target() {
    let error = only_error(&text_of("decoration-typo-declares-type"));
    assert_eq!((error.code(), error.replacement()), ("undefined_id", Some("%doubled")));
    for annotation in [
        "OpName %half \"half\"",
        "OpMemberName %long 0 \"x\"",
        "OpDecorate %uint_7 RelaxedPrecision",
        "OpDecorate %gl_Position Invariant",
        "%group = OpDecorationGroup  OpGroupDecorate %group %short",
    ] {
        assert_eq!(only_error(&shader("Vertex", annotation)).code(), "undefined_id", "{annotation}");
    }
    assert_inferred(
        "Vertex",
        &[
            ("OpName %half \"h\"  %a = OpFConvert %half %f", "OpName %h \"h\""),
            ("OpName %v2int \"pair\"  %a = OpUndef %_arr_v2int_uint_2", "%pair = OpTypeVector %int 2"),
            ("OpDecorate %_ptr_StorageBuffer_uint ArrayStride 4", "%_ptr_StorageBuffer_uint ArrayStride 4"),
            ("OpDecorate %gl_PointSize Invariant  OpStore %gl_PointSize 1", "%gl_PointSize Invariant"),
        ],
    );
}

#[test]
fn a_decimal_must_fit_as_the_instruction_reads_it() {
    assert_eq!(only_error(&text_of("signed-compare-big-literal")).code(), "out_of_range");
    let cell = "%cell = OpVariable %_ptr_Workgroup_uint Workgroup";
    for code in [
        "%a = OpSDiv _ %u 2147483648",
        "%a = OpSGreaterThan _ %l 9223372036854775808",
        "%a = OpULessThan _ %i -1",
        "%a = OpExtInst _ \"GLSL.std.450\" SClamp %u 0 3000000000",
        "%a = OpExtInst _ \"GLSL.std.450\" UMin %i -1",
        "%a = OpShiftRightArithmetic %uint 3000000000 %u",
        "%a = OpAtomicSMax _ %cell Workgroup None 3000000000",
        "%a = OpGroupNonUniformSMin %uint Subgroup Reduce 3000000000",
        "%c = OpSpecConstant %uint 1  %a = OpSpecConstantOp _ SMod %c 3000000000",
    ] {
        assert_eq!(
            only_error(&shader("GLCompute", &format!("{cell} {code}"))).code(),
            "out_of_range",
            "{code}"
        );
    }
    assert_inferred(
        "GLCompute",
        &[
            ("%a = OpSLessThan _ %u 2147483647", "%u %uint_2147483647"),
            ("%a = OpSLessThan _ %u -1", "%u %uint_4294967295"),
            ("%a = OpSLessThan _ %u 0x80000000", "%u %uint_2147483648"),
            ("%a = OpULessThan _ %i 4294967295", "%i %int_n1"),
            ("%s = OpUndef %short  %a = OpULessThan _ %s 65535", "%s %short_n1"),
            (&format!("{cell} %a = OpAtomicSMax _ %cell Workgroup None -2"), "%uint_4294967294"),
        ],
    );
}

#[test]
fn a_constants_name_that_can_be_split_in_two_ways_is_an_error() {
    let with_types = |types: &str| shader("Vertex", &format!("{types}  %a = OpCopyObject _ %r_16_5"));
    let error = only_error(&with_types("%r = OpTypeFloat 64  %r_16 = OpTypeFloat 16"));
    assert_eq!(error.message(), "`%r_16_5` could be a constant of `%r` or of `%r_16`");
    // An integer has no point, so only one reading is left.
    let only_one = with_types("%r = OpTypeInt 16 0  %r_16 = OpTypeFloat 64");
    assert_has(&listing(for_vulkan(), &only_one), "OpConstant %r_16 5");
}

#[test]
fn an_instruction_is_suggested_only_if_it_takes_the_operands() {
    let error = spirv_asm::assemble(text_of("bool-plus-uint-suggests-fadd")).unwrap_err();
    let [error] = error.diagnostics() else { panic!("{error}") };
    assert!(error.message().ends_with("`%true` is `bool`"), "{error}");
    assert_eq!(error.replacement(), None);
    for (code, suggested) in [
        ("%a = OpIMul _ %true %u", None),
        ("%a = OpIAdd _ %f %u", None),
        ("%a = OpIAdd _ %f %f", Some("OpFAdd")),
        ("%a = OpSLessThan _ %f %f", Some("OpFOrdLessThan")),
    ] {
        assert_eq!(only_error(&shader("Vertex", code)).replacement(), suggested, "{code}");
    }
}

/// Three floats take bytes 0 to 11, and the checks do not know the size of an array with a computed length.
#[test]
fn a_written_offset_inside_an_array_of_computed_length_is_an_error() {
    let module = |length: &str, offset: u32| {
        format!(
            "%L = OpSpecConstantOp {length}  OpMemberDecorate %B 2 Offset {offset}
            %B = OpTypeStruct %_arr_float_L %float %float  %b = OpVariable %_ptr_PushConstant_B PushConstant\n{}",
            shader("Vertex", "")
        )
    };
    for length in ["%uint IAdd %uint_1 %uint_2", "_ IAdd %uint_1 2"] {
        assert_eq!(only_error(&module(length, 8)).message(), "member 2 of `%B` overlaps member 0");
        assert_has(&listing(for_vulkan(), &module(length, 16)), "%B 1 Offset 12");
    }
}

#[test]
fn a_length_that_is_settled_late_repeats_no_error_of_another_buffer() {
    let text = format!(
        "%L = OpSpecConstantOp _ IAdd %uint_1 2
        %A = OpTypeStruct %_arr_float_L %float  %a = OpVariable %_ptr_PushConstant_A PushConstant
        %B = OpTypeStruct %_arr_float_uint_4000000000 %float  %b = OpVariable %_ptr_PushConstant_B PushConstant\n{}",
        shader("Vertex", "")
    );
    assert!(only_error(&text).message().ends_with("does not fit 32 bits"));
}
