//! Whole structs to bytes and back.

use core::fmt;

/// A struct of a typed module, as the bytes that its shader reads.
pub trait Encode {
    /// The same struct as it is read back: with a `Vec` for its runtime array, if it has one.
    type Owned;

    /// The [digest](crate::digest) of its layout.
    #[doc(hidden)]
    const DIGEST: u64;

    /// The number of bytes that this value takes.
    fn byte_len(&self) -> usize;

    /// Writes the first [`Self::byte_len`] bytes of `buffer`, with zeros for padding, and returns their number.
    /// It fails, and writes nothing, if the buffer is too short.
    fn write_bytes(&self, buffer: &mut [u8]) -> Result<usize, SizeError>;
}

/// A struct of a typed module, from the bytes that its shader wrote.
pub trait Decode: Sized {
    /// A struct of a fixed size is read from the start of `bytes`. A runtime array takes all the rest, which must be whole elements.
    fn read_bytes(bytes: &[u8]) -> Result<Self, SizeError>;
}

/// The error for a buffer whose size does not suit a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SizeError {
    /// The buffer is too short.
    TooFewBytes {
        /// The bytes that the struct takes.
        needed: usize,
        /// The bytes that the buffer has.
        given: usize,
    },
    /// The bytes end inside an element of a runtime array.
    PartialElement {
        /// The bytes after the last whole element.
        spare: usize,
        /// The bytes that each element takes.
        stride: usize,
    },
    /// The slice that is to receive a runtime array is too short.
    TooFewElements {
        /// The elements that the bytes hold.
        needed: usize,
        /// The elements that the slice has.
        given: usize,
    },
}

impl fmt::Display for SizeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewBytes { needed, given } => {
                write!(f, "the struct takes {needed} bytes, and the buffer has only {given}")
            }
            Self::PartialElement { spare, stride } => {
                write!(f, "the buffer ends inside an element, after {spare} of its {stride} bytes")
            }
            Self::TooFewElements { needed, given } => {
                write!(f, "the buffer holds {needed} elements, and the slice has room for only {given}")
            }
        }
    }
}

impl core::error::Error for SizeError {}
