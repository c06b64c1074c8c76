//! What a typed module of [spirv-asm](https://docs.rs/spirv-asm) needs at run time. Use it as `spirv_asm::typed`.
//!
//! A typed module describes its shader with these types, so host code that takes a [`Binding`] works for every shader.
//! What belongs here is what generated code, reflection and the runner must agree on. It needs neither `std` nor `alloc`.

#![no_std]

mod binding_list;
mod bytes;
#[doc(hidden)]
pub mod digest;
mod kinds;
pub mod layout;
mod narrow_floats;
mod slots;

pub use binding_list::BindingList;
pub use bytes::{Decode, Encode, SizeError};
pub use kinds::{DescriptorKind, Stage};
pub use slots::{Argument, Binding, Destination, PushConstants, Slot, SlotFor, SpecConstant, VertexInput};
