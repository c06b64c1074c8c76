use spirv_asm::{Assembler, Disassembler, assemble, disassemble};

use crate::recording::{self, disassembler};
use crate::support::{SUM, bytes_of, case, cases};

fn lossless(bytes: &[u8]) -> String {
    Disassembler::new().lossless(true).disassemble_bytes(bytes).unwrap().into_text()
}

fn assembled(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    Assembler::new().assemble(text).unwrap().write_to(&mut bytes).unwrap();
    bytes
}

fn module(instructions: &[u32]) -> Vec<u32> {
    [&[0x0723_0203, 0x0001_0600, 0, 9, 0], instructions].concat()
}

#[test]
fn the_cases_give_the_recorded_text() {
    let ours =
        recording::disassembled(|words, flags| disassembler(flags).disassemble(words).unwrap().into_text());
    for (ours, recorded) in ours.lines().zip(include_str!("../recorded/spirv-dis.txt").lines()) {
        assert_eq!(ours, recorded);
    }
    assert_eq!(ours.len(), include_str!("../recorded/spirv-dis.txt").len());
}

#[test]
fn either_byte_order_and_hex_dumps_give_the_same_text() {
    let words = assemble(case("reports/big-endian-strings")).unwrap();
    let swapped: Vec<_> = words.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(disassemble(&swapped), disassemble(&words));
    let dumps: [String; 6] = [
        words.iter().map(|word| format!("{word:#x}, ")).collect(),
        words.iter().map(|word| format!("{word:08X}\r\n")).collect(),
        bytes_of(&words).iter().map(|byte| format!("x{byte:x},")).collect(),
        bytes_of(&words).iter().map(|byte| format!("{byte:02x} ")).collect(),
        bytes_of(&words).iter().map(|byte| format!("{byte:02x}")).collect(),
        bytes_of(&swapped).iter().map(|byte| format!("{byte:02x}")).collect(),
    ];
    for dump in dumps {
        assert_eq!(
            Disassembler::new().disassemble_bytes(dump.as_bytes()).unwrap().text(),
            disassemble(&words).unwrap(),
            "{dump}"
        );
    }
}

#[test]
fn what_is_not_spirv_is_refused_with_the_reason() {
    let inputs: [(&[u8], &str); 5] = [
        (b"", "empty"),
        (b"\x7fELF....", "magic number"),
        (SUM.as_bytes(), "assembly text"),
        (b"\x03\x02\x23\x07\0\0\x01\0", "header"),
        (b"0x07230203 zebra", "`zebra`"),
    ];
    for (input, reason) in inputs {
        assert!(
            Disassembler::new().disassemble_bytes(input).unwrap_err().to_string().contains(reason),
            "{reason}"
        );
    }
}

#[test]
fn damage_is_shown_as_raw_words_with_its_offset_and_the_rest_is_read() {
    let (void, bool) = ([0x0002_0013, 7], [0x0002_0014, 3]);
    let damaged: [&[u32]; 8] = [
        &[0x0002_ea61, 5],
        &[0x0002_0011, 70_001],
        &[0x0003_000b, 4, 0x0041_4141],
        &[0x0003_0014, 4, 8],
        &[0x0003_0001, 0, 4],
        &[0x0002_001a, 7],
        &[0x0004_002b, 7, 4, 1],
        &[0x0000_0011],
    ];
    for instruction in damaged {
        let words = module(&[&void, instruction, &bool].concat());
        let disassembly = Disassembler::new().disassemble(&words).unwrap();
        assert_eq!(
            Vec::from_iter(disassembly.warnings().iter().map(|it| it.byte_offset())),
            [28],
            "{instruction:x?}"
        );
        assert!(disassembly.text().ends_with("%bool = OpTypeBool\n"));
        assert_eq!(assemble(disassembly.text()).unwrap(), words);
    }
}

#[test]
fn a_module_cut_at_any_byte_comes_back_the_same() {
    let bytes = assembled(SUM);
    for length in 20..bytes.len() {
        assert_eq!(assembled(&lossless(&bytes[..length])), &bytes[..length]);
    }
}

#[test]
fn lossless_text_is_the_identity_on_modules_with_words_changed_at_random() {
    let mut random = fastrand::Rng::with_seed(10);
    let texts = cases("accept").into_iter().chain(cases("flow")).map(|case| case.text).chain([SUM.into()]);
    for original in texts.map(|text| assemble(text).unwrap()) {
        for changes in (0..24).map(|round| round / 4) {
            let mut words = original.clone();
            for _ in 0..changes {
                let at = random.usize(1..words.len());
                let choices = [0, words[at] ^ 1 << random.u32(..32), random.u32(..), random.u32(..40)];
                words[at] = random.choice(choices).unwrap();
            }
            if random.u8(..8) == 0 {
                words.iter_mut().for_each(|word| *word = word.swap_bytes());
            }
            let text = lossless(&bytes_of(&words));
            assert_eq!(assembled(&text), bytes_of(&words), "{text}");
        }
    }
}

/// Text that users have stored. It must assemble to these bytes in every release.
#[test]
fn lossless_format_1_keeps_its_meaning() {
    let text = "; SPIR-V\n; Version: 1.2\n; spirv-asm lossless 1\n; Header: generator=0x0008000b bound=64 schema=0\n; Id: %flag 30\n%flag = OpTypeBool\n%9 = OpUndef %flag\n";
    assert_eq!(
        assemble(text).unwrap(),
        [0x0723_0203, 0x0001_0200, 0x0008_000b, 64, 0, 0x0002_0014, 30, 0x0003_0001, 30, 9]
    );
    assert_eq!(assemble(text.replace('\n', "\r\n")), assemble(text));
    let edited = assemble(format!("{text}%added = OpTypeVoid")).unwrap();
    assert_eq!((edited[3], edited[11]), (65, 64));

    let odd = "; spirv-asm lossless 1\n; Header: version=0x00020001 generator=0x00000000 false-bound=0 schema=7 order=big tail=0x0a,0x0b\n%5 = OpLabel";
    assert_eq!(
        assembled(odd),
        b"\x07\x23\x02\x03\0\x02\0\x01\0\0\0\0\0\0\0\0\0\0\0\x07\0\x02\0\xf8\0\0\0\x05\x0a\x0b"
    );
}

#[test]
fn what_the_reference_misprints_is_printed_right() {
    let text = |source: &str, flags: &[&str]| {
        disassembler(flags)
            .header(false)
            .indent(false)
            .disassemble(&assemble(source).unwrap())
            .unwrap()
            .into_text()
    };
    assert_eq!(
        text("OpDecorate %a FPMaxErrorDecorationINTEL 1.5", &[]),
        "OpDecorate %1 FPMaxErrorDecorationINTEL 1.5\n"
    );
    assert_eq!(text("OpName %a \"2\" OpBranch %b", &[]), "OpName %2 \"2\"\nOpBranch %2_0\n");
    assert_eq!(
        text("%a = OpLabel OpBranch %missing", &["--nested-indent"]),
        "\n%1 = OpLabel\n  OpBranch %2\n"
    );
    assert_eq!(
        text("%t = OpTypeInt 128 0 %c = OpConstant %t !1 2 3 4", &["--raw-id"]),
        "%1 = OpTypeInt 128 0\nOpUnknown(43, 7) %1 %2 1 2 3 4\n"
    );
}

#[test]
fn the_names_of_a_chain_of_types_do_not_grow_without_end() {
    let chain: String = (1..2000)
        .map(|index| {
            format!("%t{index} = OpTypeArray %t{0} %t{0}\n%r{index} = OpTypeRuntimeArray %r{0}\n", index - 1)
        })
        .collect();
    assert!(disassemble(&assemble(chain).unwrap()).unwrap().lines().all(|line| line.len() < 1000));
}

#[test]
fn a_string_that_is_not_utf8_is_kept_as_raw_words() {
    let words = assemble(case("accept/string-invalid-utf8")).unwrap();
    assert_eq!(assemble(disassemble(&words).unwrap()).unwrap(), words);
}

#[test]
fn a_name_is_not_taken_for_a_number_in_lossless_text() {
    let bytes = assembled("OpName %a \"2\" OpName %b \"0x1\" %a = OpLabel %b = OpLabel");
    assert_eq!(assembled(&lossless(&bytes)), bytes);
}
