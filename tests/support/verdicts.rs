//! Texts at the edge of what is valid for Vulkan 1.3.

use crate::support::case;

pub struct Verdict {
    pub text: String,
    /// What `spirv-val` says of its binary.
    pub is_valid: bool,
    /// The code of its error, or of its warning if it is valid. Empty if it has neither.
    #[allow(dead_code, reason = "`spirv-val` has no codes")]
    pub code: &'static str,
}

/// A compute shader whose one block has this label, and whose numeric ids keep their numbers.
pub fn with_label(label: &str) -> String {
    format!(
        "; spvasm: --preserve-numeric-ids
        OpCapability Shader  OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"  OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %uint = OpTypeInt 32 0  %one = OpConstant %uint 1
        %main = OpFunction %void None %signature  {label} = OpLabel
        OpReturn  OpFunctionEnd"
    )
}

fn with_code(code: &str) -> String {
    with_label("%entry").replace("OpReturn", &format!("{code}\nOpReturn"))
}

fn with_size_id(size: &str) -> String {
    with_label("%entry")
        .replace(
            "OpExecutionMode %main LocalSize 1 1 1",
            "OpExecutionModeId %main LocalSizeId %one %size %one",
        )
        .replace("%main = ", &format!("%size = {size}  %main = "))
}

fn with_fragment_input(declarations: &str) -> String {
    format!(
        "OpCapability Shader  OpCapability Float64  OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %in  OpExecutionMode %main OriginUpperLeft  OpDecorate %in Location 0
        %void = OpTypeVoid  %signature = OpTypeFunction %void  {declarations}
        %pointer = OpTypePointer Input %T  %in = OpVariable %pointer Input
        %main = OpFunction %void None %signature  %entry = OpLabel  OpReturn  OpFunctionEnd"
    )
}

pub fn all() -> Vec<Verdict> {
    let text_of = |name: &str| String::from_utf8(case(&format!("faults/{name}"))).unwrap();
    let first_block_continues = "OpBranch %top  %top = OpLabel  OpLoopMerge %end %entry None  OpBranch %body";
    let listed = [
        (with_label("%4194302"), true, ""),
        (with_label("%4194303"), false, "universal_limit"),
        (
            format!("; spvasm: --preserve-numeric-ids\n{}", text_of("bound-too-high")),
            false,
            "universal_limit",
        ),
        (with_label("%0"), false, "undecodable"),
        (with_label("%4294967295"), false, "undecodable"),
        (text_of("debug-global-with-no-debug-type"), false, "undecodable"),
        (with_code("%sum = OpIAdd %uint %one !0"), false, "undecodable"),
        (with_code("%sum = OpIAdd %uint %one !900"), false, "undefined_id"),
        (with_code("%sum = OpIAdd %uint !900"), false, "undecodable"),
        (with_code("OpUnknown(60001, 1)"), false, "undecodable"),
        (with_code("!0x00090000"), false, "undecodable"),
        (with_code("!0x00010000"), true, ""),
        (with_size_id("OpConstant %uint 0"), false, "execution_mode"),
        (with_size_id("OpSpecConstant %uint 0"), true, ""),
        (with_fragment_input("%T = OpTypeFloat 64"), false, "location"),
        (with_fragment_input("%f64 = OpTypeFloat 64  %T = OpTypeVector %f64 2"), true, "location"),
        (
            with_code(&format!(
                "{first_block_continues}  %body = OpLabel OpBranch %end  %dead = OpLabel OpBranch %top  %end = OpLabel"
            )),
            true,
            "structured_flow",
        ),
        (
            with_code(&format!("{first_block_continues}  %body = OpLabel OpBranch %top  %end = OpLabel")),
            false,
            "structured_flow",
        ),
    ];
    listed.map(|(text, is_valid, code)| Verdict { text, is_valid, code }).into()
}
