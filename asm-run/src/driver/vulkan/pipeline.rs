//! Compiles a shader, and binds its buffers.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::prelude::VkResult;
use ash::{Device, vk};

use super::failed;
use super::subgroups::StageOptions;
use crate::driver::Pipeline;
use crate::error::Failure;
use crate::program::Delivery;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// The buffers of one binding.
struct Descriptors {
    kind: vk::DescriptorType,
    buffers: Vec<vk::DescriptorBufferInfo>,
    dynamic_offsets: Vec<u32>,
}

/// By set and binding, which is also the order in which Vulkan takes dynamic offsets.
type Bindings = BTreeMap<(usize, u32), Descriptors>;

/// What has not been made yet is null, which Vulkan lets one destroy.
#[derive(Default)]
pub(super) struct BuiltPipeline {
    set_layouts: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    shader: vk::ShaderModule,
    pipeline: vk::Pipeline,
    descriptor_pool: vk::DescriptorPool,
    sets: Vec<vk::DescriptorSet>,
    dynamic_offsets: Vec<u32>,
}

fn bindings_of(pipeline: &Pipeline, handle_of: &dyn Fn(usize) -> vk::Buffer) -> Bindings {
    let mut bindings = Bindings::new();
    for bound in &pipeline.bindings {
        let Delivery::Descriptor { set, binding, is_uniform, .. } = bound.delivery else { continue };
        let kind = match (is_uniform, bound.dynamic_offset) {
            (true, None) => vk::DescriptorType::UNIFORM_BUFFER,
            (true, Some(_)) => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            (false, None) => vk::DescriptorType::STORAGE_BUFFER,
            (false, Some(_)) => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
        };
        let empty = Descriptors { kind, buffers: Vec::new(), dynamic_offsets: Vec::new() };
        let descriptors = bindings.entry((set as usize, binding)).or_insert(empty);
        let buffer = handle_of(bound.buffer);
        descriptors.buffers.push(vk::DescriptorBufferInfo {
            buffer,
            offset: bound.offset,
            range: bound.size,
        });
        descriptors.dynamic_offsets.extend(bound.dynamic_offset);
    }
    bindings
}

// SAFETY, for each block: every handle is the device's own and alive, and all that an info points to outlives the call.
impl BuiltPipeline {
    /// It must be destroyed even if this fails.
    pub fn build(
        &mut self,
        calls: &Device,
        pipeline: &Pipeline,
        stage: StageOptions,
        handle_of: &dyn Fn(usize) -> vk::Buffer,
        push_size: u32,
    ) -> Result<(), Failure> {
        let bindings = bindings_of(pipeline, handle_of);
        self.lay_out(calls, &bindings, push_size).map_err(failed("lay out the bindings"))?;
        self.compile(calls, pipeline, stage).map_err(failed("compile the shader"))?;
        self.bind(calls, &bindings).map_err(failed("bind the buffers"))
    }

    fn lay_out(&mut self, calls: &Device, bindings: &Bindings, push_size: u32) -> VkResult<()> {
        for set in 0..bindings.last_key_value().map_or(0, |((set, _), _)| set + 1) {
            let describe = |(&(_, number), descriptors): (&(usize, u32), &Descriptors)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(number)
                    .stage_flags(COMPUTE)
                    .descriptor_type(descriptors.kind)
                    .descriptor_count(descriptors.buffers.len() as u32)
            };
            let of_set = Vec::from_iter(bindings.range((set, 0)..(set + 1, 0)).map(describe));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&of_set);
            self.set_layouts.push(unsafe { calls.create_descriptor_set_layout(&info, None) }?);
        }
        let range = vk::PushConstantRange { stage_flags: COMPUTE, offset: 0, size: push_size };
        let push = Vec::from_iter((push_size > 0).then_some(range));
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&self.set_layouts)
            .push_constant_ranges(&push);
        self.layout = unsafe { calls.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn compile(&mut self, calls: &Device, pipeline: &Pipeline, options: StageOptions) -> VkResult<()> {
        let shader_info = vk::ShaderModuleCreateInfo::default().code(&pipeline.words);
        self.shader = unsafe { calls.create_shader_module(&shader_info, None) }?;
        let name = CString::new(pipeline.entry.clone()).unwrap_or_default();
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(COMPUTE)
            .flags(options.flags)
            .module(self.shader)
            .name(&name);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = options.required_size {
            required.required_subgroup_size = size;
            stage = stage.push_next(&mut required);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let pipelines = unsafe { calls.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.pipeline = pipelines.map_err(|(_, error)| error)?[0];
        Ok(())
    }

    fn bind(&mut self, calls: &Device, bindings: &Bindings) -> VkResult<()> {
        if bindings.is_empty() {
            return Ok(());
        }
        let size = |descriptors: &Descriptors| vk::DescriptorPoolSize {
            ty: descriptors.kind,
            descriptor_count: descriptors.buffers.len() as u32,
        };
        let sizes = Vec::from_iter(bindings.values().map(size));
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(self.set_layouts.len() as u32)
            .pool_sizes(&sizes);
        self.descriptor_pool = unsafe { calls.create_descriptor_pool(&pool, None) }?;
        let allocation = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.descriptor_pool)
            .set_layouts(&self.set_layouts);
        self.sets = unsafe { calls.allocate_descriptor_sets(&allocation) }?;
        let writes = Vec::from_iter(bindings.iter().map(|(&(set, number), descriptors)| {
            let write = vk::WriteDescriptorSet::default().dst_set(self.sets[set]).dst_binding(number);
            write.descriptor_type(descriptors.kind).buffer_info(&descriptors.buffers)
        }));
        unsafe { calls.update_descriptor_sets(&writes, &[]) };
        self.dynamic_offsets =
            bindings.values().flat_map(|descriptors| descriptors.dynamic_offsets.clone()).collect();
        Ok(())
    }

    /// # Safety
    /// It must have been built on this device, and `commands` must be recording.
    pub unsafe fn record_binding(&self, calls: &Device, commands: vk::CommandBuffer, push: &[u8]) {
        let point = vk::PipelineBindPoint::COMPUTE;
        unsafe {
            calls.cmd_bind_pipeline(commands, point, self.pipeline);
            if !self.sets.is_empty() {
                calls.cmd_bind_descriptor_sets(
                    commands,
                    point,
                    self.layout,
                    0,
                    &self.sets,
                    &self.dynamic_offsets,
                );
            }
            if !push.is_empty() {
                calls.cmd_push_constants(commands, self.layout, COMPUTE, 0, push);
            }
        }
    }

    /// # Safety
    /// It must have been made on this device, which must be idle or lost.
    pub unsafe fn destroy(self, calls: &Device) {
        unsafe {
            calls.destroy_descriptor_pool(self.descriptor_pool, None);
            calls.destroy_pipeline(self.pipeline, None);
            calls.destroy_shader_module(self.shader, None);
            calls.destroy_pipeline_layout(self.layout, None);
            for layout in self.set_layouts {
                calls.destroy_descriptor_set_layout(layout, None);
            }
        }
    }
}
