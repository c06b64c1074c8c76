//! Checking words.

use spirv_asm::{Assembler, Check, Checker, assemble, check};

use crate::support::{SUM, assert_saved, bytes_of, cases};

fn codes(words: &[u32]) -> Vec<&'static str> {
    check(words).err().iter().flat_map(|error| error.diagnostics()).map(|it| it.code()).collect()
}

fn sum_with(sound: &str, wrong: &str) -> Vec<u32> {
    assert!(SUM.contains(sound), "{sound}");
    assemble(SUM.replacen(sound, wrong, 1)).unwrap()
}

#[test]
fn a_binary_gets_the_findings_of_its_text() {
    let mut random = fastrand::Rng::with_seed(12);
    let mut seen = std::collections::HashSet::new();
    for _ in 0..600 {
        let mut lines: Vec<_> = SUM.lines().collect();
        let line = lines[random.usize(2..lines.len())];
        if random.bool() {
            lines.retain(|other| !std::ptr::eq(*other, line));
        }
        if random.bool() {
            lines.insert(random.usize(2..lines.len()), line);
        }
        let text = lines.join("\n");
        let Ok(words) = assemble(&text) else { continue };
        let error = Assembler::new().check(true).assemble(&text).err();
        let mut of_text: Vec<_> =
            error.iter().flat_map(|error| error.diagnostics()).map(|it| it.code()).collect();
        let mut of_words = codes(&words);
        of_text.sort_unstable();
        of_words.sort_unstable();
        assert_eq!(of_words, of_text, "{text}");
        seen.extend(of_words);
    }
    assert!(seen.len() >= 12, "{seen:?}");
}

#[test]
fn a_finding_has_its_instruction_its_offset_and_the_bytes_of_its_operand() {
    let words = assemble("OpCapability Shader  OpMemoryModel Logical GLSL450  %t = OpTypeInt 16 0").unwrap();
    let swapped: Vec<_> = words.iter().map(|word| word.swap_bytes()).collect();
    for error in
        [check(&words), check(&swapped), Checker::new().check_file("a", &bytes_of(&swapped)).map(drop)]
    {
        let error = error.unwrap_err();
        let place = error.diagnostics()[0].location();
        assert_eq!(
            (place.instruction(), place.instruction_offset()),
            (Some("%ushort = OpTypeInt 16 0"), Some(40))
        );
        assert_eq!((place.range(), place.line(), place.column()), (48..52, 3, 21));
    }
    assert!(Checker::new().allow(Check::MissingCapability).check(&words).is_ok());
}

#[test]
fn damage_is_one_error_with_the_code_that_text_would_get() {
    let sum = assemble(SUM).unwrap();
    let with_word = |at: usize, word| [&sum[..at], &[word], &sum[at + 1..]].concat();
    let damaged = [
        (sum_with("OpReturn", "OpUnknown(60001, 2) 900 OpReturn"), "unknown_opcode"),
        (sum_with("OpCapability Shader", "OpCapability !60001"), "unknown_name"),
        (sum_with("OpReturn", "OpUnknown(253, 2) 1"), "extra_operand"),
        (sum_with("OpStore %slot %total", "OpUnknown(62, 2) %slot"), "missing_operand"),
        (sum_with("OpStore %slot", "OpStore !0"), "bad_id"),
        (sum_with("OpConstant %u32 1", "OpConstant %bool !1"), "literal_type"),
        (sum_with("OpReturn", "OpUnknown(12, 5) %u32 %root %one 31 OpReturn"), "missing_import"),
        (sum_with("OpStore %slot", "OpName %slot \"\x1b[2J\n\" OpStore %slot"), "layout"),
        (sum_with("OpStore %slot", "OpStore %nowhere"), "undefined_id"),
        (sum_with("OpReturn", "%sum = OpUndef %u32 OpReturn"), "duplicate_id"),
        (with_word(1, 0x0001_0700), "bad_binary"),
        (with_word(3, 9), "bad_binary"),
        (with_word(5, 17), "bad_binary"),
        (sum[..sum.len() - 3].into(), "bad_binary"),
        (sum[..4].into(), "bad_binary"),
    ];
    let mut messages = String::new();
    for (words, code) in damaged {
        assert_eq!(codes(&words), [code]);
        messages += &format!("{}\n\n", check(&words).unwrap_err());
    }
    let with_tail = [bytes_of(&sum), vec![0]].concat();
    messages += &format!("{}\n\n", Checker::new().check_file("tail.spv", &with_tail).unwrap_err());
    messages +=
        &format!("{}\n", Checker::new().target_env("vulkan1.0".parse().unwrap()).check(&sum).unwrap_err());
    assert_saved("tests/snapshots/binaries.txt", &messages);
}

#[test]
fn what_may_be_valid_though_it_cannot_be_read_is_no_error() {
    let words = assemble(
        "OpCapability Kernel  OpCapability ArbitraryPrecisionIntegersINTEL  OpExtension \"SPV_INTEL_arbitrary_precision_integers\"
         %set = OpExtInstImport \"Example\"  OpMemoryModel Logical OpenCL
         %wide = OpTypeInt 128 0  %one = OpConstant %wide !1 0 0 0  %note = OpExtInst %wide %set 1 !77",
    );
    let checked = Checker::new().check(&words.unwrap()).unwrap();
    assert_eq!(Vec::from_iter(checked.warnings().iter().map(|it| it.code())), ["unknown_name"]);
}

#[test]
fn random_damage_gives_findings_inside_the_binary_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(13);
    let texts = cases("accept").into_iter().map(|case| case.text).chain(std::iter::repeat_n(SUM.into(), 100));
    let modules: Vec<_> = texts.map(|text| assemble(text).unwrap()).filter(|words| words.len() > 5).collect();
    for _ in 0..4000 {
        let mut words = modules[random.usize(..modules.len())].clone();
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(5..words.len()), words[random.usize(..words.len())]);
            words[at] = if random.bool() { other } else { words[at] ^ 1 << random.u32(..18) };
        }
        for finding in check(&words).err().iter().flat_map(|error| error.diagnostics()) {
            assert!(
                finding.location().range().end <= words.len() * 4 && !finding.to_string().contains('\x1b')
            );
        }
    }
}
