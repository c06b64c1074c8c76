//! Scripts are read, laid out and compared as Amber's descriptions say. No driver is needed: no step here is a dispatch.

use spirv_asm_run::Error;
use spirv_asm_run::command::{Finished, Options, Script, Tools};

const SHADER: &str = r#"; spvasm: --infer
OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
%Data = OpTypeStruct %_runtimearr_uint  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
%main = OpFunction %void None _  %slot = OpAccessChain _ %data 0 0  OpStore %slot 1  OpReturn  OpFunctionEnd"#;

fn run(text: &str) -> Result<Finished, Error> {
    let read_file = |path: &str, _| match path {
        "numbers.txt" => Ok((path.into(), b"# a remark\n1 0x2\n3".into())),
        "numbers.bin" => Ok((path.into(), vec![1, 0, 2, 0])),
        "words.txt" => Ok((path.into(), b"1\n2 three".into())),
        _ => Err("it is absent".into()),
    };
    Script::read("script", text.as_bytes(), &read_file)?
        .without_driver(&Options::default(), &Tools::default())
}

/// The words of the buffer that is declared so.
fn words(declaration: &str) -> Vec<u32> {
    let bytes =
        run(&format!("#!amber\nBUFFER b DATA_TYPE {declaration}")).unwrap().outcome.bytes("b").unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The notes of the expectations that are not met.
fn differences(text: &str) -> Vec<String> {
    let unmet = run(text).unwrap().unmet;
    unmet.iter().flat_map(|error| error.diagnostics()[0].notes().to_vec()).collect()
}

#[test]
fn each_initializer_fills_its_layout() {
    let one = 1_f32.to_bits();
    assert_eq!(words("vec3<uint32> DATA 1 2 3\n4 5 6 END"), [1, 2, 3, 0, 4, 5, 6, 0]);
    assert_eq!(words("uint32[] STD140 DATA 1 2 END"), [1, 0, 0, 0, 2, 0, 0, 0]);
    assert_eq!(words("uint32 STD140 DATA 1 2 END"), [1, 2]);
    assert_eq!(words("mat2x2<float> STD140 SIZE 1 FILL 1"), [one, one, 0, 0, one, one, 0, 0]);
    assert_eq!(words("int8 SIZE 4 SERIES_FROM 126 INC_BY 1"), [0x8180_7f7e]);
    assert_eq!(words("int32 SIZE 3 SERIES_FROM 1 INC_BY -1"), [1, 0, u32::MAX]);
    assert_eq!(words("float WIDTH 1 HEIGHT 2 SERIES_FROM -0.0 INC_BY 1"), [0x8000_0000, one]);
    assert_eq!(words("uint32 DATA -1 0xffffffff 2.0 END"), [u32::MAX, u32::MAX, 2]);
    assert_eq!(words("float DATA 0x1 1e99 NaN END"), [one, 0x7f80_0000, 0x7fc0_0000]);
    assert_eq!(words("float16 DATA 1.0009 -2 END"), [0xc000_3c00]);
    assert_eq!(words("R8G8B8A8_UNORM DATA 1 2 3 255 END"), [0xff03_0201]);
    assert_eq!(words("A2B10G10R10_UINT_PACK32 DATA 0x12345678 END"), [0x1234_5678]);
    assert_eq!(words("uint32 SIZE 3 FILE TEXT numbers.txt"), [1, 2, 3]);
    assert_eq!(words("uint16 SIZE 2 FILE BINARY numbers.bin"), [0x0002_0001]);
    assert_eq!(words("uint32 \\\n SIZE 1 \\ \r\n FILL\u{a0}7 # a remark"), [7]);
}

#[test]
fn each_kind_of_expectation_can_pass_and_fail() {
    let buffers = "#!amber
        BUFFER i DATA_TYPE int32 DATA -1 5 END
        BUFFER big DATA_TYPE uint64 DATA 18446744073709551615 END
        BUFFER f DATA_TYPE vec3<float> DATA 1 2 3 -0.0 NaN inf END
        BUFFER g DATA_TYPE float DATA 0 0 0 0 END
        BUFFER h DATA_TYPE float DATA 3 3 3 3 END
        BUFFER dark DATA_TYPE B8G8R8A8_UNORM WIDTH 2 HEIGHT 1 DATA 0 0 10 255  0 0 10 255 END
        BUFFER light DATA_TYPE B8G8R8A8_UNORM WIDTH 2 HEIGHT 1 DATA 0 0 74 255  0 0 74 255 END
        BUFFER copy FORMAT R32_SFLOAT
        COPY h TO copy";
    let pairs = [
        ("i IDX 0 EQ -1 5", "i IDX 4 EQ 4", "at byte 4 it is 5, expected 4"),
        ("i IDX 0 EQ 0xffffffff", "i IDX 4 EQ 5 0", "there is no value at byte 8: the buffer has 8 bytes"),
        ("i IDX 0 NE 0 0", "i IDX 0 NE 0 5", "at byte 4 it is 5, expected anything but 5"),
        ("i IDX 0 LT 0 6", "i IDX 4 LT 5", "at byte 4 it is 5, expected less than 5"),
        ("i IDX 4 LE 5", "i IDX 4 LE 4", "at byte 4 it is 5, expected at most 4"),
        ("i IDX 4 GT -9", "i IDX 0 GT 0", "at byte 0 it is -1, expected more than 0"),
        ("i IDX 4 GE 5", "i IDX 4 GE 6", "at byte 4 it is 5, expected at least 6"),
        ("i IDX 4 TOLERANCE 1 EQ 6", "i IDX 4 TOLERANCE 1 EQ 7", "at byte 4 it is 5, expected 7"),
        (
            "big IDX 0 EQ -1",
            "big IDX 0 EQ -2",
            "at byte 0 it is 18446744073709551615, expected 18446744073709551614",
        ),
        ("f IDX 0 EQ 1 2 3 0 nan inf", "f IDX 0 EQ 1.0000001", "at byte 0 it is 1.0, expected 1.0000001"),
        (
            "f IDX 0 TOLERANCE 10% EQ 1.1 2.2 3.3",
            "f IDX 24 TOLERANCE 1e30 EQ 1",
            "at byte 24 it is inf, expected 1.0",
        ),
        (
            "f IDX 0 TOLERANCE 0 1 EQ 1 3 3",
            "f IDX 0 TOLERANCE 1 1 EQ 2 3 4",
            "at byte 8 it is 3.0, expected 4.0",
        ),
        ("copy EQ_BUFFER h", "dark EQ_BUFFER i", "at byte 0 it is 0, expected 255"),
        (
            "g RMSE_BUFFER h TOLERANCE 3",
            "g RMSE_BUFFER h TOLERANCE 2.9",
            "the root mean square error is 3, expected at most 2.9",
        ),
        (
            "dark EQ_HISTOGRAM_EMD_BUFFER light TOLERANCE 0.25",
            "dark EQ_HISTOGRAM_EMD_BUFFER light TOLERANCE 0.2",
            "the earth mover's distance is 0.25, expected at most 0.2",
        ),
        (
            "dark IDX 0 0 SIZE 2 1 EQ_RGBA 10 0 0 255",
            "dark IDX 1 0 SIZE 1 1 EQ_RGB 0 0 10",
            "the pixel 1,0 is [10.0, 0.0, 0.0], expected [0.0, 0.0, 10.0]",
        ),
    ];
    for (met, unmet, first_difference) in pairs {
        assert_eq!(differences(&format!("{buffers}\nEXPECT {met}")), [""; 0], "{met}");
        assert_eq!(differences(&format!("{buffers}\nEXPECT {unmet}"))[0], first_difference);
    }
}

#[test]
fn vkscript_writes_and_probes_in_order() {
    let script = "[test]
        ssbo 1:2 8
        ssbo 1:2 subdata float 12 9
        ssbo 1:2 subdata vec3 0 1 2 3
        probe ssbo float 1:2 0 == 1 2 3 9 0 0 0 0
        ssbo 1:2 subdata float 0 5
        tolerance 1, 10%
        probe ssbo vec2 1:2 0 ~= 6 2.2
        uniform ubo 3 mat2 0 1 2 3 4";
    assert_eq!(differences(script), [""; 0]);
    let outcome = run(script).unwrap().outcome;
    assert_eq!([outcome.bytes("1.2"), outcome.bytes("0.3")].map(|bytes| bytes.unwrap().len()), [32, 32]);
    assert_eq!(differences(&script.replace("~=", "==")).len(), 2);
    assert_eq!(differences(&script.replace("2.2", "2.3")), ["at byte 4 it is 2.0, expected 2.3"]);
}

/// The last line of each has the mistake.
#[test]
fn a_mistake_is_an_error_on_its_line() {
    let start = format!(
        "#!amber\nSHADER compute s SPIRV-ASM\n{SHADER}\nEND\nBUFFER b DATA_TYPE vec2<int8> SIZE 2 FILL 0\n"
    );
    let pipeline = "PIPELINE compute p\nATTACH s\n";
    let bind = format!("{pipeline}BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING");
    let mistakes = [
        ("EXPCET b IDX 0 EQ 0", "did you mean `EXPECT`?"),
        ("EXPECT c IDX 0 EQ 0", "is not the name of an earlier buffer"),
        ("EXPECT b IDX 0 EQ", "a value must follow"),
        ("EXPECT b IDX 0 EQ 256", "not an integer of 8 bits"),
        ("EXPECT b IDX 0 EQ 0.5", "not an integer of 8 bits"),
        ("EXPECT b IDX 0 TOLERANCE 1 LT 0", "only `EQ` takes a tolerance"),
        ("EXPECT b EQ_BUFFER b", "the same buffer twice"),
        ("BUFFER b DATA_TYPE int8 DATA 1 END", "defined twice"),
        ("BUFFER c DATA_TYPE flaot DATA 1 END", "did you mean `float`?"),
        ("BUFFER c DATA_TYPE vec2<float> DATA 1 END", "each element has 2 values, and there are 1"),
        ("BUFFER c DATA_TYPE float DATA 1", "has no `END`"),
        ("BUFFER c DATA_TYPE float FILL 1", "needs a `SIZE`"),
        ("BUFFER c DATA_TYPE double SIZE 4000000000 FILL 0", "limit of 1 GiB"),
        ("BUFFER c DATA_TYPE float SIZE 2 FILE BINARY numbers.bin", "has 4 bytes, and the buffer takes 8"),
        (
            "BUFFER c DATA_TYPE float SIZE 3 FILE TEXT words.txt",
            "on line 2 of `words.txt`, `three` is not a number",
        ),
        ("BUFFER c DATA_TYPE float SIZE 4 FILE TEXT numbers.txt", "calls for 4 values, and there are 3"),
        ("BUFFER c DATA_TYPE float SIZE 1 FILE TEXT other", "cannot read `other`: it is absent"),
        ("BUFFER c DATA_TYPE float SIZE 1 FILL 0\nCOPY b TO c", "different types"),
        ("DEVICE_FEATURE shaderFloat46", "did you mean `shaderFloat64`?"),
        (
            "BUFFER c DATA_TYPE R8G8_SINT SIZE 2 FILL 0\nBUFFER d DATA_TYPE G8R8_SINT SIZE 2 FILL 0\nCOPY b TO c\nCOPY c TO d",
            "different types",
        ),
        (
            "PIPELINE compute p\nATTACH s ENTRY_POINT other\nEND\nRUN p 1 1 1",
            "no entry point is called `other`",
        ),
        ("REPEAT 2\nREPEAT 2", "cannot stand inside a `REPEAT`"),
        (&format!("{pipeline}SHADER_OPTIMIZATION s\n-Oconfig=file"), "is not a pass"),
        (&format!("{pipeline}ATACH s"), "did you mean `ATTACH`?"),
        (&format!("{bind} 0\nEND\nRUN p 1 1 1 1"), "follows the end of this command"),
        (&format!("{bind} 1\nEND\nRUN p 1 1 1"), "no buffer is bound there"),
    ];
    for (lines, message) in mistakes {
        let text = format!("{start}{lines}");
        let error = run(&text).err().unwrap();
        assert!(error.to_string().contains(message) && !error.is_unsupported(), "{lines}: {error}");
        assert_eq!(error.diagnostics()[0].location().line(), text.lines().count(), "{error}");
    }
    let endless = run(&format!("{start}REPEAT 2000000\nEXPECT b IDX 0 EQ 0 0\nEND")).err().unwrap();
    assert!(endless.to_string().contains("limit of 1048576 steps"), "{endless}");
}

#[test]
fn a_buffer_that_is_smaller_than_its_block_runs_only_unchecked() {
    let shader = SHADER.replace("%_runtimearr_uint", "%_arr_uint_uint_2");
    let text = format!(
        "#!amber\nSHADER compute s SPIRV-ASM\n{shader}\nEND\nBUFFER b DATA_TYPE uint32 DATA 0 END
        PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1"
    );
    let error = run(&text).err().unwrap().to_string();
    assert!(error.contains("binds 4 bytes of `b`, and the shader's block has 8"), "{error}");
    run(&text.replace("DATA 0 END", "DATA 0 0 END")).unwrap();
    let options = Options { unchecked: true, ..Options::default() };
    let script = Script::read("script", text.as_bytes(), &|_, _| unreachable!()).unwrap();
    script.without_driver(&options, &Tools::default()).unwrap();
}

#[test]
fn a_mistake_in_assembly_is_at_its_place_in_the_script() {
    let shader = SHADER.replace("OpStore %slot", "OpStore %solt");
    let amber = format!(
        "#!amber\n\nSHADER compute s SPIRV-ASM\n{shader}\nEND\nPIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1"
    );
    let vkscript = format!("# a remark\n[compute shader spirv]\n{shader}\n[test]\ncompute 1 1 1");
    for clean in [amber, vkscript] {
        for text in
            [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace('\n', "\r"), clean.clone()]
        {
            let error = run(&text).err().unwrap();
            let place = error.diagnostics()[0].location();
            let line = 1 + clean.lines().position(|line| line.contains("%solt")).unwrap();
            assert_eq!((&text[place.range()], place.line()), ("%solt", line), "{error}");
        }
    }
}

#[test]
fn the_end_of_a_shader_hides_no_command() {
    let amber = format!(
        "#!amber\nSHADER compute s SPIRV-ASM\n; the END\n{SHADER} END\nBUFFER b DATA_TYPE int32 DATA\n1\nEND\nEXPECT b IDX 0 EQ 2"
    );
    let vkscript = format!(
        "[compute shader spirv]\n{SHADER}\n  [test]\nssbo 0 subdata int 0 1\nprobe ssbo int 0 0 == 2"
    );
    for script in [&amber, &vkscript] {
        assert_eq!(differences(script), ["at byte 0 it is 1, expected 2"]);
    }
    // The shader never runs, and reaches to the buffer's `END`.
    assert!(
        run(&amber.replace("OpFunctionEnd END", "OpFunctionEnd").replace("\nEXPECT", "\n# EXPECT")).is_err()
    );
}

#[test]
fn what_needs_images_or_drawing_is_named() {
    let scripts = [
        ("#!amber\nSHADER vertex v PASSTHROUGH", "`vertex` shader"),
        ("#!amber\nIMAGE i DATA_TYPE float DIM_1D WIDTH 1 FILL 0", "`IMAGE`"),
        ("#!amber\nBUFFER b FORMAT R8_UINT FILE PNG a.png", "PNG"),
        ("#!amber\nPIPELINE graphics p\nEND", "`graphics` pipeline"),
        ("[fragment shader]\n", "`fragment shader`"),
        ("[test]\ndraw rect 0 0 1 1", "`draw`"),
        ("[test]\nprobe all rgb 0 0 0", "framebuffer"),
    ];
    for (text, subject) in scripts {
        let error = run(text).err().unwrap();
        assert!(error.is_unsupported() && error.diagnostics()[0].message().contains(subject), "{error}");
    }
}

#[test]
fn a_version_comment_does_not_count_and_a_target_environment_does() {
    let version = |declaration: &str| {
        let text = format!("#!amber\nSHADER compute s SPIRV-ASM {declaration}\n; Version: 1.5\n{SHADER}\nEND
            BUFFER b DATA_TYPE uint32 DATA 0 END
            PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1");
        let script = Script::read("script", text.as_bytes(), &|_, _| unreachable!()).unwrap();
        script.modules(&Options::default(), &Tools::default()).unwrap()[0].1[1]
    };
    assert_eq!(
        ["", "TARGET_ENV spv1.4", "TARGET_ENV vulkan1.1"].map(version),
        [0x1_0000, 0x1_0400, 0x1_0300]
    );
}

#[test]
fn a_binary_shader_is_read_from_hex_or_from_a_file() {
    let words = spirv_asm::assemble(SHADER).unwrap();
    let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let as_bytes = String::from_iter(bytes.iter().map(|byte| format!("{byte:#04x} ")));
    let as_words = String::from_iter(words.iter().map(|word| format!("{word:x}\n")));
    for source in [
        format!("SPIRV-HEX\n{as_bytes}\nEND"),
        format!("SPIRV-HEX\n{as_words}END"),
        "SPIRV-BIN FILE a.spv".into(),
    ] {
        let text = format!("#!amber\nSHADER compute s {source}\nBUFFER b DATA_TYPE uint32 DATA 0 END
            PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1");
        let read_file = |path: &str, _| Ok((path.into(), bytes.clone()));
        let script = Script::read("script", text.as_bytes(), &read_file).unwrap();
        // The header has another generator.
        assert_eq!(script.modules(&Options::default(), &Tools::default()).unwrap()[0].1[5..], words[5..]);
    }
}
