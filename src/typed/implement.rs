//! Turns the layout of a generated struct into its methods and traits.

/// Takes a struct's name, its generic lengths, and for each field in the order of memory its name, type, format and offset.
///
/// - A struct of a fixed size ends with the least size that it has, and a number that the size is a multiple of.
/// - Any other ends with its runtime array: the field, its generic type, its element with generic and with default lengths,
///   the element's format, the stride and the offset.
///
/// The traits hold for all lengths. The inherent items hold only for the defaults, so that `World::SIZE` needs no generic argument.
#[doc(hidden)]
#[macro_export]
macro_rules! __implement {
    (
        $name:ident [$($length:ident),*] { $($field:ident: $type:ty, $format:ty, $offset:expr;)* }
        at_least $least:expr, multiple_of $multiple:expr
    ) => {
        const _: () = {
            use ::core::primitive::{u8, u64, usize};
            use $crate::typed::layout::{end_of_members, first_bytes, highest, write_padded};

            impl<$(const $length: usize),*> $crate::typed::layout::Part<$crate::typed::layout::Native> for $name<$($length),*> {
                const END: usize = end_of_members(
                    &[$(($offset, $offset + <$type as $crate::typed::layout::Part<$format>>::END)),*],
                    ::core::concat!("the members of `", ::core::stringify!($name), "` overlap"),
                );
                const SIZE: usize = highest(&[Self::END, $($offset + <$type as $crate::typed::layout::Part<$format>>::SIZE),*]);
                const FILLED: usize = 0 $(+ <$type as $crate::typed::layout::Part<$format>>::FILLED)*;
                const DIGEST: u64 = $crate::typed::digest::members(&[$(($offset as u64, <$type as $crate::typed::layout::Part<$format>>::DIGEST),)*]);

                #[inline]
                fn zero() -> Self {
                    Self { $($field: <$type as $crate::typed::layout::Part<$format>>::zero()),* }
                }

                #[inline]
                fn put(&self, _bytes: &mut [u8]) {
                    let _bytes = &mut _bytes[..Self::END];
                    $($crate::typed::layout::Part::<$format>::put(&self.$field, &mut _bytes[$offset..]);)*
                }

                #[inline]
                fn load(&mut self, _bytes: &[u8]) {
                    let _bytes = &_bytes[..Self::END];
                    $($crate::typed::layout::Part::<$format>::load(&mut self.$field, &_bytes[$offset..]);)*
                }
            }

            impl<$(const $length: usize),*> $name<$($length),*> {
                const UNPADDED: usize = <Self as $crate::typed::layout::Part<$crate::typed::layout::Native>>::SIZE;
                const PADDED: usize = highest(&[Self::UNPADDED, $least]).next_multiple_of($multiple);
            }

            impl<$(const $length: usize),*> $crate::typed::Encode for $name<$($length),*> {
                type Owned = Self;
                const DIGEST: u64 = <Self as $crate::typed::layout::Part<$crate::typed::layout::Native>>::DIGEST;

                #[inline]
                fn byte_len(&self) -> usize {
                    Self::PADDED
                }

                #[inline]
                fn write_bytes(&self, buffer: &mut [u8]) -> ::core::result::Result<usize, $crate::typed::SizeError> {
                    write_padded(self, Self::PADDED, buffer)
                }
            }

            impl<$(const $length: usize),*> $crate::typed::Decode for $name<$($length),*> {
                #[inline]
                fn read_bytes(bytes: &[u8]) -> ::core::result::Result<Self, $crate::typed::SizeError> {
                    ::core::result::Result::Ok($crate::typed::layout::Part::get(first_bytes(bytes, Self::UNPADDED)?))
                }
            }

            impl $name {
                /// The number of its bytes. If the shader has an array of it, this is that array's stride.
                pub const SIZE: usize = Self::PADDED;

                /// The bytes that the shader reads, with zeros for padding.
                #[inline]
                #[must_use]
                pub fn to_bytes(&self) -> [u8; <$name>::SIZE] {
                    let mut bytes = [0; <$name>::SIZE];
                    $crate::typed::layout::Part::put(self, &mut bytes);
                    bytes
                }

                /// Reads it from the start of `bytes`. It fails if they are too few.
                #[inline]
                pub fn from_bytes(bytes: &[u8]) -> ::core::result::Result<Self, $crate::typed::SizeError> {
                    $crate::typed::Decode::read_bytes(bytes)
                }
            }

            /// Every number is zero.
            impl ::core::default::Default for $name {
                #[inline]
                fn default() -> Self {
                    $crate::typed::layout::Part::zero()
                }
            }
        };
    };
    (
        $name:ident [$($length:ident),*] { $($field:ident: $type:ty, $format:ty, $offset:expr;)* }
        then $tail:ident: $storage:ident, $element:ty, $default_element:ty, $element_format:ty, $stride:expr, $start:expr
    ) => {
        const _: () = {
            use ::core::primitive::{u8, u64, usize};
            use $crate::typed::layout::{end_of_members, prepare};

            impl<$storage, $(const $length: usize),*> $name<$storage, $($length),*> {
                const START: usize = end_of_members(
                    &[$(($offset, $offset + <$type as $crate::typed::layout::Part<$format>>::END),)* ($start, $start)],
                    ::core::concat!("the members of `", ::core::stringify!($name), "` overlap"),
                );

                /// `_bytes` reach the runtime array. Without them, the other fields are zero.
                #[inline]
                fn with_elements(_bytes: ::core::option::Option<&[u8]>, elements: $storage) -> Self {
                    Self {
                        $($field: _bytes.map_or_else(<$type as $crate::typed::layout::Part<$format>>::zero, |bytes| {
                            $crate::typed::layout::Part::<$format>::get(&bytes[$offset..Self::START])
                        }),)*
                        $tail: elements,
                    }
                }
            }

            impl<$storage: ::core::convert::AsRef<[$element]>, $(const $length: usize),*> $crate::typed::Encode
                for $name<$storage, $($length),*>
            {
                type Owned = $name<$crate::typed::Owned<$element>, $($length),*>;
                const DIGEST: u64 = $crate::typed::digest::members(&[
                    $(($offset as u64, <$type as $crate::typed::layout::Part<$format>>::DIGEST),)*
                    ($start as u64, $crate::typed::digest::list(
                        <$element as $crate::typed::layout::Part<$element_format>>::DIGEST,
                        ::core::option::Option::None,
                        $stride as u64,
                    )),
                ]);

                #[inline]
                fn byte_len(&self) -> usize {
                    ::core::convert::AsRef::as_ref(&self.$tail).len().saturating_mul($stride).saturating_add(Self::START)
                }

                #[inline]
                fn write_bytes(&self, buffer: &mut [u8]) -> ::core::result::Result<usize, $crate::typed::SizeError> {
                    let bytes = prepare(buffer, Self::START, $crate::typed::Encode::byte_len(self))?;
                    $($crate::typed::layout::Part::<$format>::put(&self.$field, &mut bytes[$offset..]);)*
                    let elements = ::core::convert::AsRef::as_ref(&self.$tail);
                    $crate::typed::layout::Strided::<$element_format, { $stride }>::put_all(elements, &mut bytes[Self::START..]);
                    ::core::result::Result::Ok(bytes.len())
                }
            }

            impl<$storage: ::core::iter::FromIterator<$element>, $(const $length: usize),*> $crate::typed::Decode
                for $name<$storage, $($length),*>
            {
                #[inline]
                fn read_bytes(bytes: &[u8]) -> ::core::result::Result<Self, $crate::typed::SizeError> {
                    let elements = $crate::typed::layout::Strided::<$element_format, { $stride }>::get_all::<$element>(bytes, Self::START)?;
                    ::core::result::Result::Ok(Self::with_elements(::core::option::Option::Some(bytes), ::core::iter::Iterator::collect(elements)))
                }
            }

            impl<'storage> $name<&'storage mut [$default_element]> {
                /// The number of its bytes while its runtime array is empty.
                pub const SIZE: usize = Self::START;
                /// The number of bytes that each element of its runtime array takes.
                pub const STRIDE: usize = $stride;

                /// The number of its bytes with this many elements.
                #[must_use]
                pub const fn size_for(elements: usize) -> usize {
                    elements.saturating_mul(Self::STRIDE).saturating_add(Self::SIZE)
                }

                /// Reads it without allocating: the elements go to the start of `storage`.
                #[inline]
                pub fn from_bytes_into(
                    bytes: &[u8],
                    storage: &'storage mut [$default_element],
                ) -> ::core::result::Result<Self, $crate::typed::SizeError> {
                    let elements = $crate::typed::layout::Strided::<$element_format, { $stride }>::get_into(bytes, Self::START, storage)?;
                    ::core::result::Result::Ok(Self::with_elements(::core::option::Option::Some(bytes), elements))
                }
            }

            $crate::__if_std! {
                impl<$storage: ::core::convert::AsRef<[$default_element]>> $name<$storage> {
                    /// The bytes that the shader reads, with zeros for padding.
                    #[inline]
                    #[must_use]
                    pub fn to_bytes(&self) -> $crate::typed::Owned<u8> {
                        let elements = ::core::convert::AsRef::as_ref(&self.$tail);
                        let mut _bytes = $crate::typed::elements_after::<_, $element_format, { $stride }>(Self::START, elements);
                        $($crate::typed::layout::Part::<$format>::put(&self.$field, &mut _bytes[$offset..]);)*
                        _bytes
                    }
                }

                impl $name<$crate::typed::Owned<$default_element>> {
                    /// Reads it from all of `bytes`. It fails if they are too few, or end inside an element.
                    #[inline]
                    pub fn from_bytes(bytes: &[u8]) -> ::core::result::Result<Self, $crate::typed::SizeError> {
                        $crate::typed::Decode::read_bytes(bytes)
                    }
                }
            }

            /// Every number is zero.
            impl<$storage: ::core::default::Default> ::core::default::Default for $name<$storage> {
                #[inline]
                fn default() -> Self {
                    Self::with_elements(::core::option::Option::None, ::core::default::Default::default())
                }
            }
        };
    };
}

// The condition is tested here, since a `cfg` in an expansion would test the user's crate.

#[doc(hidden)]
#[macro_export]
#[cfg(all(feature = "std", not(any(target_arch = "spirv", target_os = "none"))))]
macro_rules! __if_std {
    ($($item:item)*) => { $($item)* };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(all(feature = "std", not(any(target_arch = "spirv", target_os = "none")))))]
macro_rules! __if_std {
    ($($item:item)*) => {};
}
