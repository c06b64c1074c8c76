//! `--compare`: runs a plan on a driver and on the executor, and finds where the two part.
//!
//! If their buffers differ, both run again with a trace. The executor runs one operation at a time, so of all values that
//! differ, the one that it computed first cannot be a consequence of another.

use std::collections::HashMap;

use crate::error::{Failure, FailureKind, failure};
use crate::options::{BUILT_IN, DRIVER, DeviceChoice, Options};
use crate::plan::Finished;
use crate::run::{MakePlan, run_on_one_device};
use crate::value::{Leeway, View, disagreement, one_line};
use crate::{Error, Outcome, Watched};
use spirv_asm_core::diagnostic::{Code, Message, quoted};

const NOT_ALWAYS_A_BUG: &str = "the driver has a bug, unless the specification leaves this open, as it does for undefined values, races, the order of atomics, denormals and the last bits of many floats; `--tolerance` allows for those bits";

/// Returns the executor's run, with each difference as an expectation that is not met.
pub(crate) fn compare(
    make_plan: &MakePlan<'_>,
    options: &Options,
    leeway: Leeway,
) -> Result<Finished, Error> {
    if !options.watch.is_empty() {
        make_plan(options)?.check_watches(&options.watch)?;
    }
    let device = match options.device_choice() {
        DeviceChoice::Driver(Some(device)) => device,
        _ => DRIVER.into(),
    };
    let driver = Options { device: Some(device), watch: Vec::new(), trace: false, ..options.clone() };
    let on_driver = run_on_one_device(make_plan, &driver)?;
    if let Some(timeout) = on_driver.stopped {
        return Err(timeout);
    }
    let subgroup_size = options.subgroup_size.or(on_driver.subgroup_size);
    let executor = Options { device: Some(BUILT_IN.into()), subgroup_size, ..options.clone() };
    let mut finished = run_on_one_device(make_plan, &executor)?;
    if !finished.has_ended() {
        return Ok(finished);
    }

    let mut differences = Vec::<Error>::new();
    let mut first_byte = None;
    let outputs = finished.outcome.buffers.outputs();
    if outputs.is_empty() {
        return Err(failure!("the run writes no buffer, so there is nothing to compare")
            .of_kind(FailureKind::Unsupported)
            .into());
    }
    for ((name, ours), (_, theirs)) in outputs.iter().zip(on_driver.outcome.buffers.outputs()) {
        if let Some(found) = disagreement(name, [*ours, theirs], ["on the executor", "on the driver"], leeway)
        {
            first_byte = first_byte.or(found.first.and_then(|first| byte_of(&finished.outcome, first)));
            let message =
                format!("`{name}` differs between the built-in executor and {}", on_driver.outcome.device());
            differences.push(Failure::new(message).notes(found.lines).into());
        }
    }
    if !differences.is_empty() {
        let search = Search { make_plan, executor, driver, leeway };
        differences.push(search.first_difference(first_byte).unwrap_or_else(|error| {
            error.note("this happened in the trace that looks for the first value that differs".into())
        }));
    }
    finished.expectations += 1;
    finished.unmet.append(&mut differences);
    finished.compared_with = Some(on_driver.outcome.device);
    Ok(finished)
}

/// The position of a scalar's buffer among all, and the scalar's first byte.
fn byte_of(outcome: &Outcome, scalar: View<'_>) -> Option<(usize, u32)> {
    let View::Part { bytes, offset, .. } = scalar else { return None };
    let mut buffers = outcome.buffers.memory.groups.iter().flatten();
    Some((buffers.position(|buffer| buffer.as_ptr() == bytes.as_ptr())?, offset as u32))
}

struct Search<'s> {
    make_plan: &'s MakePlan<'s>,
    executor: Options,
    driver: Options,
    leeway: Leeway,
}

impl Search<'_> {
    /// Returns the error that shows it. If the trace of all invocations is too long, it follows the one that wrote `first_byte`.
    fn first_difference(&self, first_byte: Option<(usize, u32)>) -> Result<Error, Error> {
        let mut invocation = self.executor.invocation;
        let mut options = Options { trace: true, watch: Vec::new(), ..self.executor.clone() };
        options.executor.watched_byte = first_byte;
        let mut ours = run_on_one_device(self.make_plan, &options)?;
        if ours.outcome.has_overflowed() && invocation.is_none() && ours.last_writer.is_some() {
            invocation = ours.last_writer;
            ours = run_on_one_device(self.make_plan, &Options { invocation, ..options.clone() })?;
        }
        let theirs =
            run_on_one_device(self.make_plan, &Options { trace: true, invocation, ..self.driver.clone() })?;
        let is_complete =
            !ours.outcome.has_overflowed() && !theirs.outcome.has_overflowed() && ours.has_ended();
        let Some((ours, theirs)) = self.earliest(&ours.outcome, &theirs.outcome) else {
            let reason = match (is_complete, invocation) {
                (false, _) => "the trace is too long for its log; a smaller input or `--invocation` may help".into(),
                (true, Some([x, y, z])) => format!("only invocation {x},{y},{z} was traced; `--invocation` chooses another"),
                (true, None) => "the difference may be in a store or in a value too large to trace, or tracing has changed what the driver does".into(),
            };
            return Ok(failure!("no traced value differs").note(reason).into());
        };

        let [x, y, z] = ours.invocation();
        let name = quoted(ours.id().as_bytes());
        let message = if ours.seen.probe == theirs.seen.probe {
            let [ours, theirs] = [ours, theirs].map(|watched| one_line(watched.view()));
            Message::new(format!("the first value that differs is {name}, in invocation {x},{y},{z}"))
                .label(format!("{ours} on the executor, and {theirs} on the driver"))
        } else {
            Message::new(format!(
                "invocation {x},{y},{z} takes another branch on the driver, though no value differs before"
            ))
            .label("the executor comes here")
            .related(theirs.probe.span, "the driver comes here")
        };
        let plan = (self.make_plan)(&options)?;
        let program = &plan.dispatches[ours.probes].program;
        let error =
            Error::from(program.error(Code::DEVICES_DIFFER, ours.probe.span, message.help(NOT_ALWAYS_A_BUG)));
        Ok(if plan.dispatches.len() > 1 {
            error.note(format!("this was in dispatch {}", ours.dispatch()))
        } else {
            error
        })
    }

    /// The first pair of values that differ, in the order in which the executor ran.
    fn earliest<'o>(&self, ours: &'o Outcome, theirs: &'o Outcome) -> Option<(Watched<'o>, Watched<'o>)> {
        let key = |watched: &Watched<'_>| (watched.dispatch(), watched.invocation());
        let [ours, theirs] = [ours, theirs].map(|outcome| Vec::from_iter(outcome.watched()));
        let on_driver: HashMap<_, _> =
            theirs.chunk_by(|a, b| key(a) == key(b)).map(|trace| (key(&trace[0]), trace)).collect();
        let differ = |(ours, theirs): &(Watched<'_>, Watched<'_>)| {
            ours.seen.probe != theirs.seen.probe
                || disagreement("", [ours.view(), theirs.view()], ["", ""], self.leeway).is_some()
        };
        let firsts = ours.chunk_by(|a, b| key(a) == key(b)).filter_map(|trace| {
            trace.iter().copied().zip(on_driver.get(&key(&trace[0]))?.iter().copied()).find(differ)
        });
        firsts.min_by_key(|(ours, _)| (ours.dispatch(), ours.seen.turn))
    }
}
