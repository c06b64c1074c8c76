//! The facts that reflection gives. `spirv-asm` exports these types.

use std::sync::Arc;

use super::Shape;
use crate::module::Handle;
use spirv_asm_core::grammar::ExecutionMode;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_typed::{DescriptorKind, Stage};

/// An entry point, and what it uses in its own function or in any that it calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name by which a pipeline chooses it.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// The size of its workgroups, with the defaults of specialization constants. `None` if the module does not state one.
    pub local_size: Option<[u32; 3]>,
    /// For each dimension of that size, the id of the specialization constant that it is.
    pub local_size_ids: [Option<u32>; 3],
    /// The positions, among the module's bindings, of those that it uses. They ascend.
    pub bindings: Vec<usize>,
    /// The position, among the module's push constants, of those that it uses.
    pub push_constants: Option<usize>,
    /// A kernel's arguments.
    pub arguments: Vec<Argument>,
    /// The `Workgroup` variables that it uses.
    pub workgroup_variables: Vec<Block>,
    /// The bytes that those take at least. Blocks overlay each other, and a driver may pad the other variables.
    pub workgroup_bytes: u64,
    /// The position of its function among the module's functions.
    pub function: usize,
    #[doc(hidden)]
    pub modes: Vec<ExecutionMode>,
    /// The execution mode or the constant that states the local size.
    #[doc(hidden)]
    pub size_statement: Option<Handle>,
    /// Among the module's entry points.
    #[doc(hidden)]
    pub position: usize,
}

/// A variable that a descriptor supplies. Several may share one binding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binding {
    /// The variable's name, or else its block's.
    pub name: Option<String>,
    /// Its descriptor set, which is 0 if the module gives none.
    pub set: u32,
    /// Its binding within that set.
    pub binding: u32,
    /// Its descriptor type.
    pub kind: DescriptorKind,
    /// The number of descriptors, which is 1 unless it is an array. `None` for a runtime array.
    pub count: Option<u32>,
    /// Whether it is an array, even of one descriptor.
    pub is_array: bool,
    /// What one of its buffers holds. `None` for other descriptors, and if a warning says why.
    pub shape: Option<Arc<Shape>>,
    /// What its images or texel buffers are.
    pub image: Option<ImageType>,
    /// Whether any entry point uses it.
    pub is_used: bool,
    /// Whether it is storage that is not all `NonWritable`.
    pub is_writable: bool,
    #[doc(hidden)]
    pub id: Id,
    /// The type of one descriptor.
    #[doc(hidden)]
    pub type_id: Option<Id>,
}

/// The type of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageType {
    /// The name of its `Dim`, such as `2D` or `Cube`.
    pub dimension: &'static str,
    /// The name of its `ImageFormat`, such as `Rgba8` or `Unknown`.
    pub format: &'static str,
    /// The type of the components that are read from it.
    pub component: Option<Scalar>,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether it has several samples for each texel.
    pub is_multisampled: bool,
    /// The `InputAttachmentIndex` of its variable.
    pub attachment_index: Option<u32>,
}

/// A variable that has no binding: push constants, a shader record, or memory of the workgroup.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    /// The variable's name, or else its struct's.
    pub name: Option<String>,
    /// What it holds. `None` if a warning says why.
    pub shape: Option<Arc<Shape>>,
    /// Whether any entry point uses it.
    pub is_used: bool,
    #[doc(hidden)]
    pub id: Id,
}

impl Block {
    /// The bytes from its first member to its end, widened to multiples of 4 as a range of push constants must be.
    pub fn range(&self) -> Option<std::ops::Range<u64>> {
        let shape = self.shape.as_ref()?;
        let first = shape.members().iter().map(|member| member.offset).min().unwrap_or(0);
        Some(first / 4 * 4..shape.size.checked_next_multiple_of(4)?)
    }
}

/// A struct that a shader reaches through a buffer address.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pointee {
    /// The struct.
    pub shape: Arc<Shape>,
    /// The bytes from one such struct to the next, if the address is that of an array or has an `ArrayStride` itself.
    pub stride: Option<u32>,
    /// The type of that array, or else of the pointer.
    #[doc(hidden)]
    pub holder: Id,
}

/// A scalar specialization constant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its name.
    pub name: Option<String>,
    /// Its `SpecId`. Without one, a driver cannot specialize it. Several constants may share one.
    pub id: Option<u32>,
    /// Its type.
    pub scalar: Scalar,
    /// The bits of its default, with zeros beyond its width.
    pub default_bits: u64,
    #[doc(hidden)]
    pub constant: Id,
}

/// An input or an output of a stage. A block without a location of its own gives one for each member.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageVariable {
    /// The name of the variable or of the member.
    pub name: Option<String>,
    /// Its first location. A built-in has none.
    pub location: Option<u32>,
    /// Its first component within that location.
    pub component: u32,
    /// The name of its `BuiltIn`.
    pub built_in: Option<&'static str>,
    /// Its type, whose offsets and strides mean nothing. `None` if it is no data, as an image is not.
    pub shape: Option<Arc<Shape>>,
    /// Whether the entry point uses the variable.
    pub is_used: bool,
    /// What has its decorations: the variable, or with `member` its block.
    #[doc(hidden)]
    pub id: Id,
    #[doc(hidden)]
    pub member: Option<u32>,
}

/// A parameter of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: Option<String>,
    /// How the host gives it.
    pub passing: Passing,
    /// Its layout by OpenCL C's rules. Behind a pointer, that is a runtime array. `None` for an object, and if a warning says why.
    pub shape: Option<Arc<Shape>>,
    /// Whether the kernel may change it for the host to see.
    pub is_writable: bool,
    #[doc(hidden)]
    pub id: Id,
}

/// How a kernel takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passing {
    /// As its bytes.
    Value,
    /// As a pointer to a buffer.
    Buffer,
    /// As a pointer to memory of the workgroup, of which the host gives only the size.
    Local,
    /// As an object of the driver, such as an image, a sampler or a pipe.
    Object,
}

/// A function of the module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its `OpName`, its name in a text, or that under which it is imported or exported.
    pub name: Option<String>,
    /// The number of its result id.
    pub id: u32,
    /// The number of its own instructions, from `OpFunction` to `OpFunctionEnd`.
    pub instructions: usize,
    /// The number of words that those take.
    pub words: usize,
    /// The positions of the functions that it calls, each once, in the order of their first calls.
    pub callees: Vec<usize>,
    /// Whether it has no body, so that linking or a driver must supply it.
    pub is_imported: bool,
}

/// Something that a Vulkan device must have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceFeature {
    /// Vulkan's names of features, subgroup operations and extensions, or a version such as `Vulkan 1.2`. Any one will do.
    /// It is empty if no Vulkan device can run the module.
    pub any_of: Vec<String>,
    /// What calls for it, such as "`OpAtomicFAddEXT` on a 32-bit float in a buffer".
    pub cause: String,
}
