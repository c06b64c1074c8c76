//! Text as people have it: the numbers of a binary, and text that is something else.

use std::fs;

use spirv_asm::{Assembler, Checker, Disassembler, Error, Legalizer, Linker, assemble, disassemble};

use crate::support::{SUM, assert_saved, bytes_of, case, root, seeds};

fn fault(name: &str) -> Vec<u8> {
    fs::read(root().join("tests/cases/faults").join(name)).unwrap()
}

fn disassembled(file: impl AsRef<[u8]>) -> Result<String, String> {
    let disassembly = Disassembler::new().disassemble_bytes(file.as_ref());
    disassembly.map(|it| it.into_text()).map_err(|error| error.to_string())
}

/// A module as tools and people write it into source code.
fn dumps(words: &[u32]) -> Vec<String> {
    let bytes = bytes_of(words);
    let of_words = |spell: fn(&u32) -> String| String::from_iter(words.iter().map(spell));
    let of_bytes = |spell: fn(&u8) -> String| String::from_iter(bytes.iter().map(spell));
    let (hex, hex_bytes) = (of_words(|it| format!("{it:#010x},\n")), of_bytes(|it| format!("{it:#04x}, ")));
    vec![
        hex.clone(),
        of_bytes(|it| format!("{it:02x}")),
        format!("{words:?}"),
        format!("{words:#x?}"),
        format!("{bytes:?}"),
        format!("{words:x?}"),
        format!("{bytes:02X?}"),
        format!("char quote = '\"', *text = \"a\\\"b\"; uint32_t a[] = {{{hex}}};"),
        format!("#define SHADER {{ \\\n{}}}", hex.replace('\n', " \\\n")),
        format!("// without commas\n{}", hex.replace(',', "")),
        format!("#ifndef A\n#define A\n{hex}#endif\n"),
        format!(
            "\u{feff}#include \"a.h\"\r\n/* {{ 1, */ const int other[] = {{1, 2}};\r\nuint32_t a[] = {{{hex}}};"
        ),
        format!(
            "constexpr std::array<uint32_t, 9> a = {{{{ {} }}}};",
            of_words(|it| format!("0X{it:X}U, // ]\n"))
        ),
        format!("unsigned char a[] = {{\n{hex_bytes}\n}};\nunsigned int a_len = {};\n", bytes.len()),
        format!(
            "#if 0\n; SPIR-V\nOpCapability Shader\n#endif\nconst unsigned char g_main[] = {{{hex_bytes}}};"
        ),
        format!(
            "#[rustfmt::skip]\npub static A: &'static [u32] = &[{}];",
            of_words(|it| format!("{it}_u32,"))
        ),
        format!("# it's Python\nwords = [  # all of them\n{hex}]"),
        format!("{{\"name\": \"[\", \"words\": {words:?}}}"),
    ]
}

#[test]
fn the_dumps_of_the_usual_tools_are_read() {
    let words = [0x0723_0203, 0x0001_0000, 0x0008_000b, 1, 0, 0x0002_0011, 1];
    for name in ["glslang-x", "glslang-vn", "xxd-i", "rust-array"] {
        assert_eq!(
            disassembled(fault(&format!("hex-{name}.txt"))),
            Ok(disassemble(&words).unwrap()),
            "{name}"
        );
    }
}

#[test]
fn a_dump_is_read_wherever_a_binary_is() {
    let words = assemble(SUM).unwrap();
    let linked = Linker::new().link_files(&[("binary", bytes_of(&words))]).unwrap();
    for dump in dumps(&words) {
        assert_eq!(disassembled(&dump), Ok(disassemble(&words).unwrap()), "{dump}");
        Checker::new().check_file("dump", dump.as_bytes()).unwrap();
        assert_eq!(Legalizer::new().legalize_file("dump", dump.as_bytes()).unwrap().words(), words);
        assert_eq!(Linker::new().link_files(&[("dump", &dump)]).unwrap().words(), linked.words());
        assert_eq!(assemble(&dump).unwrap_err().diagnostics()[0].code(), "encoding");
    }
}

#[test]
fn a_list_that_could_be_misread_is_refused() {
    for (rest, reason) in [
        ("1, 0", "has no end"),
        ("1, 0, (2 << 16) | 17, 1 }", "`(` does not fit"),
        ("1, 0, -1 }", "`-` does not fit"),
        ("1, 0, 0x100000000 }", "`0x100000000` does not fit"),
        ("BOUND, 0 }", "`BOUND` does not fit"),
        ("1, 0, … }", "`…` does not fit"),
        ("1, 0, \"main\" }", "`\"main\"` does not fit"),
        ("\n#ifdef A\n1,\n#else\n2,\n#endif\n0 }", "`#ifdef A` does not fit"),
        ("\n#  include \"rest.h\"\n}", "rest.h\"` does not fit"),
        ("1, 0 }; b[] = { 0x07230203, 0x10000, 0, 1, 0 }", "several modules"),
        ("}", "inside its 20-byte header"),
    ] {
        let dump = format!("a[] = {{ 0x07230203, 0x10000, 0, {rest}");
        assert!(disassembled(&dump).is_err_and(|error| error.contains(reason)), "{:?}", disassembled(&dump));
        let error = Linker::new().link_files(&[("dump", &dump)]).unwrap_err();
        assert!(matches!(error.diagnostics(), [only] if only.message().contains(reason)), "{error}");
    }
    assert!(disassembled("[3, 2, 35, 7, 256]").unwrap_err().contains("`256` does not fit"));
}

#[test]
fn a_dump_that_is_cut_anywhere_is_refused_or_gives_the_start_of_its_module() {
    let words = assemble("OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450").unwrap();
    let dumps = dumps(&words);
    for (seed, mut random) in seeds(2000) {
        let dump = dumps[random.usize(..dumps.len())].as_bytes();
        if let Ok(text) = disassembled(&dump[..random.usize(..dump.len())]) {
            assert!(text.starts_with("; SPIR-V\n; Version: 1.6\n"), "seed {seed}");
        }
    }
}

const OTHER_TEXTS: [(&str, &str); 14] = [
    ("GLSL", "#version 450\nvoid main() { gl_Position = vec4(0); }"),
    ("GLSL", "float d;\nvoid main() {\n  OpUnion(d, 1.0);\n}"),
    ("HLSL", "float4 main(float4 p : POSITION) : SV_Position {\n  return p;\n}"),
    ("WGSL", "@compute @workgroup_size(64)\nfn main() {}"),
    ("Metal", "#include <metal_stdlib>\nkernel void f(device float* a [[buffer(0)]]) {}"),
    ("OpenCL C", "kernel void f(global int *a) { *a = 1; }"),
    ("LLVM IR", "define spir_kernel void @f(ptr %p) {\n  %0 = load i32, ptr %p\n  ret void\n}"),
    ("LLVM IR", "; ModuleID = 'a.cl'\nsource_filename = \"a.cl\""),
    ("MLIR", "spirv.module Logical GLSL450 {\n  %0 = spirv.Constant 1 : i32\n}"),
    ("offsets", "00000000: 0302 2307 0000 0100 0b00 0800 0100 0000  ..#.............\n"),
    ("offsets", "00000000: 03 02 23 07 00 00 01 00 0b 00 08 00 01 00 00 00  ..#.GLSL.gl_Position\n"),
    ("offsets", "00000000  03 02 23 07 00 00 01 00  0b 00 08 00 01 00 00 00  |..#.............|\n"),
    ("offsets", "0000000 07230203 00010000 0008000b 00000001\n"),
    ("offsets", "0000000 001003 003443 000000 000001 000013 000010 000001 000000\n"),
];

/// The errors of each way in which a text is read.
fn errors(text: &[u8]) -> [Error; 4] {
    let assemblers = [Assembler::new(), Assembler::new().check(true), Assembler::new().legalize(true)];
    let [plain, checked, legalized] = assemblers.map(|it| it.assemble(text).unwrap_err());
    [plain, checked, legalized, Linker::new().link_files(&[("<input>", text)]).unwrap_err()]
}

#[test]
fn another_language_is_named_in_one_message() {
    let listings =
        [("glslang -H", "glslang-h"), ("RenderDoc", "renderdoc"), ("llvm-spirv -to-text", "llvm-spirv")];
    let listings = listings.map(|(name, file)| (name, fault(&format!("listing-{file}.txt"))));
    for (name, text) in OTHER_TEXTS.map(|(name, text)| (name, text.into())).into_iter().chain(listings) {
        let from_windows = format!("\u{feff}{}", String::from_utf8_lossy(&text).replace('\n', "\r\n"));
        for text in [text, from_windows.into()] {
            for error in errors(&text) {
                let [only] = error.diagnostics() else { panic!("{error}") };
                assert!(only.code() == "not_assembly" && only.message().contains(name), "{name}: {error}");
            }
            assert!(disassembled(&text).unwrap_err().contains(name), "{name}");
        }
    }
}

#[test]
fn each_cause_has_one_saved_message() {
    let numbered = SUM.lines().zip(1..).map(|(line, number)| format!("{number:6}\t{line}\n"));
    let texts = [
        case("faults/text-with-colour-codes"),
        case("faults/two-modules"),
        fault("listing-renderdoc.txt"),
        String::from_iter(numbered).into(),
        b"Dear reader,\nthis is\nno module\nat all.".into(),
        b"DXBC\x01\0\0\0\x02".into(),
    ];
    let mut saved = String::new();
    for text in texts {
        let errors = errors(&text);
        assert!(errors.iter().all(|it| it.diagnostics().len() == 1), "{errors:?}");
        saved += &format!("{}\n\n", errors[0]);
    }
    let twice = bytes_of(&assemble(SUM).unwrap()).repeat(2);
    let error = Checker::new().check_file("twice.spv", &twice).unwrap_err();
    let [only] = error.diagnostics() else { panic!("{error}") };
    assert_eq!((only.code(), only.location().range().start), ("several_modules", twice.len() / 2));
    assert_saved("tests/snapshots/foreign.txt", &saved);
}

#[test]
fn assembly_with_the_marks_of_something_else_keeps_its_own_errors() {
    for (text, code) in [
        ("%x = OpLod %t %gl_Position", "unknown_opcode"),
        ("%x = Load %t %gl_Position", "unknown_opcode"),
        ("OpCapabilty Shader ; #version 450", "unknown_opcode"),
        ("OpSource GLSLL 450 %f \"\n#version 450\nvoid main() {}\"", "unknown_name"),
        ("OpSourceExtension \"\x1b[31m\" 1 ; \x1b[0m", "extra_operand"),
        ("// { 0x07230203, 1 }\nOpName %gl_Position \"\"", "expected_instruction"),
        ("OpMemoryModel Logical GLSL450  OpMemoryModel Logical GLSL45", "unknown_name"),
        ("OpNope\n; spvasm: --debug-names", "unknown_opcode"),
    ] {
        assert_eq!(assemble(text).unwrap_err().diagnostics()[0].code(), code, "{text}");
        assert!(disassembled(text).unwrap_err().contains("looks like assembly"), "{text}");
    }
}

#[test]
fn an_unquoted_name_gets_its_quotes() {
    let error = assemble(case("faults/unquoted-import")).unwrap_err();
    assert_eq!(error.diagnostics()[0].replacement(), Some("\"GLSL.std.450\""));
}

#[test]
fn two_modules_are_named_by_every_reader() {
    let halvings = include_str!("../../examples/halvings.spvasm");
    for text in [SUM.repeat(2), halvings.repeat(2), [SUM, halvings].concat()] {
        let checked = Assembler::new().check(true).assemble(&text).unwrap_err();
        for error in [checked, Linker::new().link_files(&[("twice", &text)]).unwrap_err()] {
            assert!(matches!(error.diagnostics(), [only] if only.code() == "several_modules"), "{error}");
        }
    }
    let twice = bytes_of(&assemble(SUM).unwrap()).repeat(2);
    let disassembly = Disassembler::new().disassemble_bytes(&twice).unwrap();
    assert!(disassembly.warnings()[0].to_string().contains("a second module"));
    let errors = spirv_asm_diff::diff([("a", SUM.as_bytes()), ("b", &twice)]).err().unwrap();
    assert_eq!(errors[0].diagnostics()[0].code(), "several_modules");
}

#[test]
fn a_stray_first_line_does_not_hide_the_header() {
    let text =
        "```spirv\n; Version: 1.0\nOpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450
        OpDecorate %s BufferBlock  %s = OpTypeStruct";
    let error = Assembler::new().check(true).assemble(text).unwrap_err();
    assert!(matches!(error.diagnostics(), [only] if only.location().line() == 1), "{error}");
}

#[test]
fn text_without_a_list_is_called_text() {
    assert!(disassembled("const A: &[u8] = b\"\\x03\\x02\";").unwrap_err().contains("it is text"));
}
