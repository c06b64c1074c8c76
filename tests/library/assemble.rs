use spirv_asm::{Assembler, assemble};

use crate::recording;
use crate::support::{SUM, case, cases};

/// The last word of each instruction after the first.
fn values(text: impl AsRef<[u8]>) -> Vec<u32> {
    let assembly = Assembler::new().source_map(true).assemble(text).unwrap();
    let starts = assembly.source_map().unwrap().instructions().iter().skip(2).map(|it| it.word_offset());
    starts.chain([assembly.words().len()]).map(|end| assembly.words()[end - 1]).collect()
}

fn codes(text: impl AsRef<[u8]>) -> Vec<&'static str> {
    assemble(text).unwrap_err().diagnostics().iter().map(|it| it.code()).collect()
}

#[test]
fn the_cases_give_the_recorded_words() {
    let ours = recording::assembled(|text, preserve| {
        Some(Assembler::new().preserve_numeric_ids(preserve).assemble(text).ok()?.into_words())
    });
    for (ours, recorded) in ours.lines().zip(include_str!("../recorded/spirv-as.txt").lines()) {
        assert_eq!(ours, recorded);
    }
    assert_eq!(ours.len(), include_str!("../recorded/spirv-as.txt").len());
}

#[test]
fn what_the_reference_refuses_is_refused_unless_read_on_purpose() {
    let read: Vec<_> = cases("reject")
        .into_iter()
        .filter(|case| assemble(&case.text).is_ok())
        .map(|case| case.name)
        .collect();
    assert_eq!(read, ["empty-file", "ext-unknown-semantic-set", "f32-inf-word", "lex-byte-order-mark"]);
}

#[test]
fn the_wrong_results_of_the_reference_are_right_or_refused() {
    assert_eq!(values(case("quirks/fp8-e4m3-top-binade-saturates")), [0x78, 0x79, 0x7d, 0xf8]);
    assert_eq!(values(case("quirks/fp8-tiny-decimal-becomes-garbage")), [0, 0, 0]);
    assert_eq!(assemble(case("quirks/lone-cr-does-not-end-comment")).unwrap()[5..], [0x0002_0011, 1]);
    for name in [
        "form-feed-hides-minus-sign",
        "fp8-e4m3-hex-overflow-becomes-256",
        "hex-float-overflow-becomes-infinity",
        "hex-float-without-digits",
        "int-width-zero",
        "nul-truncates-input",
    ] {
        assert!(assemble(case(&format!("quirks/{name}"))).is_err(), "{name}");
    }
}

#[test]
fn the_surprising_results_of_the_reference_get_a_warning() {
    let quirks: Vec<_> = cases("quirks").into_iter().map(|case| case.name).collect();
    for case in recording::agreed_cases().iter().filter(|case| quirks.contains(&case.name)) {
        let assembly = Assembler::new().allow(spirv_asm::Check::UndefinedId).assemble(&case.text).unwrap();
        assert_eq!(assembly.warnings().len(), 1, "{}", case.name);
    }
    for text in ["%0 = OpLabel", "%1 = OpLabel OpBranch %01", "%4294967295 = OpLabel"] {
        let assembly = Assembler::new().preserve_numeric_ids(true).assemble(text).unwrap();
        assert_eq!(assembly.warnings()[0].code(), "id_number", "{text}");
    }
}

#[test]
fn infinity_and_nan_have_names_at_every_width() {
    let of = |format| {
        values(format!(
            "%t = OpTypeFloat {format} %a = OpConstant %t inf %b = OpConstant %t -inf %c = OpConstant %t nan"
        ))
    };
    assert_eq!(of("64"), [0x7ff0_0000, 0xfff0_0000, 0x7ff8_0000]);
    assert_eq!(of("32"), [0x7f80_0000, 0xff80_0000, 0x7fc0_0000]);
    assert_eq!(of("16"), [0x7c00, 0xfc00, 0x7e00]);
    assert_eq!(of("16 BFloat16KHR"), [0x7f80, 0xff80, 0x7fc0]);
    assert_eq!(of("8 Float8E5M2EXT"), [0x7c, 0xfc, 0x7e]);
    assert_eq!(values("%t = OpTypeFloat 8 Float8E4M3EXT %a = OpConstant %t nan"), [0x7f]);
    assert_eq!(codes("%t = OpTypeFloat 8 Float8E4M3EXT %a = OpConstant %t inf"), ["out_of_range"]);
}

#[test]
fn debug_printf_has_a_name_and_an_unlisted_set_has_numbers() {
    let text = String::from_utf8(case("reports/debug-printf-by-name")).unwrap();
    assert_eq!(assemble(&text), assemble(text.replace("%set DebugPrintf", "%set 1")));
    assert_eq!(values("%s = OpExtInstImport \"Example\" %r = OpExtInst %t %s 3"), [3]);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_words() {
    let variants = [
        SUM.replace('\n', "\r\n"),
        SUM.replace('\n', "\r"),
        format!("\u{feff}{SUM}"),
        SUM.replace("  ", "\t"),
        SUM.replace('\n', " \t\n\n"),
        SUM.replace("Vulkan", "Vulkán \0 ✓"),
        format!("{SUM}\0"),
        SUM.trim_end().into(),
    ];
    for variant in variants {
        assert_eq!(assemble(&variant), assemble(SUM), "{variant:?}");
        let error = assemble(variant.replace("OpMemoryModel", "OpMemoryMode")).unwrap_err();
        assert_eq!(error.diagnostics()[0].location().line(), if variant.contains("\t\n\n") { 7 } else { 4 });
    }
}

#[test]
fn a_number_in_the_text_sizes_nothing() {
    let assembly = Assembler::new()
        .preserve_numeric_ids(true)
        .check(true)
        .allow(spirv_asm::Check::MemoryModel)
        .allow(spirv_asm::Check::UniversalLimit)
        .assemble("%4000000000 = OpTypeVoid %a = OpTypeBool")
        .unwrap();
    assert_eq!(assembly.words()[3..], [4_000_000_001, 0, 0x0002_0013, 4_000_000_000, 0x0002_0014, 1]);
}

#[test]
fn a_raw_word_can_name_a_type_when_ids_are_preserved() {
    let text = "%9 = OpTypeVoid %wide = OpTypeInt 64 0 %v = OpUndef !1 OpSwitch %v %9 5 %9";
    assert!(
        Assembler::new().preserve_numeric_ids(true).assemble(text).unwrap().words().ends_with(&[5, 0, 9])
    );
}

#[test]
fn an_instruction_holds_65535_words_and_no_more() {
    let with_bytes = |count| format!("%s = OpString \"{}\"", "\\a".repeat(count));
    assert_eq!(assemble(with_bytes(262_131)).unwrap()[5], 0xffff_0007);
    assert_eq!(codes(with_bytes(262_132)), ["limit"]);
}

#[test]
fn a_text_past_the_limit_is_refused() {
    assert_eq!(codes(vec![0; (1 << 30) + 1]), ["limit"]);
}

#[test]
fn a_text_large_enough_for_a_second_thread_reads_alike() {
    let padding = format!("; {}\n", "padding ".repeat(1 << 14));
    let lines: Vec<_> = (0..9000).map(|index| format!("%n{index} = OpUndef %{}\n", index / 2 + 1)).collect();
    let padded = |lines: &[String]| {
        lines.chunks(500).map(|chunk| padding.clone() + &chunk.concat()).collect::<String>()
    };
    assert_eq!(assemble(padded(&lines)), assemble(lines.concat()));

    let mut lines = lines;
    (lines[700], lines[8000]) = ("OpName %1 \"lost\n".into(), "OpNope\n".into());
    let error = assemble(padded(&lines)).unwrap_err();
    let errors = error.diagnostics().iter().filter(|it| it.severity() == spirv_asm::Severity::Error);
    assert_eq!(errors.map(|it| it.location().line()).collect::<Vec<_>>(), [701 + 2, 8001 + 17]);
}

#[test]
fn a_name_is_one_id_whichever_thread_meets_it_first() {
    let mut random = fastrand::Rng::with_seed(11);
    let padding = format!("; {}\n", "padding ".repeat(1 << 17));
    // A mistake makes the parser look names up by itself, and a lost quote makes it tokenize the rest.
    let mistakes = ["%n3 = OpNope %n5\n", "OpName %n7 \"lost\n"];
    for round in 0..24 {
        let mut ids =
            Vec::from_iter((0..60).flat_map(|n| [format!("%n{n}"), format!("%{n}_"), format!("%{n}")]));
        random.shuffle(&mut ids);
        let define = |id| format!("{id} = OpTypeStruct\nOpName {} \"\"\n", random.choice(&ids).unwrap());
        let mut lines = Vec::from_iter(ids.iter().map(define));
        lines.extend(mistakes.get(round % 4).map(|mistake| mistake.to_string()));
        random.shuffle(&mut lines);
        let read = |padded: [bool; 3]| {
            let pad = |is_padded| if is_padded { &padding[..] } else { "" };
            let texts = lines.chunks(lines.len().div_ceil(3)).zip(padded);
            let files = Vec::from_iter(texts.map(|(lines, is_padded)| ("", lines.concat() + pad(is_padded))));
            let assembler = Assembler::new().arrange(round % 3 == 0).preserve_numeric_ids(round % 5 == 0);
            let places = |error: spirv_asm::Error| {
                Vec::from_iter(error.diagnostics().iter().map(|it| (it.code(), it.location().line())))
            };
            assembler.assemble_files(&files).map(|assembly| assembly.words().to_vec()).map_err(places)
        };
        let expected = read([false; 3]);
        assert_eq!(expected.is_err(), round % 4 < mistakes.len(), "round {round}");
        assert_eq!(read([(); 3].map(|()| random.u8(..3) > 0)), expected, "round {round}");
    }
}

#[test]
fn random_tokens_give_words_or_an_error_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let texts: Vec<_> = ["accept", "reject", "mistakes"].into_iter().flat_map(cases).collect();
    let words: Vec<_> =
        texts.iter().flat_map(|case| case.text.split_inclusive(u8::is_ascii_whitespace)).collect();
    for round in 0..3000 {
        let runs = (0..4)
            .flat_map(|_| words.iter().skip(random.usize(..words.len())).take(random.usize(..12)).copied());
        let text = runs.collect::<Vec<_>>().concat();
        match Assembler::new().check(round % 2 == 0).arrange(round % 3 == 0).assemble(&text) {
            Ok(assembly) => assert_eq!(assembly.words()[0], 0x0723_0203),
            Err(error) => assert!(
                error
                    .diagnostics()
                    .iter()
                    .all(|it| text.get(it.location().range()).is_some() && !it.to_string().contains('\x1b'))
            ),
        }
    }
}
