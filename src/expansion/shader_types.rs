//! Functions that only name types, for a block in shader code. Each type is known by a pointer to it, and none is ever called.

use core::ops::Index;

/// A reference or a raw pointer.
#[diagnostic::on_unimplemented(
    message = "this instruction takes a reference or a pointer",
    label = "this is `{Self}`"
)]
pub trait Pointer {
    /// What it points to.
    type Pointee: ?Sized;
}

macro_rules! pointers {
    ($($pointer:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: ?Sized> Pointer for $pointer {
            type Pointee = T;
        }
    )+};
}

pointers!(&T, &mut T, *const T, *mut T);

/// A vector or an array.
#[diagnostic::on_unimplemented(
    message = "the macro cannot tell the type of a part of `{Self}`",
    label = "write the type, as in `%f32`, or a constant's name, as in `%f32_1`"
)]
pub trait Indexed {
    /// Its component or its element.
    type Element: ?Sized;
}

#[diagnostic::do_not_recommend]
impl<T: Index<usize> + ?Sized> Indexed for T {
    type Element = T::Output;
}

/// The type that `P` points to.
pub fn pointee<P: Pointer>(_: *const P) -> *const P::Pointee {
    unreachable!()
}

/// The component or the element of `T`.
pub fn element<T: Indexed + ?Sized>(_: *const T) -> *const T::Element {
    unreachable!()
}

/// A pointer to `T`.
pub fn pointer_to<T: ?Sized>(_: *const T) -> *const *const T {
    unreachable!()
}

/// Compiles only if both point to one type.
pub fn same_type<T>(_: *const T, _: *const T) {}
