//! The checks of types, control flow, stages and Vulkan's rules, with `spirv-val` as the judge.

use spirv_asm::{BlockLayout, Checker, Severity, disassemble};

use crate::checks::compiled_shaders;
use crate::slips::{self, Variant, for_env};
use crate::support::{Case, case, corpus, spirv_val};

const ENVIRONMENTS: [&str; 6] = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "spv1.3", "spv1.6"];

/// `None` if the text does not assemble.
fn is_valid(env: &str, text: &[u8]) -> Option<bool> {
    Some(spirv_val(for_env(env).assemble(text).ok()?.words(), &["--target-env", env]).is_ok())
}

/// Counts the invalid modules, and fails at a valid one that gets an error.
#[derive(Debug, Default)]
struct Score {
    valid: usize,
    caught: usize,
    missed: usize,
}

impl Score {
    fn add(&mut self, env: &str, text: &str) {
        match (is_valid(env, text.as_bytes()), for_env(env).check(true).assemble(text)) {
            (None, _) => {}
            (Some(true), Err(error)) => panic!("valid for {env}:\n{text}\n{error}"),
            (Some(true), Ok(_)) => self.valid += 1,
            (Some(false), Err(_)) => self.caught += 1,
            (Some(false), Ok(_)) => self.missed += 1,
        }
    }

    #[track_caller]
    fn assert_catches_95_percent(&self) {
        assert!(self.valid > 100 && self.caught > 500 && self.caught >= self.missed * 19, "{self:?}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_listed_slip_is_an_error_exactly_where_the_validator_refuses_it() {
    for Variant { name, env, text, finding } in slips::listed() {
        let is_error = matches!(finding, Some((Severity::Error, _)));
        assert_eq!(is_valid(&env, text.as_bytes()), Some(!is_error), "{name}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a corpus"]
fn no_module_is_flagged_for_a_target_that_accepts_it() {
    for Case { name, text } in corpus().into_iter().chain(compiled_shaders()) {
        for env in ENVIRONMENTS {
            if let Err(error) = for_env(env).check(true).assemble(&text) {
                assert_ne!(is_valid(env, &text), Some(true), "{name} {env}\n{error}");
            }
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn slips_in_real_modules_are_caught_and_harmless_ones_pass() {
    let (mut random, mut score) = (fastrand::Rng::with_seed(12), Score::default());
    for Case { text, .. } in corpus().into_iter().filter(|case| case.text.len() < 20_000) {
        let Some(env) = ENVIRONMENTS.into_iter().find(|env| is_valid(env, &text) == Some(true)) else {
            continue;
        };
        let text = disassemble(for_env(env).assemble(text).unwrap().words()).unwrap();
        (0..3).for_each(|_| score.add(env, &slips::at_random(&text, &mut random)));
    }
    score.assert_catches_95_percent();
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn random_control_flow_gets_the_validators_verdict() {
    let (mut random, mut score) = (fastrand::Rng::with_seed(12), Score::default());
    (0..3000).for_each(|_| score.add("vulkan1.2", &slips::random_flow(&mut random)));
    score.assert_catches_95_percent();
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn random_offsets_get_the_validators_verdict_under_each_layout() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(12), 0);
    let sound = String::from_utf8(case("rules/buffers")).unwrap();
    for layout in BlockLayout::all().flat_map(|layout| [layout; 80]) {
        let numbered = ["1 Offset 16", "2 Offset 32", "3 Offset 80", "MatrixStride 16", "ArrayStride 16"];
        let old = random.choice(numbered).unwrap();
        let (decoration, number) = old.rsplit_once(' ').unwrap();
        let new = format!("{decoration} {}", number.parse::<u32>().unwrap() + 2 * random.u32(..16) - 16);
        let assembly = for_env("vulkan1.2").assemble(sound.replacen(old, &new, 1)).unwrap();
        let ours = Checker::new().target_env("vulkan1.2".parse().unwrap()).block_layout(layout);
        let theirs = spirv_val(assembly.words(), &["--target-env", "vulkan1.2", &format!("--{layout}")]);
        assert_eq!(ours.check(assembly.words()).is_ok(), theirs.is_ok(), "{new} {layout}: {theirs:?}");
        accepted += usize::from(theirs.is_ok());
    }
    assert!(accepted > 100);
}
