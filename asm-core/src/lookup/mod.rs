//! The maps on the hot paths: from a position, from a number, and from a name.

mod by_index;
mod by_name;
mod by_number;

pub(crate) use by_index::{DenseLists, DenseMap, Key, concatenate, key_type};
pub(crate) use by_name::{NameHash, NameIndex};
pub(crate) use by_number::NumberMap;
