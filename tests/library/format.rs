//! The formatter. `spirv-dis` starts an opcode after 15 columns, and a comment after 52 or more.

use spirv_asm::{Assembler, assemble};
use spirv_asm_core::format::format;

use crate::formatting::{formatted, scrambled};
use crate::support::{Case, SUM, bytes_of, case, files_in, root, seeds};

/// In `expected`, a `>` stands for the 15 spaces before an opcode.
#[track_caller]
fn assert_formats(text: &str, expected: &str) {
    let actual = String::from_utf8(formatted("text", text.as_bytes())).unwrap();
    assert_eq!(actual, expected.replace('>', &" ".repeat(15)));
}

/// With examples of inference and lossless texts.
fn all_texts() -> Vec<Case> {
    let folders = ["tests/cases", "examples", "tests/promises/lossless-1"];
    let cases = folders.into_iter().flat_map(|folder| files_in(&root().join(folder)));
    cases.filter(|case| format(&case.name, &case.text).is_ok()).collect()
}

/// The file that a text gives, with its own options and lossless header.
fn assembled(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    Assembler::new().assemble(text).ok()?.write_to(&mut bytes).unwrap();
    Some(bytes)
}

#[test]
fn every_case_keeps_its_words_and_comments_however_it_is_spaced() {
    let mut assembling = 0;
    for (index, Case { name, text }) in all_texts().into_iter().enumerate() {
        let bytes = assembled(&text);
        assert!(assembled(&formatted(&name, &text)) == bytes, "{name}");
        assert!(bytes.is_none() || format(&name, &text).unwrap().first_unparsed_line.is_none(), "{name}");
        assembling += usize::from(bytes.is_some());
        for (seed, mut random) in seeds(4) {
            random.seed(seed << 32 | index as u64);
            let text = scrambled(&text, &mut random);
            if format(&name, &text).is_ok() {
                assert!(assembled(&formatted(&name, &text)) == assembled(&text), "{name}, seed {seed}");
            }
        }
    }
    assert!(assembling > 200, "{assembling}");
}

#[test]
fn any_soup_of_tokens_keeps_its_meaning() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "OpNop", "OpNop", "%a = OpLabel", "OpName %a", "%s = OpTypeStruct", "OpUnknown(0, 2)", "OpStore %a %b", "Volatile",
        "%a", "=", "_", "1", "!1", "\"s\"", "\"two\n  lines\"", "\"", "\\", "(", ",", "; note", ";", "// c", "OpNope", "...",
        "\u{feff}", "é", "\n", "\n", "\n", "\r\n", "\r", "\t",
    ];
    for (seed, mut random) in seeds(20_000) {
        let mut text = String::new();
        for _ in 0..random.usize(..10) {
            text += PIECES[random.usize(..PIECES.len())];
            text += ["", " ", " ", "  ", "\n"][random.usize(..5)];
        }
        if !text.trim().is_empty() && random.u8(..4) == 0 {
            text.push('\0');
        }
        if format("soup", text.as_bytes()).is_ok() {
            let laid_out = formatted("soup", text.as_bytes());
            assert!(assembled(&laid_out) == assembled(text.as_bytes()), "seed {seed}: {text:?}");
        }
    }
}

#[test]
fn each_instruction_gets_a_line_and_keeps_its_spelling() {
    assert_formats(
        "OpCapability\tShader %u  =\nOpTypeInt 0x20   0 %longer_than_the_column = OpConstant %u\n 010",
        ">OpCapability Shader\n          %u = OpTypeInt 0x20 0\n%longer_than_the_column = OpConstant %u 010\n",
    );
    assert_formats(
        "%x = OpExtInst  _ \"GLSL.std.450\"  Sin 0.50",
        "          %x = OpExtInst _ \"GLSL.std.450\" Sin 0.50\n",
    );
    assert_formats(
        "OpSourceExtension   \"a  \n\tb ; c\"  OpNop",
        ">OpSourceExtension \"a  \n\tb ; c\"\n>OpNop\n",
    );
}

#[test]
fn raw_words_keep_their_lines() {
    assert_formats("OpUnknown ( 17 ,2 )  1", ">OpUnknown(17, 2) 1\n");
    assert_formats(
        "!0x20011   1\n!0x20011 !5 OpCapability  !1",
        ">!0x20011 1\n>!0x20011 !5\n>OpCapability !1\n",
    );
}

#[test]
fn comments_and_blank_lines_stay_where_they_are() {
    let trailing = |code: &str, comment: &str| format!("{:52}{comment}\n", " ".repeat(15) + code);
    assert_formats(
        "  ; head  \n\n\nOpNop\n \t\n; title\n    ; step\nOpNop\n\n",
        "; head\n\n\n>OpNop\n\n; title\n>; step\n>OpNop\n\n",
    );
    assert_formats(
        "OpNop ; one\n      ; and more\nOpNop;two",
        &[trailing("OpNop", "; one"), trailing("", "; and more"), trailing("OpNop", ";two")].concat(),
    );
    assert_formats(
        "OpStore %p ; where\n; what\n%v\nVolatile",
        &(trailing("OpStore %p", "; where") + ">    ; what\n>    %v Volatile\n"),
    );
}

#[test]
fn line_ends_and_marks_stay() {
    assert_formats("\u{feff}OpNop OpNop\r\n\r\nOpNop", "\u{feff}>OpNop\r\n>OpNop\r\n\r\n>OpNop\r\n");
    assert_formats("OpCapability\r \nShader\r \n", ">OpCapability Shader\r\n");
    assert_formats("; a\rOpNop OpNop\r", "; a\r>OpNop\r>OpNop\r");
    assert_formats("OpNop\nOpNop\r\n\0", ">OpNop\n>OpNop\r\n\0");
    assert_formats("OpName %a \"x\ny\"\r\nOpNop OpNop\r\n", ">OpName %a \"x\ny\"\r\n>OpNop\r\n>OpNop\r\n");
    assert_formats("", "");
}

#[test]
fn a_line_that_does_not_parse_stays_as_it_is() {
    for line in [
        " OpCapability  Shadr   ; why  ",
        "OpNop   OpNope  1",
        "\t%a=OpLabel",
        "a  = OpLabel",
        "\u{feff}%a  = OpLabel",
        "OpName  %a \"lost quote",
        "OpSource GLSLL  450 %f \"a\n OpNop  OpNop\"",
        "// of  C",
    ] {
        let text = format!("OpNop\n{line}\nOpName  %b \"b\"");
        assert_formats(&text, &format!(">OpNop\n{line}\n>OpName %b \"b\"\n"));
        assert_eq!(format("text", text.as_bytes()).unwrap().first_unparsed_line, Some(2), "{line}");
    }
}

#[test]
fn what_is_no_assembly_is_refused() {
    let utf16 = Vec::from_iter("OpNop".encode_utf16().flat_map(u16::to_le_bytes));
    for (file, code) in [
        (bytes_of(&assemble(SUM).unwrap()), "encoding"),
        (utf16, "encoding"),
        (b"{ 0x07230203, 0x00010000, 0, 1, 0 }".into(), "encoding"),
        (b"#version 450\nvoid main() {}".into(), "not_assembly"),
        (case("faults/text-with-colour-codes"), "not_assembly"),
    ] {
        assert_eq!(format("file", &file).err().unwrap().diagnostics()[0].code(), code);
    }
}

/// At a quadratic cost, this would not end.
#[test]
fn long_lines_and_many_mistakes_are_formatted() {
    let lines = |text: String| format("long", text.as_bytes()).unwrap().text.split(|&it| it == b'\n').count();
    assert_eq!(lines("OpNop ".repeat(200_000)), 200_001);
    assert_eq!(lines("OpNop ; a\nOpNope \"\n".repeat(100_000)), 200_001);
}

#[test]
fn a_blank_line_within_an_instruction_stays() {
    assert_formats(
        "%s = OpTypeStruct %a\n\n%half\nOpNop",
        "          %s = OpTypeStruct %a\n\n>    %half\n>OpNop\n",
    );
}

#[test]
fn the_examples_are_formatted() {
    for Case { name, text } in files_in(&root().join("examples")) {
        assert!(formatted(&name, &text) == text, "{name}");
    }
}

#[test]
fn a_member_by_name_is_formatted() {
    let text =
        "%p = OpAccessChain _ %world   colour  \"the rest\"\nOpMemberDecorate %World   colour Offset 0\n";
    let formatted = String::from_utf8(formatted("text", text.as_bytes())).unwrap();
    assert!(
        formatted.contains("%world colour \"the rest\"") && formatted.contains("%World colour"),
        "{formatted}"
    );
}
