use spirv_asm::{Assembler, assemble, include_spvasm, spirv_asm};

use crate::support::SUM;

macro_rules! snippet {
    ($($tokens:tt)*) => {
        spirv_asm! {
            #![allow(memory_model, missing_capability, undefined_id, layout, missing_extension)]
            $($tokens)*
        }
    };
}

#[test]
fn a_file_and_a_string_give_the_assemblers_words() {
    const FILE: &[u32] = include_spvasm!("examples/sum.spvasm");
    assert_eq!(FILE, assemble(SUM).unwrap());
    let pasted = snippet!(
        r#"; it's pasted
        %1e = OpTypeFloat 32  %nan = OpConstant %1e 0x1.8p+128  %s = OpString "a\qb""#
    );
    assert_eq!(
        pasted[..],
        assemble(r#"%1e = OpTypeFloat 32  %nan = OpConstant %1e 0x1.8p+128  %s = OpString "aqb""#).unwrap()
    );
}

#[test]
fn tokens_that_rust_splits_are_joined_again() {
    let words = snippet! {
        /// A doc comment is a comment.
        %type = OpTypeFloat 32 %_=OpTypeInt 32 1
        %0b1 = OpConstant %type -1.5e-3  %10_x = OpConstant %type 0x1p+128  %r#fn = OpConstant %type -0x1.fp-3
        %a = OpConstant %type .5  %b = OpConstant %type 1.  %c = OpConstant %_ -0x10  %d = OpConstant %type -inf
        %image = OpTypeImage %type 2D 0 0 0 1 Unknown
        OpStore %a %b Volatile | Aligned 4
        OpName %a "quote \" slash \\ line\n"
        OpCapability !0x0a
        OpUnknown(17, 2) 1
    };
    let text = "%type = OpTypeFloat 32 %_ = OpTypeInt 32 1
        %0b1 = OpConstant %type -1.5e-3  %10_x = OpConstant %type 0x1p+128  %fn = OpConstant %type -0x1.fp-3
        %a = OpConstant %type .5  %b = OpConstant %type 1.  %c = OpConstant %_ -0x10  %d = OpConstant %type -inf
        %image = OpTypeImage %type 2D 0 0 0 1 Unknown
        OpStore %a %b Volatile|Aligned 4
        OpName %a \"quote \\\" slash \\\\ line\n\"
        OpCapability !0x0a
        OpUnknown(17, 2) 1";
    assert_eq!(words[..], assemble(text).unwrap());
}

#[test]
fn rust_values_fill_literals_of_every_width() {
    const fn module(small: i8, wide: i64, double: f64) -> [u32; 52] {
        snippet! {
            %i8 = OpTypeInt 8 1  %i64 = OpTypeInt 64 1  %f16 = OpTypeFloat 16  %f32 = OpTypeFloat 32  %f64 = OpTypeFloat 64
            %a = OpConstant %i8 #small  %b = OpConstant %i64 #wide  %c = OpConstant %f16 #(0x3c00u16)
            %d = OpConstant %f32 #(1.0 / 4.0)  %e = OpConstant %f64 #double
            %v = OpTypeVector %f32 #(2 + 1)  %w = OpTypeVector %f32 #(4)
        }
    }
    static CONSTANT: [u32; 52] = module(-2, -5_000_000_000, 0.1);
    let text = "%i8 = OpTypeInt 8 1  %i64 = OpTypeInt 64 1  %f16 = OpTypeFloat 16  %f32 = OpTypeFloat 32  %f64 = OpTypeFloat 64
        %a = OpConstant %i8 -2  %b = OpConstant %i64 -5000000000  %c = OpConstant %f16 1
        %d = OpConstant %f32 0.25  %e = OpConstant %f64 0.1
        %v = OpTypeVector %f32 3  %w = OpTypeVector %f32 4";
    assert_eq!(CONSTANT[..], assemble(text).unwrap());
    assert_eq!(module(std::hint::black_box(-2), -5_000_000_000, 0.1), CONSTANT);
}

#[test]
fn macro_rules_fragments_pass_through() {
    macro_rules! constant {
        ($name:ident, $opcode:ident, $literal:expr, $value:expr, $env:literal) => {
            snippet! {
                #![target_env = $env]
                %$name = $opcode 32 1  %a = OpConstant %$name $literal  %b = OpConstant %$name #$value
            }
        };
    }
    let expected = "; Version: 1.5\n%t = OpTypeInt 32 1  %a = OpConstant %t -7  %b = OpConstant %t 6";
    assert_eq!(constant!(int, OpTypeInt, -7, 2 * 3, "vulkan1.2")[..], assemble(expected).unwrap());
}

#[test]
fn options_apply_and_values_run_once_in_written_order() {
    let mut calls = 0;
    let mut next = || {
        calls += 1;
        calls
    };
    let words = snippet! {
        #![arrange]
        #![preserve_numeric_ids]
        #![debug_names]
        %a = OpConstant %20 #(next())  %b = OpSpecConstant %20 #(next())
        OpDecorate %b SpecId #(next())
        %20 = OpTypeInt 32 0
    };
    let text = "OpName %a \"a\" OpName %b \"b\" OpDecorate %b SpecId 3  %20 = OpTypeInt 32 0  %a = OpConstant %20 1  %b = OpSpecConstant %20 2";
    assert_eq!(words[..], *Assembler::new().preserve_numeric_ids(true).assemble(text).unwrap().words());
}

#[test]
fn legalizing_leaves_room_for_rust_values() {
    const fn shader(limit: u32) -> [u32; 74] {
        spirv_asm! {
            #![legalize]
            OpMemoryModel Logical GLSL450  OpEntryPoint Vertex %main "main"
            %void = OpTypeVoid  %signature = OpTypeFunction %void  %bool = OpTypeBool  %u32 = OpTypeInt 32 0
            %limit = OpConstant %u32 #limit
            %main = OpFunction %void None %signature
            %entry = OpLabel  %i = OpCopyObject %u32 %limit  OpBranch %again
            %again = OpLabel  %i = OpIAdd %u32 %i %i  %more = OpULessThan %bool %limit %i
            OpBranchConditional %more %again %end
            %end = OpLabel  OpReturn  OpFunctionEnd
        }
    }
    let expected = r#"OpCapability Shader  OpMemoryModel Logical GLSL450  OpEntryPoint Vertex %main "main"
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %bool = OpTypeBool  %u32 = OpTypeInt 32 0
        %limit = OpConstant %u32 5
        %main = OpFunction %void None %signature
        %entry = OpLabel  %first = OpCopyObject %u32 %limit  OpBranch %again
        %again = OpLabel  %i = OpPhi %u32 %first %entry %next %again
        %next = OpIAdd %u32 %i %i  %more = OpULessThan %bool %limit %next
        OpLoopMerge %end %again None  OpBranchConditional %more %again %end
        %end = OpLabel  OpReturn  OpFunctionEnd"#;
    spirv_asm::assert_spirv_eq!(shader(5), expected);
}

#[test]
fn a_module_infers_its_boilerplate_around_rust_values() {
    let shader = |size: f32, far: f64| {
        spirv_asm! {
            #![infer]
            OpEntryPoint Vertex %main "main"
            %far = OpConstant %double #far
            %main = OpFunction %void None _
            %near = OpFConvert %float %far
            %root = OpExtInst _ "GLSL.std.450" Sqrt %near
            %size = OpFMul _ %root #size
            %less = OpFAdd _ %size -0.5
                    OpStore %gl_PointSize %less
                    OpReturn
                    OpFunctionEnd
        }
    };
    let words = shader(2.5, 1e100);
    spirv_asm::check(&words).unwrap();
    let text = spirv_asm::disassemble(&words).unwrap();
    for constant in ["%float 2.5\n", "%float -0.5\n", "%double 1e+100\n"] {
        assert!(text.contains(&format!("OpConstant {constant}")), "{text}");
    }
}

#[test]
fn an_included_file_sets_its_own_options() {
    let words: &[u32] = spirv_asm::include_spvasm!("examples/prefix_sum.spvasm");
    assert_eq!(words[1], 0x0001_0500);
    spirv_asm::check(words).unwrap();
}
