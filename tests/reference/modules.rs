//! Whole files through both assemblers and both disassemblers.

use spirv_asm::{Assembler, Disassembler, TargetEnv};

use crate::recording::{self, DIS_FLAGS, disassembler};
use crate::support::{Case, assert_saved, bytes_of, cases, corpus, spirv_as, tool};

fn flags(preserve: bool) -> &'static [&'static str] {
    if preserve { &["--preserve-numeric-ids"] } else { &[] }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_recordings_are_what_the_reference_gives() {
    assert_saved(
        "tests/recorded/spirv-as.txt",
        &recording::assembled(|text, preserve| spirv_as(text, flags(preserve)).ok()),
    );
    let spirv_dis = |words: &[u32], flags: &[&str]| {
        String::from_utf8(tool("spirv-dis", flags, &bytes_of(words)).unwrap()).unwrap()
    };
    assert_saved("tests/recorded/spirv-dis.txt", &recording::disassembled(spirv_dis));
    for Case { name, text } in cases("reject") {
        assert!(spirv_as(&text, &[]).is_err(), "{name}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn the_corpus_gives_the_same_words() {
    for Case { name, text } in corpus() {
        for preserve in [false, true] {
            let assembler = Assembler::new().preserve_numeric_ids(preserve);
            let ours = |assembler: Assembler| assembler.assemble(&text).map(|it| it.into_words());
            let theirs = spirv_as(&text, flags(preserve));
            assert_eq!(ours(assembler.clone()).ok(), theirs.clone().ok(), "{name}");
            if theirs.is_err() {
                let theirs = spirv_as(&text, &[flags(preserve), &["--target-env", "spv1.4"]].concat());
                assert_eq!(
                    ours(assembler.target_env("spv1.4".parse().unwrap())).unwrap(),
                    theirs.unwrap(),
                    "{name}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_target_environment_gives_the_same_version() {
    for env in TargetEnv::all() {
        let ours = Assembler::new().target_env(env).assemble("OpNop").unwrap();
        assert_eq!(ours.words(), spirv_as(b"OpNop", &["--target-env", env.name()]).unwrap(), "{env}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn every_module_gives_the_same_text_under_each_flag() {
    // Where the reference is wrong: it drops a float, and the blocks of a function that has no end.
    let is_misprinted = |name: &str, words: &[u32], flags: &[&str]| {
        let restructures = flags.contains(&"--nested-indent") || flags.contains(&"--reorder-blocks");
        name == "literal-plain-float-operand" || restructures && !words.contains(&0x0001_0038)
    };
    let mut compared = 0;
    for Case { name, text } in cases("accept").into_iter().chain(cases("reports")).chain(corpus()) {
        let Ok(words) = spirv_as(&text, &["--target-env", "spv1.6"]) else { continue };
        for flags in DIS_FLAGS.iter().filter(|flags| !is_misprinted(&name, &words, flags)) {
            if let Ok(Ok(theirs)) = tool("spirv-dis", flags, &bytes_of(&words)).map(String::from_utf8) {
                assert_eq!(
                    disassembler(flags).disassemble(&words).unwrap().text(),
                    theirs,
                    "{name} {flags:?}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 100 * DIS_FLAGS.len());
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn lossless_text_gives_the_same_bytes_and_suits_the_reference() {
    let mut random = fastrand::Rng::with_seed(4);
    for Case { name, text } in corpus() {
        let Ok(mut words) = spirv_as(&text, &["--preserve-numeric-ids"]) else { continue };
        let lossless =
            |words: &[u32]| Disassembler::new().lossless(true).disassemble(words).unwrap().into_text();
        let theirs =
            spirv_as(lossless(&words).as_bytes(), &[]).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(theirs.len(), words.len(), "{name}");
        for _ in 0..3 {
            assert_eq!(spirv_asm::assemble(lossless(&words)).unwrap(), words, "{name}");
            let at = random.usize(1..words.len());
            words[at] ^= 1 << random.u32(0..32);
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn mutated_text_gets_the_same_verdict() {
    let mut random = fastrand::Rng::with_seed(5);
    let cases = cases("accept");
    let pieces = |case: &Case| -> Vec<Vec<u8>> {
        case.text.split_inclusive(u8::is_ascii_whitespace).map(Vec::from).collect()
    };
    let mut vocabulary: Vec<_> = cases.iter().flat_map(pieces).collect();
    vocabulary.extend(["!0 ", "!1 ", "!32 "].map(Vec::from).into_iter().cycle().take(600));
    for _ in 0..1500 {
        let mut words = pieces(&cases[random.usize(..cases.len())]);
        let at = random.usize(..words.len());
        match random.u8(0..3) {
            0 => words[at] = vocabulary[random.usize(..vocabulary.len())].clone(),
            1 => words.insert(at, vocabulary[random.usize(..vocabulary.len())].clone()),
            _ => {
                let position = random.usize(..words[at].len());
                words[at][position] = random.choice(*b"0189-+.xpe\"\\!%=|f(),; ").unwrap();
            }
        }
        let text = words.concat();
        let shown = String::from_utf8_lossy(&text);
        // The differences that docs/compatibility.md lists.
        match (spirv_asm::assemble(&text), spirv_as(&text, &[])) {
            (Ok(_), Err(theirs)) => {
                assert!(theirs.contains("Invalid extended instruction import"), "{shown}\n{theirs}")
            }
            (Err(ours), Ok(_)) => {
                assert!(ours.diagnostics().iter().any(|it| it.message().contains("float")), "{shown}\n{ours}")
            }
            (Ok(ours), Ok(theirs)) => assert!(ours == theirs || shown.contains("Float8"), "{shown}"),
            (Err(_), Err(_)) => {}
        }
    }
}
