//! The two maps on the hot paths: from a number, and from a name.

mod by_name;
mod by_number;

pub(crate) use by_name::{NameHash, NameIndex};
pub(crate) use by_number::NumberMap;
