//! The ways into a run: each makes a plan, and runs it.

use crate::Error;
use crate::compare::compare;
use crate::error::{Cause, FailureKind, cause};
use crate::inputs::plan_module;
use crate::options::{DispatchOptions, Options};
use crate::plan::{Finished, Plan, execute, execute_without_device};
use crate::program::Program;
use crate::variants::run_variants;
use spirv_asm_core::TargetEnv;
use spirv_asm_exec::{MAX_HISTORY_BYTES, RaceLimit};

/// Runs the first file, linked with the others.
pub fn run(
    files: &[(&str, &[u8])],
    dispatches: &[DispatchOptions],
    options: &Options,
) -> Result<Finished, Error> {
    run_plan(&|options| plan_module(files, dispatches, options), options)
}

/// The version that [`run`] gives a text which states none, unless that is the default.
pub fn chosen_version(
    files: &[(&str, &[u8])],
    entry: Option<&str>,
    options: &Options,
) -> Result<Option<TargetEnv>, Error> {
    Ok(Program::read(files, options.for_reading(entry))?.chosen_version())
}

/// For tests and fuzzing: as [`run`], but a dispatch changes nothing.
pub fn without_driver(
    files: &[(&str, &[u8])],
    dispatches: &[DispatchOptions],
    options: &Options,
) -> Result<Finished, Error> {
    execute_without_device(plan_module(files, dispatches, options)?, options)
}

/// Makes the same plan each time that it is called with the same options.
pub(crate) type MakePlan<'m> = dyn Fn(&Options) -> Result<Plan, Error> + 'm;

pub(crate) fn run_plan(make_plan: &MakePlan<'_>, options: &Options) -> Result<Finished, Error> {
    let run_once = |options: &Options| match options.compare {
        Some(leeway) => compare(make_plan, options, leeway),
        None => run_on_one_device(make_plan, options),
    };
    let mut finished = run_variants(&run_once, options)?;
    finished.outcome.warn(finished.race_limit.map(race_limit_warning));
    Ok(finished)
}

fn race_limit_warning(limit: RaceLimit) -> String {
    let reason = match limit {
        RaceLimit::Memory => format!("it has used up its {} GiB", MAX_HISTORY_BYTES >> 30),
        RaceLimit::Synchronization => {
            "too many invocations release and acquire through too many atomics".into()
        }
    };
    format!("the race detector has not looked at the whole run, since {reason}; try fewer workgroups")
}

/// A crash counts against a run only in a process of its own, so after one in a used process the plan is made and run again.
pub(crate) fn run_on_one_device(make_plan: &MakePlan<'_>, options: &Options) -> Result<Finished, Error> {
    let isolation = options.isolation.as_ref();
    execute(make_plan(options)?, options, isolation).or_else(|error| match cause(&error) {
        Cause::Plain(failure) if failure.kind == FailureKind::CrashInUsedProcess => {
            let mut finished =
                execute(make_plan(options)?, options, isolation.map(|isolation| isolation.alone()).as_ref())?;
            finished
                .outcome
                .warn([format!("{}, so this result is from a second run in a new process", failure.message)]);
            Ok(finished)
        }
        _ => Err(error),
    })
}
