//! Rust's names for types, members by name, strings for ids, and the copies to a reassigned name.

use spirv_asm::Assembler;

use crate::infer::{assert_has, assert_inferred, for_vulkan, listing, shader};

#[test]
fn rusts_names_of_numbers_declare_themselves() {
    let words = |name: &str| {
        let text = format!(
            "OpCapability Linkage  %S = OpTypeStruct %{name} %v2{name}  %c = OpSpecConstantOp _ Select %true %{name}_1 %{name}_2"
        );
        Assembler::new().infer(true).assemble(text).unwrap().words().to_vec()
    };
    let rusts = "u8 u16 u32 u64 i8 i16 i32 i64 f16 f32 f64 bf16".split(' ');
    let disassemblers = "uchar ushort uint ulong char short int long half float double bfloat16".split(' ');
    for (rust, disassembler) in rusts.zip(disassemblers) {
        assert_eq!(words(rust), words(disassembler), "{rust}");
    }
    assert_inferred(
        "Fragment",
        &[
            ("%a = OpIAdd %u32 %u %uint_1  %b = OpIAdd %uint %a %u32_1", "no %uint_0 | no %uint_1_0"),
            ("%f32 = OpTypeFloat 64  %a = OpUndef %f32", "%f32 = OpTypeFloat 64"),
        ],
    );
}

#[test]
fn a_member_may_be_named_where_its_index_goes() {
    let types = r#"%Lamp = OpTypeStruct %f32 %v3f32  OpMemberName %Lamp 0 "range"  OpMemberName %Lamp 1 "the colour"
        %World = OpTypeStruct %u32 %_arr_Lamp_u32_2 %_runtimearr_f32
        OpMemberName %World 1 "lamps"  OpMemberName %World 2 "rest"
        %world = OpVariable %_ptr_StorageBuffer_World StorageBuffer
        OpDecorate %world DescriptorSet 0  OpDecorate %world Binding 0  %lamp = OpUndef %Lamp"#;
    for (named, numbered) in [
        (r#"%a = OpAccessChain _ %world lamps %u "the colour" 2"#, "%a = OpAccessChain _ %world 1 %u 1 2"),
        ("%a = OpInBoundsAccessChain _ %world 1 1 range", "%a = OpInBoundsAccessChain _ %world 1 1 0"),
        ("%a = OpCompositeExtract _ %lamp range", "%a = OpCompositeExtract _ %lamp 0"),
        (r#"%a = OpCompositeInsert _ 1 %lamp "the colour" 0"#, "%a = OpCompositeInsert _ 1 %lamp 1 0"),
        ("%a = OpArrayLength _ %world rest", "%a = OpArrayLength _ %world 2"),
        ("OpMemberDecorate %World lamps Offset 64", "OpMemberDecorate %World 1 Offset 64"),
    ] {
        let [named, numbered] = [named, numbered].map(|code| {
            for_vulkan().assemble(shader("Fragment", &format!("{types} {code}"))).unwrap().words().to_vec()
        });
        spirv_asm::assert_spirv_contains!(named, spirv_asm::disassemble(&numbered).unwrap());
    }
}

#[test]
fn a_string_stands_for_an_op_string() {
    let print = r#"OpExtInst _ "NonSemantic.DebugPrintf" DebugPrintf "v=%u" %u"#;
    let text = listing(
        for_vulkan(),
        &shader("Fragment", &format!(r#"OpLine "a.frag" 3 4  %a = {print}  %b = {print}"#)),
    );
    assert_has(&text, r#"OpString "a.frag" | OpString "v=%u" | OpExtension "SPV_KHR_non_semantic_info""#);
    assert_eq!(text.matches("OpString").count(), 2);
}

#[test]
fn only_the_copies_to_a_reassigned_name_are_removed() {
    assert_inferred(
        "Fragment",
        &[
            ("%a = OpCopyObject _ %f  %a = OpFAdd _ %a %a", "OpFAdd %float %f %f | no OpCopyObject"),
            ("%a = OpCopyObject _ %f  %b = OpFAdd _ %a %a", "%a = OpCopyObject %float %f"),
            ("%a = OpCopyObject _ %u  %a = OpIAdd _ %a 1  OpDecorate %a NonUniform", "OpCopyObject %uint %u"),
        ],
    );
}
