//! How the parts of a generated struct lie among its bytes. Generated code names these items, and a program need not.
//!
//! A Rust type does not decide its layout: a `[f32; 3]` may be a vector, an array with a stride of 16, or three halves.
//! So each field has a *format* beside its type, such as `Strided<Half, 2>`. Formats are types, so every offset is a
//! constant, and rustc can merge the fields of a struct into a few wide copies.

use core::marker::PhantomData;

pub use crate::narrow_floats::{BFloat16, E4M3, E5M2, Half};
use crate::{SizeError, digest};

/// The format of a struct, and of a number that is stored as Rust's type of that name is, in little-endian order.
#[derive(Debug)]
pub struct Native;

/// The format of elements that start `STRIDE` bytes apart, and have the format `F`.
#[derive(Debug)]
pub struct Strided<F, const STRIDE: usize>(PhantomData<F>);

/// The format of a matrix whose rows start `STRIDE` bytes apart. Its Rust type is still an array of columns.
#[derive(Debug)]
pub struct RowMajor<F, const STRIDE: usize>(PhantomData<F>);

/// A value of a fixed size in the format `F`. The slices that it is given start at its first byte, and reach [`Self::END`].
#[doc(hidden)]
pub trait Part<F>: Copy {
    /// The end of its last scalar.
    const END: usize;
    /// [`Self::END`], with the padding after the last element of an array.
    const SIZE: usize = Self::END;
    /// The bytes of its scalars together, which is [`Self::END`] if no padding lies between them.
    const FILLED: usize = Self::END;
    /// The [`digest`] of its layout.
    const DIGEST: u64;

    fn zero() -> Self;

    /// Leaves the padding as it is.
    fn put(&self, bytes: &mut [u8]);

    /// Reading in place spares the copies of nested arrays that rustc would make for a returned value.
    fn load(&mut self, bytes: &[u8]);

    #[inline]
    fn get(bytes: &[u8]) -> Self {
        let mut value = Self::zero();
        value.load(bytes);
        value
    }
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl Part<Native> for $number {
            const END: usize = size_of::<Self>();
            const DIGEST: u64 = digest::scalar(stringify!($number));

            #[inline]
            fn zero() -> Self {
                Self::default()
            }

            #[inline]
            fn put(&self, bytes: &mut [u8]) {
                // `copy_from_slice` stays a call in a build with several codegen units and no LTO.
                *bytes.first_chunk_mut().expect("the caller has checked the size") = self.to_le_bytes();
            }

            #[inline]
            fn load(&mut self, bytes: &[u8]) {
                *self = Self::from_le_bytes(*bytes.first_chunk().expect("the caller has checked the size"));
            }
        }
    )+};
}

numbers!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

/// A Boolean is a `VkBool32`.
impl Part<Native> for bool {
    const END: usize = size_of::<u32>();
    const DIGEST: u64 = digest::scalar("bool");

    #[inline]
    fn zero() -> Self {
        false
    }

    #[inline]
    fn put(&self, bytes: &mut [u8]) {
        u32::from(*self).put(bytes);
    }

    #[inline]
    fn load(&mut self, bytes: &[u8]) {
        *self = u32::get(bytes) != 0;
    }
}

impl<T: Part<F>, F, const LENGTH: usize, const STRIDE: usize> Part<Strided<F, STRIDE>> for [T; LENGTH] {
    const END: usize = end_of_elements(LENGTH, STRIDE, T::END);
    const SIZE: usize =
        if LENGTH == 0 { 0 } else { highest(&[LENGTH * STRIDE, (LENGTH - 1) * STRIDE + T::SIZE]) };
    const FILLED: usize = LENGTH * T::FILLED;
    const DIGEST: u64 = digest::list(T::DIGEST, Some(LENGTH as u64), STRIDE as u64);

    #[inline]
    fn zero() -> Self {
        [T::zero(); LENGTH]
    }

    #[inline]
    fn put(&self, bytes: &mut [u8]) {
        let bytes = &mut bytes[..<Self as Part<Strided<F, STRIDE>>>::END];
        for (index, element) in self.iter().enumerate() {
            element.put(&mut bytes[index * STRIDE..]);
        }
    }

    #[inline]
    fn load(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..<Self as Part<Strided<F, STRIDE>>>::END];
        for (index, element) in self.iter_mut().enumerate() {
            element.load(&bytes[index * STRIDE..]);
        }
    }
}

impl<T: Part<F>, F, const COLUMNS: usize, const ROWS: usize, const STRIDE: usize> Part<RowMajor<F, STRIDE>>
    for [[T; ROWS]; COLUMNS]
{
    const END: usize = end_of_elements(ROWS, STRIDE, COLUMNS * T::END);
    const SIZE: usize = ROWS * STRIDE;
    const FILLED: usize = ROWS * COLUMNS * T::FILLED;
    const DIGEST: u64 =
        digest::list(<[T; ROWS] as Part<Strided<F, STRIDE>>>::DIGEST, Some(COLUMNS as u64), T::END as u64);

    #[inline]
    fn zero() -> Self {
        [[T::zero(); ROWS]; COLUMNS]
    }

    #[inline]
    fn put(&self, bytes: &mut [u8]) {
        let bytes = &mut bytes[..<Self as Part<RowMajor<F, STRIDE>>>::END];
        for (column, components) in self.iter().enumerate() {
            for (row, component) in components.iter().enumerate() {
                component.put(&mut bytes[row * STRIDE + column * T::END..]);
            }
        }
    }

    #[inline]
    fn load(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..<Self as Part<RowMajor<F, STRIDE>>>::END];
        for (column, components) in self.iter_mut().enumerate() {
            for (row, component) in components.iter_mut().enumerate() {
                component.load(&bytes[row * STRIDE + column * T::END..]);
            }
        }
    }
}

/// Panics if the elements overlap, since each would overwrite the one before it.
const fn end_of_elements(count: usize, stride: usize, element_end: usize) -> usize {
    assert!(count <= 1 || element_end <= stride, "the elements of an array are larger than its stride");
    if count == 0 { 0 } else { (count - 1) * stride + element_end }
}

#[doc(hidden)]
pub const fn highest(mut numbers: &[usize]) -> usize {
    let mut highest = 0;
    while let [number, rest @ ..] = numbers {
        if *number > highest {
            highest = *number;
        }
        numbers = rest;
    }
    highest
}

/// The end of the last of some members, each given as its start and its end. Panics with `overlap` if one starts before the
/// previous one has ended, since it would overwrite that one.
#[doc(hidden)]
#[track_caller]
pub const fn end_of_members(mut members: &[(usize, usize)], overlap: &str) -> usize {
    let mut previous_end = 0;
    while let [(start, end), rest @ ..] = members {
        assert!(*start >= previous_end, "{}", overlap);
        previous_end = *end;
        members = rest;
    }
    previous_end
}

/// The first `size` bytes of a buffer.
#[doc(hidden)]
#[inline]
pub fn first_bytes(bytes: &[u8], size: usize) -> Result<&[u8], SizeError> {
    bytes.get(..size).ok_or(SizeError::TooFewBytes { needed: size, given: bytes.len() })
}

/// Zeroes the first `fixed` bytes of a buffer, and returns its first `size` bytes.
#[doc(hidden)]
#[inline]
pub fn prepare(buffer: &mut [u8], fixed: usize, size: usize) -> Result<&mut [u8], SizeError> {
    first_bytes(buffer, size)?;
    buffer[..fixed].fill(0);
    Ok(&mut buffer[..size])
}

/// Writes `value` and its padding into the first `size` bytes of a buffer.
#[doc(hidden)]
#[inline]
pub fn write_padded<T: Part<F>, F>(value: &T, size: usize, buffer: &mut [u8]) -> Result<usize, SizeError> {
    let padded = if T::FILLED == size { 0 } else { size };
    value.put(prepare(buffer, padded, size)?);
    Ok(size)
}

/// The elements of a runtime array.
#[doc(hidden)]
impl<F, const STRIDE: usize> Strided<F, STRIDE> {
    /// Stops the build, and not the program, if elements of type `T` would overlap.
    #[inline]
    pub fn require_room_for<T: Part<F>>() {
        const { assert!(T::END <= STRIDE && STRIDE > 0, "the elements of an array are larger than its stride") }
    }

    /// Zeroing each element just before it is written lets rustc drop the zeros that its fields overwrite.
    #[inline]
    pub fn put_all<T: Part<F>>(elements: &[T], bytes: &mut [u8]) {
        Self::require_room_for::<T>();
        let rooms = &mut bytes.as_chunks_mut::<STRIDE>().0[..elements.len()];
        for (element, room) in elements.iter().zip(rooms) {
            *room = [0; STRIDE];
            element.put(room);
        }
    }

    /// The bytes of each element from `offset` to the end of `bytes`.
    #[inline]
    fn split(bytes: &[u8], offset: usize) -> Result<&[[u8; STRIDE]], SizeError> {
        first_bytes(bytes, offset)?;
        match bytes[offset..].as_chunks::<STRIDE>() {
            (elements, []) => Ok(elements),
            (_, spare) => Err(SizeError::PartialElement { spare: spare.len(), stride: STRIDE }),
        }
    }

    /// The elements from `offset` to the end of `bytes`.
    #[inline]
    pub fn get_all<T: Part<F>>(bytes: &[u8], offset: usize) -> Result<impl Iterator<Item = T>, SizeError> {
        Self::require_room_for::<T>();
        Ok(Self::split(bytes, offset)?.iter().map(|element| T::get(element)))
    }

    /// As [`Self::get_all`], into the start of `storage`.
    #[inline]
    pub fn get_into<'s, T: Part<F>>(
        bytes: &[u8],
        offset: usize,
        storage: &'s mut [T],
    ) -> Result<&'s mut [T], SizeError> {
        Self::require_room_for::<T>();
        let elements = Self::split(bytes, offset)?;
        let too_few = SizeError::TooFewElements { needed: elements.len(), given: storage.len() };
        let storage = storage.get_mut(..elements.len()).ok_or(too_few)?;
        for (element, room) in storage.iter_mut().zip(elements) {
            element.load(room);
        }
        Ok(storage)
    }
}

#[cfg(test)]
mod tests {
    use super::{Native, Strided};

    #[test]
    fn padded_elements_of_any_count_keep_their_places() {
        type Padded = Strided<Native, 2>;
        let elements: [u8; 11] = core::array::from_fn(|index| index as u8 + 1);
        let padded = elements.map(|element| [element, 0]);
        for count in 0..=elements.len() {
            let expected = padded[..count].as_flattened();
            let bytes = &mut [0xff; 22][..expected.len()];
            Padded::put_all(&elements[..count], bytes);
            assert_eq!(bytes, expected);
            assert_eq!(Padded::get_into(expected, 0, &mut [0_u8; 11]).unwrap(), &elements[..count]);
        }
    }
}
