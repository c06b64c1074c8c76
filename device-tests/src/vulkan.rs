//! Runs a compute shader on the first Vulkan device.

use std::ffi::CStr;
use std::slice;

use ash::prelude::VkResult;
use ash::{Device, Entry, Instance, vk};

/// Binds `words` as the storage buffer at set 0, binding 0. Returns them as the shader left them.
pub fn run(module: &[u32], entry_point: &CStr, workgroups: u32, words: &[u32]) -> Vec<u32> {
    run_with_buffers(module, entry_point, workgroups, &[words])
}

/// Binds each storage buffer in set 0, at its position. Returns the first as the shader left it.
pub fn run_with_buffers(module: &[u32], entry_point: &CStr, workgroups: u32, buffers: &[&[u32]]) -> Vec<u32> {
    // SAFETY: the calls follow the Vulkan specification, and the device is idle before anything is read or destroyed.
    unsafe {
        let entry = Entry::load().expect("a Vulkan loader");
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let instance = entry
            .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)
            .expect("a Vulkan driver");
        let physical = *instance.enumerate_physical_devices().unwrap().first().expect("a Vulkan device");
        let families = instance.get_physical_device_queue_family_properties(physical);
        let family =
            families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE)).unwrap() as u32;
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        // rust-gpu's modules use the Vulkan memory model.
        let mut features = vk::PhysicalDeviceVulkan12Features::default().vulkan_memory_model(true);
        let device = instance
            .create_device(
                physical,
                &vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features),
                None,
            )
            .unwrap();

        let upload = |words: &&[u32]| {
            let (buffer, mapped) =
                mapped_buffer(&instance, physical, &device, size_of_val(*words) as u64).unwrap();
            slice::from_raw_parts_mut(mapped, words.len()).copy_from_slice(words);
            (buffer, mapped)
        };
        let (on_device, mapped): (Vec<_>, Vec<_>) = buffers.iter().map(upload).unzip();
        dispatch(&device, family, module, entry_point, workgroups, &on_device).unwrap();
        // The driver frees the rest when the test process ends.
        let result = slice::from_raw_parts(mapped[0], buffers[0].len()).to_vec();
        std::mem::forget(entry);
        result
    }
}

unsafe fn mapped_buffer(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    device: &Device,
    size: u64,
) -> VkResult<(vk::Buffer, *mut u32)> {
    unsafe {
        let buffer = device.create_buffer(
            &vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER),
            None,
        )?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let types = instance.get_physical_device_memory_properties(physical).memory_types;
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1 && types[index as usize].property_flags.contains(visible)
        };
        let allocation = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(suits).unwrap());
        let memory = device.allocate_memory(&allocation, None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        Ok((buffer, device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast()))
    }
}

unsafe fn dispatch(
    device: &Device,
    family: u32,
    module: &[u32],
    entry_point: &CStr,
    workgroups: u32,
    buffers: &[vk::Buffer],
) -> VkResult<()> {
    let (storage, compute) = (vk::DescriptorType::STORAGE_BUFFER, vk::ShaderStageFlags::COMPUTE);
    unsafe {
        let count = buffers.len() as u32;
        let bindings = Vec::from_iter((0..count).map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(storage)
                .descriptor_count(1)
                .stage_flags(compute)
        }));
        let set_layouts = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts),
            None,
        )?;
        let shader =
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(module), None)?;
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(compute).module(shader).name(entry_point);
        let description = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        let pipeline = device
            .create_compute_pipelines(vk::PipelineCache::null(), &[description], None)
            .map_err(|(_, error)| error)?[0];

        let sizes = [vk::DescriptorPoolSize { ty: storage, descriptor_count: count }];
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
            None,
        )?;
        let sets = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts),
        )?;
        for (binding, &buffer) in (0..).zip(buffers) {
            let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
            let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).dst_binding(binding);
            device.update_descriptor_sets(&[write.descriptor_type(storage).buffer_info(&whole)], &[]);
        }

        let command_pool = device
            .create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)?;
        let commands = device.allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default().command_pool(command_pool).command_buffer_count(1),
        )?;
        device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
        device.cmd_bind_pipeline(commands[0], vk::PipelineBindPoint::COMPUTE, pipeline);
        device.cmd_bind_descriptor_sets(commands[0], vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
        device.cmd_dispatch(commands[0], workgroups, 1, 1);
        let to_host = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ)];
        let (from, to) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        device.cmd_pipeline_barrier(commands[0], from, to, vk::DependencyFlags::empty(), &to_host, &[], &[]);
        device.end_command_buffer(commands[0])?;
        device.queue_submit(
            device.get_device_queue(family, 0),
            &[vk::SubmitInfo::default().command_buffers(&commands)],
            vk::Fence::null(),
        )?;
        device.device_wait_idle()
    }
}
