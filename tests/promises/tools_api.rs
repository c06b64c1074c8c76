//! The released API of `spirv-asm-run` and `spirv-asm-lsp`. The command's tests compile it, since they have both crates.

#![allow(dead_code, reason = "compiling is the test")]

use std::fmt::{Debug, Display};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use spirv_asm_core::Diagnostic;
use spirv_asm_run::{Error, Finding, Outcome, Runner, TargetEnv, Watched};
use spirv_asm_typed::{Decode, Encode, Slot, SlotFor};

fn traits(runner: Runner, outcome: Outcome, watched: Watched<'_>, error: Error) {
    fn is_builder(_: impl Clone + Debug + Default + Send + Sync) {}
    fn is_result(_: impl Debug + Send + Sync) {}
    fn is_view(_: impl Copy + Send + Sync) {}
    fn is_error(_: impl std::error::Error + Send + Sync + 'static) {}
    is_builder(runner);
    is_result(outcome);
    is_view(watched);
    is_error(error);
}

const _: fn() -> Runner = Runner::new;
const _: [fn(Runner, [u32; 3]) -> Runner; 3] = [Runner::groups, Runner::local, Runner::invocation];
const _: [fn(Runner, u32) -> Runner; 3] = [Runner::dimensions, Runner::subgroup_size, Runner::schedules];
const _: [fn(Runner) -> Runner; 2] = [Runner::then, Runner::all_subgroup_sizes];
const _: fn(Runner, u64) -> Runner = Runner::seed;
const _: fn(Runner, spirv_asm_run::Check) -> Runner = Runner::allow;
const _: fn(&Outcome) -> &[Finding] = Outcome::findings;
const _: fn(&Outcome) -> usize = Outcome::omitted_findings;
const _: fn(&Finding) -> spirv_asm_run::Check = Finding::check;
const _: fn(&Finding) -> &Diagnostic = Finding::diagnostic;
const _: [fn(&Finding) -> u64; 2] = [Finding::count, Finding::seed];
const _: fn(&Finding) -> &[[u32; 3]] = Finding::invocations;
const _: fn(&Finding) -> Option<&str> = Finding::element;
const _: fn(&Finding) -> usize = Finding::dispatch;
const _: fn(&Finding) -> Option<u32> = Finding::subgroup_size;
const _: fn(Runner, &str, &str) -> Runner = Runner::buffer;
const _: [fn(Runner, &str) -> Runner; 3] = [Runner::entry, Runner::device, Runner::watch];
const _: [fn(Runner, bool) -> Runner; 2] = [Runner::trace, Runner::unchecked];
const _: fn(Runner, TargetEnv) -> Runner = Runner::target_env;
const _: fn(Runner, Duration) -> Runner = Runner::timeout;
const _: fn(&Runner, &[u32]) -> Result<Outcome, Error> = Runner::run;
const _: fn(&Outcome, &str) -> Option<Value> = Outcome::value;
const _: fn(&Outcome, &str) -> Option<Vec<u8>> = Outcome::bytes;
const _: [fn(&Outcome) -> &[String]; 2] = [Outcome::printed, Outcome::warnings];
const _: fn(&Outcome) -> &[Diagnostic] = Outcome::diagnostics;
const _: fn(&Outcome) -> &str = Outcome::device;
const _: fn(&Outcome) -> bool = Outcome::has_overflowed;
const _: fn(&Error) -> &[Diagnostic] = Error::diagnostics;
const _: fn(&Error) -> Option<&Outcome> = Error::outcome;
const _: fn(&Error) -> bool = Error::is_unsupported;

fn running(
    value: impl Display,
    bytes: impl Into<Vec<u8>>,
    spvasm: impl Into<PathBuf>,
    contents: impl AsRef<[u8]>,
) -> Result<Outcome, Error> {
    let runner: &Runner =
        &Runner::new().set("a", value).set_bytes("b", bytes).isolate(spvasm, Duration::ZERO);
    runner.run_file("name", contents)
}

fn typed<V, T: Decode + Encode>(
    input: impl SlotFor<V> + Copy,
    values: &[V],
    output: impl Slot<Data = T> + Copy,
    outcome: &Outcome,
) -> Result<(Runner, T, Vec<T>), Error> {
    let runner = Runner::new().input(input, &values[0]).input_array(input, values);
    Ok((runner, outcome.output(output)?, outcome.output_array(output)?))
}

fn watching(outcome: &Outcome) -> impl Iterator<Item = (&str, usize, [u32; 3], Value)> {
    outcome.watched().map(|it: Watched<'_>| (it.id(), it.line(), it.invocation(), it.value()))
}

fn showing(watched: Watched<'_>) -> (Option<(&str, usize)>, usize, String) {
    (watched.source_line(), watched.dispatch(), watched.to_string())
}

fn explaining(watched: Watched<'_>) -> (String, &str) {
    (watched.part(), watched.opcode())
}

fn serving(input: impl Read + Send + 'static, output: impl Write) -> io::Result<bool> {
    spirv_asm_lsp::serve(input, output)
}
