//! Runs a kernel.

#![allow(unsafe_code, reason = "it calls the driver")]

mod abilities;
mod loader;
mod program;

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_INVALID_COMMAND_QUEUE, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::in_process::{LOST_DEVICE, candidates};
use super::{Binding, Buffer, Description, Job, Pipeline, without_trailing_zeros};
use crate::error::{Failure, FailureKind, failure};
use crate::program::{ArgumentPassing, Delivery};
use abilities::{Abilities, in_order_of_trial};
use loader::devices;
use program::Program;
use spirv_asm_core::grammar::{Enumerant, Scope};

/// PoCL fails or crashes when two threads start it at once.
static DRIVER: Mutex<()> = Mutex::new(());

const LINES_SHOWN: usize = 20;

pub(super) fn list() -> Result<Vec<String>, Failure> {
    Ok(devices()?.iter().map(describe).collect())
}

fn describe(device: &Device) -> String {
    let version = device.version().unwrap_or_default();
    let version = Vec::from_iter(version.split_whitespace().take(3)).join(" ");
    format!("{} ({version})", device.name().unwrap_or_default())
}

/// A device with a job's buffers and kernels.
pub(super) struct OpenClDevice {
    name: String,
    buffers: Vec<memory::Buffer<u8>>,
    kernels: Vec<(Pipeline, Kernel)>,
    queue: CommandQueue,
    _context: Context,
    /// It is dropped last.
    _alone: MutexGuard<'static, ()>,
}

pub(super) fn open(job: Job) -> Result<OpenClDevice, Failure> {
    let alone = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let devices = candidates(devices()?, describe, job.device.as_deref())?;
    let (context, kernels) = build_on_first_able(&devices, &job.pipelines)?;
    let name = describe(&Device::new(context.default_device()));
    let queue = CommandQueue::create_default(&context, 0).map_err(failed("make a queue"))?;
    let buffers = job.buffers.into_iter().map(|buffer| upload(&context, &queue, buffer));
    let buffers = buffers.collect::<Result<_, _>>().map_err(failed("make a buffer"))?;
    let kernels = job.pipelines.into_iter().zip(kernels).collect();
    Ok(OpenClDevice { name, buffers, kernels, queue, _context: context, _alone: alone })
}

fn upload(context: &Context, queue: &CommandQueue, buffer: Buffer) -> Result<memory::Buffer<u8>, ClError> {
    let size = buffer.size.max(1) as usize;
    let mut contents = buffer.bytes;
    contents.resize(size, 0);
    // SAFETY: no host pointer is given, and the write blocks.
    unsafe {
        let mut memory = memory::Buffer::create(context, CL_MEM_READ_WRITE, size, null_mut())?;
        queue.enqueue_write_buffer(&mut memory, CL_BLOCKING, 0, &contents, &[])?;
        Ok(memory)
    }
}

impl OpenClDevice {
    fn contents(&self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, ClError> {
        let mut contents = vec![0; range.len()];
        // SAFETY: the read blocks, and the driver checks its range.
        unsafe {
            self.queue.enqueue_read_buffer(
                &self.buffers[buffer],
                CL_BLOCKING,
                range.start,
                &mut contents,
                &[],
            )
        }?;
        Ok(contents)
    }

    fn set_argument(&self, kernel: &Kernel, bound: &Binding) -> Result<(), ClError> {
        let Delivery::Argument { position, passing } = bound.delivery else { return Ok(()) };
        let size = bound.size as usize;
        // SAFETY: each pointer leads to as many bytes as the size beside it, and the driver copies them before it returns.
        unsafe {
            match passing {
                ArgumentPassing::Buffer => kernel.set_arg(position, &self.buffers[bound.buffer].get()),
                ArgumentPassing::Local => kernel.set_arg_local_buffer(position, size),
                ArgumentPassing::Value => {
                    let contents = self.contents(bound.buffer, 0..size)?;
                    Ok(set_kernel_arg(kernel.get(), position, size, contents.as_ptr().cast())?)
                }
            }
        }
    }
}

impl super::Device for OpenClDevice {
    fn description(&self) -> Description {
        Description::named(&self.name)
    }

    fn address(&mut self, _: usize) -> Result<u64, Failure> {
        Err(Failure::new("OpenCL does not give the address of a buffer").of_kind(FailureKind::Unsupported))
    }

    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        let memory = &mut self.buffers[buffer];
        // SAFETY: the write blocks, and the driver checks its range.
        let written =
            unsafe { self.queue.enqueue_write_buffer(memory, CL_BLOCKING, offset as usize, bytes, &[]) };
        written.map(drop).map_err(failed("write a buffer"))
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        let mut contents = self.contents(buffer, range).map_err(failed("read a buffer"))?;
        contents.truncate(without_trailing_zeros(&contents).len());
        Ok(contents)
    }

    fn dispatch(&mut self, position: usize, groups: [u32; 3]) -> Result<(), Failure> {
        let (pipeline, kernel) = &self.kernels[position];
        for bound in &pipeline.bindings {
            self.set_argument(kernel, bound).map_err(failed("take an argument"))?;
        }
        let local = pipeline.local.map(|size| size as usize);
        let global = [0, 1, 2].map(|axis| local[axis] * groups[axis] as usize);
        let queue = &self.queue;
        // SAFETY: both arrays have a size for each dimension, and every argument has been set.
        let launch = unsafe {
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                pipeline.dimensions,
                null(),
                global.as_ptr(),
                local.as_ptr(),
                &[],
            )
        };
        launch.map_err(failed("start the kernel"))?.wait().and_then(|()| queue.finish()).map_err(stopped)
    }
}

/// Builds the kernels for the first device that can run them all.
fn build_on_first_able(
    devices: &[Device],
    pipelines: &[Pipeline],
) -> Result<(Context, Vec<Kernel>), Failure> {
    let abilities = Vec::from_iter(devices.iter().map(Abilities::of));
    let mut failures = Vec::new();
    for position in in_order_of_trial(&abilities, pipelines) {
        match build_all(&devices[position], &abilities[position], pipelines) {
            Ok(built) => return Ok(built),
            Err(failure) => failures.push((&devices[position], failure)),
        }
    }
    if devices.len() == 1
        && let Some((_, failure)) = failures.pop()
    {
        return Err(failure);
    }
    let mut all = Failure::new("no OpenCL device can run this kernel");
    if failures.iter().all(|(_, failure)| failure.kind == FailureKind::Unsupported) {
        all = all.of_kind(FailureKind::Unsupported);
    }
    for (device, abilities) in devices.iter().zip(&abilities) {
        let obstacle = pipelines.iter().find_map(|pipeline| abilities.obstacle(pipeline));
        all = all.notes(obstacle.map(|obstacle| format!("{}: {obstacle}", describe(device))));
    }
    for (device, Failure { message, notes, .. }) in failures {
        all = all.note(format!("{}: {message}", describe(device))).notes(notes);
    }
    Err(all)
}

fn build_all(
    device: &Device,
    abilities: &Abilities,
    pipelines: &[Pipeline],
) -> Result<(Context, Vec<Kernel>), Failure> {
    let context = Context::from_device(device).map_err(failed("make a context"))?;
    let explained =
        |pipeline: &Pipeline| {
            build(&context, device, abilities, pipeline).map_err(|failure| {
                let unpromised = abilities.unpromised(pipeline);
                let imports = pipeline.needs.imports.iter().take(LINES_SHOWN);
                let is_lack = !unpromised.is_empty() && pipeline.needs.imports.is_empty();
                let kind = if is_lack { FailureKind::Unsupported } else { failure.kind };
                failure
                    .notes(unpromised)
                    .notes(imports.map(|name| {
                        format!("`{name}` is imported; `--link` gives the module that exports it")
                    }))
                    .of_kind(kind)
            })
        };
    let kernels = pipelines.iter().map(explained).collect::<Result<_, _>>()?;
    Ok((context, kernels))
}

fn build(
    context: &Context,
    device: &Device,
    abilities: &Abilities,
    pipeline: &Pipeline,
) -> Result<Kernel, Failure> {
    let mut words = pipeline.words.clone();
    if let Some(position) = pipeline.needs.log_scope_word.filter(|_| !abilities.has_device_scope()) {
        words[position] = Scope::Workgroup.word();
    }
    let program = Program::read(context, device, &words, abilities.takes_spirv_by_extension())?;
    let kernel = program.build(device, &pipeline.entry)?;
    // A kernel that needs many registers gets smaller workgroups than the device allows for others.
    let most_items = kernel.get_work_group_size(device.id()).map_or(u64::MAX, |size| size as u64);
    let items = pipeline.workgroup_size();
    if items > most_items {
        let failure = failure!("a workgroup of this kernel has at most {most_items} work-items, not {items}");
        return Err(failure.of_kind(FailureKind::Unsupported));
    }
    Ok(kernel)
}

/// The error of a kernel that has started and not finished. OpenCL has no code for a lost device, and drivers give one of these.
fn stopped(error: ClError) -> Failure {
    let is_lost = matches!(
        error.0,
        CL_OUT_OF_RESOURCES | CL_INVALID_COMMAND_QUEUE | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    );
    failed("run the kernel")(error).notes(is_lost.then(|| LOST_DEVICE.into()))
}

fn failed(action: &str) -> impl Fn(ClError) -> Failure {
    move |error| failure!("the OpenCL driver could not {action}: {error}")
}
