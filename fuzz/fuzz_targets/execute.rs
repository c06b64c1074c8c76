//! The built-in executor gives the same buffers, prints and findings with one thread and with three, and with and without a
//! trace. A module that fails the checks goes to the executor directly, and must not make it panic either.
//!
//! The hash of an input chooses its entry point, sizes, values and flags. A replay prints them.

#![no_main]

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use spirv_asm_exec::Detectors;
use spirv_asm_fuzz::dispatch::{Dispatch, decode};
use spirv_asm_fuzz::inputs::random_dispatch;
use spirv_asm_fuzz::{bytes_of, hash, is_replay, mutate, reached, reached_deep, words_of};
use spirv_asm_run::Error;
use spirv_asm_run::command::{DispatchOptions, ExecutorOptions, Options, run};

const TIMEOUT: Duration = Duration::from_millis(40);

/// What must not depend on threads or on a trace.
#[derive(PartialEq)]
struct Results {
    buffers: Vec<Option<Vec<u8>>>,
    /// `None` if the log was too small, as a trace may make it.
    printed: Option<Vec<String>>,
    findings: Vec<String>,
}

/// `None` if the run has timed out or is in a deadlock.
fn results(binary: &[u8], dispatch: &DispatchOptions, options: &Options) -> Result<Option<Results>, Error> {
    let finished =
        run(&[("input", binary)], std::slice::from_ref(dispatch), options).inspect_err(show_refusal)?;
    let outcome = &finished.outcome;
    Ok(finished.has_ended().then(|| Results {
        buffers: dispatch.sets.iter().map(|setting| outcome.bytes(&setting.name)).collect(),
        printed: (!outcome.has_overflowed()).then(|| outcome.printed().into()),
        findings: outcome.findings().iter().map(ToString::to_string).collect(),
    }))
}

/// A replay shows every refusal. A search shows one for each opcode that passes the checks and that the executor finds
/// malformed. That is no failure, since the checks and `spirv-val` both let some invalid modules pass.
fn show_refusal(error: &Error) {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let message = error.to_string();
    let opcode = message.split_whitespace().find(|word| word.starts_with("Op")).unwrap_or_default();
    let is_malformed = message.contains("whose operands do not fit it");
    if is_replay() || is_malformed && SHOWN.lock().unwrap().insert(opcode.into()) {
        eprintln!("{message}");
    }
}

fn with_threads(count: usize, options: &Options) -> Options {
    let executor = ExecutorOptions { threads: NonZeroUsize::new(count), ..options.executor };
    Options { executor, ..options.clone() }
}

fn assert_same(expected: &Results, found: &Results, change: &str) {
    assert!(found.buffers == expected.buffers, "the buffers differ {change}");
    assert_eq!(found.findings, expected.findings, "the findings differ {change}");
    if let (Some(found), Some(expected)) = (&found.printed, &expected.printed) {
        assert_eq!(found, expected, "the prints differ {change}");
    }
}

fn run_unchecked(words: &[u32], random: &mut Rng) {
    let Some(module) = decode(words) else { return };
    let contents = Vec::from_iter((0..64).map(|_| random.u32(..8)));
    let dispatch = Dispatch {
        invocations: random.u32(1..6),
        contents: &contents,
        probes: &[],
        spare_buffers: 0,
        timeout: TIMEOUT / 8,
        detectors: Detectors::ALL,
    };
    match dispatch.run(&module) {
        Ok(_) => reached("a module runs without the checks"),
        Err(_) => reached("a module is refused without the checks"),
    }
}

spirv_asm_fuzz::target!(mutate::valid_instruction, |input: &[u8]| {
    let Some(words) = words_of(input) else { return };
    let random = &mut Rng::with_seed(hash(input));
    let Some(dispatch) = random_dispatch(&words, random) else { return run_unchecked(&words, random) };
    let options = Options {
        device: Some("builtin".into()),
        subgroup_size: random.bool().then(|| 1 << random.u32(..8)),
        unchecked: random.u8(..3) == 0,
        executor: ExecutorOptions {
            timeout: Some(TIMEOUT),
            seed: random.u64(..8).saturating_sub(5),
            ..ExecutorOptions::default()
        },
        ..Options::default()
    };
    let options = with_threads(1, &options);
    if is_replay() {
        let DispatchOptions { entry, groups, local, .. } = &dispatch;
        let Options { subgroup_size, unchecked, executor: ExecutorOptions { seed, .. }, .. } = options;
        eprintln!(
            "{entry:?}, groups {groups:?}, local {local:?}, subgroups {subgroup_size:?}, unchecked {unchecked}, seed {seed}"
        );
    }
    let binary = bytes_of(&words);
    let expected = match results(&binary, &dispatch, &options) {
        Ok(Some(expected)) => expected,
        Ok(None) => return reached("a run times out"),
        Err(error) if error.is_unsupported() => return reached("the executor lacks something"),
        Err(_) => return reached("the inputs or the sizes are refused"),
    };
    reached_deep(if expected.findings.is_empty() { "a run ends" } else { "a run ends with findings" });

    if dispatch.groups.is_some_and(|groups| groups.xyz != [1; 3])
        && let Some(found) = results(&binary, &dispatch, &with_threads(3, &options)).unwrap()
    {
        reached("threads are compared");
        assert_same(&expected, &found, "with three threads");
    }
    if random.bool()
        && let Some(found) = results(&binary, &dispatch, &Options { trace: true, ..options }).unwrap()
    {
        reached("a trace is compared");
        assert_same(&expected, &found, "with a trace");
    }
});
