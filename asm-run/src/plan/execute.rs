//! Takes the steps of a plan on a device, and gathers what they show.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use super::backend::{Backend, Numbering};
use super::mirror::Mirror;
use super::on_driver::{MemoryOnly, OnDriver};
use super::on_executor::OnExecutor;
use super::{BufferId, Dispatch, Expectation, Plan, Pointer, Step};
use crate::driver::{Drivers, Isolation};
use crate::error::{Cause, Failure, FailureKind, cause, timed_out};
use crate::inputs::NamedBuffers;
use crate::options::{DeviceChoice, Options};
use crate::outcome::{Dispatched, MAX_PRINTED_BYTES};
use crate::program::{Api, LOG_BYTES};
use crate::{Error, Finding, Outcome};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::{Check, Diagnostic, Label};
use spirv_asm_exec::RaceLimit;

/// A run stops comparing after this many unmet expectations, since each costs a pass over its file to be shown.
const MAX_UNMET: usize = 20;

/// A run that has come to its end, or that the executor has stopped.
pub struct Finished {
    /// The buffers, the values that were watched, and the findings.
    pub outcome: Outcome,
    /// What the user should be told of a run with several schedules or subgroup sizes.
    pub notes: Vec<String>,
    /// How many expectations it has.
    pub expectations: usize,
    /// An error for each expectation that was not met.
    pub unmet: Vec<Error>,
    /// Whether one of those expectations was a default.
    pub has_missed_default: bool,
    /// Set if the time ran out. The buffers are then half done.
    pub stopped: Option<Error>,
    /// The device whose buffers were compared with the executor's.
    pub compared_with: Option<String>,
    /// Whether it has run on the executor.
    pub is_built_in: bool,
    /// Set if the race detector has missed a part of this run, or of one with another schedule or subgroup size.
    pub(crate) race_limit: Option<RaceLimit>,
    pub(crate) subgroup_size: Option<u32>,
    /// The invocation that last wrote to the byte that the options watch.
    pub(crate) last_writer: Option<[u32; 3]>,
}

impl Finished {
    /// Whether it has come to its end, and not to a timeout or a deadlock.
    pub fn has_ended(&self) -> bool {
        self.stopped.is_none() && !has_deadlock(&self.outcome.findings)
    }
}

fn has_deadlock(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.check == Check::Deadlock)
}

/// Runs a plan on the device that the options choose. A driver is loaded in this process, or in a child if `isolation` is given.
pub(crate) fn execute(
    mut plan: Plan,
    options: &Options,
    isolation: Option<&Isolation>,
) -> Result<Finished, Error> {
    let start = Start::of(&plan);
    let driver_timeout = isolation.map(|isolation| isolation.timeout);
    let (device, lack) = match options.device_choice() {
        DeviceChoice::Driver(device) => (device, None),
        choice => {
            let limit = options.executor.timeout.or(driver_timeout).map(|timeout| (Instant::now(), timeout));
            match OnExecutor::new(&mut plan, &start.numbering, options, limit) {
                Ok(executor) => {
                    let finished = take_all_steps(plan, start, Box::new(executor), options, limit)?;
                    return Ok(Finished { is_built_in: true, ..finished });
                }
                Err(lack) if lack.is_unsupported() && matches!(choice, DeviceChoice::Any) => {
                    (None, Some(lack))
                }
                Err(error) => return Err(error),
            }
        }
    };
    plan.warnings.extend(lack.iter().map(|lack| {
        format!("{}, so a driver runs this, and no race or undefined value is looked for", one_line(lack))
    }));
    let drivers = Drivers::default();
    let opened = OnDriver::new(&mut plan, &start.numbering, options, device, |job| match isolation {
        Some(isolation) => isolation.open(job),
        None => drivers.open(job),
    });
    let limit = driver_timeout.map(|timeout| (Instant::now(), timeout));
    let finished = opened.and_then(|driver| take_all_steps(plan, start, Box::new(driver), options, limit));
    finished.map_err(|error| match lack {
        Some(lack) => after_lack(lack, error),
        None => error,
    })
}

/// Takes every step but the dispatches.
pub(crate) fn execute_without_device(mut plan: Plan, options: &Options) -> Result<Finished, Error> {
    let start = Start::of(&plan);
    let backend =
        OnDriver::new(&mut plan, &start.numbering, options, None, |job| Ok(Box::new(MemoryOnly(job))))?;
    take_all_steps(plan, start, Box::new(backend), options, None)
}

fn one_line(error: &Error) -> String {
    match cause(error) {
        Cause::Plain(failure) => printable(failure.message.as_bytes()),
        Cause::Located(error) => {
            let lines = error
                .diagnostics()
                .iter()
                .map(|found| format!("{} (line {})", found.message(), found.location().line()));
            lines.collect()
        }
    }
}

/// The error of a driver that was to run what the executor lacks. Without any driver, the lack is what matters.
fn after_lack(lack: Error, error: Error) -> Error {
    match cause(&error) {
        Cause::Plain(failure) if failure.kind == FailureKind::NoDriver => {
            lack.note(format!("a driver might run it, but {}", one_line(&error)))
        }
        _ => error.note(format!("{}, so it went to a driver", one_line(&lack))),
    }
}

/// What a run needs of the parts of a plan that a backend takes away.
struct Start {
    api: Api,
    numbering: Numbering,
    /// For each dispatch.
    changeable: Vec<Vec<BufferId>>,
    diagnostics: Vec<Diagnostic>,
}

impl Start {
    fn of(plan: &Plan) -> Self {
        let mut diagnostics = Vec::new();
        for warning in plan.dispatches.iter().flat_map(|dispatch| dispatch.program.warnings()) {
            if !diagnostics.contains(warning) {
                diagnostics.push(warning.clone());
            }
        }
        let changeable = plan.dispatches.iter().map(Dispatch::changeable).collect();
        Self { api: plan.api(), numbering: Numbering::of(&plan.memory), changeable, diagnostics }
    }
}

/// `limit` is when the run started, and how long it may take.
fn take_all_steps(
    plan: Plan,
    start: Start,
    backend: Box<dyn Backend + '_>,
    options: &Options,
    limit: Option<(Instant, Duration)>,
) -> Result<Finished, Error> {
    let device = backend.description();
    let mut run = Run {
        limit,
        mirror: Mirror::new(backend, start.numbering, plan.memory, plan.addressed)?,
        changeable: start.changeable,
        expectations: plan.expectations,
        dispatch_count: 0,
        dispatched: Vec::new(),
        logged_bytes: 0,
        printed: String::new(),
        has_overflowed: false,
        findings: BTreeMap::new(),
        omitted_findings: 0,
        race_limit: None,
        is_deadlocked: false,
        unmet: BTreeMap::new(),
        stopped: None,
        last_writer: None,
    };
    run.take_steps(&plan.steps, None).map_err(|failure| failure.notes(device.caveats.clone()))?;

    let (memory, mut from_driver, probes) = run.mirror.finish()?;
    let mut printed = Vec::from_iter(run.printed.split_inclusive('\n').map(String::from));
    // On a driver, a kernel's `printf` is the driver's own.
    if start.api == Api::OpenCl {
        printed.append(&mut from_driver.output);
    }
    let mut warnings = [plan.warnings, device.caveats].concat();
    for line in from_driver.output.iter().chain(&from_driver.errors) {
        warnings.push(format!("the driver says: {}", line.trim_end()));
    }
    if run.unmet.len() == MAX_UNMET {
        warnings
            .push(format!("after {MAX_UNMET} expectations that were not met, no further one was compared"));
    }
    let buffers = NamedBuffers { scopes: plan.scopes, memory };
    let mut outcome = Outcome::new(buffers, probes, run.dispatched, printed, run.has_overflowed);
    outcome.dispatch_count = run.dispatch_count;
    outcome.is_traced = options.trace;
    outcome.findings = run.findings.into_values().flatten().collect();
    outcome.omitted_findings = run.omitted_findings;
    outcome.diagnostics = start.diagnostics;
    outcome.diagnostics.retain(|warning| !outcome.findings.iter().any(|finding| confirms(finding, warning)));
    outcome.device = printable(device.name.as_bytes());
    warnings.extend(unreached_watches(&outcome, options));
    outcome.warn(warnings);
    Ok(Finished {
        outcome,
        notes: Vec::new(),
        is_built_in: false,
        race_limit: run.race_limit,
        expectations: run.expectations.len(),
        has_missed_default: run.unmet.keys().any(|&position| run.expectations[position].is_default()),
        unmet: run.unmet.into_values().collect(),
        stopped: run.stopped,
        compared_with: None,
        subgroup_size: device.subgroup_size,
        last_writer: run.last_writer,
    })
}

/// Whether a finding shows the read that a check has warned of.
fn confirms(finding: &Finding, warning: &Diagnostic) -> bool {
    let is_there = |label: &Label| {
        (label.file(), label.line()) == (warning.location().file(), warning.location().line())
    };
    warning.code() == Check::UninitializedRead.name()
        && finding.check == Check::UndefinedValue
        && finding.diagnostic.related().iter().any(is_there)
}

struct Run<'r> {
    mirror: Mirror<'r>,
    changeable: Vec<Vec<BufferId>>,
    expectations: Vec<Box<dyn Expectation>>,
    /// The steps that need no device count toward the timeout too.
    limit: Option<(Instant, Duration)>,
    dispatch_count: usize,
    /// The dispatches that have logged a value or a print. All together have the room of one log.
    dispatched: Vec<Dispatched>,
    logged_bytes: usize,
    /// What a kernel's `printf` has printed on the executor.
    printed: String,
    has_overflowed: bool,
    /// A step that is repeated is reported once, by its position among the dispatches or the expectations.
    findings: BTreeMap<usize, Vec<Finding>>,
    unmet: BTreeMap<usize, Error>,
    omitted_findings: usize,
    race_limit: Option<RaceLimit>,
    /// Once one of these is set, no further step is taken.
    stopped: Option<Error>,
    is_deadlocked: bool,
    last_writer: Option<[u32; 3]>,
}

impl Run<'_> {
    /// `repetition` counts from 1.
    fn take_steps(&mut self, steps: &[Step], repetition: Option<u64>) -> Result<(), Failure> {
        for step in steps {
            if let Some((_, timeout)) = self.limit.filter(|(started, timeout)| started.elapsed() > *timeout) {
                self.stopped.get_or_insert_with(|| {
                    timed_out(timeout).note("if it is only slow, raise `--timeout`").into()
                });
            }
            if self.stopped.is_some() || self.is_deadlocked {
                break;
            }
            match step {
                Step::Write { at, bytes, mask } => {
                    for (offset, (old, &new)) in
                        self.mirror.edit(*at, bytes.len())?.iter_mut().zip(bytes).enumerate()
                    {
                        if mask.as_ref().is_none_or(|mask| mask[offset]) {
                            *old = new;
                        }
                    }
                }
                &Step::WriteAddress { at, target } => {
                    let address = self.mirror.address_of(target).to_le_bytes();
                    self.mirror.edit(at, address.len())?.copy_from_slice(&address);
                }
                &Step::Copy { from, to } => {
                    let bytes = self.mirror.fetch(from)?.to_vec();
                    self.mirror.edit(Pointer { buffer: to, offset: 0 }, bytes.len())?.copy_from_slice(&bytes);
                }
                &Step::Dispatch(position) => self.dispatch(position)?,
                &Step::Expect(position) => self.expect(position, repetition)?,
                Step::Repeat { count, steps } => {
                    for repetition in 1..=*count {
                        self.take_steps(steps, Some(repetition))?;
                        if self.stopped.is_some() || self.is_deadlocked {
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, position: usize) -> Result<(), Failure> {
        let logged = self.mirror.dispatch(position, &self.changeable[position])?;
        self.dispatch_count += 1;
        let is_one_of_several = self.changeable.len() > 1 || self.dispatch_count > 1;
        let note = is_one_of_several.then(|| format!("this was in dispatch {}", self.dispatch_count));
        self.is_deadlocked = has_deadlock(&logged.findings);
        let known = self.findings.entry(position).or_default();
        let earlier = known.len();
        for finding in logged.findings {
            let finding = Finding { dispatch: self.dispatch_count, position, ..finding };
            if !known[..earlier].iter().any(|known| finding.repeats(known)) {
                known.push(note.iter().cloned().fold(finding, Finding::note));
            }
        }
        self.omitted_findings = self.omitted_findings.max(logged.omitted_findings);
        self.race_limit = self.race_limit.or(logged.race_limit);
        self.stopped = logged.stopped.map(|error| note.into_iter().fold(error.into(), Error::note));
        self.last_writer = logged.last_writer.or(self.last_writer);
        let has_room_to_print = self.printed.len() + logged.printed.len() <= MAX_PRINTED_BYTES;
        self.has_overflowed |= logged.has_overflowed || !has_room_to_print;
        if has_room_to_print {
            self.printed += &logged.printed;
        }
        if logged.seen.is_empty() {
            return Ok(());
        }
        self.logged_bytes += logged.seen.iter().map(|seen| seen.bytes.len().max(4)).sum::<usize>();
        let has_room = self.dispatched.is_empty() || self.logged_bytes <= LOG_BYTES as usize;
        self.has_overflowed |= !has_room;
        if has_room {
            self.dispatched.push(Dispatched {
                number: self.dispatch_count,
                probes: position,
                seen: logged.seen,
            });
        }
        Ok(())
    }

    fn expect(&mut self, position: usize, repetition: Option<u64>) -> Result<(), Failure> {
        if self.unmet.len() == MAX_UNMET || self.unmet.contains_key(&position) {
            return Ok(());
        }
        let expectation = &self.expectations[position];
        for (buffer, range) in expectation.reads(&self.mirror.memory) {
            self.mirror.fetch_range(buffer, range)?;
        }
        if let Err(error) = expectation.check(&self.mirror.memory, &|pointer| self.mirror.address_of(pointer))
        {
            let error = match repetition {
                Some(repetition) => error.note(format!("this was in repetition {repetition}")),
                None => error,
            };
            self.unmet.insert(position, error);
        }
        Ok(())
    }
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
