//! Inference across splices. A whole module with the same text is the judge, since `tests/reference` holds that to the reference tools.

use rspirv::dr::Builder;
use rspirv::spirv::Op;
use spirv_asm::splice::{Fragment, Input, Splicer};
use spirv_asm::{Assembler, Error, Legalizer, assert_spirv_contains, disassemble, spirv_asm};

use crate::support::seeds;

/// Splices each piece by itself, with every `#name` as the id for that name. The result must mean what the joined text means.
#[track_caller]
fn assert_like_whole(env: &str, pieces: &[&str]) {
    let env: spirv_asm::TargetEnv = env.parse().unwrap();
    let mut builder = Splicer::new(Builder::new());
    for piece in pieces {
        let fragment = Fragment::parse(piece).unwrap();
        let ids = Vec::from_iter(fragment.inputs().map(|name| (name, builder.id_for(name))));
        let inputs = Vec::from_iter(ids.iter().map(|(name, id)| (*name, id as &dyn Input)));
        builder.splice(&fragment, &inputs).unwrap();
    }
    let spliced = builder.finish_with(&Legalizer::new().target_env(env)).unwrap();
    let whole =
        Assembler::new().infer(true).target_env(env).assemble(pieces.join("\n").replace('#', "%")).unwrap();
    assert_eq!(meaning(spliced.words()), meaning(whole.words()), "{}", disassemble(spliced.words()).unwrap());
}

/// The sorted instructions of a module, each with its ids replaced by what defines them, to some depth.
fn meaning(words: &[u32]) -> Vec<String> {
    fn show(module: &rspirv::dr::Module, instruction: &rspirv::dr::Instruction, depth: usize) -> String {
        let of_id = |id| {
            let definition = module.all_inst_iter().find(|other| other.result_id == Some(id));
            definition.filter(|_| depth > 0).map_or("%".into(), |other| show(module, other, depth - 1))
        };
        let operands = instruction
            .operands
            .iter()
            .map(|operand| operand.id_ref_any().map_or(operand.to_string(), of_id));
        let mut operands = Vec::from_iter(instruction.result_type.map(of_id).into_iter().chain(operands));
        if instruction.class.opcode == Op::EntryPoint {
            operands.sort();
        }
        format!("({} {})", instruction.class.opname, operands.join(" "))
    }
    let module = rspirv::dr::load_words(words).unwrap();
    let mut all = Vec::from_iter(module.all_inst_iter().map(|instruction| show(&module, instruction, 3)));
    all.sort();
    all
}

const END: &str = "OpReturn  OpFunctionEnd";

#[test]
fn numbers_take_their_types_from_earlier_splices() {
    assert_like_whole(
        "vulkan1.2",
        &[
            "OpEntryPoint Vertex #main \"main\"",
            "#half = OpFunction %f64 None _  #x = OpFunctionParameter %f64",
            "OpReturnValue 0.1",
            "OpFunctionEnd",
            "#main = OpFunction %void None _  #wide = OpUndef %i64  #v = OpUndef %v3f32",
            "#a = OpIAdd _ #wide -5000000000",
            "#b = OpFMul _ #v 2",
            "#c = OpFunctionCall _ #half 3",
            "#d = OpShiftLeftLogical _ #a 1  #e = OpSLessThan _ #d -1",
            "#f = OpExtInst _ \"GLSL.std.450\" FClamp #b 0 1",
            END,
        ],
    );
    assert_like_whole(
        "opencl2.1",
        &[
            "OpEntryPoint Kernel #main \"main\"  #main = OpFunction %void None _",
            "#id = OpLoad _ %gl_GlobalInvocationID",
            "#x = OpCompositeExtract _ #id 0",
            "#y = OpIAdd _ #x -1",
            END,
        ],
    );
}

#[test]
fn a_built_in_is_declared_once_for_its_stage() {
    assert_like_whole(
        "vulkan1.2",
        &[
            "OpEntryPoint Fragment #main \"main\"  #main = OpFunction %void None _",
            "#a = OpLoad _ %gl_FragCoord  #layer = OpLoad _ %gl_Layer",
            "#b = OpLoad _ %gl_FragCoord  #z = OpCompositeExtract _ #b 2",
            "OpStore %gl_FragDepth #z",
            "OpStore %gl_FragDepth 0.5",
            END,
        ],
    );
    assert_like_whole(
        "vulkan1.2",
        &[
            "OpEntryPoint GLCompute #main \"main\"  OpExecutionMode #main LocalSize 4 2 1",
            "#helper = OpFunction %void None _  #id = OpLoad _ %gl_LocalInvocationID",
            END,
            "#main = OpFunction %void None _  #call = OpFunctionCall _ #helper",
            "#x = OpAccessChain _ %gl_LocalInvocationId 0  #size = OpCompositeExtract _ %gl_WorkGroupSize 1",
            END,
        ],
    );
}

#[test]
fn members_strings_and_layout_work_across_splices() {
    assert_like_whole(
        "vulkan1.2",
        &[
            "#Light = OpTypeStruct %f32 %v3f32  OpMemberName #Light 0 \"range\"  OpMemberName #Light 1 \"colour\"",
            "#lights = OpTypeArray #Light 4  #World = OpTypeStruct %u32 #lights  OpMemberName #World 1 \"lights\"",
            "OpMemberDecorate #World lights Offset 32",
            "#pointer = OpTypePointer Uniform #World  #world = OpVariable #pointer Uniform",
            "OpDecorate #world DescriptorSet 0  OpDecorate #world Binding 0",
            "OpEntryPoint Vertex #main \"main\"  #main = OpFunction %void None _",
            "#at = OpAccessChain _ #world lights 2 colour 1  #green = OpLoad _ #at",
            "#all = OpLoad _ #world",
            "#range = OpCompositeExtract _ #all lights 3 range",
            "#first = OpExtInst _ \"NonSemantic.DebugPrintf\" DebugPrintf \"v=%f\" #green",
            "#second = OpExtInst _ \"NonSemantic.DebugPrintf\" DebugPrintf \"v=%f\" #range",
            END,
        ],
    );
}

#[test]
fn it_does_not_matter_where_one_splice_ends_and_the_next_starts() {
    let lines = [
        "OpEntryPoint GLCompute #main \"main\"  OpExecutionMode #main LocalSize 1 1 1",
        "#main = OpFunction %void None _",
        "#kept = OpVariable %_ptr_Function_u32 Function",
        "#i = OpLoad _ %gl_LocalInvocationIndex",
        "#sum = OpCopyObject %u32 0",
        "#again = OpLabel",
        "#sum = OpIAdd _ #sum #i",
        "#i = OpIAdd _ #i 1",
        "#next = OpLabel",
        "#more = OpULessThan _ #i 10",
        "OpBranchConditional #more #again #end",
        "#end = OpLabel",
        "OpStore #kept #sum",
        "OpStore #kept 7",
        "OpReturn",
        "OpFunctionEnd",
    ];
    for (_, mut random) in seeds(60) {
        let joined =
            String::from_iter(lines.iter().flat_map(|&line| [line, if random.bool() { "|" } else { "\n" }]));
        assert_like_whole("vulkan1.2", &Vec::from_iter(joined.split('|')));
    }
}

fn in_a_function() -> Result<(Splicer, u32, u32), Error> {
    let mut builder = Splicer::new(Builder::new());
    let (byte, float) = spirv_asm!(builder => {
        OpEntryPoint Vertex %main "main"  %main = OpFunction %void None _
        %entry = OpLabel  %byte = OpUndef %u8  %float = OpUndef %f64
    } -> (%byte, %float))?;
    Ok((builder, byte, float))
}

#[test]
fn a_rust_number_becomes_a_constant_only_where_the_text_says_so() -> Result<(), Error> {
    let (mut builder, byte, float) = in_a_function()?;
    let op = Op::ISub;
    spirv_asm!(builder => {
        %sum = OpIAdd _ #byte const(byte)
        %scaled = OpFMul _ #float const(0.1f32)
        %whole = OpFMul _ #float const(3)
        %less = #op _ #byte const(200usize)
        OpMemoryBarrier const(1) None
    })?;
    let words = rspirv::binary::Assemble::assemble(builder.module_ref());
    let words = [&spirv_asm::assemble("")?[..3], &[100, 0], &words].concat();
    let pattern = format!(
        "%n = OpConstant %u8 {byte}  ...  %sum = OpIAdd %u8 %byte %n  %scaled = OpFMul %f64 %float %tenth"
    );
    assert_spirv_contains!(words, pattern);
    for constant in [format!("{:?}", f64::from(0.1f32)), "3".into(), "200".into()] {
        assert_spirv_contains!(words, format!("%c = OpConstant %t {constant}"));
    }
    Ok(())
}

#[test]
fn what_only_a_splice_can_tell_is_its_error() -> Result<(), Error> {
    let mut messages = String::new();
    for (text, token) in [
        ("%r = OpIAdd _ #byte 256", "256"),
        ("%r = OpIAdd _ #byte const(#large)", "#large"),
        ("%r = OpIAdd _ #byte const(#half)", "#half"),
        ("%r = OpIAdd _ #byte const(#list)", "#list"),
        ("%r = OpCompositeExtract _ #float colour", "colour"),
        ("%r = OpLoad _ %gl_LocalInvocationIndex  %s = OpIAdd _ %r -1", "-1"),
        ("%p = OpAccessChain _ %gl_ClipDistance 1", "%gl_ClipDistance"),
        ("%c = OpConstant %v3f32 #list", "#list"),
        ("%c = OpSpecConstant %u32 #flag", "#flag"),
    ] {
        let (mut builder, byte, float) = in_a_function()?;
        let before = format!("{:?}", builder.module_ref());
        let inputs: [(&str, &dyn Input); 6] = [
            ("byte", &byte),
            ("float", &float),
            ("large", &256),
            ("half", &0.5),
            ("list", &[1, 2]),
            ("flag", &true),
        ];
        let error = builder.splice(&Fragment::parse(text)?, &inputs).map(drop).expect_err(text);
        assert_eq!(&text[error.diagnostics()[0].location().range()], token, "{error}");
        assert_eq!(format!("{:?}", builder.module_ref()), before);
        messages += &format!("{error}\n\n");
    }
    crate::support::assert_saved("tests/snapshots/splice_inference.txt", &messages);
    Ok(())
}

#[test]
fn a_name_given_to_id_for_appears_in_messages() -> Result<(), Error> {
    let (mut builder, byte, _) = in_a_function()?;
    let total = builder.id_for("running total");
    spirv_asm!(builder => { #total = OpCopyObject _ #byte })?;
    spirv_asm!(builder => { %negated = OpFNegate %f32 #total  OpReturn  OpFunctionEnd })?;
    let unfinished = builder.finish().unwrap_err();
    spirv_asm!(builder => { OpCapability Shader  OpCapability Int8  OpCapability Float64  OpMemoryModel Logical GLSL450 })?;
    for error in [unfinished, builder.check().unwrap_err()] {
        assert!(error.to_string().contains("but `%running_total` is `u8`"), "{error}");
    }
    Ok(())
}

#[test]
fn a_built_in_that_was_taken_for_a_shaders_is_refused_in_a_kernel() -> Result<(), Error> {
    let mut builder = Splicer::new(Builder::new());
    let main = builder.id();
    spirv_asm!(builder => { #main = OpFunction %void None _  %id = OpLoad _ %gl_GlobalInvocationID  OpReturn  OpFunctionEnd })?;
    spirv_asm!(builder => { OpEntryPoint Kernel #main "main" })?;
    let error = builder.finish().unwrap_err();
    assert!(error.to_string().contains("GlobalInvocationId"), "{error}");
    Ok(())
}

#[test]
fn an_error_at_a_splice_has_the_name_of_its_input() {
    let mut builder = Splicer::new(Builder::new());
    let x = builder.id_for("total");
    let error = spirv_asm!(builder => { %f = OpFunction %void None _  %r = OpIAdd _ #x #x }).unwrap_err();
    assert_eq!(error.diagnostics()[0].notes(), ["`#x` is the id for `total`"]);
}
