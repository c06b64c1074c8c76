//! Layouts against glslang's and against the OpenCL C specification.

use super::{LayoutRules, TypeLayouts};
use crate::analysis::Decorations;
use crate::analysis::tests::{id, module};

/// `struct Inner { double d; float f; };` and a buffer of `float; vec3; float; vec2[3]; mat2x3;
/// layout(row_major) mat2x3[2]; Inner; float; Inner[2]; float; float[];`.
const BUFFER: &str = "OpMemberDecorate %100 5 RowMajor
    %float = OpTypeFloat 32  %double = OpTypeFloat 64  %uint = OpTypeInt 32 0
    %two = OpConstant %uint 2  %three = OpConstant %uint 3
    %vec2 = OpTypeVector %float 2  %vec3 = OpTypeVector %float 3  %mat = OpTypeMatrix %vec3 2
    %vec2s = OpTypeArray %vec2 %three  %mats = OpTypeArray %mat %two  %101 = OpTypeRuntimeArray %float
    %inner = OpTypeStruct %double %float  %inners = OpTypeArray %inner %two
    %100 = OpTypeStruct %float %vec3 %float %vec2s %mat %mats %inner %float %inners %float %101";

/// The buffer's offsets, and the strides of its arrays and its matrix.
fn layout(text: &str, rules: LayoutRules) -> (Vec<u64>, Vec<u64>) {
    let module = module(text);
    let decorations = Decorations::of(&module);
    let layouts = TypeLayouts::of(&module, &decorations, rules, &|length| module.fixed_bits(length));
    let members = layouts.members(id(&module, 100));
    assert_eq!(layouts.part_of_member(id(&module, 101), members[0].matrix), Some(members[10].footprint));
    (
        members.iter().map(|member| member.offset).collect(),
        members.iter().filter_map(|member| member.footprint.stride).collect(),
    )
}

#[test]
fn offsets_and_strides_are_glslangs() {
    let glslangs = [
        (LayoutRules::Extended, [0, 16, 28, 32, 80, 112, 208, 224, 240, 272, 288], [16, 16, 48, 16, 16]),
        (LayoutRules::Base, [0, 16, 28, 32, 64, 96, 144, 160, 168, 200, 204], [8, 16, 24, 16, 4]),
        (LayoutRules::Scalar, [0, 4, 16, 20, 44, 68, 120, 132, 136, 164, 168], [8, 12, 24, 16, 4]),
    ];
    for (rules, offsets, strides) in glslangs {
        assert_eq!(layout(BUFFER, rules), (offsets.into(), strides.into()), "{rules:?}");
    }
}

#[test]
fn a_written_offset_or_stride_is_kept_and_the_rest_follow_it() {
    let written = "OpMemberDecorate %100 2 Offset 64  OpDecorate %vec2s ArrayStride 16  OpMemberDecorate %100 4 MatrixStride 32";
    let (offsets, strides) = layout(&format!("{written} {BUFFER}"), LayoutRules::Base);
    assert_eq!((&offsets[..6], &strides[..2]), (&[0, 16, 64, 72, 128, 192][..], &[16, 32][..]));
}

/// OpenCL C aligns each built-in type to its size, and gives a vector of 3 components the size of one of 4.
#[test]
fn a_kernels_struct_is_aligned_naturally_unless_it_is_packed() {
    let types = "%char = OpTypeInt 8 0  %float = OpTypeFloat 32  %vec3 = OpTypeVector %float 3
        %100 = OpTypeStruct %char %vec3 %char";
    for (annotation, offsets, size) in [("", [0, 16, 32], 48), ("OpDecorate %100 CPacked", [0, 1, 17], 18)] {
        let module = module(&format!("{annotation} {types}"));
        let decorations = Decorations::of(&module);
        let layouts = TypeLayouts::of(&module, &decorations, LayoutRules::OpenCl, &|_| None);
        let structure = id(&module, 100);
        assert_eq!(Vec::from_iter(layouts.members(structure).iter().map(|member| member.offset)), offsets);
        assert_eq!(layouts.footprint(structure).unwrap().size, size);
    }
}
