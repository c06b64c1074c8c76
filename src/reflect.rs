//! A module's interface at run time: its entry points, bindings, layouts, constants and needs.
//!
//! [`reflect()`](crate::reflect()) takes words, and [`reflect_file`](crate::reflect_file) the contents of a text or a binary.
//!
//! ```
//! let words = spirv_asm::include_spvasm!("examples/halvings.spvasm");
//! let reflection = spirv_asm::reflect(words)?;
//!
//! let main = &reflection.entry_points()[0];
//! assert_eq!((&*main.name, main.local_size), ("main", Some([4, 1, 1])));
//! let data = &reflection.bindings()[main.bindings[0]];
//! assert_eq!((data.set, data.binding, data.kind.name()), (0, 0, "storage_buffer"));
//! assert_eq!(data.shape.as_ref().unwrap().members()[0].shape.to_string(), "array<u32>");
//! # Ok::<(), spirv_asm::Error>(())
//! ```

pub use spirv_asm_compile::{Details, Reflection};
#[doc(inline)]
pub use spirv_asm_core::number::{FloatFormat, Scalar};
pub use spirv_asm_ir::reflect::{
    Argument, Binding, Block, DeviceFeature, EntryPoint, Form, Function, ImageType, List, ListKind, Member,
    Passing, Pointee, Shape, SpecConstant, StageVariable, Tail,
};
pub use spirv_asm_typed::{DescriptorKind, Stage};
