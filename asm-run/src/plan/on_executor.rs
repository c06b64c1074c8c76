//! Runs a plan's dispatches on the built-in executor.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::backend::{Backend, Checked, Numbering};
use super::{BufferRange, Dispatch, Plan, requirements};
use crate::Error;
use crate::driver::{Description, DriverOutput, SubgroupSize, without_trailing_zeros};
use crate::error::{Failure, FailureKind, failure};
use crate::options::{BUILT_IN, ExecutorOptions, Options};
use crate::outcome::MAX_PRINTED_BYTES;
use crate::program::{AddressedBuffer, LOG_BYTES, Logged, Lowered, Probe, Program, Sizes};
use spirv_asm_exec::{BufferView, Control, MAX_SUBGROUP_SIZE, Memory, OutOfMemory, full_subgroup_size};

const NAME: &str = "the built-in executor";

/// Its line in `--list-devices`.
pub fn built_in_device() -> String {
    format!("{BUILT_IN}: {NAME}, with subgroups of 1 to {MAX_SUBGROUP_SIZE}")
}

pub(super) struct OnExecutor {
    memory: Memory,
    /// The allocation in which each buffer came. Reading back into it spares the system new pages.
    spare: Vec<Vec<u8>>,
    dispatches: Vec<(Program, Lowered)>,
    /// The positions of the buffers that have an address, in rising order.
    addressed: Vec<usize>,
    /// What findings call them.
    addressed_names: Vec<AddressedBuffer>,
    options: ExecutorOptions,
    /// When the run started, and how long it may take.
    limit: Option<(Instant, Duration)>,
}

impl OnExecutor {
    /// Moves the dispatches and the contents of the buffers out of the plan. If the executor lacks something, the plan stays
    /// whole, and the error [is unsupported](Error::is_unsupported).
    pub fn new(
        plan: &mut Plan,
        numbering: &Numbering,
        options: &Options,
        limit: Option<(Instant, Duration)>,
    ) -> Result<Self, Error> {
        let all_checked = Checked::all(plan, options)?;
        if let Some(name) = plan.requirements.iter().find_map(requirements::unmet) {
            return Err(failure!("{NAME} lacks `{name}`, which the script requires")
                .of_kind(FailureKind::Unsupported)
                .into());
        }
        // Push constants are padded with zeros.
        let mut sizes = Vec::from_iter(numbering.buffers.iter().map(|&(_, size)| size));
        let mut view = |range: &BufferRange, is_writable| {
            let buffer = numbering.position(range.buffer);
            let [offset, size] = [range.start(), range.size_in(&plan.memory)].map(|bytes| bytes as u32);
            sizes[buffer] = sizes[buffer].max(offset as usize + size as usize);
            BufferView { buffer, offset, size, is_writable }
        };
        let addressed =
            Vec::from_iter(plan.addressed.iter().map(|&buffer| view(&BufferRange::whole(buffer), true)));
        let mut lowered = Vec::new();
        for (dispatch, checked) in plan.dispatches.iter().zip(&all_checked) {
            let mut inputs = Vec::new();
            for (variable, ranges) in &dispatch.inputs {
                inputs
                    .push((variable, ranges.iter().map(|range| view(range, variable.is_writable)).collect()));
            }
            let Dispatch { groups, local, .. } = *dispatch;
            let sizes = Sizes {
                groups,
                local,
                dimensions: checked.dimensions,
                subgroup_size: subgroup_size(dispatch),
                seed: options.executor.seed,
                has_maintenance8: plan.requirements.iter().any(requirements::is_maintenance8),
            };
            lowered.push(dispatch.program.lower(checked.watching(options), sizes, &inputs, &addressed)?);
        }

        let unfilled = plan.dispatches.iter().zip(&lowered).filter_map(|(dispatch, lowered)| {
            unfilled_subgroups(dispatch, lowered.executable.subgroup_size())
        });
        plan.warnings.extend(BTreeSet::from_iter(unfilled));

        let mut memory = Memory::default();
        let mut spare = Vec::new();
        for (&(buffer, _), size) in numbering.buffers.iter().zip(sizes) {
            let bytes = mem::take(&mut plan.memory[buffer]);
            memory.add(size, without_trailing_zeros(&bytes)).map_err(out_of_memory)?;
            spare.push(bytes);
        }
        let programs = mem::take(&mut plan.dispatches).into_iter().map(|dispatch| dispatch.program);
        Ok(Self {
            memory,
            spare,
            dispatches: programs.zip(lowered).collect(),
            addressed: addressed.iter().map(|view| view.buffer).collect(),
            addressed_names: plan
                .addressed
                .iter()
                .map(|buffer| {
                    plan.scopes
                        .iter()
                        .rev()
                        .find_map(|scope| scope.describe_group(buffer.group))
                        .unwrap_or_default()
                })
                .collect(),
            options: options.executor,
            limit,
        })
    }
}

fn subgroup_size(Dispatch { subgroups, local, .. }: &Dispatch) -> Option<u32> {
    match subgroups.size {
        Some(SubgroupSize::Exactly(size)) => Some(size),
        Some(SubgroupSize::Smallest) => Some(1),
        Some(SubgroupSize::Largest) => Some(MAX_SUBGROUP_SIZE),
        // Some of Khronos's scripts ask for full subgroups with a width that no device could fill, and assume at least a quad.
        None => subgroups.are_full.then(|| full_subgroup_size(*local)).filter(|&size| size >= 4),
    }
}

/// The warning for a dispatch that asks for full subgroups, and cannot have them at this size.
fn unfilled_subgroups(dispatch: &Dispatch, size: u32) -> Option<String> {
    let width = dispatch.local[0];
    (dispatch.subgroups.are_full && !width.is_multiple_of(size)).then(|| {
        format!("{NAME} cannot fill subgroups of {size} from a workgroup of {width} invocations along x; it is run anyway")
    })
}

fn out_of_memory(OutOfMemory(bytes): OutOfMemory) -> Failure {
    failure!("the system has refused {NAME} {} MiB of memory", bytes.div_ceil(1 << 20))
}

impl Backend for OnExecutor {
    fn description(&self) -> Description {
        Description::named(NAME)
    }

    fn address(&mut self, buffer: usize) -> Result<u64, Failure> {
        let position = self.addressed.partition_point(|&earlier| earlier < buffer);
        Ok(self.dispatches.first().map_or(0, |(_, lowered)| lowered.executable.address(position)))
    }

    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.memory.write(buffer, offset as usize, bytes);
        Ok(())
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        let spare = &mut self.spare[buffer];
        let spare = if range.len() == spare.len() { mem::take(spare) } else { Vec::new() };
        Ok(self.memory.read(buffer, range, spare))
    }

    fn dispatch(&mut self, position: usize) -> Result<Logged, Failure> {
        let (program, lowered) = &self.dispatches[position];
        let control = Control {
            deadline: self.limit.and_then(|(started, timeout)| started.checked_add(timeout)),
            threads: self.options.threads,
            progress: self.options.progress.as_ref().map(|progress| progress as _),
            room_for_values: LOG_BYTES as usize,
            room_for_prints: MAX_PRINTED_BYTES,
            watched_byte: self.options.watched_byte,
        };
        let report = lowered.executable.run(&mut self.memory, control).map_err(out_of_memory)?;
        Ok(program.read_report(
            report,
            &self.addressed_names,
            self.limit.map_or(Duration::MAX, |(_, timeout)| timeout),
        ))
    }

    fn close(self: Box<Self>) -> Result<(DriverOutput, Vec<Vec<Probe>>), Failure> {
        Ok((
            DriverOutput::default(),
            self.dispatches.into_iter().map(|(_, lowered)| lowered.probes).collect(),
        ))
    }
}
