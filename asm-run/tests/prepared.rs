//! What a driver is given and asked for: features, the version, and a module that is valid once it is specialized.

#[path = "../../tests/support/mod.rs"]
mod support;

use spirv_asm::Assembler;
use spirv_asm_core::grammar::Enumerant;
use spirv_asm_run::Runner;
use spirv_asm_run::program::{DeviceNeeds, Launch, Program, ReadOptions, VariableExtent, Watching};

struct Prepared {
    words: Vec<u32>,
    needs: DeviceNeeds,
    /// Those of the places that log.
    lines: Vec<usize>,
}

fn prepare_files(files: &[(&str, &[u8])], watched: &[String]) -> Prepared {
    let assembler = Assembler::new();
    let options = ReadOptions { assembler: &assembler, entry: None, to_be_watched: true };
    let prepared = Program::read(files, options).map(|mut program| {
        program.specialize(&[]).unwrap();
        let variables = program.variables().unwrap();
        let extent = VariableExtent { buffers: 1, size: 64 };
        let extents = Vec::from_iter(variables.iter().map(|variable| (variable, extent)));
        let watching = Watching { ids: watched, traces: false, invocation: None, is_checked: true };
        let instrumented =
            program.instrument(watching, Launch { invocations: [1; 3], extents: &extents }).unwrap();
        let lines = instrumented.probes.iter().map(|probe| probe.line).collect();
        Prepared { words: instrumented.words, needs: instrumented.needs, lines }
    });
    prepared.unwrap()
}

fn prepare(text: &str) -> Prepared {
    prepare_files(&[("text", text.as_bytes())], &[])
}

/// A shader that states no version.
fn shader(declarations: &str, body: &str) -> String {
    format!(
        r#"; spvasm: --infer
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        {declarations}
        %main = OpFunction %void None _
        {body}
        OpReturn  OpFunctionEnd"#
    )
}

/// Declares `%data`, a block with these members.
fn block(class: &str, members: &str) -> String {
    let binding = if class == "PushConstant" {
        ""
    } else {
        "OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0"
    };
    format!("%Data = OpTypeStruct {members}  %data = OpVariable %_ptr_{class}_Data {class}  {binding}")
}

/// Alternatives are joined by `|`.
fn features(declarations: &str, body: &str) -> Vec<String> {
    prepare(&shader(declarations, body))
        .needs
        .features
        .iter()
        .map(|feature| feature.any_of.join("|"))
        .collect()
}

#[test]
fn an_atomic_needs_the_feature_for_its_operation_width_and_storage_class() {
    let cases = [
        ("float", "%r = OpAtomicFAddEXT %float %p Device None 1", "Float32AtomicAdd"),
        ("double", "%r = OpAtomicFAddEXT %double %p Device None 1", "Float64AtomicAdd"),
        ("float", "%r = OpAtomicFMaxEXT %float %p Device None 1", "Float32AtomicMinMax"),
        ("float", "%r = OpAtomicExchange %float %p Device None 1", "Float32Atomics"),
        ("double", "%r = OpAtomicLoad %double %p Device None", "Float64Atomics"),
        ("float", "OpAtomicStore %p Device None 1", "Float32Atomics"),
        ("ulong", "%r = OpAtomicIAdd %ulong %p Device None 1", "Int64Atomics"),
    ];
    for (number, atomic, feature) in cases {
        let buffer = block("StorageBuffer", &format!("%{number}"));
        let in_buffer = features(&buffer, &format!("%p = OpAccessChain _ %data 0  {atomic}"));
        assert_eq!(in_buffer, [format!("shaderBuffer{feature}")]);
        let shared = format!("%p = OpVariable %_ptr_Workgroup_{number} Workgroup");
        assert_eq!(features(&shared, atomic), [format!("shaderShared{feature}")]);
    }
    let shared = "%p = OpVariable %_ptr_Workgroup_uint Workgroup";
    assert!(features(shared, "%r = OpAtomicIAdd %uint %p Device None 1").is_empty());
}

#[test]
fn features_that_no_capability_stands_for_follow_from_the_code() {
    let in_code: [(&str, &[&str]); 9] = [
        ("%t = OpReadClockKHR %v2uint Device", &["shaderDeviceClock"]),
        ("%t = OpReadClockKHR %v2uint Subgroup", &["shaderSubgroupClock"]),
        ("%r = OpFmaKHR %double 1 2 3", &["shaderFmaFloat64"]),
        ("%r = OpGroupNonUniformIAdd %ulong Subgroup Reduce %ulong_1", &["shaderSubgroupExtendedTypes"]),
        ("%r = OpGroupNonUniformFAdd %double Subgroup Reduce %double_1", &[]),
        ("%r = OpGroupNonUniformBroadcast %uint Subgroup %uint_1 %uint_0", &[]),
        (
            "%lane = OpIAdd %uint 1 1  %r = OpGroupNonUniformBroadcast %uint Subgroup %uint_1 %lane",
            &["subgroupBroadcastDynamicId"],
        ),
        ("%r = OpGroupNonUniformRotateKHR %uint Subgroup %uint_1 %uint_1", &[]),
        (
            "%r = OpGroupNonUniformRotateKHR %uint Subgroup %uint_1 %uint_1 %uint_2",
            &["shaderSubgroupRotateClustered"],
        ),
    ];
    for (body, expected) in in_code {
        assert_eq!(features("", body), expected, "{body}");
    }
    let in_declarations: [(String, &[&str]); 6] = [
        (block("Uniform", "%_runtimearr_v4uint"), &["shaderUniformBufferUnsizedArray"]),
        (block("StorageBuffer", "%_runtimearr_v4uint"), &[]),
        (block("StorageBuffer", "%_arr_uchar_uint_4"), &["storageBuffer8BitAccess"]),
        (block("PushConstant", "%v2half"), &["storagePushConstant16|storagePushConstant8"]),
        ("OpExecutionMode %main MaximallyReconvergesKHR".into(), &["shaderMaximalReconvergence"]),
        (
            "%zero = OpConstantNull %uint  %p = OpVariable %_ptr_Workgroup_uint Workgroup %zero".into(),
            &["shaderZeroInitializeWorkgroupMemory"],
        ),
    ];
    for (declarations, expected) in in_declarations {
        assert_eq!(features(&declarations, ""), expected, "{declarations}");
    }
}

#[test]
fn fast_math_flags_that_keep_nans_need_the_float_control() {
    let controls = |flags| {
        let decoration = format!("OpCapability FloatControls2  OpDecorate %sum FPFastMathMode {flags}");
        let needs = prepare(&shader(&decoration, "%sum = OpFAdd %double 1 2")).needs;
        Vec::from_iter(needs.float_controls.iter().map(|&(mode, width)| (mode.0.name(), width)))
    };
    assert_eq!(controls("NSZ|NotInf"), [("SignedZeroInfNanPreserve", 64)]);
    assert_eq!(controls("NSZ|NotInf|NotNaN"), []);
}

/// Texts that state no version, each with the minor version that the specifications let it have first.
fn texts_without_a_version() -> Vec<(String, u8)> {
    let variables =
        "%a = OpVariable %_ptr_Function_uint Function  %b = OpVariable %_ptr_Function_uint Function";
    vec![
        (include_str!("modules/no-version.spvasm").into(), 0),
        (shader(&block("StorageBuffer", "%uint"), "%p = OpAccessChain _ %data 0  OpStore %p 1"), 0),
        (shader("", "%r = OpGroupNonUniformElect %bool Subgroup"), 3),
        // Before 1.3 this would take `SubgroupBallotKHR`, which many devices lack.
        (shader("", "%size = OpLoad _ %gl_SubgroupSize"), 3),
        (shader("OpMemoryModel Logical Vulkan", ""), 3),
        (shader("", &format!("{variables}  OpCopyMemory %a %b Volatile Volatile")), 4),
        (shader("%n = OpSpecConstant %uint 1  %wide = OpSpecConstantOp %ulong UConvert %n", ""), 4),
        (shader("OpDecorate %sum NoSignedWrap", "%sum = OpIAdd %int 1 2"), 4),
        (
            shader(
                "",
                "%lane = OpIAdd %uint 1 1  %r = OpGroupNonUniformBroadcast %uint Subgroup %uint_1 %lane",
            ),
            5,
        ),
    ]
}

#[test]
fn a_text_without_a_version_gets_the_earliest_in_which_it_is_valid() {
    for (text, minor_version) in texts_without_a_version() {
        let prepared = prepare(&text);
        assert_eq!(prepared.needs.minor_version, minor_version, "{text}");
        assert_eq!(prepared.words[1], 0x1_0000 | u32::from(minor_version) << 8, "{text}");
    }
    assert_eq!(prepare(&format!("; Version: 1.5\n{}", shader("", ""))).needs.minor_version, 5);
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_accepts_each_text_in_the_version_that_it_gets() {
    for (text, _) in texts_without_a_version() {
        assert_eq!(
            support::spirv_val(&prepare(&text).words, &["--target-env", "vulkan1.3"]),
            Ok(()),
            "{text}"
        );
    }
}

#[test]
fn a_link_gets_no_later_version_than_its_inputs_state_or_need() {
    let import = r#"OpDecorate %f LinkageAttributes "f" Import  %f = OpFunction %void None _  OpFunctionEnd"#;
    let main = shader(import, "%done = OpFunctionCall _ %f");
    for (header, minor_version) in [("", 0), ("; Version: 1.3\n", 3)] {
        let library = format!(
            "{header}; spvasm: --infer\nOpCapability Shader  OpDecorate %f LinkageAttributes \"f\" Export
            %f = OpFunction %void None _  OpReturn  OpFunctionEnd"
        );
        let linked = prepare_files(&[("main", main.as_bytes()), ("library", library.as_bytes())], &[]);
        assert_eq!(linked.needs.minor_version, minor_version);
    }
}

#[test]
fn values_of_constants_that_make_the_module_invalid_are_refused() {
    let constant = "%N = OpSpecConstant %uint 2  OpDecorate %N SpecId 0  OpName %N \"N\"";
    let before_a_member = |length: &str| {
        format!(
            "%Cells = OpTypeArray %uint {length}  OpDecorate %Cells ArrayStride 4  {}
            OpMemberDecorate %Data 0 Offset 0  OpMemberDecorate %Data 1 Offset 16",
            block("StorageBuffer", "%Cells %uint")
        )
    };
    let nested = format!(
        "%Row = OpTypeArray %uint %N  OpDecorate %Row ArrayStride 4
        %Rows = OpTypeArray %Row %uint_2  OpDecorate %Rows ArrayStride 8  {}",
        block("StorageBuffer", "%Rows")
    );
    let cases = [
        (before_a_member("%N"), 5, "overlaps member 0"),
        (format!("%twice = OpSpecConstantOp %uint IAdd %N %N  {}", before_a_member("%twice")), 3, "overlaps member 0"),
        (nested, 3, "less than the 12 bytes of an element"),
        ("%Cells = OpTypeArray %uint %N".into(), 0, "is 0"),
        ("%L = OpSpecConstantOp %uint UDiv %uint_8 %N  %Cells = OpTypeArray %uint %L".into(), 0, "is undefined"),
        (
            "%Cells = OpTypeArray %uint %N  %pair = OpConstantComposite %Cells %uint_1 %uint_2".into(),
            3,
            "once it is specialized with `%N` = 3",
        ),
        (
            "%size = OpSpecConstantComposite %v3uint %N %uint_1 %uint_1  OpDecorate %size BuiltIn WorkgroupSize".into(),
            0,
            "has no invocations",
        ),
    ];
    for (declarations, value, reason) in cases {
        let text = shader(&format!("{constant}  {declarations}"), "");
        prepare(&text);
        let binary = support::bytes_of(&spirv_asm::assemble(&text).unwrap());
        for contents in [text.as_bytes(), &binary] {
            let error = Runner::new().set("spec0", value).run_file("in", contents).unwrap_err().to_string();
            assert!(error.contains(reason), "{declarations}: {error}");
        }
    }
}

#[test]
fn a_watch_in_a_binary_has_the_line_that_the_disassembler_gives_it() {
    let source = "%file = OpString \"shader.comp\"  OpSource GLSL 460 %file \"three\nlines\nof source\"";
    let text = shader(&format!("{source}  OpName %sum \"sum\""), "%sum = OpIAdd %uint 1 2");
    let words = spirv_asm::assemble(&text).unwrap();
    let disassembly = spirv_asm::disassemble(&words).unwrap();
    let line = 1 + disassembly.lines().position(|line| line.contains("%sum = ")).unwrap();
    let binary = support::bytes_of(&words);
    let library = b"OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450";
    let files: [(&str, &[u8]); 2] = [("binary", &binary), ("library", library)];
    for files in [&files[..1], &files] {
        assert_eq!(prepare_files(files, &["sum".into()]).lines, [line]);
    }
}

#[test]
fn the_scope_of_the_log_can_be_changed_without_changing_the_kernel() {
    let text = r#"; spvasm: --infer
        OpEntryPoint Kernel %main "work"  %main = OpFunction %void None _
        %data = OpFunctionParameter %_ptr_CrossWorkgroup_uint  %old = OpAtomicIAdd %uint %data Device None 1
        OpReturn  OpFunctionEnd"#;
    let Prepared { mut words, needs, .. } = prepare(text);
    let scopes = |words: &[u32]| {
        let text = spirv_asm::disassemble(words).unwrap();
        let atomics = text.lines().filter(|line| line.contains("OpAtomicIAdd"));
        // The constant's name starts with its value: `%uint_1`, or `%uint_1_0` for a second such constant.
        Vec::from_iter(atomics.map(|line| line.split_whitespace().nth(5).unwrap()[..7].to_owned()))
    };
    assert_eq!(scopes(&words), ["%uint_1", "%uint_1"]);
    words[needs.log_scope_word.unwrap()] = 2;
    assert_eq!(scopes(&words), ["%uint_1", "%uint_2"]);
}
