//! What the tests of shaders and of kernels share.
//!
//! Each kind has a test program of its own. Lavapipe and PoCL bring different releases of LLVM, which crash
//! in one process.

#[path = "../../../examples/register_language/compiler/mod.rs"]
#[allow(dead_code, unused_imports, reason = "each test crate uses one target")]
pub mod compiler;
#[path = "../../../tests/support/mod.rs"]
pub mod support;

pub mod inside;

use spirv_asm_run::Runner;

use support::{bytes_of, spirv_val, words_of};

/// Names each buffer by `prefix` and its position. Returns the first as the run has left it.
pub fn first_buffer(runner: Runner, module: &[u32], prefix: &str, buffers: &[&[u32]]) -> Vec<u32> {
    let set =
        |runner: Runner, (position, words)| runner.set_bytes(&format!("{prefix}{position}"), bytes_of(words));
    let outcome = buffers.iter().copied().enumerate().fold(runner, set).run(module).unwrap();
    words_of(&outcome.bytes(&format!("{prefix}0")).unwrap())
}

pub fn bits(floats: impl IntoIterator<Item = f32>) -> Vec<u32> {
    floats.into_iter().map(f32::to_bits).collect()
}

/// `run` takes a module and its arguments, and gives the first argument back.
pub fn run_the_register_language(
    target: &dyn compiler::Target,
    env: &str,
    run: impl Fn(&[u32], &[&[u32]]) -> Vec<u32>,
) {
    let compile = |source: &str| {
        let module = compiler::compile(source, target).unwrap();
        spirv_val(&module, &["--target-env", env]).unwrap();
        module
    };
    let series = compile(include_str!("../../../examples/register_language/series.reg"));
    let sums = run(&series, &[&bits([2.0, 0.5, 3.0, 7.0]), &[5, 3, 1, 0]]);
    assert_eq!(sums, bits([31.0, 1.75, 1.0, 0.0]));

    let collatz = compile(include_str!("../../../examples/register_language/collatz.reg"));
    let numbers = Vec::from_iter(1..=32);
    let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let steps = |&n: &u32| std::iter::successors(Some(n), next).skip(1).take(100).count() as u32;
    let counted = run(&collatz, &[&numbers, &[100; 32]]);
    assert_eq!(counted, Vec::from_iter(numbers.iter().map(steps)));
}
