//! Legalizing, with `spirv-val` as the judge.

use fastrand::Rng;
use rspirv::spirv::Op;
use spirv_asm::{Assembler, Checker, Legalizer, assemble};

use crate::checks::{compiled_shaders, same_version_as, statements, valid};
use crate::gotos::{Gotos, count};
use crate::slips::{for_env, legal_words, random_flow};
use crate::support::{Case, corpus, legalize_cases, root, seeds, spirv_val, tool};

fn real_modules() -> impl Iterator<Item = Case> {
    valid(corpus()).into_iter().chain(valid(compiled_shaders()))
}

#[track_caller]
fn assert_valid_for_vulkan(text: impl AsRef<[u8]>, promotes: bool, name: &str) {
    spirv_val(&legal_words(text, promotes), &["--target-env", "vulkan1.1"])
        .unwrap_or_else(|error| panic!("{name}: {error}"));
}

/// The module without the instructions whose text `is_deleted` picks, legalized and validated.
fn legalized_without(Case { name, text }: &Case, is_deleted: &mut dyn FnMut(&[u8]) -> bool) -> Vec<u32> {
    let kept = Vec::from_iter(statements(text).into_iter().filter(|line| !is_deleted(line))).join(&b'\n');
    let legal = same_version_as(text).legalize(true).assemble_files(&[(name, kept)]);
    let words = legal.unwrap_or_else(|error| panic!("{error}")).into_words();
    spirv_val(&words, &[]).unwrap_or_else(|error| panic!("{name}: {error}"));
    words
}

fn is_merge(line: &[u8]) -> bool {
    line.starts_with(b"OpSelectionMerge") || line.starts_with(b"OpLoopMerge")
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_reported_cases_and_random_programs_become_valid() {
    for (name, text, _) in legalize_cases() {
        [false, true].into_iter().for_each(|promotes| assert_valid_for_vulkan(&text, promotes, name));
    }
    for (seed, mut random) in seeds(400) {
        let size = random.usize(4..40);
        let text = Gotos::any(&mut random, size).shader(&mut random);
        [false, true]
            .into_iter()
            .for_each(|promotes| assert_valid_for_vulkan(&text, promotes, &format!("seed {seed}")));
        let text = Gotos::without_returns(&mut random, size).shader_with_barrier(&mut random);
        assert_valid_for_vulkan(text, false, &format!("seed {seed}, with a barrier"));
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn random_flows_stay_as_they_are_or_become_valid_or_are_refused() {
    let mut mended = 0;
    for (seed, mut random) in seeds(1500) {
        let (text, assembler) =
            (random_flow(&mut random), for_env(["vulkan1.1", "vulkan1.3"][seed as usize % 2]));
        let (plain, legal) = (assembler.assemble(&text).unwrap(), assembler.legalize(true).assemble(&text));
        let has_warning = || Checker::new().check(plain.words()).is_ok_and(|it| !it.warnings().is_empty());
        if spirv_val(plain.words(), &[]).is_ok() && !has_warning() {
            assert_eq!(legal.unwrap().words(), plain.words(), "seed {seed}\n{text}");
        } else if let Ok(legal) = legal {
            spirv_val(legal.words(), &[]).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
            mended += 1;
        }
    }
    assert!(mended > 500);
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn a_valid_module_keeps_its_words_and_stays_valid_when_promoted() {
    for Case { name, text } in real_modules() {
        let words = assemble(&text).unwrap();
        assert_eq!(spirv_asm::legalize(&words).unwrap(), words, "{name}");
        assert_eq!(Assembler::new().legalize(true).assemble(&text).unwrap().words(), words, "{name}");
        let promoted =
            Legalizer::new().promote(true).legalize(&words).unwrap_or_else(|error| panic!("{name}: {error}"));
        spirv_val(promoted.words(), &[]).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn real_shaders_without_their_merge_instructions_are_valid_again_with_few_more_blocks() {
    let (mut random, mut shaders, mut blocks_before, mut blocks_after) = (Rng::with_seed(13), 0, 0, 0);
    for case in real_modules().filter(|case| statements(&case.text).into_iter().any(is_merge)) {
        blocks_before += count(&assemble(&case.text).unwrap(), Op::Label);
        blocks_after += count(&legalized_without(&case, &mut is_merge), Op::Label);
        legalized_without(&case, &mut |line| is_merge(line) && random.bool());
        shaders += 1;
    }
    println!("{shaders} shaders with {blocks_before} blocks get {blocks_after}");
    assert!(shaders >= 20 && 100 * blocks_after <= 103 * blocks_before);
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn compiled_shaders_without_their_capabilities_and_extensions_are_valid_again() {
    for case in valid(compiled_shaders()) {
        legalized_without(&case, &mut |line| {
            line.starts_with(b"OpCapability") || line.starts_with(b"OpExtension")
        });
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn a_compiled_subgroup_operation_before_a_break_needs_its_loop_merge() {
    let directory = tempfile::tempdir().unwrap();
    let binary = directory.path().join("out.spv");
    let source = root().join("tests/cases/faults/subgroup-before-break.comp");
    let arguments = ["--target-env", "vulkan1.1", "-o", binary.to_str().unwrap(), source.to_str().unwrap()];
    tool("glslang", &arguments, b"").unwrap();
    let text = tool("spirv-dis", &[binary.to_str().unwrap()], b"").unwrap();

    let without_merges = Vec::from_iter(statements(&text).into_iter().filter(|line| !is_merge(line)));
    let error = for_env("vulkan1.1").legalize(true).assemble(without_merges.join(&b'\n')).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "missing_merge");
    let case = Case { name: "with its loop merge".into(), text };
    legalized_without(&case, &mut |line| line.starts_with(b"OpSelectionMerge"));
}
