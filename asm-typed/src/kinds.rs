//! Vulkan's descriptor types and shader stages.

use core::fmt;

macro_rules! named_values {
    ($(#[$doc:meta])+ $type:ident { $($(#[$variant_doc:meta])+ $variant:ident = $value:literal, $name:literal;)+ }) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_doc])+ $variant = $value,)+
        }

        impl $type {
            /// The name in snake case, which is also how it displays.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

named_values! {
    /// What a binding takes. `kind as i32` is its `VkDescriptorType`.
    ///
    /// A module does not say whether a buffer has a dynamic offset or is an inline block. That is the host's choice.
    DescriptorKind {
        /// A sampler.
        Sampler = 0, "sampler";
        /// An image together with its sampler.
        CombinedImageSampler = 1, "combined_image_sampler";
        /// An image that is sampled or fetched from.
        SampledImage = 2, "sampled_image";
        /// An image that is read or written without a sampler.
        StorageImage = 3, "storage_image";
        /// A buffer that is read as texels.
        UniformTexelBuffer = 4, "uniform_texel_buffer";
        /// A buffer that is read or written as texels.
        StorageTexelBuffer = 5, "storage_texel_buffer";
        /// A block that the shader only reads.
        UniformBuffer = 6, "uniform_buffer";
        /// A block that the shader may write.
        StorageBuffer = 7, "storage_buffer";
        /// An attachment that a fragment shader reads at its own pixel.
        InputAttachment = 10, "input_attachment";
        /// An acceleration structure, of `VK_KHR_acceleration_structure`.
        AccelerationStructure = 1_000_150_000, "acceleration_structure";
        /// An image of weights, of `VK_QCOM_image_processing`.
        SampleWeightImage = 1_000_440_000, "sample_weight_image";
        /// An image for block matching, of `VK_QCOM_image_processing`.
        BlockMatchImage = 1_000_440_001, "block_match_image";
        /// A tensor, of `VK_ARM_tensors`.
        Tensor = 1_000_460_000, "tensor";
        /// Something that no descriptor of Vulkan supplies, such as OpenGL's atomic counter.
        Other = 0x7fff_ffff, "other";
    }
}

named_values! {
    /// The stage of an entry point. `stage as u32` is its bit of `VkShaderStageFlags`, and 0 for a kernel.
    Stage {
        /// An OpenCL kernel.
        Kernel = 0, "kernel";
        /// `Vertex`.
        Vertex = 0x1, "vertex";
        /// `TessellationControl`.
        TessellationControl = 0x2, "tessellation_control";
        /// `TessellationEvaluation`.
        TessellationEvaluation = 0x4, "tessellation_evaluation";
        /// `Geometry`.
        Geometry = 0x8, "geometry";
        /// `Fragment`.
        Fragment = 0x10, "fragment";
        /// `GLCompute`.
        Compute = 0x20, "compute";
        /// `TaskEXT` or `TaskNV`.
        Task = 0x40, "task";
        /// `MeshEXT` or `MeshNV`.
        Mesh = 0x80, "mesh";
        /// `RayGenerationKHR`.
        RayGeneration = 0x100, "ray_generation";
        /// `AnyHitKHR`.
        AnyHit = 0x200, "any_hit";
        /// `ClosestHitKHR`.
        ClosestHit = 0x400, "closest_hit";
        /// `MissKHR`.
        Miss = 0x800, "miss";
        /// `IntersectionKHR`.
        Intersection = 0x1000, "intersection";
        /// `CallableKHR`.
        Callable = 0x2000, "callable";
    }
}
