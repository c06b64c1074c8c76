//! The steps of a run, in their order: see `run_program`.
//!
//! `program` says what a module takes and adds code to it. `inputs` and `value` resolve names to variables, and turn
//! values into bytes and back. `driver` chooses a device and runs the job, for the command in a child process.

use std::collections::HashSet;

use crate::driver::{self, Buffer, Isolation, Job};
use crate::error::{Failure, failure};
use crate::inputs::Inputs;
use crate::program::{Api, ArgumentPassing, Instrumented, Launch, LogBuffer, Program, ReadOptions, Watching};
use crate::value::{Input, Tolerance};
use crate::{Error, Outcome};
use spirv_asm_compile::Assembler;
use spirv_asm_core::TargetEnv;

/// The log numbers the invocations, and counts their faults, in 32 bits.
const MAX_INVOCATIONS: u64 = 1 << 31;

/// The flags of `spvasm run`.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Options {
    pub assembler: Assembler,
    pub entry: Option<String>,
    /// In the order of their precedence.
    pub sets: Vec<Setting>,
    pub expectations: Vec<Expectation>,
    pub tolerance: Option<Tolerance>,
    /// The names of the buffers that the caller is going to ask for.
    pub saved: Vec<String>,
    pub groups: Option<[u32; 3]>,
    pub local: Option<[u32; 3]>,
    /// The least number of dimensions that a kernel is run with.
    pub dimensions: Option<u32>,
    pub device: Option<String>,
    pub watch: Vec<String>,
    pub trace: bool,
    pub invocation: Option<[u32; 3]>,
    pub unchecked: bool,
    pub isolation: Option<Isolation>,
}

impl Options {
    fn read(&self, files: &[(&str, &[u8])]) -> Result<Program, spirv_asm_core::Error> {
        let to_be_watched = self.trace || !self.watch.is_empty();
        let entry = self.entry.as_deref();
        Program::read(files, ReadOptions { assembler: &self.assembler, entry, to_be_watched })
    }
}

/// The value of a variable before the run.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Setting {
    pub name: String,
    pub value: Input,
    /// A higher one overrides a lower one. Two settings of one variable with the same precedence are an error.
    pub precedence: usize,
}

/// What a buffer must hold after the run.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Expectation {
    pub name: String,
    pub value: Input,
    /// A default counts only if no other expectation is about its buffer.
    pub is_default: bool,
}

/// A run that has come to its end.
pub struct Finished {
    /// What it has left.
    pub outcome: Outcome,
    /// The indexes that were out of bounds.
    pub out_of_bounds: Option<Error>,
    /// An error for each expectation that was not met.
    pub unmet: Vec<Error>,
    /// Whether one of those expectations was a default.
    pub has_missed_default: bool,
}

/// Runs the first file, linked with the others.
pub fn run(files: &[(&str, &[u8])], options: &Options) -> Result<Finished, Error> {
    run_program(options.read(files)?, options)
}

/// The version that [`run`] gives a text which states none, unless that is the default.
pub fn chosen_version(files: &[(&str, &[u8])], options: &Options) -> Result<Option<TargetEnv>, Error> {
    Ok(options.read(files)?.chosen_version())
}

/// For fuzzing: the buffers as a driver would get them, and the expectations that they do not meet.
pub fn without_driver(files: &[(&str, &[u8])], options: &Options) -> Result<(Outcome, Vec<Failure>), Error> {
    let mut program = options.read(files)?;
    let inputs = Inputs::resolve(&mut program, options, &mut Vec::new())?;
    let expected = inputs.expected(&options.expectations, options.tolerance)?;
    let unmet = expected.iter().filter_map(|expected| inputs.compare(expected)).collect();
    Ok((Outcome::new(inputs, Vec::new(), Default::default(), Vec::new()), unmet))
}

fn run_program(mut program: Program, options: &Options) -> Result<Finished, Error> {
    let mut warnings = Vec::new();
    let mut inputs = Inputs::resolve(&mut program, options, &mut warnings)?;
    let expected = inputs.expected(&options.expectations, options.tolerance)?;
    let groups = options.groups.unwrap_or([1; 3]);
    let local = local_size(&program, options.local)?;
    let invocations = count_invocations(groups, local, options)?;
    let dimensions = count_dimensions(invocations, options.dimensions)?;
    let api = program.api();
    let entry = program.entry_name();
    let diagnostics = program.warnings().to_vec();

    let watching = Watching {
        ids: &options.watch,
        traces: options.trace,
        invocation: options.invocation,
        checks_bounds: !options.unchecked,
    };
    let mut instrumented =
        program.instrument(watching, Launch { invocations, extents: &inputs.extents() })?;
    let buffers = buffers_for_driver(&mut inputs, &instrumented);
    let words = std::mem::take(&mut instrumented.words);
    let needs = instrumented.needs.clone();
    let job = Job { words, entry, needs, device: options.device.clone(), groups, local, dimensions, buffers };
    let (mut buffers, mut from_driver) = driver::run(api, job, options.isolation.as_ref())?;

    let log = instrumented.log.and_then(|_| buffers.pop());
    let mut logged = log.map(|log| instrumented.read_log(&log.bytes)).unwrap_or_default();
    inputs.take_back(buffers);
    let out_of_bounds = logged.faults.take().map(Error::from);
    let mut unmet = Vec::new();
    let mut has_missed_default = false;
    for expected in &expected {
        if let Some(difference) = inputs.compare(expected) {
            unmet.push(difference.into());
            has_missed_default |= expected.is_default;
        }
    }
    // A kernel's `printf` is the driver's own.
    let printed = if api == Api::OpenCl { std::mem::take(&mut from_driver.output) } else { Vec::new() };
    for line in from_driver.output.iter().chain(&from_driver.errors) {
        warnings.push(format!("the driver says: {}", line.trim_end()));
    }
    let mut outcome = Outcome::new(inputs, instrumented.probes, logged, printed);
    warnings.extend(unreached_watches(&outcome, options));
    outcome.warn(warnings);
    outcome.diagnostics = diagnostics;
    Ok(Finished { outcome, out_of_bounds, unmet, has_missed_default })
}

/// A warning for each id that the user watches and that never got a value.
fn unreached_watches(outcome: &Outcome, options: &Options) -> Vec<String> {
    // After an overflow the value may only be missing from the log.
    if outcome.has_overflowed() {
        return Vec::new();
    }
    let named: HashSet<&str> = options.watch.iter().map(|id| id.trim_start_matches('%')).collect();
    let by_whom =
        options.invocation.map(|[x, y, z]| format!(" by invocation {x},{y},{z}")).unwrap_or_default();
    let mut ids = outcome.ids_without_values();
    // A trace also watches the ids that nobody has asked for by name.
    ids.retain(|id| !options.trace || named.contains(id.trim_start_matches('%')));
    ids.iter().map(|id| format!("`{id}` was never reached{by_whom}, so it has no value to show")).collect()
}

/// The log comes last.
fn buffers_for_driver(inputs: &mut Inputs, instrumented: &Instrumented) -> Vec<Buffer> {
    let mut buffers = inputs.take_for_driver();
    for buffer in &mut buffers {
        if matches!(buffer.delivery.passing(), Some(ArgumentPassing::Buffer | ArgumentPassing::Local)) {
            buffer.size = instrumented.size_with_spare_room(buffer.size);
        }
    }
    if let Some(LogBuffer { delivery, size }) = instrumented.log {
        buffers.push(Buffer { delivery, bytes: Vec::new(), size, is_read_back: true });
    }
    buffers
}

fn local_size(program: &Program, given: Option<[u32; 3]>) -> Result<[u32; 3], Error> {
    let stated = program.local_size()?;
    if let Some([x, y, z]) = stated
        && given.is_some_and(|given| given != [x, y, z])
    {
        let failure = failure!("the module fixes the size of a workgroup at {x},{y},{z}");
        return Err(failure.note("leave out `--local`").into());
    }
    Ok(stated.or(given).unwrap_or([1; 3]))
}

/// A kernel has the dimensions that were asked for, and at least those up to the last with several invocations.
fn count_dimensions(invocations: [u32; 3], least: Option<u32>) -> Result<u32, Failure> {
    let used = invocations.iter().rposition(|&count| count > 1).map_or(1, |last| last as u32 + 1);
    match least.unwrap_or(1) {
        least @ 1..=3 => Ok(used.max(least)),
        other => Err(failure!("a run has one to three dimensions, not {other}")),
    }
}

fn count_invocations(groups: [u32; 3], local: [u32; 3], options: &Options) -> Result<[u32; 3], Failure> {
    let counts = [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(local[axis]));
    let [width, height, depth] = counts;
    let total = counts.into_iter().fold(1, u64::saturating_mul);
    let extent = format!("{width} by {height} by {depth}");
    if total == 0 {
        return Err(Failure::new("a run needs at least one workgroup and one invocation in each dimension"));
    }
    if total >= MAX_INVOCATIONS {
        return Err(failure!("{extent} invocations are past the limit of {}", MAX_INVOCATIONS - 1));
    }
    if let Some(id @ [x, y, z]) = options.invocation
        && (0..3).any(|axis| u64::from(id[axis]) >= counts[axis])
    {
        return Err(failure!("there is no invocation {x},{y},{z}: this run has {extent}")
            .note("`--groups` says how many workgroups run"));
    }
    Ok(counts.map(|count| count as u32))
}
