//! The types that describe the shader of a typed module, and the traits of its structs.
//!
//! [`spirv_asm!`](crate::spirv_asm) makes a typed module of `pub mod name { ... }` or `pub mod name = "path";`. Since all typed
//! modules share these types, one function can build the layout of any shader's pipeline:
//!
//! ```
//! spirv_asm::spirv_asm! { pub mod halvings = "examples/halvings.spvasm"; }
//!
//! /// The fields of each `VkDescriptorSetLayoutBinding`: its binding, type and count.
//! fn set_layout(bindings: &[spirv_asm::typed::Binding], set: u32) -> Vec<(u32, i32, Option<u32>)> {
//!     let own = bindings.iter().filter(|binding| binding.set == set);
//!     own.map(|binding| (binding.binding, binding.kind as i32, binding.count)).collect()
//! }
//! assert_eq!(set_layout(halvings::BINDINGS, 0), [(0, 7, Some(1))]);
//! ```

mod implement;

pub use spirv_asm_typed::{
    Argument, Binding, Decode, DescriptorKind, Destination, Encode, PushConstants, SizeError, Slot, SlotFor,
    SpecConstant, Stage, VertexInput, layout,
};

#[doc(hidden)]
pub use crate::__implement as implement;
#[doc(hidden)]
pub use spirv_asm_typed::{BindingList, digest};

/// What holds a runtime array that has been read back: a `Vec`, or without `std` a slice.
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
pub type Owned<T> = Vec<T>;
/// What holds a runtime array that has been read back: a `Vec`, or without `std` a slice.
#[cfg(not(all(feature = "std", not(any(target_arch = "spirv", target_os = "none")))))]
pub type Owned<T> = &'static [T];

/// The bytes of any struct of a typed module, whatever the lengths of its arrays.
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
#[inline]
pub fn to_vec(value: &impl Encode) -> Vec<u8> {
    let mut bytes = vec![0; value.byte_len()];
    value.write_bytes(&mut bytes).expect("the buffer has the value's size");
    bytes
}

/// `start` zeros, and then the bytes of a runtime array. Zeroing the whole `Vec` first would double the time.
#[doc(hidden)]
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
#[inline]
pub fn elements_after<T: layout::Part<F>, F, const STRIDE: usize>(start: usize, elements: &[T]) -> Vec<u8> {
    /// So many bytes suit the stack, and stay in the fastest cache between being zeroed and being written.
    const PIECE: usize = 1024;
    layout::Strided::<F, STRIDE>::require_room_for::<T>();
    if STRIDE <= PIECE && start.is_multiple_of(STRIDE) {
        let mut rooms = Vec::with_capacity(start / STRIDE + elements.len());
        rooms.resize(start / STRIDE, [0; STRIDE]);
        rooms.extend(elements.iter().map(|element| {
            let mut room = [0; STRIDE];
            element.put(&mut room);
            room
        }));
        return rooms.into_flattened();
    }
    let mut bytes = Vec::with_capacity(elements.len().saturating_mul(STRIDE).saturating_add(start));
    bytes.resize(start, 0);
    for piece in elements.chunks(PIECE.div_ceil(STRIDE)) {
        let end = bytes.len();
        bytes.resize(end + piece.len() * STRIDE, 0);
        layout::Strided::<F, STRIDE>::put_all(piece, &mut bytes[end..]);
    }
    bytes
}

/// `name` ends in its only NUL.
#[doc(hidden)]
pub const fn c_name(name: &str) -> &core::ffi::CStr {
    match core::ffi::CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a string of SPIR-V has no NUL"),
    }
}
