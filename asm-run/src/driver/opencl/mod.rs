//! Runs a kernel.

#![allow(unsafe_code, reason = "it calls the driver")]

mod abilities;
mod loader;
mod program;

use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_INVALID_COMMAND_QUEUE, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::{Buffer, Job, LOST_DEVICE, candidates};
use crate::error::{Failure, failure};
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

pub(super) fn run(mut job: Job) -> Result<Vec<Buffer>, Failure> {
    let _alone = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let (context, kernel) =
        build_on_first_able(&candidates(devices()?, describe, job.device.as_deref())?, &job)?;
    let queue = CommandQueue::create_default(&context, 0).map_err(failed("make a queue"))?;
    let on_device = job.buffers.iter().map(|buffer| set_argument(&context, &queue, &kernel, buffer));
    let on_device = on_device.collect::<Result<Vec<_>, _>>().map_err(failed("take an argument"))?;

    let local = job.local.map(|size| size as usize);
    let global = [0, 1, 2].map(|axis| local[axis] * job.groups[axis] as usize);
    let dimensions = job.dimensions;
    // SAFETY: both arrays have a size for each dimension, and every argument has been set.
    let launch = unsafe {
        queue.enqueue_nd_range_kernel(kernel.get(), dimensions, null(), global.as_ptr(), local.as_ptr(), &[])
    };
    let event = launch.map_err(failed("start the kernel"))?;
    event.wait().and_then(|()| queue.finish()).map_err(stopped)?;

    for (buffer, memory) in job.buffers.iter_mut().zip(&on_device) {
        if let Some(memory) = memory.as_ref().filter(|_| buffer.is_read_back) {
            let mut contents = vec![0; buffer.size as usize];
            // SAFETY: the read blocks, and the memory has this size.
            unsafe { queue.enqueue_read_buffer(memory, CL_BLOCKING, 0, &mut contents, &[]) }
                .map_err(failed("read a buffer"))?;
            buffer.set_contents(&contents);
        }
    }
    Ok(job.buffers)
}

/// Builds the kernel for the first device that can run it.
fn build_on_first_able(devices: &[Device], job: &Job) -> Result<(Context, Kernel), Failure> {
    let abilities = Vec::from_iter(devices.iter().map(Abilities::of));
    let mut failures = Vec::new();
    for position in in_order_of_trial(&abilities, job) {
        let device = &devices[position];
        match build(device, &abilities[position], job) {
            Ok(built) => return Ok(built),
            Err(failure) => failures.push((device, failure.notes(abilities[position].unpromised(job)))),
        }
    }
    let imports = job.needs.imports.iter().take(if failures.is_empty() { 0 } else { LINES_SHOWN });
    let imports =
        imports.map(|name| format!("`{name}` is imported; `--link` gives the module that exports it"));
    if devices.len() == 1
        && let Some((_, failure)) = failures.pop()
    {
        return Err(failure.notes(imports));
    }
    let mut all = Failure::new("no OpenCL device can run this kernel");
    for (device, abilities) in devices.iter().zip(&abilities) {
        all = all.notes(abilities.obstacle(job).map(|obstacle| format!("{}: {obstacle}", describe(device))));
    }
    for (device, Failure { message, notes }) in failures {
        all = all.note(format!("{}: {message}", describe(device))).notes(notes);
    }
    Err(all.notes(imports))
}

fn build(device: &Device, abilities: &Abilities, job: &Job) -> Result<(Context, Kernel), Failure> {
    let context = Context::from_device(device).map_err(failed("make a context"))?;
    let mut words = job.words.clone();
    if let Some(position) = job.needs.log_scope_word.filter(|_| !abilities.has_device_scope()) {
        words[position] = Scope::Workgroup.word();
    }
    let program = Program::read(&context, device, &words, abilities.takes_spirv_by_extension())?;
    let kernel = program.build(device, &job.entry)?;
    // A kernel that needs many registers gets smaller workgroups than the device allows for others.
    let most_items = kernel.get_work_group_size(device.id()).map_or(u64::MAX, |size| size as u64);
    let items = job.workgroup_size();
    if items > most_items {
        return Err(failure!("a workgroup of this kernel has at most {most_items} work-items, not {items}"));
    }
    Ok((context, kernel))
}

/// Sets one argument. Returns its memory on the device, if it has any.
fn set_argument(
    context: &Context,
    queue: &CommandQueue,
    kernel: &Kernel,
    buffer: &Buffer,
) -> Result<Option<memory::Buffer<u8>>, ClError> {
    let Delivery::Argument { position, passing } = buffer.delivery else { return Ok(None) };
    let size = buffer.size as usize;
    let mut contents = vec![0; size];
    contents[..buffer.bytes.len()].copy_from_slice(&buffer.bytes);
    // SAFETY: each pointer leads to as many bytes as the size beside it, and the driver copies them before it returns.
    unsafe {
        match passing {
            ArgumentPassing::Buffer => {
                let mut memory = memory::Buffer::create(context, CL_MEM_READ_WRITE, size, null_mut())?;
                queue.enqueue_write_buffer(&mut memory, CL_BLOCKING, 0, &contents, &[])?;
                kernel.set_arg(position, &memory.get())?;
                return Ok(Some(memory));
            }
            ArgumentPassing::Local => kernel.set_arg_local_buffer(position, size)?,
            ArgumentPassing::Value => set_kernel_arg(kernel.get(), position, size, contents.as_ptr().cast())?,
        }
    }
    Ok(None)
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
