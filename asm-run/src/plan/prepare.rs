//! Turns a plan's dispatches into a job for a driver: it adds the code that looks inside each module, and numbers the buffers.

use std::collections::HashSet;
use std::mem;

use super::{BufferId, Dispatch, Memory, Plan};
use crate::Error;
use crate::driver::{Binding, Buffer, Job, Pipeline, without_trailing_zeros};
use crate::error::{Failure, failure};
use crate::options::Options;
use crate::program::{
    Api, ArgumentPassing, Delivery, Instrumented, Launch, LogBuffer, VariableExtent, Watching,
};

/// The log numbers the invocations, and counts their faults, in 32 bits.
const MAX_INVOCATIONS: u64 = 1 << 31;

/// The position in a job of each buffer of a plan. The log comes after them all.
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

/// What the host keeps of a dispatch.
pub(super) struct Prepared {
    pub instrumented: Instrumented,
    /// Its position in the job.
    pub pipeline: usize,
    pub groups: [u32; 3],
    /// The buffers that it may change through its bindings. `NonWritable` ones count, since a module may break that promise.
    pub changeable: Vec<BufferId>,
}

/// Moves the dispatches and the contents of the buffers out of the plan.
pub(super) fn prepare(
    plan: &mut Plan,
    numbering: &Numbering,
    options: &Options,
) -> Result<(Job, Vec<Prepared>), Error> {
    let dispatches = mem::take(&mut plan.dispatches);
    let api = dispatches.first().map_or(Api::Vulkan, |dispatch| dispatch.program.api());
    let sizes = dispatches.iter().map(count_invocations).collect::<Result<Vec<_>, _>>()?;
    refuse_absent_invocation(&sizes, options.invocation)?;
    let watches = share_out_watches(&dispatches, &options.watch)?;
    let mut pipelines = Vec::<Pipeline>::new();
    let mut prepared = Vec::new();
    for ((dispatch, invocations), ids) in dispatches.into_iter().zip(sizes).zip(&watches) {
        if plan.addressed.is_empty() {
            dispatch.program.refuse_address_accesses()?;
        }
        let watching = Watching {
            ids,
            traces: options.trace,
            invocation: options.invocation,
            checks_bounds: !options.unchecked,
        };
        prepared.push(prepare_dispatch(
            dispatch,
            invocations,
            watching,
            &plan.memory,
            numbering,
            &mut pipelines,
        )?);
    }

    let mut buffers = Vec::new();
    for &(buffer, size) in &numbering.buffers {
        let mut bytes = mem::take(&mut plan.memory[buffer]);
        bytes.truncate(without_trailing_zeros(&bytes).len());
        buffers.push(Buffer { bytes, size: size as u64, has_address: plan.addressed.contains(&buffer) });
    }
    if prepared.iter().any(|kept| kept.instrumented.log.is_some()) {
        buffers.push(Buffer { bytes: Vec::new(), size: 0, has_address: false });
    }
    // This sizes the log, and adds the spare room after a kernel's arguments.
    for bound in pipelines.iter().flat_map(|pipeline| &pipeline.bindings) {
        let buffer = &mut buffers[bound.buffer];
        buffer.size = buffer.size.max(bound.size);
    }
    let requirements = mem::take(&mut plan.requirements);
    Ok((
        Job {
            api,
            device: options.device.clone(),
            requirements,
            accepts_caveats: plan.accepts_caveats,
            buffers,
            pipelines,
        },
        prepared,
    ))
}

fn prepare_dispatch(
    dispatch: Dispatch,
    invocations: [u32; 3],
    watching: Watching<'_>,
    memory: &Memory,
    numbering: &Numbering,
    pipelines: &mut Vec<Pipeline>,
) -> Result<Prepared, Error> {
    let Dispatch { program, groups, local, dimensions, subgroups, inputs } = dispatch;
    let dimensions = count_dimensions(invocations, dimensions)?;
    let entry = program.entry_name();
    let extents = Vec::from_iter(inputs.iter().map(|(variable, ranges)| {
        let size = ranges.iter().map(|range| range.size_in(memory)).max().unwrap_or(0);
        (variable, VariableExtent { buffers: ranges.len() as u64, size })
    }));
    let mut instrumented = program.instrument(watching, Launch { invocations, extents: &extents })?;

    let mut bindings = Vec::new();
    let mut changeable = Vec::new();
    let mut descriptors = HashSet::new();
    for (variable, ranges) in &inputs {
        let delivery = variable.delivery;
        if matches!(delivery, Delivery::Descriptor { set, binding, .. } if !descriptors.insert((set, binding)))
        {
            continue;
        }
        for range in ranges {
            let size = match delivery.passing() {
                Some(ArgumentPassing::Buffer | ArgumentPassing::Local) => {
                    instrumented.size_with_spare_room(range.size_in(memory))
                }
                _ => range.size_in(memory),
            };
            let buffer = numbering.position(range.buffer);
            bindings.push(Binding {
                delivery,
                buffer,
                offset: range.offset,
                dynamic_offset: range.dynamic_offset,
                size,
            });
            if delivery.is_storage() {
                changeable.push(range.buffer);
            }
        }
    }
    if let Some(LogBuffer { delivery, size }) = instrumented.log {
        bindings.push(Binding { delivery, buffer: numbering.log(), offset: 0, dynamic_offset: None, size });
    }
    let words = mem::take(&mut instrumented.words);
    let needs = instrumented.needs.clone();
    let pipeline =
        Pipeline { words, entry, needs, most_groups: groups, local, dimensions, subgroups, bindings };
    Ok(Prepared { instrumented, pipeline: add_pipeline(pipelines, pipeline), groups, changeable })
}

/// Returns its position. Dispatches that differ only in their groups share one pipeline.
fn add_pipeline(pipelines: &mut Vec<Pipeline>, pipeline: Pipeline) -> usize {
    let Some(position) = pipelines.iter().position(|earlier| earlier.differs_only_in_groups(&pipeline))
    else {
        pipelines.push(pipeline);
        return pipelines.len() - 1;
    };
    let most_groups = &mut pipelines[position].most_groups;
    *most_groups = [0, 1, 2].map(|axis| most_groups[axis].max(pipeline.most_groups[axis]));
    position
}

/// For each dispatch, the watched ids that it has. Each id must be in one of them.
fn share_out_watches(dispatches: &[Dispatch], ids: &[String]) -> Result<Vec<Vec<String>>, Error> {
    if dispatches.len() == 1 {
        return Ok(vec![ids.to_vec()]);
    }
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
