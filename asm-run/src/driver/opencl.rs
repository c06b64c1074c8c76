//! Runs a kernel.

#![allow(unsafe_code, reason = "it calls the driver")]

use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{Buffer, Job, SentNeeds, Slot, candidates};
use crate::error::Failure;

/// PoCL fails or crashes when two threads start it at once.
static DRIVER: Mutex<()> = Mutex::new(());

const LOG_LINES_SHOWN: usize = 20;

/// Capabilities, and the extensions that promise them.
const EXTENSIONS: [(&str, &str); 3] =
    [("Float16", "cl_khr_fp16"), ("Float64", "cl_khr_fp64"), ("Int64Atomics", "cl_khr_int64_base_atomics")];

pub(super) fn list() -> Result<Vec<String>, Failure> {
    Ok(devices()?.iter().map(describe).collect())
}

/// GPUs come first.
fn devices() -> Result<Vec<Device>, Failure> {
    let platforms = get_platforms().unwrap_or_default();
    let ids =
        platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    let mut devices = Vec::from_iter(ids.map(Device::new));
    devices.sort_by_key(|device| device.dev_type().unwrap_or(0) & CL_DEVICE_TYPE_GPU == 0);
    if devices.is_empty() {
        return Err(Failure::new("no OpenCL driver is installed")
            .note("install the loader (Debian's `ocl-icd-libopencl1`), and a driver that takes SPIR-V")
            .note("PoCL runs on any processor: install conda-forge's `pocl-cpu`, and set OCL_ICD_VENDORS to its `etc/OpenCL/vendors`"));
    }
    Ok(devices)
}

fn describe(device: &Device) -> String {
    let version = device.version().unwrap_or_default();
    let version = Vec::from_iter(version.split_whitespace().take(3)).join(" ");
    format!("{} ({version})", device.name().unwrap_or_default())
}

/// Why a device cannot take the job at all.
fn unfit(device: &Device, job: &Job) -> Option<String> {
    let (bits, most_items) =
        (device.address_bits().unwrap_or(0), device.max_work_group_size().unwrap_or(usize::MAX));
    let items = job.local.iter().map(|&size| size as usize).product::<usize>();
    let sizes =
        |is_kind: fn(&Slot) -> bool| job.buffers.iter().filter(move |it| is_kind(&it.slot)).map(|it| it.size);
    let local = sizes(|it| matches!(it, Slot::Local(_))).fold(job.needs.workgroup_bytes, u64::saturating_add);
    let sizes = [
        (
            "a buffer",
            sizes(|it| matches!(it, Slot::Global(_))).max().unwrap_or(0),
            device.max_mem_alloc_size(),
        ),
        ("local memory", local, device.local_mem_size()),
    ];
    if !device.il_version().unwrap_or_default().contains("SPIR-V") {
        Some("it takes no SPIR-V".into())
    } else if bits != job.needs.address_bits {
        Some(format!("it has {bits}-bit addresses, and the module is `Physical{}`", job.needs.address_bits))
    } else if items > most_items {
        Some(format!("its workgroups have at most {most_items} work-items, not {items}"))
    } else {
        let (what, size, limit) = sizes
            .into_iter()
            .find_map(|(what, size, limit)| Some((what, size, limit.ok().filter(|&it| it < size)?)))?;
        Some(format!(
            "it allows {limit} bytes for {what}, not {size}; without `--unchecked`, each pointer argument takes a little more than its size"
        ))
    }
}

/// What a device does not promise. Drivers often take such a module even so, so this only explains a failure.
fn lacks(device: &Device, needs: &SentNeeds) -> Vec<String> {
    let (versions, extensions) =
        (device.il_version().unwrap_or_default(), device.extensions().unwrap_or_default());
    let version = format!("1.{}", needs.minor_version);
    let too_new = (!versions.contains(&version))
        .then(|| format!("the module is SPIR-V {version}, and the device takes {versions}"));
    let missing = EXTENSIONS.iter().filter(|(capability, extension)| {
        needs.capabilities.iter().any(|it| it == capability) && !extensions.contains(extension)
    });
    let missing = missing
        .map(|(capability, extension)| format!("the device lacks `{extension}`, which `{capability}` needs"));
    let imports = needs
        .imports
        .iter()
        .take(LOG_LINES_SHOWN)
        .map(|name| format!("`{name}` is imported; `--link` gives the module that exports it"));
    too_new.into_iter().chain(missing).chain(imports).collect()
}

pub(super) fn run(mut job: Job) -> Result<Vec<Buffer>, Failure> {
    let _alone = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let devices = candidates(devices()?, describe, job.device.as_deref())?;
    let Some(device) = devices.iter().find(|device| unfit(device, &job).is_none()) else {
        let reasons = devices.iter().filter_map(|it| Some(format!("{}: {}", describe(it), unfit(it, &job)?)));
        return Err(Failure::new("no OpenCL device can run this kernel").notes(reasons));
    };
    let context = Context::from_device(device).map_err(failed("make a context"))?;
    let kernel = build(&context, device, &job).map_err(|failure| failure.notes(lacks(device, &job.needs)))?;
    let queue = CommandQueue::create_default(&context, 0).map_err(failed("make a queue"))?;
    let on_device = job.buffers.iter().map(|buffer| pass(&context, &queue, &kernel, buffer));
    let on_device = on_device.collect::<Result<Vec<_>, _>>().map_err(failed("take an argument"))?;

    let local = job.local.map(|size| size as usize);
    let global = [0, 1, 2].map(|axis| local[axis] * job.groups[axis] as usize);
    let dimensions = global.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1);
    // SAFETY: both arrays have a size for each dimension, and every argument has been set.
    let launch = unsafe {
        queue.enqueue_nd_range_kernel(kernel.get(), dimensions, null(), global.as_ptr(), local.as_ptr(), &[])
    };
    launch.and_then(|event| event.wait()).and_then(|()| queue.finish()).map_err(failed("run the kernel"))?;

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

fn build(context: &Context, device: &Device, job: &Job) -> Result<Kernel, Failure> {
    let bytes = Vec::from_iter(job.words.iter().flat_map(|word| word.to_ne_bytes()));
    let mut program = Program::create_from_il(context, &bytes).map_err(failed("read the module"))?;
    if let Err(error) = program.build(&[device.id()], "") {
        let log = program.get_build_log(device.id()).unwrap_or_default();
        let lines = log.lines().filter(|line| !line.trim().is_empty()).take(LOG_LINES_SHOWN);
        return Err(
            failed("build the module")(error).notes(lines.map(|line| format!("the driver says: {line}")))
        );
    }
    Kernel::create(&program, &String::from_utf8_lossy(&job.entry)).map_err(failed("find the kernel"))
}

/// Sets one argument. Returns its memory on the device, if it has any.
fn pass(
    context: &Context,
    queue: &CommandQueue,
    kernel: &Kernel,
    buffer: &Buffer,
) -> Result<Option<memory::Buffer<u8>>, ClError> {
    let size = buffer.size as usize;
    let mut contents = vec![0; size];
    contents[..buffer.bytes.len()].copy_from_slice(&buffer.bytes);
    // SAFETY: each pointer leads to as many bytes as the size beside it, and the driver copies them before it returns.
    unsafe {
        match buffer.slot {
            Slot::Global(position) => {
                let mut memory = memory::Buffer::create(context, CL_MEM_READ_WRITE, size, null_mut())?;
                queue.enqueue_write_buffer(&mut memory, CL_BLOCKING, 0, &contents, &[])?;
                kernel.set_arg(position, &memory.get())?;
                return Ok(Some(memory));
            }
            Slot::Local(position) => kernel.set_arg_local_buffer(position, size)?,
            Slot::Value(position) => set_kernel_arg(kernel.get(), position, size, contents.as_ptr().cast())?,
            Slot::Descriptor { .. } | Slot::PushConstants => {}
        }
    }
    Ok(None)
}

fn failed(action: &str) -> impl Fn(ClError) -> Failure {
    move |error| Failure::new(format!("the OpenCL driver could not {action}: {error}"))
}
