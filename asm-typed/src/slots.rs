//! Where a shader takes each of its inputs. Each type has the Rust type of the data as its parameter.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use crate::layout::{Native, Part, write_padded};
use crate::{DescriptorKind, Encode, SizeError};

/// A descriptor binding, whose buffers hold a `T`. For images and the like, `T` is `()`.
pub struct Binding<T = ()> {
    /// The descriptor set.
    pub set: u32,
    /// The binding within that set.
    pub binding: u32,
    /// The descriptor type.
    pub kind: DescriptorKind,
    /// The number of descriptors, which is 1 unless it is an array. `None` if the host chooses it.
    pub count: Option<u32>,
    data: PhantomData<fn() -> T>,
}

/// The range of push constants that holds a `T`.
pub struct PushConstants<T = ()> {
    /// The offset of the first member, rounded down to a multiple of 4 as Vulkan requires.
    pub offset: u32,
    /// The bytes from there to the end, rounded up likewise.
    pub size: u32,
    data: PhantomData<fn() -> T>,
}

/// An argument of a kernel, which is a `T` or points to one.
pub struct Argument<T = ()> {
    /// Its position among the kernel's parameters, from 0.
    pub position: u32,
    data: PhantomData<fn() -> T>,
}

/// Gives a slot its constructor and its traits. Deriving those would ask them of `T` too.
macro_rules! slot {
    ($type:ident { $($field:ident: $field_type:ty),+ }, |$slot:ident| $destination:expr) => {
        impl<T> $type<T> {
            #[doc(hidden)]
            pub const fn new($($field: $field_type),+) -> Self {
                Self { $($field,)+ data: PhantomData }
            }

            /// The same slot with another type for its data: `()`, or the struct with the lengths of another specialization.
            pub const fn cast<U>(self) -> $type<U> {
                $type::new($(self.$field),+)
            }
        }

        impl<T> Clone for $type<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $type<T> {}

        impl<T, U> PartialEq<$type<U>> for $type<T> {
            fn eq(&self, other: &$type<U>) -> bool {
                $(self.$field == other.$field)&&+
            }
        }

        impl<T> Eq for $type<T> {}

        impl<T> fmt::Debug for $type<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($type))$(.field(stringify!($field), &self.$field))+.finish()
            }
        }

        impl<T> Slot for $type<T> {
            type Data = T;

            fn destination(&self) -> Destination {
                let $slot = self;
                $destination
            }
        }

        impl<V: Encode> SlotFor<V> for $type<V::Owned> {
            const DIGEST: u64 = V::DIGEST;

            fn byte_len(&self, value: &V) -> usize {
                value.byte_len()
            }

            fn write_bytes(&self, value: &V, buffer: &mut [u8]) -> Result<usize, SizeError> {
                value.write_bytes(buffer)
            }
        }
    };
}

slot!(Binding { set: u32, binding: u32, kind: DescriptorKind, count: Option<u32> }, |slot| {
    Destination::Binding { set: slot.set, binding: slot.binding }
});
slot!(PushConstants { offset: u32, size: u32 }, |_slot| Destination::PushConstants);
slot!(Argument { position: u32 }, |slot| Destination::Argument { position: slot.position });

impl<T> PushConstants<T> {
    /// The range from `first_member` to the end of the struct `S`, widened to multiples of 4.
    #[doc(hidden)]
    pub const fn covering<S: Part<Native>>(first_member: usize) -> Self {
        let offset = first_member / 4 * 4;
        Self::new(offset as u32, (S::SIZE.next_multiple_of(4) - offset) as u32)
    }

    /// The part of `T::to_bytes()` to push. That starts at byte 0, also if the first member does not.
    pub const fn range(self) -> Range<usize> {
        self.offset as usize..self.offset as usize + self.size as usize
    }
}

/// A specialization constant of type `T`. `F` tells a narrow float from an `f32`.
pub struct SpecConstant<T, F = Native> {
    /// Its `SpecId`.
    pub id: u32,
    /// The value that it has unless it is specialized.
    pub default: T,
    format: PhantomData<fn() -> F>,
}

impl<T, F> SpecConstant<T, F> {
    #[doc(hidden)]
    pub const fn new(id: u32, default: T) -> Self {
        Self { id, default, format: PhantomData }
    }
}

impl<T: Copy, F> Clone for SpecConstant<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Copy, F> Copy for SpecConstant<T, F> {}

impl<T: fmt::Debug, F> fmt::Debug for SpecConstant<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpecConstant").field("id", &self.id).field("default", &self.default).finish()
    }
}

impl<T, F> Slot for SpecConstant<T, F> {
    type Data = T;

    fn destination(&self) -> Destination {
        Destination::SpecConstant { id: self.id }
    }
}

/// The bytes are those of a `VkSpecializationInfo`, in which a Boolean takes four.
impl<T: Part<F>, F> SlotFor<T> for SpecConstant<T, F> {
    const DIGEST: u64 = T::DIGEST;

    fn byte_len(&self, _: &T) -> usize {
        T::SIZE
    }

    fn write_bytes(&self, value: &T, buffer: &mut [u8]) -> Result<usize, SizeError> {
        write_padded(value, T::SIZE, buffer)
    }
}

/// An input of a vertex shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexInput {
    /// Its location. A matrix or an array takes the following ones too.
    pub location: u32,
    /// Its first component within that location.
    pub component: u32,
}

impl VertexInput {
    #[doc(hidden)]
    pub const fn new(location: u32, component: u32) -> Self {
        Self { location, component }
    }
}

/// A binding, the push constants, an argument or a specialization constant.
pub trait Slot {
    /// The type of its data, with a `Vec` for a runtime array.
    type Data;

    /// Where its data goes.
    fn destination(&self) -> Destination;
}

/// A [`Slot`] that takes a `V`. That is its data, with any kind of slice for a runtime array.
#[diagnostic::on_unimplemented(message = "`{Self}` does not take a `{V}`")]
pub trait SlotFor<V>: Slot {
    /// As [`Encode::DIGEST`].
    #[doc(hidden)]
    const DIGEST: u64;

    /// As [`Encode::byte_len`].
    fn byte_len(&self, value: &V) -> usize;

    /// As [`Encode::write_bytes`].
    fn write_bytes(&self, value: &V, buffer: &mut [u8]) -> Result<usize, SizeError>;
}

/// What a [`Slot`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// A descriptor.
    Binding {
        /// Its set.
        set: u32,
        /// Its binding.
        binding: u32,
    },
    /// The entry point's push constants.
    PushConstants,
    /// An argument of a kernel.
    Argument {
        /// Its position.
        position: u32,
    },
    /// A specialization constant.
    SpecConstant {
        /// Its `SpecId`.
        id: u32,
    },
}
