//! What runs the dispatches of a plan, and what the executor and a driver both need to know of them.

use std::ops::Range;

use super::{BufferId, Dispatch, Memory, Plan};
use crate::Error;
use crate::driver::{Description, DriverOutput};
use crate::error::{Failure, failure};
use crate::options::Options;
use crate::program::{Logged, Probe, Watching};

/// It holds the buffers, by their positions in a [`Numbering`]. Each call has ended, and its effects are visible, when it returns.
pub(super) trait Backend {
    fn description(&self) -> Description;

    /// The buffer must be among [`Plan::addressed`].
    fn address(&mut self, buffer: usize) -> Result<u64, Failure>;

    /// The bytes must lie within the buffer.
    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure>;

    /// The range must lie within the buffer. The result may lack trailing zeros.
    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure>;

    /// By its position in [`Plan::dispatches`].
    fn dispatch(&mut self, position: usize) -> Result<Logged, Failure>;

    /// Ends a run that has not failed. Also returns the probes of each dispatch.
    fn close(self: Box<Self>) -> Result<(DriverOutput, Vec<Vec<Probe>>), Failure>;
}

/// The log numbers the invocations, and counts their faults, in 32 bits.
const MAX_INVOCATIONS: u64 = 1 << 31;

/// The position of each buffer of a plan among all. A driver's log comes after them.
pub(super) struct Numbering {
    /// For each group, the position of its first buffer.
    starts: Vec<usize>,
    /// For each position, the buffer and its size.
    pub buffers: Vec<(BufferId, usize)>,
}

impl Numbering {
    pub fn of(memory: &Memory) -> Self {
        let mut numbering = Self { starts: Vec::new(), buffers: Vec::new() };
        for group in 0..memory.groups.len() {
            numbering.starts.push(numbering.buffers.len());
            numbering.buffers.extend(memory.buffers_of(group).map(|buffer| (buffer, memory[buffer].len())));
        }
        numbering
    }

    pub fn position(&self, buffer: BufferId) -> usize {
        self.starts[buffer.group] + buffer.index
    }

    pub fn log(&self) -> usize {
        self.buffers.len()
    }
}

/// What follows from a dispatch and the options, on any device.
pub(super) struct Checked {
    /// In each dimension.
    pub invocations: [u32; 3],
    /// A kernel's `WorkDim`.
    pub dimensions: u32,
    /// The watched ids that it has.
    ids: Vec<String>,
}

impl Checked {
    /// For each dispatch. It fails for what no device could run.
    pub fn all(plan: &Plan, options: &Options) -> Result<Vec<Self>, Error> {
        let sizes = plan.dispatches.iter().map(count_invocations).collect::<Result<Vec<_>, _>>()?;
        refuse_absent_invocation(&sizes, options.invocation)?;
        let watches = match plan.dispatches.len() {
            1 => vec![options.watch.clone()],
            _ => share_out_watches(&plan.dispatches, &options.watch)?,
        };
        let mut all = Vec::new();
        for ((dispatch, invocations), ids) in plan.dispatches.iter().zip(sizes).zip(watches) {
            if plan.addressed.is_empty() {
                dispatch.program.refuse_address_accesses()?;
            }
            all.push(Self {
                invocations,
                dimensions: count_dimensions(invocations, dispatch.dimensions)?,
                ids,
            });
        }
        Ok(all)
    }

    pub fn watching(&self, options: &Options) -> Watching<'_> {
        Watching {
            ids: &self.ids,
            traces: options.trace,
            invocation: options.invocation,
            is_checked: !options.unchecked,
        }
    }
}

/// For each dispatch, the watched ids that it has. Each id must be in one of them.
pub(super) fn share_out_watches(dispatches: &[Dispatch], ids: &[String]) -> Result<Vec<Vec<String>>, Error> {
    let mut shared_out = vec![Vec::new(); dispatches.len()];
    for id in ids {
        let mut errors = Vec::new();
        for (dispatch, own) in dispatches.iter().zip(&mut shared_out) {
            match dispatch.program.check_watch(id) {
                Ok(()) => own.push(id.clone()),
                Err(error) => errors.push(error),
            }
        }
        if errors.len() == dispatches.len()
            && let Some(error) = errors.pop()
        {
            return Err(error.into());
        }
    }
    Ok(shared_out)
}

/// A kernel has the dimensions that were asked for, and at least those up to the last with several invocations.
fn count_dimensions(invocations: [u32; 3], least: Option<u32>) -> Result<u32, Failure> {
    let used = invocations.iter().rposition(|&count| count > 1).map_or(1, |last| last as u32 + 1);
    match least.unwrap_or(1) {
        least @ 1..=3 => Ok(used.max(least)),
        other => Err(failure!("a run has one to three dimensions, not {other}")),
    }
}

fn count_invocations(Dispatch { groups, local, .. }: &Dispatch) -> Result<[u32; 3], Failure> {
    let counts = [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(local[axis]));
    let [width, height, depth] = counts;
    match counts.into_iter().fold(1, u64::saturating_mul) {
        0 => Err(Failure::new("a run needs at least one workgroup and one invocation in each dimension")),
        MAX_INVOCATIONS.. => Err(failure!(
            "{width} by {height} by {depth} invocations are past the limit of {}",
            MAX_INVOCATIONS - 1
        )),
        _ => Ok(counts.map(|count| count as u32)),
    }
}

/// The invocation that is watched must be in one of the dispatches.
fn refuse_absent_invocation(sizes: &[[u32; 3]], watched: Option<[u32; 3]>) -> Result<(), Failure> {
    if let Some((id @ [x, y, z], [width, height, depth])) = watched.zip(sizes.last())
        && sizes.iter().all(|size| (0..3).any(|axis| id[axis] >= size[axis]))
    {
        return Err(failure!(
            "there is no invocation {x},{y},{z}: this run has {width} by {height} by {depth}"
        )
        .note("`--groups` says how many workgroups run"));
    }
    Ok(())
}
