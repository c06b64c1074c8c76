//! Joins the flags of a file's common comments, of one case and of the command line into the options of a run.

use std::path::Path;

use super::args::{RunArgs, RunFlags};
use super::comments::Comments;
use crate::assemble::configured;
use crate::files;
use crate::report::{Reported, Reporter};
use spirv_asm_compile::Assembler;
use spirv_asm_run::command::{
    DispatchOptions, ExpectedValue, Input, Isolation, MAX_BYTES, Options, Origin, Setting,
};

/// The flags of one test, in layers of which each overrides those before it.
pub struct Layers {
    /// Each layer's flags for its own dispatches.
    layers: Vec<(Origin, Vec<RunFlags>)>,
}

impl Layers {
    /// `case` is a position among the file's cases.
    pub fn new(comments: &Comments, case: Option<usize>, args: &RunArgs) -> Self {
        let mut layers = vec![(Origin::File, comments.common.clone())];
        layers.extend(case.map(|case| (Origin::Case, comments.cases[case].1.clone())));
        for flags in layers.iter_mut().flat_map(|(_, dispatches)| dispatches).filter(|_| args.no_expect) {
            flags.expect.clear();
            flags.expect_finding.clear();
        }
        layers.push((Origin::CommandLine, vec![args.flags.clone()]));
        Self { layers }
    }

    /// All flags as one. Only those that hold for a whole run mean anything there.
    pub fn joined(&self) -> RunFlags {
        let all = self.layers.iter().flat_map(|(_, dispatches)| dispatches);
        all.fold(RunFlags::default(), |earlier, flags| flags.clone().or(earlier))
    }

    /// Whether the file's own comments expect anything.
    pub fn has_own_expectation(&self) -> bool {
        let own = self.layers.iter().filter(|(origin, _)| *origin != Origin::CommandLine);
        own.flat_map(|(_, dispatches)| dispatches)
            .any(|flags| !flags.expect.is_empty() || !flags.expect_finding.is_empty())
    }

    /// The first flags of a layer go around the dispatches so far: its values are set before the first, its expectations
    /// follow the last, and its sizes hold for all. Its further dispatches come after those.
    pub fn dispatches(&self, reporter: Reporter) -> Result<Vec<DispatchOptions>, Reported> {
        let mut values = Values { room_for_sets: MAX_BYTES, room_for_expected: MAX_BYTES, reporter };
        let mut dispatches = Vec::<DispatchOptions>::new();
        for (origin, own) in &self.layers {
            for (position, flags) in own.iter().enumerate() {
                let first = if position == 0 { 0 } else { dispatches.len() };
                dispatches.resize_with(dispatches.len().max(first + 1), Default::default);
                values.apply(flags, *origin, &mut dispatches[first..])?;
            }
        }
        Ok(dispatches)
    }
}

/// Reads the values of the form `@FILE`. Those that are set share one size limit, and so do those that are expected.
struct Values<'r> {
    room_for_sets: u64,
    room_for_expected: u64,
    reporter: Reporter<'r>,
}

impl Values<'_> {
    fn apply(
        &mut self,
        flags: &RunFlags,
        origin: Origin,
        dispatches: &mut [DispatchOptions],
    ) -> Result<(), Reported> {
        dispatches[0].buffers.retain(|(name, _)| flags.buffer.iter().all(|(later, _)| later != name));
        dispatches[0].buffers.extend(flags.buffer.iter().cloned());
        for (name, value) in &flags.set {
            let value = load(value, &mut self.room_for_sets, self.reporter)?;
            dispatches[0].sets.push(Setting { name: name.clone(), value, precedence: origin as usize });
        }
        for (name, value) in &flags.expect {
            let value = load(value, &mut self.room_for_expected, self.reporter)?;
            dispatches[dispatches.len() - 1].expectations.push(ExpectedValue {
                name: name.clone(),
                value,
                origin,
            });
        }
        for dispatch in dispatches {
            dispatch.entry = flags.entry.clone().or(dispatch.entry.take());
            dispatch.tolerance = flags.tolerance.or(dispatch.tolerance);
            dispatch.groups = flags.groups.or(dispatch.groups);
            dispatch.local = flags.local.or(dispatch.local);
        }
        Ok(())
    }
}

fn load(value: &str, room: &mut u64, reporter: Reporter) -> Result<Input, Reported> {
    let Some(path) = file_of(value) else { return Ok(Input::Text(value.into())) };
    let bytes = files::read_raw(path, *room).map_err(|error| reporter.error(error))?;
    *room -= bytes.len() as u64;
    Ok(Input::Bytes(bytes))
}

/// The path in a value of the form `@FILE`.
pub fn file_of(value: &str) -> Option<&Path> {
    value.strip_prefix('@').map(Path::new)
}

/// The options that hold for a whole run.
pub fn options(flags: &RunFlags, args: &RunArgs, isolation: &Isolation) -> Options {
    let mut isolation = isolation.clone();
    isolation.timeout = flags.timeout.unwrap_or(isolation.timeout);
    Options {
        assembler: configured(Assembler::new(), &args.reading),
        saved: flags.save.iter().map(|(name, _)| name.clone()).collect(),
        device: flags.device.clone(),
        subgroup_size: flags.subgroup_size,
        watch: flags.watch.clone(),
        trace: flags.trace,
        invocation: flags.invocation,
        unchecked: flags.unchecked,
        isolation: Some(isolation),
    }
}
