//! The released API of `spirv_asm::reflect`, item by item. rustc compares it with today's: a break fails to compile.

#![allow(dead_code, reason = "compiling is the test")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use spirv_asm::reflect::*;
use spirv_asm::{Diagnostic, Error, reflect, reflect_file};

/// Each type has the traits in brackets, and the fields after them.
macro_rules! types {
    ($($type:ty: [$($bounds:tt)*] $({ $($field:ident: $field_type:ty),* $(,)? })?;)*) => {$(
        const _: fn(&$type) = |_value| {
            fn has<T: Debug + Send + Sync + $($bounds)*>() {}
            has::<$type>();
            $($(let _: &$field_type = &_value.$field;)*)?
        };
    )*};
}

types! {
    Reflection: [Clone];
    Details: [Clone];
    EntryPoint: [Clone] {
        name: String, stage: Stage, local_size: Option<[u32; 3]>, local_size_ids: [Option<u32>; 3],
        bindings: Vec<usize>, push_constants: Option<usize>,
        arguments: Vec<Argument>, workgroup_variables: Vec<Block>, workgroup_bytes: u64, function: usize,
    };
    Binding: [Clone] {
        name: Option<String>, set: u32, binding: u32, kind: DescriptorKind, count: Option<u32>, is_array: bool,
        shape: Option<Arc<Shape>>, image: Option<ImageType>, is_used: bool, is_writable: bool,
    };
    ImageType: [Copy + Eq] {
        dimension: &'static str, format: &'static str, component: Option<Scalar>, is_arrayed: bool,
        is_multisampled: bool, attachment_index: Option<u32>,
    };
    Block: [Clone] { name: Option<String>, shape: Option<Arc<Shape>>, is_used: bool };
    Pointee: [Clone] { shape: Arc<Shape>, stride: Option<u32> };
    SpecConstant: [Clone] { name: Option<String>, id: Option<u32>, scalar: Scalar, default_bits: u64 };
    StageVariable: [Clone] {
        name: Option<String>, location: Option<u32>, component: u32, built_in: Option<&'static str>,
        shape: Option<Arc<Shape>>, is_used: bool,
    };
    Argument: [Clone] { name: Option<String>, passing: Passing, shape: Option<Arc<Shape>>, is_writable: bool };
    Function: [Clone] {
        name: Option<String>, id: u32, instructions: usize, words: usize, callees: Vec<usize>, is_imported: bool,
    };
    DeviceFeature: [Clone + Eq] { any_of: Vec<String>, cause: String };
    Shape: [Display] { form: Form, size: u64, name: Option<String>, is_address: bool };
    List: [] { kind: ListKind, element: Arc<Shape>, length: Option<u64>, stride: u64, is_specializable: bool };
    Member: [] { name: Option<String>, offset: u64, shape: Arc<Shape> };
    Tail<'_>: [Copy] { offset: u64, array: &List };
    DescriptorKind: [Copy + Eq + Hash + Display];
    Stage: [Copy + Eq + Hash + Display];
    Passing: [Copy + Eq];
    ListKind: [Copy + Eq];
    Scalar: [Copy + Eq];
    FloatFormat: [Copy + Eq];
}

const _: fn(&[u32]) -> Result<Reflection, Error> = reflect;
const _: fn(&Reflection) -> &[EntryPoint] = Reflection::entry_points;
const _: fn(&Reflection) -> &[Binding] = Reflection::bindings;
const _: [fn(&Reflection) -> &[Block]; 2] = [Reflection::push_constants, Reflection::shader_records];
const _: fn(&Reflection) -> &[Pointee] = Reflection::pointees;
const _: fn(&Reflection) -> &[SpecConstant] = Reflection::spec_constants;
const _: fn(&Reflection) -> &[Diagnostic] = Reflection::warnings;
const _: fn(&Reflection) -> Result<&Details, Error> = Reflection::details;
const _: [for<'d> fn(&'d Details, &EntryPoint) -> &'d [StageVariable]; 2] =
    [Details::inputs, Details::outputs];
const _: fn(&Details) -> &[Function] = Details::functions;
const _: fn(&Details) -> &[&'static str] = Details::capabilities;
const _: fn(&Details) -> &[String] = Details::extensions;
const _: fn(&Details, &EntryPoint) -> Vec<DeviceFeature> = Details::device_features;
const _: fn(&Block) -> Option<Range<u64>> = Block::range;
const _: fn(&Shape) -> &[Member] = Shape::members;
const _: fn(&Shape) -> Option<Tail<'_>> = Shape::tail;
const _: fn(&List) -> Option<u64> = List::row_stride;
const _: fn(Tail<'static>, u64) -> u64 = Tail::length_in;
const _: [Passing; 4] = [Passing::Value, Passing::Buffer, Passing::Local, Passing::Object];
const _: [Scalar; 3] =
    [Scalar::Bool, Scalar::Int { width: 32, signed: true }, Scalar::Float(FloatFormat::F32)];

fn of_file(contents: impl AsRef<[u8]>) -> Result<Reflection, Error> {
    reflect_file("name", contents)
}

/// A program may match these without a wildcard.
fn forms(form: &Form) {
    match form {
        Form::Scalar(scalar) => _ = Scalar::clone(scalar),
        Form::List(List { kind: ListKind::Vector | ListKind::Matrix | ListKind::Array, .. }) => {}
        Form::Struct(members) => _ = Vec::<Member>::len(members),
    }
}

/// The names are also those of `spvasm info --json`, and the numbers are Vulkan's.
#[test]
fn every_kind_and_stage_keeps_its_name_and_its_number() {
    use DescriptorKind::*;
    use Stage::*;
    for (kind, name, number) in [
        (Sampler, "sampler", 0),
        (CombinedImageSampler, "combined_image_sampler", 1),
        (SampledImage, "sampled_image", 2),
        (StorageImage, "storage_image", 3),
        (UniformTexelBuffer, "uniform_texel_buffer", 4),
        (StorageTexelBuffer, "storage_texel_buffer", 5),
        (UniformBuffer, "uniform_buffer", 6),
        (StorageBuffer, "storage_buffer", 7),
        (InputAttachment, "input_attachment", 10),
        (AccelerationStructure, "acceleration_structure", 1_000_150_000),
        (SampleWeightImage, "sample_weight_image", 1_000_440_000),
        (BlockMatchImage, "block_match_image", 1_000_440_001),
        (Tensor, "tensor", 1_000_460_000),
        (Other, "other", i32::MAX),
    ] {
        assert_eq!((kind.name(), kind as i32), (name, number));
    }
    for (stage, name, bit) in [
        (Kernel, "kernel", 0),
        (Vertex, "vertex", 0x1),
        (TessellationControl, "tessellation_control", 0x2),
        (TessellationEvaluation, "tessellation_evaluation", 0x4),
        (Geometry, "geometry", 0x8),
        (Fragment, "fragment", 0x10),
        (Compute, "compute", 0x20),
        (Task, "task", 0x40),
        (Mesh, "mesh", 0x80),
        (RayGeneration, "ray_generation", 0x100),
        (AnyHit, "any_hit", 0x200),
        (ClosestHit, "closest_hit", 0x400),
        (Miss, "miss", 0x800),
        (Intersection, "intersection", 0x1000),
        (Callable, "callable", 0x2000),
    ] {
        assert_eq!((stage.name(), stage as u32), (name, bit));
    }
}
