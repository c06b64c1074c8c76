//! What `_`, numbers and missing labels become. The expected types are the specification's.

use spirv_asm::{Assembler, disassemble};

use crate::support::{Case, assert_saved, case, files_in, root};

/// A function of a stage, in which `%u`, `%i`, `%l`, `%f`, `%v` and `%m` are values of six types.
pub fn shader(stage: &str, code: &str) -> String {
    let size = if stage == "GLCompute" { "OpExecutionMode %main LocalSize 8 4 2\n" } else { "" };
    format!(
        "OpEntryPoint {stage} %main \"main\"\n{size}%main = OpFunction %void None _\n\
        %u = OpUndef %uint  %i = OpUndef %int  %l = OpUndef %ulong\n\
        %f = OpUndef %float  %v = OpUndef %v3float  %m = OpUndef %mat2v3float\n{code}\nOpReturn\nOpFunctionEnd\n"
    )
}

pub fn for_vulkan() -> Assembler {
    Assembler::new().infer(true).target_env("vulkan1.2".parse().unwrap())
}

/// The disassembly on one line, where ids keep the names of the text.
pub fn listing(assembler: Assembler, text: &str) -> String {
    let assembly = assembler.debug_names(true).assemble(text).unwrap_or_else(|error| panic!("{error}"));
    Vec::from_iter(disassemble(assembly.words()).unwrap().split_whitespace()).join(" ") + " "
}

#[track_caller]
pub fn assert_has(listing: &str, pieces: &str) {
    for piece in pieces.split(" | ") {
        match piece.strip_prefix("no ") {
            Some(piece) => assert!(!listing.contains(piece), "`{piece}` is in {listing}"),
            None => assert!(listing.contains(&format!(" {piece} ")), "`{piece}` is not in {listing}"),
        }
    }
}

#[track_caller]
pub fn assert_inferred(stage: &str, cases: &[(&str, &str)]) {
    cases.iter().for_each(|(code, pieces)| assert_has(&listing(for_vulkan(), &shader(stage, code)), pieces));
}

#[test]
fn operands_decide_the_result_type() {
    assert_inferred("Fragment", &[
        ("%a = OpIAdd _ %i %i", "OpIAdd %int"),
        ("%a = OpShiftLeftLogical _ %l %i", "OpShiftLeftLogical %ulong"),
        ("%a = OpFOrdLessThan _ %v %v  %b = OpAny _ %a", "OpFOrdLessThan %v3bool | OpAny %bool"),
        ("%a = OpVectorShuffle _ %v %v 0 4", "OpVectorShuffle %v2float"),
        ("%a = OpTranspose _ %m  %b = OpMatrixTimesMatrix _ %m %a", "OpTranspose %mat3v2float | OpMatrixTimesMatrix %mat3v3float"),
        ("%a = OpVectorTimesMatrix _ %v %m", "OpVectorTimesMatrix %v2float"),
        ("%a = OpCompositeExtract _ %m 1", "OpCompositeExtract %v3float"),
        ("%a = OpIAddCarry _ %u %u  %b = OpCompositeExtract _ %a 1", "OpTypeStruct %uint %uint | OpCompositeExtract %uint"),
        ("%a = OpExtInst _ \"GLSL.std.450\" Length %v  %b = OpExtInst _ \"GLSL.std.450\" UnpackHalf2x16 %u", "%a = OpExtInst %float | %b = OpExtInst %v2float"),
        ("%s = OpString \"%f\"  %a = OpExtInst _ \"NonSemantic.DebugPrintf\" DebugPrintf %s %f", "OpExtInst %void | OpExtension \"SPV_KHR_non_semantic_info\""),
        ("%p = OpVariable _ Function %float_1  %a = OpLoad _ %p", "OpVariable %_ptr_Function_float Function %float_1 | OpLoad %float"),
        ("%a = OpBitcast %float %u  %a = OpBitcast _ %i", "OpBitcast %float %i"),
        ("%c = OpSpecConstant %int 2  %d = OpSpecConstantOp _ IMul %c 3", "OpSpecConstantOp %int IMul %c %int_3"),
        ("%c = OpConstant %float !0x7f800000  %a = OpFNegate _ %c", "OpFNegate %float"),
        (
            "%Image = OpTypeImage %int 2D 0 0 0 1 Unknown  %Sampler = OpTypeSampler  %image = OpUndef %Image  %sampler = OpUndef %Sampler
            %both = OpSampledImage _ %image %sampler  %a = OpImageSampleExplicitLod _ %both %v Lod 0",
            "OpTypeSampledImage %Image | OpImageSampleExplicitLod %v4int %both %v Lod %float_0",
        ),
    ]);
}

#[test]
fn types_are_found_around_loops_and_in_any_order_of_the_text() {
    assert_inferred(
        "Vertex",
        &[
            (
                "%start = OpLabel  %loop = OpLabel  %n = OpPhi _ 0 %start %next %loop  %next = OpIAdd _ %n %l
            %more = OpULessThan _ %next 9  OpBranchConditional %more %loop %end  %end = OpLabel",
                "OpPhi %ulong %ulong_0 | %ulong_9",
            ),
            (
                "OpBranch %first  %second = OpLabel  %b = OpFMul _ %a 2  OpBranch %end  %first = OpLabel  %a = OpFNegate _ %v  OpBranch %second  %end = OpLabel",
                "OpFMul %v3float",
            ),
        ],
    );
}

#[test]
fn a_number_becomes_a_constant_of_the_type_that_is_asked_for() {
    assert_inferred(
        "GLCompute",
        &[
            (
                "%a = OpFMul _ %f 2  %b = OpFMul _ 0.5 %a  %c = OpFSub _ %b -inf",
                "OpFMul %float %f %float_2 | OpFMul %float %float_0_5 %a | %float_n0x1p_128",
            ),
            (
                "%a = OpIAdd _ %i -1  %b = OpIAdd _ 0x100000000 %l",
                "OpIAdd %int %i %int_n1 | OpIAdd %ulong %ulong_4294967296 %l",
            ),
            (
                "%a = OpSLessThan _ 3 %i  %b = OpIEqual _ %l 3",
                "OpSLessThan %bool %int_3 %i | OpIEqual %bool %l %ulong_3",
            ),
            ("%a = OpFMul _ %v 2", "OpConstantComposite %v3float %float_2 %float_2 %float_2"),
            ("%a = OpCompositeConstruct %v4float %v 1", "OpCompositeConstruct %v4float %v %float_1"),
            (
                "%S = OpTypeStruct %int %half  %c = OpConstantComposite %S 1 1",
                "OpConstantComposite %S %int_1 %half_0x1p_0",
            ),
            ("%a = OpShiftRightLogical _ %l 33", "OpShiftRightLogical %ulong %l %uint_33"),
            (
                "%a = OpConvertSToF %float -2  %b = OpConvertUToF %float 4000000000",
                "OpConvertSToF %float %int_n2 | OpConvertUToF %float %uint_4000000000",
            ),
            (
                "%A = OpTypeArray %double 3  %p = OpVariable %_ptr_Function_A Function  %q = OpAccessChain _ %p 2  OpStore %q 1",
                "OpTypeArray %double %uint_3 | OpStore %q %double_1",
            ),
            ("%a = OpSLessThan _ %u -1", "OpSLessThan %bool %u %uint_4294967295"),
            ("%p = OpConvertUToPtr %_ptr_PhysicalStorageBuffer_float 4096", "%ulong_4096"),
            (
                "%Image = OpTypeImage %float 2D 0 0 0 2 Rgba8  %image = OpUndef %Image  OpImageWrite %image %int_xy 1
                %int_xy = OpConstantComposite %v2int 0 0",
                "OpConstantComposite %v4float %float_1 %float_1 %float_1 %float_1",
            ),
            ("OpControlBarrier 2 Workgroup 0x108", "OpControlBarrier %uint_2 %uint_2 %uint_264"),
            ("%one = OpConstant %uint 1  %a = OpIAdd _ %u 1", "OpIAdd %uint %u %one"),
            ("%one = OpSpecConstant %uint 1  %a = OpIAdd _ %u 1", "OpIAdd %uint %u %uint_1"),
            (
                "%a = OpNot _ %l  OpSwitch %a %end 0x100000001 %case  %case = OpLabel  %end = OpLabel",
                "OpSwitch %a %end 4294967297 %case",
            ),
        ],
    );
}

#[test]
fn a_negative_number_in_a_kernel_is_its_complement() {
    let text = shader(
        "Kernel",
        "%a = OpIAdd _ %l -2  %b = OpConvertSToF %float -3  %c = OpExtInst _ \"OpenCL.std\" pown %f -4",
    );
    assert_has(
        &listing(
            Assembler::new().infer(true),
            &text.replace("%int", "%uint").replace("%mat2v3float", "%uint"),
        ),
        "%l %ulong_18446744073709551614 | %float %uint_4294967293 | pown %f %uint_4294967292",
    );
}

#[test]
fn a_function_and_its_type_complete_each_other() {
    let text = shader("Vertex", "%a = OpFunctionCall _ %scale %f 3  %b = OpFunctionCall _ %same 4")
        + "%scale = OpFunction %float None _  %x = OpFunctionParameter %float  %by = OpFunctionParameter %int  OpReturnValue 1  OpFunctionEnd
        %Same = OpTypeFunction %long %long  %same = OpFunction _ None %Same  %y = OpFunctionParameter _  OpReturnValue %y  OpFunctionEnd";
    assert_has(
        &listing(for_vulkan(), &text),
        "OpTypeFunction %float %float %int | OpFunctionCall %float %scale %f %int_3 | OpReturnValue %float_1 | \
        OpFunctionCall %long %same %long_4 | %y = OpFunctionParameter %long",
    );
}

#[test]
fn a_block_runs_on_into_the_next_label() {
    let main = |code: &str| {
        format!(
            "OpEntryPoint Vertex %main \"main\"  %main = OpFunction %void None _  {code}  OpReturn  OpFunctionEnd"
        )
    };
    let words =
        |code| for_vulkan().assemble(main(code)).unwrap_or_else(|error| panic!("{error}")).into_words();
    assert_eq!(words(""), words("%entry = OpLabel"));
    assert_eq!(
        words("OpNop  %a = OpLabel  %b = OpLabel"),
        words("%entry = OpLabel  OpNop  OpBranch %a  %a = OpLabel  OpBranch %b  %b = OpLabel")
    );
    let print = "%s = OpString \"\"  %x = OpExtInst %void \"NonSemantic.DebugPrintf\" DebugPrintf %s";
    let [bare, labelled] = [print.into(), format!("%entry = OpLabel  {print}")]
        .map(|code| for_vulkan().assemble(main(&code)).unwrap());
    assert_eq!(bare.words(), labelled.words());
    assert_inferred("Vertex", &[("OpReturn  %dead = OpLabel", "no OpBranch")]);
}

#[test]
fn several_files_make_one_module() {
    let files = [
        ("a", shader("Vertex", "%a = OpFunctionCall _ %one  OpStore %gl_PointSize %a")),
        ("b", "%one = OpFunction %float None _  OpReturnValue 1  OpFunctionEnd".into()),
    ];
    spirv_asm::check(for_vulkan().assemble_files(&files).unwrap().words()).unwrap();
}

#[test]
fn preserved_numbers_stay_and_new_ids_avoid_them() {
    let text = shader("Vertex", "%7 = OpFMul _ %f 2  %900 = OpFMul _ %7 3  OpStore %gl_PointSize %900");
    let assembly = for_vulkan().preserve_numeric_ids(true).assemble(text).unwrap();
    spirv_asm::check(assembly.words()).unwrap();
    assert!(disassemble(assembly.words()).unwrap().contains("%900 = OpFMul %float %7 %float_3"));
    let full =
        for_vulkan().preserve_numeric_ids(true).assemble(shader("Vertex", "%4294967294 = OpFNegate _ %f"));
    assert_eq!(full.unwrap_err().diagnostics()[0].code(), "limit");
}

#[test]
fn without_the_option_nothing_is_inferred() {
    for code in
        ["%a = OpFNegate _ %f", "%a = OpFNegate %float 1", "%a = OpExtInst %float \"GLSL.std.450\" Sqrt %f"]
    {
        let error = Assembler::new().arrange(true).legalize(true).assemble(code).unwrap_err();
        let wrong = error.diagnostics().iter().find(|it| it.code() == "wrong_operand").unwrap();
        assert!(wrong.help().unwrap().contains("`--infer`"), "{error}");
    }
}

/// Each paragraph of the file has one mistake.
#[test]
fn each_mistake_gets_one_saved_error() {
    let mut printed = String::new();
    for paragraph in String::from_utf8(case("infer/mistakes")).unwrap().split("\n\n").skip(1) {
        let stage =
            paragraph.strip_prefix("; ").and_then(|it| it.split_once('\n')).map_or("GLCompute", |it| it.0);
        let Err(error) = for_vulkan().assemble(shader(stage, paragraph)) else {
            panic!("no error in {paragraph}")
        };
        assert_eq!(error.diagnostics().len(), 1, "{error}");
        printed += &format!("{error}\n\n");
    }
    assert_saved("tests/snapshots/infer.txt", &printed);
}

/// An editor checks after each key.
#[test]
fn a_half_typed_line_gives_no_error_on_another() {
    for Case { name, text } in files_in(&root().join("examples")) {
        let lines = Vec::from_iter(str::from_utf8(&text).unwrap().lines());
        let is_plain_value = |line: &str| [" = OpLoad", " = OpIAdd"].iter().any(|it| line.contains(it));
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| is_plain_value(line)) {
            let new = format!("%typed ={} Bogus", line.split(['=', ';']).nth(1).unwrap().trim_end());
            let typed = (1..=new.len()).map(|length| [line, "\n", &new[..length]].concat());
            let broken = [line.split(';').next().unwrap(), " Bogus"].concat();
            for (changed, own_line) in typed.map(|it| (it, index + 2)).chain([(broken, index + 1)]) {
                let text = [&lines[..index], &[&changed], &lines[index + 1..]].concat().join("\n");
                if let Err(error) = Assembler::new().check(true).assemble(&text) {
                    assert!(
                        error.diagnostics().iter().all(|it| it.location().line() == own_line),
                        "{name}: {error}"
                    );
                }
            }
        }
    }
}
