#![allow(unsafe_code, reason = "shader blocks are unsafe expressions")]

use spirv_asm::spirv_asm;
use spirv_asm_core::internal::macros::{Returns, Stands, lower};

/// The lines for a text in which `#_` is `_`, `#t` is a type, and any other input's number is its length.
fn lines(text: &str, returns: Returns) -> Vec<String> {
    let input = |name: &[u8]| match name {
        b"_" => Some((0, Stands::ForInferredType)),
        b"t" => Some((9, Stands::ForType)),
        _ => Some((name.len(), Stands::ForValue)),
    };
    lower(text, returns, &input).unwrap().lines.into_iter().map(|(line, _)| line).collect()
}

#[test]
fn standard_spellings_become_the_backends() {
    let text = r#"%r = OpExtInst #_ %glsl FAbs #x
        %glsl = OpExtInstImport "GLSL.std.450"
        %f = OpTypeFloat 32  %image = OpTypeImage %f 2D 0 0 0 1 Unknown
        %a = OpConstant %f 0x1.8p1  %b = OpConstant #t 0x10  %c = OpConstant #t #count
        OpDecorate %r FPFastMathMode NSZ|NotNaN
        OpName %r "{\"\\"
        %last = OpGroupNonUniformElect #_ Subgroup"#;
    let expected = [
        "%input.1 = OpLoad _ {input_1}",
        "%glsl = OpExtInstImport \"GLSL.std.450\"",
        "%f = OpTypeFloat 32",
        "%image = OpTypeImage %f Dim2D 0 0 0 1 Unknown",
        "%a = OpConstant %f 3.0",
        "%b = OpConstant typeof*{input_9} 16",
        "%c = OpConstant typeof*{input_9} {input_5}",
        "%implied.13 = OpTypeInt 32 0",
        "%implied.12 = OpConstant %implied.13 3",
        r#"OpName %r "{{\"\\""#,
        "OpDecorate %r FPFastMathMode NotNan|Nsz",
        "%r = OpExtInst _ %glsl 4 %input.1",
        "%last = OpGroupNonUniformElect typeof*{result} %implied.12",
        "OpStore {result} %last",
    ];
    assert_eq!(lines(text, Returns::Value), expected);
}

#[test]
fn a_phi_becomes_a_variable_and_merges_are_left_to_the_backend() {
    let text = "OpBranch %a  %a = OpLabel  OpSelectionMerge %b None  OpBranchConditional #x %b %b  %b = OpLabel  #x = OpPhi #_ #one %a";
    let opcode = |line: &String| line.split(' ').find(|word| word.starts_with("Op")).unwrap().to_owned();
    let opcodes = Vec::from_iter(lines(text, Returns::Nothing).iter().map(opcode)).join(" ");
    assert_eq!(
        opcodes,
        "OpLoad OpTypePointer OpVariable OpBranch OpLabel OpStore OpLoad OpBranchConditional OpLabel OpLoad OpStore"
    );
}

#[test]
fn a_constant_is_assigned_where_it_is_written() {
    let lines = lines("%old = OpCopyObject #t #x  #x = OpConstant #_ 5", Returns::Nothing);
    assert!(lines[0].contains("OpLoad") && lines[3].starts_with("OpStore"), "{lines:?}");
}

#[test]
fn on_the_cpu_only_the_fallback_runs() {
    let mut calls = 0;
    let mut next = || {
        calls += 1;
        calls
    };
    let low: u32;
    let sum = unsafe {
        spirv_asm!(-> u32 {
            #low = OpIAdd _ #(next()) #(next())
            %sum = OpIAdd _ #low #low
        } else {
            low = next();
            low + 10
        })
    };
    assert_eq!((low, sum), (1, 11));
}

#[test]
#[should_panic(expected = "runs only on the GPU")]
fn without_a_fallback_the_cpu_panics() {
    fn kill() -> ! {
        unsafe { spirv_asm!(-> ! { OpKill }) }
    }
    kill()
}
