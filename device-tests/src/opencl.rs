//! Runs a kernel on the first OpenCL device.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

/// The driver fails or crashes when two threads start it at once.
static DRIVER: Mutex<()> = Mutex::new(());

/// Passes each buffer as a global pointer, with a work item for each word of the first.
/// Returns the first buffer as the kernel left it.
pub fn run(module: &[u32], kernel: &str, buffers: &[&[u32]]) -> Vec<u32> {
    let _alone = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let device =
        *get_all_devices(CL_DEVICE_TYPE_ALL).expect("an OpenCL driver").first().expect("an OpenCL device");
    let context = Context::from_device(&Device::new(device)).unwrap();
    let queue = CommandQueue::create_default(&context, 0).unwrap();
    let bytes: Vec<_> = module.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let program = Program::create_and_build_from_il(&context, &bytes, "").unwrap();
    let kernel = Kernel::create(&program, kernel).unwrap();

    let mut result = vec![0; buffers[0].len()];
    // SAFETY: every transfer blocks, and each buffer outlives the queue's work on it.
    unsafe {
        let mut launch = ExecuteKernel::new(&kernel);
        let upload = |words: &&[u32]| {
            let mut buffer =
                Buffer::<u32>::create(&context, CL_MEM_READ_WRITE, words.len(), null_mut()).unwrap();
            queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, words, &[]).unwrap();
            buffer
        };
        let on_device: Vec<_> = buffers.iter().map(upload).collect();
        on_device.iter().for_each(|buffer| _ = launch.set_arg(buffer));
        launch.set_global_work_size(result.len()).enqueue_nd_range(&queue).unwrap();
        queue.enqueue_read_buffer(&on_device[0], CL_BLOCKING, 0, &mut result, &[]).unwrap();
    }
    result
}
