//! The capabilities for indexing arrays of descriptors, as Vulkan's "Shader Resource Interface" lists them.

use crate::infer::{assert_has, for_vulkan, listing, shader};
use crate::support::case;

/// A descriptor's type, its storage class, and the start of its capabilities' names.
const DESCRIPTORS: [(&str, &str, &str); 8] = [
    ("OpTypeStruct %uint", "StorageBuffer", "StorageBuffer"),
    ("OpTypeStruct %uint", "Uniform", "UniformBuffer"),
    ("OpTypeSampler", "UniformConstant", "SampledImage"),
    ("OpTypeImage %float 2D 0 0 0 1 Unknown", "UniformConstant", "SampledImage"),
    ("OpTypeImage %float 2D 0 0 0 2 R32f", "UniformConstant", "StorageImage"),
    ("OpTypeImage %float Buffer 0 0 0 1 Unknown", "UniformConstant", "UniformTexelBuffer"),
    ("OpTypeImage %float Buffer 0 0 0 2 R32f", "UniformConstant", "StorageTexelBuffer"),
    ("OpTypeImage %float SubpassData 0 0 0 2 Unknown", "UniformConstant", "InputAttachment"),
];

fn with_array(descriptor: &str, class: &str, code: &str) -> String {
    let array = format!(
        "%D = {descriptor}  %all = OpVariable %_ptr_{class}__arr_D_uint_2 {class}
        OpDecorate %all DescriptorSet 0  OpDecorate %all Binding 0  %n = OpIAdd _ %u 1"
    );
    listing(for_vulkan(), &shader("Fragment", &format!("{array} {code}")))
}

#[test]
fn each_kind_of_descriptor_gets_the_capabilities_that_its_index_needs() {
    for (descriptor, class, kind) in DESCRIPTORS {
        let dynamic = format!("{kind}ArrayDynamicIndexing");
        let both = format!("{dynamic} | {kind}ArrayNonUniformIndexing");
        for (code, wanted) in [
            ("%p = OpAccessChain _ %all 1", "no Indexing"),
            ("%p = OpAccessChain _ %all %n", &format!("{dynamic} | no NonUniform")),
            ("%p = OpAccessChain _ %all %n  OpDecorate %p NonUniform", &both),
            ("%p = OpAccessChain _ %all %n  OpDecorate %n NonUniform", &both),
        ] {
            assert_has(&with_array(descriptor, class, code), wanted);
        }
    }
}

#[test]
fn the_decoration_may_stand_on_what_is_made_from_the_descriptor() {
    let text = String::from_utf8(case("faults/nonuniform-index-no-capability")).unwrap();
    let for_1_1 = for_vulkan().target_env("vulkan1.1".parse().unwrap());
    assert_has(
        &listing(for_1_1, &text),
        "StorageBufferArrayNonUniformIndexing | \"SPV_EXT_descriptor_indexing\"",
    );

    let texture = "%p = OpAccessChain _ %all %n  %image = OpLoad _ %p  %Sampler = OpTypeSampler
        %sampler = OpUndef %Sampler  %both = OpSampledImage _ %image %sampler  OpDecorate %both NonUniform";
    assert_has(
        &with_array(DESCRIPTORS[3].0, "UniformConstant", texture),
        "SampledImageArrayNonUniformIndexing",
    );
}

#[test]
fn an_array_inside_a_buffer_is_no_array_of_descriptors() {
    let code = "%inner = OpAccessChain _ %all 0 0  %p = OpAccessChain _ %inner %n  OpDecorate %p NonUniform";
    assert_has(&with_array("OpTypeStruct %_arr_uint_uint_4", "StorageBuffer", code), "no Indexing");
}

#[test]
fn legalizing_adds_them_where_it_adds_any_capability() {
    let complete = for_vulkan().assemble(case("faults/nonuniform-index-no-capability")).unwrap();
    let text = spirv_asm::disassemble(complete.words()).unwrap();
    let bare = Vec::from_iter(text.lines().filter(|line| !line.contains("OpCapability"))).join("\n");
    let legalizing = spirv_asm::Assembler::new().legalize(true);
    assert_has(
        &listing(legalizing, &bare),
        "StorageBufferArrayDynamicIndexing | StorageBufferArrayNonUniformIndexing",
    );
}
