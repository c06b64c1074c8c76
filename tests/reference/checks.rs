//! The checks and arranging, with `spirv-val` as the judge.

use std::fs;

use spirv_asm::{Assembler, disassemble};

use crate::support::{Case, case, corpus, pair_of_files, root, spirv_val, tool, words_of};

pub fn compiled_shaders() -> Vec<Case> {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.spv");
    let mut cases = Vec::new();
    for shader in
        fs::read_dir(root().join("tests/reference/shaders")).unwrap().map(|entry| entry.unwrap().path())
    {
        for env in
            ["vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"].map(|env| env.replace("vulkan1.1spv", "spirv"))
        {
            for flag in ["-g0", "-g", "-gVS", "-Os"] {
                tool(
                    "glslang",
                    &[
                        "-V",
                        "--target-env",
                        &env,
                        flag,
                        "-o",
                        output.to_str().unwrap(),
                        shader.to_str().unwrap(),
                    ],
                    b"",
                )
                .unwrap();
                let text = disassemble(&words_of(&fs::read(&output).unwrap())).unwrap();
                cases.push(Case { name: format!("{} {env} {flag}", shader.display()), text: text.into() });
            }
        }
    }
    cases
}

pub fn valid(cases: Vec<Case>) -> Vec<Case> {
    let is_valid =
        |case: &Case| spirv_asm::assemble(&case.text).is_ok_and(|words| spirv_val(&words, &[]).is_ok());
    let valid: Vec<_> = cases.into_iter().filter(is_valid).collect();
    assert!(valid.len() >= 40);
    valid
}

/// A module's instructions, without comments, each as one piece of text.
pub fn statements(text: &[u8]) -> Vec<&[u8]> {
    let assembly = Assembler::new().source_map(true).assemble(text).unwrap();
    assembly
        .source_map()
        .unwrap()
        .instructions()
        .iter()
        .map(|instruction| &text[instruction.range()])
        .collect()
}

pub fn same_version_as(text: &[u8]) -> Assembler {
    let minor = spirv_asm::assemble(text).unwrap()[1] >> 8 & 0xff;
    Assembler::new().target_env(format!("spv1.{minor}").parse().unwrap())
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn no_valid_module_gets_a_finding() {
    for Case { name, text } in valid(corpus()).into_iter().chain(valid(compiled_shaders())) {
        let assembly = Assembler::new().check(true).assemble_files(&[(&name, text)]).unwrap();
        spirv_asm::check(assembly.words()).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn every_finding_in_a_disturbed_module_is_one_that_the_validator_shares() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut findings = 0;
    for Case { name, text } in valid(corpus()) {
        for round in 0..4 {
            let mut lines = statements(&text);
            let mut assembler = same_version_as(&text);
            match round {
                0 => _ = lines.remove(random.usize(..lines.len().min(6))),
                1 => _ = lines.remove(random.usize(..lines.len())),
                2 => {
                    let moved = lines.remove(random.usize(..lines.len()));
                    lines.insert(random.usize(..lines.len()), moved);
                }
                _ => assembler = assembler.target_env(format!("spv1.{}", random.u8(0..=6)).parse().unwrap()),
            }
            let text = lines.join(&b'\n');
            if let (Ok(module), Err(error)) =
                (assembler.assemble(&text), assembler.clone().check(true).assemble(&text))
            {
                assert!(spirv_val(module.words(), &[]).is_err(), "{name}\n{error}");
                findings += 1;
            }
        }
    }
    assert!(findings > 100);
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn shuffled_declarations_are_valid_again_once_arranged() {
    let mut random = fastrand::Rng::with_seed(2);
    for Case { name, text } in valid(corpus()).into_iter().chain(valid(compiled_shaders())) {
        let mut lines = statements(&text);
        let has = |line: &[u8], opcode: &str| {
            String::from_utf8_lossy(line).split_whitespace().take(3).any(|word| word == opcode)
        };
        let first_function = lines.iter().position(|line| has(line, "OpFunction")).unwrap_or(lines.len());
        random.shuffle(&mut lines[..first_function]);
        let arranged =
            same_version_as(&text).arrange(true).assemble_files(&[(&name, lines.join(&b'\n'))]).unwrap();
        spirv_val(arranged.words(), &[]).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn awkward_arrangements_are_valid() {
    let assembler = Assembler::new().arrange(true);
    for folder in ["twin-user-semantic", "mixed-versions", "missing-version"] {
        let assembly = assembler.assemble_files(&pair_of_files(&format!("faults/{folder}"))).unwrap();
        spirv_val(assembly.words(), &[]).unwrap_or_else(|error| panic!("{folder}: {error}"));
    }
    for name in [
        "variable-after-printf",
        "variable-after-debug-line",
        "decorated-function-type",
        "alias-declarations",
        "line-after-function",
        "line-before-function",
    ] {
        let assembly = assembler.assemble(case(&format!("faults/{name}"))).unwrap();
        spirv_val(assembly.words(), &[]).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn debug_names_keep_a_module_valid() {
    let name = "faults/debug-names-16-bit-storage";
    let narrow = Case { name: name.into(), text: case(name) };
    for Case { name, text } in valid(corpus()).into_iter().chain(valid(compiled_shaders())).chain([narrow]) {
        let assembly = Assembler::new().debug_names(true).assemble(text).unwrap();
        spirv_val(assembly.words(), &[]).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn every_finding_in_a_damaged_binary_is_one_that_the_validator_shares() {
    let mut random = fastrand::Rng::with_seed(15);
    let mut findings = 0;
    for Case { name, text } in valid(corpus()) {
        for _ in 0..3 {
            let mut words = spirv_asm::assemble(&text).unwrap();
            let at = random.usize(5..words.len());
            words[at] ^= 1 << random.u32(..6);
            if let Err(error) = spirv_asm::check(&words) {
                assert!(spirv_val(&words, &[]).is_err(), "{name}\n{error}");
                findings += 1;
            }
        }
    }
    assert!(findings > 100);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_listed_verdicts_are_the_validators() {
    for verdict in crate::verdicts::all() {
        let words = spirv_asm::assemble(&verdict.text).unwrap();
        let found = spirv_val(&words, &["--target-env", "vulkan1.3"]);
        assert_eq!(found.is_ok(), verdict.is_valid, "{}\n{found:?}", verdict.text);
    }
}
