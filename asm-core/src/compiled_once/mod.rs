//! Forms of generic code that rustc compiles once, and not again for each caller.
//!
//! Every user of the macros builds the crates that call these, and most of that time goes to copies of the standard library's generic code.

mod iterator;
mod sort;

pub use crate::opaque;
pub use iterator::collect_vec;
pub use sort::{sort, sort_by, sort_by_key, sorted_set};
