//! The limits that keep the cost of legalizing and linking linear, each from both sides.

use rspirv::spirv::Op;
use spirv_asm::{Assembly, Error, Linker};

use crate::gotos::count;
use crate::legalize_structure::{legalized, shader};
use crate::slips::for_env;

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

fn legalize(text: &str) -> Result<Assembly, Error> {
    for_env("vulkan1.1").legalize(true).assemble(text)
}

/// The message of the only error with the code `limit`.
fn limit_in(error: &Error) -> &str {
    let limits = Vec::from_iter(error.diagnostics().iter().filter(|it| it.code() == "limit"));
    assert_eq!(limits.len(), 1, "{error}");
    limits[0].message()
}

#[test]
fn a_header_is_shared_by_32_loops_and_no_more() {
    let with_loops = |loops| {
        let block = |n| {
            format!(
                "%s{n} = OpLabel  OpControlBarrier %c2 %c2 %c0  OpBranchConditional %small %s0 %s{}\n",
                n + 1
            )
        };
        shader(&format!("OpBranch %s0\n{}%s{loops} = OpLabel  OpReturn", each(loops, block)))
    };
    assert_eq!(count(&legalized(with_loops(32)), Op::LoopMerge), 32);
    assert_eq!(limit_in(&legalize(&with_loops(33)).unwrap_err()), "more than 32 loops share this header");
}

/// `%x` is assigned three times.
fn with_annotation(annotation: &str) -> String {
    let text = shader(&("%x = OpIAdd %u32 %n %c1\n".repeat(3) + "OpReturn"));
    text.replace("OpDecorate %lane", &format!("{annotation}\nOpDecorate %lane"))
}

#[test]
fn a_name_of_over_1024_bytes_stays_with_the_first_assignment() {
    let names = |length| {
        count(&legalized(with_annotation(&format!("OpName %x \"{}\"", "x".repeat(length)))), Op::Name)
    };
    assert_eq!([1024, 1025].map(names), [3, 1]);

    let debug_names = |length| {
        let text = with_annotation("").replace("%x ", &format!("%{} ", "x".repeat(length)));
        count(for_env("vulkan1.1").legalize(true).debug_names(true).assemble(text).unwrap().words(), Op::Name)
    };
    assert_eq!(debug_names(1024), debug_names(1025) + 2);
}

#[test]
fn a_decoration_of_over_1024_bytes_is_not_copied() {
    let with_bytes = |bytes: usize| {
        let decoration = format!("OpDecorateString %x UserSemantic \"{}\"", "x".repeat(bytes - 1));
        let text = with_annotation(&decoration).replace("Version: 1.3", "Version: 1.4");
        for_env("vulkan1.2").legalize(true).assemble(text)
    };
    assert_eq!(count(with_bytes(1024).unwrap().words(), Op::DecorateString), 3);
    assert_eq!(limit_in(&with_bytes(1025).unwrap_err()), "this `UserSemantic` has more than 1024 bytes");
}

#[test]
fn a_phi_has_32766_parents_and_no_more() {
    let with_parents = |parents: usize| {
        let targets = each(parents - 1, |n| format!(" {n} %s{n}"));
        let cases = each(parents - 1, |n| format!("%s{n} = OpLabel  %x = OpUndef %u32  OpBranch %end\n"));
        shader(&format!(
            "%x = OpUndef %u32  OpSelectionMerge %end None  OpSwitch %n %end{targets}\n\
            {cases}%end = OpLabel  OpStore %out %x  OpReturn"
        ))
    };
    assert_eq!(count(&legalized(with_parents(32_766)), Op::Phi), 1);
    assert!(limit_in(&legalize(&with_parents(32_767)).unwrap_err()).starts_with("32767 branches meet"));
}

#[test]
fn phis_that_grow_with_the_square_of_a_function_are_refused() {
    let with_names = |names| {
        let first = each(names, |n| format!("%v{n} = OpUndef %u32\n"));
        let exit =
            |n| format!("OpBranchConditional %small %s{n} %end  %s{n} = OpLabel  %v{n} = OpUndef %u32\n");
        let (exits, reads) = (each(names, exit), each(names, |n| format!("OpStore %out %v{n}\n")));
        shader(&format!("{first}{exits}OpBranch %end  %end = OpLabel\n{reads}OpReturn"))
    };
    assert!(count(&legalized(with_names(50)), Op::Phi) >= 50);
    assert!(limit_in(&legalize(&with_names(4000)).unwrap_err()).contains("too many values"));
}

#[test]
fn interfaces_that_cannot_be_completed_are_refused_and_not_left_short() {
    let with_entry_points = |entry_points| {
        let others = each(entry_points, |n| format!("OpEntryPoint GLCompute %main \"main{n}\"\n"));
        shader(&(each(2000, |n| format!("%v{n} = OpLoad %u32 %lane\n")) + "OpReturn"))
            .replace("OpExecutionMode", &format!("{others}OpExecutionMode"))
    };
    let listing = spirv_asm::disassemble(&legalized(with_entry_points(100))).unwrap();
    assert!(listing.contains("\"main99\" %gl_LocalInvocationIndex\n"));
    assert!(limit_in(&legalize(&with_entry_points(2100)).unwrap_err()).starts_with("the interface of"));
}

#[test]
fn linking_gives_up_on_comparing_one_large_type_again_and_again() {
    let errors_with = |imports| {
        let module = |linkage, last| {
            let function = |n| {
                let body = if linkage == "Export" { format!("%l{n} = OpLabel  OpReturn") } else { "".into() };
                format!(
                    "%f{n} = OpFunction %void None %signature  %a{n} = OpFunctionParameter %wide
                    %b{n} = OpFunctionParameter {last}  {body}  OpFunctionEnd\n"
                )
            };
            let text = format!(
                "OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450\n{}\
                %void = OpTypeVoid  %bool = OpTypeBool  %float = OpTypeFloat 32  %wide = OpTypeStruct{}
                %signature = OpTypeFunction %void %wide {last}\n{}",
                each(imports, |n| format!("OpDecorate %f{n} LinkageAttributes \"f{n}\" {linkage}\n")),
                " %float".repeat(10_000),
                each(imports, function)
            );
            (linkage, text)
        };
        Linker::new().link_files(&[module("Import", "%bool"), module("Export", "%float")]).unwrap_err()
    };
    assert!(errors_with(20).diagnostics().iter().map(|it| it.code()).eq(["link_mismatch"; 20]));
    assert!(limit_in(&errors_with(300)).starts_with("comparing the types"));
}
