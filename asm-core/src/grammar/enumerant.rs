//! Enumerants as Rust types, such as `StorageClass::Workgroup` and `MemoryAccess::Aligned`.
//!
//! The names are the grammar's main names. An alias has no item of its own. `spec_gen` lists the kinds that have a type.

// The grammar's spelling is kept, and most users name only a few of the items.
#![allow(non_camel_case_types, non_upper_case_globals, dead_code, missing_docs)]
#![allow(clippy::upper_case_acronyms, clippy::enum_variant_names)]

use std::fmt;

use super::{Entry, SETS, Table, kind};

/// A value of an operand kind such as `StorageClass`, or an instruction of an extended set.
pub trait Enumerant: Copy + Eq + 'static {
    /// Every value, in the order of the table's entries.
    const ALL: &'static [Self];

    /// The grammar's table of this type.
    fn table() -> &'static Table;

    /// The number in the binary.
    fn word(self) -> u32;

    /// `None` for a number that the grammar lacks.
    #[inline]
    fn from_word(word: u32) -> Option<Self> {
        Some(Self::ALL[Self::table().position_of_value(word)?])
    }

    /// Finds a value by its name or an alias.
    fn from_name(name: &[u8]) -> Option<Self> {
        Self::from_word(Self::table().by_name(name)?.value)
    }

    /// What the grammar says of the value.
    fn entry(self) -> &'static Entry {
        Self::table().by_value(self.word()).expect("the type is generated from its table")
    }

    /// The name in assembly text.
    fn name(self) -> &'static str {
        self.entry().name
    }
}

/// A set of the bits of an operand kind such as `MemoryAccess`. It may hold bits that the grammar lacks.
pub trait Mask: Copy + Eq + 'static {
    /// The grammar's table of the bits.
    fn table() -> &'static Table;

    /// The word in the binary.
    fn word(self) -> u32;

    /// The mask with the bits of `word`.
    fn from_word(word: u32) -> Self;

    /// Whether any bit of `bits` is set.
    #[inline]
    fn has(self, bits: Self) -> bool {
        self.word() & bits.word() != 0
    }

    /// The bits that are set in either.
    #[inline]
    fn with(self, bits: Self) -> Self {
        Self::from_word(self.word() | bits.word())
    }

    /// The name of a single bit in assembly text.
    fn name(self) -> &'static str {
        Self::table().by_value(self.word()).map_or("", |bit| bit.name)
    }
}

macro_rules! enumeration {
    ($type:ident, $table:expr, $($name:ident = $word:literal)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $type {
            $($name = $word),*
        }

        impl Enumerant for $type {
            const ALL: &'static [Self] = &[$(Self::$name),*];

            #[inline]
            fn table() -> &'static Table {
                $table
            }

            #[inline]
            fn word(self) -> u32 {
                self as u32
            }
        }

        impl fmt::Display for $type {
            #[inline]
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl fmt::Debug for $type {
            #[inline]
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.name())
            }
        }
    };
}

macro_rules! mask {
    ($type:ident, $table:expr, $($name:ident = $word:literal)*) => {
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub struct $type(pub u32);

        impl $type {
            $(pub const $name: Self = Self($word);)*
        }

        impl Mask for $type {
            #[inline]
            fn table() -> &'static Table {
                $table
            }

            #[inline]
            fn word(self) -> u32 {
                self.0
            }

            #[inline]
            fn from_word(word: u32) -> Self {
                Self(word)
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/enumerants.rs"));

#[test]
fn enumerants_have_the_numbers_and_names_of_the_specification() {
    assert_eq!(StorageClass::from_word(4), Some(StorageClass::Workgroup));
    assert_eq!(StorageClass::from_word(99), None);
    assert_eq!(Dim::from_name(b"2D"), Some(Dim::Dim2D));
    assert_eq!(Dim::Dim2D.to_string(), "2D");
    assert_eq!(Capability::from_name(b"VulkanMemoryModelKHR"), Some(Capability::VulkanMemoryModel));
    assert_eq!(GlslStd450::from_word(31), Some(GlslStd450::Sqrt));
    assert_eq!(OpenClStd::printf.word(), 184);
    assert!(MemorySemantics(0x108).has(MemorySemantics::WorkgroupMemory));
    for &capability in Capability::ALL {
        assert_eq!(Capability::from_word(capability.word()), Some(capability));
    }
}
