//! What legalizing does to reassigned names, to variables, and to values that it parts from their uses.

use rspirv::spirv::Op;
use spirv_asm::{Assembler, assert_spirv_contains, disassemble};

use crate::executor::run;
use crate::gotos::count;
use crate::legalize_structure::{legalized, shader};
use crate::slips::legal_words;
use crate::support::case;

fn promoted(text: impl AsRef<[u8]>) -> Vec<u32> {
    legal_words(text, true)
}

fn function_variables(words: &[u32]) -> usize {
    let text = disassemble(words).unwrap();
    text.lines().filter(|line| line.contains("OpVariable %_ptr_Function")).count()
}

fn annotated(annotations: &str, code: &str) -> String {
    shader(code).replace("OpDecorate %lane", &format!("{annotations}\nOpDecorate %lane"))
}

#[test]
fn only_a_name_that_is_read_after_the_paths_meet_gets_a_phi() {
    let legal = legalized(shader(
        "%read = OpCopyObject %u32 %c1  %unread = OpCopyObject %u32 %c1  %renewed = OpCopyObject %u32 %c1
        OpBranchConditional %small %then %end
        %then = OpLabel
        %read = OpIAdd %u32 %read %n  %unread = OpIAdd %u32 %unread %n  %renewed = OpIAdd %u32 %renewed %n
        OpBranch %end
        %end = OpLabel  %renewed = OpIMul %u32 %read %c2  OpStore %out %renewed  OpReturn",
    ));
    assert_eq!((count(&legal, Op::Phi), run(&legal).words), (1, vec![2, 4, 6, 2, 2, 2, 2, 2]));
}

#[test]
fn a_parameter_may_be_assigned_again() {
    let helper = "%taking_u32 = OpTypeFunction %void %u32
        %count = OpFunction %void None %taking_u32  %x = OpFunctionParameter %u32
        %start = OpLabel  %place = OpAccessChain %sb_u32 %data %c0 %x  OpBranch %again
        %again = OpLabel  %x = OpIAdd %u32 %x %c3  %more = OpULessThan %bool %x %c7
        OpBranchConditional %more %again %done
        %done = OpLabel  OpStore %place %x  OpReturn  OpFunctionEnd
        %main = ";
    let text = shader("%call = OpFunctionCall %void %count %n  OpReturn").replace("%main = ", helper);
    assert_eq!(run(&legalized(text)).words, [9, 7, 8, 9, 7, 8, 9, 10]);
}

/// A fragment shader that makes `%made` inside an inner loop, and leaves both loops to use it.
fn with_value_from_two_loops(head: &str, made: &str, used: &str) -> String {
    format!(
        "{head}
        OpMemoryModel Logical GLSL450  OpEntryPoint Fragment %main \"main\"  OpExecutionMode %main OriginUpperLeft
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %bool = OpTypeBool  %yes = OpConstantTrue %bool
        %u32 = OpTypeInt 32 0  %zero = OpConstant %u32 0
        %f32 = OpTypeFloat 32  %vec4 = OpTypeVector %f32 4  %origin = OpConstantNull %vec4
        %Image = OpTypeImage %f32 2D 0 0 0 1 Unknown  %Sampler = OpTypeSampler  %Sampled = OpTypeSampledImage %Image
        %to_Image = OpTypePointer UniformConstant %Image  %images = OpVariable %to_Image UniformConstant
        %to_Sampler = OpTypePointer UniformConstant %Sampler  %samplers = OpVariable %to_Sampler UniformConstant
        %to_vec4 = OpTypePointer Private %vec4  %to_f32 = OpTypePointer Private %f32  %colour = OpVariable %to_vec4 Private
        %main = OpFunction %void None %signature
        %entry = OpLabel  OpBranch %outer
        %outer = OpLabel  OpBranchConditional %yes %inner %end
        %inner = OpLabel  OpBranchConditional %yes %body %outer
        %body = OpLabel  %index = OpIAdd %u32 %zero %zero  {made}  OpBranchConditional %yes %inner %found
        %found = OpLabel  {used}  %slope = OpDPdx %vec4 %origin  OpBranch %end
        %end = OpLabel  OpReturn  OpFunctionEnd"
    )
}

#[test]
fn a_sampled_image_is_made_again_in_the_block_that_uses_it() {
    let text = with_value_from_two_loops(
        "",
        "%image = OpLoad %Image %images  %sampler = OpLoad %Sampler %samplers  %made = OpSampledImage %Sampled %image %sampler",
        "%texel = OpImageSampleImplicitLod %vec4 %made %origin",
    );
    assert_spirv_contains!(
        Assembler::new().legalize(true).assemble(text).unwrap().words(),
        "%made = OpSampledImage %Sampled %image %sampler  %texel = OpImageSampleImplicitLod %vec4 %made %origin"
    );
}

#[test]
fn a_logical_pointer_is_made_again_from_an_index_that_comes_through_phis() {
    let text = with_value_from_two_loops(
        "",
        "%made = OpAccessChain %to_f32 %colour %index",
        "%part = OpLoad %f32 %made",
    );
    let legal = Assembler::new().legalize(true).assemble(text).unwrap().into_words();
    assert_spirv_contains!(legal, "%made = OpAccessChain %to_f32 %colour %index  %part = OpLoad %f32 %made");
    assert!(disassemble(&legal).unwrap().lines().all(|line| !line.contains("OpPhi %_ptr")));
}

#[test]
fn a_pointer_may_be_assigned_again_where_one_assignment_reaches_each_use() {
    let legal = legalized(shader(
        "%slot = OpCopyObject %sb_u32 %out  OpStore %slot %c7  OpBranch %top
        %top = OpLabel  OpBranchConditional %small %body %end
        %body = OpLabel  %slot = OpAccessChain %sb_u32 %data %c0 %n  OpBranchConditional %tiny %found %latch
        %latch = OpLabel  OpBranchConditional %small %found %top
        %found = OpLabel  OpStore %slot %n  OpBranch %end
        %end = OpLabel  OpReturn",
    ));
    assert_eq!(run(&legal).words, [0, 1, 2, 7, 7, 7, 7, 7]);
}

#[test]
fn a_variable_pointer_goes_through_a_phi() {
    let text = shader(
        "%slot = OpCopyObject %sb_u32 %out  OpStore %out %c1  OpBranchConditional %small %then %end
        %then = OpLabel  %slot = OpAccessChain %sb_u32 %data %c0 %n  OpBranch %end
        %end = OpLabel  OpStore %slot %n  OpReturn",
    );
    let legal = legalized(text.replace("OpCapability Shader", "OpCapability VariablePointersStorageBuffer"));
    assert_eq!((count(&legal, Op::Phi), run(&legal).words), (1, Vec::from_iter(0..8)));
}

#[test]
fn a_variable_that_escapes_is_volatile_or_is_indexed_by_a_value_stays() {
    assert_eq!(function_variables(&promoted(case("legalize/initialized-variable-and-one-that-escapes"))), 1);
    let left = |annotations, index, access| {
        let code = format!(
            "%v = OpVariable %fn_four Function %counting ; Code
            %part = OpAccessChain %fn_u32 %v {index}  %x = OpLoad %u32 %part {access}  OpStore %out %x  OpReturn"
        );
        function_variables(&promoted(annotated(annotations, &code)))
    };
    assert_eq!(left("", "%c2", ""), 0);
    assert_eq!(left("", "%n", ""), 1);
    assert_eq!(left("", "%c7", ""), 1, "an index past the end has no `OpCompositeExtract`");
    assert_eq!(left("", "%c2", "Volatile"), 1);
    assert_eq!(left("OpDecorate %v Volatile", "%c2", ""), 1);
}

#[test]
fn a_load_before_any_store_gives_the_initializer_or_an_undefined_value() {
    let text = |initializer| {
        shader(&format!(
            "%v = OpVariable %fn_u32 Function {initializer} ; Code\n%x = OpLoad %u32 %v  OpStore %out %x  OpReturn"
        ))
    };
    assert_eq!(run(&promoted(text("%c7"))).words, [7; 8]);
    let undefined = promoted(text(""));
    assert_eq!((function_variables(&undefined), count(&undefined, Op::Undef)), (0, 1));
}

#[test]
fn a_name_and_the_decorations_of_a_value_follow_a_variable_to_its_phi() {
    let legal = promoted(annotated(
        "OpName %v \"total\"  OpDecorate %v RelaxedPrecision  OpDecorate %x NonUniform",
        "%v = OpVariable %fn_u32 Function %c1 ; Code
        OpBranchConditional %small %then %end
        %then = OpLabel  OpStore %v %c2  OpBranch %end
        %end = OpLabel  %x = OpLoad %u32 %v  OpStore %out %x  OpReturn",
    ));
    let text = disassemble(&legal).unwrap();
    let result_of =
        |code| text.lines().find(|line| line.contains(code)).unwrap().split_whitespace().next().unwrap();
    assert_eq!(result_of("OpPhi"), "%total");
    assert!(text.contains("OpDecorate %total RelaxedPrecision"));
    assert!(text.contains(&format!("OpDecorate {} NonUniform", result_of("OpCopyObject %uint %total"))));
    assert_eq!(run(&legal).words, [2, 2, 2, 1, 1, 1, 1, 1]);
}
