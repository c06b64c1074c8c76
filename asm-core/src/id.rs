//! The two forms of an id: what the stages work with, and what a binary holds.

use crate::lookup::{Key, key_type};

key_type! {
    /// An id's position among the ids of its text or binary, whatever its number. Tables by id are therefore dense.
    Id
}

impl Id {
    /// How the id is stored among the words of a module that is not encoded yet.
    #[inline(always)]
    pub fn to_word(self) -> u32 {
        self.0.get()
    }

    #[inline(always)]
    pub fn from_word(word: u32) -> Self {
        Self::new(word as usize - 1)
    }
}

/// An id's number in a binary, or in an rspirv module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IdNumber(pub u32);
