//! The maps on the hot paths: from a position, from a number, and from a name.

mod by_index;
mod by_name;
mod by_number;

pub use crate::key_type;
pub use by_index::{DenseLists, DenseMap, Key, concatenate};
pub use by_name::{NameHash, NameIndex};
pub use by_number::NumberMap;
