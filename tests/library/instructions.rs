//! Walking instructions, and looking up names. Expected numbers are the specification's.

use spirv_asm::instructions::{Enumerant, Enumeration, Instruction, Opcode, Text, Value, op};
use spirv_asm::{Error, assemble, instructions};

use crate::operands::{assert_as_rspirv_reads, assert_drafts_give_the_same_words, assert_text_gives};
use crate::support::{Case, SUM, cases, seeds};

fn all(words: &[u32]) -> Vec<Instruction<'_>> {
    instructions(words).collect::<Result<_, _>>().unwrap()
}

/// The operands of a text's last instruction, each as `name: value`.
fn last_operands(source: &str) -> Vec<String> {
    let text = Text::parse(source).unwrap();
    let last = text.instructions().last().unwrap().unwrap();
    last.operands().map(|operand| format!("{}: {:?}", operand.name(), operand.value())).collect()
}

fn first_error(words: &[u32]) -> Error {
    instructions(words).find_map(Result::err).unwrap()
}

#[test]
fn the_cases_are_walked_as_rspirv_reads_them() {
    let mut compared = 0;
    for Case { name, text } in cases("") {
        // Without its marker, a line of options is an ordinary comment.
        let text = String::from_utf8(text)
            .map_or_else(|error| error.into_bytes(), |text| text.replace("spvasm:", "").into());
        let Ok(words) = spirv_asm_core::assemble(&text) else {
            assert!(Text::parse(&text).is_err(), "{name}");
            continue;
        };
        assert_text_gives(&name, &text, &words);
        let has_raw_words = text.contains(&b'!') || text.windows(9).any(|word| word == b"OpUnknown");
        if !has_raw_words {
            compared += assert_as_rspirv_reads(&name, &words);
            assert_drafts_give_the_same_words(&name, &words);
        }
    }
    assert!(compared > 1500, "{compared}");
}

#[test]
fn numbers_have_the_type_of_their_result_or_selector() {
    let number = |declaration: &str, literal: &str| {
        let words = assemble(format!("%t = {declaration}  %c = OpConstant %t {literal}")).unwrap();
        let Some(Value::Number(number)) = all(&words)[1].operand(0) else { panic!("{literal}") };
        (
            number.width(),
            number.bits(),
            number.integer(),
            number.float(),
            number.encoding().and_then(Enumerant::name),
        )
    };
    assert_eq!(number("OpTypeInt 8 1", "-2"), (8, 0xfe, Some(-2), None, None));
    assert_eq!(number("OpTypeInt 48 1", "-1"), (48, 0xffff_ffff_ffff, Some(-1), None, None));
    assert_eq!(
        number("OpTypeInt 64 0", "0xffffffffffffffff"),
        (64, u64::MAX, Some(u64::MAX.into()), None, None)
    );
    assert_eq!(number("OpTypeFloat 16", "-2"), (16, 0xc000, None, Some(-2.0), None));
    assert_eq!(number("OpTypeFloat 64", "0.1"), (64, 0.1_f64.to_bits(), None, Some(0.1), None));
    assert_eq!(
        number("OpTypeFloat 16 BFloat16KHR", "1.5"),
        (16, 0x3fc0, None, Some(1.5), Some("BFloat16KHR"))
    );
    assert_eq!(
        number("OpTypeFloat 8 Float8E4M3EXT", "448"),
        (8, 0x7e, None, Some(448.0), Some("Float8E4M3EXT"))
    );

    let words =
        assemble("%t = OpTypeInt 64 1  %s = OpUndef %t  OpSwitch %s %d -5 %a 0x100000000 %b").unwrap();
    let switch = all(&words)[2];
    let operands = switch.operands().map(|operand| (format!("{:?}", operand.value()), operand.starts_pair()));
    let cases = Vec::from_iter(operands.skip(2));
    let expected =
        [("Number(-5_i64)", true), ("Id(4)", false), ("Number(4294967296_i64)", true), ("Id(5)", false)];
    assert_eq!(cases, expected.map(|(value, starts_pair)| (value.to_owned(), starts_pair)));
}

#[test]
fn operands_have_the_names_and_kinds_of_the_grammar() {
    assert_eq!(
        last_operands("OpDecorate %x LinkageAttributes \"four\" Export"),
        [
            "Target: Id(1)",
            "Decoration: Enumerant(LinkageAttributes)",
            "Name: String(\"four\")",
            "Linkage Type: Enumerant(Export)"
        ]
    );
    assert_eq!(
        last_operands("OpCopyMemory %to %from MakePointerAvailable|Aligned 4 %scope Aligned 8")[2..],
        [
            "MemoryAccess: Mask(Aligned|MakePointerAvailable)",
            ": Integer(4)",
            "Scope: Id(3)",
            "MemoryAccess: Mask(Aligned)",
            ": Integer(8)"
        ]
    );
    assert_eq!(
        last_operands("%r = OpSpecConstantOp %t CompositeExtract %c 1 2"),
        [
            "Opcode: Operation(OpCompositeExtract)",
            "Composite: Id(3)",
            "Indexes: Integer(1)",
            "Indexes: Integer(2)"
        ]
    );
    assert_eq!(
        last_operands("%s = OpExtInstImport \"OpenCL.std\"  %r = OpExtInst %t %s vloadn %i %p 4")[1..],
        ["Instruction: Extended(vloadn)", "offset: Id(4)", "p: Id(5)", "n: Integer(4)"]
    );
    assert_eq!(
        last_operands("%s = OpExtInstImport \"NonSemantic.DebugPrintf\"  %r = OpExtInst %t %s 1 %f %x")[1..],
        ["Instruction: Extended(DebugPrintf)", "Format: Id(4)", ": Id(5)"]
    );
    assert_eq!(
        last_operands("%s = OpExtInstImport \"NonSemantic.Mine\"  %r = OpExtInst %t %s 7 %x")[1..],
        ["Instruction: Raw(7)", ": Id(4)"]
    );
}

#[test]
fn both_byte_orders_give_the_same_instructions() {
    let source =
        format!("{SUM} %wide = OpTypeInt 64 0  %big = OpConstant %wide 0x123456789  OpName %big \"große\"");
    let words = assemble(source).unwrap();
    let swapped = Vec::from_iter(words.iter().map(|word| word.swap_bytes()));
    let header = instructions(&swapped).header().unwrap();
    assert_eq!((header.bound, header.version.0, header.is_swapped), (words[3], 1, true));
    assert_eq!(all(&swapped).len(), all(&words).len());
    for (ours, native) in all(&swapped).into_iter().zip(all(&words)) {
        assert!(ours.words().eq(native.words()));
        assert!(
            ours.operands()
                .map(|operand| operand.value())
                .eq(native.operands().map(|operand| operand.value()))
        );
        assert_eq!((ours.result(), ours.to_string()), (native.result(), native.to_string()));
    }
    assert_drafts_give_the_same_words("swapped", &swapped);
}

#[test]
fn a_text_gives_places_and_names() {
    let source = "\u{feff}; spvasm: --arrange\r\nOpName %b \"two\r\nlines\" ; note\r\n\r%b = OpTypeBool  %7 = OpUndef\n%b";
    let text = Text::parse(source).unwrap();
    let walked = Vec::from_iter(text.instructions().map(Result::unwrap));
    let places =
        Vec::from_iter(walked.iter().map(|instruction| (instruction.line(), &source[instruction.range()])));
    assert_eq!(places, [(2, "OpName %b \"two\r\nlines\""), (5, "%b = OpTypeBool"), (5, "%7 = OpUndef\n%b")]);
    assert_eq!(walked[2].to_string(), "%7 = OpUndef %b");
    assert_eq!([1, 2, 3].map(|id| text.id_name(id)), [Some("b"), Some("7"), None]);

    let damaged = Text::parse("OpNop\n  !0x00050011 1").unwrap();
    let error = damaged.instructions().find_map(Result::err).unwrap();
    let location = error.diagnostics()[0].location();
    assert_eq!((location.line(), location.column()), (2, 3));
}

#[test]
fn a_lossless_text_keeps_its_id_numbers() {
    let words = [0x0723_0203, 0x0001_0300, 0x0008_000b, 64, 0, 0x0002_0014, 30, 0x0002_0013, 4];
    let source = spirv_asm::Disassembler::new().lossless(true).disassemble(&words).unwrap().into_text();
    assert_text_gives("lossless", source.as_bytes(), &words);
    let text = Text::parse(source).unwrap();
    assert_eq!([30, 4].map(|id| text.id_name(id)), [Some("bool"), Some("void")]);
}

#[test]
fn what_is_newer_than_the_grammar_is_passed_over() {
    let newer = [
        ("OpUnknown(65000, 3) 1 2", "Raw(1) Raw(2)"),
        ("OpDecorate %x !99999 1", "Id(1) Enumerant(99999) Raw(1)"),
        ("OpStore %p %v !0x40000002 4 5", "Id(1) Id(2) Mask(Aligned|1073741824) Raw(4) Raw(5)"),
        ("%r = OpSpecConstantOp %t !65000 1", "Operation(65000) Raw(1)"),
        ("%s = OpExtInstImport \"GLSL.std.450\"  %r = OpExtInst %t %s !999 1", "Id(1) Extended(999) Raw(1)"),
        ("%s = OpExtInstImport \"Mine\"  %r = OpExtInst %t %s !3 1", "Id(1) Raw(3) Raw(1)"),
        ("%t = OpTypeInt 128 0  %c = OpConstant %t !1 2 3 4", "Raw(1) Raw(2) Raw(3) Raw(4)"),
        ("OpUnknown(22, 4) %t 4 9999  %c = OpConstant %t !1", "Raw(1)"),
        ("OpUnknown(65000, 2) %s  OpSwitch %s %d !1 2", "Id(1) Id(2) Raw(1) Raw(2)"),
    ];
    for (source, expected) in newer {
        let words = assemble(format!("{source}  OpNop")).unwrap();
        let [.., instruction, last] = all(&words)[..] else { panic!("{source}") };
        let values = Vec::from_iter(instruction.operands().map(|operand| format!("{:?}", operand.value())));
        assert_eq!(values.join(" "), expected);
        assert!(!instruction.is_known() && last.is_known(), "{source}");
        assert_drafts_give_the_same_words(source, &words);
    }
}

#[test]
fn damage_is_an_error_with_its_cause_and_place() {
    let damaged: [(&[u32], &str, &str); 9] = [
        (&[0x0000_0011], "bad_binary", "a word count of 0"),
        (&[0x0009_ffff, 1], "bad_binary", "the module ends inside"),
        (&[0x0001_0011], "missing_operand", "`OpCapability`: fewer words"),
        (&[0x0003_0011, 1, 1], "extra_operand", "more words"),
        (&[0x0002_000a, 0x4141_4141], "missing_operand", "fewer words"),
        (&[0x0002_0013, 0], "bad_id", "the id 0"),
        (&[0x0004_002b, 1, 2, 0], "literal_type", "no earlier `OpTypeInt`"),
        (&[0x0004_002b, 9, 2, 0], "literal_type", "no earlier `OpTypeInt`"),
        (&[0x0005_000c, 1, 2, 1, 1], "missing_import", "no earlier `OpExtInstImport`"),
    ];
    for (instruction, code, cause) in damaged {
        let words = [&assemble("%1 = OpTypeBool").unwrap(), instruction, &[0x0001_0000]].concat();
        assert_eq!(Vec::from_iter(instructions(&words).map(|item| item.is_ok())), [true, false], "{cause}");
        let error = first_error(&words);
        let diagnostic = &error.diagnostics()[0];
        assert_eq!((diagnostic.code(), diagnostic.location().instruction_offset()), (code, Some(28)));
        assert!(diagnostic.message().contains(cause), "{error}");
    }
    for words in [&[][..], &[0x0723_0203, 0x0001_0000], &[1, 2, 3, 4, 5, 0x0001_0000]] {
        assert_eq!(instructions(words).count(), 1);
        assert_eq!(instructions(words).header(), Err(first_error(words)));
        assert!(first_error(words).to_string().contains("not a SPIR-V module"));
    }
}

#[test]
fn random_damage_ends_the_walk_or_loses_no_word() {
    let modules = Vec::from_iter(cases("accept").iter().filter_map(|case| assemble(&case.text).ok()));
    let mut errors = 0;
    let mut unknown = 0;
    for (seed, mut random) in seeds(3000) {
        let mut words = random.choice(&modules).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..words.len());
            match random.u8(..5) {
                0 => words.truncate(at + 1),
                1 => words[at] = random.u32(..20),
                2 => words[at] = random.u32(..),
                _ => words[at] ^= 1 << random.u32(..32),
            }
        }
        let mut walked = Vec::new();
        let mut items = instructions(&words);
        let error = items.by_ref().find_map(|item| {
            let Ok(instruction) = item else { return item.err() };
            assert_eq!(instruction.word_offset(), 5 + walked.len(), "seed {seed}");
            let starts = Vec::from_iter(instruction.operands().map(|operand| operand.word_index()));
            assert!(starts.is_sorted_by(|a, b| a < b), "seed {seed}");
            assert!(!format!("{instruction} {:?}", instruction.operands()).is_empty());
            unknown += usize::from(!instruction.is_known());
            walked.extend(instruction.words());
            None
        });
        assert!(items.next().is_none(), "seed {seed}");
        match error {
            Some(_) => errors += 1,
            None => assert_eq!(walked, words[5..], "seed {seed}"),
        }
    }
    assert!(errors > 0 && unknown > 0);
}

#[test]
fn every_name_and_alias_finds_its_number() {
    for opcode in Opcode::all() {
        for name in opcode.aliases().iter().copied().chain(opcode.name()) {
            assert_eq!(Opcode::named(name), Some(opcode));
        }
    }
    for enumeration in Enumeration::all() {
        assert_eq!(Enumeration::named(enumeration.name()).unwrap().name(), enumeration.name());
        for enumerant in enumeration.enumerants() {
            assert_eq!(enumeration.by_number(enumerant.number()), Some(enumerant));
            for name in enumerant.aliases().iter().copied().chain(enumerant.name()) {
                assert_eq!(enumeration.by_name(name), Some(enumerant));
            }
        }
    }
    assert_eq!((op::SDotKHR, op::SDot.name()), (Opcode(4450), Some("OpSDot")));
    assert_eq!((Opcode::named("IAdd"), Opcode(9).name()), (None, None));
    let number = |kind, name| Enumerant::named(kind, name).map(Enumerant::number);
    assert_eq!(number("Capability", "VulkanMemoryModelKHR"), Some(5345));
    assert_eq!(number("SamplerFilterMode", "Linear"), Some(1));
    assert_eq!(number("NonSemantic.Shader.DebugInfo.100", "DebugLine"), Some(103));
    assert_eq!(number("StorageClass", "Shader"), None);
    assert_ne!(Enumerant::named("Scope", "Workgroup"), Enumerant::named("StorageClass", "Uniform"));
    let flags = |set| Enumeration::named(set).unwrap().operand_kind("DebugInfoFlags").unwrap();
    assert!(flags("OpenCL.DebugInfo.100").by_name("FlagIsEnumClass").is_some());
    assert!(flags("DebugInfo").by_name("FlagIsEnumClass").is_none());
}
