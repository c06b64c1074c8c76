//! Runs a plan's dispatches on a driver. It makes a job of them, with the code that looks inside each module.

use std::collections::HashSet;
use std::mem;
use std::ops::Range;

use super::backend::{Backend, Checked, Numbering};
use super::{Dispatch, Memory, Plan};
use crate::Error;
use crate::driver::{
    Binding, Buffer, Description, Device, DriverOutput, Job, Pipeline, without_trailing_zeros,
};
use crate::error::{Failure, failure};
use crate::options::Options;
use crate::program::{
    ArgumentPassing, Delivery, Instrumented, Launch, LogBuffer, Logged, Probe, VariableExtent, Watching,
};

/// What the host keeps of a dispatch.
struct Prepared {
    instrumented: Instrumented,
    /// Its position in the job.
    pipeline: usize,
    groups: [u32; 3],
}

pub(super) struct OnDriver<'d> {
    device: Box<dyn Device + 'd>,
    prepared: Vec<Prepared>,
    /// The log's position among the buffers, and how many of its bytes the last dispatch has left in use.
    log: usize,
    log_length: usize,
}

impl<'d> OnDriver<'d> {
    /// Moves the dispatches and the contents of the buffers out of the plan. `device` is the user's choice.
    pub fn new(
        plan: &mut Plan,
        numbering: &Numbering,
        options: &Options,
        device: Option<String>,
        open: impl FnOnce(Job) -> Result<Box<dyn Device + 'd>, Failure>,
    ) -> Result<Self, Error> {
        let (job, prepared) = prepare(plan, numbering, options, device)?;
        Ok(Self { device: open(job)?, prepared, log: numbering.log(), log_length: 0 })
    }
}

impl Backend for OnDriver<'_> {
    fn description(&self) -> Description {
        self.device.description()
    }

    fn address(&mut self, buffer: usize) -> Result<u64, Failure> {
        self.device.address(buffer)
    }

    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.device.write(buffer, offset, bytes)
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        self.device.read(buffer, range)
    }

    fn dispatch(&mut self, position: usize) -> Result<Logged, Failure> {
        if self.log_length > 0 {
            self.device.write(self.log, 0, &vec![0; mem::take(&mut self.log_length)])?;
        }
        let Prepared { instrumented, pipeline, groups } = &self.prepared[position];
        self.device.dispatch(*pipeline, *groups)?;
        let Some(log) = instrumented.log else { return Ok(Logged::default()) };
        let bytes = self.device.read(self.log, 0..log.size as usize)?;
        self.log_length = bytes.len();
        Ok(instrumented.read_log(&bytes))
    }

    fn close(self: Box<Self>) -> Result<(DriverOutput, Vec<Vec<Probe>>), Failure> {
        Ok((self.device.close()?, self.prepared.into_iter().map(|kept| kept.instrumented.probes).collect()))
    }
}

fn prepare(
    plan: &mut Plan,
    numbering: &Numbering,
    options: &Options,
    device: Option<String>,
) -> Result<(Job, Vec<Prepared>), Error> {
    let api = plan.api();
    let all_checked = Checked::all(plan, options)?;
    let mut pipelines = Vec::<Pipeline>::new();
    let mut prepared = Vec::new();
    for (dispatch, checked) in mem::take(&mut plan.dispatches).into_iter().zip(&all_checked) {
        let watching = checked.watching(options);
        prepared.push(prepare_dispatch(
            dispatch,
            checked,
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
        Job { api, device, requirements, accepts_caveats: plan.accepts_caveats, buffers, pipelines },
        prepared,
    ))
}

fn prepare_dispatch(
    dispatch: Dispatch,
    &Checked { invocations, dimensions, .. }: &Checked,
    watching: Watching<'_>,
    memory: &Memory,
    numbering: &Numbering,
    pipelines: &mut Vec<Pipeline>,
) -> Result<Prepared, Error> {
    let Dispatch { program, groups, local, subgroups, inputs, .. } = dispatch;
    let entry = program.entry_name();
    let extents = Vec::from_iter(inputs.iter().map(|(variable, ranges)| {
        let size = ranges.iter().map(|range| range.size_in(memory)).max().unwrap_or(0);
        (variable, VariableExtent { buffers: ranges.len() as u64, size })
    }));
    let mut instrumented = program.instrument(watching, Launch { invocations, extents: &extents })?;

    let mut bindings = Vec::new();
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
        }
    }
    if let Some(LogBuffer { delivery, size }) = instrumented.log {
        bindings.push(Binding { delivery, buffer: numbering.log(), offset: 0, dynamic_offset: None, size });
    }
    let words = mem::take(&mut instrumented.words);
    let needs = instrumented.needs.clone();
    let pipeline =
        Pipeline { words, entry, needs, most_groups: groups, local, dimensions, subgroups, bindings };
    Ok(Prepared { instrumented, pipeline: add_pipeline(pipelines, pipeline), groups })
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

/// A device that holds buffers and runs nothing. The buffer at position N has the address N + 1 times 2^32.
pub(super) struct MemoryOnly(pub Job);

impl Device for MemoryOnly {
    fn description(&self) -> Description {
        Description::named("no device")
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
