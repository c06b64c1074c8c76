//! Makes a device, and dispatches one shader on it.

use std::ffi::CString;
use std::{ptr, slice};

use ash::prelude::VkResult;
use ash::vk;

use super::adapter::Adapter;
use super::failed;
use super::requirements::Enabled;
use crate::driver::{Buffer, Job};
use crate::error::Failure;
use crate::program::Delivery;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// The buffers of one binding.
struct Binding {
    set: usize,
    number: u32,
    kind: vk::DescriptorType,
    buffers: Vec<vk::DescriptorBufferInfo>,
}

/// A device with all that has been made on it. What has not been made yet is null, which Vulkan lets one destroy.
struct Device {
    calls: ash::Device,
    buffers: Vec<vk::Buffer>,
    memories: Vec<vk::DeviceMemory>,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    shader: vk::ShaderModule,
    pipeline: vk::Pipeline,
    descriptor_pool: vk::DescriptorPool,
    command_pool: vk::CommandPool,
}

/// The job must be within the adapter's limits.
pub(super) fn run(adapter: &Adapter<'_>, enabled: &Enabled, job: &mut Job) -> Result<(), Failure> {
    let mut device = Device::new(adapter, enabled).map_err(failed("make a device"))?;
    let mut bindings = Vec::<Binding>::new();
    let mut mapped = Vec::new();
    let mut push = Vec::new();
    for (position, buffer) in job.buffers.iter().enumerate() {
        let Delivery::Descriptor { set, binding: number, is_uniform, .. } = buffer.delivery else {
            push.clone_from(&buffer.bytes);
            push.resize(buffer.size.next_multiple_of(4) as usize, 0);
            continue;
        };
        let (handle, contents) = device.upload(adapter, buffer).map_err(failed("make a buffer"))?;
        mapped.push((position, contents));
        let info = vk::DescriptorBufferInfo { buffer: handle, offset: 0, range: buffer.size };
        let kind =
            if is_uniform { vk::DescriptorType::UNIFORM_BUFFER } else { vk::DescriptorType::STORAGE_BUFFER };
        match bindings.last_mut().filter(|last| (last.set, last.number) == (set as usize, number)) {
            Some(last) => last.buffers.push(info),
            None => bindings.push(Binding { set: set as usize, number, kind, buffers: vec![info] }),
        }
    }
    device.lay_out(&bindings, push.len() as u32).map_err(failed("lay out the bindings"))?;
    device.compile(job, enabled).map_err(failed("compile the shader"))?;
    let sets = device.bind(&bindings).map_err(failed("bind the buffers"))?;
    device.dispatch(adapter.family, &sets, &push, job).map_err(failed("run the shader"))?;
    for (position, contents) in mapped {
        let buffer = &mut job.buffers[position];
        if buffer.is_read_back {
            // SAFETY: the memory is still mapped and has this size, and the device is idle.
            buffer.set_contents(unsafe { slice::from_raw_parts(contents, buffer.size as usize) });
        }
    }
    Ok(())
}

// SAFETY, for each block: every handle is this device's own and alive, and all that an info points to outlives the call.
impl Device {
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
        Ok(Self {
            calls: unsafe { adapter.instance.create_device(adapter.handle, &info, None) }?,
            buffers: Vec::new(),
            memories: Vec::new(),
            set_layouts: Vec::new(),
            layout: Default::default(),
            shader: Default::default(),
            pipeline: Default::default(),
            descriptor_pool: Default::default(),
            command_pool: Default::default(),
        })
    }

    /// Creates and fills a buffer. Returns it with the address at which it is mapped.
    fn upload(&mut self, adapter: &Adapter<'_>, buffer: &Buffer) -> VkResult<(vk::Buffer, *const u8)> {
        use vk::MemoryPropertyFlags as Flags;
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        unsafe {
            let info = vk::BufferCreateInfo::default().size(buffer.size).usage(usage);
            let handle = self.calls.create_buffer(&info, None)?;
            self.buffers.push(handle);
            let needs = self.calls.get_buffer_memory_requirements(handle);
            let all = adapter.instance.get_physical_device_memory_properties(adapter.handle);
            let suitable = (0..).zip(all.memory_types_as_slice()).filter(|(index, memory)| {
                needs.memory_type_bits >> index & 1 == 1
                    && memory.property_flags.contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT)
            });
            // Memory that is not cached is very slow to read.
            let best = suitable.min_by_key(|(_, memory)| !memory.property_flags.contains(Flags::HOST_CACHED));
            let (index, _) = best.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            let allocation =
                vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            let memory = self.calls.allocate_memory(&allocation, None)?;
            self.memories.push(memory);
            self.calls.bind_buffer_memory(handle, memory, 0)?;
            let contents =
                self.calls.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u8>();
            // The allocation holds at least the buffer's size.
            contents.write_bytes(0, needs.size as usize);
            let count = buffer.bytes.len().min(buffer.size as usize);
            contents.copy_from_nonoverlapping(buffer.bytes.as_ptr(), count);
            Ok((handle, contents))
        }
    }

    fn lay_out(&mut self, bindings: &[Binding], push_size: u32) -> VkResult<()> {
        for set in 0..bindings.iter().map(|binding| binding.set + 1).max().unwrap_or(0) {
            let describe = |binding: &Binding| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding.number)
                    .stage_flags(COMPUTE)
                    .descriptor_type(binding.kind)
                    .descriptor_count(binding.buffers.len() as u32)
            };
            let of_set = Vec::from_iter(bindings.iter().filter(|binding| binding.set == set).map(describe));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&of_set);
            self.set_layouts.push(unsafe { self.calls.create_descriptor_set_layout(&info, None) }?);
        }
        let range = vk::PushConstantRange { stage_flags: COMPUTE, offset: 0, size: push_size };
        let push = Vec::from_iter((push_size > 0).then_some(range));
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&self.set_layouts)
            .push_constant_ranges(&push);
        self.layout = unsafe { self.calls.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn compile(&mut self, job: &Job, enabled: &Enabled) -> VkResult<()> {
        let shader_info = vk::ShaderModuleCreateInfo::default().code(&job.words);
        self.shader = unsafe { self.calls.create_shader_module(&shader_info, None) }?;
        let name = CString::new(job.entry.clone()).unwrap_or_default();
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(COMPUTE)
            .flags(enabled.stage_flags)
            .module(self.shader)
            .name(&name);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let pipelines =
            unsafe { self.calls.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.pipeline = pipelines.map_err(|(_, error)| error)?[0];
        Ok(())
    }

    fn bind(&mut self, bindings: &[Binding]) -> VkResult<Vec<vk::DescriptorSet>> {
        if bindings.is_empty() {
            return Ok(Vec::new());
        }
        let size = |binding: &Binding| vk::DescriptorPoolSize {
            ty: binding.kind,
            descriptor_count: binding.buffers.len() as u32,
        };
        let sizes = Vec::from_iter(bindings.iter().map(size));
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(self.set_layouts.len() as u32)
            .pool_sizes(&sizes);
        self.descriptor_pool = unsafe { self.calls.create_descriptor_pool(&pool, None) }?;
        let allocation = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.descriptor_pool)
            .set_layouts(&self.set_layouts);
        let sets = unsafe { self.calls.allocate_descriptor_sets(&allocation) }?;
        let writes = Vec::from_iter(bindings.iter().map(|binding| {
            let write =
                vk::WriteDescriptorSet::default().dst_set(sets[binding.set]).dst_binding(binding.number);
            write.descriptor_type(binding.kind).buffer_info(&binding.buffers)
        }));
        unsafe { self.calls.update_descriptor_sets(&writes, &[]) };
        Ok(sets)
    }

    fn dispatch(&mut self, family: u32, sets: &[vk::DescriptorSet], push: &[u8], job: &Job) -> VkResult<()> {
        let [x, y, z] = job.groups;
        let calls = &self.calls;
        let point = vk::PipelineBindPoint::COMPUTE;
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let from = vk::PipelineStageFlags::COMPUTE_SHADER;
        let to = vk::PipelineStageFlags::HOST;
        let dependencies = vk::DependencyFlags::empty();
        unsafe {
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            self.command_pool = calls.create_command_pool(&pool, None)?;
            let allocation = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.command_pool)
                .command_buffer_count(1);
            let commands = calls.allocate_command_buffers(&allocation)?[0];
            calls.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            calls.cmd_bind_pipeline(commands, point, self.pipeline);
            if !sets.is_empty() {
                calls.cmd_bind_descriptor_sets(commands, point, self.layout, 0, sets, &[]);
            }
            if !push.is_empty() {
                calls.cmd_push_constants(commands, self.layout, COMPUTE, 0, push);
            }
            calls.cmd_dispatch(commands, x, y, z);
            calls.cmd_pipeline_barrier(commands, from, to, dependencies, &[to_host], &[], &[]);
            calls.end_command_buffer(commands)?;
            let queue = calls.get_device_queue(family, 0);
            let all = [commands];
            let submission = vk::SubmitInfo::default().command_buffers(&all);
            calls.queue_submit(queue, &[submission], vk::Fence::null())?;
            calls.device_wait_idle()
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let calls = &self.calls;
        // SAFETY: the device is idle or lost, and each handle is its own or null.
        unsafe {
            calls.destroy_command_pool(self.command_pool, None);
            calls.destroy_descriptor_pool(self.descriptor_pool, None);
            calls.destroy_pipeline(self.pipeline, None);
            calls.destroy_shader_module(self.shader, None);
            calls.destroy_pipeline_layout(self.layout, None);
            for &layout in &self.set_layouts {
                calls.destroy_descriptor_set_layout(layout, None);
            }
            for &buffer in &self.buffers {
                calls.destroy_buffer(buffer, None);
            }
            for &memory in &self.memories {
                calls.free_memory(memory, None);
            }
            calls.destroy_device(None);
        }
    }
}
