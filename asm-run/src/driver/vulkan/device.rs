//! Makes a device with a job's buffers, and runs its steps.

use std::ffi::CString;
use std::marker::PhantomData;
use std::ops::Range;
use std::{mem, ptr, slice};

use ash::prelude::VkResult;
use ash::vk;

use super::adapter::Adapter;
use super::pipeline::BuiltPipeline;
use super::requirements::Enabled;
use super::subgroups::StageOptions;
use super::{Instance, failed};
use crate::driver::{Buffer, Description, Device, Job, Pipeline, without_trailing_zeros};
use crate::error::Failure;
use crate::program::Delivery;

/// A device with all that has been made on it. What has not been made yet is null, which Vulkan lets one destroy.
pub(in crate::driver) struct VulkanDevice<'i> {
    calls: ash::Device,
    /// The function has one name in Vulkan 1.2 and another in its extension.
    get_address: vk::PFN_vkGetBufferDeviceAddress,
    queue: vk::Queue,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    buffers: Vec<MappedBuffer>,
    /// Each is built for its first dispatch.
    pipelines: Vec<(Pipeline, StageOptions, Option<BuiltPipeline>)>,
    name: String,
    default_subgroup_size: Option<u32>,
    caveats: Vec<String>,
    instance: PhantomData<&'i Instance>,
}

/// A buffer in memory that the host sees without flushing.
struct MappedBuffer {
    handle: vk::Buffer,
    memory: vk::DeviceMemory,
    contents: *mut u8,
    size: usize,
}

// SAFETY, for each block: every handle is this device's own and alive, and all that an info points to outlives the call.
impl<'i> VulkanDevice<'i> {
    /// The job must be within the adapter's limits.
    pub(super) fn open(adapter: Adapter<'i>, enabled: Enabled, job: Job) -> Result<Self, Failure> {
        let mut device = Self::new(&adapter, &enabled).map_err(failed("make a device"))?;
        device.allocate_commands(adapter.family).map_err(failed("make a command buffer"))?;
        for buffer in job.buffers {
            device.upload(&adapter, &buffer).map_err(failed("make a buffer"))?;
        }
        let staged = job.pipelines.into_iter().zip(enabled.stages);
        device.pipelines = staged.map(|(pipeline, stage)| (pipeline, stage, None)).collect();
        Ok(device)
    }

    fn new(adapter: &Adapter<'_>, enabled: &Enabled) -> VkResult<Self> {
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.family)
            .queue_priorities(&[1.0])];
        let names = Vec::from_iter(enabled.extensions.iter().filter_map(|&name| CString::new(name).ok()));
        let pointers = Vec::from_iter(names.iter().map(|name| name.as_ptr()));
        let mut info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&pointers);
        let mut features = Vec::from_iter(enabled.features.values().copied());
        for own in &mut features {
            own.next = info.p_next.cast_mut();
            info.p_next = ptr::from_mut(own).cast_const().cast();
        }
        let calls = unsafe { adapter.instance.create_device(adapter.handle, &info, None) }?;
        let get_address = match adapter.minor_version() {
            2.. => calls.fp_v1_2().get_buffer_device_address,
            _ => {
                ash::khr::buffer_device_address::Device::new(adapter.instance, &calls)
                    .fp()
                    .get_buffer_device_address_khr
            }
        };
        Ok(Self {
            queue: unsafe { calls.get_device_queue(adapter.family, 0) },
            calls,
            get_address,
            command_pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            buffers: Vec::new(),
            pipelines: Vec::new(),
            name: adapter.name_with_version(),
            default_subgroup_size: adapter.default_subgroup_size(),
            caveats: enabled
                .caveats
                .iter()
                .map(|caveat| format!("{} {caveat}; it is run anyway", adapter.name()))
                .collect(),
            instance: PhantomData,
        })
    }

    fn allocate_commands(&mut self, family: u32) -> VkResult<()> {
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        self.command_pool = unsafe { self.calls.create_command_pool(&pool, None) }?;
        let allocation =
            vk::CommandBufferAllocateInfo::default().command_pool(self.command_pool).command_buffer_count(1);
        self.commands = unsafe { self.calls.allocate_command_buffers(&allocation) }?[0];
        Ok(())
    }

    /// Creates, maps and fills the next buffer.
    fn upload(&mut self, adapter: &Adapter<'_>, buffer: &Buffer) -> VkResult<()> {
        use vk::MemoryPropertyFlags as Flags;
        let mut usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let mut with_address =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut allocation = vk::MemoryAllocateInfo::default();
        if buffer.has_address {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
            allocation = allocation.push_next(&mut with_address);
        }
        let calls = &self.calls;
        unsafe {
            let info = vk::BufferCreateInfo::default().size(buffer.size.max(1)).usage(usage);
            let handle = calls.create_buffer(&info, None)?;
            let position = self.buffers.len();
            self.buffers.push(MappedBuffer {
                handle,
                memory: vk::DeviceMemory::null(),
                contents: ptr::null_mut(),
                size: 0,
            });
            let mapped = &mut self.buffers[position];
            let needs = calls.get_buffer_memory_requirements(handle);
            let all = adapter.instance.get_physical_device_memory_properties(adapter.handle);
            let suitable = (0..).zip(all.memory_types_as_slice()).filter(|(index, memory)| {
                needs.memory_type_bits >> index & 1 == 1
                    && memory.property_flags.contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT)
            });
            // Memory that is not cached is very slow to read.
            let best = suitable.min_by_key(|(_, memory)| !memory.property_flags.contains(Flags::HOST_CACHED));
            let (index, _) = best.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            mapped.memory = calls
                .allocate_memory(&allocation.allocation_size(needs.size).memory_type_index(index), None)?;
            calls.bind_buffer_memory(handle, mapped.memory, 0)?;
            mapped.contents =
                calls.map_memory(mapped.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast();
            // The allocation holds at least the buffer's size.
            mapped.contents.write_bytes(0, needs.size as usize);
            mapped.size = buffer.size as usize;
            self.contents(position)[..buffer.bytes.len()].copy_from_slice(&buffer.bytes);
        }
        Ok(())
    }

    fn contents(&mut self, buffer: usize) -> &mut [u8] {
        let MappedBuffer { contents, size, .. } = self.buffers[buffer];
        // SAFETY: the memory is mapped, initialized and of this size, and the device is idle between calls.
        unsafe { slice::from_raw_parts_mut(contents, size) }
    }

    /// What the buffer that is bound as a pipeline's push constants holds now, in whole words.
    fn push_constants(&mut self, pipeline: usize) -> Vec<u8> {
        let mut bindings = self.pipelines[pipeline].0.bindings.iter().copied();
        let Some(bound) = bindings.find(|bound| bound.delivery == Delivery::PushConstant) else {
            return Vec::new();
        };
        let mut bytes = self.contents(bound.buffer).to_vec();
        bytes.resize(bound.size.next_multiple_of(4) as usize, 0);
        bytes
    }

    /// Records a dispatch, and waits for it.
    fn submit(&self, built: &BuiltPipeline, push: &[u8], [x, y, z]: [u32; 3]) -> VkResult<()> {
        let Self { calls, commands, .. } = self;
        let to_later_steps = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let from = vk::PipelineStageFlags::COMPUTE_SHADER;
        let to = vk::PipelineStageFlags::HOST | vk::PipelineStageFlags::COMPUTE_SHADER;
        unsafe {
            calls.reset_command_pool(self.command_pool, vk::CommandPoolResetFlags::empty())?;
            calls.begin_command_buffer(*commands, &vk::CommandBufferBeginInfo::default())?;
            built.record_binding(calls, *commands, push);
            calls.cmd_dispatch(*commands, x, y, z);
            calls.cmd_pipeline_barrier(
                *commands,
                from,
                to,
                vk::DependencyFlags::empty(),
                &[to_later_steps],
                &[],
                &[],
            );
            calls.end_command_buffer(*commands)?;
            let submission = vk::SubmitInfo::default().command_buffers(slice::from_ref(commands));
            calls.queue_submit(self.queue, &[submission], vk::Fence::null())?;
            calls.device_wait_idle()
        }
    }
}

impl Device for VulkanDevice<'_> {
    fn description(&self) -> Description {
        let choosing = self.pipelines.iter().find(|(pipeline, ..)| pipeline.subgroups.size.is_some());
        Description {
            name: self.name.clone(),
            subgroup_size: choosing.map(|(_, stage, _)| stage.subgroup_size).or(self.default_subgroup_size),
            caveats: self.caveats.clone(),
        }
    }

    fn address(&mut self, buffer: usize) -> Result<u64, Failure> {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.buffers[buffer].handle);
        // SAFETY: a job with such a buffer turns the feature on, and the buffer was made for it.
        Ok(unsafe { (self.get_address)(self.calls.handle(), &raw const info) })
    }

    fn write(&mut self, buffer: usize, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.contents(buffer)[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        Ok(without_trailing_zeros(&self.contents(buffer)[range]).into())
    }

    fn dispatch(&mut self, position: usize, groups: [u32; 3]) -> Result<(), Failure> {
        let push = self.push_constants(position);
        let (pipeline, stage, built) = &mut self.pipelines[position];
        if built.is_none() {
            let handle_of = |buffer: usize| self.buffers[buffer].handle;
            built.insert(BuiltPipeline::default()).build(
                &self.calls,
                pipeline,
                *stage,
                &handle_of,
                push.len() as u32,
            )?;
        }
        let (.., Some(built)) = &self.pipelines[position] else { unreachable!("it has just been built") };
        self.submit(built, &push, groups).map_err(failed("run the shader"))
    }
}

impl Drop for VulkanDevice<'_> {
    fn drop(&mut self) {
        let calls = &self.calls;
        // SAFETY: the device is idle or lost, and each handle is its own or null.
        unsafe {
            calls.destroy_command_pool(self.command_pool, None);
            for built in mem::take(&mut self.pipelines).into_iter().filter_map(|(.., built)| built) {
                built.destroy(calls);
            }
            for buffer in &self.buffers {
                calls.destroy_buffer(buffer.handle, None);
                calls.free_memory(buffer.memory, None);
            }
            calls.destroy_device(None);
        }
    }
}
