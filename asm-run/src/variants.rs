//! `--schedules` and `--subgroup-size all`: runs a plan several times, and gathers what any of the runs shows.
//!
//! The buffers and the watched values are those of the first run.

use crate::Error;
use crate::error::{Failure, failure};
use crate::options::{BUILT_IN, DRIVER, DeviceChoice, Options};
use crate::plan::Finished;
use crate::value::{Leeway, disagreement};
use spirv_asm_exec::{DEFAULT_SUBGROUP_SIZE, MAX_SUBGROUP_SIZE};

/// Runs the plan once, as the options say.
type RunOnce<'r> = dyn Fn(&Options) -> Result<Finished, Error> + 'r;

pub(crate) fn run_variants(run_once: &RunOnce<'_>, options: &Options) -> Result<Finished, Error> {
    let has_other_orders = options.executor.seed != 0 || options.schedules > 1;
    if has_other_orders
        && matches!(options.device_choice(), DeviceChoice::Driver(_))
        && options.compare.is_none()
    {
        return Err(failure!(
            "a driver chooses its own schedule, so `--schedules` and `--seed` need the built-in executor"
        )
        .into());
    }
    let Some(leeway) = options.all_subgroup_sizes else { return run_schedules(run_once, options) };
    let on = |device: &str| {
        run_sizes(run_once, &Options { device: Some(device.into()), ..options.clone() }, leeway)
    };
    match options.device_choice() {
        // The sizes of two devices would differ in more than their size.
        DeviceChoice::Any => on(BUILT_IN)
            .or_else(|lack| if lack.is_unsupported() { on(DRIVER).map_err(|_| lack) } else { Err(lack) }),
        _ => run_sizes(run_once, options, leeway),
    }
}

fn run_schedules(run_once: &RunOnce<'_>, options: &Options) -> Result<Finished, Error> {
    let first_seed = options.executor.seed;
    let run_with = |seed| {
        let mut seeded = options.clone();
        seeded.executor.seed = seed;
        let mut finished = run_once(&seeded)?;
        for finding in &mut finished.outcome.findings {
            finding.seed = seed;
        }
        if options.schedules > 1 {
            finished.note_all(&format!("this was in the schedule that `--seed {seed}` repeats"));
        }
        Ok::<_, Error>(finished)
    };
    let mut all = run_with(first_seed)?;
    if !all.is_built_in && (options.schedules > 1 || first_seed != 0) {
        all.outcome
            .warn(["a driver chooses its own schedule, so `--schedules` and `--seed` have no effect".into()]);
        return Ok(all);
    }
    let mut differing = None;
    let mut count = 1;
    while count < options.schedules && all.has_ended() {
        let seed = first_seed.wrapping_add(count.into());
        let mut next = run_with(seed)?;
        if differing.is_none()
            && next.has_ended()
            && !differences(&all, &next, Leeway::Exact, ["", ""]).is_empty()
        {
            differing = Some(seed);
        }
        all.absorb(&mut next);
        count += 1;
    }
    if count > 1 {
        all.notes.push(match differing {
            Some(seed) => {
                format!("{count} schedules have run; `--seed {seed}` is the first that gives other buffers")
            }
            None if all.has_ended() => format!("{count} schedules have run, and give the same buffers"),
            None => format!("{count} schedules have run"),
        });
    }
    Ok(all)
}

fn run_sizes(run_once: &RunOnce<'_>, options: &Options, leeway: Leeway) -> Result<Finished, Error> {
    let others =
        (0..=MAX_SUBGROUP_SIZE.ilog2()).map(|power| 1 << power).filter(|&size| size != DEFAULT_SUBGROUP_SIZE);
    // The sizes that give one result, each with the first run that has given it.
    let mut results = Vec::<(Vec<u32>, Finished)>::new();
    let mut first_lack = None;
    for size in [DEFAULT_SUBGROUP_SIZE].into_iter().chain(others) {
        let mut finished =
            match run_schedules(run_once, &Options { subgroup_size: Some(size), ..options.clone() }) {
                Err(lack) if lack.is_unsupported() => {
                    first_lack.get_or_insert(lack);
                    continue;
                }
                finished => finished?,
            };
        for finding in &mut finished.outcome.findings {
            finding.subgroup_size = Some(size);
        }
        finished.note_all(&format!("this was with `--subgroup-size {size}`"));
        if let Some((_, first)) = results.first_mut() {
            first.absorb(&mut finished);
        }
        let is_same =
            |(_, earlier): &&mut (_, Finished)| differences(earlier, &finished, leeway, ["", ""]).is_empty();
        match results.iter_mut().find(is_same) {
            Some((sizes, _)) => sizes.push(size),
            None => results.push((vec![size], finished)),
        }
        if !results[0].1.has_ended() {
            return Ok(results.swap_remove(0).1);
        }
    }
    let mut results = results.into_iter();
    let Some((sizes, mut first)) = results.next() else {
        return Err(first_lack.expect("each size is run or lacking"));
    };
    let with = |sizes: &[u32]| format!("with subgroups of {}", listed(sizes));
    let lines = Vec::from_iter(results.flat_map(|(own_sizes, other)| {
        differences(&other, &first, leeway, [&with(&own_sizes), &with(&sizes)]).into_iter().take(1)
    }));
    match (&lines[..], &sizes[..]) {
        ([], [size]) => first.notes.push(format!("it runs only with subgroups of {size}")),
        ([], _) => first.notes.push(format!("the results are the same {}", with(&sizes))),
        _ => first.unmet.push(Failure::new("the results differ between subgroup sizes").notes(lines).into()),
    }
    Ok(first)
}

/// A line for each of the first numbers that differ. `sides` say which run is which.
fn differences(first: &Finished, second: &Finished, leeway: Leeway, sides: [&str; 2]) -> Vec<String> {
    let [ours, theirs] = [first, second].map(|finished| finished.outcome.buffers.outputs());
    let found = ours
        .iter()
        .zip(theirs)
        .filter_map(|((name, ours), (_, theirs))| disagreement(name, [*ours, theirs], sides, leeway));
    found.flat_map(|found| found.lines).collect()
}

/// Such as "8, 16 and 32".
fn listed(sizes: &[u32]) -> String {
    let mut sizes = sizes.to_vec();
    sizes.sort();
    match &Vec::from_iter(sizes.iter().map(u32::to_string))[..] {
        [earlier @ .., last] if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
        one => one.concat(),
    }
}

impl Finished {
    /// Adds a note to all that has gone wrong.
    fn note_all(&mut self, note: &str) {
        let findings = &mut self.outcome.findings;
        *findings = findings.drain(..).map(|finding| finding.note(note.into())).collect();
        self.unmet = self.unmet.drain(..).map(|error| error.note(note.into())).collect();
        self.stopped = self.stopped.take().map(|error| error.note(note.into()));
    }

    /// Takes from a later run what has gone wrong there and not here. Unmet expectations come from one run alone.
    fn absorb(&mut self, later: &mut Self) {
        let findings = &mut self.outcome.findings;
        for finding in later.outcome.findings.drain(..) {
            if !findings.iter().any(|earlier| finding.repeats(earlier)) {
                findings.retain(|earlier| !earlier.repeats(&finding));
                findings.push(finding);
            }
        }
        if self.unmet.is_empty() {
            self.unmet.append(&mut later.unmet);
            self.has_missed_default = later.has_missed_default;
        }
        self.stopped = self.stopped.take().or(later.stopped.take());
        self.race_limit = self.race_limit.or(later.race_limit);
        self.outcome.omitted_findings = self.outcome.omitted_findings.max(later.outcome.omitted_findings);
    }
}
