//! What is offered while an instruction is typed: completions and signatures.

use serde_json::{Value, json};

use super::{FRAGMENT, ask_at, items, offsets, result, with};
use crate::support::SUM;

fn completions(marked: &str) -> Vec<String> {
    let mut all = items(&result(marked, "completion")).to_vec();
    all.sort_by_key(|item| String::from(item["sortText"].as_str().unwrap()));
    all.iter().map(|item| item["label"].as_str().unwrap().into()).collect()
}

#[test]
fn completion_offers_the_names_that_the_grammar_expects() {
    let offered = [
        ("OpCap‸", "OpCapability", "Shader"),
        ("OpNop\n  ‸", "OpStore", "Shader"),
        ("%x = ‸", "OpLoad", "OpStore"),
        ("%x = OpL‸\nOpNop", "OpLoad", "OpStore"),
        ("OpCapability Sh‸", "Shader", "OpStore"),
        ("OpSource \"lost\nOpDecorate %a BuiltIn ‸\nOpName %a \"a\"", "Position", "Block"),
        ("OpDecorate %a\n  ‸", "Block", "Position"),
        ("OpStore %a %b Volatile|‸", "Aligned", "Inline"),
        ("%x = OpExtInst %t %set ‸\n%set = OpExtInstImport \"OpenCL.std\"", "fmax", "FMax"),
        ("; spvasm: --infer\n%x = OpExtInst _ \"GLSL.std.450\" F‸", "FMax", "fmax"),
        ("%x = OpSpecConstantOp %t ‸", "IAdd", "Load"),
        ("%x = OpExtInstImport ‸", "\"GLSL.std.450\"", "OpStore"),
        (
            "%x = OpExtInstImport ‸",
            "\"NonSemantic.Shader.DebugInfo.100\"",
            "\"NonSemantic.ClspvReflection.\"",
        ),
        ("; spvasm: --infer\n%y = OpUndef %int\n%x = OpExtInst _ \"‸\"", "\"GLSL.std.450\"", "%y"),
        ("OpExtension \"‸\"", "\"SPV_KHR_ray_query\"", "OpStore"),
        ("; spvasm: --arrange\nOpMemoryBarrier ‸", "Workgroup", "Acquire"),
        ("; spvasm: --infer\n%x = OpUndef %‸", "%float", "%gl_Position"),
        ("OpBranch %ahead\n%a = OpNop\n%‸", "%ahead", "%a"),
    ];
    for (text, present, absent) in offered {
        let names = completions(text);
        assert!(
            names.iter().any(|it| it == present) && names.iter().all(|it| it != absent),
            "{text}: {names:?}"
        );
    }
    for text in ["; Op‸", "OpCapability Shader ‸", "%u = OpTypeInt ‸", "OpMemoryBarrier ‸"] {
        assert_eq!(completions(text), [""; 0], "{text}");
    }
    let (text, response) = ask_at("OpStore %a %b Volatile|Al‸i", "completion", json!({}));
    assert_eq!(&text[offsets(&text, &response["result"][0]["textEdit"]["range"])], "Ali");
}

#[test]
fn the_ids_that_fit_come_first() {
    const CALL_OF_TWO: &str = "%x = OpFunctionCall %void %two ‸\nOpReturn OpFunctionEnd
        %takes_two = OpTypeFunction %void %uvec3 %bool  %two = OpFunction %void None %takes_two  %start = OpLabel";
    let first = [
        (SUM, "OpStore %slot %total", "OpBranchConditional ‸", &["%more"][..]),
        (SUM, "OpStore %slot %total", "OpBranch %‸", &["%body", "%done", "%entry", "%header"]),
        (SUM, "OpStore %slot %total", "%x = OpLoad %uvec3 ‸", &["%invocation"]),
        (SUM, "OpStore %slot %total", "%x = OpCopyObject %uvec3 %p‸", &["%position"]),
        (SUM, "OpStore %slot %total", "%x = OpULessThan ‸", &["%bool"]),
        (SUM, "OpStore %slot %total", "%x = OpIAdd %‸ %one %one", &["%u32"]),
        (SUM, "OpStore %slot %total", "%x = OpFunctionCall %void ‸", &["%main"]),
        (SUM, "OpStore %slot %total", "OpControlBarrier ‸", &["%one", "%zero"]),
        (
            SUM,
            "OpStore %slot %total",
            "%x = OpExtInst %u32 ‸\n%set = OpExtInstImport \"GLSL.std.450\"",
            &["%set"],
        ),
        (SUM, "OpStore %slot %total", "%x = OpCompositeExtract %u32 ‸", &["%position"]),
        (SUM, "OpStore %slot %total", "%x = OpTypeVector ‸", &["%bool", "%u32"]),
        (SUM, "OpStore %slot %total", "%x = OpConstant ‸", &["%u32"]),
        (SUM, "OpStore %slot %total", CALL_OF_TWO, &["%position"]),
        (SUM, "None %signature", "None ‸", &["%signature"]),
        (SUM, "OpMemberDecorate %block 0 Offset 0", "OpMemberDecorate ‸", &["%block"]),
        (FRAGMENT, "OpStore %colour %rgba", "OpStore %colour ‸", &["%rgba"]),
        (
            FRAGMENT,
            "OpStore %colour %rgba",
            "%x = OpExtInst %v3float \"GLSL.std.450\" Cross %n ‸",
            &["%n", "%rgb", "%tint", "%towards"],
        ),
    ];
    for (text, old, new, fitting) in first {
        let mut names = completions(&with(text, old, new));
        assert!(names.len() > fitting.len() + 5);
        let all = names.clone();
        names.truncate(fitting.len());
        names.sort();
        assert_eq!(names, fitting, "{new}: {all:?}");
    }
    let second_function =
        format!("{SUM}%other = OpFunction %void None %signature\n%start = OpLabel\n%x = OpIAdd %u32 ‸");
    let names = completions(&second_function);
    assert!(
        names.contains(&"%one".into()) && !names.contains(&"%total".into()) && !names.contains(&"%x".into())
    );
}

#[test]
fn signature_help_marks_the_operand_at_the_cursor() {
    let marked = [
        ("%x = OpIAdd ‸", "%result = OpIAdd [%type] %Operand_1 %Operand_2"),
        ("%x = OpIAdd %t %a %b‸", "%result = OpIAdd %type %Operand_1 [%Operand_2]"),
        ("OpExecutionMode %f LocalSize 1 ‸", "LocalSize <x_size> [<y_size>] <z_size>"),
        ("%x = OpImageSampleExplicitLod %t %i %c Grad|Offset %dx ‸", "Grad %id [%id]"),
        ("%g = OpExtInstImport \"GLSL.std.450\"\n%x = OpExtInst %t %g Pow %a ‸", "Pow %x [%y]"),
    ];
    for (text, expected) in marked {
        let help = result(text, "signatureHelp");
        let signature = &help["signatures"][0];
        let range = &signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize]["label"];
        let mut label = String::from(signature["label"].as_str().unwrap());
        [(1, ']'), (0, '[')]
            .into_iter()
            .for_each(|(end, mark)| label.insert(range[end].as_u64().unwrap() as usize, mark));
        assert_eq!(label, expected);
    }
    assert_eq!(result("OpReturn\n‸", "signatureHelp"), Value::Null);
}
