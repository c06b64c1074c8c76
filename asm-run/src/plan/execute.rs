//! Takes the steps of a plan on a device, and gathers what they show.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::ops::Range;
use std::time::Instant;

use super::mirror::Mirror;
use super::prepare::{Numbering, Prepared, prepare};
use super::{Expectation, Plan, Pointer, Step};
use crate::driver::{Device, Drivers, Isolation, Job};
use crate::error::{Failure, failure};
use crate::inputs::NamedBuffers;
use crate::options::Options;
use crate::outcome::Dispatched;
use crate::program::{Api, LOG_BYTES};
use crate::{Error, Outcome};

/// A run stops comparing after this many unmet expectations, since each costs a pass over its file to be shown.
const MAX_UNMET: usize = 20;

/// A run that has come to its end.
pub struct Finished {
    /// The buffers, and the values that were watched.
    pub outcome: Outcome,
    /// What the checks have found while it ran: by the position of a dispatch, its first indexes out of bounds.
    pub findings: BTreeMap<usize, Error>,
    /// How many expectations it has.
    pub expectations: usize,
    /// An error for each expectation that was not met.
    pub unmet: Vec<Error>,
    /// Whether one of those expectations was a default.
    pub has_missed_default: bool,
}

/// Runs a plan in this process, or in a child if `isolation` is given.
pub(crate) fn execute(
    plan: Plan,
    options: &Options,
    isolation: Option<&Isolation>,
) -> Result<Finished, Error> {
    let drivers = Drivers::default();
    execute_on(plan, options, isolation, |job| match isolation {
        Some(isolation) => isolation.open(job),
        None => drivers.open(job),
    })
}

/// Takes every step but the dispatches.
pub(crate) fn execute_without_device(plan: Plan, options: &Options) -> Result<Finished, Error> {
    execute_on(plan, options, None, |job| Ok(Box::new(MemoryOnly(job))))
}

fn execute_on<'d>(
    mut plan: Plan,
    options: &Options,
    isolation: Option<&Isolation>,
    open: impl FnOnce(Job) -> Result<Box<dyn Device + 'd>, Failure>,
) -> Result<Finished, Error> {
    let mut diagnostics = Vec::new();
    for warning in plan.dispatches.iter().flat_map(|dispatch| dispatch.program.warnings()) {
        if !diagnostics.contains(warning) {
            diagnostics.push(warning.clone());
        }
    }
    let numbering = Numbering::of(&plan.memory);
    let (job, prepared) = prepare(&mut plan, &numbering, options)?;
    let api = job.api;
    let device = open(job)?;
    let caveats = device.caveats();
    let mut run = Run {
        limit: isolation.map(|isolation| (isolation, Instant::now())),
        mirror: Mirror::new(device, numbering, plan.memory, plan.addressed)?,
        prepared,
        expectations: plan.expectations,
        dispatch_count: 0,
        dispatched: Vec::new(),
        logged_bytes: 0,
        has_overflowed: false,
        findings: BTreeMap::new(),
        unmet: BTreeMap::new(),
    };
    run.take_steps(&plan.steps, None).map_err(|failure| failure.notes(caveats.clone()))?;

    let (memory, mut from_driver) = run.mirror.finish()?;
    // A kernel's `printf` is the driver's own.
    let printed = if api == Api::OpenCl { mem::take(&mut from_driver.output) } else { Vec::new() };
    let mut warnings = [plan.warnings, caveats].concat();
    for line in from_driver.output.iter().chain(&from_driver.errors) {
        warnings.push(format!("the driver says: {}", line.trim_end()));
    }
    if run.unmet.len() == MAX_UNMET {
        warnings
            .push(format!("after {MAX_UNMET} expectations that were not met, no further one was compared"));
    }
    let buffers = NamedBuffers { scopes: plan.scopes, memory };
    let probes = run.prepared.into_iter().map(|kept| kept.instrumented.probes).collect();
    let mut outcome = Outcome::new(buffers, probes, run.dispatched, printed, run.has_overflowed);
    outcome.dispatch_count = run.dispatch_count;
    outcome.is_traced = options.trace;
    outcome.diagnostics = diagnostics;
    warnings.extend(unreached_watches(&outcome, options));
    outcome.warn(warnings);
    Ok(Finished {
        outcome,
        findings: run.findings,
        expectations: run.expectations.len(),
        has_missed_default: run.unmet.keys().any(|&position| run.expectations[position].is_default()),
        unmet: run.unmet.into_values().collect(),
    })
}

struct Run<'r> {
    mirror: Mirror<'r>,
    prepared: Vec<Prepared>,
    expectations: Vec<Box<dyn Expectation>>,
    /// The steps that need no device count toward the timeout too.
    limit: Option<(&'r Isolation, Instant)>,
    dispatch_count: usize,
    /// The dispatches that have logged a value or a print. All together have the room of one log.
    dispatched: Vec<Dispatched>,
    logged_bytes: usize,
    has_overflowed: bool,
    /// A step that is repeated is reported once, by its position among the dispatches or the expectations.
    findings: BTreeMap<usize, Error>,
    unmet: BTreeMap<usize, Error>,
}

impl Run<'_> {
    /// `repetition` counts from 1.
    fn take_steps(&mut self, steps: &[Step], repetition: Option<u64>) -> Result<(), Failure> {
        for step in steps {
            if let Some((isolation, _)) =
                self.limit.filter(|(isolation, started)| started.elapsed() > isolation.timeout)
            {
                return Err(isolation.timed_out());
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
                    }
                }
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, position: usize) -> Result<(), Failure> {
        let prepared @ Prepared { instrumented, .. } = &self.prepared[position];
        self.mirror.dispatch(prepared)?;
        self.dispatch_count += 1;
        let Some(log) = instrumented.log else { return Ok(()) };
        let logged = instrumented.read_log(&self.mirror.take_log(log.size)?);
        if let Some(faults) = logged.faults.map(Error::from) {
            let is_one_of_several = self.prepared.len() > 1 || self.dispatch_count > 1;
            let note = format!("this was in dispatch {}", self.dispatch_count);
            self.findings.entry(position).or_insert(if is_one_of_several {
                faults.note(note)
            } else {
                faults
            });
        }
        if logged.seen.is_empty() {
            return Ok(());
        }
        self.logged_bytes += logged.seen.iter().map(|seen| seen.bytes.len().max(4)).sum::<usize>();
        let has_room = self.dispatched.is_empty() || self.logged_bytes <= LOG_BYTES as usize;
        self.has_overflowed |= logged.has_overflowed || !has_room;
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

/// A device that holds buffers and runs nothing. The buffer at position N has the address N + 1 times 2^32.
struct MemoryOnly(Job);

impl Device for MemoryOnly {
    fn name(&self) -> String {
        "no device".into()
    }

    fn address(&mut self, buffer: usize) -> Result<u64, Failure> {
        Ok((buffer as u64 + 1) << 32)
    }

    fn write(&mut self, position: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        let buffer = &mut self.0.buffers[position];
        buffer.bytes.resize(buffer.size as usize, 0);
        let place = buffer.bytes.get_mut(offset as usize..offset as usize + bytes.len());
        place
            .map(|place| place.copy_from_slice(bytes))
            .ok_or_else(|| failure!("a write lies outside buffer {position}"))
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        Ok(self.0.buffers[buffer].bytes.iter().skip(range.start).take(range.len()).copied().collect())
    }

    fn dispatch(&mut self, _: usize, _: [u32; 3]) -> Result<(), Failure> {
        Ok(())
    }
}
