//! The same instructions in every form of the macro, and in a text.

#![allow(unsafe_code, reason = "shader blocks are unsafe expressions")]

use rspirv::dr::Builder;
use spirv_asm::splice::Splicer;
use spirv_asm::{Assembler, Error, assert_spirv_contains, assert_spirv_eq, disassemble, spirv_asm};

use crate::executor;
use crate::splice_parts::open_shader;
use crate::support::spirv_val;

/// Calls a macro with a body that takes `%n` and gives `%result`: the sum of the squares up to `n`, plus 100 if that is odd.
/// It has spelled names, numbers for ids, reassigned names, `_`, and a block that runs on into a label.
macro_rules! with_body {
    ($form:ident!($($before:tt)*)) => {
        $form! {
            ($($before)*)
            %i = OpCopyObject %u32 0
            %sum = OpCopyObject _ %u32_0
            %again = OpLabel
            %more = OpULessThan _ %i %n
            OpBranchConditional %more %step %done
            %step = OpLabel
            %i = OpIAdd _ %i 1
            %square = OpIMul _ %i %i
            %sum = OpIAdd _ %sum %square
            OpBranch %again
            %done = OpLabel
            %bit = OpBitwiseAnd _ %sum 1
            %bonus = OpIMul _ %bit 100
            %result = OpIAdd _ %sum %bonus
        }
    };
}

/// Calls a macro with a whole compute shader around the body.
macro_rules! in_shader {
    (($form:ident) $($body:tt)*) => {
        $form! {
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize 8 1 1
            %Data = OpTypeStruct %_runtimearr_u32
            OpMemberName %Data 0 "results"
            %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            %main = OpFunction %void None _
            %n = OpLoad _ %gl_LocalInvocationIndex
            $($body)*
            %slot = OpAccessChain _ %data results %n
            OpStore %slot %result
            OpReturn
            OpFunctionEnd
        }
    };
}

fn in_three_forms() -> [Vec<u32>; 3] {
    macro_rules! whole {
        ($($all:tt)*) => { spirv_asm! { #![infer] #![target_env = "vulkan1.2"] $($all)* }.to_vec() };
    }
    macro_rules! spliced {
        ($($all:tt)*) => {{
            let mut builder = Splicer::new(Builder::new());
            builder.set_version(1, 5);
            spirv_asm!(builder => { $($all)* }).unwrap();
            builder.finish().unwrap()
        }};
    }
    macro_rules! text {
        ($($all:tt)*) => {{
            let text = stringify!($($all)*).replace("% ", "%").replace("%\n", "%");
            spirv_asm::assemble(format!("; spvasm: --infer --target-env vulkan1.2\n{text}")).unwrap()
        }};
    }
    [with_body!(in_shader!(whole)), with_body!(in_shader!(spliced)), with_body!(in_shader!(text))]
}

fn expected(n: u32) -> u32 {
    let sum = n * (n + 1) * (2 * n + 1) / 6;
    sum + sum % 2 * 100
}

#[test]
fn one_body_gives_the_same_numbers_in_every_form() {
    for words in in_three_forms() {
        assert_eq!(executor::run(&words).words, Vec::from_iter((0..8).map(expected)));
        assert!(!disassemble(&words).unwrap().contains("OpCopyObject"));
    }
    // Only rust-gpu can run this form, as `examples/shader` does. Here it is lowered, and rustc checks its types.
    macro_rules! block {
        (($n:ident) $($body:tt)*) => {
            unsafe { spirv_asm!(-> u32 { %n = OpCopyObject _ #$n  $($body)* } else { expected($n) }) }
        };
    }
    let n = 2;
    assert_eq!(with_body!(block!(n)), 105);
}

#[test]
#[ignore = "needs spirv-val"]
fn that_body_is_valid_in_every_form() {
    for words in in_three_forms() {
        spirv_val(&words, &["--target-env", "vulkan1.2"]).unwrap();
    }
}

#[test]
fn a_condition_keeps_or_drops_an_instruction_in_every_form() -> Result<(), Error> {
    macro_rules! with_conditions {
        ($form:ident) => {
            $form! {
                #[cfg(test)] %a = OpConstant %u32 1
                #[cfg(not(test))] %a = OpConstant %u32 #(missing())
                /// A comment.
                #[cfg(test)] #[cfg(any())] OpName %a "dropped"
                #[cfg(true)] { %b = OpConstant %u32 2  #[cfg(not(test))] OpNop }
                #[cfg(any())] { %b = OpConstant %u32 3  OpMisspelt }
                %c = OpConstant %u32 4
            }
        };
    }
    macro_rules! whole {
        ($($all:tt)*) => { spirv_asm! { #![infer] OpCapability Linkage $($all)* } };
    }
    macro_rules! typed {
        ($($all:tt)*) => { spirv_asm! { mod typed { #![infer] OpCapability Linkage $($all)* } } };
    }
    let mut builder = Splicer::new(Builder::new());
    macro_rules! spliced {
        ($($all:tt)*) => { spirv_asm!(builder => { OpCapability Linkage $($all)* })? };
    }
    macro_rules! block {
        ($($all:tt)*) => { unsafe { spirv_asm!(-> u32 { $($all)* } else { #[cfg(test)] { 4 } }) } };
    }
    const WHOLE: &[u32] = &with_conditions!(whole);
    with_conditions!(typed);
    with_conditions!(spliced);
    for words in [WHOLE, typed::WORDS, &builder.finish()?] {
        assert_spirv_contains!(words, "%a = OpConstant %t 1  %b = OpConstant %t 2  %c = OpConstant %t 4");
        let text = disassemble(words).unwrap();
        assert!(text.matches("OpConstant").count() == 3 && !text.contains("OpName"), "{text}");
    }
    assert_eq!(with_conditions!(block), 4);
    Ok(())
}

const WEIGHTS: [f32; 3] = [0.25, -0.5, 0.25];
const CORNERS: &[[i16; 2]] = &[[-1, 2], [3, -4], [5, 6]];
static WIDE: [[[u64; 2]; 1]; 2] = [[[1 << 40, 2]], [[3, 4]]];

fn assert_has_tables(words: &[u32]) {
    spirv_asm::check(words).unwrap();
    assert_spirv_contains!(words, "OpName %on \"on\"  ...  %on = OpSpecConstantTrue %bool");
    assert_spirv_contains!(words, "OpName %off \"off\"  ...  %off = OpSpecConstantFalse %bool");
    let module = rspirv::dr::load_words(words).unwrap();
    let all = &module.types_global_values;
    fn leaves(all: &[rspirv::dr::Instruction], id: u32) -> Vec<u64> {
        let constant = all.iter().find(|constant| constant.result_id == Some(id)).unwrap();
        let leaves = constant.operands.iter().flat_map(|operand| match *operand {
            rspirv::dr::Operand::LiteralBit32(bits) => vec![bits.into()],
            rspirv::dr::Operand::LiteralBit64(bits) => vec![bits],
            _ => leaves(all, operand.unwrap_id_ref()),
        });
        leaves.collect()
    }
    let named = |name: &str| {
        let naming =
            module.debug_names.iter().find(|naming| naming.operands[1].unwrap_literal_string() == name);
        leaves(all, naming.unwrap().operands[0].unwrap_id_ref())
    };
    assert_eq!(named("weights"), WEIGHTS.map(|weight| u64::from(weight.to_bits())));
    assert_eq!(named("vector"), named("weights"));
    assert_eq!(named("corners"), Vec::from_iter(CORNERS.concat().iter().map(|&part| u64::from(part as u32))));
    assert_eq!(named("wide"), WIDE.concat().concat());
}

macro_rules! with_tables {
    ($form:ident) => {
        $form! {
            OpCapability Linkage
            %Weights = OpTypeArray %f32 const(WEIGHTS.len() as u32)
            %weights = OpConstant %Weights #WEIGHTS  OpName %weights "weights"
            %on = OpSpecConstant %bool #(WEIGHTS.len() > 2)  OpDecorate %on SpecId 1  OpName %on "on"
            %vector = OpConstant %v3f32 #WEIGHTS  OpName %vector "vector"
            %corners = OpConstant %_arr_v2i16_u32_3 #CORNERS  OpName %corners "corners"
            %wide = OpConstant %_arr__arr_v2u64_u32_1_u32_2 #WIDE  OpName %wide "wide"
            %off = OpSpecConstant %bool #(false)  OpDecorate %off SpecId 2  OpName %off "off"
            %later = OpSpecConstant %u32 #(7u32)  OpDecorate %later SpecId 3  OpName %later "later"
        }
    };
}

macro_rules! typed_tables {
    ($($all:tt)*) => { spirv_asm! { mod tables { #![infer] $($all)* } } };
}

with_tables!(typed_tables);

#[test]
fn booleans_and_arrays_from_rust_become_constants() -> Result<(), Error> {
    macro_rules! whole {
        ($($all:tt)*) => { spirv_asm! { #![infer] $($all)* } };
    }
    const WHOLE: &[u32] = &with_tables!(whole);
    assert_has_tables(WHOLE);
    assert_eq!(tables::WORDS, WHOLE);
    use tables::constants::{LATER, OFF, ON};
    assert_eq!((ON.default, OFF.default, LATER.default), (true, false, 7));

    let mut builder = Splicer::new(Builder::new());
    macro_rules! spliced {
        ($($all:tt)*) => { spirv_asm!(builder => { $($all)* })? };
    }
    with_tables!(spliced);
    assert_has_tables(&builder.finish()?);
    Ok(())
}

#[test]
fn a_boolean_needs_no_inference_and_no_constant() {
    for value in [true, false] {
        let words = spirv_asm! {
            OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450
            %bool = OpTypeBool  %flag = OpSpecConstant %bool #value  %u32 = OpTypeInt 32 0
        };
        let opcode = if value { "OpSpecConstantTrue" } else { "OpSpecConstantFalse" };
        let text = format!(
            "OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450
             %bool = OpTypeBool  %flag = {opcode} %bool  %u32 = OpTypeInt 32 0"
        );
        assert_eq!(words[..], spirv_asm::assemble(text).unwrap());
    }
}

#[test]
#[should_panic(expected = "the length of `#WEIGHTS` is 3, and that of its type is 4")]
fn a_table_must_be_as_long_as_its_type() {
    let length = 4;
    let _ = spirv_asm! { #![infer] OpCapability Linkage  %T = OpTypeArray %f32 #length  %t = OpConstant %T #WEIGHTS };
}

const NOISE: &str = include_str!("../cases/parts/noise.spvasm");
const TYPES: &str = include_str!("../cases/parts/lib/types.spvasm");

/// `noise` gives `3 x + 1`, through a struct.
fn assert_makes_noise(words: &[u32]) {
    assert_eq!(executor::run(words).words, Vec::from_iter((0..8).map(|x| 3 * (3 * x + 1) + 1)));
    let text = disassemble(words).unwrap();
    assert_eq!(
        (text.matches("= OpFunction ").count(), text.matches("OpTypeStruct").count()),
        (2, 2),
        "{text}"
    );
}

#[test]
fn a_part_comes_in_once_in_every_form() -> Result<(), Error> {
    macro_rules! whole {
        ($($all:tt)*) => {
            spirv_asm! {
                #![include = "tests/cases/parts/noise.spvasm"]
                #![include = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/parts/lib/types.spvasm")]
                $($all)*
            }
        };
    }
    // The part has a `%x` of its own, and its `; spvasm:` line asks for inference.
    let words = in_shader!((whole) %x = OpFunctionCall _ %noise %n  %result = OpFunctionCall _ %noise %x);
    assert_makes_noise(&words);
    assert_makes_noise(spirv_asm::include_spvasm!("tests/cases/parts/main.spvasm"));
    assert_spirv_eq!(
        spirv_asm::include_spvasm!("tests/cases/parts/main.spvasm", "tests/cases/parts/noise.spvasm",),
        disassemble(spirv_asm::include_spvasm!("tests/cases/parts/main.spvasm")).unwrap()
    );
    let from_string = spirv_asm!("; spvasm: --include tests/cases/parts/noise.spvasm\nOpCapability Linkage");
    let joined = Assembler::new().assemble_files(&[
        ("a", "OpCapability Linkage"),
        ("b", &NOISE.replace("--include", ";")),
        ("c", TYPES),
    ])?;
    assert_eq!(from_string[..], *joined.words());

    let mut builder = Splicer::new(Builder::new());
    let (data, lane) = open_shader(&mut builder)?;
    let once = spirv_asm!(builder => { #![include = "tests/cases/parts/noise.spvasm"] %x = OpFunctionCall _ %noise #lane })?;
    let twice = spirv_asm!(builder => {
        #![include = "tests/cases/parts/noise.spvasm"]
        %x = OpFunctionCall _ %noise #once
        %pair = OpCompositeConstruct %Pair %x 0
        %first = OpCompositeExtract _ %pair scale
    })?;
    spirv_asm!(builder => { %slot = OpAccessChain _ #data 0 #lane  OpStore %slot #twice  OpReturn  OpFunctionEnd })?;
    assert_makes_noise(&builder.finish()?);

    let mut plain = Builder::new();
    let error = spirv_asm!(plain => { #![include = "tests/cases/parts/noise.spvasm"] }).unwrap_err();
    assert_eq!(error.diagnostics()[0].help(), Some("wrap it in a `Splicer`"));
    Ok(())
}

/// The file and the line that `OpLine` gives the first instruction with this opcode.
fn line_of(words: &[u32], opcode: &str) -> (String, u32) {
    let text = disassemble(words).unwrap();
    let marker = text[..text.find(opcode).unwrap()].lines().rfind(|line| line.contains("OpLine")).unwrap();
    let [_, file, line, _] = Vec::from_iter(marker.split_whitespace())[..] else { panic!("{marker}") };
    let string = text.lines().find(|line| line.contains(&format!("{file} = OpString"))).unwrap();
    (string.split('"').nth(1).unwrap().into(), line.parse().unwrap())
}

#[test]
fn debug_info_has_the_rust_line_of_each_instruction() -> Result<(), Error> {
    let line = line!();
    let words = spirv_asm! {
        #![debug_info] #![include = "tests/cases/parts/noise.spvasm"]
        OpEntryPoint Vertex %main "main"
        %main = OpFunction %void None _
        %n = OpFunctionCall _ %noise 1
        %again = OpLabel  %n = OpISub _ %n 1  %more = OpINotEqual _ %n 0
        OpBranchConditional %more %again %end
        %end = OpLabel  OpReturn  OpFunctionEnd
    };
    spirv_asm::check(&words)?;
    assert_eq!(line_of(&words, "OpFunctionCall"), (file!().into(), line + 5));
    assert_eq!(line_of(&words, "OpISub"), (file!().into(), line + 6));
    let in_part = NOISE.lines().position(|line| line.contains("OpIMul")).unwrap() as u32 + 1;
    assert_eq!(line_of(&words, "OpIMul"), ("tests/cases/parts/noise.spvasm".into(), in_part));

    let mut builder = Splicer::new(Builder::new()).debug_info(true);
    let total = builder.id_for("total");
    spirv_asm!(builder => { OpEntryPoint Vertex %main "main"  %main = OpFunction %void None _ })?;
    let line = line!();
    spirv_asm!(builder => { #total = OpIAdd %u32 1 2 })?;
    spirv_asm!(builder => { OpReturn  OpFunctionEnd })?;
    let words = builder.finish()?;
    spirv_asm::check(&words)?;
    assert_eq!(line_of(&words, "%total = OpIAdd"), (file!().into(), line + 1));
    Ok(())
}
