//! Joins the flags of a file's common comments, of one case and of the command line into the options of a run.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::Path;

use super::args::{RunArgs, RunFlags, SubgroupSize};
use super::comments::Comments;
use super::one_test::Shared;
use super::progress;
use crate::assemble::configured;
use crate::files;
use crate::report::{Reported, Reporter};
use spirv_asm_compile::Assembler;
use spirv_asm_core::Diagnostic;
use spirv_asm_run::command::{
    DispatchOptions, ExecutorOptions, ExpectedValue, Input, Leeway, MAX_BYTES, Options, Origin, Setting,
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
        if args.no_expect {
            for flags in layers.iter_mut().flat_map(|(_, dispatches)| dispatches) {
                flags.expect.clear();
                flags.expect_finding.clear();
            }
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
            .any(|flags| flags.compare || !flags.expect.is_empty() || !flags.expect_finding.is_empty())
    }

    /// Each layer's flags, with the positions of the dispatches that they hold for. The first flags of a layer hold for
    /// all dispatches so far, and each later one adds a dispatch.
    fn placed(&self) -> Vec<(Origin, &RunFlags, Range<usize>)> {
        let mut count = 1;
        let mut placed = Vec::new();
        for (origin, own) in &self.layers {
            placed.push((*origin, &own[0], 0..count));
            for flags in &own[1..] {
                placed.push((*origin, flags, count..count + 1));
                count += 1;
            }
        }
        placed
    }

    pub fn dispatches(&self, reporter: Reporter) -> Result<Vec<DispatchOptions>, Reported> {
        let mut values = Values { room_for_sets: MAX_BYTES, room_for_expected: MAX_BYTES, reporter };
        let mut dispatches = Vec::<DispatchOptions>::new();
        for (origin, flags, range) in self.placed() {
            dispatches.resize_with(range.end, Default::default);
            values.apply(flags, origin, &mut dispatches[range])?;
        }
        Ok(dispatches)
    }

    pub fn expected_findings(&self) -> Vec<ExpectedFinding> {
        self.placed()
            .into_iter()
            .flat_map(|(_, flags, range)| ExpectedFinding::all_of(flags, range))
            .collect()
    }
}

/// One `--expect-finding`.
pub struct ExpectedFinding {
    pub code: String,
    /// The positions of the dispatches of which one must have it, and any may.
    dispatches: Range<usize>,
}

impl ExpectedFinding {
    pub fn all_of(flags: &RunFlags, dispatches: Range<usize>) -> Vec<Self> {
        flags
            .expect_finding
            .iter()
            .map(|code| Self { code: code.clone(), dispatches: dispatches.clone() })
            .collect()
    }

    /// `dispatch` is `None` for a finding about the module itself.
    pub fn covers(&self, found: &Diagnostic, dispatch: Option<usize>) -> bool {
        self.code == found.code() && dispatch.is_none_or(|dispatch| self.dispatches.contains(&dispatch))
    }
}

/// Reads the values of the form `@FILE`. Those that are set share one size limit, and so do those that are expected.
struct Values<'r> {
    room_for_sets: u64,
    room_for_expected: u64,
    reporter: Reporter<'r>,
}

impl Values<'_> {
    /// A value is set before the first dispatch that sets that name, or else before the first of all. An expectation follows the last.
    fn apply(
        &mut self,
        flags: &RunFlags,
        origin: Origin,
        dispatches: &mut [DispatchOptions],
    ) -> Result<(), Reported> {
        dispatches[0].buffers.retain(|(name, _)| flags.buffer.iter().all(|(later, _)| later != name));
        dispatches[0].buffers.extend(flags.buffer.iter().cloned());
        let mut first_to_set = HashMap::new();
        for (position, dispatch) in dispatches.iter().enumerate().rev() {
            first_to_set.extend(dispatch.sets.iter().map(|setting| (setting.name.clone(), position)));
        }
        for (name, value) in &flags.set {
            let value = load(value, &mut self.room_for_sets, self.reporter)?;
            dispatches[first_to_set.get(name).copied().unwrap_or(0)].sets.push(Setting {
                name: name.clone(),
                value,
                precedence: origin as usize,
            });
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
    let bytes =
        files::read_raw(path, *room).map_err(|error| match error.is_too_large() && *room < MAX_BYTES {
            true => reporter.error(format_args!(
                "{} takes the values past their limit of 1 GiB together",
                path.display()
            )),
            false => reporter.error(error),
        })?;
    *room -= bytes.len() as u64;
    Ok(Input::Bytes(bytes))
}

/// The path in a value of the form `@FILE`.
pub fn file_of(value: &str) -> Option<&Path> {
    value.strip_prefix('@').map(Path::new)
}

/// The options that hold for a whole run.
pub fn options(flags: &RunFlags, Shared { args, isolation, is_suite, .. }: &Shared<'_>) -> Options {
    let mut isolation = isolation.clone();
    isolation.timeout = flags.timeout.unwrap_or(isolation.timeout);
    let leeway = flags.tolerance.map_or(Leeway::Exact, Leeway::Floats);
    Options {
        assembler: flags
            .allow
            .iter()
            .copied()
            .fold(configured(Assembler::new(), &args.reading), Assembler::allow),
        saved: flags.save.iter().map(|(name, _)| name.clone()).collect(),
        device: flags.device.clone(),
        subgroup_size: if let Some(SubgroupSize::Exactly(size)) = flags.subgroup_size {
            Some(size)
        } else {
            None
        },
        all_subgroup_sizes: (flags.subgroup_size == Some(SubgroupSize::All)).then_some(leeway),
        schedules: flags.schedules.map_or(1, NonZeroU32::get),
        watch: flags.watch.clone(),
        trace: flags.trace,
        invocation: flags.invocation,
        unchecked: flags.unchecked,
        isolation: Some(isolation),
        compare: flags.compare.then_some(leeway),
        executor: ExecutorOptions {
            seed: flags.seed.unwrap_or(0),
            threads: args.suite.jobs,
            // A suite counts its tests instead.
            progress: (!is_suite && io::stderr().is_terminal()).then_some(progress::show),
            ..ExecutorOptions::default()
        },
    }
}
